"""Rules that go by input size alone, and the sizes that fall between them."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

from traces.config import reading
from traces.config.mentions import context_of
from traces.documents.base import RESOURCES, Document, Location
from traces.documents.config import MATCHED_KINDS, Config, Entry, Rule
from traces.documents.findings import Explanation, Finding, Mistake
from traces.lint import places
from traces.text.wording import amount, listed, shown


class Oddity(Document):
    """What the jobs in a gap get, beside what slightly larger or smaller ones get."""

    field: str
    beside: Literal["larger", "smaller", "both"]
    own: Any = None
    theirs: Any = None


class GapBetweenRules(Mistake, code="gap-between-rules"):
    low: float
    high: float
    below: str
    below_at: Location
    above: str
    oddities: list[Oddity]

    def explain(self) -> Explanation:
        return Explanation(
            f"From {self.low:g} to {self.high:g} GB of input, neither `{self.below}` ({self.below_at.place}) nor "
            f"`{self.above}` matches, so a job gets the entry's own values: {listed(map(_oddity, self.oddities))}.",
            f"Let this rule start at {self.low:g}, or let `{self.below}` end at {self.high:g}.",
        )


def _oddity(oddity: Oddity) -> str:
    if oddity.beside == "both":
        return f"not the `{oddity.field}` that both rules set"
    return f"{amount(oddity.field, oddity.own)} where {oddity.beside} jobs get {shown(oddity.theirs)}"


@dataclass(frozen=True)
class Span:
    """A range of sizes in GB. Whether an end belongs to it is left open, since no job has just that size."""

    low: float = 0
    high: float = math.inf

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), min(self.high, other.high))

    def __bool__(self) -> bool:
        return self.low < self.high


def span_of(condition: Any, context: dict[str, Any]) -> Span | None:
    """Return the sizes for which a condition holds, or None if it tests anything else."""
    block = reading.Block(str(condition), context)
    match block.nodes[:1]:
        case [ast.Module(body=[ast.Expr(value=test)])]:
            return _span(test, block)
    return None


def _span(test: ast.expr, block: reading.Block) -> Span | None:
    match test:
        case ast.Constant(value=bool() as holds):
            return Span() if holds else Span(0, 0)
        case ast.BoolOp(op=ast.And(), values=tests):
            parts = [_span(part, block) for part in tests]
        case ast.Compare(left=left, ops=signs, comparators=sides):
            parts = [_side(*pair, block) for pair in zip([left, *sides], signs, sides, strict=False)]
        case _:
            return None
    known = [part for part in parts if part is not None]
    return reduce(Span.__and__, known) if len(known) == len(parts) else None


def _side(left: ast.expr, sign: ast.cmpop, right: ast.expr, block: reading.Block) -> Span | None:
    if isinstance(sign, ast.Gt | ast.GtE):
        left, right = right, left
    elif not isinstance(sign, ast.Lt | ast.LtE):
        return None
    if getattr(left, "id", "") == "input_size" and isinstance(high := block.value(right), int | float):
        return Span(high=high)
    if getattr(right, "id", "") == "input_size" and isinstance(low := block.value(left), int | float):
        return Span(low=low)
    return None


def check(config: Config) -> Iterator[Finding]:
    for entry in config.of_kind(*MATCHED_KINDS):
        if not entry.abstract and len(entry.rules) > 1:
            yield from gaps(config, entry)


def gaps(config: Config, entry: Entry, size_gb: float | None = None) -> Iterator[Finding]:
    """Find gaps whose jobs get what neither side suggests. Any other gap is how a middle size is often written."""
    conditions = ((rule, config.last(rule).fields["if"].value) for rule in config.rules_of(entry))
    sized = [(rule, condition) for rule, condition in conditions if "input_size" in str(condition)]
    if len(sized) < 2:
        return
    context = context_of(config, [*filter(None, [config.default_of(entry.kind)]), entry])
    spans = [(rule, span_of(condition, context)) for rule, condition in sized]
    if any(span is None and config.setters(rule).keys() & set(RESOURCES) for rule, span in spans):
        return  # such a rule may fill the gap
    known = [(rule, span) for rule, span in spans if span]
    for below, above, gap in _between(known):
        if size_gb is not None and not gap.low <= size_gb <= gap.high:
            continue
        usual = config.values(entry)
        lower = [rule for rule, span in known if span.high == gap.low]
        upper = [rule for rule, span in known if span.low == gap.high]
        if oddities := list(_oddities(usual, _set_by(config, lower), _set_by(config, upper))):
            mistake = GapBetweenRules(
                low=gap.low,
                high=gap.high,
                below=below.name,
                below_at=config.last(below).location,
                above=above.name,
                oddities=oddities,
            )
            rules = (places.identity(config.last(rule)) for rule in (below, above))
            yield mistake.finding(config.setters(above)["if"].at("if"), *rules)


def _between(spans: list[tuple[Rule, Span]]) -> Iterator[tuple[Rule, Rule, Span]]:
    below = None
    reach = 0.0
    for rule, span in sorted(spans, key=lambda pair: pair[1].low):
        if below and span.low > reach:
            yield below, rule, Span(reach, span.low)
        if span.high > reach:
            below = rule
            reach = span.high


def _set_by(config: Config, rules: list[Rule]) -> dict[str, Any]:
    return {field: value for rule in rules for field, value in config.values(rule).items()}


def _oddities(usual: dict[str, Any], lower: dict[str, Any], upper: dict[str, Any]) -> Iterator[Oddity]:
    for resource in RESOURCES:
        own, small, large = (values.get(resource) for values in (usual, lower, upper))
        if not isinstance(own, int | float):
            continue
        if isinstance(large, int | float) and own > large and not (isinstance(small, int | float) and small >= own):
            yield Oddity(field=resource, beside="larger", own=own, theirs=large)
        elif isinstance(small, int | float) and own < small and not (isinstance(large, int | float) and large <= own):
            yield Oddity(field=resource, beside="smaller", own=own, theirs=small)
    for field, value in lower.items():
        if field.startswith(("tags.", "params.")) and upper.get(field) == value != usual.get(field):
            yield Oddity(field=field, beside="both")
