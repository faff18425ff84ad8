"""Starts servers on loopback for each test, and talks to them."""

import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from pathlib import Path
from typing import Any, Callable, NamedTuple

PATIENCE = 60  # Seconds. Only a hang should reach it.
RULES = Path(__file__).resolve().parents[3] / "adapters/prometheus/alerts.yml"
AWKWARD_NAME = 'a/b "q" \\ <img src=x onerror=alert(1)> 100% é?#\nsecond line'


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


def fetch(port: int, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Answer:
    """One request to a server on loopback. A dict goes as JSON."""
    if isinstance(body, dict):
        body = json.dumps(body)
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        client.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
        response = client.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        client.close()


def path_of(name: str | bytes) -> str:
    return "/pools/" + urllib.parse.quote(name, safe="")


def eventually(look: Callable[[], Any], what: str) -> Any:
    """The first true value of look()."""
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return seen


def program(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise AssertionError(f"this test needs {name} on the PATH")
    return found


class SystemTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def start_server(self, command: list[str], announcement: str) -> re.Match[str]:
        """Runs a program until the test ends. Returns once its output matches `announcement`."""
        log = self.scratch / f"{Path(command[0]).name}.log"
        with log.open("w") as output:
            server = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)

        def announced() -> re.Match[str] | None:
            self.assertIsNone(server.poll(), log.read_text())
            return re.search(announcement, log.read_text())

        return eventually(announced, f"{command[0]} to listen")

    def start_prometheus(self, target_port: int, **job: Any) -> Callable[[str], dict[str, float]]:
        """Has a Prometheus scrape that port. Returns a function from a query to its value for each pool."""
        config = self.scratch / "prometheus.yml"
        job.update(job_name="millrace", static_configs=[{"targets": [f"127.0.0.1:{target_port}"]}])
        config.write_text(json.dumps(
            {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
             "rule_files": [str(RULES)], "scrape_configs": [job]}))
        port = int(self.start_server(
            [program("prometheus"), f"--config.file={config}", f"--storage.tsdb.path={self.scratch / 'data'}",
             "--web.listen-address=127.0.0.1:0"], r'msg="Listening on" address=127\.0\.0\.1:(\d+)\s')[1])

        def query(expression: str) -> dict[str, float]:
            answer = fetch(port, "GET", "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            rows = answer.json["data"]["result"] if answer.status == 200 else []  # 503 while it starts.
            return {row["metric"]["pool"]: float(row["value"][1]) for row in rows}

        return query

    def promtool(self, *arguments: str | Path, given: str = "") -> None:
        result = subprocess.run([program("promtool"), *arguments], input=given, capture_output=True,
                                encoding="utf-8", timeout=PATIENCE, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


class AdminTest(SystemTest):
    """admin_fixture with one pool, "work": 2 threads, a queue of 8, timing on."""

    token = ""

    def setUp(self) -> None:
        super().setUp()
        self.start_fixture()
        self.addCleanup(self.end_fixture)

    def start_fixture(self, port: int = 0) -> None:
        self.fixture = subprocess.Popen([os.environ["ADMIN_FIXTURE"], self.token, str(port)], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, encoding="utf-8")
        self.url = self.fixture.stdout.readline().strip()
        self.port = urllib.parse.urlsplit(self.url).port
        self.tell("create", "work")

    def end_fixture(self) -> None:
        try:
            self.fixture.communicate(timeout=PATIENCE)
        finally:
            self.fixture.kill()
        self.assertEqual(self.fixture.returncode, 0)

    def restart_fixture(self) -> None:
        self.end_fixture()
        self.start_fixture(self.port)

    def tell(self, command: str, *names: str | bytes) -> str:
        encoded = [(name.encode() if isinstance(name, str) else name).hex() for name in names]
        print(command, *encoded, file=self.fixture.stdin, flush=True)
        reply = self.fixture.stdout.readline()
        self.assertTrue(reply, "the fixture ended")
        return reply.rstrip("\n")

    def get(self, path: str, **headers: str) -> Answer:
        return fetch(self.port, "GET", path, None, headers)

    def patch(self, body: Any, name: str = "work", **headers: str) -> Answer:
        return fetch(self.port, "PATCH", path_of(name), body, headers)
