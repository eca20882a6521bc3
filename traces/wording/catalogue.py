"""The words for every phrase. Each module that has some adds them when it is imported."""

from traces.documents.findings import FixFor
from traces.documents.sentences import Phrase, Several, phrase_of
from traces.wording import (  # noqa: F401
    browser_wording,
    edit_wording,
    engine_wording,
    foreign_wording,
    meant_wording,
    placing_wording,
    review_wording,
    route_wording,
    version_wording,
    why_wording,
)
from traces.wording.findings import entries, keys, names, order, probes, type_check  # noqa: F401
from traces.wording.phrasing import WORDS, Explanation, words


def words_for(phrase: Phrase) -> str:
    said = WORDS[type(phrase)](phrase)
    return said.message if isinstance(said, Explanation) else said


@words
def _several(several: Several) -> str:
    return " ".join(filter(None, several.parts))


@words
def _fix(fix: FixFor) -> str:
    mistake = phrase_of(fix.mistake)
    assert mistake
    said = WORDS[type(mistake)](mistake)
    assert isinstance(said, Explanation)
    return said.fix
