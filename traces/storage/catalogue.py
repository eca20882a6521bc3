"""The words for every phrase. Each module that has some adds them when it is imported."""

from traces.config import (
    browser_wording,  # noqa: F401
    edit_wording,  # noqa: F401
    version_wording,  # noqa: F401
)
from traces.documents.findings import FixFor
from traces.documents.sentences import Phrase, Several, phrase_of
from traces.engine import engine_wording  # noqa: F401
from traces.explain import (
    meant_wording,  # noqa: F401
    placing_wording,  # noqa: F401
    route_wording,  # noqa: F401
)
from traces.lint import foreign_wording  # noqa: F401
from traces.lint.words import (
    entries,  # noqa: F401
    keys,  # noqa: F401
    names,  # noqa: F401
    order,  # noqa: F401
    probes,  # noqa: F401
    type_check,  # noqa: F401
)
from traces.review import (
    review_wording,  # noqa: F401
    why_wording,  # noqa: F401
)
from traces.text.phrasing import WORDS, Explanation, words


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
