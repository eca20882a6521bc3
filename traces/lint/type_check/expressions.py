"""Works out what an expression gives, and notes the mistakes in it."""

import ast
import json
import math
import os
import random
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from traces.lint import spelling
from traces.lint.type_check import calls, values
from traces.lint.type_check.mistakes import Fault
from traces.lint.type_check.values import DICT, FUNCTION, LIST, NONE, NUMBER, TEXT, UNKNOWN, Value

MODULES = {module.__name__: frozenset(dir(module)) for module in (json, math, os, random, re, time)}
_SAME_AS_USER = ("job.user", "job.user_id", "job.history.user")
_ORDERING = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Expressions:
    def __init__(self, names: dict[str, Value], present: Iterable[str], extra_names: Iterable[str]) -> None:
        """`present` are the expressions that are known not to be None. `extra_names` pass as members of anything."""
        self.names = dict(names)
        self.present = set(present)
        self.extra_names = set(extra_names)
        self.mistakes: list[Fault] = []

    @contextmanager
    def knowing(self, present: Iterable[str]) -> Iterator[None]:
        before = set(self.present)
        self.present |= set(present)
        yield
        self.present = before

    def bind(self, target: ast.AST, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Attribute):
            holder = self.used(target.value)
            if holder.kind == "Entity":
                self.check_member(holder.kind, target.attr, target.lineno, stored=True)
        elif isinstance(target, ast.Subscript):
            self.used(target.value)
            self.value(target.slice)
        else:
            for part in ast.iter_child_nodes(target):
                self.bind(part, UNKNOWN)

    def used(self, node: ast.expr) -> Value:
        """Work out a value that the code crashes on if it is None."""
        value = self.value(node)
        if value.absent and value.absent not in self.present:
            self.mistakes.append(Fault("none", node.lineno, value.absent))
            self.present.add(value.absent)
        return value

    def item_of(self, node: ast.expr) -> Value:
        value = self.used(node)
        if value.kind == FUNCTION:
            self.mistakes.append(Fault("uncalled", node.lineno, value.function))
        return value.item or UNKNOWN

    def check_member(self, kind: str | None, name: str, line: int, *, stored: bool = False) -> None:
        known = MODULES.get(kind or "") or values.names_of(kind)
        if kind and known and name not in known and name not in self.extra_names and not name.startswith("__"):
            meant = spelling.nearest(name, known, 0.65) or ""
            self.mistakes.append(Fault("stored" if stored else "member", line, name, kind, meant))

    def value(self, node: ast.AST) -> Value:
        match node:
            case ast.Constant(value=constant):
                return values.of_constant(constant)
            case ast.Name(id=name):
                return self.names.get(name, Value(function=name))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.BoolOp():
                return self._chain(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.BinOp():
                return self._arithmetic(node)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                tested = self.value(operand)
                return Value(if_true=tested.if_false, if_false=tested.proves)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                tested = self.value(test)
                with self.knowing(tested.proves):
                    first = self.value(body)
                with self.knowing(tested.if_false):
                    second = self.value(otherwise)
                is_guard = isinstance(otherwise, ast.Constant) and not otherwise.value
                return Value(if_true=tested.proves) if is_guard else values.either(first, second)
            case ast.NamedExpr(target=target, value=given):
                self.bind(target, value := self.value(given))
                return value
            case ast.Subscript(value=holder, slice=index):
                item = self.item_of(holder)
                self.value(index)
                return UNKNOWN if isinstance(index, ast.Slice) else item
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Lambda(args=parameters, body=body):
                with self.scope(parameters):
                    self.value(body)
                return UNKNOWN
        for part in ast.iter_child_nodes(node):
            self.value(part)
        kinds: dict[type, str] = {ast.JoinedStr: TEXT, ast.List: LIST, ast.Dict: DICT}
        return Value(kinds.get(type(node)))

    @contextmanager
    def scope(self, parameters: ast.AST | None = None) -> Iterator[None]:
        outer = self.names
        given = (node.arg for node in ast.walk(parameters or ast.Pass()) if isinstance(node, ast.arg))
        self.names = outer | dict.fromkeys(given, UNKNOWN)
        with self.knowing(()):
            yield
        self.names = outer

    def _attribute(self, node: ast.Attribute) -> Value:
        holder = self.used(node.value)
        self.check_member(holder.kind, node.attr, node.lineno)
        if holder.kind in (*MODULES, LIST):
            return Value(function=f"{holder.kind}.{node.attr}")
        origin = f"{holder.absent or ast.unparse(node.value)}.{node.attr}" if holder.kind else ""
        return values.member(holder.kind, node.attr, "user" if origin in _SAME_AS_USER else origin)

    def _call(self, node: ast.Call) -> Value:
        function = self.value(node.func)
        take = self.used if function.function in ("int", "float", "len") else self.value
        arguments = [take(given) for given in node.args]
        named = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        named.pop("", None)
        self.mistakes += calls.misfits(node, function, arguments, named)
        if function.function in ("bool", "isinstance", "hasattr", "getattr") and arguments:
            return Value(if_true=arguments[0].proves)
        return calls.result(function, arguments, ast.unparse(node)) if function.function else UNKNOWN

    def _chain(self, node: ast.BoolOp) -> Value:
        is_and = isinstance(node.op, ast.And)
        parts = []
        with self.knowing(()):
            for operand in node.values:
                parts.append(part := self.value(operand))
                self.present |= part.proves if is_and else part.if_false
        if_true = [part.proves for part in parts]
        if_false = [part.if_false for part in parts]
        if is_and:
            return Value(if_true=frozenset().union(*if_true), if_false=frozenset.intersection(*if_false))
        return Value(if_true=frozenset.intersection(*if_true), if_false=frozenset().union(*if_false))

    def _comparison(self, node: ast.Compare) -> Value:
        is_ordering = isinstance(node.ops[0], _ORDERING)
        is_search = isinstance(node.ops[0], ast.In | ast.NotIn)
        left = self.used(node.left) if is_ordering else self.value(node.left)
        others = [self.used(side) if is_ordering or is_search else self.value(side) for side in node.comparators]
        for sign, one, other in zip(node.ops, [left, *others], others, strict=False):
            if isinstance(sign, _ORDERING):
                self._check_operands(node, one, other)
        if is_ordering or not left.absent:
            return UNKNOWN
        says_equal = isinstance(node.ops[0], ast.Is | ast.Eq | ast.In)
        proven = frozenset([left.absent])
        return Value(if_true=proven) if says_equal != (others[0].kind == NONE) else Value(if_false=proven)

    def _arithmetic(self, node: ast.BinOp) -> Value:
        is_format = isinstance(node.op, ast.Mod)
        left = self.used(node.left)
        right = self.value(node.right) if is_format else self.used(node.right)
        if isinstance(node.op, ast.Add | ast.Sub | ast.Div):
            self._check_operands(node, left, right)
        return Value(left.kind) if left.kind == right.kind and left.kind in (NUMBER, TEXT, LIST) else UNKNOWN

    def _check_operands(self, node: ast.expr, left: Value, right: Value) -> None:
        if left.kind and right.kind and left.kind != right.kind and {left.kind, right.kind} & {NUMBER, TEXT}:
            self.mistakes.append(Fault("operands", node.lineno, ast.unparse(node), left.kind, right.kind))

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        with self.scope():
            for loop in node.generators:
                self.bind(loop.target, self.item_of(loop.iter))
                for test in loop.ifs:
                    self.present |= self.value(test).proves
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            made = [self.value(part) for part in parts]
        return Value(LIST, replace(made[0], absent=None)) if isinstance(node, ast.ListComp) else UNKNOWN
