"""What the engine says where TPV has no words of its own. The child sends these, and its parent reads them."""

from traces.documents.code import is_code
from traces.documents.recording import CANDIDATE
from traces.documents.sentences import Message
from traces.documents.trace import GapKind
from traces.text.marks import verbatim
from traces.text.wording import listed, quoted

_NEEDS = {
    "parameter": "the tool parameter '{}', which the job does not give",
    "untyped": "the type of the tool parameter '{}', which Galaxy stores as text",
    "left_out": "the value of {}, which was not kept with the job",
    "size": "the size of the job's inputs, which is not known",
    "invented": "the real value of {}, which the job does not give",
    "database": "the rows of Galaxy's table {}, which are not known here",
    "attribute": "{}, which only a running Galaxy has",
    "module": "the Python module {}, which is not installed here",
    "live": "{}, which cannot be reached from here",
}


class DoesNotCompile(Message):
    key: str
    field: str | None  # none for the key
    cause: str | None  # Python's words; none for a block that does not end in an expression

    def words(self) -> str:
        if not self.field:
            return f"The key `{self.key}` is not a valid regular expression: {self.cause}."
        if not self.cause:
            return f"`{self.field}` must end in an expression that gives its value."
        language = "Python" if is_code(self.field) else "template"
        return f"`{self.field}` is not valid {language}: {self.cause}."


class Needs(Message):
    """Why a job is undecided."""

    kind: GapKind
    name: str
    in_words: bool
    crash: str | None  # Python's words, where the code went on without it and crashed later

    def words(self) -> str:
        what = "{}, which the job does not give" if self.in_words else _NEEDS[self.kind]
        said = f"The config's code needs {what.format(verbatim(self.name))}."
        return f"{said} Without it, the code crashes with {verbatim(self.crash)}" if self.crash else said


class TooSlow(Message):
    seconds: float
    key: str | None  # that was being matched; none for code

    def words(self) -> str:
        culprit = "The config's code" if self.key is None else f"Matching the key `{self.key}`"
        return f"{culprit} ran for more than {self.seconds:g} s and was stopped."


class OutOfMemory(Message):
    gigabytes: int

    def words(self) -> str:
        return f"The config's code ran out of memory ({self.gigabytes} GB) and was stopped."


class EngineLost(Message):
    cause: str

    def words(self) -> str:
        return f"The config's code {self.cause}."


class NoFinalExpression(Message):
    def words(self) -> str:
        return "The code does not end in an expression that gives its value."


class RejectedWithoutReason(Message):
    def words(self) -> str:
        return "TPV rejected it for a reason that could not be worked out"


class ResubmittedPastTpv(Message):
    attempt: int
    destination: str
    environments: list[str]

    def words(self) -> str:
        return (
            f"Attempt {self.attempt} runs on `{self.destination}`, which resubmits it to "
            f"`{'` or `'.join(self.environments)}`. The job_conf does not lead that back to this dispatcher."
        )


class NoRecordedAnswer(Message):
    """A block needs the live world, and what Galaxy recorded for this job does not answer it."""

    is_ranking: bool
    differing: list[str] | None  # what the block is given otherwise; none if Galaxy recorded nothing for its code

    def words(self) -> str:
        code = "The rank code" if self.is_ranking else "The config's code"
        if self.differing is None:
            cause = "it is new or edited, or asked nothing for this job when Galaxy ran it"
            return f"{code} needs a live answer, and the record has none: {cause}."
        fields = [name for name in self.differing if not name.startswith(CANDIDATE)]
        given = [f"another {quoted(fields, 3)}"] if fields else []
        if len(fields) < len(self.differing) or not fields:
            given.append("other candidates")
        return f"{code} needs a live answer, and the recorded one does not hold: it is now given {listed(given)}."


class OtherDispatcher(Message):
    dispatcher: str

    def words(self) -> str:
        return f"Galaxy gave the job to the dispatcher `{self.dispatcher}`, whose files are not in this config."


class OrderRunsOut(Message):
    def words(self) -> str:
        return "The rank code gives one destination at a time, and the record has only those that TPV tried in Galaxy."
