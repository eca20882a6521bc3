"""Why a replay may differ from production."""

from collections.abc import Sequence

from traces.documents.base import RESOURCES
from traces.documents.config import Config
from traces.documents.trace import Gap, Trace
from traces.replay import recorded_wording as say
from traces.replay.agreement import agreement_with


def likely_causes(
    recorded: str, trace: Trace, config: Config, deployed_then: bool, failure: str = "", params: Sequence[str] = ()
) -> list[str]:
    """Return why a replay may have come out otherwise than production did: the best supported guess, and any as good.

    `params` names those that differ on the same destination.
    """
    if fatal := [say.lack(gap) for gap in trace.gaps if gap.fatal]:
        return fatal[:1]
    is_known = not recorded or recorded == trace.destination or ("destinations", recorded) in config.by_key
    is_known = is_known or recorded in (*trace.candidates, *(verdict.id for verdict in trace.destinations))
    if not is_known:
        return [say.other_destination(recorded, trace.job.attempt > 1)]
    if agreement_with(recorded, trace) == "candidate" and (ranking := _of_the_ranking(trace)):
        return ranking
    if noticed := _noticed(recorded, trace):
        return noticed
    if trace.job.attempt > 1:
        return [say.RESUBMITTED]
    if resources := _left_to_the_tool(trace, _in_doubt(recorded, failure, params, trace)):
        return [say.requirements(resources)]
    if untyped := [say.lack(gap) for gap in trace.gaps if gap.kind == "untyped"]:
        return list(dict.fromkeys(untyped))
    return [say.CHANGED_SINCE if deployed_then else say.OTHER_REVISION]


def _lacks(gaps: list[Gap]) -> list[str]:
    return list(dict.fromkeys(say.lack(gap) for gap in gaps if gap.kind != "untyped"))


def _of_the_ranking(trace: Trace) -> list[str]:
    """The job's request may be right, and only the order of the candidates differ."""
    if trace.rank and trace.rank.skipped:
        return [say.skipped_rank(trace.rank.skipped)]
    lacks = _lacks([gap for gap in trace.gaps if gap.field == "rank"])
    return lacks or ([say.RANKED_BY_CHANCE] if trace.chance_set_the_order else [])


def _noticed(recorded: str, trace: Trace) -> list[str]:
    """Return what the replay is known to have lacked."""
    # Rank code cannot have changed the request, but it can have crashed or dropped every candidate.
    rank_matters = bool(trace.candidates) and (not recorded or trace.outcome != "scheduled")
    noticed = _lacks([gap for gap in trace.gaps if rank_matters or gap.field != "rank"])
    if trace.ruled_by_chance:
        noticed.append(say.ruled_by_chance(trace))
    if skipped := [step.name for step in trace.all_rules if step.status == "skipped"]:
        noticed.append(say.skipped(skipped))
    if untold := [fact for fact in trace.job.unknown if fact != "tool_type"]:
        noticed.append(say.untold(untold))
    return noticed


def _in_doubt(recorded: str, failure: str, params: Sequence[str], trace: Trace) -> set[str]:
    """Return the resources in which another amount could explain the difference."""
    if failure:
        return set(RESOURCES) if {failure, trace.outcome} == {"unplaced", "scheduled"} else set()
    if params:
        evaluations = [trace.evaluated.get(f"params.{name}") for name in params]
        return {name for evaluation in evaluations if evaluation for name in evaluation.reads}
    reasons = [reason for verdict in trace.destinations if verdict.id == recorded for reason in verdict.reasons]
    if any(reason.kind != "limit" for reason in reasons):
        return set()
    return {(reason.field or "").rpartition("_")[2] for reason in reasons}


def _left_to_the_tool(trace: Trace, in_doubt: set[str]) -> list[str]:
    """Return those of the resources in which a tool's own requirements, unknown here, would beat the config."""
    if "tool_type" not in trace.job.unknown:
        return []
    defaults = {match.key for match in trace.entries if match.how == "default"}
    return [
        resource
        for resource in RESOURCES
        if resource in in_doubt
        and all(setting.key in defaults and not setting.rule for setting in trace.history.get(resource, []))
    ]
