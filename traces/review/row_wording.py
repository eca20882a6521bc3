"""Sentences about what changes for each tool, and about what a review could not look at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from traces.documents.answers import Unfollowed
from traces.documents.base import RESOURCES
from traces.engine.regions import NOT_KNOWN
from traces.review.documents import Review
from traces.review.row_changes import EFFECTS, AmountChange, ChangedRow, ChangedTools, Effect
from traces.review.tool_changes import Span, ToolChange
from traces.review.untried import Untried
from traces.table import report
from traces.table.amounts import at_size, in_words
from traces.table.cases import ANY_JOB, ORDINARY_JOB
from traces.table.tools import OF_A_KEY
from traces.text.marks import code
from traces.text.wording import amount, capitalized, count, listed, number, quoted

EFFECT_WORDS = {
    "broken": "would no longer run",
    "too_small": "would run out of memory",
    "outcome": "would have another outcome",
    "moved": "would move",
    "resources": "would get other resources",
    "choices": "would have another choice or order of destinations",
    "settings": "would get other params or env",
    "fixed": "would run again",
    "undecided": "cannot be decided on one side",
}
_OUTCOMES = {
    "scheduled": "would run",
    "deferred": "would wait",
    "refused": "would be refused",
    "unplaced": "would have nowhere to run",
    "error": "would crash in TPV",
    "undecided": "cannot be decided",
}
ANY_OTHER_TOOL = "any other tool"
_SHORTFALLS = {
    "missing": "Not known for every job of {tools}: the new code crashes if {field} is not given, and some jobs may "
    "lack it.",
    "assumed": "Every job of {tools} is taken to have {field}. The new code crashes on one that does not.",
    "may_crash": "Whether jobs of {tools} still run is not known: {place} is live code that may crash.",
    "sample": "The key {field} was tried on a sample. A tool that other keys or rules name too may fare otherwise, "
    "which a list of the site's tools would show.",
    "overlap": "A tool that matches both {field} and {tools} would no longer run. A list of "
    "the site's tools would show whether there is one.",
    "abstract": "The entry {field} is abstract, so TPV may refuse a name that starts so. Not all of those are known.",
    "module": "Whether Galaxy still finds TPV is not known, because of the `rules_module` at {place}.",
    "amount": "What {place} gives {tools} is not known, and with {field} the jobs would no longer run.",
    "requirement": "Jobs of {tools} would no longer run if the tool's own file asked for {field}, which is not known.",
    "runner": "Jobs that are routed to {place} count as scheduled, but Galaxy has no runner to start them.",
    "resubmit": "Whether resubmitted jobs still run is not known, because of {place}.",
}


def _tool_name(name: str) -> str:
    if name.startswith(OF_A_KEY):
        return OF_A_KEY + code(name.removeprefix(OF_A_KEY))
    return name if name.startswith("any other ") else code(name)


def tool_names(tools: Sequence[str], most: int = 3) -> str:
    names = list(map(_tool_name, tools))
    names.sort(key=lambda name: name.startswith("any other "))
    # It stands for every tool without an entry, so it must not be counted as one.
    last = [name for name in names if name == ANY_OTHER_TOOL]
    names = [name for name in names if name not in last]
    if len(names) > most + 1:
        names[most:] = [count(len(names) - most, "more tool")]
    return listed([*names, *last])


def _amount(resource: str, value: Any) -> str:
    return f"no {resource}" if value is None else report.amount_in_words(resource, value)


def _on(destinations: Sequence[str]) -> str:
    return f" on {quoted(destinations, 2)}" if destinations else ""


def _with_range(resource: str, value: Any, row: ChangedRow) -> str:
    """A formula comes with its values at the ends of the row's sizes."""
    said = _amount(resource, value)
    if not (isinstance(value, str) and row.to_gb):
        return said
    # The ends themselves may belong to the next row.
    low, high = (at_size(value, size) for size in (row.from_gb + 1e-9, row.to_gb - 1e-9))
    return said if low is None or high is None else f"{said} ({number(round(low, 1))} to {number(round(high, 1))})"


def _one_of(destinations: Sequence[str]) -> str:
    return (
        report.either(list(map(code, destinations))) if len(destinations) < 5 else f"one of {quoted(destinations, 3)}"
    )


def _before_and_after(change: AmountChange) -> str:
    was, now = (_amount(change.resource, amount) for amount in (change.before, change.after))
    if NOT_KNOWN in (change.before, change.after):
        return now if was == now else f"{was} → {now}"
    return f"{in_words(change.before)} → {now}"


