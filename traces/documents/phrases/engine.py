"""What the engine says where TPV has no words of its own."""

from traces.documents.base import Problem
from traces.documents.sentences import Phrase
from traces.documents.trace import GapKind


class DoesNotCompile(Phrase):
    key: str
    field: str | None  # none for the key
    cause: str | None  # Python's words; none for a block that does not end in an expression


class Needs(Phrase):
    """Why a job is undecided."""

    kind: GapKind
    name: str
    in_words: bool
    crash: str | None  # Python's words, where the code went on without it and crashed later


class TooSlow(Phrase):
    seconds: float
    key: str | None  # that was being matched; none for code


class OutOfMemory(Phrase):
    gigabytes: int


class EngineLost(Phrase):
    cause: str


class NoFinalExpression(Phrase):
    pass


class RejectedWithoutReason(Phrase):
    pass


class ResubmittedPastTpv(Phrase):
    attempt: int
    destination: str
    environments: list[str]


class DecidedByDynamicRule(Phrase):
    environment: str
    rule: str | None


class ResubmitsByFailure(Phrase):
    environment: str


class DispatcherHasNoConfig(Phrase):
    environment: str | None
    problem: Problem | None  # none if it lists no files


class EnvironmentUnrendered(Phrase):
    target: str | None


class NoSuchEnvironment(Phrase):
    target: str


class SeveralMappingsMatch(Phrase):
    name: str | None


class NoRecordedAnswer(Phrase):
    """A block needs the live world, and what Galaxy recorded for this job does not answer it."""

    is_ranking: bool
    differing: list[str] | None  # what the block is given otherwise; none if Galaxy recorded nothing for its code


class OtherDispatcher(Phrase):
    dispatcher: str


class OrderRunsOut(Phrase):
    pass
