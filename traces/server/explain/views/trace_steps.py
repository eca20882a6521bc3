"""The steps of a trace's page, in their order. A step is a row here and a partial in templates/explain/steps/."""

from collections.abc import Callable
from dataclasses import dataclass

from traces.documents.base import RESOURCES
from traces.documents.trace import Trace
from traces.explain import step_briefs
from traces.explain.values import Values


@dataclass(frozen=True)
class Step:
    title: str
    is_shown: Callable[[Trace], object]
    brief: Callable[[Trace], str]  # what it says while folded
    starts_open: Callable[[Trace], object] = lambda trace: False
    tally: Callable[[Trace], str] | None = None
    # What two traces must share for this step to be the same in both. Line numbers do not count.
    fingerprint: Callable[[Trace], object] = lambda trace: None

    def title_for(self, trace: Trace) -> str:
        return f"{self.title} ({self.tally(trace)})" if self.tally else self.title


def _rules_that_acted(trace: Trace) -> object:
    return [(rule.status, rule.changes) for rule in trace.rules if rule.had_a_say]


def _destination_rules_that_acted(trace: Trace) -> object:
    return [
        (attempt.result, [(rule.status, rule.changes) for rule in attempt.rules if rule.had_a_say])
        for attempt in trace.attempts
    ]


def _result(trace: Trace) -> object:
    return [getattr(trace, name) for name in ("outcome", "destination", "runner", *RESOURCES, "params", "env")]


STEPS = {
    "files": Step("Files loaded", is_shown=lambda trace: trace.files, brief=step_briefs.files),
    "entries": Step(
        "Entries matched",
        is_shown=lambda trace: trace.entries,
        brief=step_briefs.entries,
        fingerprint=lambda trace: [(match.kind, match.key) for match in trace.entries if match.applied],
    ),
    "combined": Step(
        "Combined",
        is_shown=lambda trace: trace.combined,
        brief=step_briefs.combined,
        fingerprint=lambda trace: trace.combined,
    ),
    "rules": Step(
        "Rules",
        is_shown=lambda trace: trace.rules,
        brief=step_briefs.rules,
        starts_open=lambda trace: any(rule.status == "stopped" for rule in trace.rules),
        tally=step_briefs.matching_rules,
        fingerprint=_rules_that_acted,
    ),
    "resources": Step(
        "Resources",
        is_shown=lambda trace: Values(trace).resources,
        brief=step_briefs.resources,
        fingerprint=lambda trace: {name: evaluation.final for name, evaluation in trace.requested.items()},
    ),
    "destinations": Step(
        "Destinations",
        is_shown=lambda trace: trace.destinations,
        brief=step_briefs.destinations,
        starts_open=lambda trace: not trace.candidates,
        tally=step_briefs.fitting_destinations,
        fingerprint=lambda trace: trace.candidates,
    ),
    "ranking": Step(
        "Ranking", is_shown=lambda trace: trace.rank, brief=step_briefs.ranking, fingerprint=lambda trace: trace.ranking
    ),
    "attempts": Step(
        "Destination rules",
        is_shown=lambda trace: any(attempt.rules or attempt.result != "taken" for attempt in trace.attempts),
        brief=step_briefs.attempts,
        starts_open=lambda trace: all(attempt.result != "taken" for attempt in trace.attempts),
        fingerprint=_destination_rules_that_acted,
    ),
    "pools": Step(
        "Pools",
        is_shown=lambda trace: trace.pools,
        brief=step_briefs.pools,
        starts_open=lambda trace: any(pool.stops_job for pool in trace.pools),
        fingerprint=lambda trace: [(pool.name, pool.result) for pool in trace.pools],
    ),
    "result": Step(
        "Result",
        is_shown=lambda trace: trace.outcome == "scheduled",
        brief=step_briefs.result,
        starts_open=lambda trace: not trace.has_steps,
        fingerprint=_result,
    ),
    "log": Step("Log", is_shown=lambda trace: trace.log, brief=step_briefs.log),
}


def first_difference(before: Trace, after: Trace) -> str | None:
    """Return the name of the first step at which the two part."""
    if not (before.has_steps and after.has_steps):
        return None
    return next((name for name, step in STEPS.items() if step.fingerprint(before) != step.fingerprint(after)), None)
