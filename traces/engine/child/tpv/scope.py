"""Tells whether a job meets one of the destinations that a review has found changed."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tpv.core.entities import Destination

from traces.documents.answers import ChangedDestination, Selection
from traces.engine.child.tpv import origins


class _Effect(NamedTuple):
    """What a rule does to a job's tags if it matches."""

    is_unknown: bool  # its code may set some
    named: set[str]
    required: set[str]
    not_required: set[str]


class ChangedDestinations:
    """Each stands here as it is on both sides, with nothing but its tags and limits, so that both sides agree."""

    def __init__(self, changed: list[ChangedDestination]) -> None:
        self._pairs = [(one, _as_entity(one.before), _as_entity(one.after), _changed_tags(one)) for one in changed]
        sides = (side for one in changed for side in (one.before, one.after) if side)
        self._tags = [(set(side.tags.categories), side.tags.require) for side in sides]
        self.tags = {tag for offered, _ in self._tags for tag in offered}
        self._effects: dict[object, _Effect] = {}  # by the rule's definitions

    def are_met_by(self, job: Any, context: dict[str, Any]) -> bool:
        """`job` has been through its rules."""
        if not self._fit_tags(set(job.tpv_tags.require or ()), set(job.tpv_tags.all_tag_values())):
            return False
        request = job.evaluate_resources(dict(context))
        for changed, *sides, tags in self._pairs:
            before, after = (side is not None and side.matches(request, context) for side in sides)
            if before != after or (before and (changed.differs_in_more or tags & {*job.tpv_tags.all_tag_values()})):
                return True
        return False

    def may_be_met_by(self, job: Any, known_result: Callable[[Any], bool | None]) -> bool:
        """Look at a job before its rules, some of whose results are known. Say no only if its tags rule all out."""
        named = set(job.tpv_tags.all_tag_values())
        required = set(job.tpv_tags.require or ())
        for rule in job.rules.values():
            matches = known_result(rule)
            if matches is False:
                continue
            effect = self._effect(rule)
            if effect.is_unknown:
                return True
            named |= effect.named
            required -= effect.not_required
            if matches:
                required |= effect.required
        return self._fit_tags(required, named)

    def are_ruled_out_by(self, job: Any, rule: Any) -> bool:
        """Return whether this rule of the job requires, for good, a tag that each of them lacks."""
        required = self._effect(rule).required
        return bool(required) and self.test_of_required(job.rules.values())(required)

    def test_of_required(self, rules: Iterable[Any]) -> Callable[[set[str]], bool]:
        """Return a test for required tags that rule all of them out, whichever of these rules then match."""
        effects = list(map(self._effect, rules))
        if any(effect.is_unknown for effect in effects):
            return lambda required: False
        lifted = {tag for effect in effects for tag in effect.not_required}
        return lambda required: not any(required - lifted <= offered for offered, _ in self._tags)

    def _fit_tags(self, required: set[str], named: set[str]) -> bool:
        return any(required <= offered and named.issuperset(demanded) for offered, demanded in self._tags)

    def _effect(self, rule: Any) -> _Effect:
        layers = origins.layers(rule)
        if not layers or layers not in self._effects:
            named, required = set(rule.tpv_tags.all_tag_values()), set(rule.tpv_tags.require or ())
            is_unknown = bool(rule.execute) and "tag" in rule.execute.lower()
            takes_effect = not (rule.execute or rule.fail)
            self._effects[layers] = _Effect(is_unknown, named, required if takes_effect else set(), named - required)
        return self._effects[layers]


def _as_entity(side: Selection | None) -> Any:
    return Destination(scheduling=side.tags.model_dump(), **side.limits) if side else None


def _changed_tags(changed: ChangedDestination) -> Any:
    before, after = ({*side.tags.categories.items()} if side else set() for side in (changed.before, changed.after))
    return {tag for tag, _ in before ^ after}
