"""What hash_server answers to the requests that real clients send."""

import os
import random
import time
import unittest
import urllib.request
from pathlib import Path

from harness import CHUNKED, HEALTH, MIB, PATIENCE, HashTest, request, sha256_hex


class Requests(HashTest):
    def setUp(self) -> None:
        self.server = self.start_hash()
        self.client = self.server.connect()

    def test_real_files_match_hashlib(self) -> None:
        root = Path(__file__).parents[2]
        contents = [path.read_bytes() for path in sorted((root / "include").rglob("*.hpp"))]
        self.assertGreater(len(contents), 10)
        contents.append(Path(os.environ["HASH_SERVER"]).read_bytes()[: 16 * MIB])
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for content in contents:
            with direct.open(f"http://127.0.0.1:{self.server.port}/hash", content, PATIENCE) as response:
                self.assertEqual(response.read(), sha256_hex(content))

    def test_sizes_from_empty_to_the_limit(self) -> None:
        for size in (0, 1, 16383, 16384, 16385, 32768, 16 * MIB):
            body = random.Random(size).randbytes(size)
            self.assert_hash(self.client.ask(request(body=body)), body)

    def test_a_post_without_a_length_has_an_empty_body(self) -> None:
        self.assert_hash(self.client.ask(b"POST /hash HTTP/1.1\r\nHost: localhost\r\n\r\n"), b"")

    def test_a_million_rounds(self) -> None:
        self.assert_hash(self.client.ask(request("/hash?rounds=1000000", b"abc")), b"abc", 1_000_000)

    def test_rounds_as_people_type_it(self) -> None:
        queries = {"": 1, "rounds=1": 1, "rounds=2": 2, "rounds=010": 10, "rounds=+5": 5, "rounds=%2B5": 5,
                   "rounds=%205%20": 5, "rounds=%31%32": 12, "rounds=3&rounds=03": 3, "&rounds=3&": 3}
        for query, rounds in queries.items():
            with self.subTest(query=query):
                self.assert_hash(self.client.ask(request(f"/hash?{query}", b"abc")), b"abc", rounds)

    def test_bad_rounds_get_the_cause_on_an_open_connection(self) -> None:
        causes = {
            "must not be empty": ["rounds", "rounds=", "rounds=+"],
            "from 1 to 10000000": ["rounds=0", "rounds=-1", "rounds=10000001", f"rounds={2**64 + 1}", "rounds=" + "9" * 500],
            "digits alone": ["rounds=1e3", "rounds=1,000", "rounds=1.000", "rounds=1+000", "rounds=0x10", "rounds=ten",
                             "rounds=5%00", "rounds=--5", "rounds=-"],
            "twice": ["rounds=2&rounds=3"],
            "two hex digits": ["rounds=5%", "rounds=%3", "rounds=%zz"],
            'unknown parameter "round"': ["round=5", "rounds=5&round=5"],
        }
        for cause, queries in causes.items():
            for query in queries:
                with self.subTest(query=query):
                    self.assert_refusal(self.client.ask(request(f"/hash?{query}", b"abc")), 400, cause)

    def test_a_clients_text_stays_text(self) -> None:
        response = self.client.ask(request("/hash?<b>%0d%0aX-Added:1"))
        self.assert_refusal(response, 400, "<b>%0d%0aX-Added:1")
        self.assertEqual(response.fields.get_content_type(), "text/plain")
        self.assertEqual(response.fields["X-Content-Type-Options"], "nosniff")

    def test_unknown_routes_and_methods(self) -> None:
        self.assert_refusal(self.client.ask(request("/hashes", b"abc")), 404, "POST /hash")
        for method, target, allowed in (("GET", "/hash", "POST"), ("BREW", "/hash", "POST"), ("POST", "/health", "GET, HEAD")):
            response = self.client.ask(request(target, b"abc", method))
            self.assertEqual((response.status, response.fields["Allow"]), (405, allowed))

    def test_head_gets_no_body(self) -> None:
        self.client.send(request("/health", method="HEAD") + request("/", method="HEAD"))
        self.assertEqual([self.client.response(has_body=False).status for _ in range(2)], [200, 404])
        self.assertEqual(self.client.ask(HEALTH).body, b"ok\n")

    def test_a_whole_url_as_the_target(self) -> None:
        self.assert_hash(self.client.ask(request("http://localhost/hash?rounds=2", b"abc")), b"abc", 2)

    def test_expect_100_continue(self) -> None:
        expect = "Expect: 100-continue\r\n"
        self.assertEqual(self.client.ask(request(fields=expect, length=3)).status, 100)
        self.assert_hash(self.client.ask(b"abc"), b"abc")
        self.assert_refusal(self.client.ask(request("/hash?rounds=0", fields=expect, length=3)), 400, "rounds")
        self.assertEqual(self.client.rest(), b"")
        self.assert_refusal(self.server.ask(request(fields=expect, length=17 * MIB)), 413, "16 MiB")

    def test_chunked_bodies(self) -> None:
        self.assert_hash(self.client.ask(CHUNKED + b"2;note=x\r\nab\r\n1\r\nc\r\n0\r\nTrailing: y\r\n\r\n"), b"abc")
        body = random.Random(1).randbytes(100_000)
        self.assert_hash(self.client.ask(CHUNKED + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)), body)

    def test_requests_that_arrive_a_byte_at_a_time(self) -> None:
        for data, body in ((b"\r\n" + request(body=b"abc"), b"abc"), (CHUNKED + b"0\r\n\r\n", b""),
                           (CHUNKED + b"1\r\na\r\n0\r\n\r\n", b"a")):
            for byte in data:
                self.client.send(bytes([byte]))
                time.sleep(0.002)  # So that the server is likely to read each alone.
            self.assert_hash(self.client.response(), body)

    def test_http_1_0_closes_unless_asked_not_to(self) -> None:
        old = b"POST /hash HTTP/1.0\r\nContent-Length: 3\r\n%s\r\nabc"
        self.assertEqual(self.client.ask(old % b"Connection: keep-alive\r\n").fields["Connection"], "keep-alive")
        self.assert_hash(self.client.ask(old % b""), b"abc")
        self.assertEqual(self.client.rest(), b"")

    def test_pipelined_requests_are_answered_in_order(self) -> None:
        bodies = [bytes([number]) * 1000 for number in range(60)]  # More than the server's input buffer.
        self.client.send(b"".join(request("/hash?rounds=500", body) + b"\r\n" for body in bodies))
        for body in bodies:
            self.assert_hash(self.client.response(), body, 500)


if __name__ == "__main__":
    unittest.main()
