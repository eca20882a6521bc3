"""Sentences about what an answer rests on besides the config and the job."""

from collections import Counter
from typing import Any

from traces.analysis.wording import amount, at, listed, quoted, shown, unknown
from traces.documents.base import RESOURCES
from traces.documents.trace import Gap, PoolStep, Trace


def pool_sentence(pool: PoolStep) -> str:
    def amounts(values: dict[str, Any]) -> str:
        return listed(
            amount(name, values[name])
            for name in RESOURCES
            if name in values and (name in pool.budget or not pool.budget)
        )

    budget, request = amounts(pool.budget) or "no limit", amounts(pool.request)
    in_use = f"{amounts(pool.in_use)} assumed to be in use" if pool.in_use else "nothing assumed to be in use"
    return {
        "not_governed": "Its tags do not select this job.",
        "anonymous": "Pools do not apply to anonymous jobs.",
        "fits": f"The job's {request} fit the budget of {budget}, with {in_use}.",
        "oversize": f"The job's {request} exceed the budget of {budget}, but it may run as an oversize job.",
        "full": f"The job's {request} do not fit the budget of {budget} now, with {in_use}.",
        "too_large": f"The job's {request} exceed the budget of {budget}, and it may not run as an oversize job.",
    }[pool.result]


def gap(gap: Gap) -> str:
    where, name = at(gap), gap.name if gap.kind == "live" else f"`{gap.name}`"
    return {
        "parameter": f"The config read the tool parameter `{gap.name}`{where}, which this job does not give.",
        "untyped": f"The config read `{gap.name}` as the text {gap.detail}{where}. Galaxy may pass it as a number.",
        "queue": f"The config counted {'this user’s' if gap.name.startswith('user') else 'all'} queued jobs "
        f"of the tool{where}; assumed to be {gap.detail}.",
        "database": f"The config queried Galaxy's database{where}, which is empty here. "
        "Production may decide otherwise.",
        "clock": f"The config read the clock{where}, so the answer may change with the time.",
    }.get(gap.kind) or (
        f"The config asked for {name}{where}, which is not available here"
        + ("." if gap.fatal else ", and caught the failure. Production may decide otherwise.")
    )


def caveats(trace: Trace) -> list[str]:
    """Everything that the answer rests on besides the config and the job."""
    job, lines = trace.job, list(trace.remarks)
    if trace.odds and len(trace.odds) > 1:
        seeds = sum(trace.odds.values())
        odds = listed(f"`{name}` {times / seeds:.0%}" for name, times in Counter(trace.odds).most_common())
        lines.append(f"Chance decided. Over {seeds} seeds: {odds}.")
    if trace.ruled_by_chance:
        lines.append(f"Config code drew a random number{at(trace.chance_at)}, so another seed may give another answer.")
    lines += [gap(each) for each in trace.gaps if not each.fatal]
    if skipped := [step.name for step in trace.all_rules if step.status == "skipped"]:
        lines.append(f"Skipped and treated as not matched: {quoted(dict.fromkeys(skipped))}.")
    if job.facts.context:
        lines.append(f"Assumed: {listed(f'`{name}` = {shown(value)}' for name, value in job.facts.context.items())}.")
    lines += [
        f"Pool `{pool.name}`: {pool_sentence(pool)}" for pool in trace.pools if pool.result in ("fits", "oversize")
    ]
    if job.unknown:
        lines.append(f"The job's record does not tell {unknown(job.unknown)}.")
    return lines
