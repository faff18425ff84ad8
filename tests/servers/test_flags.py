"""The command line of both servers."""

import json
import os
import subprocess
import unittest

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
        server = self.start_hash("--admin-port=0", "--core=1", "--max=3")
        port = server.announced_port("admin page at")
        admin = Client(port)
        self.addCleanup(admin.close)
        response = admin.ask(f"GET /pools/hash HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
        self.assertEqual(response.status, 200)
        compact = json.dumps(json.loads(response.body), separators=(",", ":"))
        self.assertIn('"max_threads":3', compact)
        self.assertIn('"timing":true', compact)
        self.assert_hash(server.ask(request(body=b"abc")), b"abc")

        taken = run("HASH_SERVER", "--port=0", f"--admin-port={port}")
        self.assertEqual(taken.returncode, 1)
        self.assertIn(str(port), taken.stderr)


if __name__ == "__main__":
    unittest.main()
