"""Words a table's answers, and prints tables as text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from traces.documents.answers import MOST_ATTEMPTS, MOST_PATHS, Unfollowed
from traces.documents.base import RESOURCES
from traces.documents.places import Places
from traces.engine.regions import NOT_KNOWN
from traces.table.amounts import in_words
from traces.table.containers import Container, container_of
from traces.table.documents import Row, ToolTable
from traces.table.tools import OF_A_KEY
from traces.text import outline
from traces.text.wording import listed

WITHOUT_A_PLACE = {
    "deferred": "waits",
    "refused": "refused",
    "unplaced": "nowhere",
    "error": "crashes",
    "undecided": "not known",
}
_RESOURCE_NAMES = {"cores": "cores", "mem": "memory", "gpus": "GPUs"}
REASONS = {
    "code": "uses a value of the job in a way that could not be followed",
    "input": "looks at the inputs one by one, and only their total size is varied",
    "chance": "decides by chance",
    "live": "needs a live system",
    "paths": f"There are more than {MOST_PATHS:,} paths, and only that many were tried",
    "attempts": f"Jobs can be resubmitted more often than the {MOST_ATTEMPTS} attempts that were tried",
    "stopped": "ran out of time or memory, or ended the engine",
    "version": "This version of TPV cannot be looked into, so only examples were tried",
}


def why_incomplete(unfollowed: Unfollowed) -> str:
    reason = REASONS[unfollowed.why]
    return f"{reason}." if reason[0].isupper() else f"{unfollowed.place or 'Code'} {reason}."


def amount_in_words(resource: str, amount: Any) -> str:
    if amount == NOT_KNOWN:
        return f"{_RESOURCE_NAMES[resource]} {NOT_KNOWN}"
    unit = {"cores": "core", "mem": "GB", "gpus": "GPU"}[resource]
    return f"{in_words(amount)} {unit}{'s' if resource != 'mem' and amount != 1 else ''}"


def _resources(amounts: dict[str, Any]) -> str:
    return ", ".join(amount_in_words(name, amounts[name]) for name in RESOURCES if amounts.get(name))


class Line(NamedTuple):
    """What a row's jobs get on some of its destinations."""

    amounts: dict[str, Any]
    container: Container | None = None
    places: Sequence[str] = ()
    instead: str = ""  # what happens, if they do not run


def lines_of(row: Row) -> list[Line]:
    """Return a line for each thing that the job can get, with the destinations that give it."""
    if row.outcome != "scheduled" and not any(grant.outcome == "scheduled" and grant.is_possible for grant in row.gets):
        message = " ".join((row.message or "").split())
        return [Line(row.asks, instead=f"{WITHOUT_A_PLACE[row.outcome]}{f': {message}' if message else ''}")]
    lines: dict[object, Line] = {}
    for grant in (grant for grant in row.gets if grant.is_possible):
        if grant.passes_on or grant.outcome != "scheduled":
            line = Line({}, instead="passes it on" if grant.passes_on else WITHOUT_A_PLACE[grant.outcome])
        else:
            line = Line({name: getattr(grant, name) for name in RESOURCES}, container_of(grant.params))
        key = (_resources(line.amounts), line.container, line.instead)
        lines[key] = line._replace(places=[*lines.get(key, line).places, grant.destination])
    return list(lines.values())


def gets_and_where(row: Row) -> list[tuple[str, str]]:
    return [
        (line.instead or _resources(line.amounts), either(line.places))
        if line.places
        else (_resources(line.amounts), line.instead)
        for line in lines_of(row)
    ]


def answers(rows: Sequence[Row]) -> list[list[tuple[str, str]]]:
    """Return the lines of each row. Neighbours in size that would read alike also name the candidates that lose."""
    said = list(map(gets_and_where, rows))
    twins = {
        twin
        for place, (one, other) in enumerate(pairwise(rows))
        if one.to_gb == other.from_gb and said[place] == said[place + 1]
        for twin in (place, place + 1)
    }
    for place in twins:
        if behind := rows[place].behind:
            gets, where = said[place][-1]
            said[place][-1] = gets, f"{where}, ahead of {listed(behind, 3)}"
    return said


def either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def as_text(tables: Iterable[ToolTable], with_folded: bool, places: Places | None = None) -> Iterator[str]:
    """Yield the text of each table. The kinds of tools that read like "any other tool" are only named, at the end."""
    usual: list[str] = []
    alike = []
    for table in tables:
        body = list(_lines(table, True, places))[1:] if table.name.startswith("any other ") else None
        if body == usual:
            alike.append(table.name)
            continue
        if body and table.name == "any other tool":
            usual = body
        yield outline.as_text(("quote", line) for line in _lines(table, with_folded, places))
    if alike:
        yield f"These have the same rows as any other tool: {listed(alike)}.\n"


def _when(row: Row) -> str:
    return row.when.replace("`", "") + (" *" if row.unfollowed else "")


def _lines(table: ToolTable, with_folded: bool, places: Places | None) -> Iterator[str]:
    is_made_up = table.name.startswith(("any other ", OF_A_KEY))
    yield table.name if table.name == table.id or is_made_up else f"{table.name}  ({table.id})"
    shown = [row for row in table.rows if with_folded or not row.is_folded]
    cells = [
        ("" if place else _when(row), *line)
        for row, lines in zip(shown, answers(shown), strict=True)
        for place, line in enumerate(lines)
    ]
    yield from (f"  {line}" for line in outline.aligned([("When", "Gets", "Where"), *cells]))
    folded = [] if with_folded else [row for row in table.rows if row.is_folded]
    counts = [(kind, len(list(rows))) for kind, rows in groupby(folded, lambda row: row.kind)]
    if counts:
        names = {"rare": "rare cases", "named": "named accounts"}
        said = " and ".join(f"{count} row{'s' * (count > 1)} for {names[kind]}" for kind, count in counts)
        yield f"  Not shown: {said}. --all-rows shows them."
    for unfollowed in table.unfollowed:
        yield f"  Not complete: {outline.placed(why_incomplete(unfollowed), places)}"
    if any(row.unfollowed for row in shown):
        yield "  * The row holds for its example. Other such jobs may get other answers."
