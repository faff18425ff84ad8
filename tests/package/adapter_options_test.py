"""Millrace's own build, on a machine that lacks an adapter's library."""

import unittest

from projects import SOURCE_DIR, Project

LIBRARY_ONLY = ("-DMILLRACE_BUILD_TESTS=OFF", "-DMILLRACE_BUILD_EXAMPLES=OFF")
NO_PROMETHEUS = "-DCMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp=ON"


class AdapterOptions(unittest.TestCase):
    def test_adapters_without_their_library_are_skipped(self) -> None:
        output = Project(SOURCE_DIR).configure(*LIBRARY_ONLY, NO_PROMETHEUS)
        self.assertIn("Skipping millrace::prometheus, which needs prometheus-cpp", output)
        self.assertIn("Skipping millrace::admin", output)
        self.assertNotIn("Skipping millrace::lockfree", output)

    def test_cron_without_cctz_is_skipped(self) -> None:
        output = Project(SOURCE_DIR).configure(*LIBRARY_ONLY, "-DCMAKE_DISABLE_FIND_PACKAGE_cctz=ON")
        self.assertIn("Skipping millrace::cron, which needs cctz", output)

    def test_stacktrace_is_skipped_with_the_portable_layer(self) -> None:
        output = Project(SOURCE_DIR).configure(*LIBRARY_ONLY, "-DMILLRACE_PORTABLE_OS=ON")
        self.assertIn("Skipping millrace::stacktrace, which needs the Linux OS layer", output)

    def test_one_that_was_asked_for_is_an_error(self) -> None:
        output = Project(SOURCE_DIR).configure(*LIBRARY_ONLY, NO_PROMETHEUS, "-DMILLRACE_BUILD_ADMIN=ON", succeeds=False)
        self.assertIn("prometheus-cpp", output)
        self.assertNotIn("Skipping", output)

    def test_admin_without_prometheus_is_refused(self) -> None:
        output = Project(SOURCE_DIR).configure(
            *LIBRARY_ONLY, "-DMILLRACE_BUILD_ADMIN=ON", "-DMILLRACE_BUILD_PROMETHEUS=OFF", succeeds=False
        )
        self.assertIn("needs MILLRACE_BUILD_PROMETHEUS", output)


if __name__ == "__main__":
    unittest.main()
