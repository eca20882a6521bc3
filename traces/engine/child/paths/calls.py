"""Has config code tell us where it hands a symbol to something that would take it for an ordinary object."""

import ast
import builtins
import itertools
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from numbers import Number
from types import CodeType, GeneratorType
from typing import Any

from traces.documents.conditions import LISTS
from traces.documents.patterns import sample_branches
from traces.engine.child.paths import loops
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula, Symbol
from traces.engine.child.paths.open_job import Dataset, OpenList, Parameter, is_open
from traces.engine.child.paths.texts import PLAIN, Derived, OfTool, Value, Version, settled, symbols_in

_PASS_ON = {min, max, sum, any, all, abs, round, bool, list, tuple, next, iter, zip, getattr, hasattr, print}
_PASS_ON |= {math.ceil, math.floor, pow, enumerate, filter, reversed, itertools.product, itertools.chain}
_STEADY = {int, float, math.sqrt, math.log, math.log2, math.log10, math.exp, math.trunc}
_PATTERNS = {"match": "{}", "search": ".*(?:{})", "fullmatch": "(?:{})$"}
_LOOKS_AROUND = re.compile(r"\(\?<?[=!]")
_NAMES_A_SYMBOL = re.compile(r"\b(Value|Parameter|Optional|Metadata|Formula|Derived|OfTool|Version)\b")
_OUR_MODULES = ("tpv.core.helpers", "tpv.core.entities", "traces.")


class _Instrument(ast.NodeTransformer):
    def __init__(self, is_output: bool) -> None:
        self._is_output = is_output
        self._consumers: dict[ast.AST, str] = {}  # the function to which each argument is handed

    def _in_output(self, node: ast.AST, is_output: bool) -> None:
        outer, self._is_output = self._is_output, is_output
        self.generic_visit(node)
        self._is_output = outer

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self._in_output(node, all(ast.unparse(target).startswith("entity.params[") for target in node.targets))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        is_exact = loops.only_looks_for_an_item(node)
        self.generic_visit(node)
        node.iter = node.iter if is_exact else _helper("each", node, node.iter)
        return node

    def _visit_comprehension(self, node: loops.Comprehension) -> ast.AST:
        is_exact = loops.only_looks_for_an_item(node, self._consumers.get(node, ""))
        self.generic_visit(node)
        for part in node.generators:
            part.iter = part.iter if is_exact else _helper("each", node, part.iter)
        keeps_all = isinstance(node, ast.ListComp) and not any(part.ifs for part in node.generators)
        return _helper("listed", node, node) if keeps_all else node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_helper("caught", node)))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self._consumers |= dict.fromkeys(node.args, ast.unparse(node.func))
        is_log = ast.unparse(node.func).startswith("log.")
        self._in_output(node, is_log)
        if is_log:
            return _helper("ignore", node, *node.args)
        if all(isinstance(argument, ast.Constant) for argument in node.args) and not node.keywords:
            return node
        return _helper("call", node, node.func, *node.args, keywords=node.keywords)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self._in_output(node, is_output=False)
        if self._is_output:
            node.value = _helper("shown", node, node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.SetComp() as items]):
                # A symbol cannot be put in a set, and a list gives the same answer.
                node.comparators = [ast.copy_location(ast.ListComp(items.elt, items.generators), items)]
        self._in_output(node, is_output=False)
        name = {ast.In: "is_in", ast.NotIn: "is_in", ast.Is: "is_same", ast.IsNot: "is_same"}.get(type(node.ops[0]))
        if not name or len(node.ops) > 1:
            return node
        call = _helper(name, node, node.left, node.comparators[0])
        return ast.UnaryOp(ast.Not(), call) if isinstance(node.ops[0], ast.NotIn | ast.IsNot) else call

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        is_plain = isinstance(node.slice, ast.Constant | ast.Slice | ast.Tuple) or not isinstance(node.ctx, ast.Load)
        return node if is_plain else _helper("item", node, node.value, node.slice)


