"""What the job_conf did with a job, where that is worth telling."""

from collections.abc import Iterator

from traces.documents.routing import Route
from traces.documents.sentences import Message
from traces.documents.trace import Trace
from traces.lint.job_conf import JobConfFault
from traces.text.wording import at, quoted


class JobConfSends(Message):
    route: Route

    def words(self) -> str:
        return f"{sending(self.route)}."


class GalaxyDraws(Message):
    environments: list[str]

    def words(self) -> str:
        return f"Galaxy draws one of {quoted(self.environments)} at random."


class OtherEnvironment(Message):
    """The job went to another environment than the loaded dispatcher."""

    route: Route
    runner: str | None
    files: list[str]

    def words(self) -> str:
        route = self.route
        environment = f"`{route.environment}`{at(route.environment_at)}"
        if route.kind == "static":
            runner = f" with the runner `{self.runner}`" if self.runner else ""
            return f"{environment} is a static environment{runner}, so TPV never sees the job."
        if route.kind == "dynamic":
            return f"{environment} is a dynamic environment that does not call TPV's own function."
        files = f", whose files decided: {quoted(self.files, 6)}" if self.files else ""
        return f"{environment} is another TPV dispatcher{files}."


def sending(route: Route) -> str:
    target = f"`{route.target}`" if route.choices in ([], [route.target]) else f"the tag `{route.target}`"
    if route.by == "default":
        return f"The job_conf's default{at(route)} sends the job to {target}"
    whom = f"`{route.name}`" if route.by == "id" else f"tools of the class `{route.name}`"
    return f"The job_conf{at(route)} sends {whom} to {target}"


def taken(trace: Trace) -> Iterator[Message]:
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


def headline(trace: Trace) -> str | None:
    """Return the headline for a job that TPV did not decide."""
    route = trace.route
    if not route or trace.files:
        return None
    if trace.outcome == "scheduled":
        return f"Scheduled on `{trace.destination}` by the job_conf, without TPV"
    if trace.outcome == "undecided":
        return f"Undecided: the job_conf sends this job to `{route.environment or route.target}`"
    return "The job_conf sends this job nowhere. This is not a refusal"


def caveats(trace: Trace) -> list[str]:
    lines = []
    if route := trace.route:
        if route.assumed:
            instead = f" {sending(route)}." if route.target else ""
            lines.append(f"Assumed that the job reaches the dispatcher `{route.assumed}`.{instead}")
        lines += [f"Warning{at(fault)}: {' '.join(JobConfFault(fault=fault).explain())}" for fault in route.faults]
    if trace.runner == "dynamic":
        lines.append(f"`{trace.destination}` has the runner `dynamic`, so Galaxy hands the job on to a further rule.")
    return lines


def forced(dispatcher: str) -> str:
    return f"Assumed that every job reaches the dispatcher `{dispatcher}`, wherever the job_conf sends it."
