"""What the job_conf did with a job, where that is worth telling."""

from collections.abc import Iterator

from traces.documents.phrases.placing import GalaxyDraws, JobConfSends, OtherEnvironment
from traces.documents.sentences import Phrase
from traces.documents.trace import Trace


def taken(trace: Trace) -> Iterator[Phrase]:
    route = trace.route
    if not route or route.assumed or not route.environment:
        return
    is_loaded_dispatcher = route.kind == "tpv" and not route.elsewhere
    if route.by == "default" and is_loaded_dispatcher and len(route.choices) == 1:
        return
    yield JobConfSends(route=route)
    if len(set(route.choices)) > 1:
        yield GalaxyDraws(environments=list(dict.fromkeys(route.choices)))
    if route.kind in ("static", "dynamic") or route.elsewhere:
        yield OtherEnvironment(route=route, runner=trace.runner, files=trace.files)