def _helper(name: str, place: ast.AST, *arguments: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(f"_vortexui_{name}", ast.Load()), [*arguments], keywords or []), place)


@lru_cache(maxsize=20_000)
def compile_code_block(code: str, as_f_string: bool = False, exec_only: bool = False) -> tuple[CodeType, Any]:
    """Compile a block as TPV's loader does, with our helpers around its calls and its tests for membership."""
    block = _Instrument(as_f_string).visit(ast.parse(f"f'''{code}'''" if as_f_string else str(code)))
    ast.fix_missing_locations(block)
    last = None if exec_only else compile(ast.Expression(block.body.pop().value), "<string>", "eval")
    return compile(block, "<string>", "exec"), last


class _Shown:
    def __init__(self, symbol: Symbol) -> None:
        self._text = f"‹{symbol.text}›".replace("'", "’").replace("{", "(").replace("}", ")").replace("\\", "/")

    def __repr__(self) -> str:
        return self._text

    def __format__(self, form: str) -> str:
        return f"{self._text}{form}"


def shown(value: Any) -> Any:
    if isinstance(value, OfTool) and value.is_setting:
        return value.one_value()
    return _Shown(value) if isinstance(value, Symbol) else value


def ignore(*arguments: Any) -> None:
    """Stand in for a call of the log."""


def each(items: Iterable[Any]) -> Iterator[Any]:
    """Feed a loop that cannot be followed through roles or tags."""
    for one in items:
        if is_open(one):
            path.give_up()
        yield one


def listed(items: list[Any]) -> list[Any]:
    return OpenList(items) if is_open(items) else items


def caught() -> None:
    """Code that catches an error which is due to a symbol goes on as it would for no real job."""
    error = sys.exc_info()[1]
    if isinstance(error, TypeError | AttributeError) and _NAMES_A_SYMBOL.search(str(error)):
        path.give_up()


def is_same(left: Any, right: Any) -> bool:
    if isinstance(left, bool | None):  # as in `None is dataset`
        left, right = right, left
    if right is None and (isinstance(left, Dataset) or (type(left) is Value and left.subject == "tag_values")):
        return not left
    if isinstance(left, Parameter) and isinstance(right, bool | None):
        return left.passes("is", (right,))
    if isinstance(left, Derived) and not isinstance(left, Value | OfTool):
        left = left.one_value()
    return left is right


def is_in(value: Any, container: Any) -> bool:
    if isinstance(container, Symbol):
        return value in container  # type: ignore[operator]
    if isinstance(value, OfTool) and isinstance(container, str | list | tuple | set | dict):
        return bool(value.apply("in", lambda text, texts: text in texts, container))
    if isinstance(value, Symbol) and isinstance(container, list | tuple | set | frozenset | Mapping):
        if isinstance(value, Value) and all(isinstance(choice, PLAIN) for choice in container):
            return value.passes("is", tuple(sorted(container, key=repr)))
        return any(value == choice for choice in container)
    if isinstance(container, list) and symbols_in(container):
        # Each look into a list of roles or tags is a question of its own.
        return any((item.again() if type(item) is Value else item) == value for item in container)
    return (settled(value) if isinstance(container, str) else value) in container


def item(container: Any, key: Any) -> Any:
    return container[_key_in(container, key) if isinstance(key, Symbol) else key]


def _key_in(container: Any, key: Any) -> Any:
    if isinstance(key, Value) and key.subject in LISTS:
        path.give_up()  # several roles or tags may be keys, in any order
    if isinstance(container, dict) and isinstance(key, Value | Formula | OfTool):
        return next((choice for choice in container if key == choice), "another value")
    return settled(key)


def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, str) and arguments and isinstance(arguments[0], GeneratorType):
        arguments = (list(arguments[0]), *arguments[1:])
    is_builtin = owner is builtins or owner is math or isinstance(function, type)
    if is_builtin and function in (getattr, hasattr) and isinstance(arguments[0], Dataset) and not arguments[0]:
        arguments = (None, *arguments[1:])
    if is_builtin and function in _PASS_ON:
        return function(*arguments, **keywords)
    if function is len and is_open(arguments[0]):
        path.give_up()
    if not symbols_in([*arguments, *keywords.values()]):
        return function(*arguments, **keywords)
    if is_builtin and not keywords and (result := _builtin(function, *arguments)) is not NotImplemented:
        return result
    return _with_symbols(function, owner, arguments, keywords)


