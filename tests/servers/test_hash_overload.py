"""hash_server with more work, uploads or connections than it can take, and with clients that leave."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import ALLOW_ENDLESS, HEALTH, MIB, SANITIZERS, HashTest, needs_spare_descriptors, request, sha256_hex


class FullPool(HashTest):
    def test_it_queues_then_grows_then_refuses_then_shrinks(self) -> None:
        server = self.start_hash("--core=1", "--max=2", "--queue=1", "--keep-alive-ms=50", ALLOW_ENDLESS)
        blockers = [self.occupy_worker(server, threads=1, active=1),
                    self.occupy_worker(server, threads=1, queued=1),
                    self.occupy_worker(server, threads=2, active=2, queued=1)]
        client = server.connect()
        for _ in range(3):
            self.assert_refusal(client.ask(request(body=b"abc")), 503, "hash")
            self.assertEqual(client.ask(HEALTH).status, 200)
        for blocker in blockers:
            blocker.close()
        server.wait_for(threads=1, active=0, queued=0, rejected=3)
        self.assert_hash(client.ask(request(body=b"abc")), b"abc")

    def test_max_wait_answers_while_the_worker_is_stuck(self) -> None:
        server, _ = self.start_stuck("--max-wait-ms=1000")
        client = server.connect()
        self.assert_refusal(client.ask(request(body=b"abc")), 503, "hash")
        self.assertEqual(client.ask(HEALTH).status, 200)
        server.wait_for(expired=1, active=1)

    def test_waiting_for_the_pool_is_not_idleness(self) -> None:
        server, blocker = self.start_stuck("--idle-timeout-ms=1500")
        queued = server.connect().send(request(body=b"abc"))
        server.wait_for(queued=1)
        self.assertEqual(server.connect().rest(), b"")
        blocker.close()
        self.assert_hash(queued.response(), b"abc")


class ClientsThatLeave(HashTest):
    def test_a_running_hash_stops(self) -> None:
        server, blocker = self.start_stuck()
        blocker.close()
        server.wait_for(active=0, completed=1, failed=0)
        self.assert_serving(server)

    def test_a_waiting_hash_gives_up_its_place(self) -> None:
        server, _ = self.start_stuck("--queue=1")
        for count, pipelined in enumerate((b"", HEALTH, HEALTH * 1000), start=1):
            client = server.connect().send(request(body=b"abc") + pipelined)
            server.wait_for(queued=1)
            client.close()
            server.wait_for(queued=0, cancelled=count, active=1)

    def test_a_client_that_only_stops_sending_gets_its_answers(self) -> None:
        server, blocker = self.start_stuck()
        client = server.connect().send(request(body=b"one") + request(body=b"two")).finish_sending()
        self.assertEqual(client.input.peek(1), b"H")  # The server has seen the end, and asks who is there.
        blocker.close()
        self.assert_hash(client.response(), b"one")
        self.assert_hash(client.response(), b"two")
        self.assertEqual(client.rest(), b"")


class Resources(HashTest):
    def test_uploads_share_a_budget_and_give_it_back(self) -> None:
        server, blocker = self.start_stuck("--upload-memory-mib=32")
        body = b"x" * (16 * MIB)
        large = request(body=body)
        announced = [server.connect().send(request(length=16 * MIB)) for _ in range(8)]
        admitted = [server.connect().send(large) for _ in range(2)]
        server.wait_for(queued=2)

        refused = [server.connect().send(large[:-1]) for _ in range(12)]
        self.assertEqual(server.ask(HEALTH).status, 200)
        small = server.connect().send(request(body=b"abc"))
        server.wait_for(queued=3)
        for client in refused:
            self.assert_refusal(client.ask(large[-1:]), 503, "memory")
        self.assert_peak_memory_below(server, 32 + 32)

        blocker.close()
        self.assert_hash(small.response(), b"abc")
        for client in admitted:
            self.assert_hash(client.response(), body)
        for client in (refused[0], refused[1], refused[2]):
            self.assert_hash(client.ask(large), body)
        self.assert_hash(announced[0].ask(body), body)

    def test_a_hundred_large_uploads_at_once_stay_within_the_limiter(self) -> None:
        server = self.start_hash("--upload-memory-mib=64", "--idle-timeout-ms=86400000")
        body = b"x" * ((1 if SANITIZERS else 16) * MIB)
        large, digest = request(body=body), sha256_hex(body)
        clients = [server.connect() for _ in range(100)]
        for client in clients:
            self.assert_hash(client.ask(request(body=body[:16000])), body[:16000])
        idle = server.memory_mib()

        with ThreadPoolExecutor(len(clients)) as senders:
            responses = list(senders.map(lambda client: client.ask(large), clients))
        for response in responses:
            if (response.status, response.body) != (200, digest):
                self.assert_refusal(response, 503, "")
        self.assertIn(200, [response.status for response in responses])
        # The limiter counts the bodies. The allocator's headers and the code that is paged in add about 1 MiB.
        self.assert_peak_memory_below(server, idle + 64 + 2)

    def test_a_flood_of_connections_is_held_to_the_limit(self) -> None:
        server = self.start_hash("--max-connections=16", "--idle-timeout-ms=86400000")

        def sockets() -> int:
            return sum(os.readlink(each).startswith("socket:") for each in os.scandir(f"/proc/{server.process.pid}/fd"))

        self.assertEqual(server.connect().ask(HEALTH).status, 200)
        own = sockets() - 1
        for _ in range(10):
            with server.paused():
                self.assertLessEqual(sockets(), own + 16)
                flood = [server.connect() for _ in range(50)]
            self.assertEqual(flood[0].rest(), b"")
        self.assert_serving(server)

    def test_a_new_client_waits_while_every_connection_is_being_served(self) -> None:
        server, blocker = self.start_stuck("--max-connections=2")
        queued = server.connect().send(request(body=b"abc"))
        server.wait_for(queued=1)
        late = server.connect().send(HEALTH)
        blocker.close()
        self.assert_hash(queued.response(), b"abc")
        self.assertEqual(late.response().status, 200)

    def test_a_new_client_displaces_the_quietest_but_none_that_is_being_served(self) -> None:
        server, blocker = self.start_stuck("--max-connections=16")
        queued = server.connect().send(request(body=b"abc"))
        server.wait_for(queued=1)
        idle = [server.connect() for _ in range(300)]
        self.assertEqual(server.ask(HEALTH).status, 200)
        for client in idle[:-15]:
            self.assertEqual(client.rest(), b"")
        self.assertEqual(idle[-1].ask(HEALTH).status, 200)
        blocker.close()
        self.assert_hash(queued.response(), b"abc")

    @needs_spare_descriptors
    def test_it_serves_on_when_descriptors_run_out(self) -> None:
        server = self.start_hash("--idle-timeout-ms=86400000", descriptors=32)
        idle = [server.connect() for _ in range(64)]
        self.assert_serving(server)
        self.assertEqual(idle[0].rest(), b"")
        self.assertEqual(server.errors().count("Too many open files"), 1)

    def test_a_client_that_never_reads_is_dropped(self) -> None:
        server = self.start_hash("--idle-timeout-ms=1500")
        client = server.connect()
        loud = request("/hash?" + "a" * 7000) * 100  # Each answer quotes the query.
        with self.assertRaises(ConnectionError):
            for _ in range(1000):
                client.send(loud)
        self.assert_serving(server)
        self.assert_peak_memory_below(server, 32)


if __name__ == "__main__":
    unittest.main()
