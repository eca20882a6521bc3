"""Tells whether a job meets one of the destinations that a review has found changed."""

from collections.abc import Callable
from typing import Any

from tpv.core.entities import Destination

from traces.documents.answers import ChangedDestination, Selection


class ChangedDestinations:
    """Each stands here as it is on both sides, with nothing but its tags and limits, so that both sides agree."""

    def __init__(self, changed: list[ChangedDestination]) -> None:
        self._pairs = [(one, _as_entity(one.before), _as_entity(one.after), _changed_tags(one)) for one in changed]
        sides = (side for one in changed for side in (one.before, one.after) if side)
        self._tags = [(set(side.tags.categories), side.tags.require) for side in sides]

    def are_met_by(self, job: Any, context: dict[str, Any]) -> bool:
        """`job` has been through its rules."""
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
            if _may_set_tags(rule):
                return True
            tags = rule.tpv_tags
            named.update(tags.all_tag_values())
            required.difference_update(*_not_required(tags))
            if matches and not (rule.execute or rule.fail):
                required.update(tags.require or ())
        return any(required <= offered and named.issuperset(demanded) for offered, demanded in self._tags)

    def are_ruled_out_by(self, job: Any, rule: Any) -> bool:
        """Return whether this rule of the job requires, for good, a tag that each of them lacks."""
        required = set(rule.tpv_tags.require or ())
        if not required or rule.execute or rule.fail:
            return False
        for other in job.rules.values():
            if _may_set_tags(other):
                return False
            required.difference_update(*_not_required(other.tpv_tags))
        return not any(required <= offered for offered, _ in self._tags)


def _may_set_tags(rule: Any) -> bool:
    return bool(rule.execute) and "tag" in rule.execute.lower()


def _not_required(tags: Any) -> list[list[str]]:
    return [tags.prefer or [], tags.accept or [], tags.reject or []]


def _as_entity(side: Selection | None) -> Any:
    return Destination(scheduling=side.tags.model_dump(), **side.limits) if side else None


def _changed_tags(changed: ChangedDestination) -> Any:
    before, after = ({*side.tags.categories.items()} if side else set() for side in (changed.before, changed.after))
    return {tag for tag, _ in before ^ after}
