"""The job's values other than numbers. Each test that code makes on one is a fork."""

import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import Any

from traces.documents.conditions import ABSENT, LISTS, Kind, Test, parsed_version
from traces.documents.job import Tool
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula, Symbol

PLAIN = (str, int, float, bool, type(None))
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "pow", "mod")
_ORDER = ("lt", "le", "gt", "ge")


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
            return lambda *arguments: Derived(_method(name), self, *arguments)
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


def _method(name: str) -> Callable[..., Any]:
    def call(owner: Any, *arguments: Any) -> Any:
        return getattr(owner, name)(*arguments)

    call.__name__ = name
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
        return self.subject in ("version", "email", "username", *LISTS) or self.passes("true")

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
        can_be_number = self.subject.startswith(("param:", "input:", "preference:"))
        is_number = can_be_number and path.decide(Test(self.subject, "number"), is_assumed=True)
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
        if self.text == "tool.id" and name in ("eq", "contains", "startswith", "endswith", "in"):
            texts = arguments[0] if isinstance(arguments[0], list | tuple | set | dict) else arguments[:1]
            path.tested_ids.update(text for text in texts if isinstance(text, str))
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
        return result if isinstance(value, str | list) and not self.is_setting else result.one_value()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._read(path.tool), name):
            raise AttributeError(f"{type(self._read(path.tool)).__name__!r} object has no attribute {name!r}")
        return lambda *arguments: self.apply(name, _method(name), *arguments)

    def __bool__(self) -> bool:
        return self._check("true", bool)

    def __iter__(self) -> Iterator[Any]:
        yield from self.one_value()

    def __radd__(self, other: Any) -> Any:
        return self.apply("radd", lambda value, other: other + value, other)

    __hash__ = Symbol.__hash__


for _name in ("eq", "contains", "getitem", "add", *_ORDER):
    setattr(OfTool, f"__{_name}__", lambda self, other, name=_name: self.apply(name, getattr(operator, name), other))
