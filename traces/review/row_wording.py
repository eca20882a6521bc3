"""Sentences about what changes for each tool, and about what a review could not look at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from traces.documents.answers import Unfollowed
from traces.documents.base import RESOURCES
from traces.review.documents import Review
from traces.review.row_changes import EFFECTS, AmountChange, ChangedRow, ChangedTools, Effect
from traces.review.tool_changes import Span, ToolChange
from traces.review.untried import Untried
from traces.table import report
from traces.table.amounts import in_words
from traces.table.cases import ANY_JOB
from traces.text.wording import amount, capitalized, count, listed, number, quoted

EFFECT_WORDS = {
    "broken": "would no longer run",
    "too_small": "would run out of memory",
    "outcome": "would have another outcome",
    "moved": "would move",
    "resources": "would get other resources",
    "choices": "would have other destinations to choose from",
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
_REASONS = ("code", "input", "chance", "live", "paths", "attempts", "stopped", "version")


def tool_names(tools: Sequence[str], most: int = 3) -> str:
    names = [name if name.startswith("any other ") else f"`{name}`" for name in tools]
    names.sort(key=lambda name: name.startswith("any other "))
    return listed(names if len(names) <= most + 1 else [*names[:most], count(len(names) - most, "more tool")])


def _amount_change(change: AmountChange) -> str:
    after = (
        report.amount_in_words(change.resource, change.after) if change.after is not None else f"no {change.resource}"
    )
    return f"{in_words(change.before)} → {after}" + (f" on {quoted(change.on, 2)}" if change.on else "")


def what_changes(row: ChangedRow, fields: Sequence[str] = ()) -> str:
    """`fields` are the params and variables that differ for the row's example."""
    if row.before != row.after:
        return _OUTCOMES[row.after] if row.before == "scheduled" else f"{_OUTCOMES[row.after]}, and was {row.before}"
    parts = list(map(_amount_change, row.amounts))
    parts += [f"{verb} {quoted(names, 3)}" for verb, names in (("loses", row.lost), ("gains", row.gained)) if names]
    if row.has_other_order:
        parts.append("its candidates may be ranked otherwise")
    if row.has_other_settings and (fields or not row.amounts):  # or they only repeat the amounts
        parts.append(f"other {quoted(fields, 3)}" if fields else "other params or env")
    return "; ".join(parts) or "is refused with another message"


def headline(worst: ChangedTools, tools: dict[Effect, int]) -> list[str]:
    """Name the tools of the worst group with what happens to them, and count the others."""
    row = worst.rows[0]
    names = capitalized(tool_names(worst.tools, 1))
    is_one_case = len(worst.rows) == 1 and not worst.accounts
    when = f", {row.when}".removeprefix(f", {ANY_JOB}") if is_one_case else ""
    when += f", as {quoted(worst.accounts, 2)}" if worst.accounts else ""
    if len({one.after for one in worst.rows}) == 1 and row.before != row.after and worst.effect != "fixed":
        lead = f"{names} {_OUTCOMES[row.after]}{when}"
    elif is_one_case and worst.effect == "resources":
        lead = f"{names}: {what_changes(row)}{when}"
    else:
        lead = f"{names} {EFFECT_WORDS[worst.effect]}{when}"
    rest = tools | {worst.effect: tools.get(worst.effect, 0) - len(worst.tools)}
    nouns = {effect: "more tool" if effect == worst.effect else "tool" for effect in rest}
    return [lead, *(f"{count(tools, nouns[effect])} {EFFECT_WORDS[effect]}" for effect, tools in rest.items() if tools)]


def changed_fields(review: Review, group: ChangedTools) -> list[str]:
    change = review.tally.tools.get(group.tools[0])
    return sorted(change.fields, key=lambda name: name.startswith("env")) if change else []


def of_accounts(group: ChangedTools) -> str:
    row = group.rows[0]
    listing = " The site lists them as test accounts." if group.are_test_accounts else ""
    example = f"For example {tool_names(group.tools[:1])}, {row.when}: {what_changes(row)}."
    return (
        f"As {quoted(group.accounts, 3)}, {tool_names(group.tools, 2)} {EFFECT_WORDS[group.effect]}. {example}{listing}"
    )


def accounts_to_list(review: Review) -> list[str]:
    """Return the named accounts whose jobs break while nobody else's of those tools do."""
    return sorted({account for group in review.rows if group.effect == "broken" for account in group.accounts})


def untried_line(untried: Untried, subject: str | None) -> str:
    """`subject` names the change that it belongs to."""
    if untried.shortfall not in _REASONS:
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
