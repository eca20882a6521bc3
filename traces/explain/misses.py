"""For a job that no destination takes: the one that came nearest, and the ways to place it."""

from collections.abc import Iterator

from traces.documents.config import Setting
from traces.documents.sentences import Message
from traces.documents.trace import DestinationVerdict, Reason, Suggestion, Trace
from traces.explain.placing_wording import reason
from traces.text.wording import at, capitalized, owner, quoted

MOST_WAYS = 6


class NarrowedByTag(Message):
    tag: str
    required_by: Setting
    leaves: list[str]

    def words(self) -> str:
        setting = self.required_by
        who = capitalized(owner(setting))
        return f"{who} requires `{self.tag}`{at(setting)}, which leaves only {quoted(self.leaves, 3)}."


class NearestMiss(Message):
    destination: str
    reasons: list[Reason]

    def words(self) -> str:
        return " ".join([f"The nearest miss is `{self.destination}`.", *map(reason, self.reasons)])


class NoDestinations(Message):
    def words(self) -> str:
        return "The config has no destinations that are not abstract."


def _share_missed(reason: Reason) -> float:
    if reason.kind != "limit":
        return 1
    if reason.limit is None or reason.requested is None:
        return 0
    return abs(reason.requested - reason.limit) / max(reason.requested, reason.limit, 1)


def nearest_miss(trace: Trace) -> DestinationVerdict | None:
    def distance(verdict: DestinationVerdict) -> tuple[int, int, float]:
        # A tag that the job requires says where it was meant to go, however many limits it breaks there.
        lacking = sum(reason.is_required_by_job for reason in verdict.reasons)
        return lacking, len(verdict.reasons), sum(map(_share_missed, verdict.reasons))

    return min((verdict for verdict in trace.destinations if verdict.reasons), key=distance, default=None)


def why_none_fits(trace: Trace) -> list[Message]:
    if not (nearest := nearest_miss(trace)):
        return [] if trace.destinations else [NoDestinations()]
    return [*_narrowed_by(trace), NearestMiss(destination=nearest.id, reasons=nearest.reasons)]


def _narrowed_by(trace: Trace) -> Iterator[Message]:
    """Name each required tag that alone keeps the job from a destination. It is as much a cause as the nearest miss."""
    sole_reasons = [verdict.reasons[0] for verdict in trace.destinations if len(verdict.reasons) == 1]
    demands = {reason.tag: reason.at for reason in sole_reasons if reason.by == "job"}
    for tag in trace.tags.require:
        offering = [verdict.id for verdict in trace.destinations if tag in verdict.tags.offered]
        if offering and (setting := demands.get(tag)):
            yield NarrowedByTag(tag=tag, required_by=setting, leaves=offering)


def ways_out(trace: Trace) -> list[tuple[str, Suggestion]]:
    """Suggest changes for an unplaced job, each with the destination that it leads to.

    Those for the nearest miss come first. The others lift what keeps the job from further destinations.
    """
    if trace.outcome != "unplaced" or not (nearest := nearest_miss(trace)):
        return []
    ways = {_change(way): (nearest.id, way) for way in nearest.suggestions}
    for verdict in trace.destinations:
        if any(reason.by != "job" for reason in verdict.reasons):
            continue
        for way in verdict.suggestions:
            if len(ways) < MOST_WAYS and not any(edit.kind == "destinations" for edit in way.edits):
                ways.setdefault(_change(way), (verdict.id, way))
    others = [(name, way) for name, way in _offering_the_tag(trace) if _change(way) not in ways]
    return [*ways.values(), *others[:2]]


def _change(way: Suggestion) -> str:
    return way.model_dump_json(include={"job", "edits", "without_rule"})


def _offering_the_tag(trace: Trace) -> Iterator[tuple[str, Suggestion]]:
    """Suggest edits to destinations that lack only a required tag, as when the one with a database goes offline."""
    for verdict in trace.destinations:
        if len(verdict.reasons) == 1 and verdict.reasons[0].is_required_by_job:
            edits = (way for way in verdict.suggestions if way.edits and way.edits[0].key == verdict.id)
            yield from ((verdict.id, way) for way in edits)
