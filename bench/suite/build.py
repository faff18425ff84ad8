"""The programs that CMake built, and the machine they run on."""

import configparser
import os
import platform
import re
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

from .model import PROGRAMS, Entrant, Work

HTTP_SAMPLER = Path(__file__).resolve().parents[1] / "http" / "sample.py"
HTTP_OVERLOAD_SAMPLER = HTTP_SAMPLER.with_name("overload.py")


class BuildError(Exception):
    pass


def settings_of(work: Work) -> dict[str, object]:
    return {name: value for name, value in asdict(work).items() if value is not None}


class Build:
    def __init__(self, directory: Path) -> None:
        self._manifest = configparser.ConfigParser(interpolation=None)
        if not self._manifest.read(directory / "bench" / "manifest.ini", encoding="utf-8"):
            raise BuildError(f"{directory} was not configured with -DMILLRACE_BUILD_BENCHMARKS=ON")

    def require(self, programs: set[str]) -> None:
        """Fails if one of `programs` was found by CMake but has not been built."""
        for program in sorted(programs):
            if program in self._manifest and not Path(path := self._manifest[program]["program"]).exists():
                raise BuildError(f"{path} does not exist: build the target `benchmarks`")

    def has(self, entrant: Entrant) -> bool:
        if entrant.work.queue == "lockfree":
            return self._manifest.getboolean("build", "lockfree")
        if entrant.work.workload.startswith("beast-"):
            return "beast" in self._manifest
        if entrant.work.is_http():
            return shutil.which("wrk") is not None
        return entrant.program in self._manifest

    def command(self, entrant: Entrant) -> list[str]:
        """Takes one sample. OpenJDK's instead reads its settings from standard input."""
        section = self._manifest[entrant.program]
        if entrant.program == "openjdk":
            # This collector has the best throughput, and no thread that runs during another's turn.
            return [section["java"], "-XX:+UseParallelGC", "-Xms256m", "-jar", section["program"]]
        if (work := entrant.work).workload == "server-overload":
            return [sys.executable, str(HTTP_OVERLOAD_SAMPLER), self._manifest["http"][work.feature or entrant.program],
                    f"--task-ms={(work.work_ns or 0) / 1e6:g}", f"--seconds={work.seconds}"]
        if work.workload == "select":
            section, entrant = self._manifest["select"], replace(entrant, work=replace(work, workload=entrant.program))
        if work.workload.startswith("beast-"):
            section = self._manifest["beast"]
        if work.is_http():
            return [sys.executable, str(HTTP_SAMPLER), self._manifest["http"][entrant.program], work.workload,
                    f"--workers={work.workers}", f"--connections={work.connections}", f"--seconds={work.seconds}"]
        if work.workload.startswith("sizing-"):
            return [self._manifest["sizing"]["program"], work.workload.removeprefix("sizing-"),
                    f"--workers={work.workers}", f"--seconds={work.seconds}", *(["--adaptive"] if work.feature else [])]
        settings = settings_of(entrant.work)
        workload = str(settings.pop("workload"))
        return [section["program"], workload, *(f"--{name.replace('_', '-')}={settings[name]}" for name in settings)]

    def optimised(self) -> bool:
        return self._manifest["build"]["type"].lower() in ("release", "relwithdebinfo")

    def describe(self) -> dict[str, str]:
        model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        build = self._manifest["build"]
        return {
            "Processor": f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
            "System": f"{platform.system()} {platform.release()}",
            "Compiler": f"{build['compiler']}, {build['type']}",
            **{label: self._manifest.get(name, "version", fallback="missing") for name, label in PROGRAMS.items()},
        }
