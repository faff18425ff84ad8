"""Checks the project's Markdown against the project. Usage: check_manual.py links|names|comments|evidence|code [FILE]"""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from public_names import Declaration, declarations

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

# Users meet the members of these classes through public ones, and never the classes' own names.
BASES = (
    "async_submission",
    "blocking_executor",
    "bounded_executor",
    "context_executor",
    "group_base",
    "handler_executor",
    "limiter_base",
    "pool_base",
    "scheduling",
    "submission",
)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def pages() -> Iterator[Path]:
    for directory, children, files in os.walk(ROOT):
        if "CMakeCache.txt" in files:
            children.clear()
            continue
        children[:] = sorted(child for child in children if not child.startswith((".", "build")))
        yield from (Path(directory, file) for file in sorted(files) if file.endswith(".md"))


def prose(page: Path) -> str:
    return FENCE.sub("", read(page))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def unindented(code: str) -> str:
    """With a newline at each end, so that only whole lines match."""
    return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())


# Each check yields, for every item that it looks at, whether it is right and what to say if not.
Verdicts = Iterator[tuple[bool, str]]


def links() -> Verdicts:
    for page in pages():
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            if re.match(r"\w+:", link):
                continue
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            found = target.exists() and (not anchor or anchor in anchors(target))
            yield found, f"{page.relative_to(ROOT)}: the link to {link} leads nowhere"


def code(compile_commands: str) -> Verdicts:
    built = {Path(entry["file"]) for entry in json.loads(read(Path(compile_commands)))}
    for unit in [source for source in built if source.parent.name == "Unity"]:
        built |= set(map(Path, re.findall(r'^#include "(.+)"$', read(unit), re.MULTILINE)))
    built |= set(ROOT.glob("tests/ecosystem/*.cpp"))  # The matrix builds these, with a newer Boost.
    built |= set(ROOT.glob("tests/opentelemetry/*.cpp"))  # And these, with OpenTelemetry.
    built |= set(ROOT.glob("tests/stacktrace/*.cpp"))  # And these, which not every system can.
    built.add(ROOT / "examples/periodic/retry.hpp")
    sources = [unindented(read(source)) for source in built if source.exists()]
    for page in pages():
        for language, block in FENCE.findall(read(page)):
            if language in ("cpp", "c++"):
                wanted = unindented(block)
                found = any(wanted in source for source in sources)
                yield found, f"{page.relative_to(ROOT)}: no source in this build holds:\n{block}"


def public_declarations() -> Iterator[tuple[Path, Declaration]]:
    headers = {
        header: read(header)
        for pattern in ("include/millrace/*.hpp", "include/millrace/detail/callable.hpp", "adapters/*/include/millrace/*.hpp")
        for header in sorted(ROOT.glob(pattern))
    }
    for base in BASES:
        (header,) = ROOT.glob(f"include/millrace/detail/**/{base}.hpp")
        (headers[header],) = re.findall(rf"^class {base} .*?^\}};", read(header), re.MULTILINE | re.DOTALL)
    for header, text in headers.items():
        yield from ((header.relative_to(ROOT), found) for found in declarations(text) if found.name not in BASES)


def names() -> Verdicts:
    quoted = re.findall(r"`([^`\n]+)`", prose(ROOT / "docs/reference.md"))
    documented = set(re.findall(r"\w+", " ".join(quoted)))
    documented.add("other")  # Asio's name for the one member of every `rebind_executor`.
    for header, name in sorted({(header, found.name) for header, found in public_declarations()}):
        yield name in documented, f"docs/reference.md lacks {name}, of {header}"


def comments() -> Verdicts:
    for header, (name, comment, is_class) in public_declarations():
        yield bool(comment), f"{header}: {name} has no comment"
        if is_class:
            stated = re.search(r"thread[- ]safe", comment, re.IGNORECASE)
            yield bool(stated), f"{header}: the comment on {name} does not say whether it is thread-safe"


def evidence() -> Verdicts:
    """tests/README.md cites a test as `Suite.Name`, or a whole suite as `Suite.*`."""
    tests = set()
    for source in ROOT.glob("tests/**/*.cpp"):
        for suite, name in re.findall(r"^TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)\)", read(source), re.MULTILINE):
            tests |= {f"{suite}.{name}", f"{suite}.*"}
    for cited in re.findall(r"`([A-Z]\w+\.(?:[A-Z]\w+|\*))`", prose(ROOT / "tests/README.md")):
        yield cited in tests, f"tests/README.md: there is no test {cited}"


def main() -> int:
    checks = {check.__name__: check for check in (links, names, comments, evidence, code)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    verdicts = list(checks[sys.argv[1]](*sys.argv[2:]))
    faults = [complaint for right, complaint in verdicts if not right]
    print(*faults, f"{len(verdicts)} checked, {len(faults)} wrong", sep="\n")
    return 0 if verdicts and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
