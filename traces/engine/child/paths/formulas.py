"""Numbers that depend on one number of the job, such as its input size."""

import itertools
import math
import operator
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from traces.documents.conditions import OF_ANY_TYPE, Test, as_number
from traces.engine.child.caches import make_room
from traces.engine.child.paths.forks import path
from traces.engine.regions import BYTE, LARGEST_SIZE

Span = tuple[Any, Any]
Bounds = Callable[[float, float], Span]  # the least and the most that a formula gives between two values
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "pow": "**", "mod": "%"}
_EVERYTHING = (-math.inf, math.inf)
_UNDEFINED = (math.nan, math.nan)  # as the root of a negative number is
_LARGEST_NUMBER = 2.0**50
_SAMPLED_SIZES = (0.1, 1, 10, 100)
_MOST_STEPS = 5000
_MOST_BANDS = 64
_bands: dict[tuple[str, str], list[tuple[Test | None, bool]] | None] = {}


class Symbol:
    """A value that stands for many. It can be written into a param, where it leaves its text."""

    text: str

    def one_value(self) -> Any:
        """Return what it is for one job, for code that cannot be followed."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.one_value()) if path.is_in_config_code else f"‹{self.text}›"

    def __str__(self) -> str:
        return str(self.one_value()) if path.is_in_config_code else f"‹{self.text}›"

    def __format__(self, form: str) -> str:
        return format(self.one_value(), form)

    def __hash__(self) -> int:
        return hash(self.one_value())

    def __deepcopy__(self, memo: object) -> "Symbol":
        return self


class Formula(Symbol):
    by_text: dict[str, "Formula"] = {}  # TPV turns a resource into text before it evaluates it

    def __init__(self, subject: str, text: str = "", bounds: Bounds | None = None) -> None:
        self.subject = subject
        self.is_bare = bounds is None
        self.text = text or ("input_size" if subject == "size" else re.sub(r"\W+", "_", subject))
        self.bounds: Bounds = bounds or (lambda low, high: (low, high))

    __mul__: Callable[["Formula", Any], "Formula"]  # the arithmetic is added below the class

    def one_value(self) -> Any:
        path.give_up()
        if self.subject == "size":
            any(path.decide(Test("size", "below", size)) for size in _SAMPLED_SIZES)
        example = path.values(self.subject).example
        return self.at(float(example) if self.subject == "size" else as_number(example))

    def at(self, value: float) -> Any:
        return self.bounds(value, value)[0]

    def __str__(self) -> str:
        if path.is_in_config_code:
            return super().__str__()
        make_room(self.by_text)
        self.by_text[repr(self)] = self
        return repr(self)

    def through(self, function: Callable[..., Any], *arguments: Any) -> "Formula":
        """Apply a function that never falls, or never rises."""

        def bounds(low: float, high: float) -> Span:
            return _span(lambda value: function(value, *arguments), [self.bounds(low, high)], low == high)

        inner = self.text[1:-1] if self.text.startswith("(") else self.text
        return Formula(self.subject, f"{function.__name__}({', '.join([inner, *map(repr, arguments)])})", bounds)

    def _operand(self, other: Any) -> "Formula | None":
        if isinstance(other, Symbol) and not isinstance(other, Formula):
            other = +other  # type: ignore[operator]
        if isinstance(other, Formula):
            if other.subject == self.subject:
                return other
            other = other.one_value()
        if not isinstance(other, int | float | Decimal):
            return None
        constant = int(other) if isinstance(other, int) else float(other)
        return Formula(self.subject, repr(constant) if constant >= 0 else f"({constant})", lambda *_: (constant,) * 2)

    def _calculate(self, name: str, other: Any, is_reflected: bool) -> Any:
        if isinstance(other, Formula) and other.subject == "size" != self.subject:
            return other._calculate(name, self, not is_reflected)
        if (operand := self._operand(other)) is None:
            return NotImplemented
        left, right = (operand, self) if is_reflected else (self, operand)
        if name in ("truediv", "floordiv", "mod") and not (self if is_reflected else other):
            raise ZeroDivisionError("division by zero")
        function = getattr(operator, name)

        def bounds(low: float, high: float) -> Span:
            spans = left.bounds(low, high), right.bounds(low, high)
            return _span(function, spans, low == high) if low == high or _is_steady(name, *spans) else _EVERYTHING

        texts = [left.text, right.text]
        if name == ("add" if is_reflected else "mul") and not isinstance(other, Symbol):
            texts.reverse()  # so that a formula has one spelling, `2 * input_size + 3`
        return Formula(self.subject, f"({texts[0]} {_OPERATORS[name]} {texts[1]})", bounds)

    def _compare(self, name: str, other: Any) -> Any:
        """The names are those of the tests: `below`, `at_most` and `is`."""
        if self.is_bare and isinstance(other, int | float) and math.isfinite(other):
            limit = int(other) if isinstance(other, int) else float(other)
            if name == "is":
                return not self < limit and self <= limit
            return path.decide(Test(self.subject, "below" if name == "below" else "at_most", limit))
        if (operand := self._operand(other)) is None:
            return NotImplemented
        if operand.text == self.text:
            return name != "below"
        key = (self.subject, f"{self.text} {name} {operand.text}")
        if key not in _bands:
            make_room(_bands)
            _bands[key] = _find_bands(self, name, operand)
        if (bands := _bands[key]) is None:
            value, limit = self.one_value(), operand.one_value()
            return _verdict(name, (value, value), (limit, limit))
        return next(result for end, result in bands if end is None or path.decide(end))

    def __lt__(self, other: Any) -> Any:
        return self._compare("below", other)

    def __le__(self, other: Any) -> Any:
        return self._compare("at_most", other)

    def __gt__(self, other: Any) -> Any:
        return _negated(self._compare("at_most", other))

    def __ge__(self, other: Any) -> Any:
        return _negated(self._compare("below", other))

    def __eq__(self, other: object) -> Any:
        return self._compare("is", other)

    __hash__ = Symbol.__hash__

    def __bool__(self) -> bool:
        return not self._compare("is", 0)

    def __pos__(self) -> "Formula":
        return self

    def __neg__(self) -> Any:
        return self._calculate("mul", -1, False)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __round__(self, *digits: int) -> "Formula":
        return self.through(round, *digits)

    def __ceil__(self) -> "Formula":
        return self.through(math.ceil)

    def __floor__(self) -> "Formula":
        return self.through(math.floor)

    def __int__(self) -> int:
        return int(self.one_value())

    def __float__(self) -> float:
        return float(self.one_value())

    def __index__(self) -> int:
        return operator.index(self.one_value())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.one_value(), name)


for _name in _OPERATORS:
    setattr(Formula, f"__{_name}__", lambda self, other, name=_name: self._calculate(name, other, False))
    setattr(Formula, f"__r{_name}__", lambda self, other, name=_name: self._calculate(name, other, True))


def as_float(value: Any) -> Any:
    """Stand in for `float` in TPV's modules, which only compare the result."""
    return value if isinstance(value, Formula) else float(value)


