"""Checks that the project's includes point one way and its core names no feature. Usage: check_layers.py [ROOT]"""

import fnmatch
import graphlib
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The directories of src/, lowest first. Each may include its own level and those before it.
LEVELS = (
    "base/os", "base", "core/policy", "core/task core/timers core/queues core/gates", "core/scheduler", "core/pool",
    "locals", "limits", "time", "io", "sizing", "wait", "asio_support", "groups", "observe", "process", "api",
)
LEVEL_OF = {f"src/{layer}": level for level, layers in enumerate(LEVELS) for layer in layers.split()}

# What src/core/policy may include besides itself. Nothing here offers a lock, a thread or a clock of its own.
VALUE_HEADERS = {
    "millrace/duration.hpp", "millrace/options.hpp", "millrace/stats.hpp", "algorithm", "array", "cstddef", "cstdint", "span",
}

# What src/core may not name, as words of an identifier, and the public headers that it may not include.
FEATURE_WORD = re.compile(
    r"(?<![^_])(?:(?:key|tenant|fair|group|coroutine|strand|periodic|series|cron|trigger|wall|watchdog|reactor|baton"
    r"|sizer|adaptive|task_local)s?|locals|busy_poll(?:ing)?)(?![^_])",
    re.IGNORECASE,
)
FEATURE_HEADERS = (
    "group_base.hpp", "strand_api.hpp", "strand_bound.hpp", "local_values.hpp", "io_driver.hpp", "batch_*.hpp",
    "task_group.hpp", "task_local.hpp", "periodic.hpp", "dump.hpp",
)

ASIO = re.compile(r"(boost/)?(asio|beast)\b|include/millrace/detail/asio/")
MAY_INCLUDE_ASIO = re.compile(r"include/millrace/(detail/asio/.+|[^/]+)$")

# The table on this page has a row for each file that names anything in asio::detail.
DETAIL_LIST = "docs/asio-internals.md"
DETAIL_NAME = re.compile(r"\basio(?:::|/)detail\b(?:::(\w+))?")
DETAIL_ROW = re.compile(r"^\| \[`\w+\.hpp`\]\(\.\./(\S+)\) \|(.*)$", re.MULTILINE)

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
LITERAL_OR_COMMENT = re.compile(
    r"""(R"(\w*)\(.*?\)\2"|"(?:\\.|[^"\\\n])*"|'\\?"')|//[^\n]*|/\*.*?\*/""", re.DOTALL
)


class Tree:
    """A project's C++ files, each named by its path from the root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.code = {
            path.relative_to(root).as_posix(): LITERAL_OR_COMMENT.sub(r"\1 ", path.read_text(encoding="utf-8"))
            for top in ("src", "include", "adapters", "examples")
            for path in sorted((root / top).rglob("*.[ch]pp"))
        }
        page = root / DETAIL_LIST
        self.detail_list = page.read_text(encoding="utf-8") if page.exists() else ""
        self.sources = [file for file in self.code if file.startswith("src/")]
        self.core = [file for file in self.code if file.startswith("src/core/")]

    def includes(self, file: str) -> Iterator[str]:
        """The project's own files by their paths, and the rest as they are written."""
        for name in INCLUDE.findall(self.code[file]):
            paths = (posixpath.normpath(f"{base}/{name}") for base in (f"{file}/..", "src", "include"))
            yield next((path for path in paths if path in self.code), name)

    def source_includes(self, file: str) -> Iterator[str]:
        return (target for target in self.includes(file) if target in self.sources)


def level_of(file: str) -> int:
    """Negative for a file in no layer."""
    return LEVEL_OF.get(posixpath.dirname(file), -1)


def component_of(file: str) -> str:
    return file.rpartition(".")[0]


def upward_includes(tree: Tree) -> Iterator[str]:
    for file in tree.sources:
        if level_of(file) < 0:
            yield f"{file} is in no layer"
            continue
        for target in tree.source_includes(file):
            if level_of(target) > level_of(file):
                yield f"{file} includes {target}, of a higher layer"
    # A public header is below every layer, and could otherwise carry an include upwards.
    for file in tree.code:
        if file.startswith("include/"):
            yield from (f"{file} is public but includes {target}" for target in tree.source_includes(file))


def cycles(tree: Tree) -> Iterator[str]:
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for file in tree.sources:
        used = {component_of(target) for target in tree.source_includes(file)}
        order.add(component_of(file), *sorted(used - {component_of(file)}))
    try:
        order.prepare()
    except graphlib.CycleError as error:
        ring = error.args[1][:0:-1]  # Its first and last are the same, and each is included by the next.
        first = ring.index(min(ring))
        yield "components form a cycle: " + " -> ".join(ring[first:] + ring[: first + 1])


def impure_policy(tree: Tree) -> Iterator[str]:
    for file in tree.core:
        if not file.startswith("src/core/policy/"):
            continue
        for target in tree.includes(file):
            if not target.startswith("src/core/policy/") and target.removeprefix("include/") not in VALUE_HEADERS:
                yield f"{file} includes {target}, which is no value header"


def stray_asio(tree: Tree) -> Iterator[str]:
    """Follows public headers too, since most of those that include Asio do so through another."""
    seen = {file for file in tree.code if file.startswith(("src/", "include/")) and not MAY_INCLUDE_ASIO.match(file)}
    chains = [[file] for file in sorted(seen)]
    while chains:
        chain = chains.pop()
        for target in tree.includes(chain[-1]):
            if ASIO.match(target):
                yield f"{chain[0]} includes Asio: " + " -> ".join([*chain[1:], target])
            elif target in tree.code and target not in seen:
                seen.add(target)
                chains.append([*chain, target])


def features_in_core(tree: Tree) -> Iterator[str]:
    for file in tree.core:
        code = LITERAL_OR_COMMENT.sub(" ", tree.code[file])
        if "map" in tree.includes(file):
            code = code.replace(".key()", " ")  # Of a node extracted from a std::map.
        for identifier in sorted(set(re.findall(r"\w+", code))):
            for word in FEATURE_WORD.findall(identifier):
                yield f"{file} names a feature: '{word}' in {identifier}"
        for target in tree.includes(file):
            if any(fnmatch.fnmatchcase(target, f"include/*/{header}") for header in FEATURE_HEADERS):
                yield f"{file} includes {target}, the interface of a feature"


def untested_directories(tree: Tree) -> Iterator[str]:
    for path in sorted((tree.root / "src").iterdir()):
        if path.is_dir() and not (tree.root / "tests" / path.name).is_dir():
            yield f"src/{path.name} has no tests/{path.name}"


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
    if not tree.sources:
        return [f"{root} has no sources"]
    checks = (
        upward_includes, cycles, impure_policy, stray_asio, features_in_core, untested_directories, stray_private_names,
    )
    return [fault for check in checks for fault in check(tree)]


def main() -> int:
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    faults = faults_in(Path(sys.argv[1]) if len(sys.argv) == 2 else Path(__file__).resolve().parents[2])
    print(*faults, f"{len(faults)} wrong", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
