"""How a value got into an entry, and why a key came near a name."""

from typing import Literal

from traces.documents.sentences import Phrase


class Via(Phrase):
    how: Literal["builtin", "own", "earlier_file", "default", "inherited"]
    key: str


class Resemblance(Phrase):
    how: Literal["as_text", "case", "same_tool", "similar"]
    escaped_key: str = ""
