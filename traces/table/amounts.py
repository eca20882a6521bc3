"""Reads an amount of a table, which is a number or a formula in `input_size`."""

import ast
import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
}
_SIGNS = {ast.Mult: "×", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "^"}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"int": int, "float": float, "round": round}
_FUNCTIONS |= {name: getattr(math, name) for name in ("ceil", "floor", "trunc", "sqrt", "exp", "log", "log2", "log10")}
# A sum: the factor of each part, such as `input`. The constant's part is empty.
Terms = dict[str, float]


def at_size(amount: Any, size_gb: float) -> float | None:
    """Return the amount for an input of this size, or None if it is not set or depends on something else."""
    if not isinstance(amount, str):
        return amount if isinstance(amount, int | float) else None
    try:
        return float(_value(_parsed(amount), size_gb))
    except (SyntaxError, ArithmeticError, LookupError, ValueError, TypeError, RecursionError):
        return None


@lru_cache(maxsize=5000)
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula[:5000], mode="eval").body


def _value(node: ast.expr, size_gb: float) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e30:
            return number
        case ast.Name(id="input_size"):
            return size_gb
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, size_gb)
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](float(_value(left, size_gb)), _value(right, size_gb))
        case ast.Call(func=ast.Name(id=name), args=[first, *others]):
            return _FUNCTIONS[name](float(_value(first, size_gb)), *(_value(other, size_gb) for other in others))
    raise ValueError("This is no formula of the input size.")


def in_words(amount: Any) -> str:
    """Return the number rounded, or the formula as a person would write it."""
    if isinstance(amount, int | float):
        return f"{amount:,.6g}" if amount < 1e6 else f"{amount:,.0f}"
    if amount is None:
        return "not set"
    try:
        return _sum_in_words(_terms(_parsed(str(amount))))
    except (SyntaxError, ArithmeticError, ValueError, RecursionError):
        return str(amount)


def _terms(node: ast.expr) -> Terms:
    """Multiply out whatever is linear."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return {"": number}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _scaled(_terms(operand), -1)
        case ast.BinOp(left=left, op=sign, right=right):
            return _combined(_terms(left), type(sign), _terms(right))
        case ast.Call(func=ast.Name(id="float"), args=[only]):
            return _terms(only)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return {f"{name}({', '.join(_sum_in_words(_terms(one)) for one in arguments)})": 1}
    return {ast.unparse(node).replace("input_size", "input").removeprefix("param_").lstrip("_"): 1}


def _combined(left: Terms, sign: type, right: Terms) -> Terms:
    if sign in (ast.Add, ast.Sub):
        right = _scaled(right, -1 if sign is ast.Sub else 1)
        return {part: left.get(part, 0) + right.get(part, 0) for part in left | right}
    if sign in (ast.Mult, ast.Div) and right.keys() == {""}:
        return _scaled(left, right[""] if sign is ast.Mult else 1 / right[""])
    if sign is ast.Mult and left.keys() == {""}:
        return _scaled(right, left[""])
    if sign is ast.FloorDiv and right == {"": 1}:
        return {f"floor({_sum_in_words(left)})": 1}
    if sign not in _SIGNS:
        raise ValueError("This is no arithmetic.")
    first, second = (f"({text})" if " " in text else text for text in map(_sum_in_words, (left, right)))
    text = f"{first} {_SIGNS[sign]} {second}"
    return {f"({text})" if sign in (ast.FloorDiv, ast.Mod) else text: 1}


def _scaled(terms: Terms, factor: float) -> Terms:
    return {part: times * factor for part, times in terms.items()}


def _sum_in_words(terms: Terms) -> str:
    text = ""
    for part, times in sorted(terms.items(), key=lambda term: (term[1] < 0, not term[0])):
        factors = [in_words(abs(times)) if abs(times) != 1 or not part else "", part]
        if times:
            text += f" {'-' if times < 0 else '+'} {' × '.join(filter(None, factors))}"
    return text.removeprefix(" + ").strip() or "0"