def what_changes(row: ChangedRow, fields: Sequence[str] = ()) -> str:
    """`fields` are the params and variables that differ for the row's example."""
    amounts = (_before_and_after(one) + _on(one.on) for one in row.amounts)
    return "; ".join([*amounts, *_other_changes(row, fields)]) or "is refused with another message"


def _before(row: ChangedRow) -> str:
    return "" if row.before == "scheduled" else f" (before: {report.WITHOUT_A_PLACE[row.before]})"


def _other_changes(row: ChangedRow, fields: Sequence[str]) -> list[str]:
    if row.before != row.after:
        return [_OUTCOMES[row.after] + _before(row)]
    parts = ["has nowhere to run on either side"] if row.stays_unplaced else []
    if row.effect == "moved" and row.lost and row.gained:
        parts.append(f"moves from {_one_of(row.lost)} to {_one_of(row.gained)}")
    else:
        parts += [f"{verb} {quoted(names, 3)}" for verb, names in (("loses", row.lost), ("gains", row.gained)) if names]
    if row.has_other_order:
        parts.append("its candidates may be ranked otherwise")
    if row.has_other_settings and (fields or not row.amounts):  # or they only repeat the amounts
        parts.append(f"other {quoted(fields, 3)}" if fields else "other params or env")
    return parts


class Grid(NamedTuple):
    """Changed rows under one set of columns. Each group of tools comes with its rows' cells."""

    columns: list[str]
    groups: list[tuple[ChangedTools, list[dict[str, str]]]]

    @property
    def has_amounts(self) -> bool:
        return "Before" in self.columns


def _has_amounts(group: ChangedTools) -> bool:
    return any(row.amounts for row in group.rows)


def grids(review: Review, groups: Sequence[ChangedTools]) -> Iterator[Grid]:
    """Yield the groups, worst first. Changed resources have a column before and a column after."""
    in_order = sorted(groups, key=lambda group: (group.place_in_review[:-1], _has_amounts(group)))
    for has_amounts, alike in groupby(in_order, _has_amounts):
        found = [(group, [line for row in group.rows for line in _lines(review, group, row)]) for group in alike]
        used = ["When", "Before", "After", "Also"] if has_amounts else ["When", "What changes"]
        columns = [name for name in used if any(row[name] for _, rows in found for row in rows)]
        columns += ["Recorded jobs"] if review.tally.recorded.total else []
        yield Grid(columns, [(group, [{name: row[name] for name in columns} for row in rows]) for group, rows in found])


def _lines(review: Review, group: ChangedTools, row: ChangedRow) -> Iterator[dict[str, str]]:
    """Yield a line's cells for each set of destinations on which the amounts change alike."""
    fields = changed_fields(review, group)
    places: dict[str, list[AmountChange]] = {}
    for change in row.amounts:
        places.setdefault(_on(change.on), []).append(change)
    recorded = f"{row.jobs:,}" if row.can_be_counted else "not known"
    for place, (on, changes) in enumerate((places or {"": []}).items()):
        yield {
            "When": f"{row.when},{on}" if on else row.when,
            "What changes": what_changes(row, fields),
            "Before": ", ".join(_with_range(one.resource, one.before, row) for one in changes),
            "After": ", ".join(_with_range(one.resource, one.after, row) for one in changes),
            "Also": "" if place else "; ".join(_other_changes(row, fields)),
            "Recorded jobs": "" if place else recorded,
        }


def _accounts(group: ChangedTools, most: int) -> str:
    kind = f"the test account{'s' * (len(group.accounts) > 1)} " if group.are_test_accounts else ""
    return kind + quoted(group.accounts, most)


def _when(row: ChangedRow) -> str:
    """Return the row's conditions as the end of a sentence."""
    if row.when == ORDINARY_JOB:
        return f", for {row.when}"
    if row.when.startswith(("input", "no input")):
        return f", with {row.when}"
    return f", {row.when}".removeprefix(f", {ANY_JOB}")


def headline(worst: ChangedTools, tools: dict[Effect, int], of_any_other: Sequence[Effect]) -> list[str]:
    """Name the tools of the worst group with what happens to them and when, and count the others."""
    row, *others = worst.rows
    names = tool_names(worst.tools, 1)
    when = f", as {_accounts(worst, 2)}" if worst.accounts else _when(row)
    more = f", and in {count(len(others), 'more case')}" if others else ""
    if len({one.after for one in worst.rows}) == 1 and row.before != row.after and worst.effect != "fixed":
        lead = f"{names} {_OUTCOMES[row.after]}{when}{more}{_before(row)}"
    elif worst.effect == "resources" and not worst.accounts:
        more = f", and other changes in {count(len(others), 'more case')}" if others else ""
        lead = f"{names}{when}: {what_changes(row)}{more}"
    elif all(one.before == one.after == "refused" for one in worst.rows):
        lead = f"{names} would be refused with another message{when}{more}"
    else:
        lead = f"{names} {EFFECT_WORDS[worst.effect]}{when}{more}"
    parts = [capitalized(lead)]
    for effect, total in tools.items():
        told = worst.tools if effect == worst.effect else []
        who = [ANY_OTHER_TOOL] if effect in of_any_other and ANY_OTHER_TOOL not in told else []
        rest = total - len(told) - len(who)
        if rest > 0:
            who.insert(0, count(rest, "more tool" if told else "tool"))
        if who:
            parts.append(f"{listed(who)} {EFFECT_WORDS[effect]}")
    return parts


