"""http_server: its routes, its refusals and how it ends."""

import os
import signal
import subprocess
import unittest

from harness import HEALTH, PATIENCE, Client, Response, Server, needs_spare_descriptors, request

NO_TIMEOUT = "--timeout-ms=86400000"
PRIMES_BELOW_A_MILLION = b"78498\n"


def primes(below: object) -> bytes:
    return request(f"/primes?below={below}", method="GET")


class HttpTest(unittest.TestCase):
    def start(self, *flags: str, **limits: int) -> Server:
        server = Server(os.environ["HTTP_SERVER"], *flags, **limits)
        self.addCleanup(server.close)
        return server

    def accepted_client(self, server: Server) -> Client:
        client = server.connect()
        self.assert_ok(client.ask(HEALTH), b"ok\n")
        return client

    def assert_ok(self, response: Response, body: bytes) -> None:
        self.assertEqual((response.status, response.body), (200, body))


class Requests(HttpTest):
    def test_one_connection_serves_both_routes(self) -> None:
        client = self.accepted_client(self.start())
        for below, count in {0: 0, 2: 0, 3: 1, 10: 4, 1000: 168, 1_000_000: 78_498}.items():
            self.assert_ok(client.ask(primes(below)), b"%d\n" % count)

    def test_pipelined_requests_are_answered_in_order(self) -> None:
        client = self.start("--threads=1").connect().send(primes(1000) + HEALTH + primes(10))
        for body in (b"168\n", b"ok\n", b"4\n"):
            self.assert_ok(client.response(), body)

    def test_head_gets_no_body(self) -> None:
        client = self.start().connect().send(request("/health", method="HEAD"))
        self.assertEqual(client.response(has_body=False).fields["Content-Length"], "3")
        self.assert_ok(client.ask(primes(10)), b"4\n")

    def test_it_closes_when_the_client_asks(self) -> None:
        server = self.start(NO_TIMEOUT)
        for data in (request("/health", method="GET", fields="Connection: close\r\n"), b"GET /health HTTP/1.0\r\n\r\n"):
            client = server.connect()
            self.assert_ok(client.ask(data), b"ok\n")
            self.assertEqual(client.rest(), b"")

    @needs_spare_descriptors
    def test_it_accepts_again_after_running_out_of_descriptors(self) -> None:
        server = self.start(NO_TIMEOUT, descriptors=24)
        for client in [server.connect().send(HEALTH) for _ in range(48)]:
            self.assert_ok(client.response(), b"ok\n")
            client.close()


class Overload(HttpTest):
    def test_with_no_room_work_gets_503_and_the_cheap_route_is_served(self) -> None:
        # The only worker is the thread that submits, so a task finds a place only if main() had to stand in for it.
        client = self.start("--threads=1", "--queue=0").connect()
        response = max((client.ask(primes(10)) for _ in range(5)), key=lambda answer: answer.status)
        self.assertEqual((response.status, response.fields["Retry-After"]), (503, "1"))
        self.assert_ok(client.ask(HEALTH), b"ok\n")

    def test_new_clients_are_refused_however_long_the_tasks_are(self) -> None:
        server = self.start("--threads=1", "--queue=4", NO_TIMEOUT)
        with server.paused():
            clients = [server.connect().send(primes(1_000_000)) for _ in range(60)]
        self.assert_ok(server.ask(HEALTH), b"ok\n")
        # Clients that waited in the kernel for their turn would all have found room.
        statuses = [client.response().status for client in clients]
        self.assertGreaterEqual(statuses.count(503), 40)
        self.assertGreaterEqual(statuses.count(200), 4)

    def test_a_burst_is_partly_refused_and_then_it_serves_again(self) -> None:
        server = self.start("--threads=1", "--queue=2", NO_TIMEOUT)
        clients = [self.accepted_client(server) for _ in range(32)]
        with server.paused():
            for client in clients:
                client.send(primes(1_000_000))
        answers = {(response.status, response.body) for response in map(Client.response, clients)}
        self.assertEqual(answers, {(200, PRIMES_BELOW_A_MILLION), (503, b"the server is full\n")})
        self.assert_ok(clients[0].ask(primes(10)), b"4\n")


