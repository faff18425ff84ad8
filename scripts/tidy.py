#!/usr/bin/env python3
"""Runs clang-tidy on the given sources, in batches.

Nearly all of clang-tidy's time goes into the standard library, Asio and GoogleTest, so neighbours with the same
flags are checked as one translation unit. A source that a batch finds fault with is checked again alone, and
only that verdict counts: the fault may be just a private name that two of them share.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiler warnings are left to the builds.
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-w"]
ERROR = re.compile(r"^(?:(.+?):\d+:\d+: )?(?:fatal )?error: ", re.MULTILINE)
UNITY_MEMBER = re.compile(r'^#include "(.+)"$', re.MULTILINE)
# clang-tidy cannot read the build's precompiled headers.
PRECOMPILED = re.compile(r" (?:-Xclang )?-include(?:-pch)? (?:-Xclang )?(?:\S*cmake_pch\S*|\"[^\"]*cmake_pch[^\"]*\")")

Flags = tuple[str, ...]


def read_flags(build_dir: Path) -> dict[Path, Flags]:
    """For a source that is compiled twice, those of the first target."""
    flags: dict[Path, Flags] = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        words = shlex.split(PRECOMPILED.sub("", entry["command"]))
        unit = Path(entry["file"])
        sources = UNITY_MEMBER.findall(unit.read_text()) if unit.parent.name == "Unity" else [unit]
        for source in sources:
            flags.setdefault(Path(source).resolve(), tuple(words[1 : words.index("-o")]))
    return flags


def read_targets(build_dir: Path) -> dict[Path, Path]:
    """For each source of a unity build, its target's directory. The sources of one target share no private name."""
    units = [Path(entry["file"]) for entry in json.loads((build_dir / "compile_commands.json").read_text())]
    return {
        Path(source).resolve(): unit.parents[1]
        for unit in reversed(units)
        if unit.parent.name == "Unity"
        for source in UNITY_MEMBER.findall(unit.read_text())
    }


def flags_for(source: Path, known: dict[Path, Flags]) -> Flags:
    if source in known:
        return known[source]
    # One that this build leaves out, such as the portable OS layer, borrows from its nearest neighbour.
    nearest = max(known, key=lambda other: len(Path(os.path.commonpath([source, other])).parts))
    return (*known[nearest], *(f"-I{headers}" for headers in sorted(ROOT.glob("adapters/*/include"))))


def tidy(source: Path, flags: Flags) -> subprocess.CompletedProcess[str]:
    command = [*TIDY, str(source), "--", *flags, "-ferror-limit=0"]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def suspects(sources: list[Path], flags: Flags) -> list[Path]:
    """Those of the sources that checking them together does not clear."""
    if len(sources) == 1:
        return sources
    with tempfile.TemporaryDirectory() as directory:
        batch = Path(directory) / "batch.cpp"
        with batch.open("w") as text:
            for number, source in enumerate(sources):
                text.write(f'#define main main_{number}\n#include "{source}" // NOLINT\n#undef main\n')
        result = tidy(batch, flags)
    if result.returncode == 0:
        return []
    blamed = {Path(name) for name in ERROR.findall(result.stdout)}
    # A fault in a header could be any source's doing, and a fatal error or a crash hides what follows it.
    complete = result.returncode == 1 and "file not found" not in result.stdout
    return sorted(blamed) if complete and blamed and blamed <= set(sources) else sources


def check(sources: list[Path], flags: Flags) -> bool:
    began = time.monotonic()
    alone = [tidy(source, flags) for source in suspects(sources, flags)]
    faults = [result.stdout for result in alone if result.returncode != 0]
    place = os.path.relpath(os.path.commonpath(sources), ROOT)
    summary = f"{place}: {len(sources)} checked, {len(alone)} alone, in {time.monotonic() - began:.0f} s"
    print("".join(faults) + summary, flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--windows", action="store_true", help="the build is MinGW's; otherwise windows_*.cpp are left out")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()

    known = read_flags(options.build_dir)
    targets = read_targets(options.build_dir)
    target = ("--target=x86_64-w64-mingw32",) if options.windows else ()
    batches: dict[tuple[str, Flags], list[Path]] = defaultdict(list)
    for source in map(Path.resolve, options.sources):
        if options.windows or not source.name.startswith("windows_"):
            group = str(targets.get(source, source.relative_to(ROOT).parts[0]))
            batches[group, (*flags_for(source, known), *target)].append(source)

    largest_first = sorted(batches, key=lambda key: -sum(source.stat().st_size for source in batches[key]))
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = [pool.submit(check, batches[key], key[1]) for key in largest_first]
    return 0 if all(verdict.result() for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
