"""Runs config code without what nobody looks at: debug messages, and namespaces for simple expressions."""

import ast
import re
import sys
from collections.abc import Callable
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from tpv.core import entities, helpers
from tpv.core import loader as tpv_loader
from tpv.core.loader import TPVConfigLoader

from traces.documents.job import Job
from traces.engine.child.caches import make_room
from traces.engine.child.galaxy import world
from traces.engine.child.galaxy.parameters import Parameters

_SPECIAL_IN_TEMPLATES = re.compile(r"[{}\\'\r\0]")
# TPV sets the first two over the context. With the others, code could write to its namespace or get hold of it.
_NEEDS_OWN_NAMESPACE = re.compile(r"helpers|input_size|:=|\bfor\b|\b(globals|locals|vars|dir|eval|exec|__import__)\b")
_SIDE = r"(input_size|(0|[1-9]\d{0,15})(\.\d+)?)"
_COMPARISON = re.compile(rf"{_SIDE}( *[<>]=? *{_SIDE})+( (and|or) {_SIDE}( *[<>]=? *{_SIDE})+)*\n?", re.ASCII)
_NO_STATEMENTS = compile("", "<string>", "exec").co_code
_lent = dict(vars(tpv_loader))
# The short cut for each piece of code.
_templates: dict[str, Any] = {}
_blocks: dict[str, Any] = {}


def skip_debug_messages(original: Callable[[Any], str]) -> Callable[[Any], str]:
    """TPV formats whole entities for debug messages that nobody has asked for."""
    talkers = {entities.Entity.rank_destinations.__code__, entities.Destination.score.__code__}

    def hooked(self: Any) -> str:
        return "" if sys._getframe(1).f_code in talkers else original(self)

    return hooked


def _short_cut(loader: TPVConfigLoader, code: str, is_template: bool) -> Any:
    """Return the value of a constant, the compiled form of an expression that only reads, or None."""
    if is_template and not _SPECIAL_IN_TEMPLATES.search(code):
        return code
    if not is_template and re.fullmatch(r"[\d.]+|True|False", code):
        return ast.literal_eval(code)
    statements, last = loader.compile_code_block(code, is_template, False)
    if not last or statements.co_code != _NO_STATEMENTS or _NEEDS_OWN_NAMESPACE.search(code):
        return None
    return None if any(isinstance(constant, CodeType) for constant in last.co_consts) else last  # as for a lambda


@lru_cache(maxsize=5000)
def _test_of_size(code: str) -> CodeType | None:
    """Return the compiled form of a condition that only compares the input size with numbers."""
    is_one = "input_size" in code and _COMPARISON.fullmatch(code)
    return compile(code, "<size>", "eval") if is_one else None


class SizeTests:
    """Works out such conditions for one job. They read a copy of it, which does not count as reading its inputs."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.results: dict[str, object] = {}

    @cached_property
    def _names(self) -> dict[str, Any]:
        made = Parameters.made
        size = helpers.input_size(world.Job(self.job, None))
        Parameters.made = made
        return {"input_size": size}

    def result(self, code: str) -> object:
        if code not in self.results:
            self.results[code] = eval(_test_of_size(code) or "", self._names)
        return self.results[code]

    def run(self, original: Callable[..., Any], loader: Any, code: Any, context: Any, *options: bool) -> Any:
        """Run a block, as a `CodeRunner`. The copy serves only until code has had the job's own inputs in hand."""
        if not any(options) and type(code) is str and _test_of_size(code) and self.job.knows_size:
            job = context.get("job")
            if type(job) is world.Job and "input_datasets" not in vars(job) and "_parameters" not in vars(job):
                return self.result(code)
        return run_without_namespace(original, loader, code, context, *options)


def run_without_namespace(
    original: Callable[..., Any], loader: Any, code: Any, context: Any, as_f_string: bool, exec_only: bool
) -> Any:
    """A `CodeRunner`. TPV builds a fresh namespace for each block, though most are text, numbers or one expression."""
    if not exec_only and type(code) is str:
        known = _templates if as_f_string else _blocks
        if code not in known:
            make_room(known)
            known[code] = _short_cut(loader, code, as_f_string)
        if type(short := known[code]) is not CodeType:
            if short is not None:
                return short
        elif not sys.gettrace():  # a trace looks for what is read in TPV's own namespace
            return eval(short, _lent, context)
    return original(loader, code, context, as_f_string, exec_only)


def skip_part_names(original: Callable[..., Any]) -> Callable[..., Any]:
    """TPV's walk over params and env builds a name for each part, which it never uses."""

    def hooked(loader: Any, source: Any, context: Any) -> Any:
        if isinstance(source, str):
            return loader.eval_code_block(source, context, as_f_string=True)
        if isinstance(source, dict):
            return {key: hooked(loader, item, context) for key, item in source.items()}
        return [hooked(loader, item, context) for item in source] if isinstance(source, list) else source

    return hooked


def skip_empty_cache(cached: Callable[..., Any]) -> Callable[..., Any]:
    """TPV puts its look-ups behind a cache of size 0, which raises and catches an error on every call."""

    def hooked(cache: Any, **options: Any) -> Any:
        return cached(cache, **options) if cache.maxsize else lambda function: function

    return hooked
