"""ledger_server: its routes, its tenants and how it ends."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import tempfile
import threading
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import HEALTH, PATIENCE, Client, Response, Server, ServerTest, request
from ledger_client import open_accounts, post, query, statement, transfer

NO_TIMEOUT = "--timeout-ms=86400000"
# A transfer then holds its worker until it times out, or the server is stopped.
ENDLESS_SCREENING = "--screening-us=86400000000"


class LedgerTest(ServerTest):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.database = Path(directory.name, "ledger.db")

    def start_ledger(self, *flags: str) -> Server:
        timeout = () if any(flag.startswith("--timeout-ms") for flag in flags) else (NO_TIMEOUT,)
        return self.start("LEDGER_SERVER", f"--database={self.database}", *timeout, *flags)

    def balances(self, response: Response) -> dict[str, int]:
        self.assertEqual(response.status, 200, response.body)
        return {line["name"]: line["balance"] for line in json.loads(response.body)["accounts"]}

    def assert_error(self, response: Response, status: int, cause: str) -> None:
        self.assertEqual(response.status, status, response.body)
        self.assertIn(cause, json.loads(response.body)["error"])


@unittest.skipUnless(os.environ.get("HAS_ADMIN") == "1", "built without millrace::admin")
class AdminPort(LedgerTest):
    def setUp(self) -> None:
        super().setUp()
        self.file = self.database.with_name("token")

    def ask_admin(self, server: Server, path: str, token: str) -> Response:
        port = server.announced_port("admin page at")
        with closing(Client(port)) as admin:
            fields = f"Host: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n"
            return admin.ask(f"GET {path} HTTP/1.1\r\n{fields}\r\n".encode())

    def refused(self, *flags: str) -> subprocess.CompletedProcess:
        return subprocess.run([os.environ["LEDGER_SERVER"], "--port=0", f"--database={self.database}", *flags],
                              capture_output=True, text=True, timeout=PATIENCE, check=False)

    def test_it_serves_the_pools_and_the_limiter(self) -> None:
        server = self.start_ledger("--admin-port=0")
        pools, limiters = (json.loads(self.ask_admin(server, path, "").body) for path in ("/pools", "/limiters"))
        self.assertEqual([each["name"] for each in pools + limiters], ["clients", "ledger", "connections"])
        self.assertTrue(pools[1]["timing"])

    def test_the_token_is_read_as_editors_write_it(self) -> None:
        for contents in (b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n\r\n"):
            self.file.write_bytes(contents)
            server = self.start_ledger("--admin-port=0", f"--admin-token-file={self.file}")
            statuses = [self.ask_admin(server, "/pools", token).status for token in ("s3cret", "s3cre", "")]
            self.assertEqual(statuses, [200, 401, 401], contents)

    def test_a_bad_token_file_is_named_and_not_quoted(self) -> None:
        one_line = "one line of printable ASCII"
        mistakes = {None: "No such file", b"": "is empty", b" \r\n": "is empty", b"s3cret\nmore": one_line,
                    "s3cret".encode("utf-16"): one_line, b"s3cret" * 1000: "longer than 4 KiB"}
        for contents, cause in mistakes.items():
            if contents is not None:
                self.file.write_bytes(contents)
            result = self.refused("--admin-port=0", f"--admin-token-file={self.file}")
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(f"--admin-token-file {self.file}: ", result.stderr)
            self.assertIn(cause, result.stderr)
            self.assertNotIn("s3cret", result.stderr)
        self.assertIn("Is a directory", self.refused("--admin-port=0", f"--admin-token-file={self.file.parent}").stderr)

    def test_a_token_file_needs_a_name_and_an_admin_port(self) -> None:
        for flags, cause in (([f"--admin-token-file={self.file}"], "needs --admin-port"),
                             (["--admin-port=0", "--admin-token-file", ""], "must name a file")):
            result = self.refused(*flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)


class Requests(LedgerTest):
    def test_a_transfer_shows_in_its_tenants_statement_and_survives_a_restart(self) -> None:
        server = self.start_ledger()
        for tenant in ("one", "two"):
            open_accounts(server, tenant, 2, balance=10)
        self.assertEqual(json.loads(server.ask(transfer("one", "a000", "a001", 3)).body), {"id": 1})
        server.begin_shutdown()
        self.assertEqual(server.exit_status(), 0)

        server = self.start_ledger()
        self.assertEqual(json.loads(server.ask(statement("one")).body)["accounts"], [
            {"name": "a000", "balance": 7, "transfers_out": 1, "transfers_in": 0},
            {"name": "a001", "balance": 13, "transfers_out": 0, "transfers_in": 1}])
        self.assertEqual(self.balances(server.ask(statement("two"))), {"a000": 10, "a001": 10})
        self.assertEqual(self.balances(server.ask(statement("three"))), {})

    def test_racing_transfers_from_one_account_spend_exactly_its_balance(self) -> None:
        server = self.start_ledger("--core=4", "--screening-us=500")
        open_accounts(server, "t", 2, balance=10)
        clients = [server.connect().send(transfer("t", "a000", "a001")) for _ in range(40)]
        self.assertEqual(Counter(client.response().status for client in clients), {201: 10, 409: 30})
        self.assertEqual(self.balances(server.ask(statement("t"))), {"a000": 0, "a001": 20})

    def test_a_statement_of_the_most_accounts_passes_through_a_small_queue(self) -> None:
        server = self.start_ledger("--core=1", "--queue=4")
        names = open_accounts(server, "t", 1000, balance=5)
        self.assertEqual(self.balances(server.ask(statement("t"))), dict.fromkeys(names, 5))
        self.assert_error(server.ask(post("t", "/accounts", {"name": "more", "balance": 0})), 409, "1000 accounts")

    def test_a_timeout_ends_running_and_waiting_transfers_and_changes_nothing(self) -> None:
        setup = self.start_ledger()
        open_accounts(setup, "t", 2)
        server = self.start_ledger("--timeout-ms=50", ENDLESS_SCREENING)
        for client in [server.connect().send(transfer("t", "a000", "a001")) for _ in range(3)]:
            self.assert_error(client.response(), 504, "50 ms")
        self.assertEqual(query(self.database, "SELECT * FROM transfers"), [])

    def test_every_log_line_has_the_id_of_its_own_request(self) -> None:
        server = self.start_ledger("--core=3", "--screening-us=200")
        names = open_accounts(server, "t", 20)
        paying = [server.connect().send(transfer("t", name, names[0])) for name in names[1:]]
        asking = server.connect().send(statement("t"))
        responses = [client.response() for client in paying]
        asked = asking.response().fields["X-Request-Id"]
        server.ask(request('/"forged', method="GET"))

        lines = server.errors().splitlines()
        self.assertEqual([line for line in lines if not re.match(r"request=\d+ ", line)], [])
        for name, response in zip(names[1:], responses):
            prefix = f"request={response.fields['X-Request-Id']} "
            self.assertEqual([line.removeprefix(prefix) for line in lines if line.startswith(prefix)], [
                f"transfer {json.loads(response.body)['id']} moved 1 from {name} to a000",
                'answered 201 to "/transfers" of "t"'])
        self.assertIn(f"request={asked} asked for 20 accounts", lines)
        self.assertIn(r'to "/\"forged"', lines[-1])


class BadInput(LedgerTest):
    def test_each_mistake_is_named_and_leaves_the_connection_open(self) -> None:
        server = self.start_ledger()
        open_accounts(server, "t", 2, balance=10)
        client = server.connect()
        tenant = "X-Tenant: t\r\n"
        for data, status, cause in (
            (request("/statement", method="GET"), 400, "X-Tenant"),
            (request("/statement", method="GET", fields=tenant + "X-Tenant: u\r\n"), 400, "one X-Tenant"),
            (statement("t" * 65), 400, "X-Tenant must be 1 to 64"),
            (statement("<b>"), 400, "X-Tenant must be"),
            (request("/statement?all", method="GET", fields=tenant), 400, "no query"),
            (request("/transfers", b"{", fields=tenant), 400, "not JSON"),
            (request("/transfers", b"[" * 4000, fields=tenant), 400, "not JSON"),
            (request("/transfers", b'{"\xff": 1}', fields=tenant), 400, "not JSON"),
            (post("t", "/transfers", []), 400, "JSON object"),
            (post("t", "/transfers", {"from": "a000", "amount": 1}), 400, "to is missing"),
            (post("t", "/accounts", {"name": "b", "balanse": 1}), 400, 'unknown field "balanse"'),
            (post("t", "/accounts", {"name": 1, "balance": 1}), 400, "name must be a string"),
            (post("t", "/accounts", {"name": "b\n'", "balance": 1}), 400, "name must be 1 to 64"),
            (post("t", "/accounts", {"name": "b", "balance": -1}), 400, "balance must be a whole number from 0"),
            *((transfer("t", "a000", "a001", amount), 400, "amount must be a whole number from 1")
              for amount in (0, -1, 1.5, "1", None, 10**12 + 1, 2**64)),
            (transfer("t", "a000", "a000"), 400, "different accounts"),
            (transfer("t", "a000", "b"), 404, "no account b"),
            (transfer("other", "a000", "a001"), 404, "no account"),
            (transfer("t", "a000", "a001", 11), 409, "holds only 10"),
            (post("t", "/accounts", {"name": "a000", "balance": 1}), 409, "exists already"),
            (request("/nothing"), 404, "no such route"),
            (request("/statement"), 405, "takes GET"),
        ):
            with self.subTest(request=data[:120]):
                self.assert_error(client.ask(data), status, cause)
        self.assertEqual(self.balances(client.ask(statement("t"))), {"a000": 10, "a001": 10})

    def test_an_unreadable_request_is_named_and_closes_the_connection(self) -> None:
        server = self.start_ledger()
        for data, status, cause in (
            (request("/transfers", length=4097), 413, "4096 bytes"),
            (request("/health", method="GET", fields=f"X: {'x' * 9000}\r\n"), 431, "8192 bytes"),
            (b"POST /transfers HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400, "Transfer-Encoding"),
            (b"not http\r\n\r\n", 400, "malformed"),
        ):
            with self.subTest(cause=cause):
                client = server.connect()
                self.assert_error(client.ask(data), status, cause)
                self.assertEqual(client.rest(), b"")

    def test_a_file_that_is_no_database_is_named_and_left_alone(self) -> None:
        self.database.write_text("not a database " * 100)
        ended = subprocess.run([os.environ["LEDGER_SERVER"], "--port=0", f"--database={self.database}"],
                               capture_output=True, text=True, timeout=PATIENCE, check=False)
        self.assertEqual(ended.returncode, 1)
        self.assertIn(str(self.database), ended.stderr)
        self.assertEqual(self.database.read_text(), "not a database " * 100)


class Tenants(LedgerTest):
    def test_a_quiet_tenant_has_nothing_refused_beside_a_noisy_one(self) -> None:
        server = self.start_ledger("--core=2", "--queue=16", "--screening-us=5000")
        names = open_accounts(server, "noisy", 48)
        open_accounts(server, "quiet", 2)
        overloaded, done = threading.Event(), threading.Event()

        def flood(client: Client, payer: str) -> set[int]:
            statuses = set()
            while not done.is_set():
                statuses.add(client.ask(transfer("noisy", payer, names[0])).status)
                if 503 in statuses:
                    overloaded.set()
            return statuses

        with ThreadPoolExecutor(len(names)) as threads:
            floods = [threads.submit(flood, server.connect(), name) for name in names[1:]]
            try:
                self.assertTrue(overloaded.wait(PATIENCE))
                quiet = server.connect()
                answers = [quiet.ask(data).status for _ in range(20)
                           for data in (transfer("quiet", "a000", "a001"), statement("quiet"))]
            finally:
                done.set()
        self.assertEqual(answers, [201, 200] * 20)
        self.assertEqual(set().union(*(each.result() for each in floods)), {201, 503})


class Shutdown(LedgerTest):
    def test_after_sigterm_in_mid_load_the_database_holds_exactly_the_acknowledged_transfers(self) -> None:
        # With the short timeout, some requests time out just as they commit.
        for flag in ("--screening-us=1000", "--timeout-ms=5"):
            with self.subTest(flag=flag):
                self.setUp()
                names = open_accounts(self.start_ledger(), "t", 8)
                server = self.start_ledger("--core=3", "--queue=32", flag)
                acknowledged = self.pay_until_sigterm(server, names)
                self.assertEqual(server.exit_status(), 0)
                self.assertEqual(query(self.database, "SELECT id, payer, payee, amount FROM transfers ORDER BY id"),
                                 sorted(acknowledged))
                balances = dict.fromkeys(names, 10**9)
                for _, payer, payee, amount in acknowledged:
                    balances[payer] -= amount
                    balances[payee] += amount
                self.assertEqual(dict(query(self.database, "SELECT name, balance FROM accounts")), balances)

    def pay_until_sigterm(self, server: Server, names: list[str]) -> list[tuple]:
        acknowledged, under_way = [], threading.Event()

        def pay(client: Client, number: int) -> None:
            payment = (names[number % len(names)], names[(number + 1) % len(names)], number + 1)
            try:
                while (response := client.ask(transfer("t", *payment))).status in (201, 503, 504):
                    if response.status == 201:
                        acknowledged.append((json.loads(response.body)["id"], *payment))
                    if len(acknowledged) >= 100:
                        under_way.set()
                self.fail(response.body)
            except ConnectionError:
                client.close()

        with ThreadPoolExecutor(24) as threads:
            payers = [threads.submit(pay, server.connect(), number) for number in range(24)]
            reached = under_way.wait(PATIENCE)
            server.begin_shutdown()
        for payer in payers:
            payer.result()
        self.assertTrue(reached)
        return acknowledged

    def test_an_accepted_statement_fans_out_after_sigterm(self) -> None:
        server = self.start_ledger("--core=1", "--queue=8")
        names = open_accounts(server, "t", 30)
        idle = server.connect()
        self.assertEqual(idle.ask(HEALTH).status, 200)
        with closing(sqlite3.connect(self.database)) as other_writer:
            other_writer.execute("BEGIN IMMEDIATE")  # Holds up the transfer, and with it the only worker.
            paying = server.connect().send(transfer("t", "a000", "a001"))
            server.wait_for(active=1, queued=0, completed=30)
            asking = server.connect().send(statement("t"))
            server.wait_for(queued=1)
            server.begin_shutdown()
            self.assertEqual(idle.rest(), b"")
        self.assertEqual(paying.response().status, 201)
        self.assertEqual(list(self.balances(asking.response())), names)
        self.assertEqual(server.exit_status(), 0)

    def test_a_second_signal_cuts_requests_short_and_still_answers(self) -> None:
        server = self.start_ledger("--core=1", ENDLESS_SCREENING)
        open_accounts(server, "t", 2)
        accepted = [server.connect().send(transfer("t", "a000", "a001")) for _ in range(2)]
        server.wait_for(active=1, queued=1, completed=2)
        accepted.append(server.connect().send(statement("t")))
        server.wait_for(active=1, queued=2)
        idle = server.connect()
        self.assertEqual(idle.ask(HEALTH).status, 200)
        server.begin_shutdown()
        self.assertEqual(idle.rest(), b"")
        server.begin_shutdown(signal.SIGINT)
        for client in accepted:
            self.assert_error(client.response(), 503, "shutting down")
        self.assertEqual(server.exit_status(), 0)
        self.assertEqual(query(self.database, "SELECT * FROM transfers"), [])


if __name__ == "__main__":
    unittest.main()
