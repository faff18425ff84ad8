"""The table of growth::adaptive: its rows, and how each is judged against a sweep of fixed sizes."""

import math
import os
import statistics
from collections.abc import Callable
from typing import NamedTuple

from .model import Condition, Entrant, Figures, Outcome, Race, Results, Row, Samples, Table, Work

ADAPTIVE = "Adaptive"
PROCESSORS = len(os.sched_getaffinity(0))
SWITCHING_SECONDS = 10
HEADERS = ["Tasks", "Adaptive", "Best fixed size", "Must", "Met"]


def sizing_table() -> Table:
    def row(key: str, title: str, seconds: float, sizes: tuple[int, ...], repeats: int = 1,
            condition: Condition = Condition.QUIET) -> Row:
        workload = f"sizing-{key.removesuffix('-busy')}"
        fixed_seconds = seconds if key == "switching" else 0.6
        entrants = (
            Entrant(ADAPTIVE, "millrace", Work(workload, 2, seconds=seconds, feature="adaptive")),
            *(Entrant(f"{size} threads", "millrace", Work(workload, size, seconds=fixed_seconds))
              for size in sorted(set(sizes))),
        )
        return Row(f"sizing/{key}", title, Race(entrants, repeats, condition), "most_threads")

    few = (1, PROCESSORS, min(2 * PROCESSORS, 256), 32)
    rows = (
        row("sleeping", "200 µs of computing, then 3 ms asleep", 2, (8, 16, 24, 32, 40, 48, 64, 96, 128, 256), 3),
        row("computing", "Only computing", 3, few),
        row("computing-busy", "Only computing, with every core busy", 3, few, condition=Condition.BUSY),
        row("locked", "All behind one lock", 5, (1, 2, 8, 32)),
        row("meeting", "100 that wait for each other", 2, (100,), 3),
        row("switching", "Switching between the first two", SWITCHING_SECONDS, (PROCESSORS, min(24 * PROCESSORS, 256))),
    )
    notes = (
        "The adaptive pool starts from 2 threads, with a maximum of 256. A thousand tasks are always waiting or "
        "running. The best fixed size is the smallest that comes within 3% of the highest rate of the sweep.",
        "The rate at one second is that of the quarter second before it. Other rates leave out the first third of "
        "a run. The switch comes every 2.5 s, with a keep-alive of 200 ms, and is judged by the last second before it.",
    )
    return Table("sizing", "A pool that finds its size", notes, rows)


class Point(NamedTuple):
    time: float
    finished: float
    threads: float


def course(sample: Figures) -> list[Point]:
    count = sum(name.startswith("time_") for name in sample)
    points = [Point(*(sample[f"{name}_{number}"] for name in Point._fields)) for number in range(1, count + 1)]
    return [Point(0, 0, points[0].threads), *points]


def between(sample: Figures, start: float, end: float) -> list[Point]:
    """The points nearest to those times, and all between. At least two."""
    points = course(sample)
    first, last = (min(range(len(points)), key=lambda at: abs(points[at].time - time)) for time in (start, end))
    first = min(first, len(points) - 2)
    return points[first:max(last, first + 1) + 1]


def rate(samples: Samples, start: float | None = None, end: float = math.inf) -> float:
    def of(sample: Figures) -> float:
        length = course(sample)[-1].time
        first, *_, last = between(sample, length / 3 if start is None else start, min(end, length))
        return (last.finished - first.finished) / (last.time - first.time)

    return statistics.median(map(of, samples.figures))


def most_threads(samples: Samples) -> int:
    return round(max(samples.values("most_threads")))


def best_fixed(fixed: list[Samples]) -> tuple[int, float]:
    highest = max(map(rate, fixed))
    return min(most_threads(samples) for samples in fixed if rate(samples) >= 0.97 * highest), highest


class Finding(NamedTuple):
    adaptive: str
    fixed: str
    must: str
    met: bool


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def judge_sleeping(own: Samples, fixed: list[Samples]) -> Finding:
    size, highest = best_fixed(fixed)
    early, later = share(rate(own, 0.75, 1), highest), share(rate(own, 1), highest)
    return Finding(f"{early:.0%} of the best at 1 s, then {later:.0%}; at most {most_threads(own)} threads",
                   f"{size}, at {highest:,.0f} a second", f"90% at 1 s; ≤ {2 * size} threads",
                   early >= 0.9 and most_threads(own) <= 2 * size)


def judge_bound(limit: int) -> Callable[[Samples, list[Samples]], Finding]:
    def judge(own: Samples, fixed: list[Samples]) -> Finding:
        size, highest = best_fixed(fixed)
        return Finding(f"{share(rate(own), highest):.0%} of the best; at most {most_threads(own)} threads",
                       f"{size}, at {highest:,.0f} a second", f"≤ {limit} threads", most_threads(own) <= limit)

    return judge


def judge_meeting(own: Samples, fixed: list[Samples]) -> Finding:
    taken, least = (max(samples.values("ns")) / 1e6 for samples in (own, fixed[0]))
    return Finding(f"{taken:,.0f} ms; at most {most_threads(own)} threads", f"100, in {least:,.0f} ms", "≤ 2 s",
                   taken <= 2000)


def judge_switching(own: Samples, fixed: list[Samples]) -> Finding:
    ends = [SWITCHING_SECONDS * quarter / 4 for quarter in (1, 2, 3, 4)]
    lowest = min(share(rate(own, end - 1, end), max(rate(samples, end - 1, end) for samples in fixed)) for end in ends)
    threads = [round(max(point.threads for sample in own.figures for point in between(sample, end - 1, end - 0.1)))
               for end in ends]
    return Finding(f"at least {lowest:.0%} of the best; {', '.join(map(str, threads))} threads",
                   f"the better of {' and '.join(str(most_threads(samples)) for samples in fixed)}",
                   f"90%; ≤ {PROCESSORS + 2} threads while computing",
                   lowest >= 0.9 and max(threads[1::2]) <= PROCESSORS + 2)


JUDGES = {
    "sizing-sleeping": judge_sleeping,
    "sizing-computing": judge_bound(PROCESSORS + 2),
    "sizing-locked": judge_bound(32),
    "sizing-meeting": judge_meeting,
    "sizing-switching": judge_switching,
}


def line_for(row: Row, outcome: Outcome) -> list[str]:
    if not all(samples.values("most_threads") for samples in outcome.values()):
        return [row.title, "FAILED", "-", "-", "-"]
    own, *fixed = outcome.values()
    found = JUDGES[row.race.entrants[0].work.workload](own, fixed)
    return [row.title, found.adaptive, found.fixed, found.must, "yes" if found.met else "NO"]


def findings(table: Table, results: Results) -> tuple[list[str], list[list[str]]]:
    return HEADERS, [line_for(row, results[row.race]) for row in table.rows]
