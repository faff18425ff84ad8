"""Consumers of the installed package."""

import shlex
import shutil
import unittest
from pathlib import Path

from projects import (
    ADAPTERS, CONSUMER_OUTPUT, FACTS, GCC_12_WARNING, ON_GCC_12, consumer, install_and_move, run, scratch_dir,
)


class Installed(unittest.TestCase):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.prefix = install_and_move()

    def pkg_config(self, *options: str) -> list[str]:
        path = self.prefix / FACTS["lib_dir"] / "pkgconfig"
        return shlex.split(run("pkg-config", *options, "millrace", PKG_CONFIG_PATH=str(path)))

    def test_the_core_works_from_a_moved_prefix_without_the_adapters_libraries(self) -> None:
        project = consumer()
        project.configure("-DCMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp=ON", prefix=self.prefix)
        self.assertEqual(project.build_and_run("consumer"), CONSUMER_OUTPUT)

    def test_no_package_file_names_the_checkout_or_passes_on_warning_flags(self) -> None:
        files = [*self.prefix.rglob("*.cmake"), *self.prefix.rglob("*.pc")]
        self.assertTrue(files)
        for file in files:
            for private in (FACTS["source_dir"] + "/", FACTS["build_dir"] + "/", "-Wall", "-Werror"):
                self.assertNotIn(private, file.read_text(), file)

    def test_the_cpack_archive_works(self) -> None:
        root = scratch_dir()
        run(FACTS["cpack"], "--config", Path(FACTS["build_dir"]) / "CPackConfig.cmake", "-B", root)
        (archive,) = root.glob("*.tar.gz")
        shutil.unpack_archive(archive, root / "unpacked")
        (prefix,) = (root / "unpacked").iterdir()
        project = consumer()
        project.configure(prefix=prefix)
        self.assertEqual(project.build_and_run("consumer"), CONSUMER_OUTPUT)

    def test_pkg_config_works(self) -> None:
        self.assertEqual(self.pkg_config("--modversion"), [FACTS["version"]])
        project = consumer()
        program = project.build_dir / "consumer"
        flags = self.pkg_config("--cflags", "--libs")
        run(FACTS["compiler"], "-std=c++20", project.source / "main.cpp", "-o", program, *flags)
        self.assertEqual(run(program, LD_LIBRARY_PATH=str(self.prefix / FACTS["lib_dir"])), CONSUMER_OUTPUT)

    def test_each_public_header_compiles_alone(self) -> None:
        project = consumer()
        headers = sorted((self.prefix / "include" / "millrace").glob("*.hpp"))
        self.assertIn("millrace.hpp", [header.name for header in headers])
        # Its dependency is not on the default path. opentelemetry_test.py covers it.
        headers = [header for header in headers if header.name != "opentelemetry.hpp"]
        flags = self.pkg_config("--cflags")
        for header in headers:
            with self.subTest(header.name):
                source = project.build_dir / f"{header.stem}.cpp"
                source.write_text(f"#include <millrace/{header.name}>\n")
                run(FACTS["compiler"], "-std=c++20", "-fsyntax-only", *flags, source)

    @unittest.skipUnless({"lockfree", "admin"} <= set(ADAPTERS), "an adapter was not built")
    def test_the_adapters_work_as_components(self) -> None:
        project = consumer()
        project.configure("-DCOMPONENTS=lockfree;admin", prefix=self.prefix)
        self.assertEqual(project.build_and_run("adapters"), "lockfree: 42\nadmin: listening\n")

    @unittest.skipUnless("beast" in ADAPTERS, "the beast adapter was not built")
    def test_the_stream_for_beast_works_as_a_component(self) -> None:
        project = consumer()
        project.configure("-DCOMPONENTS=beast", prefix=self.prefix)
        self.assertEqual(project.build_and_run("beast"), "")

    @unittest.skipUnless("cron" in ADAPTERS, "the cron adapter was not built")
    def test_cron_works_from_a_shared_library_and_names_what_it_needs(self) -> None:
        project = consumer()
        project.configure("-DCOMPONENTS=cron", prefix=self.prefix)
        self.assertEqual(project.build_and_run("cron"), "midnight in Tokyo: 54000\n")
        output = consumer().configure(
            "-DCOMPONENTS=cron", "-DCMAKE_DISABLE_FIND_PACKAGE_cctz=ON", prefix=self.prefix, succeeds=False
        )
        self.assertIn("needs cctz", output)

    @unittest.skipUnless("stacktrace" in ADAPTERS, "the stacktrace adapter was not built")
    def test_stacktrace_names_what_it_needs(self) -> None:
        output = consumer("plugin").configure(
            "-DCOMPONENTS=stacktrace", "-DCMAKE_DISABLE_FIND_PACKAGE_libbacktrace=ON", prefix=self.prefix, succeeds=False
        )
        self.assertIn("needs libbacktrace", output)

    def test_a_component_that_is_not_installed_is_named(self) -> None:
        core = install_and_move("--component", "core")
        consumer().configure(prefix=core)
        output = consumer().configure("-DCOMPONENTS=admin", prefix=core, succeeds=False)
        self.assertIn("The component admin is not installed", output)

    @unittest.skipUnless("admin" in ADAPTERS, "the admin adapter was not built")
    def test_a_missing_dependency_of_a_component_is_named(self) -> None:
        output = consumer().configure(
            "-DCOMPONENTS=admin", "-DCMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp=ON", prefix=self.prefix, succeeds=False
        )
        self.assertIn("needs prometheus-cpp", output)

    def test_only_gcc_12_is_warned_about_and_only_once(self) -> None:
        project = consumer()
        self.assertEqual(project.configure(prefix=self.prefix).count(GCC_12_WARNING), int(ON_GCC_12))
        self.assertNotIn(GCC_12_WARNING, project.configure(prefix=self.prefix))


if __name__ == "__main__":
    unittest.main()
