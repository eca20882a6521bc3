"""Everything that `--plain` leaves out. TPV still merges and matches; it is only spared from repeating itself."""

import ast
import copy
import gc
import re
import sys
from collections.abc import Callable
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache
from pydantic import BaseModel
from ruamel.yaml.composer import Composer
from ruamel.yaml.parser import Parser
from ruamel.yaml.scanner import RoundTripScanner
from tpv.core import entities
from tpv.core.loader import TPVConfigLoader
from tpv.core.mapper import EntityToDestinationMapper

from traces.documents.base import RESOURCES
from traces.documents.code import code_fields
from traces.documents.config import ENTRY_KINDS, MATCHED_KINDS
from traces.documents.keys import KeyIndex
from traces.engine.child import database
from traces.engine.child.loading import LoadedConfig
from traces.engine.child.watcher import WatchedMapper, Watcher

_ATOMS = {str, int, float, bool, type(None)}
_SPECIAL_IN_TEMPLATES = re.compile(r"[{}\\'\r\0]")
# Code that reaches for rules, or for the mapper's innards, could change objects that are shared between jobs.
_REACHES_FOR_SHARED = re.compile(r"\.rules\b|(?<!jobs\.)\bmapper\b(?!\.destinations\b)")
_CHANGING_METHODS = {"append", "extend", "insert", "remove", "pop", "clear", "update", "setdefault", "sort", "reverse"}
_CHANGING_METHODS |= {"add_tag_override", "setattr", "delattr", "__setattr__", "__setitem__"}
_set = object.__setattr__
# What need not be copied: atoms and, unless the config's code could change one, rules.
_shared: set[type] = {*_ATOMS, entities.Rule}


def install() -> None:
    gc.set_threshold(10_000)
    entities.copy = SimpleNamespace(deepcopy=_deepcopy)  # type: ignore[attr-defined,assignment]
    entities.Entity.model_copy = _model_copy  # type: ignore[method-assign]
    entities.Entity.override_single_property = staticmethod(_override_property)  # type: ignore[assignment]
    for model in (entities.Entity, entities.SchedulingTags):
        _set_fields_directly(model)
    _spare_the_yaml_reader()
    _remember_rule_merges()
    _remember_tag_merges()
    _skip_debug_messages()
    _skip_constant_code()
    _remember_failed_queries()


def mapper_for(loaded: LoadedConfig) -> WatchedMapper:
    codes = (code.text for definition in loaded.definitions for code in code_fields(definition))
    if any(map(_may_change_shared, codes)):
        _shared.remove(entities.Rule)
        return WatchedMapper(loaded)
    for kind in ENTRY_KINDS:
        for entity in getattr(loaded.loader.config, kind).values():
            for rule in entity.rules.values():  # once, since ruamel's containers are slow to copy
                rule.params, rule.context = _deepcopy(rule.params), _deepcopy(rule.context)
    return FastMapper(loaded)


def _may_change_shared(code: str) -> bool:
    if _REACHES_FOR_SHARED.search(code):
        return True
    if "mapper.destinations" not in code:
        return False
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError:  # a template
        return True
    stores = (isinstance(n, ast.Attribute | ast.Subscript) and not isinstance(n.ctx, ast.Load) for n in nodes)
    return any(stores) or any(getattr(n, "attr", getattr(n, "id", "")) in _CHANGING_METHODS for n in nodes)


def _shallow(model: Any, fields: dict[str, Any]) -> Any:
    new = object.__new__(type(model))
    _set(new, "__dict__", fields)
    _set(new, "__pydantic_extra__", dict(model.__pydantic_extra__))
    _set(new, "__pydantic_fields_set__", set(model.__pydantic_fields_set__))
    _set(new, "__pydantic_private__", None)
    return new


def _model_copy(self: Any, **options: Any) -> Any:
    return BaseModel.model_copy(self, **options) if options else _shallow(self, self.__dict__.copy())


def _deepcopy(value: Any) -> Any:
    """`copy.deepcopy` without its bookkeeping, for the few types that entities hold."""
    kind = type(value)
    if kind is dict:
        if _shared.issuperset(map(type, value.values())):
            return value.copy()
        return {key: item if type(item) in _ATOMS else _deepcopy(item) for key, item in value.items()}
    if kind is list:
        return [item if type(item) in _ATOMS else _deepcopy(item) for item in value] if value else []
    if kind in _shared:
        return value
    if kind is entities.SchedulingTags:
        return _shallow(value, {name: None if tags is None else tags[:] for name, tags in value.__dict__.items()})
    bases = kind.__mro__
    if entities.Entity in bases:
        held = value.__dict__.copy()
        for name in _CONTAINERS:
            if held.get(name) is not None:
                held[name] = _deepcopy(held[name])
        return _shallow(value, held)
    if kind.__module__.startswith("ruamel."):  # copied without their comments and line numbers
        return _deepcopy(dict(value)) if dict in bases else _deepcopy(list(value)) if list in bases else value
    return copy.deepcopy(value)


