"""What was read from a repository, and what had to be assumed."""

from collections.abc import Iterable

from traces.documents.repository import Assumption, Checkout, Choice
from traces.text.marks import code
from traces.text.wording import count

_SENTENCES = {
    "chart-missing": (
        "{subject} is read without the chart's own values. If it only adds to them, keep the chart in the same "
        "repository, or give the command the chart's values.yaml, and this file with `--vars`."
    ),
    "condition": "The condition {subject} in {detail} cannot be worked out here, and is taken to hold.",
    "delegated": "The task in {detail} that deploys {subject} is delegated. Its file is taken to reach this host.",
    "edited-in-place": "A task in {detail} edits {subject} on the server. That edit is not made here.",
    "grouped": "{detail} puts hosts in the group {subject} as it runs. That group's variables and plays are left out.",
    "helm-template": "{subject} has Go templates that are more than a value. `HELM-TEMPLATE` stands for each.",
    "link-outside": "{subject} is a link that leads out of the repository, and is not followed.",
    "no-inventory": "The repository has no inventory, so the host is taken to be only in {subject}.",
    "no-playbook": "The repository has no playbook, so only the inventory's variables count.",
    "not-deployed": "No task was found that deploys {subject}. {detail} is taken for it.",
    "not-followed": "{detail} includes {subject}, which cannot be worked out here, so its tasks are left out.",
    "only-if-absent": "{detail} deploys {subject} only to a server that lacks it. Yours may have an older one.",
    "submodule-as-it-is": "The submodule {subject} lacks the commit {detail}, so it is read as it lies in the folder.",
    "submodule-missing": "The submodule {subject} is not there. In a clone, `git submodule update --init` gets it.",
    "untracked": "{subject} is not in this commit, so it is read as it lies in the folder today.",
    "variables-missing": "{detail} reads variables from {subject}, which is not found, so its values are missing.",
}
_LEAVE_SOMETHING_OUT = (
    "chart-missing",
    "link-outside",
    "no-inventory",
    "not-followed",
    "submodule-missing",
    "variables-missing",
)


def assumption(known: Assumption) -> str:
    return _SENTENCES[known.kind].format(subject=code(known.subject or "all"), detail=code(known.detail))


def likely_causes(assumptions: Iterable[Assumption]) -> list[str]:
    """Return the likely causes of a config that cannot be read."""
    return list(dict.fromkeys(assumption(known) for known in assumptions if known.kind in _LEAVE_SOMETHING_OUT))


def read_from(chosen: Choice) -> str:
    host = f" for {code(chosen.host)}" if chosen.host else ""
    return f"Read from {code(chosen.playbook or '')}{host}."


def remarks(checkout: Checkout | None) -> list[str]:
    if not checkout:
        return []
    chosen = [read_from(checkout.choice)] if checkout.choice.playbook else []
    return [*chosen, *map(assumption, checkout.assumptions)]


def todays_copy(url: str) -> str:
    return f"{code(url)} is read as it is today. Git does not know what it held at the time."


def vaulted(values: int) -> str:
    return f"Vault-encrypted, and so replaced by placeholders: {count(values, 'value')}."


def play(flags: str) -> str:
    """Describe one of a question's choices, for a page."""
    return flags.removeprefix("--playbook ").replace(" --host ", " for ").replace(" --inventory ", " in ")
