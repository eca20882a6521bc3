"""Tells whether a job meets one of the destinations that a review has found changed."""

from collections.abc import Callable
from typing import Any

from tpv.core.entities import Destination

from traces.documents.answers import ChangedDestination
from traces.engine.child.tpv import entities


class ChangedDestinations:
    """Each stands here as it is on both sides, with nothing but its tags and limits, so that both sides agree."""

    def __init__(self, changed: list[ChangedDestination]) -> None:
        self._pairs = [
            (
                one.differs_in_more,
                [
                    side and Destination(scheduling=side.tags.model_dump(), **side.limits)
                    for side in (one.before, one.after)
                ],
            )  # type: ignore[arg-type]
            for one in changed
        ]
        self._tags = [side.tags for one in changed for side in (one.before, one.after) if side]

    def are_met_by(self, job: Any, context: dict[str, Any]) -> bool:
        """`job` has been through its rules."""
        request = job.evaluate_resources(dict(context))
        for differs_in_more, sides in self._pairs:
            before, after = (isinstance(side, Destination) and side.matches(request, context) for side in sides)
            if before != after or (before and differs_in_more):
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
            if rule.execute and "tag" in rule.execute.lower():
                return True
            tags = entities.wanted_tags(rule)
            named.update(tags.categories)
            required -= {*tags.prefer, *tags.accept, *tags.reject}
            if matches and not (rule.execute or rule.fail):
                required.update(tags.require)
        return any(required <= tags.categories.keys() and named.issuperset(tags.require) for tags in self._tags)
