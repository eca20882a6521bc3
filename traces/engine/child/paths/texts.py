"""The job's values other than numbers. Each test that code makes on one is a fork."""

import operator
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from traces.documents.conditions import ABSENT, LISTS, OF_ANY_TYPE, Kind, Test, parsed_version
from traces.documents.job import Tool, tool_name
from traces.documents.version_keys import before_open_version
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula, Symbol

PLAIN = (str, int, float, bool, type(None))
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "pow", "mod")
_ORDER = ("lt", "le", "gt", "ge")
_TESTS_OF_IDS = ("eq", "contains", "startswith", "endswith", "in")
_ENDS_IN_A_VERSION = re.compile(r"(.*/|)(\d+\.[^/]*|\+?galaxy\d+)")
_VERSION_IN_A_PATTERN = re.compile(r"/\(?(\d|\\d|\[\d)|galaxy(\d|\\d|\[\d)")


def catches_errors() -> bool:
    """Return whether the running code may expect a value to be missing, or to be of another type."""
    return path.is_in_config_code and "except" in path.code


def settled(value: Any) -> Any:
    """Return the value with each symbol in it replaced by what it is for one job."""
    if isinstance(value, Symbol):
        return value.one_value()
    if type(value) is dict:
        return {key: settled(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and symbols_in(value):
        return (tuple if isinstance(value, tuple) else list)(map(settled, value))
    return value


def symbols_in(value: Any) -> list[Symbol]:
    if isinstance(value, Symbol):
        return [value]
    items = value.values() if type(value) is dict else value if isinstance(value, list | tuple) else ()
    return [symbol for item in items if type(item) not in PLAIN for symbol in symbols_in(item)]


class Derived(Symbol):
    """What code has made of symbols. That is harmless in a param, and cannot be followed anywhere else."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._work: Callable[[], Any] = lambda: function(*settled(arguments))
        parts = (part.text if isinstance(part, Symbol) else _shown(part) for part in arguments)
        self.text = f"{getattr(function, '__name__', '')}({', '.join(parts)})"

    def one_value(self) -> Any:
        return self._work()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(str, name):
            return lambda *arguments, **keywords: Derived(_method(name, keywords), self, *arguments)
        return getattr(self.one_value(), name)

    def __add__(self, other: Any) -> Any:
        return Derived(operator.add, self, other)

    def __radd__(self, other: Any) -> Any:
        return Derived(operator.add, other, self)

    def __getitem__(self, index: Any) -> Any:
        return Derived(operator.getitem, self, index)

    def __pos__(self) -> Any:
        return self.one_value()


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return value.text if isinstance(value, Symbol) else repr(value)


def _method(name: str, keywords: dict[str, Any]) -> Callable[..., Any]:
    def call(owner: Any, *arguments: Any) -> Any:
        return getattr(owner, name)(*arguments, **settled(keywords))

    call.__name__ = f"{name}{keywords or ''}"
    return call


def _on_one_value(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: function(*settled(operands[::-1] if is_reflected else operands))


for _name in (*_ARITHMETIC[1:], *_ORDER, "eq", "contains"):
    setattr(Derived, f"__{_name}__", _on_one_value(getattr(operator, _name)))
for _name in _ARITHMETIC[1:]:
    setattr(Derived, f"__r{_name}__", _on_one_value(getattr(operator, _name), is_reflected=True))
for _function in (bool, len, iter, int, float):
    setattr(Derived, f"__{_function.__name__}__", _on_one_value(_function))


class Value(Derived):
    """A value of the job itself: an address, a version, a parameter, or any one of its roles or tags."""

    def __init__(self, subject: str, in_lower_case: bool = False, passed: list[Test] | None = None) -> None:
        self.subject = subject
        self.text = f"lower({subject})" if in_lower_case else subject
        self._in_lower_case = in_lower_case
        self._passed = [] if passed is None else passed

    def one_value(self) -> Any:
        path.give_up()
        example = path.values(self.subject).example
        if self.subject in LISTS:
            example = next((item for item in example if all(test.passes([item]) for test in self._passed)), "other")
        return None if example is ABSENT else example.lower() if self._in_lower_case else example

    def passes(self, kind: Kind, operand: Any = None) -> bool:
        if not all(isinstance(item, PLAIN) for item in (operand if isinstance(operand, tuple) else [operand])):
            value = self.one_value()
            return Test("", kind, settled(operand)).passes(value)
        test = Test(self.subject, kind, operand, self._in_lower_case)
        result = path.decide(test)
        if self.subject in LISTS:
            # The item stands for whichever one passes a test, so it cannot be held to a second one.
            if any(other != test and not other[:2] == test[:2] == (self.subject, "is") for other in self._passed):
                path.give_up()
            if result:
                self._passed.append(test)
        return result

    def again(self) -> "Value":
        """Return another item of the same list."""
        return Value(self.subject, self._in_lower_case)

    def one_of(self, choices: list[str]) -> Any:
        """Return the value for code that treats all other values alike."""
        for choice in choices:
            if self.passes("is", (choice,)):
                return choice
        return path.values(self.subject).example

    def __eq__(self, other: object) -> bool:
        return other is self or self.passes("is", (other,))

    __hash__ = Symbol.__hash__

    def __bool__(self) -> bool:
        return self.subject in ("version", "email", "username", "roles", "tags") or self.passes("true")

    def __contains__(self, text: Any) -> bool:
        return self.passes("contains", text)

    def startswith(self, text: Any) -> bool:
        return self.passes("starts", text)

    def endswith(self, text: Any) -> bool:
        return self.passes("ends", text)

    def lower(self) -> "Value":
        return Value(self.subject, True, self._passed)

    def __pos__(self) -> Any:
        """Code that calculates with a value is taken to know that it is a number."""
        can_be_number = self.subject.startswith(OF_ANY_TYPE)
        is_number = can_be_number and path.decide(Test(self.subject, "number"), is_assumed=not catches_errors())
        return Formula(self.subject) if is_number else self.one_value()


def _as_number(name: str, is_reflected: bool = False) -> Callable[[Value, Any], Any]:
    function = getattr(operator, name)

    def calculate(value: Value, other: Any) -> Any:
        operands = (other, value) if is_reflected else (value, other)
        if isinstance(other, str) or (isinstance(other, Derived) and name == "add"):
            return Derived(function, *operands) if name == "add" else function(*settled(operands))
        return function(*(+operand if operand is value else operand for operand in operands))

    return calculate


for _name in (*_ARITHMETIC, *_ORDER):
    setattr(Value, f"__{_name}__", _as_number(_name))
for _name in _ARITHMETIC:
    setattr(Value, f"__r{_name}__", _as_number(_name, is_reflected=True))


class Version:
    """The tool's version after Galaxy has parsed it."""

    def _passes(self, kind: Kind, other: Any) -> bool:
        return path.decide(Test("version", kind, str(other)))

    def __lt__(self, other: Any) -> bool:
        return self._passes("below", other)

    def __le__(self, other: Any) -> bool:
        return self._passes("at_most", other)

    def __gt__(self, other: Any) -> bool:
        return not self <= other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __eq__(self, other: object) -> bool:
        return self <= other and not self < other

    def __getattr__(self, name: str) -> Any:
        return getattr(parsed_version(Value("version").one_value()), name)


def _version_tests(name: str, texts: tuple[str, ...], tool: Tool) -> tuple[Test, ...]:
    """Return the tests of the open version that a test of the id comes to. The id passes if any of them does."""
    start = before_open_version(tool)
    tests = []
    for before, version in _with_versions(texts) if start else ():
        if before == start or (name in ("contains", "endswith") and before and start.endswith(before)):
            is_whole = name not in ("contains", "startswith")
            tests.append(Test("version", "is", (version,)) if is_whole else Test("version", "starts", version))
        elif name in ("contains", "endswith") and not before:
            tests.append(Test("version", "contains" if name == "contains" else "ends", version))
    return tuple(tests)


@lru_cache(maxsize=5000)
def _with_versions(texts: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(found[1], found[2]) for found in map(_ENDS_IN_A_VERSION.fullmatch, texts) if found]


def _tests_of_open_version(name: str, texts: tuple[str, ...]) -> tuple[Test, ...]:
    if not _with_versions(texts):
        return ()
    tests = _version_tests(name, texts, path.tool)
    path.check_tool((name, texts, tests), lambda tool: _version_tests(name, texts, tool) == tests)
    return tests


class OfTool(Derived):
    """The tool's id, or something that is worked out from it. Tools share their paths while all tests on it agree."""

    def __init__(self, text: str, read: Callable[[Tool], Any]) -> None:
        self.text = text
        self.is_setting = text.startswith("context.")  # it may differ between the two sides of a review
        self._read = read

    def _check(self, name: Hashable, check: Callable[[Any], object]) -> bool:
        read = self._read

        def check_tool(tool: Tool) -> bool:
            with suppress(Exception):
                return bool(check(read(tool)))
            return False

        return path.check_tool((self.text, name), check_tool)

    def one_value(self) -> Any:
        value = self._read(path.tool)
        self._check(repr(value), lambda other: other == value)
        return value

    def apply(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """`name` must tell the function from all others."""
        arguments = settled(arguments)
        if "tool.id" in self.text and name in _TESTS_OF_IDS:
            given = arguments[0] if isinstance(arguments[0], list | tuple | set | dict) else arguments[:1]
            texts = tuple(text for text in given if isinstance(text, str))
            self.note_tested(texts, is_whole=name in ("eq", "in"))
            tests = _tests_of_open_version(name, texts) if self.text == "tool.id" else ()
            if any(map(path.decide, tests)):
                return True
            if len(tests) == len(texts) > 0:
                return False
        read = self._read
        result = OfTool(f"{name}({self.text}, {_shown(arguments)})", lambda tool: function(read(tool), *arguments))
        try:
            value = result._read(path.tool)
        except Exception:
            self.one_value()
            raise
        if isinstance(value, bool):
            return result._check("true", bool)
        result._check("works", lambda _: True)
        if name == "getitem" and path.check_tool((result.text, "is the open version"), result._is_open_version):
            return Value("version")
        return result if isinstance(value, str | list) and not self.is_setting else result.one_value()

    def note_tested(self, texts: Iterable[str], is_whole: bool = False) -> None:
        """Have tables made for the tools that code looks for. A whole id is marked with `$` at its end.

        A part of an id may be a Tool Shed tool's name.
        """
        for text in texts if "tool.id" in self.text else ():
            path.tested_ids.add(f"{text}$" if is_whole and self.text == "tool.id" else text)
            if self.text.startswith(("getitem(", "split(", "own_id(")) and re.fullmatch(r"[\w-]+", text):
                path.tested_ids.add(f"/{text}/")

    def _is_open_version(self, tool: Tool) -> bool:
        with suppress(Exception):
            return bool(before_open_version(tool)) and self._read(tool) == tool.effective_version
        return False

    def give_up_if_version_counts(self, pattern: str) -> None:
        """A pattern that spells out a version cannot be followed for the tools that it may be about."""
        if self.text == "tool.id" and _VERSION_IN_A_PATTERN.search(pattern):
            words = [word for word in re.findall(r"[A-Za-z_]{3,}", pattern) if word != "galaxy"]

            def may_be_meant(tool: Tool) -> bool:
                return bool(before_open_version(tool)) and (not words or tool_name(tool.id) in pattern)

            if path.check_tool((pattern, "may be meant"), may_be_meant):
                path.give_up()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._read(path.tool), name):
            raise AttributeError(f"{type(self._read(path.tool)).__name__!r} object has no attribute {name!r}")
        return lambda *arguments: self.apply(name, _method(name, {}), *arguments)

    def __bool__(self) -> bool:
        return self._check("true", bool)

    def __iter__(self) -> Iterator[Any]:
        yield from (self[place] for place in range(self.apply("len", len)))

    def __add__(self, other: Any) -> Any:
        return super().__add__(other) if isinstance(other, Symbol) else self.apply("add", operator.add, other)

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, Symbol):
            return super().__radd__(other)
        return self.apply("radd", lambda value, other: other + value, other)

    __hash__ = Symbol.__hash__


for _name in ("eq", "contains", "getitem", *_ORDER):
    setattr(OfTool, f"__{_name}__", lambda self, other, name=_name: self.apply(name, getattr(operator, name), other))
