"""`hash_server --admin-port`, as an operator meets it: in Prometheus and in a browser."""

import os
import unittest

from harness import SystemTest, eventually, fetch
from webdriver import start_browser


class HashServer(SystemTest):
    def setUp(self) -> None:
        super().setUp()
        started = self.start_server(
            [os.environ["HASH_SERVER"], "--port", "0", "--admin-port", "0"],
            r"listening on http://127\.0\.0\.1:(\d+)\nadmin page at http://127\.0\.0\.1:(\d+)/")
        self.port, self.admin_port = map(int, started.groups())

    def hash(self) -> None:
        self.assertEqual(fetch(self.port, "POST", "/hash?rounds=1000", "text").status, 200)

    def test_prometheus_counts_the_requests(self) -> None:
        for _ in range(5):
            self.hash()
        self.promtool("check", "metrics", given=fetch(self.admin_port, "GET", "/metrics").text)
        query = self.start_prometheus(self.admin_port)
        eventually(lambda: query("millrace_run_time_seconds_count") == {"hash": 5}, "five timed tasks")

    def test_the_page_shows_the_requests_and_resizes_the_pool(self) -> None:
        browser = start_browser(self)
        browser.open(f"http://127.0.0.1:{self.admin_port}/")
        eventually(lambda: browser.read("#completed") == ["0"], "an idle pool")
        eventually(lambda: self.hash() or browser.read("#completed") != ["0"], "throughput")

        browser.type("[name=core_threads]", "1")
        browser.type("[name=max_threads]", "37")
        browser.click("#settings button")
        eventually(lambda: browser.read("#max_threads") == ["37"], "the new size")
        self.assertRegex((self.scratch / "hash_server.log").read_text(), r"max_threads \d+ -> 37")
        self.hash()


if __name__ == "__main__":
    unittest.main()
