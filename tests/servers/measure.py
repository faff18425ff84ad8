"""Measures the example servers under overload, on loopback, for the figures in docs/servers.md.

    python3 tests/servers/measure.py hash PATH_TO_HASH_SERVER       (needs wrk)
    python3 tests/servers/measure.py ingest PATH_TO_INGEST_SERVER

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
from pathlib import Path
from typing import TypeVar

from harness import HEALTH, MIB, PATIENCE, Server, sha256_hex, totals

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


def measure_hash(program: str, seconds: int) -> bool:
    body, rounds = "millrace", 100_000
    if not shutil.which("wrk"):
        sys.exit("this needs wrk: apt-get install wrk")
    with closing(Server(program, "--core=1", "--max=2", "--queue=64")) as server:
        def wrk(connections: int, duration: int) -> dict[str, int]:
            output = subprocess.run(
                ["wrk", "--threads=1", f"--connections={connections}", f"--duration={duration}s", "--timeout=10s",
                 f"--script={Path(__file__).with_name('count_answers.lua')}",
                 f"http://127.0.0.1:{server.port}/hash?rounds={rounds}", "--", body, sha256_hex(body.encode(), rounds).decode()],
                capture_output=True, text=True, check=True, timeout=duration + PATIENCE).stdout
            return {name: int(count) for name, count in re.findall(r"^count (\w+) (\d+)$", output, re.MULTILINE)}

        health = []

        def probe_health() -> None:
            start = time.perf_counter()
            status = server.ask(HEALTH).status
            health.append((status, (time.perf_counter() - start) * 1000))

        # One more than the queue holds, so that both threads work and nothing is refused.
        capacity = wrk(66, 3)["correct"] / 3
        counts = watch(server, lambda: wrk(256, seconds), probe_health)

    offered = (counts["correct"] + counts["refused"] + counts["wrong"]) / seconds
    statuses, latencies = zip(*health)
    print(f"capacity: {capacity:.0f} hashes/s; offered: {offered:.0f} requests/s, {offered / capacity:.0f} times that")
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
    measurements = {"hash": (measure_hash, 30), "ingest": (measure_ingest, 10)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", choices=measurements)
    parser.add_argument("program", help="an optimised build of that server")
    arguments = parser.parse_args()
    if not shutil.which(arguments.program):
        parser.error(f"{arguments.program} is not a program")
    measure, seconds = measurements[arguments.server]
    return 0 if measure(arguments.program, seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
