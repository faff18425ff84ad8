"""Millrace inside a shared object, and as shared objects of its own."""

import os
import unittest
from pathlib import Path

from projects import ADAPTERS, FACTS, SOURCE_DIR, Project, consumer, install_and_move, run, scratch_dir

# The admin server takes longer to compile than all the rest, so only the matrix builds it again.
REBUILT = [name for name in ADAPTERS if name != "admin" or os.environ.get("MILLRACE_SLOW_TESTS")]


def run_host(prefix: Path, adapters: list[str], *arguments: str) -> str:
    project = consumer("plugin")
    project.configure(f"-DCOMPONENTS={';'.join(adapters)}", prefix=prefix)
    project.build("host")
    return run(project.build_dir / "host", *arguments)


def names(adapters: list[str]) -> str:
    return "".join(f"{name};" for name in adapters) + "\n"


class SharedObjects(unittest.TestCase):
    def test_every_component_links_into_one(self) -> None:
        self.assertEqual(run_host(install_and_move(), ADAPTERS), names(ADAPTERS))

    def test_components_build_as_ones_under_hidden_visibility_with_their_headers_elsewhere(self) -> None:
        prefix = scratch_dir()
        library = Project(SOURCE_DIR)
        library.configure(
            "-DBUILD_SHARED_LIBS=ON", "-DCMAKE_CXX_VISIBILITY_PRESET=hidden", "-DCMAKE_VISIBILITY_INLINES_HIDDEN=ON",
            "-DCMAKE_CXX_FLAGS=-fvisibility=hidden", "-DCMAKE_INSTALL_INCLUDEDIR=headers/v0",
            "-DMILLRACE_BUILD_TESTS=OFF", "-DMILLRACE_BUILD_EXAMPLES=OFF",
            *(f"-DMILLRACE_BUILD_{name.upper()}={name in REBUILT}" for name in ADAPTERS),
        )
        library.build("all")
        run(FACTS["cmake"], "--install", library.build_dir, "--prefix", prefix)
        self.assertFalse((prefix / "include").exists())
        self.assertEqual(run_host(prefix, REBUILT, "--share"), names(REBUILT) + "worker: 1\nexecutor: 1\nrefusal: 1\n")


if __name__ == "__main__":
    unittest.main()
