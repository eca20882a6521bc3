"""Code and keys that TPV loads, and then crashes or hangs on."""

import re._constants as sre  # type: ignore[import-not-found]
import re._parser as sre_parser  # type: ignore[import-not-found]
from collections.abc import Iterable, Iterator
from typing import Any

from traces.documents.config import MATCHED_KINDS, Definition, Kind
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.sentences import Worded
from traces.engine.messages import DoesNotCompile
from traces.lint import places
from traces.text.wording import SINGULAR

_REPEATS = (sre.MAX_REPEAT, sre.MIN_REPEAT)


class KeyBacktracks(Mistake, code="key-backtracks", severity="error"):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"The key `{self.key}` repeats a group that itself repeats. On a long name that it does "
            "not match, Python can try for hours, and Galaxy's handler maps no other job meanwhile.",
            "Take out one of the two repeats: `.*` matches all that `(.*)*` does.",
        )


class LoadsAndCrashes(Mistake, severity="error"):
    kind: Kind
    fault: Worded
    is_key: bool
    lacks_result: bool

    def explain(self) -> Explanation:
        if self.is_key:
            whose = "job" if self.kind == "tools" else "signed-in user's job"
            return Explanation(
                f"{self.fault} TPV tries every {SINGULAR[self.kind]} key on every {whose}, so they all crash.",
                "Put a backslash before each sign that is meant as text, and write `.*` for any text.",
            )
        return Explanation(
            f"{self.fault} TPV loads the file all the same, and crashes on each job that gets that far.",
            "Assign the answer to a name, and put that name alone on the last line." if self.lacks_result else "",
        )


def check(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        for fault in definition.faults:
            cause = DoesNotCompile(key=definition.key, field=fault.field, cause=fault.cause)
            mistake = LoadsAndCrashes(
                kind=definition.kind, fault=cause, is_key=not fault.field, lacks_result=not fault.cause
            )
            code = "invalid-code" if fault.field else "invalid-key"
            yield mistake.finding(definition.on_line(fault.line), places.identity(definition), fault.field, code=code)
        if definition.kind in MATCHED_KINDS and not definition.rule and repeats_a_repeat(definition.key):
            yield KeyBacktracks(key=definition.key).finding(definition, definition.kind, definition.key)


def repeats_a_repeat(key: str) -> bool:
    r"""Detect keys such as `(.*)*x` or `(\w+-?)+$`. With nothing after it that could fail, the first try succeeds."""
    if ")" not in key:
        return False
    try:
        return _has_one(list(sre_parser.parse(key)), followed=False)
    except (sre.error, RecursionError, OverflowError):
        return False


def _has_one(nodes: list[Any], followed: bool) -> bool:
    for place, (kind, value) in enumerate(nodes):
        must_go_on = followed or not all(map(_is_optional, nodes[place + 1 :]))
        if must_go_on and _is_endless((kind, value)) and _splits_many_ways(list(value[2])):
            return True
        if any(_has_one(list(part), must_go_on) for part in _parts(kind, value)):
            return True
    return False


def _parts(kind: Any, value: Any) -> list[Any]:
    if kind is sre.BRANCH:
        return list(value[1])
    return [value[-1]] if kind is sre.SUBPATTERN or kind in _REPEATS else []


def _is_endless(node: Any) -> bool:
    return node[0] in _REPEATS and node[1][1] == sre.MAXREPEAT


def _is_optional(node: Any) -> bool:
    return node[0] in _REPEATS and node[1][0] == 0


def _splits_many_ways(nodes: list[Any]) -> bool:
    """Return whether there is one endless repeat, and beside it nothing that must be there."""
    for place, node in enumerate(nodes):
        if all(map(_is_optional, nodes[:place] + nodes[place + 1 :])):
            is_group = node[0] in (sre.SUBPATTERN, sre.BRANCH)
            if _is_endless(node) or (is_group and any(_splits_many_ways(list(part)) for part in _parts(*node))):
                return True
    return False
