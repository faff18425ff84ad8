"""Malformed, truncated, slow and oversized requests are refused, and hash_server goes on serving."""

import random
import select
import unittest

from harness import CHUNKED, HEALTH, MIB, PATIENCE, HashTest, request

WHOLE_REQUESTS = (request("/hash?rounds=2", b"abcdef"), CHUNKED + b"3;x=y\r\nabc\r\n0\r\nT: v\r\n\r\n")


class BadRequests(HashTest):
    def assert_each_refused(self, requests: list[bytes], status: int, cause: str) -> None:
        server = self.start_hash()
        for data in requests:
            with self.subTest(request=data[:100]):
                client = server.connect()
                self.assert_refusal(client.ask(data), status, cause)
                self.assertEqual(client.rest(), b"")
        self.assert_serving(server)

    def test_malformed(self) -> None:
        self.assert_each_refused([
            b"\x16\x03\x01\x02\x00\x01\x00",  # The start of a TLS handshake.
            b"hello\r\n\r\n",
            b"GET /health HTTP/2.0\r\n\r\n",
            b"GET /health HTTP/1.1\nHost: localhost\n\n",
            b"GET /health HTTP/1.1\r\nno colon\r\n\r\n",
            request(length=-1),
            request(length=2**64),
            request(body=b"abc", fields="Content-Length: 4\r\n"),
            request(body=b"abc", fields="Transfer-Encoding: chunked\r\n"),
            CHUNKED + b"zz\r\nabc\r\n0\r\n\r\n",
            CHUNKED + b"1\r\nabc\r\n0\r\n\r\n",
            CHUNKED + b"1" + b"0" * 16 + b"\r\n\r\n",
        ], 400, "malformed request")

    def test_unknown_transfer_coding(self) -> None:
        codings = [CHUNKED.replace(b"chunked", coding) + HEALTH for coding in (b"gzip", b"gzip, chunked")]
        self.assert_each_refused(codings, 501, "chunked")

    def test_oversized_header(self) -> None:
        self.assert_each_refused([
            request("/" + "a" * 9000),
            request(fields=f"Cookie: {'a' * 100_000}\r\n"),
            request(fields="A: b\r\n" * 10_000),
            CHUNKED + b"0\r\n" + b"A: b\r\n" * 10_000,
        ], 431, "8192 bytes")

    def test_a_chunk_extension_without_end(self) -> None:
        server = self.start_hash()
        response = server.ask(CHUNKED + b"1;" + b"a" * 100_000)
        # Boost 1.91 has a limit of its own, which comes before the server's.
        self.assert_refusal(response, *((400, "chunk extension") if response.status == 400 else (431, "8192 bytes")))
        self.assert_serving(server)

    def test_oversized_body_whether_or_not_the_client_sends_it_before_reading(self) -> None:
        self.assert_each_refused([
            request(length=10**15),
            request(body=bytes(16 * MIB + 1)),
            CHUNKED + b"fffffffffff\r\n",
            CHUNKED + (b"100000\r\n" + bytes(MIB) + b"\r\n") * 24 + b"0\r\n\r\n",
        ], 413, "16 MiB")

    def test_truncated_at_every_byte(self) -> None:
        server = self.start_hash()
        for whole in WHOLE_REQUESTS:
            for length in range(1, len(whole)):
                client = server.connect().send(whole[:length]).finish_sending()
                self.assert_refusal(client.response(), 400, "incomplete")
                client.close()
                server.connect().send(whole[:length]).close()
        self.assert_serving(server)
        server.wait_for(completed=1)

    def test_damaged_at_random(self) -> None:
        server = self.start_hash()
        chance = random.Random(7)
        for _ in range(400):
            data = bytearray(chance.choice(WHOLE_REQUESTS))
            for _ in range(chance.randint(1, 3)):
                data[chance.randrange(len(data))] = chance.choice(b"\x00\xff\r\n :;%&=0f")
            client = server.connect().send(data).finish_sending()
            self.assertIn(client.response().status, (200, 400, 404, 405, 501), data)
            client.close()
        self.assert_serving(server)

    def test_idle_and_slow_clients_time_out(self) -> None:
        server = self.start_hash("--idle-timeout-ms=1500")
        idle, stalled = server.connect(), server.connect().send(request(body=b"a", length=2))
        dripping = [server.connect().send(start) for start in (b"GET /", request(length=MIB))]
        for _ in range(PATIENCE * 10):
            if select.select([dripping[1].socket], [], [], 0.1)[0]:
                break
            for client in dripping:
                client.send(b"a")
        else:
            self.fail("a byte now and then kept the request alive")
        for client in (stalled, *dripping):
            self.assert_refusal(client.response(), 408, "too long")
        self.assertEqual(idle.rest(), b"")
        self.assert_serving(server)


if __name__ == "__main__":
    unittest.main()