_CONTAINERS = (
    "env",
    "params",
    "resubmit",
    "context",
    "tpv_tags",
    "tpv_dest_tags",
    "handler_tags",
    "rules",
    "no_qa_codes",
)


def _override_property(new: Any, winner: Any, loser: Any, name: str, field_copier: Any = None) -> None:
    """Leaves out `model_fields_set`, which TPV consults only for a field that it sets another way."""
    if field_copier:
        value = field_copier(winner, loser, name)
    elif (value := winner.__dict__[name]) is None:
        # As in TPV, a field that the class does not know counts too, such as `runner` on a tool.
        value = loser.__dict__[name] if name in loser.__dict__ else loser.__pydantic_extra__.get(name)
    new.__dict__[name] = value


def _set_fields_directly(model: type[BaseModel]) -> None:
    def set_field(self: Any, name: str, value: Any) -> None:
        if name in self.__dict__:
            self.__dict__[name] = value
            self.__pydantic_fields_set__.add(name)
        else:
            BaseModel.__setattr__(self, name, value)

    model.__setattr__ = set_field  # type: ignore[method-assign]


def _spare_the_yaml_reader() -> None:
    """ruamel looks up its own parts, and settles the next token, several times for each token."""
    parts = {Parser: ("scanner", "resolver"), Composer: ("parser", "resolver"), RoundTripScanner: ("reader",)}
    for owner, names in parts.items():
        for name in names:
            once = cached_property(getattr(owner, name).fget)
            once.__set_name__(owner, name)
            setattr(owner, name, once)
    peek = RoundTripScanner.peek_token

    def peek_once(self: Any) -> Any:
        if len(self.tokens) < 2 or self.tokens[0] is not self.__dict__.get("settled"):
            self.settled = peek(self)
        return self.settled

    def check(self: Any, *choices: Any) -> bool:
        token = peek_once(self)
        return token is not None and (not choices or isinstance(token, choices))

    RoundTripScanner.peek_token, RoundTripScanner.check_token = peek_once, check  # type: ignore[method-assign]


def _remember_rule_merges() -> None:
    """After each `execute`, TPV merges every rule of the job with itself."""
    inherit = entities.Entity.inherit
    merged: dict[tuple[int, int], tuple[Any, Any, Any]] = {}

    def inherit_once(rule: Any, other: Any) -> Any:
        if entities.Rule not in _shared or type(other) is not entities.Rule:
            return entities.Entity.inherit(rule, other)
        key = (id(rule), id(other))
        if key not in merged:
            _bound(merged)
            merged[key] = (rule, other, inherit(rule, other))
        return merged[key][2]

    entities.Rule.inherit = inherit_once  # type: ignore[method-assign,assignment]


