"""What the suite is made of, and what follows from its samples."""

import statistics
from dataclasses import dataclass, field, replace
from enum import Enum

Figures = dict[str, float]

PROGRAMS = {
    "millrace": "Millrace",
    "asio": "Asio",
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
    chains: int | None = None
    pending: int | None = None
    work_ns: int | None = None
    load: float | None = None
    deadline_ms: int | None = None
    capacity: int | None = None
    queue: str | None = None
    feature: str | None = None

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
    """One figure of a race. Less is better."""

    key: str
    title: str
    race: Race
    figure: str = "ns"
    min_ratio: float | None = None
    max_value: float | None = None


@dataclass(frozen=True)
class Table:
    """With `columns`, a line of those figures for each entrant. Without, a line for each row."""

    key: str
    title: str
    notes: tuple[str, ...]
    rows: tuple[Row, ...]
    columns: tuple[tuple[str, str], ...] = ()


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


def judge(row: Row, outcome: Outcome) -> Verdict:
    medians = {label: samples.median(row.figure) for label, samples in outcome.items()}
    subject, *rivals = (entrant.label for entrant in row.race.entrants)
    own = medians.get(subject)
    if own is None:
        return Verdict(None, None, ())
    reference = medians.get(rivals[0]) if rivals else None
    ratio = reference / own if reference is not None and own > 0 else None

    met = None
    if row.max_value is not None:
        met = own <= row.max_value
    elif row.min_ratio is not None and ratio is not None:
        met = ratio >= row.min_ratio
    ahead = tuple(label for label, median in medians.items() if median is not None and median < own)
    return Verdict(ratio, met, ahead)
