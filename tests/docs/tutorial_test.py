"""Checks what docs/guide/tutorial.md says of each step of its server. Usage: tutorial_test.py PROGRAM"""

import socket
import subprocess
import sys
import unittest
from typing import TextIO

PROGRAM = sys.argv.pop(1)
PATIENCE = 60
BURST = 40


class Tutorial(unittest.TestCase):
    def start(self, step: str) -> None:
        self.server = subprocess.Popen([PROGRAM, step], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.port = int(self.server.stdout.readline().rpartition(":")[2])

    def stop(self) -> None:
        self.server.terminate()
        errors = self.server.communicate(timeout=PATIENCE)[1]
        self.assertEqual(self.server.returncode, 0, errors)

    def send(self, *lines: str) -> list[TextIO]:
        """Connects one client for each line, and only then sends the lines."""
        clients = []
        for _ in lines:
            with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
                clients.append(connection.makefile("rw"))
            self.addCleanup(clients[-1].close)
        for client, line in zip(clients, lines):
            print(line, file=client, flush=True)
        return clients

    def ask(self, *lines: str) -> list[str]:
        return [client.readline().rstrip() for client in self.send(*lines)]

    def test_plain_server_queues_everything(self) -> None:
        self.start("plain")
        self.assertEqual(self.ask(*["a"] * BURST), ["value of a"] * BURST)
        self.stop()

    def test_bounded_server_rejects_a_burst_and_recovers(self) -> None:
        self.start("bounded")
        answers = self.ask(*["a"] * BURST)
        self.assertEqual(set(answers), {"value of a", "busy"})
        self.assertGreaterEqual(answers.count("value of a"), 4 + 8)
        self.assertEqual(self.ask("b"), ["value of b"])
        self.stop()

    def test_observed_server_answers_and_reports_while_its_workers_are_stuck(self) -> None:
        self.start("observed")
        answers = self.ask(*["slow"] * 5)  # The queue has room for the fifth, but it waits too long.
        self.assertEqual(sorted(answers), ["busy"] + ["value of slow"] * 4)
        self.assertRegex(self.server.stderr.readline(), r'"lookups-\d" has been running task "slow" from .*tutorial')
        self.assertRegex(self.ask("status")[0], r'^pool "lookups": running, workers 4,')
        self.stop()

    def test_each_step_exits_cleanly_with_requests_in_progress(self) -> None:
        for step in ("plain", "bounded", "observed"):
            with self.subTest(step):
                self.start(step)
                self.send(*["a"] * 12)[0].readline()
                self.stop()


if __name__ == "__main__":
    unittest.main()