def _remember_tag_merges() -> None:
    def remembering(merge: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        merged: dict[str, Any] = {}

        def merge_once(tags: Any, other: Any) -> Any:
            key = f"{tags.__dict__}{other.__dict__}"
            if key not in merged:
                _bound(merged)
                merged[key] = merge(tags, other)
            return _deepcopy(merged[key])

        return merge_once

    for name in ("combine", "inherit"):
        setattr(entities.SchedulingTags, name, remembering(getattr(entities.SchedulingTags, name)))


def _skip_debug_messages() -> None:
    """TPV formats whole entities for debug messages that nobody has asked for."""
    talkers = {entities.Entity.rank_destinations.__code__, entities.Destination.score.__code__}

    def quiet(original: Callable[[Any], str]) -> Callable[[Any], str]:
        return lambda self: "" if sys._getframe(1).f_code in talkers else original(self)

    for name in ("__str__", "__repr__"):
        setattr(entities.Entity, name, quiet(getattr(BaseModel, name)))


def _skip_constant_code() -> None:
    """Most params are plain text and most resources plain numbers, yet each gets a fresh namespace."""
    evaluate = TPVConfigLoader.eval_code_block
    unknown = object()
    constants: dict[tuple[str, bool], Any] = {}

    def evaluate_once(self: Any, code: Any, context: Any, as_f_string: bool = False, exec_only: bool = False) -> Any:
        value = constants.get((code, as_f_string), unknown) if type(code) is str and not exec_only else unknown
        if value is unknown:
            value = evaluate(self, code, context, as_f_string, exec_only)
            if type(code) is str and not exec_only and len(constants) < 20_000 and _is_constant(code, as_f_string):
                constants[code, as_f_string] = value
        return value

    TPVConfigLoader.eval_code_block = evaluate_once  # type: ignore[method-assign]


@lru_cache(maxsize=20_000)
def _is_constant(code: str, is_template: bool) -> bool:
    return not _SPECIAL_IN_TEMPLATES.search(code) if is_template else bool(re.fullmatch(r"[\d.]+|True|False", code))


def _remember_failed_queries() -> None:
    """The stand-in database never changes, so a query that failed once fails again."""
    run = database.EmptyDatabase.run
    failures: LRUCache[str, sa.exc.DBAPIError] = LRUCache(100)

    def run_once(self: Any, statement: Any, *args: Any, **kwargs: Any) -> Any:
        text = statement.text if isinstance(statement, sa.TextClause) and not args and not kwargs else ""
        if text in failures:
            raise failures[text].with_traceback(None)
        try:
            return run(self, statement, *args, **kwargs)
        except sa.exc.OperationalError as error:
            if text:
                failures[text] = error
            raise

    database.EmptyDatabase.run = run_once  # type: ignore[method-assign]


class FastMapper(WatchedMapper):
    """Remembers merges. Config code only ever gets copies of what is remembered."""

    def __init__(self, loaded: LoadedConfig) -> None:
        super().__init__(loaded)
        held = [getattr(self.config, kind) for kind in MATCHED_KINDS]
        self._possible = {id(each): lru_cache(20_000)(KeyIndex(each).possible) for each in held}
        self._combined: dict[tuple[int, ...], tuple[Any, Any]] = {}
        self._fitting: dict[str, list[Any]] = {}
        self._request: str | None = None
        self._common: dict[Any, Any] = {}
        self._merged: dict[tuple[int, ...], tuple[Any, Any]] = {}
        # TPV wraps this in a cache of size 0, which raises and catches an error on every call.
        self.inherit_matching_entities = self.inherit_matching_entities.__wrapped__  # type: ignore[assignment]

    def _get_common_inherits(self, context: Any, entity_list: Any, entity_type: Any) -> Any:
        default, tool = entity_list.get(self.default_inherits), context.get("tool")
        own = None
        if entity_type is entities.Tool and tool:
            described = Watcher.current.question.job.tool
            own = (described.id, described.type, described.uuid, repr(described.resources))
        key = (entity_type, id(default), own)
        if key not in self._common:
            _bound(self._common)
            self._common[key] = super()._get_common_inherits(context, entity_list, entity_type)
        return list(self._common[key])

    def _find_entities_matching_id(self, context: Any, entity_list: Any, entity_name: str, entity_type: Any) -> Any:
        keys = self._possible[id(entity_list)](entity_name)
        narrowed = {key: entity_list[key] for key in keys}
        if self.default_inherits and self.default_inherits in entity_list:
            narrowed.setdefault(self.default_inherits, entity_list[self.default_inherits])
        return super()._find_entities_matching_id(context, narrowed, entity_name, entity_type)

    def inherit_entities(self, stack: Any) -> Any:
        key = tuple(map(id, stack))
        if key not in self._merged:
            _bound(self._merged)
            self._merged[key] = (stack, super().inherit_entities(stack))  # the stack keeps those ids in use
        return self._merged[key][1]

    def combine_entities(self, stack: Any) -> Any:
        key = tuple(map(id, stack))
        if len(stack) > 1 and key not in self._combined:
            _bound(self._combined)
            self._combined[key] = (stack, EntityToDestinationMapper.combine_entities(self, stack))
        return super().combine_entities([_deepcopy(self._combined[key][1] if len(stack) > 1 else stack[0])])

    def _EntityToDestinationMapper__apply_default_destination_inheritance(self, entity_list: Any, context: Any) -> Any:
        """Leaves out the destinations that TPV has rejected before for equal resources and tags."""
        watcher, self._request = Watcher.current, None
        if type(watcher) is Watcher and not (watcher.question.edits or watcher.question.only):
            job = watcher.entity
            amounts = [None if getattr(job, name) is None else context[name] for name in RESOURCES]
            if _ATOMS.issuperset(map(type, amounts)):
                self._request = f"{amounts}{job.tpv_tags.__dict__}"
                if self._request in self._fitting:
                    return self._fitting[self._request]
        return super()._EntityToDestinationMapper__apply_default_destination_inheritance(entity_list, context)  # type: ignore[misc]

    def rank(self, entity: Any, destinations: Any, context: Any) -> Any:
        if self._request:
            _bound(self._fitting)
            self._fitting[self._request] = list(destinations)
        return super().rank(
            entity, [_deepcopy(each) for each in destinations] if entity.rank else destinations, context
        )


def _bound(cache: dict[Any, Any]) -> None:
    """These are looked up some forty times a job, which an LRU cache's bookkeeping would make felt."""
    if len(cache) >= 5000:
        cache.clear()


class EqualJobs:
    """Answers from memory for a job that differs from an earlier one only in an id or a seed that went unused."""

    def __init__(self) -> None:
        self._answers: LRUCache[Any, Any] = LRUCache(1000)

    def key(self, question: Any, *circumstances: Any) -> Any:
        return (question.model_dump_json(exclude={"job": {"id", "seed"}}), *circumstances)

    def recall(self, key: Any, seed: int) -> Any:
        return self._answers.get((key, None)) or self._answers.get((key, seed))

    def keep(self, key: Any, seed: int | None, answer: Any) -> None:
        self._answers[key, seed] = answer
