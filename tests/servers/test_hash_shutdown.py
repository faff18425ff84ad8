"""How hash_server ends."""

import signal
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import HEALTH, Client, HashTest, Server, request, sha256_hex

NO_TIMEOUT = "--idle-timeout-ms=86400000"


class Shutdown(HashTest):
    def idle_client(self, server: Server) -> Client:
        client = server.connect()
        self.assertEqual(client.ask(HEALTH).status, 200)
        return client

    def test_either_signal_ends_it_while_clients_hold_connections(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            with self.subTest(signal=number):
                server = self.start_hash(NO_TIMEOUT)
                silent, uploading, refused = server.connect(), server.connect(), server.connect()
                self.assertEqual(uploading.ask(request(length=9, fields="Expect: 100-continue\r\n")).status, 100)
                self.assertEqual(refused.ask(request(length=10**9)).status, 413)
                idle = self.idle_client(server)
                server.begin_shutdown(number)
                self.assertEqual(server.exit_status(), 0)
                self.assertEqual((silent.rest(), idle.rest()), (b"", b""))
                self.assert_refusal(uploading.response(), 503, "shutting down")

    def test_a_signal_straight_after_the_announcement(self) -> None:
        server = self.start_hash()
        server.begin_shutdown()
        self.assertEqual(server.exit_status(), 0)

    def test_it_stops_accepting_and_answers_what_was_admitted(self) -> None:
        server, blocker = self.start_stuck(NO_TIMEOUT)
        admitted = {body: server.connect().send(request("/hash?rounds=1000", body)) for body in (b"a", b"b", b"c")}
        server.wait_for(queued=3)
        idle = self.idle_client(server)
        server.begin_shutdown()
        self.assertEqual(idle.rest(), b"")
        self.assertRaises(ConnectionRefusedError, server.connect)

        blocker.close()
        for body, client in admitted.items():
            response = client.response()
            self.assert_hash(response, body, 1000)
            self.assertEqual(response.fields["Connection"], "close")
        self.assertEqual(server.exit_status(), 0)

    def test_a_second_signal_cuts_admitted_work_short_and_still_answers(self) -> None:
        server, running = self.start_stuck(NO_TIMEOUT)
        waiting = self.occupy_worker(server, queued=1)
        idle = self.idle_client(server)
        server.begin_shutdown()
        self.assertEqual(idle.rest(), b"")
        server.begin_shutdown(signal.SIGINT)
        for client in (running, waiting):
            self.assert_refusal(client.response(), 503, "shutting down")
        self.assertEqual(server.exit_status(), 0)

    def test_after_the_grace_accepted_work_is_cancelled_and_still_answered(self) -> None:
        server, running = self.start_stuck(NO_TIMEOUT, "--grace-ms=200")
        waiting = [self.occupy_worker(server, queued=count) for count in range(1, 6)]
        server.begin_shutdown()
        for client in (running, *waiting):
            self.assert_refusal(client.response(), 503, "shutting down")
        self.assertEqual((server.exit_status(), server.errors()), (0, ""))

    def test_a_client_that_never_stops_sending_cannot_delay_the_exit(self) -> None:
        server = self.start_hash(NO_TIMEOUT, "--grace-ms=0")
        client = self.idle_client(server)
        server.begin_shutdown()
        with self.assertRaises(ConnectionError):
            while True:
                client.send(bytes(1000))
        self.assertEqual(server.exit_status(), 0)

    def test_sigterm_in_mid_load_leaves_no_request_half_answered(self) -> None:
        server = self.start_hash(NO_TIMEOUT, "--max=2", "--queue=16", "--grace-ms=20")
        body = b"x" * 100_000
        work, digest = request("/hash?rounds=20000", body), sha256_hex(body, 20_000)

        def load(client: Client) -> None:
            # Only a connection that was between requests may close without an answer.
            while client.send(work).input.peek(1):
                response = client.response()
                if (response.status, response.body) != (200, digest):
                    self.assert_refusal(response, 503, "")
                if response.fields["Connection"] == "close":
                    break
            client.close()

        clients = [self.idle_client(server) for _ in range(32)]
        with ThreadPoolExecutor(len(clients)) as senders:
            loads = [senders.submit(load, client) for client in clients]
            server.wait_until(lambda: server.figures.get("completed", 0) >= 20, "some load")
            server.begin_shutdown()
        for finished in loads:
            self.assertIsInstance(finished.exception(), (type(None), ConnectionResetError, BrokenPipeError))
        self.assertEqual((server.exit_status(), server.errors()), (0, ""))


if __name__ == "__main__":
    unittest.main()
