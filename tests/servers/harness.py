"""Starts the example servers on free loopback ports, and talks to them."""

import hashlib
import os
import re
import resource
import signal
import socket
import subprocess
import tempfile
import threading
import unittest
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from email.message import Message
from http.client import parse_headers
from pathlib import Path
from typing import NamedTuple, Optional

PATIENCE = 60  # Seconds. Only ever detects a hang.
MIB = 1024 * 1024
SANITIZERS = os.environ.get("SANITIZERS", "")

# A hash of this many rounds holds its worker until the client leaves.
ENDLESS = 10**12
ALLOW_ENDLESS = f"--max-rounds={ENDLESS}"


def sha256_hex(body: bytes, rounds: int = 1) -> bytes:
    for _ in range(rounds):
        body = hashlib.sha256(body).digest()
    return body.hex().encode()


def totals(records: Iterable[bytes]) -> str:
    """What ingest_server's receipt says of these records."""
    count = size = checksum = 0
    for record in records:
        count, size, checksum = count + 1, size + len(record), checksum + zlib.crc32(record)
    return f"records={count} bytes={size} checksum={checksum}"


def request(target: str = "/hash", body: bytes = b"", method: str = "POST", fields: str = "",
            length: Optional[int] = None) -> bytes:
    """`length` announces a body other than the one given."""
    announced = len(body) if length is None else length
    return f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {announced}\r\n{fields}\r\n".encode() + body


HEALTH = request("/health", method="GET")
CHUNKED = b"POST /hash HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"


class Response(NamedTuple):
    status: int
    fields: Message
    body: bytes


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")

    def send(self, data: bytes) -> "Client":
        self.socket.sendall(data)
        return self

    def finish_sending(self) -> "Client":
        self.socket.shutdown(socket.SHUT_WR)
        return self

    def response(self, has_body: bool = True) -> Response:
        line = self.input.readline()
        status = re.fullmatch(rb"HTTP/1\.[01] (\d{3}) .*\r\n", line)
        if not status:
            raise ConnectionError(f"not a status line: {line!r}")
        fields = parse_headers(self.input)
        length = int(fields.get("Content-Length", 0)) if has_body else 0
        return Response(int(status[1]), fields, self.input.read(length))

    def ask(self, data: bytes) -> Response:
        return self.send(data).response()

    def rest(self) -> bytes:
        """All that arrives until the server closes."""
        return self.input.read()

    def close(self) -> None:
        self.input.close()
        self.socket.close()


class Server:
    """A running server, and the latest of the figures that it prints."""

    def __init__(self, program: str, *flags: str, descriptors: Optional[int] = None) -> None:
        self._errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen([program, "--port=0", *flags], stdout=subprocess.PIPE, stderr=self._errors, text=True)
        self._changed = threading.Condition()
        self._clients: list[Client] = []
        self.announcements: list[str] = []
        self.figures: dict[str, int] = {}
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()
        self.port = self.announced_port("listening on")
        if descriptors:
            resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE, (descriptors, descriptors))

    def _read_output(self) -> None:
        for line in self.process.stdout:
            with self._changed:
                if line.startswith("threads="):
                    self.figures = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
                else:
                    self.announcements.append(line)
                self._changed.notify_all()

    def wait_until(self, holds: Callable[[], object], what: object) -> None:
        with self._changed:
            if not self._changed.wait_for(holds, PATIENCE):
                raise AssertionError(f"never saw {what}; figures: {self.figures}; stderr: {self.errors()}")

    def announced_port(self, prefix: str) -> int:
        def find() -> Optional[re.Match]:
            return re.search(prefix + r" \S*127\.0\.0\.1:(\d+)", "".join(self.announcements))

        self.wait_until(find, prefix)
        return int(find()[1])

    def wait_for(self, **figures: int) -> None:
        self.wait_until(lambda: figures.items() <= self.figures.items(), figures)

    def connect(self) -> Client:
        self._clients.append(Client(self.port))
        return self._clients[-1]

    def ask(self, data: bytes) -> Response:
        client = Client(self.port)
        try:
            return client.ask(data)
        finally:
            client.close()

    def memory_mib(self, figure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(figure + r":\s*(\d+) kB", status)[1]) / 1024

    def errors(self) -> str:
        return os.pread(self._errors.fileno(), MIB, 0).decode(errors="replace")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the process, so that it finds all that is sent meanwhile at once."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def begin_shutdown(self, number: int = signal.SIGTERM) -> None:
        self.process.send_signal(number)

    def exit_status(self) -> int:
        return self.process.wait(PATIENCE)

    def close(self) -> None:
        """Stops it if it still runs, and fails unless it has exited with 0."""
        try:
            for client in self._clients:
                client.close()
            self.begin_shutdown()
            if self.exit_status() != 0:
                raise AssertionError(f"exit status {self.process.returncode}; stderr: {self.errors()}")
        finally:
            self.process.kill()
            self.process.wait()
            self._reader.join()
            self.process.stdout.close()
            self._errors.close()


class ServerTest(unittest.TestCase):
    def start(self, variable: str, *flags: str, descriptors: Optional[int] = None) -> Server:
        server = Server(os.environ[variable], "--stats-ms=20", *flags, descriptors=descriptors)
        self.addCleanup(server.close)
        return server

    def assert_peak_memory_below(self, server: Server, mib: float) -> None:
        if not SANITIZERS:  # They hold on to freed memory.
            self.assertLess(server.memory_mib("VmHWM"), mib)


needs_spare_descriptors = unittest.skipIf("undefined" in SANITIZERS, "the sanitizer's check of dynamic types opens a pipe")


class HashTest(ServerTest):
    def start_hash(self, *flags: str, descriptors: Optional[int] = None) -> Server:
        return self.start("HASH_SERVER", *flags, descriptors=descriptors)

    def occupy_worker(self, server: Server, **figures: int) -> Client:
        """Sends a hash that lasts until the client is closed, and waits for those figures."""
        client = server.connect().send(request(f"/hash?rounds={ENDLESS}"))
        server.wait_for(**figures)
        return client

    def start_stuck(self, *flags: str) -> tuple[Server, Client]:
        """A server whose only worker is busy until the client is closed."""
        server = self.start_hash("--max=1", ALLOW_ENDLESS, *flags)
        return server, self.occupy_worker(server, active=1)

    def assert_hash(self, response: Response, body: bytes, rounds: int = 1) -> None:
        self.assertEqual((response.status, response.body), (200, sha256_hex(body, rounds)))

    def assert_refusal(self, response: Response, status: int, cause: str) -> None:
        self.assertEqual(response.status, status, response.body)
        self.assertIn(cause, response.body.decode())
        self.assertEqual(response.fields["Retry-After"], "1" if status == 503 else None)

    def assert_serving(self, server: Server) -> None:
        self.assertEqual(server.ask(HEALTH).status, 200)
        self.assert_hash(server.ask(request(body=b"still there")), b"still there")
