"""Sentences about what the recorder kept."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from traces.documents.records import Cause, Decided
from traces.documents.trace import Trace
from traces.explain import rank_numbers
from traces.text.marks import code
from traces.text.wording import at, capitalized, count, listed, number, quoted, resources

_OUTCOMES = {
    "deferred": "TPV told it to wait",
    "refused": "TPV refused it",
    "unplaced": "No destination took it",
    "error": "The config crashed",
}
FAILURES = {"refused": "refused", "unplaced": "no destination", "error": "crashed", "unclear": "never placed"}


def decided(result: Decided) -> str:
    if result.outcome != "scheduled":
        return _OUTCOMES[result.outcome]
    return " · ".join(filter(None, [f"Scheduled on {code(result.destination or '')}", resources(result)]))


def duration(span: timedelta) -> str:
    minutes, seconds = divmod(max(round(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if minutes else f"{seconds} s"


def cause(found: Cause) -> str:
    match found.kind:
        case "rule":
            return f"The rule {code(found.name)}" if found.name else "A rule without an id"
        case "pool":
            return f"The pool {code(found.name)}"
        case "code":
            return "The code"
        case "tool":
            return f"Jobs of {code(found.name)}"
    return "Cause not known, as the replay is not exact"


def compact(value: Any) -> str:
    """Return nested numbers on one line."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {_nested(item)}" for key, item in value.items()) or "{}"
    if isinstance(value, list):
        return ", ".join(map(_nested, value)) or "[]"
    return number(value)


def _nested(value: Any) -> str:
    return f"({compact(value)})" if isinstance(value, dict | list) else compact(value)


def ranking(trace: Trace) -> str:
    """Say how the candidates were ranked in Galaxy, or nothing if the record has nothing to add."""
    rank_code = f"Rank code{at(trace.rank.code if trace.rank else None)}"
    if trace.order_unknown:
        return f"Which of them would take the job is not known. {trace.order_unknown}"
    block = rank_numbers.rank_block(trace)
    if trace.production and trace.exact and trace.ranking:
        first, *rest = dict.fromkeys(trace.ranking)
        ahead = f", ahead of {quoted(rest, 3)}" if rest else ""
        drew = " It draws random numbers, and this is how they fell." if block and block.is_by_chance else ""
        return f"{rank_code} put `{first}` first{ahead}.{drew}"
    if block and block.is_narrowed:
        return "They are assumed to keep the order that rank code gave them in Galaxy, among more candidates."
    return f"{rank_code} gave this order in Galaxy, and is given the same here." if block and block.is_live else ""


def why_inexact(trace: Trace) -> list[str]:
    assert trace.production
    production = trace.production
    lines = []
    if production.differing:
        lines.append(f"The replay differs from what Galaxy got in its {listed(production.differing)}.")
    if production.unanswered:
        lines.append(f"It ran {count(production.unanswered, 'block')} of code that the record has no answer for.")
    if production.unused:
        lines.append(f"It did not use {count(production.unused, 'recorded answer')}.")
    if production.tpv_version != trace.tpv_version:
        lines.append(f"Galaxy ran TPV {production.tpv_version}, and the replay ran {trace.tpv_version}.")
    elif production.differing:
        lines.append(
            "Config code may have changed something that the recorder does not follow, or that outlasts a job."
        )
    return lines


def caveats(trace: Trace) -> Iterator[str]:
    if production := trace.production:
        if trace.exact and production.tpv_version != trace.tpv_version:
            yield (
                f"Galaxy ran TPV {production.tpv_version}. The steps are those of {trace.tpv_version}, which gives "
                "the same result and may count tag scores differently."
            )
    elif live := [block for block in trace.recorded_blocks if block.is_live and block.field != "rank"]:
        taken = capitalized(listed(dict.fromkeys(f"`{block.field}`{at(block)}" for block in live), 4))
        yield f"{taken} needed the live world, and took the answer that Galaxy recorded for this job."
