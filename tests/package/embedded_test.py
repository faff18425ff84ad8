"""Consumers that build Millrace as a part of their own project."""

import shutil
import unittest
from pathlib import Path

from projects import CONSUMER_OUTPUT, FACTS, GCC_12_WARNING, ON_GCC_12, SOURCE_DIR, consumer, run, scratch_dir


def repository_of_working_tree() -> Path:
    """The checkout's own history would miss uncommitted changes, and an unpacked archive has none."""
    repository = scratch_dir()
    shutil.copy(SOURCE_DIR / "CMakeLists.txt", repository)
    for directory in ("adapters", "cmake", "examples", "include", "src", "tests"):
        shutil.copytree(SOURCE_DIR / directory, repository / directory)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Working tree")
    return repository


class Embedded(unittest.TestCase):
    def check(self, option: str) -> None:
        project = consumer()
        self.assertEqual(project.configure(option).count(GCC_12_WARNING), int(ON_GCC_12))
        self.assertEqual(project.build_and_run("consumer"), CONSUMER_OUTPUT)

        cache = (project.build_dir / "CMakeCache.txt").read_text()
        adapters = ("LOCKFREE", "BEAST", "PROMETHEUS", "ADMIN", "CRON", "STACKTRACE", "OPENTELEMETRY")
        for part in ("TESTS", "EXAMPLES", "BENCHMARKS", *adapters):
            self.assertIn(f"MILLRACE_BUILD_{part}:BOOL=OFF", cache)

        prefix = scratch_dir()
        run(FACTS["cmake"], "--install", project.build_dir, "--prefix", prefix)
        self.assertEqual(list(prefix.iterdir()), [])

    def test_add_subdirectory(self) -> None:
        self.check(f"-DFROM_DIRECTORY={SOURCE_DIR}")

    def test_fetch_content(self) -> None:
        self.check(f"-DFROM_GIT={repository_of_working_tree().as_uri()}")


if __name__ == "__main__":
    unittest.main()
