"""Sets of jobs, each given by conditions. A set is empty if no example of it can be found."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise, permutations, product
from typing import Any

from traces.documents.conditions import ABSENT, ASSUMED, LISTS, Condition, Test
from traces.documents.job import MAX_ATTEMPT, Job, Tool, User
from traces.documents.patterns import NEWEST_VERSION, sample_branches, varied_samples
from traces.documents.version_keys import with_plus

BYTE = 1 / 1024**3
LARGEST_SIZE = 2**20  # GB
# Stands for an amount that differs among the jobs of a set in a way that could not be followed. In a review, a digest
# comes after it, which is equal where the code is the same and reads the same values.
NOT_KNOWN = "not known"
_OTHER = "other"
_NO_EXAMPLE = object()
_USUAL: dict[str, Any] = {
    "signed_in": True,
    "galaxy_python": True,
    "history": True,
    "rule": False,
    "email": User().email,
    "username": User().effective_username,
    "version": NEWEST_VERSION,
    "size": 1,
    **dict.fromkeys(("user_id", "job_id", "attempt"), 1),
    **dict.fromkeys(("queue", "pool"), 0),
    **dict.fromkeys(LISTS, ()),
}
_WHOLE_NUMBERS = ("user_id", "job_id", "attempt", "queue")
_ROUND_NUMBERS = [float(f"{digit}e{power}") for power in (0, -1, 1, -2, 2, -3, 3, -4, 4) for digit in (1, 5, 2)]
_MOST_TRIES = 5000


class Values:
    """What one subject can still be."""

    def __init__(self, subject: str, conditions: tuple[Condition, ...], example: Any) -> None:
        self.subject = subject
        self.conditions = conditions
        self.example = example
        self._splits: dict[Test, tuple[Values | None, Values | None]] = {}

    def split(self, test: Test) -> tuple["Values | None", "Values | None"]:
        """Return the values that pass the test, and those that do not."""
        if test not in self._splits:
            yes, no = (self._with(Condition(test, holds)) for holds in (True, False))
            self._splits[test] = (yes, no) if yes and no else (self, None) if yes else (None, self)
        return self._splits[test]

    def _with(self, condition: Condition) -> "Values | None":
        conditions = (*self.conditions, condition)
        example = _example(self.subject, conditions)
        if example is _NO_EXAMPLE and condition.is_met_by(self.example):
            example = self.example
        return None if example is _NO_EXAMPLE else Values(self.subject, conditions, example)

    @cached_property
    def needed(self) -> tuple[Condition, ...]:
        """Return the conditions without those that follow from the others."""
        kept = list(self.conditions)
        for condition in self.conditions:
            others = [other for other in kept if other != condition]
            if _example(self.subject, (*others, Condition(condition.test, not condition.holds))) is _NO_EXAMPLE:
                kept = others
        return tuple(kept)

    @cached_property
    def is_usual(self) -> bool:
        """Return whether it holds for an ordinary job, of which nothing special is known."""
        usual = _USUAL.get(self.subject.partition(":")[0], ABSENT)
        if usual is ABSENT and any(test.kind == "number" or test.value == ASSUMED for test, _ in self.conditions):
            usual = 1 if any(test.kind in ("number", "below", "at_most") for test, _ in self.conditions) else _OTHER
        return all(condition.is_met_by(usual) for condition in self.conditions)


Region = dict[str, Values]


@lru_cache(maxsize=1000)
def any_value(subject: str) -> Values:
    return Values(subject, (), _example(subject, ()))


def split(region: Region, test: Test) -> tuple[Region | None, Region | None]:
    yes, no = (region.get(test.subject) or any_value(test.subject)).split(test)
    if yes and no:
        return region | {test.subject: yes}, region | {test.subject: no}
    return (region, None) if yes else (None, region)


def _example(subject: str, conditions: tuple[Condition, ...]) -> Any:
    tries = _lists(subject, conditions) if subject in LISTS else _values(subject, conditions)
    newest_first = conditions[::-1]  # the newest is the likeliest to fail
    met = (value for value in islice(tries, _MOST_TRIES) if all(test.is_met_by(value) for test in newest_first))
    return next(met, _NO_EXAMPLE)


def _values(subject: str, conditions: tuple[Condition, ...]) -> Iterator[Any]:
    kind = subject.partition(":")[0]
    usual = _USUAL.get(kind, _OTHER)
    tests = [condition.test for condition in conditions]
    if isinstance(usual, bool):
        return iter([usual, not usual])
    if kind == "version":
        return _versions(conditions)
    is_ordered = any(test.kind in ("below", "at_most") for test in tests)
    if isinstance(usual, int) or is_ordered or Condition(Test(subject, "number"), True) in conditions:
        numbers = _numbers(subject, usual if isinstance(usual, int) else 1, tests)
        return numbers if kind in _USUAL else chain(numbers, [ABSENT, usual], _texts(conditions, usual))
    if kind in _USUAL:
        return (text for text in chain([usual], _texts(conditions, usual)) if isinstance(text, str))
    return chain([ABSENT, usual], _texts(conditions, usual), ["", None, 1])


def _numbers(subject: str, usual: int, tests: list[Test]) -> Iterator[float]:
    kind = subject.partition(":")[0]
    named = chain.from_iterable(test.value if isinstance(test.value, tuple) else [test.value] for test in tests)
    marks = sorted({0, *(mark for mark in named if isinstance(mark, int | float) and abs(mark) < 1e15)})
    middles = [(low + high) / 2 for low, high in pairwise(marks)]
    if kind == "size":
        short = [float(f"{size:.{digits}g}") for digits in (2, 4) for size in (*middles, 2 * marks[-1])]
        # A file has a whole number of bytes, so a size must still fit when it is cut to one.
        sizes = (size for size in (*_ROUND_NUMBERS, *short, *middles, *marks) if 0 <= size <= LARGEST_SIZE)
        cut = ((size, size // BYTE * BYTE) for size in sizes)
        return (
            size if all(test.passes(size) == test.passes(whole) for test in tests) else whole for size, whole in cut
        )
    wholes = [usual, *(int(mark) + step for mark in marks for step in (0, 1, -1))]
    if kind in _WHOLE_NUMBERS or subject.endswith(":oversize_jobs"):
        return (whole for whole in wholes if usual <= whole <= (MAX_ATTEMPT if kind == "attempt" else 10**9))
    return (number for number in (*wholes, *marks, *middles) if number >= 0 or kind != "pool")


def _versions(conditions: tuple[Condition, ...]) -> Iterator[str]:
    limits = [str(condition.test.value) for condition in conditions if condition.test.kind in ("below", "at_most")]
    texts = (text for text in _texts(conditions, "1") if isinstance(text, str) and text)
    named = [with_plus(f"{text}0" if text.endswith(".") else text) for text in texts]
    # A wanted suffix such as `galaxy2` is also tried on each version that code compares with.
    named += [f"{limit}+{text.lstrip('+')}" for limit in limits for text in named if re.match(r"\+?galaxy", text)]
    if limits:  # Galaxy would sort a text that is padded with letters before every real version
        named = [text for text in named if not re.search(r"(?<!gala)x|zz", text, re.IGNORECASE)]
    endings = ("", ".1", ".0.0.1", "+galaxy0", ".999", "+galaxy999")
    near, alike = ([text + ending for ending in endings for text in starts] for starts in (limits, named))
    return chain([NEWEST_VERSION], near, ["0.1"], alike, ["0.0.0"])


def _texts(conditions: tuple[Condition, ...], usual: str) -> Iterator[Any]:
    """Yield values that are made from what the conditions want. Where a test ignores case, capitals are tried too."""
    yield from _joined(conditions, usual)
    if any(condition.test.in_lower_case for condition in conditions):
        texts = (text for text in _joined(conditions, usual) if isinstance(text, str))
        yield from (other for text in texts for other in (text.upper(), text.capitalize()))


def _joined(conditions: tuple[Condition, ...], usual: str) -> Iterator[Any]:
    wanted = [condition.test for condition in conditions if condition.holds]
    for test in wanted:
        if test.kind == "is" and isinstance(test.value, tuple):
            yield from test.value
    parts = [texts for test in wanted if (texts := _samples(test))]
    for order in islice(permutations(parts), 24):
        for chosen in islice(product(*order), 50):
            text = "".join(chosen)
            yield from (*chosen, text.replace("@@", "@"))  # the start and the end of an address share their sign
            yield from (text, f"{text}-x", f"x{text}", "x".join(chosen), f"{text}{usual}", f"{usual}{text}")
    for test in wanted:
        if test.kind in ("matches", "first"):
            yield from varied_samples(str(test.value[0] if isinstance(test.value, tuple) else test.value))
    yield from ("zz9@other.test", "Zz9")


def _samples(test: Test) -> list[str]:
    values = [str(value) for value in (test.value if isinstance(test.value, tuple) else [test.value])]
    if test.kind in ("matches", "first"):
        return sample_branches(values[0])
    return values if test.kind in ("starts", "ends", "contains") else []


def _lists(subject: str, conditions: tuple[Condition, ...]) -> Iterator[tuple[str, ...]]:
    """Each wanted item may be another one. Only where a test asks which comes first does their order matter."""
    unwanted = [condition for condition in conditions if not condition.holds and condition.test.kind != "first"]
    firsts = tuple(condition for condition in conditions if condition.holds and condition.test.kind == "first")
    choices = []
    wanted = [condition for condition in conditions if condition.holds]
    # A test for having any item needs no item of its own if another test wants one.
    for condition in [one for one in wanted if one.test.kind != "given"] or wanted:
        tries = chain([_OTHER], _texts((condition,), _OTHER), _texts((condition, *firsts), _OTHER))
        texts = sorted(dict.fromkeys(text for text in tries if isinstance(text, str)), key=lambda text: not text)
        choices.append([text for text in texts if all(test.is_met_by([text]) for test in (condition, *unwanted))])
    # A role with another entry can keep a wanted role from coming first.
    keys = (
        key for test, _ in conditions if test.kind == "first" and isinstance(test.value, tuple) for key in test.value
    )
    ahead = [
        (),
        *((role + end,) for key in dict.fromkeys(keys) for role in sample_branches(str(key)) for end in ("", "-x")),
    ]
    for extra, chosen in product(ahead, islice(product(*choices), 200)):
        yield from ((*extra, *order) for order in islice(permutations(dict.fromkeys(chosen)), 24))


def example_job(tool: Tool, region: Region) -> Job:
    """Return a job of this tool that meets all the conditions."""
    known = {subject: values.example for subject, values in region.items() if values.example is not ABSENT}
    for subject in region.keys() - known.keys():  # what lacks a member is a group of parameters, and not a text
        group = subject.rpartition("|")[0]
        is_unread = known.get(group) == _OTHER and all(test.kind == "given" for test, _ in region[group].conditions)
        if subject.startswith("param:") and is_unread:
            known[group] = {_OTHER: _OTHER}
    parts: dict[str, dict[str, Any]] = {kind: {} for kind in ("preference", "queue", "pool", "rule", "param", "input")}
    for subject, value in known.items():
        kind, _, name = subject.partition(":")
        parts.get(kind, {})[name] = value
    user = {"id": known.get("user_id"), "email": known.get("email"), "username": known.get("username")}
    user |= {"roles": known.get("roles"), "preferences": parts["preference"]}
    inputs = _inputs(parts["input"], known.get("size", 1))
    if any(subject.startswith("input:") for subject in region.keys() - known.keys()):
        inputs = [{"name": _OTHER} | given for given in inputs]  # without a name it would be `input1`
    pools: dict[str, dict[str, Any]] = {}
    for name, amount in parts["pool"].items():
        pools.setdefault(name.rpartition(":")[0], {})[name.rpartition(":")[2]] = amount
    if "galaxy_python" in known:
        tool = tool.model_copy(update={"requires_galaxy_python_environment": known["galaxy_python"]})
    fields = {
        "id": known.get("job_id"),
        "tool": in_version(tool, known["version"]) if "version" in known else tool,
        "user": {name: value for name, value in user.items() if value} if known.get("signed_in", True) else None,
        "inputs": inputs,
        "params": _nested(parts["param"], [given.get("name", "") for given in inputs]),
        "has_history": known.get("history"),
        "history_tags": [*known.get("tags", ()), *(f"name:{value}" for value in known.get("tag_values", ()))],
        "attempt": known.get("attempt"),
        "queue": parts["queue"],
        "facts": {"pools": pools, "rules": {name.rpartition(":")[0]: value for name, value in parts["rule"].items()}},
    }
    return Job.model_validate(fields)


def in_version_of(example: Job, tool: Tool) -> Job:
    """Return the example for another tool that shares its table, in the version that its conditions ask for."""
    is_asked_for = tool.version_made_up and not example.tool.version_made_up
    tool = tool.model_copy(update=example.tool.model_dump(include={"requires_galaxy_python_environment"}))
    return example.model_copy(update={"tool": in_version(tool, example.tool.version or "") if is_asked_for else tool})


def in_version(tool: Tool, version: str) -> Tool:
    stem = tool.id.removesuffix(f"/{tool.effective_version}")
    tool_id = tool.id if stem == tool.id else f"{stem}/{version}"
    return tool.model_copy(update={"id": tool_id, "version": version, "version_made_up": False})


def _inputs(known: dict[str, Any], size: float) -> list[dict[str, Any]]:
    """An input that code reads has half of the whole size, as it has while the paths are explored."""
    inputs: dict[str, dict[str, Any]] = {}
    for name, value in known.items():
        path, _, field = name.rpartition(":")
        given = inputs.setdefault(path, {"name": path, "size_gb": size / 2 if len(inputs) < 2 else 0, "metadata": {}})
        if field:
            given["metadata"][field] = value
        elif isinstance(value, str):
            given["extension"] = f"{_OTHER}{value}" if value.startswith(".") else value
    rest = size - sum(given["size_gb"] for given in inputs.values())
    return [*inputs.values(), *([{"size_gb": rest}] if rest or not inputs else [])]


def _nested(known: dict[str, Any], inputs: list[str]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for path, value in sorted(known.items()):
        if not any(f"{name}|".startswith(f"{path}|") for name in inputs):
            *groups, name = path.split("|")
            node = params
            for group in groups:
                node[group] = node[group] if isinstance(node.get(group), dict) else {}
                node = node[group]
            node[name] = value
    return params
