"""Reads an amount of a table, which is a number or a formula in `input_size`."""

import ast
import math
import operator
import re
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
_FUNCTIONS: dict[str, Callable[..., Any]] = {"int": int, "float": float, "round": round}
_FUNCTIONS |= {name: getattr(math, name) for name in ("ceil", "floor", "trunc", "sqrt", "exp", "log", "log2", "log10")}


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
        text = ast.unparse(_parsed(str(amount)))
    except (SyntaxError, ValueError, RecursionError):
        return str(amount)
    text = re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.6g}", text)
    text = re.sub(r"(?<![\d.])1 \* | [-+] 0(?![\d.])", "", text)
    return text.replace("input_size", "input").replace(" * ", " × ")
