"""Sentences about what an answer rests on besides the config and the job."""

import re
from collections import Counter
from collections.abc import Iterator
from textwrap import shorten
from typing import Any, Self

from traces.documents.base import RESOURCES
from traces.documents.job import DestinationLoad
from traces.documents.trace import JOB_TABLE, Gap, PoolStep, Trace
from traces.text.marks import code, verbatim
from traces.text.wording import amount, at, capitalized, count, listed, quoted, resources, shown, unknown

MOST_ERRORS = 3
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)(?::|\()")  # as Python prints one, at any level of the log
_FIELDS = {"parameter": "params", "untyped": "params", "left_out": "params", "size": "size"}
_BARE_ROWS = "with no user, tool, runner or params, and no other jobs."


class Assumption(str):
    """A sentence that also names the field of the job's form by which the assumption is changed."""

    field: str

    def __new__(cls, sentence: str, field: str = "") -> Self:
        assumption = super().__new__(cls, sentence)
        assumption.field = field
        return assumption


def pool_sentence(pool: PoolStep) -> str:
    def amounts(values: dict[str, Any]) -> str:
        return listed(
            amount(name, values[name])
            for name in RESOURCES
            if name in values and (name in pool.budget or not pool.budget)
        )

    budget = amounts(pool.budget) or "no limit"
    request = amounts(pool.request)
    in_use = f"{amounts(pool.in_use)} assumed to be in use" if pool.in_use else "nothing assumed to be in use"
    if pool.is_recorded:
        in_use = f"the user's other jobs holding {amounts(pool.in_use)} at the time"
    return {
        "unavailable": "Galaxy could not reach the store of the pools, and `fail_open` decided.",
        "not_governed": "Its tags do not select this job.",
        "anonymous": "Pools do not apply to anonymous jobs.",
        "fits": f"The job's {request} fit the budget of {budget}, with {in_use}.",
        "oversize": f"The job's {request} exceed the budget of {budget}, but it may run as an oversize job.",
        "full": f"The job's {request} do not fit the budget of {budget} now, with {in_use}.",
        "too_large": f"The job's {request} exceed the budget of {budget}, and it may not run as an oversize job.",
    }[pool.result]


def gap(gap: Gap) -> str:
    where = at(gap)
    match gap.kind:
        case "parameter":
            what = gap.name if gap.in_words else f"the tool parameter `{gap.name}`"
            return f"The config read {what}{where}, which this job does not give."
        case "untyped":
            return (
                f"Galaxy stores `{gap.name}` as the text {gap.detail}, and only the tool says whether it is a number. "
                f"It was taken as whichever the config{where} expects."
            )
        case "left_out":
            return f"The config read `{gap.name}`{where}, whose value was not kept with the job."
        case "size":
            return f"The config read the size of the job's inputs{where}, which is not known."
        case "invented":
            return _invented([gap])
        case "queue":
            whose = "this user’s" if gap.name.startswith("user") else "all"
            return f"The config counted {whose} queued jobs of the tool{where}; assumed to be {gap.detail}."
        case "database":
            return _queried([gap], {})
        case "clock":
            return f"The config read the clock{where}, so the answer may change with the time."
    name = verbatim(gap.name) if gap.kind == "live" else f"`{gap.name}`"
    ending = "." if gap.fatal else ", and caught the failure. Production may decide otherwise."
    return f"The config asked for {name}{where}, which is not available here{ending}"


def _invented(gaps: list[Gap]) -> str:
    values = listed(f"`{gap.name}` = {gap.detail}{at(gap)}" for gap in gaps)
    return f"The config read what the job does not give, so it was made up: {values}."


def _loads(loads: dict[str, DestinationLoad]) -> str:
    return listed(f"{load.queued:,} queued and {load.running:,} running on `{name}`" for name, load in loads.items())


def _queried(gaps: list[Gap], loads: dict[str, DestinationLoad]) -> str:
    tables = [gap.name for gap in gaps if " " not in gap.name]  # a trace of the first release names none
    others = [table for table in tables if table != JOB_TABLE]
    sentences = [f"The config queried Galaxy's database{at(gaps[0])}."]
    if JOB_TABLE in tables:
        sentences.append(f"Assumed: {_loads(loads)}, {_BARE_ROWS}" if loads else "An idle queue was assumed.")
    if others or not tables:
        sentences.append(f"{capitalized(quoted(others) or 'it')} {'are' if len(others) > 1 else 'is'} empty here.")
    return " ".join([*sentences, "Production may decide otherwise."])


def _gaps(trace: Trace) -> Iterator[str]:
    passed = [gap for gap in trace.gaps if not gap.fatal]
    queries = [gap for gap in passed if gap.kind == "database"]
    loads = trace.job.facts.destinations
    if queries:
        yield Assumption(_queried(queries, loads), "facts")
    if loads and not any(gap.kind == "database" and gap.name == JOB_TABLE for gap in trace.gaps):
        yield f"No query of the job table was answered, so nothing saw the assumed {_loads(loads)}."
    for other in (other for other in passed if other.kind not in ("database", "invented")):
        field = f"fact.queue.{other.name}" if other.kind == "queue" else _FIELDS.get(other.kind, "")
        yield Assumption(gap(other), field)
    if invented := [gap for gap in passed if gap.kind == "invented"]:
        yield Assumption(_invented(invented), "inputs" if any("input" in gap.name for gap in invented) else "")


def _attempts(trace: Trace) -> Iterator[str]:
    wanted = trace.job.attempt
    earlier = trace.earlier_attempts
    if earlier:
        got = "; then ".join(f"`{attempt.destination}` · {resources(attempt)}".strip(" ·") for attempt in earlier)
        targets = quoted(dict.fromkeys(name for attempt in earlier for name in attempt.resubmitted_to))
        assumed = f" Assumed: each resubmission to {targets} led back to TPV." if earlier[0].return_is_assumed else ""
        yield f"This is attempt {len(earlier) + 1}. Before it, TPV gave the job {got}.{assumed}"
    if len(earlier) + 1 < wanted:
        if trace.outcome == "scheduled":
            yield f"No resubmit handler here names an environment, so attempt {wanted} runs as this one did."
        elif trace.outcome != "undecided":
            yield f"The job does not get to attempt {wanted}: this is what attempt {len(earlier) + 1} gives."
    if trace.dropped_request is not None:
        yield (
            "Galaxy asks TPV again without `resource_params` when the first answer is a failure, and this is the "
            f"second answer. The first was: {verbatim(trace.dropped_request.strip())}"
        )


def _logged_errors(trace: Trace) -> Iterator[str]:
    """Quote logged errors, since code that catches its own goes on with a fallback, and the answer looks sound."""
    errors = [line for line in trace.log if line.level in ("error", "critical") or _EXCEPTION.search(line.text)]
    distinct = list({(line.place, line.text): line for line in errors if not line.may_be_ours}.values())
    for line in distinct[:MOST_ERRORS]:
        text = shorten(line.text.strip().replace("\n", ": "), 300, placeholder=" …")
        yield f"Config code logged an error{at(line)}: {code(text)}"
    if more := len(distinct[MOST_ERRORS:]):
        yield f"The log has {count(more, 'more error')}."


def _assumed_rules(trace: Trace) -> Iterator[str]:
    reached = set(map(trace.assumed_as, trace.all_rules))
    for name, matches in trace.job.facts.rules.items():
        if name in reached or not trace.has_steps:
            result = "matches" if matches else "does not match"
            yield Assumption(f"Assumed: the rule `{name}` {result}. Its condition was not tested.", "facts")
        else:
            yield f"The job does not come to the rule `{name}`, so its assumed result had no effect."


def caveats(trace: Trace) -> list[str]:
    """Return everything that the answer rests on besides the config and the job."""
    job = trace.job
    lines = list(trace.remarks)
    if trace.production and trace.exact:
        lacking = [f"The recorded job lacks {unknown(job.unknown)}."] if job.unknown else []
        return [*lines, *_logged_errors(trace), *lacking]
    if trace.odds and len(trace.odds) > 1:
        seeds = sum(trace.odds.values())
        odds = listed(f"`{name}` {times / seeds:.0%}" for name, times in Counter(trace.odds).most_common())
        lines.append(f"Chance decided. Over {seeds} seeds: {odds}.")
    if trace.ruled_by_chance:
        lines.append(f"Config code drew a random number{at(trace.chance_at)}, so another seed may give another answer.")
    lines += _gaps(trace)
    lines += _logged_errors(trace)
    if not (trace.pasted or trace.production) and trace.entries:
        lines += _attempts(trace)
    if skipped := quoted(dict.fromkeys(step.name for step in trace.all_rules if step.status == "skipped")):
        lines.append(Assumption(f"Skipped and treated as not matched: {skipped}.", "skip_rules"))
    if trace.rank and trace.rank.skipped:
        said = f"The rank code{at(trace.rank.skipped)} was skipped, so tag scores set the order."
        lines.append(Assumption(said, "skip_rules"))
    lines += _assumed_rules(trace)
    if job.facts.context:
        values = listed(f"`{name}` = {verbatim(shown(value))}" for name, value in job.facts.context.items())
        lines.append(Assumption(f"Assumed: {values}.", f"fact.context.{next(iter(job.facts.context))}"))
    fitting = (pool for pool in trace.pools if pool.result in ("fits", "oversize"))
    lines += [Assumption(f"Pool `{pool.name}`: {pool_sentence(pool)}", "facts") for pool in fitting]
    if job.unknown:
        lines.append(f"The recorded job does not tell {unknown(job.unknown)}.")
    if "user" in job.unknown and not job.user:
        lines.append("It was mapped as an anonymous job, and a signed-in user may get another answer.")
    return lines
