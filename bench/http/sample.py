#!/usr/bin/python3
"""Takes one sample of a build of examples/http_server.cpp under wrk, and prints "name value" lines."""

import argparse
import math
import re
import resource
import select
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

HANG_SECONDS = 30
# The task takes a few microseconds, so that the figure is mostly the pool's own cost.
ROUTES = {"http-cheap": ("/health", b"ok\n"), "http-offload": ("/primes?below=1000", b"168\n")}


class SampleError(Exception):
    pass


def announced_port(server: subprocess.Popen[str]) -> int:
    assert server.stdout
    ready = select.select([server.stdout], [], [], HANG_SECONDS)[0]
    found = re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", server.stdout.readline() if ready else "")
    if not found:
        raise SampleError("the server did not start")
    return int(found[1])


def check_answer(port: int, target: str, expected: bytes) -> None:
    with closing(HTTPConnection("127.0.0.1", port, timeout=HANG_SECONDS)) as client:
        client.request("GET", target)
        if (body := client.getresponse().read()) != expected:
            raise SampleError(f"{target} gave {body!r}")


def run_wrk(port: int, target: str, connections: int, seconds: int) -> tuple[int, float]:
    """Returns how many requests were answered, and how many a second."""
    command = ["wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}s",
               f"http://127.0.0.1:{port}{target}"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True,
                            timeout=seconds + HANG_SECONDS).stdout
    if fault := re.search(r"(Non-2xx|Socket errors).*", output):
        raise SampleError(fault[0])
    count, rate = re.search(r"([1-9]\d*) requests in", output), re.search(r"Requests/sec:\s*([\d.]+)", output)
    if not count or not rate:
        raise SampleError(f"wrk counted no requests: {output}")
    return int(count[1]), float(rate[1])


def spent_by_children() -> tuple[float, int]:
    """CPU seconds and context switches of the children that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_nvcsw + usage.ru_nivcsw


def sample(options: argparse.Namespace) -> dict[str, float]:
    target, expected = ROUTES[options.workload]
    command = [options.server, "--port=0", f"--threads={options.workers}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = announced_port(server)
            check_answer(port, target, expected)
            count, rate = run_wrk(port, target, options.connections, max(1, math.ceil(options.seconds)))
            cpu_before, switches_before = spent_by_children()
            server.terminate()
            if status := server.wait(HANG_SECONDS):
                raise SampleError(f"the server's exit status was {status}")
        finally:
            server.kill()
    cpu, switches = spent_by_children()
    return {"requests_per_second": rate, "cpu_ns": (cpu - cpu_before) * 1e9 / count,
            "switches": (switches - switches_before) / count}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="the program")
    parser.add_argument("workload", choices=ROUTES)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--connections", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="rounded up, because wrk takes whole seconds")
    try:
        figures = sample(parser.parse_args())
    except (SampleError, OSError, subprocess.SubprocessError) as error:
        sys.exit(str(error))
    for name, value in figures.items():
        print(name, value)


if __name__ == "__main__":
    main()
