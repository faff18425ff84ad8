"""The command line of both servers."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import PATIENCE, Client, HashTest, request

SERVERS = ("HASH_SERVER", "INGEST_SERVER")


def run(variable: str, *flags: str) -> subprocess.CompletedProcess:
    return subprocess.run([os.environ[variable], *flags], capture_output=True, text=True, timeout=PATIENCE)


class Flags(HashTest):
    def test_help_names_the_flags_and_limits(self) -> None:
        own = {"HASH_SERVER": ["--max-wait-ms", "32 raw bytes", "16 MiB", "10000000"], "INGEST_SERVER": ["65536"]}
        for variable in SERVERS:
            result = run(variable, "--help")
            self.assertEqual(result.returncode, 0)
            for text in ["--port", "--core", "--max", "--queue", "--keep-alive-ms", *own[variable]]:
                self.assertIn(text, result.stdout)

    def test_a_mistake_names_its_flag(self) -> None:
        mistakes = {
            ("--port", "70000"): "--port must be from 0 to 65535",
            ("--queue=-1",): "--queue must be from 0",
            ("--max", "0"): "--max must be from 1",
            ("--core", "99999999999999999999"): "--core must be from 0",
            ("--core", "two"): "--core must be a whole number",
            ("--keep-alive-ms", "5s"): "--keep-alive-ms must be a whole number",
            ("--core", "3", "--max", "2"): "--core must not exceed --max",
            ("--grow", "fast"): "--grow must be queue_first, eager or adaptive",
            ("--cores", "3"): "--cores",
        }
        for variable in SERVERS:
            for flags, message in mistakes.items():
                with self.subTest(server=variable, flags=flags):
                    result = run(variable, *flags)
                    self.assertEqual(result.returncode, 2)
                    self.assertIn(message, result.stderr)

    def test_a_port_in_use_is_named(self) -> None:
        port = self.start_hash().port
        for variable in SERVERS:
            result = run(variable, f"--port={port}")
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(f"127.0.0.1:{port}: Address already in use", result.stderr)

    def test_core_alone_raises_max_and_a_leading_zero_is_decimal(self) -> None:
        server = self.start_hash("--core", "010")
        for _ in range(12):
            self.assert_serving(server)
        server.wait_for(threads=10, completed=12)

    def test_the_smallest_pools_serve(self) -> None:
        for flags in (["--max=1"], ["--core=0"], ["--queue=0"], ["--core=0", "--keep-alive-ms=0"]):
            with self.subTest(flags=flags):
                self.assert_serving(self.start_hash(*flags))

    @unittest.skipUnless(os.environ.get("HAS_ADMIN") == "1", "built without millrace::admin")
    def test_admin_port_serves_the_pool_with_timing(self) -> None:
        server = self.start_hash("--admin-port=0", "--core=1", "--max=3", "--grow=adaptive")
        port = server.announced_port("admin page at")
        admin = Client(port)
        self.addCleanup(admin.close)
        response = admin.ask(f"GET /pools/hash HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
        self.assertEqual(response.status, 200)
        compact = json.dumps(json.loads(response.body), separators=(",", ":"))
        self.assertIn('"max_threads":3', compact)
        self.assertIn('"timing":true', compact)
        self.assertIn('"grow":"adaptive"', compact)
        self.assert_hash(server.ask(request(body=b"abc")), b"abc")

        taken = run("HASH_SERVER", "--port=0", f"--admin-port={port}")
        self.assertEqual(taken.returncode, 1)
        self.assertIn(str(port), taken.stderr)


@unittest.skipUnless(os.environ.get("HAS_ADMIN") == "1", "built without millrace::admin")
class ConfigFile(HashTest):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.file = Path(scratch.name, "réglages.json")

    def settings_of_a_server(self, *flags: str, change: str = "{}") -> str:
        port = self.start_hash("--admin-port=0", "--core=1", "--max=2", *flags).announced_port("admin page at")
        admin = Client(port)
        self.addCleanup(admin.close)
        rest = f"HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        patch = f"PATCH /pools/hash {rest}Content-Length: {len(change)}\r\n\r\n{change}"
        self.assertEqual(admin.ask(patch.encode()).status, 200)
        return admin.ask(f"GET /pools/hash/settings {rest}\r\n".encode()).body.decode()

    def test_a_live_change_is_kept_and_overrides_the_flags(self) -> None:
        shown = self.settings_of_a_server(change='{"core_threads":3,"max_threads":9,"keep_alive":0.25}')
        self.assertEqual(json.loads(shown)["max_threads"], 9)
        self.file.write_bytes(json.dumps(json.loads(shown), indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual(self.settings_of_a_server("--config", str(self.file)), shown)

    def test_it_needs_no_admin_port(self) -> None:
        self.file.write_text('{"core_threads":3,"max_threads":3}')
        server = self.start_hash("--core=1", "--config", str(self.file))
        for _ in range(4):
            self.assert_serving(server)
        server.wait_for(threads=3, completed=4)

    def test_a_mistake_names_the_file_and_stops_the_server_before_it_listens(self) -> None:
        mistakes = {None: "No such file", b'{"core_threads":3}': "core_threads (3) is above max_threads (2)",
                    "{}".encode("utf-16"): "save them as UTF-8"}
        for contents, cause in mistakes.items():
            if contents:
                self.file.write_bytes(contents)
            result = run("HASH_SERVER", "--port=0", "--max=2", "--config", str(self.file))
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(f"{self.file}: ", result.stderr)
            self.assertIn(cause, result.stderr)

    def test_an_empty_name_is_a_mistake(self) -> None:
        result = run("HASH_SERVER", "--port=0", "--config", "")
        self.assertEqual(result.returncode, 2)
        self.assertIn("--config: must name a file", result.stderr)


if __name__ == "__main__":
    unittest.main()
