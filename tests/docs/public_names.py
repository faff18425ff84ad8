"""Finds the names that a header offers to users. It relies on the layout that clang-format gives."""

import re
from collections.abc import Iterator

ENUM = re.compile(r"^enum class (\w+) \{(.*?)\};", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"(class|struct) (\w+)[^;]*[{,]$")
ACCESS = re.compile(r" (public|protected|private):$")
DECLARES_NOTHING = re.compile(r"template|requires|friend|namespace|#|\}|.*\boperator\b|using \S+;")
# A block of forward declarations is too short to get a closing comment.
DETAIL = re.compile(r"^namespace detail \{\n(?:[^{}]*\}|.*?^\}  // namespace detail)", re.MULTILINE | re.DOTALL)


def declared_by(line: str) -> list[str]:
    if DECLARES_NOTHING.match(line):
        return []
    line = re.sub(r"\[\[.*?\]\]|\{\}", "", line)
    while (shorter := re.sub(r"<[^<>]*>", " ", line)) != line:
        line = shorter
    if function := re.match(r"[^=({]*?(\w+)\(", line):
        return [function[1]]
    return re.findall(r"(\w+)(?: =[^,]*)?(?:[,;]|(?<==)$)", re.sub(r"[({].+", ";", line))


def public_names(header: str) -> Iterator[str]:
    header = re.sub(r" *//.*", "", DETAIL.sub("", header))
    for name, values in ENUM.findall(header):
        yield name
        yield from re.findall(r"[a-z]\w*", values)

    indent, public = 0, True
    for line in ENUM.sub("", header).splitlines():
        if opened := TYPE.match(line):
            yield opened[2]
            indent, public = 2, opened[1] == "struct"
        elif line == "};":
            indent, public = 0, True
        elif access := ACCESS.match(line):
            public = access[1] == "public"
        elif public and line and len(line) - len(line.lstrip()) == indent:
            yield from declared_by(line.lstrip())
