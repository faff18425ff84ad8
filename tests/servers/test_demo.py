"""hash_demo succeeds on the real server, and on nothing else."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path


def run_demo(*arguments: str) -> subprocess.CompletedProcess:
    return subprocess.run([os.environ["HASH_DEMO"], *arguments], capture_output=True, text=True, timeout=200)


class Demo(unittest.TestCase):
    def test_it_shows_growth_refusals_and_shrinking(self) -> None:
        result = run_demo(os.environ["HASH_SERVER"])
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"(?s)Calm:.*threads=1 .*Burst:.*threads=4 .*Calm again:.*threads=1 [^\n]*rejected=[1-9]")

    def test_it_fails_without_a_working_server(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            missing = str(Path(directory) / "missing")
            for arguments, status, cause in (([], 2, "usage"), ([missing], 1, f"cannot start {missing}"),
                                             ([shutil.which("true")], 1, "did not print")):
                result = run_demo(*arguments)
                self.assertEqual(result.returncode, status)
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
