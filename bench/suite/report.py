"""Results as tables and as JSON."""

import textwrap
from dataclasses import asdict

from . import sizing
from .build import settings_of
from .model import Outcome, Results, Row, Samples, Table, advantage, judge

TIMES = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns"))
SIZES = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B"))
NOTHING = "-"
# The rows to which the figures in Table.beside apply.
FIGURES_WITH_DETAIL = ("ns", "p99_ns", "requests_per_second")


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def with_unit(figure: str, value: float | None) -> str:
    if value is None:
        return NOTHING
    if figure.endswith("percent"):
        return f"{three_digits(round(value, 2))}%"
    if figure == "ns" or figure.endswith("_ns") or "bytes" in figure:
        units = SIZES if "bytes" in figure else TIMES
        size, name = next((unit for unit in units if abs(value) >= unit[0]), units[-1])
        return f"{three_digits(value / size)} {name}"
    return three_digits(round(value, 3))


def cell(samples: Samples | None, figure: str, with_spread: bool = True) -> str:
    if samples is None:
        return NOTHING
    if samples.missing or samples.error:
        return "missing" if samples.missing else "FAILED"
    spread = samples.spread(figure) if with_spread else None
    return with_unit(figure, samples.median(figure)) + ("" if spread is None else f" ±{spread:.0%}")


def target_of(row: Row) -> str:
    targets = []
    if row.min_ratio is not None:
        targets.append(f"{round(row.min_ratio, 2):g}x")
    if row.max_value is not None:
        targets.append(f"≤ {with_unit(row.figure, row.max_value)}")
    if row.ahead_of is not None:
        targets.append(f"ahead of {row.ahead_of}")
    return " and ".join(targets) or NOTHING


def verdict_cells(row: Row, outcome: Outcome) -> list[str]:
    verdict = judge(row, outcome)
    ratio = NOTHING if verdict.ratio is None or row.figure == "allocations" else f"{three_digits(verdict.ratio)}x"
    return [ratio, target_of(row), {None: NOTHING, True: "yes", False: "NO"}[verdict.met]]


def ratio_cell(row: Row, outcome: Outcome, label: str) -> str:
    own, reference = (outcome.get(name, Samples()).median(row.figure) for name in (label, row.race.entrants[1].label))
    ratio = None if own is None else advantage(row.figure, own, reference)
    return NOTHING if ratio is None else f"{three_digits(ratio)}x"


def comparison(table: Table, results: Results) -> tuple[list[str], list[list[str]]]:
    labels = list(dict.fromkeys(label for row in table.rows for label in results[row.race]))
    pair = [entrant.label for entrant in table.rows[0].race.entrants[:2]]
    has_peers = len(labels) > 2 and not table.floor and not table.every_ratio
    lines = []
    for row in table.rows:
        outcome = results[row.race]
        beside = [" / ".join(cell(outcome.get(label), figure, False) for label in pair)
                  if row.figure in FIGURES_WITH_DETAIL else NOTHING for figure, _ in table.beside]
        ahead = [", ".join(judge(row, outcome).ahead) or NOTHING] if has_peers else []
        floor = [ratio_cell(row, outcome, table.floor)] if table.floor else []
        medians = [cell(outcome.get(label), row.figure)
                   + (f", {ratio_cell(row, outcome, label)}" if table.every_ratio else "") for label in labels]
        lines.append([row.title, *medians, *verdict_cells(row, outcome), *floor, *ahead, *beside])
    headers = ["Workload", *labels, "Ratio", "Target", "Met", *(["Floor"] if table.floor else []),
               *(["Ahead"] if has_peers else []),
               *(f"{heading}, {' / '.join(pair)}" for _, heading in table.beside)]
    return headers, lines


def listing(table: Table, results: Results) -> tuple[list[str], list[list[str]]]:
    targets = ["Target", "Met"] if any(target_of(row) != NOTHING for row in table.rows) else []

    def judged(row: Row, label: str) -> list[str]:
        is_subject = targets and label == row.race.entrants[0].label
        return verdict_cells(row, results[row.race])[1:] if is_subject else [NOTHING] * len(targets)

    lines = [
        [row.title, label, *(cell(samples, figure, figure == row.figure) for figure, _ in table.columns),
         *judged(row, label)]
        for row in table.rows
        for label, samples in results[row.race].items()
    ]
    return ["Workload", "Pool", *(heading for _, heading in table.columns), *targets], lines


def notes_of(table: Table, results: Results) -> list[str]:
    rows_by_queue: dict[str, list[str]] = {}
    for row in table.rows:
        for samples in results[row.race].values():
            if samples.chosen_queue:
                rows_by_queue.setdefault(samples.chosen_queue, []).append(row.key)
    if not rows_by_queue:
        return list(table.notes)
    choices = "; ".join(f"{queue} for {', '.join(keys)}" for queue, keys in rows_by_queue.items())
    return [*table.notes, f"OpenJDK is warmed up, and has the queue that did best in a trial: {choices}."]


def grid(headers: list[str], lines: list[list[str]]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(headers, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in (headers, rule, *lines))


def as_markdown(table: Table, results: Results) -> str:
    layout = sizing.findings if table.key == "sizing" else listing if table.columns else comparison
    headers, lines = layout(table, results)
    notes = (textwrap.fill(note, 110, break_on_hyphens=False) for note in notes_of(table, results))
    return "\n\n".join([f"## {table.title}", grid(headers, lines), *notes])


def as_data(row: Row, outcome: Outcome) -> dict[str, object]:
    entrants = {
        entrant.label: {
            "program": entrant.program,
            "settings": settings_of(entrant.work),
            "median": samples.median(row.figure),
            "spread": samples.spread(row.figure),
            **asdict(samples),
        }
        for entrant in row.race.entrants
        if (samples := outcome.get(entrant.label))
    }
    return {
        "key": row.key,
        "title": row.title,
        "figure": row.figure,
        "condition": row.race.condition.value,
        "min_ratio": row.min_ratio,
        "max_value": row.max_value,
        "ahead_of": row.ahead_of,
        **asdict(judge(row, outcome)),
        "entrants": entrants,
    }