def _negated(result: Any) -> Any:
    return result if result is NotImplemented else not result


def _is_steady(name: str, left: Span, right: Span) -> bool:
    """Return whether the operation takes its extremes at the ends of these spans."""
    if name == "mod":
        return bool(right[0] == right[1] != 0 and left[0] // right[0] == left[1] // right[0])
    if name == "pow":
        is_negative = left[1] <= 0 < right[0] == right[1]
        return bool(left[0] > 0 or (left[0] == 0 and right[0] > 0) or is_negative)
    return name not in ("truediv", "floordiv") or not right[0] <= 0 <= right[1]


def _span(function: Callable[..., Any], spans: Any, is_point: bool) -> Span:
    corners = list(itertools.product(*spans))
    if any(end != end for span in spans for end in span):
        return _UNDEFINED
    results = []
    for corner in corners:
        with suppress(ArithmeticError, ValueError):
            if not isinstance(result := function(*corner), complex) and result == result:
                results.append(result)
    if len(results) == len(corners):
        return min(results), max(results)
    is_bounded = all(abs(end) != math.inf for span in spans for end in span)
    return _UNDEFINED if is_point or (is_bounded and not results) else _EVERYTHING


def _verdict(name: str, left: Span, right: Span) -> bool | None:
    """Return the comparison's result if it is the same for all values in the spans."""
    if name == "is":
        if left[0] == left[1] == right[0] == right[1]:
            return True
        return False if left[1] < right[0] or right[1] < left[0] else None
    holds = operator.lt if name == "below" else operator.le
    return True if holds(left[1], right[0]) else None if holds(left[0], right[1]) else False


def _find_bands(left: Formula, name: str, right: Formula) -> list[tuple[Test | None, bool]] | None:
    """Return the bands of equal results, each but the last with the test for its end. None if there are too many.

    The bisection goes down to one byte for a size, and to neighbouring floats for any other number.
    """
    subject = left.subject
    value: Callable[[int], float] = (lambda count: count * BYTE) if subject == "size" else _float_at
    (last,) = [int(LARGEST_SIZE / BYTE)] if subject == "size" else struct.unpack("q", struct.pack("d", _LARGEST_NUMBER))
    bands: list[tuple[int, bool]] = []
    pending = [(0, last), *([(-last, -1)] if subject.startswith(OF_ANY_TYPE) else [])]
    for _ in range(_MOST_STEPS):
        if not pending:
            ends = [(_end_between(subject, value(high), value(high + 1)), result) for high, result in bands[:-1]]
            return [*ends, (None, bands[-1][1])]
        low, high = pending.pop()
        result = _verdict(name, left.bounds(value(low), value(high)), right.bounds(value(low), value(high)))
        if result is None and low < high:
            pending += [((low + high) // 2 + 1, high), (low, (low + high) // 2)]
            continue
        if bands and bands[-1][1] == bool(result):
            bands.pop()
        bands.append((high, bool(result)))
        if len(bands) > _MOST_BANDS:
            break
    return None


def _float_at(place: int) -> float:
    """Return the float that is this many floats away from zero."""
    return math.copysign(struct.unpack("d", struct.pack("q", abs(place)))[0], place)


def _end_between(subject: str, inside: float, outside: float) -> Test:
    """Name the rounder of two neighbours, so that a row says "at most 4" and not "under 4.000000000000001"."""
    is_rounder = subject != "size" and len(repr(inside)) < len(repr(outside))
    return Test(subject, "at_most", inside) if is_rounder else Test(subject, "below", outside)
