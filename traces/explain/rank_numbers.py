"""Of all that rank code assigned and logged in Galaxy, what is about one destination."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from traces.documents.trace import RecordedBlock, Trace


class Numbers(NamedTuple):
    assigned: dict[str, Any]  # by variable; None where that has other destinations and not this one
    logged: list[str]


def rank_block(trace: Trace) -> RecordedBlock | None:
    return next((block for block in trace.recorded_blocks if block.field == "rank"), None)


def by_candidate(trace: Trace) -> dict[str, Numbers]:
    """Return the numbers of each candidate, or nothing if the record kept none."""
    if not (block := rank_block(trace)):
        return {}
    destinations = {verdict.id for verdict in trace.destinations}
    tables = dict(_tables(block.assigned, destinations))
    named = [(line.text, set(re.findall(r"[\w.+-]*\w", line.text)) & set(trace.candidates)) for line in block.log]
    numbers = {
        candidate: Numbers(
            assigned={name: table.get(candidate) for name, table in tables.items()},
            logged=list(dict.fromkeys(text for text, names in named if names == {candidate})),
        )
        for candidate in trace.candidates
    }
    return numbers if any(any(by_key) for by_key in numbers.values()) else {}


def _tables(assigned: dict[str, Any], destinations: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Return mappings by destination, and lists of rows that start with one."""
    for name, value in assigned.items():
        if isinstance(value, dict) and destinations.intersection(value):
            yield name, value
        elif isinstance(value, list) and all(isinstance(row, list) and row[1:] for row in value):
            rows: dict[str, list[Any]] = {}
            for first, *rest in value:
                rows.setdefault(str(first), []).append(rest if rest[1:] else rest[0])
            if destinations.intersection(rows):
                yield name, {key: figures if figures[1:] else figures[0] for key, figures in rows.items()}
