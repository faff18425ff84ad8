"""Builds ledger_server's requests, and reads its database."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import Server, request


def post(tenant: str, target: str, content: object) -> bytes:
    return request(target, json.dumps(content).encode(), fields=f"X-Tenant: {tenant}\r\n")


def transfer(tenant: str, payer: str, payee: str, amount: object = 1) -> bytes:
    return post(tenant, "/transfers", {"from": payer, "to": payee, "amount": amount})


def statement(tenant: str) -> bytes:
    return request("/statement", method="GET", fields=f"X-Tenant: {tenant}\r\n")


def open_accounts(server: Server, tenant: str, count: int, balance: int = 10**9) -> list[str]:
    names = [f"a{number:03}" for number in range(count)]
    with closing(server.connect()) as client:
        for name in names:
            response = client.ask(post(tenant, "/accounts", {"name": name, "balance": balance}))
            if response.status != 201:
                raise AssertionError(response.body)
    return names


def query(database: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()
