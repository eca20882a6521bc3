"""Words for the pages of the merged config."""

from traces.documents.phrases.browsing import Resemblance, Via
from traces.text.phrasing import words


@words
def _via(via: Via) -> str:
    return {
        "builtin": "TPV's secure default",
        "own": "this entry",
        "earlier_file": "earlier file",
        "default": "default entry",
        "inherited": f"inherits `{via.key}`",
    }[via.how]


@words
def _resemblance(resemblance: Resemblance) -> str:
    return {
        "as_text": f"Equal as text, but not as a regular expression. Write {resemblance.escaped_key}",
        "case": "Differs only in letter case.",
        "same_tool": "The same tool name, with another Tool Shed, owner, repository or version.",
        "similar": "A similar name.",
    }[resemblance.how]
