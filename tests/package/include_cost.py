#!/usr/bin/env python3
"""Measures what including Millrace adds to the time it takes to compile Asio's header."""

import argparse
import resource
import statistics
import subprocess
import sys
from pathlib import Path

LIMIT = 0.25
ASIO = "#include <boost/asio.hpp>\n"
BOTH = ASIO + "#include <millrace/millrace.hpp>\n"
INCLUDE_DIR = Path(__file__).resolve().parents[2] / "include"


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(command: list[str], source: str) -> float:
    before = children_cpu_seconds()
    if subprocess.run(command, input=source, text=True, check=False).returncode != 0:
        sys.exit(f"could not compile with: {' '.join(command)}")
    return children_cpu_seconds() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the compiler.")
    parser.add_argument("--compiler", default="c++")
    parser.add_argument("--rounds", type=int, default=7)
    options, flags = parser.parse_known_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    command = [options.compiler, "-std=c++20", f"-I{INCLUDE_DIR}", *flags, "-xc++", "-c", "-", "-o", "/dev/null"]
    # In pairs, so that a change in the machine's load falls on both alike.
    pairs = [(compile_seconds(command, ASIO), compile_seconds(command, BOTH)) for _ in range(options.rounds)]
    asio, both = (statistics.median(times) for times in zip(*pairs))
    ratios = [second / first - 1 for first, second in pairs]
    added = statistics.median(ratios)

    print(f"Asio alone:    {asio:.2f} s of CPU")
    print(f"With Millrace: {both:.2f} s of CPU")
    print(f"Added: {added:.1%}, median of {len(pairs)} pairs ({min(ratios):.1%} to {max(ratios):.1%}); limit {LIMIT:.0%}")
    return 0 if added < LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
