"""The benchmark suite: what is measured, how, and how it is shown."""
