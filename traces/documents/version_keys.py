"""Keys that match only some versions of a Tool Shed tool, as `.../bwa/bwa/0\\.7\\..*` does."""

import re
from collections import defaultdict
from collections.abc import Iterable

from traces.documents.job import Tool
from traces.documents.keys import KeyIndex
from traces.documents.patterns import match_end

_ENDS_IN_A_VERSION = re.compile(
    r"(.*[^\\])\\?/"  # the pattern for the tool, up to the last slash
    r"((?:[(\[v?!:]*|[^/]*galaxy\W*)"  # the pattern for the version opens with brackets, a v, or a suffix's name
    r"(?:\d|\\d)"  # and then has a digit
    r"(?:[^/]|\[\^/\])*)"  # and no further slash, other than in [^/]
)


def without_version(key: str) -> str:
    return parts[1] if (parts := _ENDS_IN_A_VERSION.fullmatch(key)) else key


def with_plus(version: str) -> str:
    """Make a sample like a real version. The key `1.0+galaxy1` matches only `1.0galaxy1`, which no tool has."""
    return re.sub(r"(?<=\d)galaxy", "+galaxy", version)


def before_open_version(tool: Tool) -> str:
    """Return the start of an id that ends in a version which is left open, or else an empty text."""
    is_open = tool.version_made_up and tool.id.endswith(f"/{tool.effective_version}")
    return tool.id.removesuffix(str(tool.effective_version)) if is_open else ""


class VersionKeys:
    def __init__(self, keys: Iterable[str]) -> None:
        self._by_start: dict[str, dict[str, str]] = defaultdict(dict)
        for parts in filter(None, map(_ENDS_IN_A_VERSION.fullmatch, keys)):
            self._by_start[parts[1]][parts[0]] = parts[2]
        self._index = KeyIndex(self._by_start)

    def of(self, tool_id: str) -> dict[str, str]:
        """Return the keys for some versions of this tool, each with the pattern that such a version matches."""
        family = tool_id.rpartition("/")[0]
        starts = (start for start in self._index.possible(family) if match_end(f"(?:{start})$", family))
        return {key: pattern for start in starts for key, pattern in self._by_start[start].items()}
