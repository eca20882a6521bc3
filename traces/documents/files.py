import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from pydantic import Field

from traces.documents.base import Document, Location, Problem, optional
from traces.documents.repository import Assumption, Checkout, Choice, PathQuestion
from traces.documents.tpv import Tpv

BOM = "\ufeff"

# What a rendered file has in place of a value that only the deployment knows.
PLACEHOLDER = re.compile(r"(VAULT-ENCRYPTED|HELM-TEMPLATE)[\w.-]*")
BARE_RETURN = re.compile(r"\r(?!\n)")
_LINE_END = re.compile(r"(\r\n|\r|\n)")


def with_line_ends_of(original: str, edited: str) -> str:
    """Give each line the end that it had, and a new line that of its neighbour. A browser sends them all as CRLF."""
    parts = _LINE_END.split(original)
    ends = parts[1::2] or ["\n"]
    lines = _LINE_END.split(edited)[::2]
    if len(set(ends)) == 1:
        return ends[0].join(lines)
    written: list[str] = []
    for _, old_start, old_end, start, end in SequenceMatcher(None, parts[::2], lines).get_opcodes():
        for offset, line in enumerate(lines[start:end]):
            ending = ends[max(min(old_start + offset, old_end - 1, len(ends) - 1), 0)]
            would_join = not line and ending == "\n" and written[-1:] == ["\r"]  # the two would read as one CRLF
            written += [line, "\r" if would_join else ending]
    return "".join(written[:-1])


class Saved(Document):
    """How a file in the admin's folder differs from its upload. A patch has to fit the former."""

    folder: str = ""  # the one that was zipped, with which the upload's name starts
    bom: bool = False
    bare_returns: list[int] = []  # the places in the text where a line ended in a lone CR


class Upload(Document):
    """A file as the admin gave it. The name may include folders."""

    name: str
    text: str
    saved: Saved = Field(default_factory=Saved, exclude=True)
    path: str | None = Field(default=None, exclude=True)  # on this machine, for one that a command read

    def __eq__(self, other: object) -> bool:
        """A file is the same however it was saved."""
        return isinstance(other, Upload) and (self.name, self.text) == (other.name, other.text)

    @property
    def text_as_saved(self) -> str:
        characters = list(self.text)
        for place in self.saved.bare_returns:
            characters[place] = "\r"
        return (BOM if self.saved.bom else "") + "".join(characters)

    def edited(self, text: str) -> "Upload":
        """Return the file with another text, whose lines end as they did in the admin's folder."""
        if text == self.text:
            return self
        as_saved = with_line_ends_of(self.text_as_saved.removeprefix(BOM), text)
        bare_returns = [found.start() for found in BARE_RETURN.finditer(as_saved)]
        saved = self.saved.but(bare_returns=bare_returns)
        return Upload(name=self.name, text=BARE_RETURN.sub("\n", as_saved), saved=saved)


def with_texts(uploads: Iterable[Upload], texts: Mapping[str, str]) -> list[Upload]:
    """Return the uploads, with a new text for each one that `texts` names."""
    return [upload.edited(texts.get(upload.name, upload.text)) for upload in uploads]


class ImportOptions(Document):
    """The admin's answers about how uploads become a config."""

    job_conf: str | None = None
    dispatcher: str | None = None
    variable_files: list[str] = []  # in the place of those that would be found
    added_variable_files: list[str] = optional([])  # which beat all others
    variables: dict[str, str] = {}
    sources: dict[str, str] = {}  # URL -> name of the upload that stands for it
    tpv: Tpv | None = optional(None)  # which beats the pin
    checkout: Checkout | None = optional(None)  # for uploads that were read from a repository
    test_accounts: list[str] = optional([])  # as the `.vortexui.yml` beside the uploads lists them


class ConfigFile(Document):
    """A file as TPV reads it."""

    name: str
    text: str
    upload: str | None = None  # the upload that it is, or is rendered from
    url: str | None = None
    # For a rendered file, the template's line for each of its lines; 0 where that cannot be told.
    template_lines: list[int] | None = None
    # Lines that the admin edits in yet another file, such as one that the template looks up.
    borrowed: dict[int, Location] = optional({})


def line_in_upload(template_lines: list[int] | None, line: int | None) -> int | None:
    """Return where a line that TPV read stands in the file that the admin edits. None where that cannot be told."""
    if template_lines is None:
        return line
    if not line or not 0 < line <= len(template_lines):
        return None
    return template_lines[line - 1] or None


class FromPlaybook(Document):
    """One message of the child that reads playbooks: a question of its own, or what it was asked for."""

    question: PathQuestion | None = None
    choices: list[Choice] = []
    file: ConfigFile | None = None
    is_deployed: bool = False  # by this playbook itself
    tpv: Tpv | None = None
    vaulted: list[str] = []
    assumptions: list[Assumption] = []
    undefined: list[Problem] = []
    problems: list[Problem] = []
