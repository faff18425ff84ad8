#!/usr/bin/env python3
"""Shows that the interleaving tests can fail.

Plants each fault of faults.py in turn in a temporary copy of the sources, and prints the check that caught it
as a row of a Markdown table. Exits with 1 if a fault goes unnoticed or no longer applies.
"""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from faults import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ["adapters", "cmake", "include", "src", "tests"]
TARGET = "millrace_interleavings"
REPLAY = re.compile(r"MILLRACE_REPLAY=(\d+) \S+ --gtest_filter=(\S+)")
COMPLAINT = re.compile(r"^Seed \d+: (?:.*?:\d+: )?(.*)", re.MULTILINE)


class NoVerdict(Exception):
    """The fault could not be planted, or nothing caught it."""


def run(*command: object) -> subprocess.CompletedProcess:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace", check=False)


def with_fault(text: str, fault: Fault) -> str:
    anchor = r"\s+".join(map(re.escape, fault.old.split()))
    planted, count = re.subn(anchor, lambda _: fault.new, text)
    if count != 1:
        raise NoVerdict(f"NO LONGER APPLIES: `{fault.old}` occurs {count} times in {fault.path}, not once")
    return planted


class Copy:
    """The sources and their build, in a directory of their own."""

    def __init__(self, root: Path):
        self.root = root
        self.build_dir = root / "build"
        shutil.copy(ROOT / "CMakeLists.txt", root)
        for name in SOURCES:
            shutil.copytree(ROOT / name, root / name)

    def prepare(self) -> None:
        """Exits unless the tests pass without a fault, since a failure would then prove nothing."""
        result = run("cmake", "-S", self.root, "-B", self.build_dir, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                     "-DMILLRACE_TEST_SUITES=interleavings", "-DMILLRACE_BUILD_EXAMPLES=OFF",
                     "-DMILLRACE_INSTALL=OFF")
        if result.returncode == 0:
            result = self.build()
        if result.returncode == 0:
            result = self.test("*")
        if result.returncode != 0:
            sys.exit(f"{result.stdout}\nThe tests do not build or do not pass without a fault.")

    def build(self) -> subprocess.CompletedProcess:
        return run("cmake", "--build", self.build_dir, "--target", TARGET)

    def test(self, pattern: str) -> subprocess.CompletedProcess:
        return run(self.build_dir / "tests" / "interleavings" / TARGET, f"--gtest_filter={pattern}",
                   "--gtest_fail_fast", "--gtest_brief=1")

    def catch(self, fault: Fault) -> str:
        """The scenario, the seed and the check that catch the fault, as cells."""
        source = self.root / fault.path
        if not source.is_file():
            raise NoVerdict(f"NO LONGER APPLIES: {fault.path} is gone")
        original = source.read_text()
        source.write_text(with_fault(original, fault))
        try:
            if (built := self.build()).returncode != 0:
                print(built.stdout, file=sys.stderr)
                raise NoVerdict("NO LONGER APPLIES: it does not compile")
            for pattern in (fault.scenario, f"-{fault.scenario}"):
                result = self.test(pattern)
                if replay := REPLAY.search(result.stdout):
                    complaint = COMPLAINT.search(result.stdout)
                    check = complaint[1] if complaint else signal.Signals(-result.returncode).name
                    return f"{replay[2]} | {replay[1]} | {check}"
                if result.returncode != 0:
                    print(result.stdout, file=sys.stderr)
                    raise NoVerdict("NO SEED: the tests failed, but not by a check that can be replayed")
            raise NoVerdict("NOT CAUGHT")
        finally:
            source.write_text(original)


def main() -> int:
    by_name = {fault.name: fault for fault in FAULTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="the faults to plant; all by default")
    names = parser.parse_args().names or list(by_name)
    if unknown := [name for name in names if name not in by_name]:
        parser.error(f"no fault is called {', '.join(unknown)}; choose from {', '.join(by_name)}")

    caught = 0
    with tempfile.TemporaryDirectory(prefix="millrace-faults-") as directory:
        copy = Copy(Path(directory))
        copy.prepare()
        print("| Fault | Scenario | Seed | Check |\n|---|---|---|---|", flush=True)
        for name in names:
            try:
                cells = copy.catch(by_name[name])
                caught += 1
            except NoVerdict as reason:
                cells = f"| | {reason}"
            print(f"| {name} | {cells} |", flush=True)
    print(f"\nCaught {caught} of {len(names)}.")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
