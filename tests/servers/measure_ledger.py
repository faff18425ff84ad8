"""A quiet tenant's latency in ledger_server, alone and beside a noisy one. measure.py runs it."""

import itertools
import multiprocessing
import selectors
import socket
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

from harness import PATIENCE, Server
from ledger_client import open_accounts, transfer

WORKERS, QUEUE, TASK_MS = 2, 64, 10
CAPACITY = WORKERS * 1000 / TASK_MS  # Transfers a second, at most.
QUIET_RATE = 23  # A second. Not a divisor of the noisy tenant's pace, so the two do not keep in step.


def paced(port: int, requests: list[bytes], rate: float, seconds: float) -> list[tuple[int, float]]:
    """Sends whether or not earlier ones were answered. Returns each status, and the ms from when it was due."""
    answers, idle, upcoming = [], [], itertools.cycle(requests)
    sent, total, start = 0, int(rate * seconds), time.perf_counter()
    with selectors.SelectSelector() as waiting:  # Its timeout is not rounded up to a millisecond.
        while len(answers) < total:
            due = start + sent / rate
            if sent < total and due <= time.perf_counter():
                connection = idle.pop() if idle else socket.create_connection(("127.0.0.1", port), PATIENCE)
                connection.sendall(next(upcoming))
                waiting.register(connection, selectors.EVENT_READ, (due, bytearray()))
                sent += 1
            ready = waiting.select(start + sent / rate - time.perf_counter() if sent < total else PATIENCE)
            if not ready and sent == total and time.perf_counter() > start + seconds + PATIENCE:
                raise TimeoutError("a request was never answered")
            for key, _ in ready:
                was_due, received = key.data
                if not (data := key.fileobj.recv(4096)):
                    raise ConnectionError("the server closed a connection")
                received += data
                if received.endswith(b"}\n"):
                    answers.append((int(received.split()[1]), 1000 * (time.perf_counter() - was_due)))
                    idle.append(waiting.unregister(key.fileobj).fileobj)
    for connection in idle:
        connection.close()
    return answers


def report(title: str, answers: list[tuple[int, float]]) -> float:
    """Returns the 99th percentile."""
    statuses, latencies = zip(*answers)
    p99 = statistics.quantiles(latencies, n=100, method="inclusive")[98]
    print(f"{title}: statuses {dict(Counter(statuses))}; median {statistics.median(latencies):.1f} ms, "
          f"99th percentile {p99:.1f} ms, worst {max(latencies):.1f} ms")
    return p99


def measure_ledger(program: str, seconds: int) -> bool:
    flags = (f"--core={WORKERS}", f"--queue={QUEUE}", f"--screening-us={1000 * TASK_MS}")
    with tempfile.TemporaryDirectory() as directory, \
            closing(Server(program, f"--database={directory}/ledger.db", *flags)) as server:
        def transfers_of(tenant: str) -> list[bytes]:
            names = open_accounts(server, tenant, 100)
            return [transfer(tenant, payer, names[0]) for payer in names[1:]]

        quiet, noisy = transfers_of("quiet"), transfers_of("noisy")
        alone = paced(server.port, quiet, QUIET_RATE, seconds)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
            flood = other.submit(paced, server.port, noisy, 10 * CAPACITY, seconds + 3)
            time.sleep(2)
            beside = paced(server.port, quiet, QUIET_RATE, seconds)
            report(f"noisy, at {10 * CAPACITY:.0f} a second", flood.result())

    limit = 3 * report("quiet, alone", alone) + TASK_MS
    p99 = report("quiet, beside the noisy one", beside)
    print(f"three times alone, plus one task: {limit:.1f} ms; {'met' if p99 <= limit else 'MISSED'}")
    return all(status == 201 for status, _ in alone + beside) and p99 <= limit
