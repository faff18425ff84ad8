"""Plants each kind of fault in a small tree, to show that check_layers.py finds it."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import check_layers

SOUND_TREE = {
    "include/millrace/options.hpp": "#include <cstddef>",
    "include/millrace/pool.hpp": "#include <boost/asio/post.hpp>",
    "src/os/os.hpp": "",
    "src/policy/rule.hpp": "#include <millrace/options.hpp>",
    "src/runtime/a.hpp": '#include "policy/rule.hpp"',
    "src/runtime/a.cpp": '#include "runtime/a.hpp"\n#include "runtime/b.hpp"',
    "src/runtime/b.hpp": '#include "os/os.hpp"',
    "src/runtime/b.cpp": '#include "runtime/b.hpp"\n#include "runtime/c.hpp"',
    "src/runtime/c.hpp": "",
}


def check(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        command = [sys.executable, "-B", check_layers.__file__, root]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class PlantedFaults(unittest.TestCase):
    def assert_caught(self, file: str, text: str, complaint: str) -> None:
        result = check({**SOUND_TREE, file: text})
        self.assertEqual(result.returncode, 1)
        self.assertIn(complaint, result.stdout)

    def test_a_sound_tree_passes_whatever_its_comments_say(self) -> None:
        comments = '// asio::detail::reactor\n/*\n#include "runtime/a.hpp"\n*/'
        result = check({**SOUND_TREE, "src/os/os.cpp": comments})
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_an_empty_tree_fails(self) -> None:
        self.assertIn("has no sources", check({}).stdout)

    def test_a_cycle_that_only_source_files_close(self) -> None:
        cycle = "cycle: src/runtime/a -> src/runtime/b -> src/runtime/c -> src/runtime/a"
        self.assert_caught("src/runtime/c.cpp", '#include "runtime/a.hpp"', cycle)

    def test_an_upward_include_however_it_is_spelled(self) -> None:
        for name in ('"runtime/c.hpp"', "<runtime/c.hpp>", '"../runtime/c.hpp"'):
            with self.subTest(name):
                self.assert_caught("src/os/os.cpp", f"#  include {name}", "of a higher layer")

    def test_a_public_header_that_includes_the_core(self) -> None:
        self.assert_caught("include/millrace/new.hpp", '#include "os/os.hpp"', "is public")

    def test_a_file_outside_the_layers(self) -> None:
        for file in ("src/new.cpp", "src/new/new.cpp"):
            with self.subTest(file):
                self.assert_caught(file, "", "is in no layer")

    def test_a_policy_that_includes_more_than_values(self) -> None:
        for name in ('"os/os.hpp"', "<mutex>", "<millrace/detail/sync.hpp>"):
            with self.subTest(name):
                self.assert_caught("src/policy/new.hpp", f"#include {name}", "no value header")

    def test_asio_in_the_core_directly_or_not(self) -> None:
        for name in ("<boost/asio.hpp>", "<boost/asio/post.hpp>", "<millrace/pool.hpp>"):
            with self.subTest(name):
                self.assert_caught("src/runtime/c.cpp", f"#include {name}", "the core includes Asio")

    def test_a_detail_name_that_the_design_page_does_not_list(self) -> None:
        for text in ("asio::detail::scheduler* s;", "#include <boost/asio/detail/reactor.hpp>"):
            with self.subTest(text):
                self.assert_caught("include/millrace/new.hpp", text, "does not list")
        row = "| [`new.hpp`](../include/millrace/new.hpp) | `reactor` | A reason |"
        for name, status in (("reactor", 0), ("scheduler", 1)):
            files = {"docs/design.md": row, "include/millrace/new.hpp": f"asio::detail::{name}* s;"}
            self.assertEqual(check({**SOUND_TREE, **files}).returncode, status)


if __name__ == "__main__":
    unittest.main()
