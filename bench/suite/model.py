"""What the suite is made of, and what follows from its samples."""

import statistics
from dataclasses import dataclass, field, replace
from enum import Enum

Figures = dict[str, float]

PROGRAMS = {
    "millrace": "Millrace",
    "asio": "Asio",
    "shared": "Shared",
    "sharded": "Sharded",
    "tbb": "oneTBB",
    "taskflow": "Taskflow",
    "openjdk": "OpenJDK",
}


class Condition(Enum):
    QUIET = "quiet"
    ONE_CORE = "one-core"
    BUSY = "busy"


@dataclass(frozen=True)
class Work:
    """A workload and its settings, under the names that the programs take."""

    workload: str
    workers: int = 2
    producers: int = 1
    tasks: int = 200_000
    seconds: float = 0.08
    pools: int | None = None
    chains: int | None = None
    connections: int | None = None
    body_bytes: int | None = None
    clients: int | None = None
    pending: int | None = None
    work_ns: int | None = None
    load: float | None = None
    deadline_ms: int | None = None
    capacity: int | None = None
    queue: str | None = None
    feature: str | None = None

    def is_http(self) -> bool:
        """Whether wrk takes the sample, from the example server."""
        return self.workload.startswith("http-")

    def tiny(self) -> "Work":
        """Enough to check that it runs, and too little to measure."""
        return replace(
            self,
            tasks=max(10, min(self.tasks // 100, 500)),
            seconds=self.seconds / 40,
            pending=self.pending and 1_000,
        )


@dataclass(frozen=True)
class Entrant:
    label: str
    program: str
    work: Work


@dataclass(frozen=True)
class Race:
    """Entrants whose samples are interleaved. The first is judged, against the second."""

    entrants: tuple[Entrant, ...]
    repeats: int
    condition: Condition = Condition.QUIET


@dataclass(frozen=True)
class Row:
    """One figure of a race. Less is better, except for a rate. It must meet every target that it has."""

    key: str
    title: str
    race: Race
    figure: str = "ns"
    min_ratio: float | None = None
    max_value: float | None = None
    ahead_of: str | None = None


@dataclass(frozen=True)
class Table:
    """With `columns`, a line of those figures for each entrant. Without, a line for each row.

    That line ends with the figures in `beside`, of the first two entrants. `floor` is the label of an entrant
    that shows the best ratio to be had, and gets a ratio of its own. With `every_ratio`, each entrant does.
    """

    key: str
    title: str
    notes: tuple[str, ...]
    rows: tuple[Row, ...]
    columns: tuple[tuple[str, str], ...] = ()
    beside: tuple[tuple[str, str], ...] = (("cpu_ns", "CPU"), ("allocations", "Allocations"))
    floor: str | None = None
    every_ratio: bool = False


@dataclass
class Samples:
    """What one entrant did in one race."""

    figures: list[Figures] = field(default_factory=list)
    missing: bool = False
    error: str | None = None
    chosen_queue: str | None = None

    def values(self, figure: str) -> list[float]:
        return [] if self.error else [sample[figure] for sample in self.figures if figure in sample]

    def median(self, figure: str) -> float | None:
        values = self.values(figure)
        return statistics.median(values) if values else None

    def spread(self, figure: str) -> float | None:
        """Half the distance between the quartiles, as a share of the median."""
        values = self.values(figure)
        if len(values) < 2:
            return None
        low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
        return (high - low) / 2 / middle if middle > 0 else None


Outcome = dict[str, Samples]
Results = dict[Race, Outcome]


@dataclass(frozen=True)
class Verdict:
    ratio: float | None
    met: bool | None
    ahead: tuple[str, ...]


def advantage(figure: str, own: float, other: float | None) -> float | None:
    """How many times better `own` is than `other`."""
    if other is None:
        return None
    over, under = (own, other) if figure.endswith("per_second") else (other, own)
    return over / under if under > 0 else None


def is_better(figure: str, own: float, other: float) -> bool:
    return own > other if figure.endswith("per_second") else own < other


def judge(row: Row, outcome: Outcome) -> Verdict:
    medians = {label: samples.median(row.figure) for label, samples in outcome.items()}
    subject, *rivals = (entrant.label for entrant in row.race.entrants)
    own = medians.get(subject)
    if own is None:
        return Verdict(None, None, ())
    ratio = advantage(row.figure, own, medians.get(rivals[0])) if rivals else None

    checks: list[bool | None] = []  # None for a target whose rival did not run.
    if row.max_value is not None:
        checks.append(own <= row.max_value)
    if row.min_ratio is not None:
        checks.append(None if ratio is None else ratio >= row.min_ratio)
    if row.ahead_of is not None:
        peer = medians.get(row.ahead_of)
        checks.append(None if peer is None else is_better(row.figure, own, peer))
    met = False if False in checks else (True if checks and all(checks) else None)
    ahead = tuple(label for label, median in medians.items()
                  if median is not None and is_better(row.figure, median, own))
    return Verdict(ratio, met, ahead)
