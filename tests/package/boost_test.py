"""Consumers whose Boost is not the system's. Taking the system's in its place would go unnoticed."""

import json
import re
import unittest
from pathlib import Path

from projects import ADAPTERS, FACTS, SOURCE_DIR, Project, consumer, current_cmake, install_and_move, scratch_dir

MARKED = "millrace with the marked Boost\n"
LIBRARIES = "-DLIBRARIES=asio;system"


def marked_boost(version: int | None = None) -> Path:
    """A directory of bare headers."""
    real = Path(FACTS["boost_dirs"].split(";")[0]) / "boost"
    copy = scratch_dir() / "boost"
    copy.mkdir()
    for entry in real.iterdir():
        if entry.name != "version.hpp":
            (copy / entry.name).symlink_to(entry)
    text = (real / "version.hpp").read_text()
    if version:
        text = re.sub(r"(?m)^#define BOOST_VERSION \d+", f"#define BOOST_VERSION {version}", text)
    (copy / "version.hpp").write_text(text + "#define MARKED_BOOST\n")
    return copy.parent


class OwnBoost(unittest.TestCase):
    prefix: Path
    boost: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.prefix = install_and_move()
        cls.boost = marked_boost()

    def project(self) -> Project:
        return consumer("own_boost")

    def check(self, *options: str) -> None:
        installed = self.project()
        installed.configure(*options, prefix=self.prefix)
        self.assertEqual(installed.build_and_run("which_boost"), MARKED)

        # Compiling the library each time would take too long, so this reads how it would be compiled.
        embedded = self.project()
        embedded.configure(*options, f"-DFROM_DIRECTORY={SOURCE_DIR}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        entries = json.loads((embedded.build_dir / "compile_commands.json").read_text())
        self.assertGreater(len(entries), 1)
        for entry in entries:
            self.assertIn(str(self.boost), entry["command"])

    def refusal(self, *options: str) -> str:
        return self.project().configure(*options, prefix=self.prefix, succeeds=False)

    def test_bare_headers_named_by_their_directory(self) -> None:
        self.check("-DBoost_NO_BOOST_CMAKE=ON", f"-DBoost_INCLUDE_DIR={self.boost}")

    def test_bare_headers_named_by_boost_root(self) -> None:
        self.check(f"-DBoost_ROOT={self.boost}")

    def test_one_target_made_by_the_parent(self) -> None:
        self.check(f"-DWHOLE_BOOST={self.boost}")

    def test_a_target_for_each_library_made_by_the_parent(self) -> None:
        self.check(f"-DMODULAR_BOOST={self.boost}", LIBRARIES)

    def test_a_parent_that_has_left_asio_out_is_told(self) -> None:
        output = self.refusal(f"-DMODULAR_BOOST={self.boost}", "-DLIBRARIES=system")
        self.assertIn("without Boost::asio", output)

    def test_a_directory_without_boost_is_refused(self) -> None:
        self.assertIn("has no boost/version.hpp", self.refusal(f"-DBoost_INCLUDE_DIR={scratch_dir()}"))

    def test_an_old_boost_is_refused(self) -> None:
        self.assertIn("has 1.74.0", self.refusal(f"-DBoost_INCLUDE_DIR={marked_boost(107400)}"))

    def test_the_systems_boost_leaves_boost_libraries_alone(self) -> None:
        self.project().configure(f"-DCOMPONENTS={';'.join(ADAPTERS)}", prefix=self.prefix)


class OwnBoostWithCurrentCMake(OwnBoost):
    def project(self) -> Project:
        return consumer("own_boost", current_cmake())


if __name__ == "__main__":
    unittest.main()
