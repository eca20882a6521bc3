"""Ties each kind of phrase to its words."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, get_type_hints

from traces.documents.sentences import Phrase


class Explanation(NamedTuple):
    message: str
    fix: str = ""


Words = TypeVar("Words", bound=Callable[[Any], str | Explanation])
WORDS: dict[type[Phrase], Callable[[Any], str | Explanation]] = {}


def words(function: Words) -> Words:
    """Marks a function as the words for the kind of phrase that it takes. Those for a mistake have its fix too."""
    kind, _ = get_type_hints(function).values()
    WORDS[kind] = function
    return function


def did_you_mean(name: str) -> str:
    return f"Did you mean `{name}`?"
