#!/usr/bin/python3
"""Sends a build of examples/http_server.cpp new clients at a fixed rate, and prints "name value" lines."""

import argparse
import asyncio
import math
import subprocess
import sys
import time
from dataclasses import dataclass

from sample import HANG_SECONDS, SampleError, announced_port

CLIENTS_PER_SECOND = 100
LARGEST_LIMIT = 1_000_000  # The server's.


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    due: float
    ended: float

    def seconds(self) -> float:
        return self.ended - self.due


async def ask(port: int, target: str, due: float) -> Answer:
    await asyncio.sleep(due - time.monotonic())
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"GET {target} HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n\r\n".encode())
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    if not head:
        raise SampleError(f"{target} got no answer")
    return Answer(int(head.split()[1]), body, due, time.monotonic())


async def size_task(port: int, seconds: float) -> tuple[str, Answer]:
    """A request that takes the idle server as near that long as it allows, and its quickest answer."""
    below = 100_000
    for _ in range(4):
        target = f"/primes?below={below}"
        quickest = min([await ask(port, target, time.monotonic()) for _ in range(3)], key=Answer.seconds)
        # The time grows a little slower than the limit ** 1.5.
        below = min(round(below * (seconds / quickest.seconds()) ** 0.7), LARGEST_LIMIT)
    return target, quickest


async def seconds_to_notice_signal(server: subprocess.Popen[str], port: int) -> float:
    began = time.monotonic()
    server.terminate()
    while True:
        try:
            (await asyncio.open_connection("127.0.0.1", port))[1].close()
        except ConnectionError:
            return time.monotonic() - began
        await asyncio.sleep(0.001 + (time.monotonic() - began) / 10)


async def measure(server: subprocess.Popen[str], task_seconds: float, seconds: float) -> dict[str, float]:
    port = announced_port(server)
    target, idle = await size_task(port, task_seconds)
    start = time.monotonic() + 0.05
    times = [start + number / CLIENTS_PER_SECOND for number in range(math.ceil(seconds * CLIENTS_PER_SECOND))]
    asked = asyncio.gather(*(ask(port, target, due) for due in times))
    checked = asyncio.gather(*(ask(port, "/health", due + 0.5 / CLIENTS_PER_SECOND) for due in times))
    answers, checks = await asked, await checked

    served = [answer for answer in answers if answer.status != 503]
    if any(answer.body != idle.body for answer in served) or any(check.body != b"ok\n" for check in checks):
        raise SampleError("an answer was wrong")
    health = sorted(check.seconds() for check in checks)

    # Enough to occupy both workers and the queue. Their answers do not count.
    burst = asyncio.gather(*(ask(port, target, time.monotonic()) for _ in range(10)), return_exceptions=True)
    await asyncio.sleep(task_seconds / 2)
    noticed = await seconds_to_notice_signal(server, port)
    await burst
    return {
        "task_ns": 1e9 * idle.seconds(),
        "served_per_second": len(served) / (max(answer.ended for answer in answers) - start),
        "refused_percent": 100 * (1 - len(served) / len(answers)),
        "worst_ns": 1e9 * max(answer.seconds() for answer in answers),
        "health_p99_ns": 1e9 * health[math.ceil(0.99 * len(health)) - 1],
        "health_worst_ns": 1e9 * health[-1],
        "signal_ns": 1e9 * noticed,
    }


def sample(program: str, task_seconds: float, seconds: float) -> dict[str, float]:
    # Without a bound, the backlog takes many times as long to clear as it took to arrive.
    patience = HANG_SECONDS + seconds * CLIENTS_PER_SECOND * task_seconds
    command = [program, "--port=0", "--threads=2", "--queue=8", f"--timeout-ms={round(1000 * patience)}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            figures = asyncio.run(asyncio.wait_for(measure(server, task_seconds, seconds), patience))
            if status := server.wait(HANG_SECONDS):
                raise SampleError(f"the server's exit status was {status}")
        finally:
            server.kill()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="the program")
    parser.add_argument("--task-ms", type=float, default=100)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    try:
        figures = sample(options.server, options.task_ms / 1000, options.seconds)
    except (SampleError, OSError, subprocess.SubprocessError) as error:
        sys.exit(str(error) or "the server did not answer in time")
    for name, value in figures.items():
        print(name, value)


if __name__ == "__main__":
    main()
