"""The steps of a trace's page, in their order. A step is a row here and a partial in templates/traces/steps/."""

from collections.abc import Callable
from dataclasses import dataclass

from traces.documents.trace import Trace
from traces.wording.values import Values


@dataclass(frozen=True)
class Step:
    title: str
    is_shown: Callable[[Trace], object]
    tally: Callable[[Trace], str] | None = None

    def title_for(self, trace: Trace) -> str:
        return f"{self.title} ({self.tally(trace)})" if self.tally else self.title


def _matching_rules(trace: Trace) -> str:
    matched = sum(rule.status in ("matched", "stopped") for rule in trace.rules)
    return f"{matched} of {len(trace.rules)} match"


def _fitting_destinations(trace: Trace) -> str:
    return f"{len(trace.candidates)} of {len(trace.destinations)} fit"


def _has_destination_rules(trace: Trace) -> bool:
    return any(attempt.rules or attempt.result != "taken" for attempt in trace.attempts)


STEPS = {
    "files": Step("Files loaded", is_shown=lambda trace: trace.files),
    "entries": Step("Entries matched", is_shown=lambda trace: trace.entries),
    "combined": Step("Combined", is_shown=lambda trace: trace.combined),
    "rules": Step("Rules", is_shown=lambda trace: trace.rules, tally=_matching_rules),
    "resources": Step("Resources", is_shown=lambda trace: Values(trace).resources),
    "destinations": Step("Destinations", is_shown=lambda trace: trace.destinations, tally=_fitting_destinations),
    "ranking": Step("Ranking", is_shown=lambda trace: trace.rank),
    "attempts": Step("Destination rules", is_shown=_has_destination_rules),
    "pools": Step("Pools", is_shown=lambda trace: trace.pools),
    "result": Step("Result", is_shown=lambda trace: trace.outcome == "scheduled"),
    "log": Step("Log", is_shown=lambda trace: trace.log),
}
