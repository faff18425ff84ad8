#!/usr/bin/python3
"""Measures Millrace beside its peers. Prints the tables, and writes them with JSON and plots to a directory."""

import argparse
import json
import re
import shlex
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from suite import report
from suite.build import Build, BuildError
from suite.catalog import all_tables
from suite.model import PROGRAMS, Entrant, Race, Results, Table
from suite.sampling import run_race

PLOTTED = ("overload", "growth", "sizing")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def programs(text: str) -> set[str]:
    by_name = {name: program for program, label in PROGRAMS.items() for name in (program, label.lower())}
    names = text.lower().replace(",", " ").split()
    if not names or not by_name.keys() >= set(names):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of: {', '.join(PROGRAMS)}")
    return {by_name[name] for name in names}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build-dir", type=Path, required=True, metavar="DIR", help="a build with -DMILLRACE_BUILD_BENCHMARKS=ON")
    add("--output", type=Path, metavar="DIR", help="where results go (default: bench/results in the build)")
    add("--only", type=pattern, default=pattern(""), metavar="REGEX",
        help="rows whose key starts with a match, such as 'empty-2', 'chain|post' or 'busy/'; or a table, such as 'main'")
    add("--contestants", type=programs, default=set(PROGRAMS), metavar="A,B", help=f"of {', '.join(PROGRAMS)}")
    add("--repeats", type=positive, metavar="N", help="samples of each (default: 1 to 7, by row)")
    add("--smoke", action="store_true", help="tiny sizes, to check that everything runs")
    add("--list", action="store_true", help="run nothing; show each row's key and its commands, for a profiler")
    return parser


def entrants_of(race: Race, options: argparse.Namespace) -> list[Entrant]:
    chosen = [entrant for entrant in race.entrants if entrant.program in options.contestants]
    return [replace(entrant, work=entrant.work.tiny()) for entrant in chosen] if options.smoke else chosen


def select_tables(options: argparse.Namespace) -> list[Table]:
    tables = []
    for table in all_tables():
        rows = tuple(row for row in table.rows
                     if (options.only.match(row.key) or options.only.fullmatch(table.key))
                     and entrants_of(row.race, options))
        if rows:
            tables.append(replace(table, rows=rows))
    return tables


def list_rows(tables: list[Table], build: Build, options: argparse.Namespace) -> None:
    for row in (row for table in tables for row in table.rows):
        print(f"{row.key}: {row.title}")
        for entrant in entrants_of(row.race, options):
            if build.has(entrant) and entrant.program != "openjdk":
                print(f"    {shlex.join(build.command(entrant))}")


def measure(tables: list[Table], build: Build, options: argparse.Namespace) -> Results:
    rows = [row for table in tables for row in table.rows]
    results: Results = {}
    start = time.monotonic()
    for number, row in enumerate(rows, 1):
        print(f"[{number}/{len(rows)}, {time.monotonic() - start:.0f} s] {row.key}:", end=" ", file=sys.stderr,
              flush=True)
        race = row.race
        if race not in results:
            repeats = options.repeats or (1 if options.smoke else race.repeats)
            results[race] = run_race(build, entrants_of(race, options), repeats, race.condition)
        figures = (f"{label} {report.cell(samples, row.figure, False)}" for label, samples in results[race].items())
        print(", ".join(figures), file=sys.stderr)
    return results


def publish(tables: list[Table], results: Results, build: Build, options: argparse.Namespace) -> None:
    machine = build.describe()
    heading = ["; ".join(f"{name}: {value}" for name, value in machine.items()) + "."]
    if options.smoke or not build.optimised():
        heading.append(f"These figures mean nothing: {'a smoke run' if options.smoke else 'not a Release build'}.")
    markdown = "\n\n".join([*heading, *(report.as_markdown(table, results) for table in tables)])
    print(f"\n{markdown}")

    data = {table.key: [report.as_data(row, results[row.race]) for row in table.rows] for table in tables}
    document = {"machine": machine, "smoke": options.smoke, "tables": data}
    (options.output / "results.md").write_text(f"{markdown}\n", encoding="utf-8")
    (options.output / "results.json").write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    if any(table.key in PLOTTED for table in tables):
        from suite.plots import write_plots  # Slow to import, and not needed for tuning.

        write_plots(tables, results, options.output)
    print(f"\nWritten to {options.output}", file=sys.stderr)


def failures(tables: list[Table], results: Results) -> list[str]:
    return [f"{row.key}: {label} failed: {samples.error}"
            for table in tables for row in table.rows for label, samples in results[row.race].items()
            if samples.error]


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    options.output = options.output or options.build_dir / "bench" / "results"
    tables = select_tables(options)
    if not tables:
        parser.error(f"no row of those contestants matches {options.only.pattern!r}; --list shows the keys")
    try:
        build = Build(options.build_dir)
        if options.list:
            list_rows(tables, build, options)
            return
        build.require(options.contestants)
        options.output.mkdir(parents=True, exist_ok=True)
    except (BuildError, OSError) as error:
        parser.error(str(error))
    if any(table.key in PLOTTED for table in tables) and not find_spec("matplotlib"):
        parser.error(f"{sys.executable} has no matplotlib for the plots (Debian: python3-matplotlib)")

    results = measure(tables, build, options)
    publish(tables, results, build, options)
    if failed := failures(tables, results):
        sys.exit("\n".join(failed))


if __name__ == "__main__":
    main()
