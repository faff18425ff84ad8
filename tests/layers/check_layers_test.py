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
    "include/millrace/detail/asio/driver.hpp": "#include <boost/asio/post.hpp>",
    "src/base/os/os.hpp": "",
    "src/core/policy/rule.hpp": "#include <millrace/options.hpp>",
    "src/api/a.hpp": '#include "core/policy/rule.hpp"',
    "src/api/a.cpp": '#include "api/a.hpp"\n#include "api/b.hpp"',
    "src/api/b.hpp": '#include "base/os/os.hpp"',
    "src/api/b.cpp": '#include "api/b.hpp"\n#include "api/c.hpp"',
    "src/api/c.hpp": "",
    "tests/api/a_test.cpp": "",
    "tests/base/os_test.cpp": "",
    "tests/core/rule_test.cpp": "",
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

    def assert_passes(self, files: dict[str, str]) -> None:
        result = check({**SOUND_TREE, **files})
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_a_sound_tree_passes_whatever_its_comments_say(self) -> None:
        comments = '// asio::detail::reactor\n/*\n#include "api/a.hpp"\n*/'
        self.assert_passes({"src/base/os/os.cpp": comments})

    def test_an_empty_tree_fails(self) -> None:
        self.assertIn("has no sources", check({}).stdout)

    def test_a_cycle_that_only_source_files_close(self) -> None:
        cycle = "cycle: src/api/a -> src/api/b -> src/api/c -> src/api/a"
        self.assert_caught("src/api/c.cpp", '#include "api/a.hpp"', cycle)

    def test_an_upward_include_however_it_is_spelled(self) -> None:
        for name in ('"api/c.hpp"', "<api/c.hpp>", '"../../api/c.hpp"'):
            with self.subTest(name):
                self.assert_caught("src/base/os/os.cpp", f"#  include {name}", "of a higher layer")

    def test_the_order_within_base_and_core(self) -> None:
        order = ("base/os", "base", "core/policy", "core/gates", "core/scheduler", "core/pool", "locals")
        for low, high in zip(order, order[1:]):
            with self.subTest(low):
                files = {f"src/{low}/x.hpp": f'#include "{high}/y.hpp"', f"src/{high}/y.hpp": ""}
                self.assertIn("of a higher layer", check({**SOUND_TREE, **files}).stdout)

    def test_the_layers_of_one_level_may_include_each_other(self) -> None:
        self.assert_passes({
            "src/core/task/a.hpp": '#include "core/gates/b.hpp"',
            "src/core/gates/b.hpp": '#include "core/task/c.hpp"',
            "src/core/task/c.hpp": "",
        })

    def test_a_public_header_that_includes_src(self) -> None:
        self.assert_caught("include/millrace/new.hpp", '#include "base/os/os.hpp"', "is public")

    def test_a_file_outside_the_layers(self) -> None:
        for file in ("src/new.cpp", "src/new/new.cpp", "src/core/new.cpp", "src/core/new/new.cpp"):
            with self.subTest(file):
                self.assert_caught(file, "", "is in no layer")

    def test_a_policy_that_includes_more_than_values(self) -> None:
        for name in ('"base/os/os.hpp"', "<mutex>", "<millrace/detail/sync.hpp>"):
            with self.subTest(name):
                self.assert_caught("src/core/policy/new.hpp", f"#include {name}", "no value header")

    def test_asio_in_src_directly_or_not(self) -> None:
        for name in ("<boost/asio.hpp>", "<boost/asio/post.hpp>", "<millrace/pool.hpp>"):
            with self.subTest(name):
                self.assert_caught("src/api/c.cpp", f"#include {name}", "src/api/c.cpp includes Asio")

    def test_asio_in_a_header_that_may_not_have_it(self) -> None:
        for file in ("include/millrace/detail/new.hpp", "include/millrace/other/new.hpp"):
            for name in ("<boost/asio.hpp>", "<millrace/detail/asio/driver.hpp>", "<millrace/pool.hpp>"):
                with self.subTest(file=file, name=name):
                    self.assert_caught(file, f"#include {name}", f"{file} includes Asio")

    def test_a_feature_that_the_core_names(self) -> None:
        for text, complaint in (
            ("int by_key_;", "'key' in by_key_"),
            ("int max_coroutines;", "'coroutines' in max_coroutines"),
            ("#define NO_STRAND", "'STRAND' in NO_STRAND"),
            ("int locals_;", "'locals' in locals_"),
            ("int a_task_local;", "'task_local' in a_task_local"),
            ("""f('"', tenant, '"');""", "'tenant' in tenant"),
            ("task.key();", "'key' in key"),
            ("#include <map>\nnode.key() = task.key;", "'key' in key"),
        ):
            with self.subTest(text):
                self.assert_caught("src/core/pool/new.cpp", text, f"src/core/pool/new.cpp names a feature: {complaint}")

    def test_what_only_looks_like_a_feature(self) -> None:
        text = '#include <map>\nthread_local int monkey, wallet; // group\nf("strand", R"(\n"cron)", node.key());'
        self.assert_passes({"src/core/pool/new.cpp": text, "src/api/new.cpp": "int group;"})

    def test_a_feature_interface_that_the_core_includes(self) -> None:
        for name in ("millrace/dump.hpp", "millrace/detail/io_driver.hpp", "millrace/detail/batch_wait.hpp"):
            with self.subTest(name):
                files = {f"include/{name}": "", "src/core/pool/new.cpp": f"#include <{name}>"}
                self.assertIn(f"{name}, the interface of a feature", check({**SOUND_TREE, **files}).stdout)

    def test_a_directory_without_tests(self) -> None:
        self.assert_caught("src/io/new.cpp", "", "src/io has no tests/io")

    def test_a_detail_name_that_the_table_does_not_list(self) -> None:
        for text in ("asio::detail::scheduler* s;", "#include <boost/asio/detail/reactor.hpp>"):
            with self.subTest(text):
                self.assert_caught("include/millrace/new.hpp", text, "does not list")
        row = "| [`new.hpp`](../include/millrace/new.hpp) | `reactor` | A reason |"
        for name, status in (("reactor", 0), ("scheduler", 1)):
            files = {"docs/asio-internals.md": row, "include/millrace/new.hpp": f"asio::detail::{name}* s;"}
            self.assertEqual(check({**SOUND_TREE, **files}).returncode, status)


if __name__ == "__main__":
    unittest.main()
