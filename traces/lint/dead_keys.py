"""Keys that no id can match, whichever tools are installed."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from traces.config.matching import literal_part
from traces.config.possible_ids import ids_for
from traces.config.tool_index import MAIN_SHED
from traces.documents.base import Location
from traces.documents.config import MATCHED_KINDS, Config, Entry
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.patterns import sample_branches
from traces.lint import spelling
from traces.lint.keys import rekeyed
from traces.text.wording import did_you_mean

_SCHEME = re.compile(r"^(\^?)https?:(?:\\?/){2}")
_SHED_KEY = re.compile(r"\^?([\w.-]+\.[a-z]+)/(\w+)/")
_INNER_ANCHOR = re.compile(r"(?<=[^\\\[(|])\^|(?<!\\)\$(?=[^)|])")
_SHEDS = (MAIN_SHED, f"test{MAIN_SHED}")
Flaw = Literal["white_space", "scheme", "empty_part", "shape", "no_host", "anchor"]
_SHAPE = "a Tool Shed id is host/repos/owner/repository/name/version"

_FLAWS: dict[Flaw, str] = {
    "white_space": "it starts or ends with white space",
    "scheme": "a tool's id has no scheme such as `https://`",
    "empty_part": "no id has an empty part between two slashes",
    "shape": _SHAPE,
    "anchor": "`^` stands only for the start of a name, and `$` only for its end",
    "no_host": f"TPV matches from the start, and {_SHAPE}",
}


class KeyNeverMatches(Mistake, code="key-never-matches", severity="error"):
    key: str
    flaw: Flaw
    meant: str | None
    meant_at: Location | None  # where the same file has that key already

    def explain(self) -> Explanation:
        if not self.meant:
            fix = "Copy the id from the tool's details in Galaxy, and put `.*` in place of its version."
        elif self.meant_at:
            fix = f"Move its fields to `{self.meant}` ({self.meant_at.place})."
        else:
            fix = f"Write `{self.meant}`."
        return Explanation(f"The key `{self.key}` can never match: {_FLAWS[self.flaw]}.", fix)


class HostMisspelt(Mistake, code="key-host-misspelt"):
    host: str
    meant: str

    def explain(self) -> Explanation:
        return Explanation(f"No other key names the Tool Shed `{self.host}`.", did_you_mean(self.meant))


def check(config: Config) -> Iterator[Finding]:
    starts = (_SHED_KEY.match(entry.key) for entry in config.of_kind("tools"))
    hosts = Counter(start[1] for start in starts if start and start[2] == "repos")
    for entry in config.concrete(*MATCHED_KINDS):
        if config.last(entry).faults:
            continue
        if cause := _cause(entry, {*hosts, *_SHEDS}):
            yield _never_matches(config, entry, *cause)
        elif entry.kind == "tools":
            yield from _host(config, entry, hosts)


def _cause(entry: Entry, sheds: set[str]) -> tuple[Flaw, str | None] | None:
    """Return why nothing matches, and the key that was meant."""
    key = entry.key
    unanchored = _INNER_ANCHOR.sub("", key)
    if unanchored != key and not sample_branches(key) and sample_branches(unanchored):
        return "anchor", unanchored
    if "|" in key:  # another alternative may match
        return None
    if key != key.strip() and entry.kind != "roles":
        return "white_space", key.strip()
    if entry.kind != "tools":
        return None
    if _SCHEME.match(key):
        return "scheme", _SCHEME.sub(r"\1", key).replace("/view/", "/repos/", 1)
    if re.search(r"//(?![*?{])", key):
        return "empty_part", re.sub("//+", "/", key)
    if (start := _SHED_KEY.match(key)) and start[1] in sheds and start[2] != "repos":
        is_replaced = start[2] == "view" or key.count("/") >= 5 or spelling.is_misspelling(start[2], "repos")
        rest = key[start.end() :] if is_replaced else key[start.start(2) :]
        return "shape", f"{key[: start.start(2)]}repos/{rest}"
    if key.startswith("repos/"):
        return "no_host", f"{MAIN_SHED}/{key}"
    is_spelt_out = re.fullmatch(r"\^?(?:[\w./@ -]|\\[.+])*", literal_part(key))
    if is_spelt_out and "/repos/" in key and sample_branches(key) and not ids_for(key):
        lacks_version = key.endswith("$") and key.count("/") == 4
        return "shape", key.removesuffix("$") + "/.*" if lacks_version else None
    return None


def _never_matches(config: Config, entry: Entry, flaw: Flaw, meant: str | None) -> Finding:
    at = config.last(entry).location
    other = config.by_key.get((entry.kind, meant or ""))
    is_in_same_file = other and config.last(other).file == at.file
    meant_at = config.last(other).location if other and is_in_same_file else None
    mistake = KeyNeverMatches(key=entry.key, flaw=flaw, meant=meant, meant_at=meant_at)
    return mistake.finding(at, entry.kind, entry.key, repair=rekeyed(config, entry, meant))


def _host(config: Config, entry: Entry, hosts: Counter[str]) -> Iterator[Finding]:
    start = _SHED_KEY.match(entry.key)
    if not start or hosts[start[1]] != 1 or start[1] in _SHEDS:
        return
    usual = [MAIN_SHED, *(host for host, keys in hosts.items() if keys > 2)]
    # A dot in a key stands for any sign, so the key may match the usual host after all.
    if (meant := spelling.nearest(start[1], usual, 0.92)) and not re.fullmatch(start[1], meant):
        repair = rekeyed(config, entry, entry.key.replace(start[1], meant, 1))
        yield HostMisspelt(host=start[1], meant=meant).finding(config.last(entry), "tools", entry.key, repair=repair)
