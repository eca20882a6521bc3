"""Words a table's answers, and prints tables as text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from traces.documents.answers import MOST_ATTEMPTS, MOST_PATHS, Unfollowed
from traces.documents.base import RESOURCES
from traces.documents.places import Places
from traces.table.amounts import in_words
from traces.table.documents import Row, ToolTable

_WITHOUT_A_PLACE = {
    "deferred": "waits",
    "refused": "refused",
    "unplaced": "nowhere",
    "error": "crashes",
    "undecided": "not known",
}
_REASONS = {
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
    reason = _REASONS[unfollowed.why]
    return f"{reason}." if reason[0].isupper() else f"{unfollowed.place or 'Code'} {reason}."


def amount_in_words(resource: str, amount: Any) -> str:
    unit = {"cores": "core", "mem": "GB", "gpus": "GPU"}[resource]
    return f"{in_words(amount)} {unit}{'s' if resource != 'mem' and amount != 1 else ''}"


def _resources(amounts: dict[str, Any]) -> str:
    return ", ".join(amount_in_words(name, amounts[name]) for name in RESOURCES if amounts.get(name))


def gets_and_where(row: Row) -> list[tuple[str, str]]:
    """Return a line for each set of resources that the job can get, with the destinations that give it."""
    if row.outcome != "scheduled" and not any(grant.outcome == "scheduled" and grant.is_possible for grant in row.gets):
        message = " ".join((row.message or "").split())
        return [(_resources(row.asks), f"{_WITHOUT_A_PLACE[row.outcome]}{f': {message}' if message else ''}")]
    places: dict[str, list[str]] = {}
    for grant in row.gets:
        if grant.is_possible:
            gets = _resources(dict(grant)) if grant.outcome == "scheduled" else _WITHOUT_A_PLACE[grant.outcome]
            places.setdefault("passes it on" if grant.passes_on else gets, []).append(grant.destination)
    return [(gets, either(names)) for gets, names in places.items()]


def either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def lines(table: ToolTable, with_folded: bool, places: Places | None = None) -> Iterator[str]:
    yield table.name if table.name == table.id or table.name.startswith("any other") else f"{table.name}  ({table.id})"
    shown = [row for row in table.rows if with_folded or not row.is_folded]
    cells = [
        ("" if place else row.when.replace("`", ""), *line)
        for row in shown
        for place, line in enumerate(gets_and_where(row))
    ]
    cells.insert(0, ("When", "Gets", "Where"))
    widths = [max((len(line[column]) for line in cells if len(line[column]) <= 60), default=0) for column in (0, 1)]
    for when, gets, where in cells:
        if len(when) > widths[0]:
            yield f"  {when}"
            when = ""
        yield f"  {when:{widths[0]}}  {gets:{widths[1]}}  {where}"
    folded = [] if with_folded else [row for row in table.rows if row.is_folded]
    counts = [(kind, len(list(rows))) for kind, rows in groupby(folded, lambda row: row.kind)]
    if counts:
        names = {"rare": "rare cases", "named": "named accounts"}
        said = " and ".join(f"{count} row{'s' * (count > 1)} for {names[kind]}" for kind, count in counts)
        yield f"  Not shown: {said}. --all-rows shows them."
    yield from (f"  Not complete: {why_incomplete(unfollowed)}" for unfollowed in table.unfollowed)
