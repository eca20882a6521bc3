"""Keys are regular expressions that TPV matches against the start of an id."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

# A key's opening, as far as each character of it, escaped or not, matches exactly one character of an id.
_OPENING = re.compile(r"(?:(?:\\[^\w\s]|[^\\^$*+?{}\[\]()|])(?![*?{]))*")
_PIECE = re.compile(r"((?:\\.|[^\\.])*)\.?")  # the text up to a wildcard
_STEP = 8  # a text is looked up by its beginning, cut to a multiple of so many characters


def _has_branches(key: str) -> bool:
    """Return whether a `|` may stand outside every group."""
    text = re.sub(r"\\.", "", key) if "|" in key else ""
    for _ in range(0 if "[" in text or "#" in text else 5):
        text = re.sub(r"\([^()]*\)", "", text)
    return "|" in text


@lru_cache(maxsize=20_000)
def _landmark(key: str) -> tuple[int, str]:
    """Return the longest text that every matching id holds at a known offset."""
    best = (0, "")
    start = 0
    opening = None if _has_branches(key) else _OPENING.match(key)
    if not opening:
        return best
    for piece in _PIECE.findall(opening[0]):
        text = re.sub(r"\\(.)", r"\1", piece) if "\\" in piece else piece
        if text and len(text) >= len(best[1]):
            best = (start, text)
        start += len(text) + 1
    return best


class KeyIndex:
    """Narrows thousands of keys to the few that could match an id, without running any of them."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._spans: dict[tuple[int, int], dict[str, list[tuple[int, str, str]]]] = defaultdict(dict)
        self._anywhere: list[tuple[str, tuple[int, str]]] = []  # as in .*data_manager.*
        for position, key in enumerate(keys):
            start, text = _landmark(key.removeprefix(".*"))
            if key.startswith(".*"):
                self._anywhere.append((text, (position, key)))
            else:
                # Each span costs a lookup for every id, so texts of similar length share one.
                head = text[: len(text) // _STEP * _STEP] or text[:1]
                self._spans[start, start + len(head)].setdefault(head, []).append((position, key, text))
        self.possible = lru_cache(maxsize=5000)(self._possible)  # a review asks about each tool many times

    def _possible(self, name: str) -> list[str]:
        found = [
            (position, key)
            for (start, end), heads in self._spans.items()
            for position, key, text in heads.get(name[start:end], ())
            if name.startswith(text, start)
        ]
        found += [hit for text, hit in self._anywhere if text in name]
        return [key for _, key in sorted(found)]
