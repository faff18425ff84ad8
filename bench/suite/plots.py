"""The overload, growth and sizing tables as pictures."""

from collections.abc import Iterable
from itertools import cycle, product
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from .catalog import OVERLOAD
from .model import Results, Row, Table
from .sizing import ADAPTIVE, course

# Colours that stay apart for colour-blind readers. Shapes differ too, and lines that coincide both show.
ASIO = {"color": "#d55e00", "marker": "s"}
STYLES = {
    "Millrace": {"color": "#0072b2", "marker": "o", "markersize": 8},
    "Millrace with shedding": {"color": "#009e73", "marker": "^", "linestyle": "--"},
    "asio::thread_pool": ASIO,
    "Asio": ASIO,
}
PLAIN_NUMBERS = "{x:,.10g}"


def draw(axes: Axes, rows: Iterable[Row], results: Results, setting: str, figure: str, unit: float = 1) -> None:
    """A line for each entrant: the median of `figure`, in that unit, against `setting`."""
    lines: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        for label, samples in results[row.race].items():
            if (median := samples.median(figure)) is not None:
                lines.setdefault(label, []).append((getattr(row.race.entrants[0].work, setting), median / unit))
    for label, points in lines.items():
        axes.plot(*zip(*points), label=label, linewidth=2, **STYLES[label])
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def plot_overload(table: Table, results: Results) -> Figure:
    picture = Figure(figsize=(11, 3.9), layout="constrained")
    throughput, latency, memory = picture.subplots(1, 3)
    latency.set_yscale("log")
    latency.yaxis.set_minor_locator(NullLocator())
    for axes, title, figure, unit in (
        (throughput, f"Answers within {OVERLOAD.deadline_ms} ms, per second", "useful_per_second", 1),
        (latency, "p99 latency of the answers, ms", "p99_ns", 1e6),
        (memory, "Peak memory, MiB", "peak_bytes", 2**20),
    ):
        draw(axes, table.rows, results, "load", figure, unit)
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.set_xlabel("Load (1x is all that the workers can do)")
        axes.set_xticks([0.5, 1, 1.5, 2, 2.5, 3])
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.yaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBERS))
        axes.axvspan(1, 3.1, color="black", alpha=0.04, linewidth=0)
        axes.set_xlim(0.4, 3.1)
    throughput.set_ylim(bottom=0)
    memory.legend(frameon=False, loc="upper left")
    return picture


def plot_growth(table: Table, results: Results) -> Figure:
    picture = Figure(figsize=(8, 3.5), layout="constrained")
    panels = picture.subplots(1, 2, sharey=True)
    for axes, setting in zip(panels, ("workers", "producers")):
        axes.set_xscale("log", base=2)
        axes.set_yscale("log")
        draw(axes, (row for row in table.rows if setting in row.key), results, setting, "ns")
        axes.set_xlabel(setting.capitalize())
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBERS))
        if axes.lines:
            axes.legend(frameon=False)
    panels[0].set_title("Time for an empty task, ns", loc="left", fontsize=11, fontweight="bold")
    return picture


def plot_sizing(table: Table, results: Results) -> Figure:
    """The course of the last row that ran, which in a whole run is the one that switches."""
    picture = Figure(figsize=(9, 5), layout="constrained")
    threads, throughput = picture.subplots(2, 1, sharex=True)
    row = table.rows[-1]
    fixed_styles = cycle(({"color": "#d55e00", "linestyle": "--"}, {"color": "#009e73", "linestyle": ":"}))
    for label, samples in results[row.race].items():
        if not samples.values("time_1"):
            continue
        style = {"color": "#0072b2", "linewidth": 2, "zorder": 3} if label == ADAPTIVE else next(fixed_styles)
        points = course(samples.figures[0])
        threads.plot([point.time for point in points], [point.threads for point in points], label=label, **style)
        spans = list(zip(points[::2], points[2::2], strict=False))
        throughput.plot([end.time for _, end in spans],
                        [(end.finished - start.finished) / (end.time - start.time) for start, end in spans], **style)
    if row.key == "sizing/switching" and threads.lines:
        quarter = max(threads.lines[0].get_xdata()) / 4
        for number, tasks in enumerate(("mostly asleep", "only computing") * 2):
            throughput.text((number + 0.5) * quarter, 0.15, tasks, ha="center", fontsize=9,
                            transform=throughput.get_xaxis_transform())
        for axes, start in product((threads, throughput), (quarter, 3 * quarter)):
            axes.axvspan(start, start + quarter, color="black", alpha=0.05, linewidth=0)
    for axes, title in ((threads, "Threads"), (throughput, "Tasks a second")):
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBERS))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    throughput.set_xlabel("Seconds")
    if threads.lines:
        threads.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return picture


def write_plots(tables: Iterable[Table], results: Results, directory: Path) -> None:
    plotters = {"overload": plot_overload, "growth": plot_growth, "sizing": plot_sizing}
    for table in tables:
        if table.key in plotters:
            plotters[table.key](table, results).savefig(directory / f"{table.key}.png", dpi=130)
