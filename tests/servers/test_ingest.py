"""ingest_server slows its senders, drops nothing, and says what it stored."""

import random
import re
import select
import signal
import socket
import struct
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Optional

from harness import MIB, PATIENCE, Client, Server, ServerTest, needs_spare_descriptors, totals

LIMIT = 65536


def lines(records: list[bytes]) -> bytes:
    return b"".join(record + b"\n" for record in records)


def numbered(count: int, size: int) -> list[bytes]:
    return [str(number).encode().ljust(size, b".") for number in range(count)]


def receipt(client: Client, data: bytes) -> str:
    return client.send(data).finish_sending().rest().decode()


class IngestTest(ServerTest):
    def start_ingest(self, *flags: str, descriptors: Optional[int] = None) -> Server:
        return self.start("INGEST_SERVER", *flags, descriptors=descriptors)

    def assert_stores(self, client: Client, records: list[bytes]) -> None:
        self.assertEqual(receipt(client, lines(records)), f"ok {totals(records)}\n")

    def assert_stopped_after_a_prefix(self, client: Client, records: list[bytes]) -> int:
        text = client.rest().decode()
        stored = int(re.search(r"records=(\d+)", text)[1])
        self.assertEqual(text, f"error {totals(records[:stored])}: the server is shutting down\n")
        return stored


class Backpressure(IngestTest):
    def test_a_fast_sender_loses_nothing_and_memory_stays_flat(self) -> None:
        server = self.start_ingest("--max=1", "--queue=8", "--store-us=500")
        records = numbered(3000, 16384)
        with ThreadPoolExecutor(1) as sender:
            done = sender.submit(self.assert_stores, server.connect(), records)
            server.wait_for(queued=8, waiting=1)
            done.result()
        server.wait_for(completed=len(records), rejected=0)
        self.assert_peak_memory_below(server, 24)  # Half of what was sent.

    def test_tcp_stops_the_sender_while_the_pool_is_full(self) -> None:
        server = self.start_ingest("--max=1", "--queue=2", "--store-us=1000000")
        client = server.connect()
        client.socket.settimeout(0.2)
        with self.assertRaises(socket.timeout):
            for _ in range(256):
                client.send(lines(numbered(64, 16384)))
        server.wait_for(queued=2, waiting=1, rejected=0)

    def test_many_senders_through_the_narrowest_pools(self) -> None:
        for queue in (0, 1):
            server = self.start_ingest("--max=2", f"--queue={queue}", "--max-connections=8")
            clients = [server.connect() for _ in range(12)]

            def send(number: int) -> None:
                self.assert_stores(clients[number], numbered(300, 10 + number))
                clients[number].close()

            with ThreadPoolExecutor(len(clients)) as senders:
                list(senders.map(send, range(len(clients))))
            server.wait_for(completed=3600, rejected=0)

    def test_a_sender_past_the_limit_on_connections_waits(self) -> None:
        server = self.start_ingest("--max-connections=1")
        first, second = server.connect(), server.connect().send(b"b\n").finish_sending()
        for count in range(1, 4):
            first.send(b"a\n")
            server.wait_for(completed=count)
        self.assertEqual(select.select([second.socket], [], [], 0)[0], [])
        self.assertEqual(receipt(first, b""), f"ok {totals([b'a'] * 3)}\n")
        self.assertEqual(second.rest().decode(), f"ok {totals([b'b'])}\n")

    @needs_spare_descriptors
    def test_no_sender_is_dropped_when_descriptors_run_out(self) -> None:
        server = self.start_ingest(descriptors=24)
        clients = [server.connect() for _ in range(48)]
        server.wait_until(lambda: "Too many open files" in server.errors(), "accept fail")
        for client in clients:
            self.assert_stores(client, [b"a"])
            client.close()


class Input(IngestTest):
    def test_any_bytes_up_to_the_limit_are_a_record(self) -> None:
        server = self.start_ingest()
        noise = random.Random(3).randbytes(MIB // 4).split(b"\n")
        for records in ([], [b""], [b"a\r", b"\x00\xff"], [b"a", b"x" * LIMIT, b"b"], noise):
            self.assert_stores(server.connect(), records)

    def test_bad_input_gets_the_cause_and_keeps_what_came_before(self) -> None:
        server = self.start_ingest()
        too_long = f"a record is over the limit of {LIMIT} bytes"
        for data, cause in ((b"b", "the last record has no newline"), (b"x" * (LIMIT + 1) + b"\nb\n", too_long),
                            (bytes(20 * MIB), too_long)):
            self.assertEqual(receipt(server.connect(), b"a\n" + data), f"error {totals([b'a'])}: {cause}\n")
        self.assert_stores(server.connect(), [b"still there"])

    def test_idle_and_slow_senders_time_out(self) -> None:
        server = self.start_ingest("--idle-timeout-ms=1500")
        idle, dripping = server.connect(), server.connect()
        for _ in range(PATIENCE * 10):
            if select.select([dripping.send(b"a").socket], [], [], 0.1)[0]:
                break
        else:
            self.fail("a byte now and then kept the record alive")
        for client in (idle, dripping):
            self.assertEqual(client.rest().decode(), f"error {totals([])}: the next record took too long to arrive\n")
        self.assert_stores(server.connect(), [b"still there"])

    def test_a_sender_that_resets_while_it_waits_for_room(self) -> None:
        server = self.start_ingest("--max=1", "--queue=1", "--store-us=2000")
        client = server.connect().send(lines(numbered(500, 10)))
        server.wait_until(lambda: server.figures.get("completed"), "a record stored")
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        self.assert_stores(server.connect(), [b"still there"])


class Shutdown(IngestTest):
    def test_a_signal_stores_what_was_admitted_and_tells_each_sender(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            server = self.start_ingest("--max=1", "--queue=8", "--store-us=20000", "--idle-timeout-ms=86400000")
            records = numbered(5000, 4)
            idle, busy = server.connect(), server.connect().send(lines(records))
            server.wait_for(queued=8, waiting=1)
            admitted = server.figures["completed"] + 7
            server.begin_shutdown(number)
            self.assertEqual(self.assert_stopped_after_a_prefix(idle, []), 0)
            self.assertGreaterEqual(self.assert_stopped_after_a_prefix(busy, records), admitted)
            self.assertEqual(server.exit_status(), 0)

    def test_a_second_signal_drops_the_queue_and_the_receipt_says_so(self) -> None:
        server = self.start_ingest("--max=1", "--store-us=500000")
        records = numbered(1000, 4)
        idle, finished = server.connect(), server.connect().send(lines(records)).finish_sending()
        server.wait_until(lambda: server.figures.get("queued", 0) > 800 and server.figures["completed"], "a backlog")
        server.begin_shutdown()
        self.assert_stopped_after_a_prefix(idle, [])
        server.begin_shutdown()
        self.assertLess(self.assert_stopped_after_a_prefix(finished, records), 800)
        self.assertEqual(server.exit_status(), 0)


if __name__ == "__main__":
    unittest.main()
