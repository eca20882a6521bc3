"""Which line of which file wrote each line of a rendered text."""

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from traces.documents.base import Location

_MARK = re.compile("\ue000(\\d+)\ue001")
FEWEST_BORROWED_LINES = 2


def _mark(line: int) -> str:
    return f"\ue000{line}\ue001"


class Marker(NodeTransformer):
    """Makes a template write its line numbers among its output."""

    def __init__(self, header_lines: int) -> None:
        self.header_lines = header_lines

    def _at(self, node: nodes.Node) -> nodes.TemplateData:
        return nodes.TemplateData(_mark(node.lineno + self.header_lines), lineno=node.lineno)

    def visit_Output(self, output: nodes.Output) -> nodes.Output:
        parts: list[nodes.Expr] = []
        for part in output.nodes:
            if isinstance(part, nodes.TemplateData):
                first, *others = part.data.split("\n")
                numbered = enumerate(others, part.lineno + self.header_lines + 1)
                part.data = "\n".join([first, *(_mark(line) + text for line, text in numbered)])
            parts += [self._at(part), part]
        output.nodes = parts
        return output

    def visit_Include(self, include: nodes.Include) -> list[nodes.Node]:
        return [nodes.Output([self._at(include)], lineno=include.lineno), include]

    def visit_AssignBlock(self, block: nodes.AssignBlock) -> nodes.AssignBlock:
        return block  # its text may be parsed or compared


@lru_cache(maxsize=16)
def from_marks(marked: str, rendered: str) -> list[int] | None:
    """Return None if the marks have changed the output, as by passing through a filter."""
    marked_lines = marked.split("\n")
    if [_MARK.sub("", line).strip() for line in marked_lines] != [line.strip() for line in rendered.split("\n")]:
        return None
    origins = []
    in_effect = 0
    for line in marked_lines:
        first, *rest = _MARK.split(line)
        pieces = [(in_effect, first), *zip(map(int, rest[::2]), rest[1::2], strict=True)]
        in_effect = pieces[-1][0]
        origins.append(next((number for number, text in pieces if text.strip()), in_effect))
    return origins[: len(rendered.splitlines())]


def by_likeness(template: str, rendered: str) -> list[int]:
    """Lines that came through unchanged, or one for one, are known. What a loop or a macro wrote is not."""
    before = template.splitlines()
    after = rendered.splitlines()
    origins = [0] * len(after)
    for change, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change == "equal" or (end - start == last - first and "{%" not in "".join(before[start:end])):
            origins[first:last] = range(start + 1, end + 1)
    return origins


def borrowed(rendered: str, texts: Mapping[str, str]) -> dict[int, Location]:
    """Find where one of these files stands whole in the rendered text, however it is indented."""
    whole = _unindented(rendered) if texts else ""
    found: dict[int, Location] = {}
    for path, text in texts.items():
        part = _unindented(text.rstrip())
        count = part.count("\n") - 1
        if count >= FEWEST_BORROWED_LINES:
            for match in re.finditer(re.escape(part), whole):
                before = whole.count("\n", 0, match.start())
                found |= {before + line: Location(file=path, line=line) for line in range(1, count + 1)}
    return found


def _unindented(text: str) -> str:
    return "\n".join(["", *(line.strip() for line in text.split("\n")), ""])
