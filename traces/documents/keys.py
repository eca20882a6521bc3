"""Keys are regular expressions that TPV matches against the start of an id."""

import re
from collections import defaultdict
from collections.abc import Iterable

# One character of a key's opening that matches exactly one character of an id.
_SINGLE = re.compile(r"(?:\\([^\w\s])|([^\\^$*+?{}\[\]()|]))(?![*?{])")


def _landmark(key: str) -> tuple[int, str]:
    """The longest text that every matching id holds at a known offset."""
    best, start, run, position = (0, ""), 0, "", 0
    while "|" not in key and (found := _SINGLE.match(key, position)):
        position = found.end()
        if found[2] == ".":
            start, run = start + len(run) + 1, ""
        else:
            run += found[1] or found[2]
            if len(run) >= len(best[1]):
                best = (start, run)
    return best


class KeyIndex:
    """Narrows thousands of keys to the few that could match an id, without running any of them."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._spans: dict[tuple[int, int], dict[str, list[tuple[int, str]]]] = defaultdict(dict)
        for position, key in enumerate(keys):
            start, text = _landmark(key)
            self._spans[start, start + len(text)].setdefault(text, []).append((position, key))

    def possible(self, name: str) -> list[str]:
        found = [hit for (start, end), texts in self._spans.items() for hit in texts.get(name[start:end], ())]
        return [key for _, key in sorted(found)]
