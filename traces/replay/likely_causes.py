"""Why a replay may differ from production."""

from collections.abc import Sequence

from traces.documents.base import RESOURCES
from traces.documents.config import Config
from traces.documents.trace import DATABASE, Gap, Trace
from traces.replay.agreement import agreement_with
from traces.text.wording import at, quoted, unknown

RANKED_BY_CHANCE = "Chance: the config picks among the candidates at random."
RESUBMITTED = "A resubmission: the database keeps only the last attempt's destination, and not what sent the job there."
CHANGED_SINCE = (
    "A change since the job ran: roles, preferences and history tags are those of the import, "
    "and a deploy may not have been marked."
)
OTHER_REVISION = "Another revision: none is marked as deployed at the job's time."


def likely_causes(
    recorded: str, trace: Trace, config: Config, deployed_then: bool, failure: str = "", params: Sequence[str] = ()
) -> list[str]:
    """Return why a replay may have come out otherwise than production did: the best supported guess, and any as good.

    `params` names those that differ on the same destination.
    """
    if fatal := [_lack(gap) for gap in trace.gaps if gap.fatal]:
        return fatal[:1]
    is_known = not recorded or recorded == trace.destination or ("destinations", recorded) in config.by_key
    is_known = is_known or recorded in (*trace.candidates, *(verdict.id for verdict in trace.destinations))
    if not is_known:
        cause = "A resubmission past TPV, or another revision" if trace.job.attempt > 1 else "Another revision"
        return [f"{cause}: this one has no destination `{recorded}`."]
    if agreement_with(recorded, trace) == "candidate" and (ranking := _of_the_ranking(trace)):
        return ranking
    if noticed := _noticed(recorded, trace):
        return noticed
    if trace.job.attempt > 1:
        return [RESUBMITTED]
    if resources := _left_to_the_tool(trace, _in_doubt(recorded, failure, params, trace)):
        lacking = "The tool's own requirements, which Galaxy's database does not hold"
        return [f"{lacking}: they would beat the default entry's {quoted(resources)}."]
    if untyped := [_lack(gap) for gap in trace.gaps if gap.kind == "untyped"]:
        return list(dict.fromkeys(untyped))
    return [CHANGED_SINCE if deployed_then else OTHER_REVISION]


def _lacks(gaps: list[Gap]) -> list[str]:
    return list(dict.fromkeys(_lack(gap) for gap in gaps if gap.kind != "untyped"))


def _of_the_ranking(trace: Trace) -> list[str]:
    """Return why only the order of the candidates may differ."""
    if trace.rank and trace.rank.skipped:
        return [f"Skipped rank code: production ran it{at(trace.rank.skipped)}."]
    lacks = _lacks([gap for gap in trace.gaps if gap.field == "rank"])
    return lacks or ([RANKED_BY_CHANCE] if trace.chance_set_the_order else [])


def _noticed(recorded: str, trace: Trace) -> list[str]:
    """Return what the replay is known to have lacked."""
    # Rank code cannot have changed the request, but it can have crashed or dropped every candidate.
    rank_matters = bool(trace.candidates) and (not recorded or trace.outcome != "scheduled")
    noticed = _lacks([gap for gap in trace.gaps if rank_matters or gap.field != "rank"])
    if trace.ruled_by_chance:
        noticed.append(f"Chance: config code drew a random number{at(trace.chance_at)}.")
    if skipped := [step.name for step in trace.all_rules if step.status == "skipped"]:
        noticed.append(f"A skipped rule: production ran {quoted(dict.fromkeys(skipped))}.")
    if untold := [fact for fact in trace.job.unknown if fact != "tool_type"]:
        noticed.append(f"Facts that the recorded job lacks: {unknown(untold)}.")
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


def _lack(gap: Gap) -> str:
    """Say what config code asked for and production had."""
    where = at(gap)
    if gap.kind == "live" and gap.name == DATABASE:
        return f"Galaxy's database at that moment: the config's query{where} failed here."
    sentences = {
        "database": f"Galaxy's database at that moment: the config's query{where} was answered from an empty one here.",
        "queue": f"The queue at that moment: the config counted the tool's jobs{where}, assumed to be {gap.detail}.",
        "live": f"A live system: the config asked for {gap.name}{where}, which is not available here.",
        "clock": f"The time: the config read the clock{where}.",
        "parameter": f"The tool parameter `{gap.name}`: the config read it{where}, and the recorded job lacks it.",
        "untyped": f"The type of `{gap.name}`: the config read it{where}, and Galaxy stores numbers as text.",
        "left_out": f"The value of `{gap.name}`: the config read it{where}, and the import did not keep it.",
        "size": f"The size of the inputs: the config read it{where}, and the recorded job lacks it.",
        "invented": f"The value of `{gap.name}`: the config read it{where}, and it is made up here.",
    }
    return sentences.get(gap.kind, f"`{gap.name}`: the config asked for it{where}, and it is not available here.")
