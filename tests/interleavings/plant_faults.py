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
SEEDS_FOR_OWN_SCENARIO = 20_000
REPLAY = re.compile(r"MILLRACE_REPLAY=(\d+) \S+ --gtest_filter=(\S+)")
COMPLAINT = re.compile(r"^Seed \d+: (?:.*?:\d+: )?(.*)", re.MULTILINE)


class NoVerdict(Exception):
    """The fault could not be planted, or nothing caught it."""


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace", check=False)


def with_fault(root: Path, fault: Fault) -> str:
    """The text of the fault's file, with the fault in it."""
    source = root / fault.path
    if not source.is_file():
        raise NoVerdict(f"NO LONGER APPLIES: {fault.path} is gone")
    anchor = r"\s+".join(map(re.escape, fault.old.split()))
    planted, count = re.subn(anchor, lambda _: fault.new, source.read_text())
    if count != 1:
        raise NoVerdict(f"NO LONGER APPLIES: `{fault.old}` occurs {count} times in {fault.path}, not once")
    return planted


class Copy:
    """The sources and their build, in a directory of their own."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.build_dir = root / "build"
        # Linked ahead of the core, so that its functions replace those of the same name.
        self.planted_source = root / "planted.cpp"
        self.planted_source.touch()
        shutil.copy(ROOT / "CMakeLists.txt", root)
        for name in SOURCES:
            shutil.copytree(ROOT / name, root / name)

    def prepare(self) -> None:
        """Exits unless the tests pass without a fault, since a failure would then prove nothing."""
        options = ["-DCMAKE_BUILD_TYPE=None", "-DMILLRACE_TEST_SUITES=interleavings", "-DMILLRACE_BUILD_EXAMPLES=OFF",
                   "-DMILLRACE_INSTALL=OFF", f"-DMILLRACE_PLANTED_SOURCE={self.planted_source}"]
        if shutil.which("ld.lld"):
            options.append("-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld")
        result = run("cmake", "-S", self.root, "-B", self.build_dir, "-G", "Ninja", *options)
        if result.returncode == 0:
            result = self.build()
        if result.returncode == 0:
            result = self.test("*")
        if result.returncode != 0:
            sys.exit(f"{result.stdout}\nThe tests do not build or do not pass without a fault.")

    def build(self) -> subprocess.CompletedProcess[str]:
        return run("cmake", "--build", self.build_dir, "--target", TARGET)

    def test(self, pattern: str, seeds: int | None = None) -> subprocess.CompletedProcess[str]:
        environment = [f"MILLRACE_ITERATIONS={seeds}"] if seeds else []
        return run("env", *environment, self.build_dir / "tests" / "interleavings" / TARGET, f"--gtest_filter={pattern}",
                   "--gtest_fail_fast", "--gtest_brief=1")

    def plant(self, fault: Fault) -> None:
        """Builds the tests with the fault, and leaves the sources without it."""
        planted = with_fault(self.root, fault)
        target = self.planted_source if fault.path.endswith(".cpp") else self.root / fault.path
        original = target.read_text()
        target.write_text(planted)
        built = self.build()
        target.write_text(original)
        if built.returncode != 0:
            print(built.stdout, file=sys.stderr)
            raise NoVerdict("NO LONGER APPLIES: it does not compile")

    def catch(self, fault: Fault) -> str:
        """The scenario, the seed and the check that catch the fault, as cells."""
        self.plant(fault)
        for pattern, seeds in ((fault.scenario, SEEDS_FOR_OWN_SCENARIO), (f"-{fault.scenario}", None)):
            result = self.test(pattern, seeds)
            if replay := REPLAY.search(result.stdout):
                complaint = COMPLAINT.search(result.stdout)
                check = complaint[1] if complaint else signal.Signals(-result.returncode).name
                return f"{replay[2]} | {replay[1]} | {check}"
            if result.returncode != 0:
                print(result.stdout, file=sys.stderr)
                raise NoVerdict("NO SEED: the tests failed, but not by a check that can be replayed")
        raise NoVerdict("NOT CAUGHT")


def rebuild_cost(fault: Fault) -> int:
    """Cheap faults go first, since the build after an edited header has that edit to undo."""
    if fault.path.endswith(".cpp"):
        return 0
    return 1 if fault.path.startswith("src/") else 2


def check_all_apply(faults: list[Fault]) -> bool:
    applying = 0
    for fault in faults:
        try:
            with_fault(ROOT, fault)
            applying += 1
        except NoVerdict as reason:
            print(f"{fault.name}: {reason}")
    print(f"{applying} of {len(faults)} apply.")
    return applying == len(faults)


def catch_all(faults: list[Fault]) -> bool:
    caught = 0
    with tempfile.TemporaryDirectory(prefix="millrace-faults-") as directory:
        copy = Copy(Path(directory))
        copy.prepare()
        print("| Fault | Scenario | Seed | Check |\n|---|---|---|---|", flush=True)
        for fault in sorted(faults, key=rebuild_cost):
            try:
                cells = copy.catch(fault)
                caught += 1
            except NoVerdict as reason:
                cells = f"| | {reason}"
            print(f"| {fault.name} | {cells} |", flush=True)
    print(f"\nCaught {caught} of {len(faults)}.")
    return caught == len(faults)


def main() -> int:
    by_name = {fault.name: fault for fault in FAULTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="the faults to plant; all by default")
    parser.add_argument("--check", action="store_true", help="only check that each still applies; build nothing")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in by_name]:
        parser.error(f"no fault is called {', '.join(unknown)}; choose from {', '.join(by_name)}")

    faults = [by_name[name] for name in arguments.names] or FAULTS
    return 0 if (check_all_apply if arguments.check else catch_all)(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
