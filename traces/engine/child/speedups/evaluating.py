"""Runs config code without what nobody looks at: debug messages, namespaces for constants, a query's second failure."""

import ast
import re
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache
from pydantic import BaseModel
from tpv.core import entities
from tpv.core import loader as tpv_loader
from tpv.core.loader import TPVConfigLoader

from traces.engine.child.galaxy import database
from traces.engine.child.speedups.merging import make_room

_SPECIAL_IN_TEMPLATES = re.compile(r"[{}\\'\r\0]")
# TPV sets the first two over the context. With the others, code could write to its namespace or get hold of it.
_NEEDS_OWN_NAMESPACE = re.compile(r"helpers|input_size|:=|\bfor\b|\b(globals|locals|vars|dir|eval|exec|__import__)\b")
_NO_STATEMENTS = compile("", "<string>", "exec").co_code


def install() -> None:
    _skip_debug_messages()
    _skip_namespaces()
    _remember_failed_queries()


def _skip_debug_messages() -> None:
    """TPV formats whole entities for debug messages that nobody has asked for."""
    talkers = {entities.Entity.rank_destinations.__code__, entities.Destination.score.__code__}

    def quiet(original: Callable[[Any], str]) -> Callable[[Any], str]:
        return lambda self: "" if sys._getframe(1).f_code in talkers else original(self)

    for name in ("__str__", "__repr__"):
        setattr(entities.Entity, name, quiet(getattr(BaseModel, name)))


def _short_cut(loader: TPVConfigLoader, code: str, is_template: bool) -> Any:
    """The value of a constant, the compiled form of an expression that only reads, or None."""
    if not _SPECIAL_IN_TEMPLATES.search(code) if is_template else re.fullmatch(r"[\d.]+|True|False", code):
        return code if is_template else ast.literal_eval(code)
    statements, last = loader.compile_code_block(code, is_template, False)
    if not last or statements.co_code != _NO_STATEMENTS or _NEEDS_OWN_NAMESPACE.search(code):
        return None
    return None if any(isinstance(each, CodeType) for each in last.co_consts) else last  # such as a lambda


def _skip_namespaces() -> None:
    """TPV builds a fresh namespace for each block, though most are plain text, numbers or one expression."""
    evaluate, lent = TPVConfigLoader.eval_code_block, dict(vars(tpv_loader))
    templates: dict[str, Any] = {}
    blocks: dict[str, Any] = {}

    def evaluating(self: Any, code: Any, context: Any, as_f_string: bool = False, exec_only: bool = False) -> Any:
        if not exec_only and type(code) is str:
            known = templates if as_f_string else blocks
            if code not in known:
                make_room(known)
                known[code] = _short_cut(self, code, as_f_string)
            if type(short := known[code]) is not CodeType:
                if short is not None:
                    return short
            elif not sys.gettrace():  # a trace looks for what is read in TPV's own namespace
                return eval(short, lent, context)
        return evaluate(self, code, context, as_f_string, exec_only)

    def filling_in(self: Any, held: Any, context: Any) -> Any:
        """TPV's walk over params and env builds a name for each part, which it never uses."""
        if isinstance(held, str):
            return self.eval_code_block(held, context, as_f_string=True)
        if isinstance(held, dict):
            return {key: filling_in(self, item, context) for key, item in held.items()}
        return [filling_in(self, item, context) for item in held] if isinstance(held, list) else held

    TPVConfigLoader.eval_code_block = evaluating  # type: ignore[method-assign]
    TPVConfigLoader.evaluate_complex_property = filling_in  # type: ignore[method-assign,assignment]


def _remember_failed_queries() -> None:
    """The stand-in's tables never change their columns, so SQL that failed once fails again."""
    execute = database.Database.execute
    failures: LRUCache[str, sa.exc.DBAPIError] = LRUCache(100)

    def execute_once(self: Any, statement: Any, *args: Any, **kwargs: Any) -> Any:
        text = statement.text if isinstance(statement, sa.TextClause) and not args and not kwargs else ""
        if text in failures:
            database.failed(failures[text])
            raise failures[text].with_traceback(None)
        try:
            return execute(self, statement, *args, **kwargs)
        except sa.exc.OperationalError as error:
            if text:
                failures[text] = error
            raise

    database.Database.execute = execute_once  # type: ignore[method-assign]
