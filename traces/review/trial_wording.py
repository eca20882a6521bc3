"""Sentences about what a review did not try, and about what changes for each tool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from traces.documents.base import RESOURCES
from traces.documents.changes import ConfigChange
from traces.review.documents import EFFECTS, Effect, Tally
from traces.review.tool_changes import Span, ToolChange
from traces.review.untried import Untried
from traces.text.marks import code
from traces.text.wording import amount, at, capitalized, count, listed, number, quoted, shown


def shortfall(untried: Untried, change: ConfigChange, subject: str) -> str:
    """`subject` names the entry or rule."""
    where = at(untried) if change.action != "removed" else ""
    field = next((field for field in change.fields if field.field == untried.field), None)
    match untried.shortfall:
        case "not_met":
            return f"No job got to {subject}{where}."
        case "undecided":
            return f"Only undecided jobs got to {subject}{where}."
        case "no_recorded_answer":
            return f"What {subject}{where} does is not known for the jobs whose recorded answers no longer hold."
        case "never_true" | "never_false":
            return f"The condition of {subject}{where} was {untried.shortfall.replace('_', ' ')}."
        case "same_truth" if untried.condition:
            return (
                f"`{untried.field}` of {subject}{where} is read by a condition{at(untried.condition)}, "
                "which came out the same on both sides for every job."
            )
        case "same_truth":
            return f"The old and the new condition of {subject}{where} agreed on every job."
        case "not_between" if field:
            values = " to ".join("none" if value is None else shown(value) for value in (field.before, field.after))
            return (
                f"`{field.field}` of {subject}{where} goes from {values}, and no job was held by just one of the two."
            )
    what = f"{_field_name(untried.field)} of {subject}" if untried.field else subject
    return f"{capitalized(what)}{where} applied and changed no answer, but might for other jobs."


def _field_name(field: str) -> str:
    return f"the tag `{field.removeprefix('tags.')}`" if field.startswith("tags.") else code(field)


def places(untried: Sequence[Untried]) -> str:
    """For a headline."""
    changes = len({shortfall.change for shortfall in untried})
    lines = listed(dict.fromkeys(shortfall.place for shortfall in untried if shortfall.file), 2)
    return f"{count(changes, 'change')} not fully tried" + (f" ({lines})" if lines else "")


@dataclass
class ToolRow:
    """Tools whose jobs change alike."""

    tools: list[str]
    effect: Effect
    changes: list[str]
    jobs: int = 0
    probes: int = 0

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


def tool_rows(tally: Tally, fallback: Callable[[Effect], str]) -> list[ToolRow]:
    """Worst first. `fallback` words an effect that shows in no value, such as another draw among equals."""
    rows: dict[tuple[object, ...], ToolRow] = {}
    for name, change in sorted(tally.tools.items(), key=lambda item: (-item[1].jobs, item[0].lower())):
        effect = next(effect for effect in EFFECTS if change.effects[effect])
        changes = list(_changes(change)) or [fallback(effect)]
        row = rows.setdefault((effect, *changes), ToolRow([], effect, changes))
        row.tools.append(name)
        row.jobs += change.jobs
        row.probes += change.probes
    return sorted(rows.values(), key=lambda row: (EFFECTS.index(row.effect), -row.jobs, -len(row.tools)))
