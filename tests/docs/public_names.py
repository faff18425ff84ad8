"""Finds the names that a header offers to users. It relies on the layout that clang-format gives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TYPE = re.compile(r"(enum class|class|struct) (\w+)(?:[^;]*[{,]| \{ (.*) \};)$")
ACCESS = re.compile(r"(public|protected|private):$")
DECLARES_NOTHING = re.compile(
    r"(template|requires|friend|namespace)\b|#|\}|.*\boperator=\(|(using|class) \S+;|.* = (default|delete);"
)
# A block of forward declarations is too short to get a closing comment.
DETAIL = re.compile(r"^namespace detail \{\n(?:[^{}]*\}|.*?^\}  // namespace detail)", re.MULTILINE | re.DOTALL)
FOREIGN = re.compile(r"^namespace boost.*?^\}  // namespace boost", re.MULTILINE | re.DOTALL)


class Declaration(NamedTuple):
    name: str
    comment: str
    is_class: bool = False


def declared_by(line: str) -> list[str]:
    if DECLARES_NOTHING.match(line):
        return []
    if re.search(r"\boperator\b", line):
        return ["operator"]
    line = re.sub(r"\[\[.*?\]\]|\{\}", "", line)
    while (shorter := re.sub(r"<[^<>]*>", " ", line)) != line:
        line = shorter
    if function := re.match(r"[^=({]*?(\w+)\(", line):
        return [function[1]]
    return re.findall(r"(\w+)(?: =[^,]*)?(?:[,;]|(?<==)$)", re.sub(r"[({].+", ";", line))


def commented_lines(header: str) -> Iterator[tuple[str, str]]:
    """Pairs each line of code with its `///<`, or with the `///` that heads its run of lines.

    A run ends at a blank line, at a `///<`, and where a type opens or closes.
    """
    above, in_comment = "", False
    for line in header.splitlines():
        code, _, remark = line.partition("//")
        code = code.rstrip()
        if code:
            beside = remark if remark.startswith("/<") else ""
            yield code, beside or above
            if beside or TYPE.match(code.lstrip()) or code.lstrip() == "};" or code.startswith("namespace"):
                above = ""
        elif remark.startswith("/"):
            above = (above if in_comment else "") + remark[1:]
        elif not remark:
            above = ""
        in_comment = not code


def declarations(header: str) -> Iterator[Declaration]:
    public = [True]  # For the namespace, and then for each type that is open.
    for line, comment in commented_lines(FOREIGN.sub("", DETAIL.sub("", header))):
        code = line.lstrip()
        depth = len(line) - len(code) - 2 * (len(public) - 1)
        if depth == -2 and code == "};":
            public.pop()
        elif access := ACCESS.match(code):
            public[-1] = access[1] == "public"
        elif depth == 0 and (opened := TYPE.match(code)):
            kind, name, enumerators = opened.groups()
            if all(public):
                yield Declaration(name, comment, kind == "class")
                yield from (Declaration(value, "") for value in re.findall(r"[a-z]\w*", enumerators or ""))
            if not enumerators:
                public.append(kind != "class")
        elif depth == 0 and all(public):
            code = re.sub(r"^\w+( = \w+)?$", r"\g<0>,", code)  # The last enumerator has no comma.
            yield from (Declaration(name, comment) for name in declared_by(code))
