"""How a config was found in an admin's repository."""

from typing import Literal

from traces.documents.base import Document, Problem

VAULT_HEADER = "$ANSIBLE_VAULT"
INVENTORY_NAMES = ("inventory", "hosts", "inventories")
PathKind = Literal["file", "folder"]


class Choice(Document):
    """Which server's config is meant. For a Helm chart, the playbook is its values file."""

    playbook: str | None = None
    host: str | None = None
    inventory: str | None = None

    def over(self, other: "Choice") -> "Choice":
        """Another playbook has other hosts, so it takes nothing from the other choice."""
        if self.playbook and self.playbook != other.playbook:
            return self
        return other.model_copy(update=self.model_dump(exclude_none=True))


class Assumption(Document):
    """Where the repository did not say enough, and what was made of it."""

    kind: Literal[
        "chart-missing",
        "condition",
        "delegated",
        "edited-in-place",
        "grouped",
        "helm-template",
        "link-outside",
        "no-inventory",
        "no-playbook",
        "not-deployed",
        "not-followed",
        "only-if-absent",
        "submodule-as-it-is",
        "submodule-missing",
        "untracked",
        "variables-missing",
    ]
    subject: str = ""
    detail: str = ""


class Checkout(Document):
    """What it takes, beside the files that were read, to read them in the same way again."""

    form: Literal["ansible", "helm", "files"]
    choice: Choice = Choice()
    links: dict[str, str] = {}
    unread: dict[str, PathKind] = {}  # paths of which it only mattered that they exist
    assumptions: list[Assumption] = []
    named_within: list[str] = []  # files that the options name, and that are the repository's own
    # The forge's address for the files of this commit, to which a path is appended.
    forge: str | None = None
    submodules: list[str] = []  # whose files are not there


class CommitFacts(Document):
    sha: str
    author: str
    time: str  # ISO 8601; when it reached the branch
    message: str


class PathQuestion(Document):
    """Asks about the first of the paths that exists, since Ansible looks in many places for most files."""

    about: Literal["kind", "names", "text", "source"]  # the last is a text of which the child keeps nothing
    paths: list[str]


class PathAnswer(Document):
    asked: str | None = None  # none if there is no such thing
    path: str = ""  # with links followed
    kind: PathKind | None = None
    names: list[str] = []
    text: str = ""
    problems: list[Problem] = []
