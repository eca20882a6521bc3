"""The name that was probably meant."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import zip_longest

from traces.documents.base import Location
from traces.documents.findings import Repair

# Shorter names are one letter from each other by accident.
_SHORTEST_MISSPELT = 5


def is_slip(one: str, other: str) -> bool:
    """Return whether a letter is added, dropped or changed, or two are swapped. Another digit makes another name."""
    if abs(len(one) - len(other)) > 1 or max(len(one), len(other)) < _SHORTEST_MISSPELT or one == other:
        return False
    for _ in range(2):  # take off what they share at the start, and then at the end
        shared = next((place for place, (ours, theirs) in enumerate(zip_longest(one, other)) if ours != theirs), 0)
        one, other = one[shared:][::-1], other[shared:][::-1]
    if any(letter.isdigit() for letter in one + other):
        return False
    return max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])


@lru_cache(maxsize=20_000)
def _spellings(name: str) -> tuple[list[str], str]:
    """Return the name's words in order of the alphabet, and joined as they stand."""
    words = re.findall(r"[^\W_]+", name.lower())
    return sorted(words), "".join(words)


def is_misspelling(name: str, other: str) -> bool:
    """Detect a slip, or the same words in another case, order or joining."""
    words, joined = _spellings(name)
    other_words, other_joined = _spellings(other)
    is_rearranged = words == other_words or joined == other_joined
    return name != other and (is_rearranged or is_slip(name.lower(), other.lower()))


def surely_meant(name: str, others: Iterable[str]) -> str | None:
    return next((other for other in sorted(others) if is_misspelling(name, other)), None)


def nearest(name: str, others: Iterable[str], likeness: float = 0.8) -> str | None:
    names = sorted(set(others) - {name})
    alike = difflib.get_close_matches(name[:200], names, 1, likeness)
    # In a name as short as `gpu`, two swapped letters leave too little likeness.
    swapped = [other for other in names if len(name) < _SHORTEST_MISSPELT and sorted(other) == sorted(name)]
    return surely_meant(name, names) or next(iter(alike + swapped), None)


def respelt(at: Location, name: str, meant: str | None) -> Repair | None:
    """Return a repair to the name that was meant, unless a number differs: `gpu6` is hardly a slip for `gpu5`."""
    if not meant or re.findall(r"\d+", name) != re.findall(r"\d+", meant):
        return None
    return Repair.replacing(at, name, meant)