def changed_fields(review: Review, group: ChangedTools) -> list[str]:
    change = review.tally.tools.get(group.tools[0])
    return sorted(change.fields, key=lambda name: name.startswith("env")) if change else []


def of_accounts(group: ChangedTools) -> str:
    row = group.rows[0]
    listing = " The site lists them as test accounts." if group.are_test_accounts else ""
    effect = EFFECT_WORDS["broken" if group.are_test_accounts else group.effect]
    when = "" if row.when.startswith("as ") and ", " not in row.when else _when(row)
    example = f"For example {tool_names(group.tools[:1])}{when}: {what_changes(row)}."
    return f"As {quoted(group.accounts, 3)}, jobs of {tool_names(group.tools, 2)} {effect}. {example}{listing}"


def broken_accounts(groups: Sequence[ChangedTools]) -> list[str]:
    """Return the named accounts whose jobs break while nobody else's of those tools do."""
    return sorted({account for group in groups if group.effect == "broken" for account in group.accounts})


def untried_line(untried: Untried, subject: str | None) -> str:
    """`subject` names the change that it belongs to."""
    if sentence := _SHORTFALLS.get(untried.shortfall):
        field = code(untried.field) if untried.field else "some amounts"
        return sentence.format(tools=tool_names(untried.tools), place=untried.place, field=field)
    if untried.shortfall not in report.REASONS:
        return f"{capitalized(subject or 'A change')} was not fully tried."
    why = report.why_incomplete(Unfollowed.model_validate(dict(untried.location) | {"why": untried.shortfall}))
    return f"Not known for every job of {tool_names(untried.tools)}: {why}" if untried.tools else why


def untried_in_short(untried: Sequence[Untried]) -> str:
    lines = listed(dict.fromkeys(shortfall.place for shortfall in untried if shortfall.file), 2)
    return "not all could be tried" + (f" ({lines})" if lines else "")


@dataclass
class ToolRow:
    """Tools whose jobs change alike."""

    tools: list[str]
    effect: Effect
    changes: list[str]
    jobs: int = 0

    @property
    def is_bad(self) -> bool:
        return self.effect in ("broken", "too_small")


def _span(resource: str, span: Span) -> str:
    before, after = ("–".join(dict.fromkeys(map(number, ends))) for ends in (span.before, span.after))
    unit = amount(resource, 2).partition(" ")[2]
    return f"{before} → {after} {unit}" if before != after else f"other {'memory' if resource == 'mem' else unit}"


def _changes(change: ToolChange) -> Iterator[str]:
    yield from (f"{before} → {' or '.join(afters)}" for before, afters in change.outcomes.items())
    yield from (_span(name, change.resources[name]) for name in RESOURCES if name in change.resources)
    if change.effects["too_small"]:
        yield f"{change.effects['too_small']:,} would run out of memory"
    if change.lost:
        yield f"loses {quoted(change.lost, 3)}"
    if change.gained:
        yield f"gains {quoted(change.gained, 3)}"
    if change.fields:
        yield f"other {quoted(sorted(change.fields, key=lambda name: name.startswith('env')), 3)}"


def tool_rows(review: Review) -> list[ToolRow]:
    """Return a row for each effect of each set of tools, worst first."""
    rows: dict[tuple[object, ...], ToolRow] = {}
    for name, whole in sorted(review.tally.tools.items(), key=lambda item: (-item[1].jobs, item[0].lower())):
        for change in whole.by_effect.values() or ([] if review.rows else [whole]):
            effect = next(effect for effect in EFFECTS if change.effects[effect])
            changes = list(_changes(change)) or [EFFECT_WORDS[effect]]
            row = rows.setdefault((effect, *changes), ToolRow([], effect, changes))
            row.tools.append(name)
            row.jobs += change.jobs
    return sorted(rows.values(), key=lambda row: (EFFECTS.index(row.effect), -row.jobs, -len(row.tools)))
