"""`ledger_server --admin-port`, as an operator meets it when one tenant floods it."""

import http.client
import json
import os
import unittest

from harness import PATIENCE, SystemTest, eventually, fetch
from webdriver import start_browser

TOKEN = "ledger-token"


class LedgerServer(SystemTest):
    def setUp(self) -> None:
        super().setUp()
        (self.scratch / "token").write_bytes(TOKEN.encode() + b"\r\n")
        # Each transfer holds its worker for a day.
        started = self.start_server(
            [os.environ["LEDGER_SERVER"], "--port=0", "--core=2", f"--database={self.scratch / 'ledger.db'}",
             "--screening-us=86400000000", "--timeout-ms=86400000", "--admin-port=0",
             f"--admin-token-file={self.scratch / 'token'}"],
            r"listening on http://127\.0\.0\.1:(\d+)\nadmin page at (http://127\.0\.0\.1:(\d+)/\S*)\n")
        self.port, self.url, self.admin_port = int(started[1]), started[2], int(started[3])

    def begin_transfers(self, tenant: str, count: int) -> None:
        for name in ("cash", "rent"):
            opened = fetch(self.port, "POST", "/accounts", {"name": name, "balance": 100}, {"X-Tenant": tenant})
            self.assertEqual(opened.status, 201)
        for _ in range(count):
            client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
            self.addCleanup(client.close)
            client.request("POST", "/transfers", json.dumps({"from": "cash", "to": "rent", "amount": 1}),
                           {"X-Tenant": tenant})

    def test_an_operator_signs_in_and_finds_the_noisy_tenant(self) -> None:
        self.begin_transfers("noisy", 20)
        self.begin_transfers("quiet", 1)
        browser = start_browser(self)
        browser.open(self.url)
        eventually(lambda: browser.read("#sign-in"), "the request for a token")
        browser.type("[name=token]", TOKEN)
        browser.click("#sign-in button")

        def tenants() -> list[list[str]]:
            return browser.read("#tenants .unweighted", "[0, 3, 4].map((at) => element.cells[at].textContent)")

        eventually(lambda: tenants() == [["noisy", "19", "1"], ["quiet", "0", "1"]], "the tenants by name")
        self.assertEqual(browser.read("#keys td")[:2], ["noisy/cash", "19"])
        self.assertIn('tenant "noisy"', browser.read("#keys td:nth-child(5)")[0])
        eventually(lambda: browser.read("#limiters td:first-child") == ["connections"], "the limiter")

        browser.click("nav [value=clients]")
        eventually(lambda: "21" in browser.read("#suspended td:first-child"), "the suspended connections")
        self.assertIn("tcp_server.cpp", "".join(browser.read("#suspended td:last-child")))
        self.assertEqual(browser.script_errors(), [])

        metrics = fetch(self.admin_port, "GET", "/metrics", None, {"Authorization": f"Bearer {TOKEN}"}).text
        self.assertIn('millrace_tenant_queued_tasks{pool="ledger",tenant=""} 19', metrics)
        self.assertNotIn("noisy", metrics)


if __name__ == "__main__":
    unittest.main()
