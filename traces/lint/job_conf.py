"""What Galaxy cannot route with."""

from traces.documents.base import Problem
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job_conf import TOOL_CLASSES, Fault, FaultKind
from traces.documents.routing import Routing
from traces.text.wording import quoted

_ADD_IT = "Correct the name, or add the environment."
# For each fault: what is wrong, and the fix.
_WORDS: dict[FaultKind, tuple[str, str]] = {
    "space-in-file-list": (
        "Galaxy splits the files of `{subject}` at commas and keeps every space, so TPV looks for "
        "`{detail!r}` and fails each job. Here the names are read without their spaces.",
        "Leave only a comma between two names, and no space or line end around them.",
    ),
    "unknown-environment": (
        "`{subject}` is sent to `{detail}`, which is no enabled environment or tag, so Galaxy fails its jobs.",
        _ADD_IT,
    ),
    "unknown-default": ("The default `{subject}` is no enabled environment or tag, so Galaxy does not start.", _ADD_IT),
    "no-default": (
        "There is more than one environment or tag and no default, so Galaxy does not start.",
        "Set `default`.",
    ),
    "tools-not-a-list": (
        "`tools` is not a list, so Galaxy does not start.",
        "Write each entry as `- {{id: NAME, environment: NAME}}`.",
    ),
    "bad-tool-entry": (
        "The entry `{subject}` of `tools` is unusable, so Galaxy does not start.",
        f"Give either an `id`, as text, or a `class`. The classes are {quoted(TOOL_CLASSES)}.",
    ),
    "no-entry-applies": (
        "`{subject}` has several entries that all have params, so Galaxy can choose none and fails its jobs. "
        "In YAML, `class` and any unknown key count as params.",
        "Keep one of the entries.",
    ),
    "tags-not-a-list": (
        "Galaxy takes each letter of `{detail}` for a tag of `{subject}`.",
        "Write `tags: [{detail}]`.",
    ),
    "dispatcher-incomplete": (
        "Galaxy finds no `{detail}` for `{subject}`, and so cannot have TPV route its jobs.",
        "Use `runner: dynamic_tpv` with flat settings, or `runner: dynamic` with `function`, `rules_module` "
        "and the files, all flat or all as params.",
    ),
    "decided-on-server": ("`{subject}` comes from `{detail}`, which is not known here. Production may differ.", ""),
    "unreadable": ("The job_conf cannot be followed. {detail}", "Upload the config again, with what is missing."),
    "undefined-variable": (
        "The job_conf reads `{subject}`, which has no value here. Whatever that would add is not followed.",
        "Give the variable a value.",
    ),
}


class JobConfFault(Mistake):
    fault: Fault

    def explain(self) -> Explanation:
        message, fix = (words.format_map(dict(self.fault)) for words in _WORDS[self.fault.kind])
        return Explanation(message.replace("entry `` of", "entry of"), fix)


class DispatcherNotLoaded(Mistake, code="job-conf-dispatcher-not-loaded"):
    dispatcher: str
    problems: list[Problem]

    def explain(self) -> Explanation:
        problems = " ".join(map(str, self.problems))
        return Explanation(
            f"The files of the TPV dispatcher `{self.dispatcher}` could not be loaded, so its jobs are undecided. "
            f"{problems}",
            "Add or fix its files.",
        )


def check(routing: Routing | None) -> list[Finding]:
    return [finding_of(fault) for fault in routing.job_conf.faults] if routing else []


def finding_of(fault: Fault) -> Finding:
    severity = "note" if fault.kind in ("decided-on-server", "undefined-variable") else "warning"
    subject = f"{fault.subject} {fault.environment or fault.detail}"
    return JobConfFault(fault=fault).finding(fault, subject, code=f"job-conf-{fault.kind}", severity=severity)


def not_loaded(routing: Routing, dispatcher: str, problems: list[Problem]) -> Finding:
    mistake = DispatcherNotLoaded(dispatcher=dispatcher, problems=problems[:3])
    return mistake.finding(routing.job_conf.environments[dispatcher], dispatcher)
