"""Says the conditions of a row as an admin would."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from traces.documents.code import without_mark
from traces.documents.conditions import ASSUMED, Condition, Test, parsed_version
from traces.engine.regions import Region, Values

# A point between two values: just before a number (0), or just after it (1).
Cut = tuple[float, int]
Band = tuple[Cut, Cut]
ANY_SIZE: Band = ((0, 0), (math.inf, 0))
BY_ROLE = "in a training (by role)"
BY_TAG = "in a training (by history tag)"
_TRAINING = re.compile(r"\^?training[-_]?(\.?[*+])?")
_ONE_ADDRESS = re.compile(r"\^?((?:[\w@-]|\+(?=\w)|\\?\.(?![*+?{])|\\[+@-])+)\$?")
_OPENING = re.compile(r"(when .+?` is|in version|[^`]+(?= `)|when .+(?= `)) (.+)")
_NEEDS_QUOTES = re.compile(r"(?i)-?\d+(\.\d+)?|true|false|none")  # or a reader would not take it for text
_RELATIONS = {"is": "is", "starts": "starts with", "ends": "ends with", "contains": "contains", "matches": "matches"}
_DENIALS = {"is": "is not", "starts": "does not start with", "ends": "does not end with"}
_DENIALS |= {"contains": "does not contain", "matches": "does not match"}
_NAMES = {"email": "the address", "username": "the user name", "user_id": "the user's id", "job_id": "the job's id"}
_COUNTS = {
    "queue:tool_jobs": "jobs of this tool queued or running",
    "queue:user_tool_jobs": "of the user's jobs of this tool queued or running",
}


class Special(NamedTuple):
    """One way in which some jobs are not ordinary."""

    topic: str  # cases that differ in only one topic are said together
    words: str
    account: str | None = None


def band_of(values: Values | None) -> Band:
    start, end = ANY_SIZE
    for test, holds in values.conditions if values else ():
        if test.kind in ("below", "at_most") and isinstance(test.value, int | float):
            cut = (test.value, int(test.kind == "at_most"))
            start, end = (start, min(end, cut)) if holds else (max(start, cut), end)
    return start, end


def _size(gigabytes: float, digits: int = 3) -> str:
    if gigabytes >= 10**digits:
        return f"{gigabytes:,.0f}"
    return f"{float(f'{gigabytes:.{digits}g}'):,.10f}".rstrip("0").rstrip(".")


def _as_shown(cut: Cut) -> Cut:
    """A cut that lies one byte past a round size is shown as that size, so it must count as just after it."""
    size, is_after = cut
    return size, is_after or 0 < size - round(size, 3) < 2e-9


def band_in_words(band: Band) -> str:
    (low, is_over), (high, is_up_to) = map(_as_shown, band)
    if high < 1e-8:
        return "no input"
    if high == math.inf:
        over = "any input" if low < 1e-8 else f"input over {_size(low)} GB"
        return "" if band == ANY_SIZE else over if is_over or low < 1e-8 else f"input from {_size(low)} GB"
    if low < 1e-8:
        return f"input {'up to' if is_up_to else 'under'} {_size(high)} GB"
    digits = next((digits for digits in range(3, 7) if _size(low, digits) != _size(high, digits)), None)
    if not digits:
        return f"input of {'exactly' if low == high else 'about'} {_size(low)} GB"
    return f"input from {_size(low, digits)} to {_size(high, digits)} GB"


@lru_cache(maxsize=20_000)
def specials_of(values: Values) -> tuple[Special, ...]:
    if values.is_usual or values.subject == "size":
        return ()
    subject = values.subject
    kind, _, name = subject.partition(":")
    wanted = [condition.test for condition in values.needed if condition.holds]
    if kind in ("roles", "tags", "tag_values"):
        return tuple(_of_list(test) for test in wanted)
    if kind in ("email", "username", "user_id") and (account := _account(values, wanted)):
        return (Special("account", f"as `{account}`", account),)
    if any(test.value == ASSUMED and not holds for test, holds in values.conditions):
        return (Special("missing", f"if `{name.rpartition('|')[2]}` is not given"),)
    if subject == "param:__workflow_invocation_uuid__" and all(test.kind == "given" for test, _ in values.needed):
        return (Special(subject, "in a workflow"),)
    flags = {
        "signed_in": "not signed in",
        "galaxy_python": "if the tool does not need Galaxy's Python",
        "history": "without a history",
        "rule": f"if the rule `{without_mark(name.rpartition(':')[0])}` matches",
    }
    return (Special(subject, flags.get(kind) or _of_value(values)),)


def is_of_accounts(region: Region, accounts: Iterable[str]) -> bool:
    """Return whether only some of these accounts have such jobs."""
    listed = {account.lower() for account in accounts}
    named = [special.account for values in region.values() for special in specials_of(values)]
    return any(set(account.lower().split(", ")) <= listed for account in named if account)


def _account(values: Values, wanted: list[Test]) -> str | None:
    """Return the account, if the conditions name accounts one by one."""
    low, high = band_of(values)
    for test in wanted:
        if test.kind == "is" and isinstance(test.value, tuple):
            return ", ".join(str(value) for value in test.value if all(c.is_met_by(value) for c in values.conditions))
        if (
            test.kind == "matches"
            and not str(test.value).endswith("@")
            and (address := _ONE_ADDRESS.fullmatch(str(test.value)))
        ):
            return address[1].replace("\\", "")
    return f"user {values.example}" if values.subject == "user_id" and low[0] == high[0] else None


def _operand(test: Test) -> str:
    operands = test.value if isinstance(test.value, tuple) else (test.value,)
    if test.kind == "is" and test.subject.startswith("param:"):
        operands = tuple(repr(one) if _NEEDS_QUOTES.fullmatch(str(one)) else one for one in operands)
    return " or ".join(f"`{operand}`" for operand in (operands[:1] if test.kind == "first" else operands))


def _of_list(test: Test) -> Special:
    thing = {"roles": "role", "tags": "history tag", "tag_values": "history tag value"}[test.subject]
    text = _operand(test)
    if _TRAINING.fullmatch(text.strip("`")):
        return Special("training", BY_ROLE if test.subject == "roles" else BY_TAG)
    if test.kind in ("given", "true"):
        return Special(thing, f"with any {thing}")
    is_plain = test.kind == "is" or (test.kind == "first" and not re.search(r"[\\.*+?\[(|^$]", text))
    relation = _RELATIONS.get(test.kind, "matches")
    return Special(thing, f"with the {thing} {text}" if is_plain else f"with a {thing} that {relation} {text}")


def _of_value(values: Values) -> str:
    subject = values.subject
    kind, _, name = subject.partition(":")
    if kind == "version":
        return _of_version(values)
    if kind in ("queue", "attempt") or subject.endswith(":oversize_jobs"):
        return _of_count(values)
    path, _, field = name.rpartition(":")
    names = {
        "param": f"`{name.rpartition('|')[2]}`",
        "preference": f"the preference `{name.rpartition('|')[2]}`",
        "input": f"`{field}` of `{path}`" if field else f"the datatype of `{path}`",
        "pool": f"the user's use of {field} in the pool `{path}`",
    }
    told = [condition for condition in values.needed if condition.test.kind not in ("given", "number")]
    claims = list(dict.fromkeys(map(_claim, sorted(told, key=lambda condition: condition.holds))))
    said = "is something else" if len(claims) > 3 else " and ".join(claims).replace(" and is ", " and ") or "is given"
    if kind == "input" and not (field or claims):
        return f"when `{path}` is given"
    said = re.sub(r"^is at least (\S+) and at most \1$", r"is \1", said)
    return f"when {(names | _NAMES)[kind]} {said}"


def _claim(condition: Condition) -> str:
    test, holds = condition
    if test.kind in ("below", "at_most"):
        kind, limit = test.kind, test.value
        if isinstance(limit, float) and limit != round(limit, 9):  # under 12.000000000000004 is at most 12
            kind = "at_most" if limit > round(limit, 9) else "below"
        words = {"below": ("at least", "under"), "at_most": ("over", "at most")}[kind][holds]
        return f"is {words} {limit:,g}" if isinstance(limit, int | float) else f"is {words} {limit}"
    if test.kind == "true":
        return "is set" if holds else "is empty"
    return f"{(_RELATIONS if holds else _DENIALS)[test.kind]} {_operand(test)}"


def _of_count(values: Values) -> str:
    (low, is_over), (high, is_up_to) = band_of(values)
    least = math.floor(low) + 1 if is_over else math.ceil(low)
    most = None if high == math.inf else math.floor(high) if is_up_to else math.ceil(high) - 1
    count = f"{least:,} or more" if most is None else f"{least:,}" if least == most else f"{least:,} to {most:,}"
    if values.subject == "attempt":
        return f"on attempt {count}"
    pool = values.subject.removeprefix("pool:").rpartition(":")[0]
    return f"with {count} {_COUNTS.get(values.subject, f'oversize jobs in the pool `{pool}`')}"


def _of_version(values: Values) -> str:
    limits = {(test.kind, holds): str(test.value) for test, holds in values.needed if test.kind in ("below", "at_most")}
    start, end = limits.get(("below", False)), limits.get(("at_most", True))
    if start and end and parsed_version(start) == parsed_version(end):
        return f"in version {start}"
    words = {
        ("below", False): "from",
        ("at_most", False): "after",
        ("below", True): "before",
        ("at_most", True): "up to",
    }
    parts = [f"{word} {limits[key]}" for key, word in words.items() if key in limits]
    others = [one for one in values.needed if one.test.kind not in ("below", "at_most")]
    if parts or any(one.holds for one in others):
        others = [one for one in others if one.holds]
    if not parts and [(one.test.kind, one.holds) for one in others] == [("is", True)]:
        return f"in version {_operand(others[0].test)}"
    claims = f"that {' and '.join(map(_claim, others))}" if others else ""
    return " ".join(filter(None, ["in a version", " and ".join(parts), claims]))


def cases_in_words(cases: list[frozenset[Special]]) -> str:
    """Join cases with "or". Those that differ in one topic only become one, as in "as a or as b, in a training"."""
    if any(special.topic == "queue:user_tool_jobs" for case in cases for special in case):
        # For a visitor, TPV holds the user's limit against everyone's jobs. The exact conditions still say so.
        cases = [case for case in cases if not {"signed_in", "queue:tool_jobs"} <= {one.topic for one in case}] or cases
    widest = min(cases, key=len, default=frozenset())
    if widest and len(cases) > 1 and all(widest <= case for case in cases):
        return f"{_joined([widest])} (also {_joined([case - widest for case in cases if case != widest])})"
    return _joined(cases)


def _joined(cases: list[frozenset[Special]]) -> str:
    merged: list[set[tuple[str, tuple[str, ...]]]] = [
        {(special.topic, (special.words,)) for special in case} for case in cases
    ]
    for topic in sorted({special.topic for case in cases for special in case}, reverse=True):
        groups: dict[tuple[object, ...], list[str]] = {}
        for case in merged:
            own = [part for part in case if part[0] == topic]
            rest = frozenset(case - set(own) if len(own) == 1 else case)
            groups.setdefault((rest, len(own) == 1), []).extend(own[0][1] if len(own) == 1 else ())
        merged = [{*rest, *([(topic, tuple(words))] if words else [])} for (rest, _), words in groups.items()]  # type: ignore[misc]
    said = list(dict.fromkeys(map(_all_of, merged)))
    return _at_most(said, "; or " if any("," in case for case in said) else ", or ", "other cases")


def _all_of(case: set[tuple[str, tuple[str, ...]]]) -> str:
    parts = [_either(words) for _, words in sorted(case, key=_place_in_sentence)]
    values = [part.removeprefix("when ") for part in parts if part.startswith("when ")]
    others = [part for part in parts if not part.startswith("when ")]
    return ", ".join([*others, f"when {' and '.join(values)}"] if values else others)


def _place_in_sentence(part: tuple[str, tuple[str, ...]]) -> tuple[bool, tuple[str, ...]]:
    return part[1][0].startswith(("when", "if")), part[1]


def _either(words: tuple[str, ...]) -> str:
    unique = sorted(set(words))
    if unique == [BY_TAG, BY_ROLE]:
        return "in a training"
    if len(unique) == 2 and unique[0] == unique[1].replace(" is not ", " is ", 1) and " and " not in unique[0]:
        return f"{unique[0].partition(' is ')[0]} is given"
    parts = [_OPENING.fullmatch(one) for one in unique if " and " not in one]
    if len(parts) == len(unique) > 1 and parts[0] and all(part and part[1] == parts[0][1] for part in parts):
        operands = [operand for part in parts if part for operand in re.split(r"(?<=`) or (?=`)", part[2])]
        return f"{parts[0][1]} {_at_most(operands, ' or ', 'others')}"
    return _at_most(unique, " or ", "other cases")


def _at_most(parts: list[str], separator: str, others: str) -> str:
    return separator.join(parts if len(parts) < 5 else [*parts[:3], f"{len(parts) - 3} {others}"])
