"""Sentences about what the job_conf does with a job, and about its faults."""

from traces.documents.job_conf import TOOL_CLASSES, Fault
from traces.documents.phrases.placing import GalaxyDraws, JobConfSends, OtherEnvironment
from traces.documents.routing import Route
from traces.documents.trace import Trace
from traces.text.phrasing import words
from traces.text.wording import at, quoted


def headline(trace: Trace) -> str | None:
    """For a job that TPV did not decide."""
    route = trace.route
    if not route or trace.files:
        return None
    if trace.outcome == "scheduled":
        return f"Scheduled on `{trace.destination}` by the job_conf, without TPV"
    if trace.outcome == "undecided":
        return f"Undecided: the job_conf sends this job to `{route.environment or route.target}`"
    return "The job_conf sends this job nowhere. This is not a refusal"


@words
def _sends(sent: JobConfSends) -> str:
    return f"{_sending(sent.route)}."


@words
def _draws(draw: GalaxyDraws) -> str:
    return f"Galaxy draws one of {quoted(draw.environments)} at random."


@words
def _other_environment(other: OtherEnvironment) -> str:
    route = other.route
    environment = f"`{route.environment}`{at(route.environment_at)}"
    if route.kind == "static":
        runner = f" with the runner `{other.runner}`" if other.runner else ""
        return f"{environment} is a static environment{runner}, so TPV never sees the job."
    if route.kind == "dynamic":
        return f"{environment} is a dynamic environment that does not call TPV's own function."
    files = f", whose files decided: {quoted(other.files, 6)}" if other.files else ""
    return f"{environment} is another TPV dispatcher{files}."


def _sending(route: Route) -> str:
    target = f"`{route.target}`" if route.choices in ([], [route.target]) else f"the tag `{route.target}`"
    if route.by == "default":
        return f"The job_conf's default{at(route)} sends the job to {target}"
    whom = f"`{route.name}`" if route.by == "id" else f"tools of the class `{route.name}`"
    return f"The job_conf{at(route)} sends {whom} to {target}"


def caveats(trace: Trace) -> list[str]:
    lines = []
    if route := trace.route:
        if route.assumed:
            instead = f" {_sending(route)}." if route.target else ""
            lines.append(f"Assumed that the job reaches the dispatcher `{route.assumed}`.{instead}")
        lines += [f"Warning{at(fault)}: {' '.join(fault_sentences(fault))}" for fault in route.faults]
    if trace.runner == "dynamic":
        lines.append(f"`{trace.destination}` has the runner `dynamic`, so Galaxy hands the job on to a further rule.")
    return lines


def forced(dispatcher: str) -> str:
    return f"Assumed that every job reaches the dispatcher `{dispatcher}`, wherever the job_conf sends it."


def fault_sentences(fault: Fault) -> tuple[str, str]:
    """What is wrong, and how to mend it."""
    subject = fault.subject
    detail = fault.detail
    match fault.kind:
        case "space-in-file-list":
            return (
                f"Galaxy splits the files of `{subject}` at commas and keeps every space, so TPV looks for "
                f"`{detail!r}` and fails each job. Here the names are read without their spaces.",
                "Leave only a comma between two names, and no space or line end around them.",
            )
        case "unknown-environment":
            return (
                f"`{subject}` is sent to `{detail}`, which is no enabled environment or tag, so Galaxy fails its jobs.",
                "Correct the name, or add the environment.",
            )
        case "unknown-default":
            return (
                f"The default `{subject}` is no enabled environment or tag, so Galaxy does not start.",
                "Correct the name, or add the environment.",
            )
        case "no-default":
            return (
                "There is more than one environment or tag and no default, so Galaxy does not start.",
                "Set `default`.",
            )
        case "tools-not-a-list":
            return (
                "`tools` is not a list, so Galaxy does not start.",
                "Write each entry as `- {id: NAME, environment: NAME}`.",
            )
        case "bad-tool-entry":
            return (
                f"The entry{f' `{subject}`' if subject else ''} of `tools` is unusable, so Galaxy does not start.",
                f"Give either an `id`, as text, or a `class`. The classes are {quoted(TOOL_CLASSES)}.",
            )
        case "no-entry-applies":
            return (
                f"`{subject}` has several entries that all have params, so Galaxy can choose none and fails its jobs. "
                "In YAML, `class` and any unknown key count as params.",
                "Keep one of the entries.",
            )
        case "tags-not-a-list":
            return (f"Galaxy takes each letter of `{detail}` for a tag of `{subject}`.", f"Write `tags: [{detail}]`.")
        case "dispatcher-incomplete":
            return (
                f"Galaxy finds no `{detail}` for `{subject}`, and so cannot have TPV route its jobs.",
                "Use `runner: dynamic_tpv` with flat settings, or `runner: dynamic` with `function`, `rules_module` "
                "and the files, all flat or all as params.",
            )
        case "decided-on-server":
            return (f"`{subject}` comes from `{detail}`, which is not known here. Production may differ.", "")
        case "unreadable":
            return (f"The job_conf cannot be followed. {detail}", "Upload the config again, with what is missing.")
        case "undefined-variable":
            return (
                f"The job_conf reads `{subject}`, which has no value here. Whatever that would add is not followed.",
                "Give the variable a value.",
            )
