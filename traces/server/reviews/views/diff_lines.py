"""A file's changed lines, each with the effects that it causes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from traces.documents.base import Location
from traces.documents.changes import ConfigChange, FileDiff
from traces.server.web.highlighting import highlighted

MOST_LINES = 3000


@dataclass
class DiffLine:
    kind: str
    html: str
    old: int = 0  # the number that it has, or that the next line has, on that side
    new: int = 0
    effects: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_changed(self) -> bool:
        return self.kind in ("added", "removed")


def with_effects(diff: FileDiff, effects: list[dict[str, Any]]) -> list[DiffLine]:
    """An effect stands below the first block of changed lines that its cause reaches into."""
    lines = list(_lines(diff))
    ends = [line for line, below in zip(lines, [*lines[1:], None], strict=True) if _ends_a_block(line, below)]
    for effect in effects:
        for change in effect["causes"]:
            side = "old" if change.action == "removed" else "new"
            at = _place(change)
            if at.file == diff.name and at.line:
                end = next((line for line in ends if getattr(line, side) >= at.line), None)
                if end and not any(effect is other for other in end.effects):
                    end.effects.append(effect)
    return lines


def _ends_a_block(line: DiffLine, below: DiffLine | None) -> bool:
    return line.is_changed and not (below and below.is_changed)


def _place(change: ConfigChange) -> Location:
    places = (changed.at for changed in change.fields if changed.at and changed.at.line)
    return next(places, change) if change.action == "changed" else change


def _lines(diff: FileDiff) -> Iterator[DiffLine]:
    shown = diff.lines[:MOST_LINES]
    coloured = highlighted("".join(f"{'' if line.startswith('@@') else line[1:]}\n" for line in shown))
    old = new = 0
    for line, html in zip(shown, coloured, strict=False):
        if line.startswith("@@"):
            starts = [line.partition(sign)[2].replace(",", " ").partition(" ")[0] for sign in "-+"]
            old, new = (int(start) if start.isdecimal() else 1 for start in starts)
            yield DiffLine("hunk", "…")
            continue
        kind = {"+": "added", "-": "removed"}.get(line[:1], "")
        yield DiffLine(kind, html, old, new)
        old += kind != "added"
        new += kind != "removed"
    if len(diff.lines) > MOST_LINES:
        yield DiffLine("hunk", f"{len(diff.lines) - MOST_LINES:,} more lines")
