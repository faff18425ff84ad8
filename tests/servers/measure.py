"""Measures the example servers under overload, on loopback, for the figures in docs/performance.md.

    python3 tests/servers/measure.py hash PATH_TO_HASH_SERVER       (needs wrk; ten times its capacity)
    python3 tests/servers/measure.py flood PATH_TO_HASH_SERVER      (the same, as fast as wrk can send)
    python3 tests/servers/measure.py ingest PATH_TO_INGEST_SERVER
    python3 tests/servers/measure.py ledger PATH_TO_LEDGER_SERVER   (a quiet tenant beside a noisy one)

Each starts its own server and stops by itself. It exits with 1 if a request or a record was mishandled.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from harness import HEALTH, MIB, PATIENCE, Server, sha256_hex, totals
from measure_ledger import measure_ledger

Result = TypeVar("Result")


def watch(server: Server, load: Callable[[], Result], probe: Callable[[], None] = lambda: None) -> Result:
    """Runs `load`, calls `probe` about 20 times a second meanwhile, and prints the server's memory."""
    memory = []
    with ThreadPoolExecutor(1) as background:
        running = background.submit(load)
        start = time.monotonic()
        while not running.done():
            if time.monotonic() - start >= len(memory):
                memory.append(server.memory_mib())
            probe()
            time.sleep(0.05)
    print("RSS in MiB, each second:", " ".join(f"{mib:.1f}" for mib in memory))
    print(f"peak RSS: {server.memory_mib('VmHWM'):.1f} MiB")
    return running.result()


def measure_hash(program: str, seconds: int, paced: bool) -> bool:
    body, rounds = "millrace", 100_000
    clients, places = 256, 2 + 64
    if not shutil.which("wrk"):
        sys.exit("this needs wrk: apt-get install wrk")
    with closing(Server(program, "--core=1", "--max=2", "--queue=64")) as server:
        def wrk(connections: int, duration: int, pause_ms: int = 0) -> dict[str, int]:
            output = subprocess.run(
                ["wrk", "--threads=1", f"--connections={connections}", f"--duration={duration}s", "--timeout=10s",
                 f"--script={Path(__file__).with_name('count_answers.lua')}",
                 f"http://127.0.0.1:{server.port}/hash?rounds={rounds}",
                 "--", body, sha256_hex(body.encode(), rounds).decode(), str(pause_ms)],
                capture_output=True, text=True, check=True, timeout=duration + PATIENCE).stdout
            return {name: int(count) for name, count in re.findall(r"^count (\w+) (\d+)$", output, re.MULTILINE)}

        health = []

        def probe_health() -> None:
            start = time.perf_counter()
            status = server.ask(HEALTH).status
            health.append((status, (time.perf_counter() - start) * 1000))

        # A client for each thread and each place in the queue, so that both threads work all the time.
        capacity = wrk(places, 5)["correct"] / 5
        # Clients without a place are pausing. The aim is a little over ten, since a refusal takes time too.
        pause_ms = int(1000 * (clients - places) / (10.5 * capacity)) if paced else 0
        counts = watch(server, lambda: wrk(clients, seconds, pause_ms), probe_health)

    offered = (counts["correct"] + counts["refused"] + counts["wrong"]) / seconds
    statuses, latencies = zip(*health)
    print(f"capacity: {capacity:.0f} hashes/s; offered: {offered:.0f} requests/s, {offered / capacity:.1f} times that")
    print("200 with the right hash: {correct}; 503: {refused}; other: {wrong}; socket errors: {socket_errors}".format(**counts))
    print(f"/health on new connections: {statuses.count(200)} of {len(health)} answered; median {statistics.median(latencies):.1f} ms, "
          f"99th percentile {statistics.quantiles(latencies, n=100, method='inclusive')[98]:.1f} ms, worst {max(latencies):.1f} ms")
    return counts["wrong"] == counts["socket_errors"] == 0 and set(statuses) == {200} and offered >= 10 * capacity


def measure_ingest(program: str, seconds: int) -> bool:
    def batch(number: int) -> list[bytes]:
        return [f"{number} {index}".encode().ljust(4095, b".") for index in range(256)]

    with closing(Server(program, "--core=2", "--queue=1024", "--store-us=50")) as server:
        def send() -> tuple[int, float, float, str]:
            client, batches, blocked, start = server.connect(), 0, 0.0, time.monotonic()
            while time.monotonic() - start < seconds:
                data = b"\n".join(batch(batches)) + b"\n"
                before = time.monotonic()
                client.send(data)
                blocked += time.monotonic() - before
                batches += 1
            receipt = client.finish_sending().rest().decode()
            return batches, blocked, time.monotonic() - start, receipt

        batches, blocked, elapsed, receipt = watch(server, send)

    expected = totals(record for number in range(batches) for record in batch(number))
    print(f"sent {batches * 256 * 4096 // MIB} MiB in {elapsed:.1f} s, {blocked / elapsed:.0%} of it inside send()")
    print(f"sent:    {expected}\nreceipt: {receipt}", end="")
    return receipt == f"ok {expected}\n"


def main() -> int:
    measurements = {"hash": partial(measure_hash, seconds=30, paced=True),
                    "flood": partial(measure_hash, seconds=30, paced=False),
                    "ingest": partial(measure_ingest, seconds=10),
                    "ledger": partial(measure_ledger, seconds=20)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("load", choices=measurements)
    parser.add_argument("program", help="an optimised build of the server")
    arguments = parser.parse_args()
    if not shutil.which(arguments.program):
        parser.error(f"{arguments.program} is not a program")
    return 0 if measurements[arguments.load](arguments.program) else 1


if __name__ == "__main__":
    sys.exit(main())
