"""How hash_server ends."""

import signal
import unittest

from harness import HEALTH, Client, HashTest, Server, request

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


if __name__ == "__main__":
    unittest.main()