def _builtin(function: Any, value: Any, *others: Any) -> Any:
    if function is isinstance and isinstance(value, Formula):
        return isinstance(value.at(1.0 if value.subject == "size" else 1), *others)
    if function is isinstance and isinstance(value, Parameter) and others[0] in (dict, Mapping):
        return not is_same(value, None)  # code is taken to know the shape of a tool's parameters
    if function is isinstance and not isinstance(value, Symbol):
        return isinstance(value, *others)
    if function in _STEADY and isinstance(value, Formula | Value) and all(isinstance(n, Number) for n in others):
        number = +value
        if function not in (int, float, math.trunc, math.exp) and number <= 0:
            return function(-1 if number < 0 else 0, *others)
        return number.through(function, *others) if isinstance(number, Formula) else function(number, *others)
    if function is str and not others:
        if isinstance(value, OfTool):
            return value.apply("str", str)
        return value if type(value) is Value else Derived(str, value)
    if function is len and isinstance(value, OfTool):
        return value.apply("len", len)
    return NotImplemented


def _with_symbols(function: Any, owner: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name = getattr(function, "__name__", "")
    module = getattr(function, "__module__", None) or ""
    if name in ("SchedulingTags", "add_tag_override"):
        return function(*_as_tags(arguments), **_as_tags(keywords))
    if name in _PATTERNS and (result := _match(function, name, owner, arguments)) is not NotImplemented:
        return result
    if name in ("parse_version", "_parse_as_in_galaxy") and getattr(arguments[0], "subject", "") == "version":
        return Version()
    if isinstance(owner, dict) and name == "get":
        return function(_key_in(owner, arguments[0]), *arguments[1:])
    if isinstance(owner, str) and name in ("join", "format", "replace") and not keywords:
        return Derived(getattr(str, name), owner, *arguments)
    is_config_code = getattr(getattr(function, "__code__", None), "co_filename", "") == "<string>"
    stores_it = isinstance(owner, list | dict) and name in ("append", "extend", "update", "setdefault")
    if is_config_code or stores_it or (module.startswith(_OUR_MODULES) and not isinstance(function, type)):
        return function(*arguments, **keywords)
    return function(*settled(arguments), **settled(keywords))


def _as_tags(value: Any) -> Any:
    """TPV treats alike all tags that stand nowhere in the config, so only those that do are tried."""
    if isinstance(value, dict):
        return {key: _as_tags(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_as_tags(part) for part in value]
    return value.one_of(path.tags()) if isinstance(value, Parameter) else settled(value)


class _Match(Derived):
    def __bool__(self) -> bool:
        return True


def _match(function: Callable[..., Any], name: str, owner: Any, arguments: tuple[Any, ...]) -> Any:
    pattern, text, *flags = (owner, *arguments) if isinstance(owner, re.Pattern) else (*arguments, None)
    if not isinstance(pattern, str | re.Pattern) or any(flags) or re.compile(pattern).flags != re.UNICODE:
        return NotImplemented
    written = _PATTERNS[name].format(re.compile(pattern).pattern)
    if isinstance(text, OfTool):
        text.give_up_if_version_counts(written)
        text.note_tested(sample_branches(written))
        matches = text.apply("matches", lambda value, written: bool(re.match(written, value)), written)
    elif isinstance(text, Value):
        if _LOOKS_AROUND.search(written):
            path.give_up()  # no example can be made from such a pattern
        matches = text.passes("matches", written)
    else:
        return NotImplemented
    return _Match(function, *arguments) if matches else None


def install() -> None:
    helpers = (call, shown, ignore, each, listed, caught, is_same, is_in, item)
    vars(builtins).update({f"_vortexui_{helper.__name__}": helper for helper in helpers})
