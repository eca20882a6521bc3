"""Rules that never match, and caps that never apply."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

from traces.config import reading
from traces.documents.base import RESOURCES, Location, Number
from traces.documents.config import MATCHED_KINDS, Config, Definition, Setting
from traces.documents.findings import Explanation, Finding, Mistake
from traces.lint import places
from traces.text.wording import amount

# Lint's tables hold these fixed, or make them up, so a condition that reads them may match after all.
_NOT_VARIED = re.compile(
    r"\b(entity|self|mapper|resource_params|job_wrapper)\b|preferences|\btool\.|\bjob\.(tool_|state|destination)"
)


class RuleNeverMatches(Mistake, code="rule-never-matches"):
    condition: str
    refusal: Location | None  # a rule that refuses some of the tool's jobs

    def explain(self) -> Explanation:
        refusal = f" The rule at {self.refusal.place} refuses jobs before later rules run." if self.refusal else ""
        return Explanation(
            f"No job that gets to this rule meets `{self.condition}`.{refusal}",
            "Correct the conditions, or take the rule out.",
        )


class CapNeverApplies(Mistake, code="cap-never-applies"):
    resource: str
    cap: Number
    cause: Literal["zero", "limit", "replaced"]
    other: Setting | None = None

    def explain(self) -> Explanation:
        cap = f"`max_{self.resource}: {self.cap}`"
        other = self.other.place if self.other else ""
        if self.cause == "zero":
            return Explanation(f"TPV takes {cap} for no cap at all.", f"Set `{self.resource}: 0` in a rule.")
        if self.cause == "limit":
            return Explanation(
                f"{cap} never applies, since the destination turns larger jobs away before that ({other}).",
                f"To cut larger jobs down to {amount(self.resource, self.cap)}, raise `max_accepted_{self.resource}`.",
            )
        return Explanation(
            f"{cap} never limits a job: every destination replaces it with a higher cap, as at {other}.",
            f"Give the destinations `max_accepted_{self.resource}` instead, or set `{self.resource}` here.",
        )


def unmatched_rules(
    config: Config, explored: Collection[str], matched: Collection[int]
) -> Iterator[tuple[str, Definition]]:
    """Yield the rules that no path met. `explored` are the keys of the tools whose tables are complete."""
    varying = config.uses("context", "roles", "users").keys()
    unexplored = {
        index
        for entry in config.of_kind("tools")
        if entry.key not in explored and (not entry.abstract or config.is_default(entry))
        for rule in config.rules_of(entry)
        for index in rule.layers
    }
    for key in explored:
        for rule in config.rules_of(config.by_key["tools", key]):
            last = config.last(rule)
            code = str(last.fields["if"].value).strip()
            is_sure = not (_NOT_VARIED.search(code) or varying & reading.free_names(code).keys())
            is_switch = not reading.free_names(code).keys() & {"input_size", "job", "user", "tool"}
            is_tried = rule.layers[-1] not in unexplored and "execute" not in config.setters(rule)
            if is_tried and is_sure and not is_switch and rule.layers[-1] not in matched:
                yield key, last


def never_matches(rule: Definition, refusal: Definition | None) -> Finding:
    condition = str(rule.fields["if"].value).strip().splitlines()[-1].strip()[:100]
    mistake = RuleNeverMatches(condition=condition, refusal=refusal.location if refusal else None)
    return mistake.finding(rule.at("if"), places.identity(rule))


def check(config: Config) -> Iterator[Finding]:
    """Find void caps. A destination's limits choose its jobs, and only then does its cap replace the job's own."""
    destinations = [config.setters(entry) for entry in config.destinations]
    for definition in config.definitions:
        for resource in RESOURCES:
            cap = definition.fields.get(field := f"max_{resource}")
            if cap and _is_number(cap.value) and (mistake := _void_cap(definition, resource, cap.value, destinations)):
                yield mistake.finding(definition.at(field), places.identity(definition), field)


def _void_cap(
    definition: Definition, resource: str, cap: Number, destinations: list[dict[str, Definition]]
) -> CapNeverApplies | None:
    field, limit = f"max_{resource}", f"max_accepted_{resource}"
    if definition.kind not in MATCHED_KINDS:
        heirs = [fields for fields in destinations if fields.get(field) is definition]
        limits = [fields[limit].setting(limit) for fields in heirs if limit in fields and resource not in fields]
        # Sites write a cap that equals its limit for symmetry, and it misleads no one.
        is_void = bool(heirs) and len(limits) == len(heirs) and all(each.value < cap for each in limits)
        return CapNeverApplies(resource=resource, cap=cap, cause="limit", other=limits[0]) if is_void else None
    if cap == 0:
        return CapNeverApplies(resource=resource, cap=cap, cause="zero")
    theirs = [fields[field].setting(field) for fields in destinations if field in fields]
    is_void = bool(theirs) and sum(_is_number(each.value) and each.value > cap for each in theirs) == len(destinations)
    return CapNeverApplies(resource=resource, cap=cap, cause="replaced", other=theirs[0]) if is_void else None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)
