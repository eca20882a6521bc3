"""What each step of a trace says in its title, and while it is folded."""

from collections import Counter

from traces.documents.base import RESOURCES
from traces.documents.job import tool_name
from traces.documents.trace import Trace
from traces.text.wording import amount, amounts, count, listed, quoted

NAMED = 3


def files(trace: Trace) -> str:
    return count(len(trace.files), "file")


def entries(trace: Trace) -> str:
    applied = [match for match in trace.entries if match.applied and match.how != "tool"]
    names = [tool_name(match.key) if match.kind == "tools" else match.key for match in applied]
    return quoted(list(dict.fromkeys(names)), NAMED + 1)


def combined(trace: Trace) -> str:
    """Give the amounts before any rule. Code is left for the step itself, since it can run to many lines."""
    values = {name: trace.combined.get(name) for name in RESOURCES}
    said = [
        f"{name} by code" if isinstance(value, str) else amount(name, value) for name, value in values.items() if value
    ]
    return f"before any rule: {' · '.join(said)}" if said else ""


def rules(trace: Trace) -> str:
    return quoted([rule.name for rule in trace.rules if rule.applied], NAMED)


def resources(trace: Trace) -> str:
    values = {name: trace.requested[name].final for name in RESOURCES if name in trace.requested}
    return amounts(values) or "not worked out"


def destinations(trace: Trace) -> str:
    return quoted(trace.candidates, NAMED)


def ranking(trace: Trace) -> str:
    if trace.order_unknown or not trace.ranking:
        return ""
    by_chance = trace.chance_set_the_order or trace.ruled_by_chance
    return f"`{trace.ranking[0]}` is first{', in this draw' if by_chance else ''}"


def attempts(trace: Trace) -> str:
    acted = [rule.name for attempt in trace.attempts for rule in attempt.rules if rule.applied]
    return quoted(list(dict.fromkeys(acted)), NAMED) if acted else "none matches"


def pools(trace: Trace) -> str:
    return listed((f"`{pool.name}`: {pool.result.replace('_', ' ')}" for pool in trace.pools), NAMED)


def result(trace: Trace) -> str:
    runner = f"runner `{trace.runner}`, " if trace.runner else ""
    return f"{runner}{count(len(trace.params), 'param')}, {len(trace.env)} in env"


def log(trace: Trace) -> str:
    levels = Counter(line.level.lower() for line in trace.log)
    return listed(f"{number} {level}" for level, number in levels.items())


def matching_rules(trace: Trace) -> str:
    statuses = [rule.status for rule in trace.rules]
    matched = statuses.count("matched")
    if "stopped" in statuses:  # perhaps within its condition, which then neither matched nor failed to
        return f"{matched} applied, 1 stops the job" if matched else "1 stops the job"
    return f"{matched} of {len(statuses)} match"


def fitting_destinations(trace: Trace) -> str:
    return f"{len(trace.candidates)} of {len(trace.destinations)} fit"
