"""The installed component opentelemetry. Only a build that has it runs these."""

import unittest

from projects import consumer, install_and_move, run


class OpenTelemetry(unittest.TestCase):
    def test_it_links_into_a_shared_object_with_the_api_alone(self) -> None:
        project = consumer("plugin")
        project.configure("-DCOMPONENTS=opentelemetry", prefix=install_and_move())
        project.build("host")
        self.assertEqual(run(project.build_dir / "host"), "opentelemetry;\n")

    def test_it_names_what_it_needs(self) -> None:
        options = ("-DCOMPONENTS=opentelemetry", "-DCMAKE_DISABLE_FIND_PACKAGE_opentelemetry-cpp=ON")
        output = consumer("plugin").configure(*options, prefix=install_and_move(), succeeds=False)
        self.assertIn("needs opentelemetry-cpp", output)


if __name__ == "__main__":
    unittest.main()
