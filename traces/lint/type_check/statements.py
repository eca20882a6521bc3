"""Follows a block's statements, with what each branch knows."""

import ast

from traces.lint.type_check import values
from traces.lint.type_check.expressions import MODULES, Expressions
from traces.lint.type_check.values import UNKNOWN, Value

_CAUGHT = {"Exception", "BaseException", "AttributeError", "TypeError"}
_ENDS = (ast.Raise, ast.Return, ast.Continue, ast.Break)


class Statements(Expressions):
    def run(self, body: list[ast.stmt]) -> Value:
        """Return the last statement's value."""
        value = UNKNOWN
        for statement in body:
            value = self._statement(statement) or UNKNOWN
        return value

    def _statement(self, node: ast.stmt) -> Value | None:
        match node:
            case ast.Expr(value=expression):
                return self.value(expression)
            case ast.Assign(targets=targets, value=given):
                value = self.value(given)
                for target in targets:
                    self.bind(target, value)
            case ast.If():
                self._branches(node)
            case ast.Assert(test=test):
                self.present |= self.value(test).proves
            case ast.For(target=target, iter=items, body=body, orelse=otherwise):
                item = self.item_of(items)
                self._forget(node)
                self.bind(target, item)
                with self.knowing(()):
                    self.run([*body, *otherwise])
                self._forget(node)
            case ast.Try():
                self._attempt(node)
            case ast.FunctionDef(name=name, args=parameters, body=body):
                self.names[name] = UNKNOWN
                known = len(self.mistakes)
                with self.scope(parameters):
                    self.run(body)
                # Its callers may do the testing.
                self.mistakes[known:] = [mistake for mistake in self.mistakes[known:] if mistake.kind != "none"]
            case ast.Import(names=aliases):
                for alias in aliases:
                    self.names[alias.asname or alias.name] = Value(alias.name if alias.name in MODULES else None)
            case ast.ImportFrom(module=module, names=aliases):
                for alias in aliases:
                    if alias.name != "*":
                        self.check_member(module, alias.name, node.lineno)
                    is_helpers = f"{module}.{alias.name}" == values.HELPERS
                    imported = Value(values.HELPERS) if is_helpers else values.member(module, alias.name, alias.name)
                    self.names[alias.asname or alias.name] = imported
            case _:
                self._other(node)
        return None

    def _other(self, node: ast.stmt) -> None:
        self._forget(node)
        with self.knowing(()):
            for part in ast.iter_child_nodes(node):
                if isinstance(part, ast.stmt):
                    self._statement(part)
                elif isinstance(part, ast.expr | ast.withitem):
                    self.present |= self.value(part).proves
        self._forget(node)

    def _forget(self, node: ast.AST) -> None:
        """Forget what is known of the names that are assigned somewhere within."""
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self.names[part.id] = UNKNOWN

    def _branches(self, node: ast.If) -> None:
        tested = self.value(node.test)
        names = self.names
        present = self.present
        ends = []
        for body, proven in ((node.body, tested.proves), (node.orelse, tested.if_false)):
            self.names = dict(names)
            self.present = present | proven
            self.run(body)
            if not (body and isinstance(body[-1], _ENDS)):
                ends.append((self.names, self.present))
        if len(ends) == 2:
            (one, ours), (other, theirs) = ends
            self.names = {name: values.either(one.get(name, UNKNOWN), other.get(name, UNKNOWN)) for name in one | other}
            self.present = ours & theirs
        elif ends:
            self.names, self.present = ends[0]

    def _attempt(self, node: ast.Try) -> None:
        known = len(self.mistakes)
        with self.knowing(()):
            self.run([*node.body, *node.orelse])
        if any(map(_catches_mistakes, node.handlers)):
            # Catching None is a way to test for it. A name that does not exist is a mistake all the same.
            self.mistakes[known:] = [mistake for mistake in self.mistakes[known:] if mistake.kind != "none"]
        for handler in node.handlers:
            self._forget(node)
            self.names[handler.name or ""] = UNKNOWN
            with self.knowing(()):
                self.run(handler.body)
        self._forget(node)
        self.run(node.finalbody)


def _catches_mistakes(handler: ast.ExceptHandler) -> bool:
    return not handler.type or any(getattr(part, "id", "") in _CAUGHT for part in ast.walk(handler.type))
