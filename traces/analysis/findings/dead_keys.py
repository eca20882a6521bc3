"""Keys that no id can match, whichever tools are installed."""

import re
from collections import Counter
from collections.abc import Iterator

from traces.analysis.config.matching import literal_part, sample_branches
from traces.analysis.config.possible_ids import ids_for
from traces.analysis.config.tool_index import MAIN_SHED
from traces.analysis.findings import spelling
from traces.documents.config import MATCHED_KINDS, Config, Entry
from traces.documents.findings import Finding, Repair

_SCHEME = re.compile(r"^(\^?)https?:(?:\\?/){2}")
_SHED_KEY = re.compile(r"\^?([\w.-]+\.[a-z]+)/(\w+)/")
_SHAPE = "a Tool Shed id is host/repos/owner/repository/name/version"
_SHEDS = (MAIN_SHED, f"test{MAIN_SHED}")


def check(config: Config) -> Iterator[Finding]:
    parents = {written.value for definition in config.definitions if (written := definition.fields.get("inherits"))}
    starts = (_SHED_KEY.match(entry.key) for entry in config.of_kind("tools"))
    hosts = Counter(start[1] for start in starts if start and start[2] == "repos")
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract or config.is_default(entry) or config.last(entry).faults:
            continue
        if cause := _cause(entry, {*hosts, *_SHEDS}):
            yield _never_matches(config, entry, *cause, is_parent=entry.key in parents)
        elif entry.kind == "tools":
            yield from _host(config, entry, hosts)


def _cause(entry: Entry, sheds: set[str]) -> tuple[str, str | None] | None:
    """Why nothing matches, and the key that was meant."""
    key = entry.key
    if "|" in key:  # another alternative may match
        return None
    if key != key.strip() and entry.kind != "roles":
        return "it starts or ends with white space", key.strip()
    if entry.kind != "tools":
        return None
    if _SCHEME.match(key):
        return "a tool's id has no scheme such as `https://`", _SCHEME.sub(r"\1", key).replace("/view/", "/repos/", 1)
    if re.search(r"//(?![*?{])", key):
        return "no id has an empty part between two slashes", re.sub("//+", "/", key)
    if (start := _SHED_KEY.match(key)) and start[1] in sheds and start[2] != "repos":
        is_replaced = start[2] == "view" or key.count("/") >= 5 or spelling.is_misspelling(start[2], "repos")
        return _SHAPE, key[: start.start(2)] + "repos/" + key[start.end() if is_replaced else start.start(2) :]
    if key.startswith("repos/"):
        return f"TPV matches from the start, and {_SHAPE}", f"{MAIN_SHED}/{key}"
    is_spelt_out = re.fullmatch(r"\^?(?:[\w./@ -]|\\[.+])*", literal_part(key))
    if is_spelt_out and "/repos/" in key and sample_branches(key) and not ids_for(key):
        lacks_version = key.endswith("$") and key.count("/") == 4
        return _SHAPE, key.removesuffix("$") + "/.*" if lacks_version else None
    return None


def _never_matches(config: Config, entry: Entry, cause: str, meant: str | None, *, is_parent: bool) -> Finding:
    at = dict(config.last(entry).location)
    is_free = meant and (entry.kind, meant) not in config.by_key and not is_parent
    return Finding(
        code="key-never-matches",
        severity="error",
        subject=f"{entry.kind} {entry.key}",
        message=f"The key `{entry.key}` can never match: {cause}.",
        fix=_key_fix(config, entry, meant),
        repair=Repair(old=entry.key, new=meant or "", **at) if is_free else None,
        **at,
    )


def _key_fix(config: Config, entry: Entry, meant: str | None) -> str:
    if not meant:
        return "Copy the id from the tool's details in Galaxy, and put `.*` in place of its version."
    other = config.by_key.get((entry.kind, meant))
    if other and config.last(other).file == config.last(entry).file:
        return f"Move its fields to `{meant}` ({config.last(other).place})."
    return f"Write `{meant}`."


def _host(config: Config, entry: Entry, hosts: Counter[str]) -> Iterator[Finding]:
    start = _SHED_KEY.match(entry.key)
    if not start or hosts[start[1]] != 1 or start[1] in _SHEDS:
        return
    usual = [MAIN_SHED, *(host for host, keys in hosts.items() if keys > 2)]
    # A dot in a key stands for any sign, so the key may match the usual host after all.
    if (meant := spelling.nearest(start[1], usual, 0.92)) and not re.fullmatch(start[1], meant):
        at = config.last(entry).location
        yield Finding(
            code="key-host-misspelt",
            subject=f"tools {entry.key}",
            message=f"No other key names the Tool Shed `{start[1]}`.",
            fix=f"Did you mean `{meant}`?",
            repair=Repair(old=entry.key, new=entry.key.replace(start[1], meant, 1), **dict(at)),
            **dict(at),
        )
