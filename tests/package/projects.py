"""Makes and builds projects outside the checkout, with the toolchain of the build under test."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

# CTest runs the scripts in the directory that holds this file.
FACTS: dict[str, str] = json.loads(Path("build_facts.json").read_text())
SOURCE_DIR = Path(FACTS["source_dir"])
ADAPTERS = [name for name in FACTS["adapters"].split(";") if name]
ON_GCC_12 = FACTS["compiler_id"] == "GNU" and FACTS["compiler_version"].startswith("12.")
GCC_12_WARNING = "Millrace: GCC 12"
CONSUMER_OUTPUT = "submit: 42\nstrand: 7\nperiodic: 3\n"


def run(*command: str | Path, succeeds: bool = True, **environment: str) -> str:
    """Returns all that the command printed."""
    result = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if (result.returncode == 0) != succeeds:
        raise AssertionError(f"{' '.join(map(str, command))} exited with {result.returncode}:\n{result.stdout}")
    return result.stdout


def scratch_dir() -> Path:
    """A directory that lasts until the script's tests have ended."""
    path = Path(tempfile.mkdtemp(prefix="millrace-"))
    unittest.addModuleCleanup(shutil.rmtree, path)
    return path


class Project:
    def __init__(self, source: Path, cmake: str = FACTS["cmake"]) -> None:
        self.source = source
        self.cmake = cmake
        self.build_dir = scratch_dir()

    def configure(self, *options: str, prefix: Path | None = None, succeeds: bool = True) -> str:
        """Returns CMake's output with its line wrapping undone."""
        output = run(
            self.cmake, "-S", self.source, "-B", self.build_dir, "-G", FACTS["generator"],
            f"-DCMAKE_CXX_COMPILER={FACTS['compiler']}", "-DCMAKE_BUILD_TYPE=None",
            f"-DCMAKE_PREFIX_PATH={prefix or ''};{FACTS['prefix_path']}", *options, succeeds=succeeds,
        )
        return " ".join(output.split())

    def build(self, target: str) -> None:
        run(self.cmake, "--build", self.build_dir, "--target", target)

    def build_and_run(self, target: str) -> str:
        self.build(target)
        return run(self.build_dir / target)


def consumer(name: str = "consumer", cmake: str = FACTS["cmake"]) -> Project:
    return Project(shutil.copytree(Path(__file__).parent / name, scratch_dir() / name), cmake)


def current_cmake() -> str:
    """One from after FindBoost was removed. The scripts that run these tests install it."""
    prefix = os.environ.get("MILLRACE_CMAKE_PREFIX")
    if not prefix:
        raise unittest.SkipTest("set MILLRACE_CMAKE_PREFIX to where a CMake of 3.30 or later is installed")
    return f"{prefix}/bin/cmake"


def install_and_move(*options: str) -> Path:
    root = scratch_dir()
    run(FACTS["cmake"], "--install", FACTS["build_dir"], "--prefix", root / "first", *options)
    return (root / "first").rename(root / "moved prefix")
