"""What Galaxy cannot route with."""

from traces.documents.base import Problem
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job_conf import TOOL_CLASSES, Fault
from traces.documents.routing import Routing
from traces.text.wording import quoted


class JobConfFault(Mistake):
    fault: Fault

    def explain(self) -> Explanation:
        return Explanation(*fault_sentences(self.fault))


class DispatcherNotLoaded(Mistake):
    dispatcher: str
    problems: list[Problem]

    def explain(self) -> Explanation:
        problems = " ".join(map(str, self.problems))
        return Explanation(
            f"The files of the TPV dispatcher `{self.dispatcher}` could not be loaded, so its jobs are undecided. "
            f"{problems}",
            "Add or fix its files.",
        )


def fault_sentences(fault: Fault) -> tuple[str, str]:
    """Return what is wrong, and how to fix it."""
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


def check(routing: Routing | None) -> list[Finding]:
    return [finding_of(fault) for fault in routing.job_conf.faults] if routing else []


def finding_of(fault: Fault) -> Finding:
    return Finding.of(
        JobConfFault(fault=fault),
        fault,
        code=f"job-conf-{fault.kind}",
        severity="note" if fault.kind in ("decided-on-server", "undefined-variable") else "warning",
        subject=f"{fault.subject} {fault.environment or fault.detail}",
    )


def not_loaded(routing: Routing, dispatcher: str, problems: list[Problem]) -> Finding:
    return Finding.of(
        DispatcherNotLoaded(dispatcher=dispatcher, problems=problems[:3]),
        routing.job_conf.environments[dispatcher],
        code="job-conf-dispatcher-not-loaded",
        subject=dispatcher,
    )
