"""How a question was read, what of it has no effect, and why some input cannot be used."""

from typing import Literal

from traces.documents.decision import Decision
from traces.documents.sentences import Phrase, Worded


class TakenToMean(Phrase):
    text: str
    tool_id: str
    made_up_version: str | None


class NewestVersionTaken(Phrase):
    version: str


class TakenAsWholeId(Phrase):
    tool_id: str
    namesakes: list[str]


class TypeFromId(Phrase):
    type: str


class PythonFromId(Phrase):
    by: Literal["id", "id_and_type", "id_and_version"]


class VersionMayMatter(Phrase):
    stem: str
    version: str


class OtherVersionDiffers(Phrase):
    version: str
    decision: Decision  # without its params, env and message


class TooSlowForExtras(Phrase):
    pass


class Ambiguous(Phrase):
    text: str
    choices: list[str]


class TwoVersions(Phrase):
    text: str
    version: str


class Unusable(Phrase):
    what: Literal["job", "tool"]
    complaints: str


class FactUnread(Phrase):
    name: str
    nearest: str | None


class FactForOtherJobs(Phrase):
    name: str


class CountsUnread(Phrase):
    of: Literal["destinations", "queue"]


class ForGroup(Phrase):
    group: str
    remark: Worded


class NotAFact(Phrase):
    name: str


class NoRuleToSkip(Phrase):
    name: str
    nearest: str | None


class NotInConfig(Phrase):
    kind: Literal["destinations", "pools"]
    name: str
    nearest: str | None


class StoredUnderOtherId(Phrase):
    key: str
    stored: str


class FactOfWrongType(Phrase):
    name: str
    text: str
    types: list[str]  # by Python's names


class FactOfUnknownType(Phrase):
    name: str
    text: str


class NotInPastedText(Phrase):
    what: Literal["job_rules", "later_tags", "other_reasons", "params"]


class PastedPools(Phrase):
    text: str
