"""Runs a race: one sample from each entrant in turn, several times over."""

import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from .build import Build, settings_of
from .model import Condition, Entrant, Figures, Outcome, Samples, Work

HANG_SECONDS = 120
JAVA_QUEUES = ("LinkedBlockingQueue", "ArrayBlockingQueue", "LinkedTransferQueue")
JAVA_TIMER_WORKLOADS = ("timers", "lateness")

# Ends with its parent, however that ends.
SPINNER = """
import os, sys
os.sched_setaffinity(0, {int(sys.argv[1])})
print(flush=True)
while os.getppid() == int(sys.argv[2]):
    sum(range(100_000))
"""

Sampler = Callable[[], Figures]


class SampleError(Exception):
    pass


def parse(text: str) -> Figures:
    words = text.split()
    return dict(zip(words[::2], map(float, words[1::2]), strict=True))


def sample_process(command: list[str]) -> Figures:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise SampleError(f"no answer in {HANG_SECONDS} s") from None
    if done.returncode != 0:
        raise SampleError(done.stderr.strip() or f"exit status {done.returncode}")
    return parse(done.stdout)


@contextmanager
def background(command: list[str], stderr: int | None = None) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def java_machine(command: list[str], work: Work) -> Iterator[Sampler]:
    """A virtual machine that has run `work` once, and sleeps between samples."""
    request = " ".join(f"{name}={value}" for name, value in settings_of(work).items())
    with tempfile.TemporaryFile("w+") as errors, background(command, errors.fileno()) as machine:

        def sample() -> Figures:
            assert machine.stdin and machine.stdout
            os.write(machine.stdin.fileno(), f"{request}\n".encode())
            if not select.select([machine.stdout], [], [], HANG_SECONDS)[0]:
                raise SampleError(f"no answer in {HANG_SECONDS} s")
            if answer := machine.stdout.readline():
                return parse(answer)
            errors.seek(0)
            raise SampleError(errors.read().strip() or "the virtual machine ended")

        sample()
        yield sample


def best_java(command: list[str], work: Work, samples: Samples, cleanup: ExitStack) -> Sampler:
    """Each queue has a machine of its own, so that the compiler sees only that one."""
    if work.workload in JAVA_TIMER_WORKLOADS:
        return cleanup.enter_context(java_machine(command, work))
    machines = {queue: cleanup.enter_context(java_machine(command, replace(work, queue=queue)))
                for queue in JAVA_QUEUES}
    figure = "latency_ns" if work.workload == "trickle" else "ns"
    samples.chosen_queue = min(machines, key=lambda queue: machines[queue]()[figure])
    return machines[samples.chosen_queue]


def impose(condition: Condition, cleanup: ExitStack) -> list[str]:
    """Returns what to put before each command."""
    cores = sorted(os.sched_getaffinity(0))
    if condition is Condition.BUSY:
        for core in cores:
            spinner = cleanup.enter_context(background([sys.executable, "-c", SPINNER, str(core), str(os.getpid())]))
            assert spinner.stdout
            spinner.stdout.readline()
    return ["taskset", "--cpu-list", str(cores[-1])] if condition is Condition.ONE_CORE else []


@contextmanager
def recording_failure(samples: Samples) -> Iterator[None]:
    try:
        yield
    except (SampleError, OSError) as error:
        samples.error = str(error)


def run_race(build: Build, entrants: list[Entrant], repeats: int, condition: Condition) -> Outcome:
    outcome = {entrant.label: Samples(missing=not build.has(entrant)) for entrant in entrants}
    with ExitStack() as cleanup:
        prefix = impose(condition, cleanup)
        turns: list[tuple[Samples, Sampler]] = []
        for entrant in filter(build.has, entrants):
            samples, command = outcome[entrant.label], prefix + build.command(entrant)
            with recording_failure(samples):
                if entrant.program == "openjdk":
                    turns.append((samples, best_java(command, entrant.work, samples, cleanup)))
                else:
                    turns.append((samples, partial(sample_process, command)))

        for _ in range(repeats):
            for samples, sampler in turns:
                if not samples.error:
                    with recording_failure(samples):
                        samples.figures.append(sampler())
            turns = turns[1:] + turns[:1]  # Nobody is always first.
    return outcome
