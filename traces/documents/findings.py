from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Self

from traces.documents.base import Document, Location, optional
from traces.documents.decision import Edit
from traces.documents.sentences import Message, Several, Worded, message_of

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# TPV tries every key on every job, so these are not confined to one tool, and no later file can take them back.
BREAK_EVERY_MATCH = ("invalid-key", "key-backtracks")


class Explanation(NamedTuple):
    message: str
    fix: str = ""


class Repair(Location):
    """A fix that takes no judgement: text to replace on this line, or else fields to set on entries."""

    old: str = ""
    new: str = ""
    edits: list[Edit] = []
    takes_out_rule: bool = False  # the one that starts on this line
    deletes: list[Location] = optional([])  # the entries, rules and settings that start on these lines

    @classmethod
    def replacing(cls, at: Location, old: str, new: str) -> Self:
        return cls(file=at.file, line=at.line, old=old, new=new)


class Mistake(Message):
    """What a finding is about. Its words are the finding's message, and it has a fix."""

    _usual: ClassVar[dict[str, str]]

    def __init_subclass__(cls, code: str = "", severity: Severity = "warning") -> None:
        """The code and the severity are those of its findings, unless `finding` is given others."""
        super().__init_subclass__()
        cls._usual = {"code": code, "severity": severity}

    @abstractmethod
    def explain(self) -> Explanation: ...

    def words(self) -> str:
        return self.explain().message

    def finding(self, at: Location | None, *about: str | None, **fields: Any) -> "Finding":
        """Report the mistake at a place. The words in `about` make the subject of the finding."""
        message = self.sentence
        subject = " ".join(filter(None, about))
        place = dict(at.location) if at else {}
        return Finding(message=message, fix=FixFor(mistake=message), subject=subject, **place, **self._usual | fields)


class FixFor(Message):
    mistake: Worded

    def words(self) -> str:
        mistake = message_of(self.mistake)
        assert isinstance(mistake, Mistake)
        return mistake.explain().fix


class Finding(Location):
    code: str
    severity: Severity = "warning"
    message: Worded
    fix: Worded = ""
    # What it is about, in words that survive an edit elsewhere in the file.
    subject: str = ""
    repair: Repair | None = None
    # In a file that the site does not own, such as the shared database.
    foreign: bool = False
    # Foreign, and not known to harm the site's own jobs. It is out of sight at first, and does not fail lint.
    folded: bool = False
    site_tools: list[str] = []  # for a foreign one: those of the site's tools or repositories that it bears on
    upstream_fix: Worded = ""  # for a foreign one: what the file's owners could do
    # Set where a job that the site has, or can have, was seen to crash or go unplaced because of it.
    tools_hit: list[str] = []

    @property
    def mistake(self) -> Message | None:
        message = message_of(self.message)
        while isinstance(message, Several):
            message = message_of(message.parts[0])
        return message

    def adding(self, message: Message) -> Self:
        return self.but(message=Several(parts=[self.message, message]).sentence)


class Findings(Document):
    """Lint's findings, as a revision stores them."""

    findings: list[Finding]
