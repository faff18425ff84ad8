"""Checks that the project's includes point one way. Usage: check_layers.py [ROOT]"""

import graphlib
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The directories of src/, lowest first. Each may include itself and those before it.
LAYERS = ("os", "sync", "text", "policy", "time", "tasks", "wait", "metrics", "queues", "io", "scheduler", "runtime")

# What src/policy may include besides itself. Nothing here offers a lock, a thread or a clock of its own.
VALUE_HEADERS = {
    "millrace/duration.hpp", "millrace/options.hpp", "millrace/stats.hpp", "algorithm", "array", "cstddef", "cstdint",
}

# The table on this page has a row for each file that names anything in asio::detail.
DETAIL_LIST = "docs/design.md"
DETAIL_NAME = re.compile(r"\basio(?:::|/)detail\b(?:::(\w+))?")
DETAIL_ROW = re.compile(r"^\| \[`\w+\.hpp`\]\(\.\./(\S+)\) \|(.*)$", re.MULTILINE)

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Tree:
    """A project's C++ files, each named by its path from the root."""

    def __init__(self, root: Path) -> None:
        self.code = {
            path.relative_to(root).as_posix(): STRING_OR_COMMENT.sub(r"\1", path.read_text(encoding="utf-8"))
            for top in ("src", "include", "adapters", "examples")
            for path in sorted((root / top).rglob("*.[ch]pp"))
        }
        page = root / DETAIL_LIST
        self.detail_list = page.read_text(encoding="utf-8") if page.exists() else ""
        self.core = [file for file in self.code if file.startswith("src/")]

    def includes(self, file: str) -> Iterator[str]:
        """The project's own files by their paths, and the rest as they are written."""
        for name in INCLUDE.findall(self.code[file]):
            paths = (posixpath.normpath(f"{base}/{name}") for base in (f"{file}/..", "src", "include"))
            yield next((path for path in paths if path in self.code), name)

    def core_includes(self, file: str) -> Iterator[str]:
        return (target for target in self.includes(file) if target in self.core)


def layer_of(file: str) -> str:
    return file.split("/")[1]


def component_of(file: str) -> str:
    return file.rpartition(".")[0]


def upward_includes(tree: Tree) -> Iterator[str]:
    for file in tree.core:
        if layer_of(file) not in LAYERS:
            yield f"{file} is in no layer"
            continue
        above = LAYERS[LAYERS.index(layer_of(file)) + 1 :]
        for target in tree.core_includes(file):
            if layer_of(target) in above:
                yield f"{file} includes {target}, of a higher layer"
    # A public header is below every layer, and could otherwise carry an include upwards.
    for file in tree.code:
        if file.startswith("include/"):
            yield from (f"{file} is public but includes {target}" for target in tree.core_includes(file))


def cycles(tree: Tree) -> Iterator[str]:
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for file in tree.core:
        used = {component_of(target) for target in tree.core_includes(file)}
        order.add(component_of(file), *sorted(used - {component_of(file)}))
    try:
        order.prepare()
    except graphlib.CycleError as error:
        ring = error.args[1][:0:-1]  # Its first and last are the same, and each is included by the next.
        first = ring.index(min(ring))
        yield "components form a cycle: " + " -> ".join(ring[first:] + ring[: first + 1])


def impure_policy(tree: Tree) -> Iterator[str]:
    for file in tree.core:
        if layer_of(file) != "policy":
            continue
        for target in tree.includes(file):
            if not target.startswith("src/policy/") and target.removeprefix("include/") not in VALUE_HEADERS:
                yield f"{file} includes {target}, which is no value header"


def asio_in_core(tree: Tree) -> Iterator[str]:
    """Follows public headers too, since most of those that include Asio do so through another."""
    chains = [[file] for file in tree.core]
    seen = set(tree.core)
    while chains:
        chain = chains.pop()
        for target in tree.includes(chain[-1]):
            if re.match(r"(boost/)?(asio|beast)\b", target):
                yield "the core includes Asio: " + " -> ".join([*chain, target])
            elif target in tree.code and target not in seen:
                seen.add(target)
                chains.append([*chain, target])


def stray_private_names(tree: Tree) -> Iterator[str]:
    listed: dict[str, str] = {}
    for file, row in DETAIL_ROW.findall(tree.detail_list):
        listed[file] = listed.get(file, "") + row
    for file, code in tree.code.items():
        for name in sorted(set(DETAIL_NAME.findall(code))):
            if file not in listed or (name and f"`{name}`" not in listed[file]):
                yield f"{file} uses asio::detail::{name}, which {DETAIL_LIST} does not list for it"


def faults_in(root: Path) -> list[str]:
    tree = Tree(root)
    if not tree.core:
        return [f"{root} has no sources"]
    checks = (upward_includes, cycles, impure_policy, asio_in_core, stray_private_names)
    return [fault for check in checks for fault in check(tree)]


def main() -> int:
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    faults = faults_in(Path(sys.argv[1]) if len(sys.argv) == 2 else Path(__file__).resolve().parents[2])
    print(*faults, f"{len(faults)} wrong", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