class BadInput(HttpTest):
    def test_a_wrong_request_keeps_its_connection(self) -> None:
        client = self.start().connect()
        wrong = {request("/", method="GET"): 404, request("/primes", method="GET"): 400, request("/health", b"x"): 405,
                 **{primes(below): 400 for below in ("", "-1", "ten", "10x", 1_000_001, 10**30)}}
        for data, status in wrong.items():
            with self.subTest(data=data):
                self.assertEqual(client.ask(data).status, status)

    def test_an_unreadable_request_is_answered_and_closed(self) -> None:
        server = self.start(NO_TIMEOUT)
        unreadable = ((b"not http\r\n\r\n", 400), (HEALTH[:20], 400), (request("/health", bytes(100_000)), 413),
                      (request("/health", fields=f"Padding: {'x' * 20_000}\r\n"), 431))
        for data, status in unreadable:
            with self.subTest(data=data[:20], status=status):
                client = server.connect().send(data).finish_sending()
                self.assertEqual((client.response().status, client.rest()), (status, b""))
        self.assert_ok(server.ask(HEALTH), b"ok\n")

    def test_a_stalled_client_is_dropped(self) -> None:
        self.assertEqual(self.start("--timeout-ms=50").connect().rest(), b"")

    def test_a_client_may_leave_before_its_answer(self) -> None:
        server = self.start()
        server.connect().send(primes(1_000_000)).close()
        self.assert_ok(server.ask(primes(10)), b"4\n")

    def test_a_bad_flag_or_a_port_in_use_is_reported(self) -> None:
        mistakes = {"--port=70000": (2, "--port must be from 0 to 65535"), "--threads=0": (2, "--threads must be"),
                    "--queue=-1": (2, "--queue must be"), "--cores=2": (2, "--cores"),
                    f"--port={self.start().port}": (1, "Address already in use")}
        for flag, (status, message) in mistakes.items():
            with self.subTest(flag=flag):
                result = subprocess.run([os.environ["HTTP_SERVER"], flag], capture_output=True, text=True, timeout=PATIENCE)
                self.assertEqual((result.returncode, result.stdout), (status, ""))
                self.assertIn(message, result.stderr)


class Shutdown(HttpTest):
    def test_either_signal_closes_idle_connections(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            with self.subTest(signal=number):
                server = self.start(NO_TIMEOUT)
                silent, idle = server.connect(), self.accepted_client(server)
                server.begin_shutdown(number)
                self.assertEqual((server.exit_status(), silent.rest(), idle.rest()), (0, b"", b""))

    def test_a_signal_straight_after_the_announcement(self) -> None:
        server = self.start()
        server.begin_shutdown()
        self.assertEqual(server.exit_status(), 0)

    def test_a_request_that_has_begun_still_gets_its_task(self) -> None:
        server = self.start(NO_TIMEOUT)
        begun, idle = self.accepted_client(server), self.accepted_client(server)
        data = primes(1000)
        begun.send(data[:10])
        server.begin_shutdown()
        self.assertEqual(idle.rest(), b"")
        self.assertRaises(ConnectionRefusedError, server.connect)

        self.assert_ok(begun.ask(data[10:]), b"168\n")
        self.assertEqual((begun.rest(), server.exit_status()), (b"", 0))

    def test_requests_that_arrive_with_the_signal_are_answered(self) -> None:
        server = self.start(NO_TIMEOUT)
        clients = [self.accepted_client(server) for _ in range(8)]
        with server.paused():
            for client in clients:
                client.send(primes(1_000_000))
            server.begin_shutdown()
        for client in clients:
            self.assert_ok(client.response(), PRIMES_BELOW_A_MILLION)
            self.assertEqual(client.rest(), b"")
        self.assertEqual(server.exit_status(), 0)

    def test_a_stalled_request_delays_the_exit_only_until_its_timeout(self) -> None:
        server = self.start("--timeout-ms=500")
        self.assert_ok(server.connect().ask(HEALTH + HEALTH[:10]), b"ok\n")
        server.begin_shutdown()
        self.assertEqual(server.exit_status(), 0)


if __name__ == "__main__":
    unittest.main()
