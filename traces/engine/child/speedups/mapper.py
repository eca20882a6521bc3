"""A mapper that remembers which entries match and what they merge into."""

import ast
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tpv.core import entities
from tpv.core.mapper import EntityToDestinationMapper

from traces.documents.base import RESOURCES
from traces.documents.code import code_fields
from traces.documents.config import MATCHED_KINDS
from traces.documents.keys import KeyIndex
from traces.engine.child.loading import LoadedConfig
from traces.engine.child.speedups.merging import ATOMS, copy_rules_too, deepcopy, make_room
from traces.engine.child.watcher import WatchedMapper, Watcher

# Code that reaches for rules, or for the mapper's innards, could change objects that are shared between jobs.
_REACHES_FOR_SHARED = re.compile(r"\.rules\b|(?<!jobs\.)\bmapper\b(?!\.destinations\b)")
_CHANGING_METHODS = {"append", "extend", "insert", "remove", "pop", "clear", "update", "setdefault", "sort", "reverse"}
_CHANGING_METHODS |= {"add_tag_override", "setattr", "delattr", "__setattr__", "__setitem__"}


def mapper_for(loaded: LoadedConfig) -> WatchedMapper:
    codes = (code.text for definition in loaded.definitions for code in code_fields(definition))
    # The index of keys would pass over a bad one, on which TPV crashes whatever the id.
    has_bad_key = any(not fault.field for definition in loaded.definitions for fault in definition.faults)
    if has_bad_key or any(map(_may_change_shared, codes)):
        copy_rules_too()
        return WatchedMapper(loaded)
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


class FastMapper(WatchedMapper):
    """Remembers merges. Config code only ever gets copies of what is remembered."""

    def __init__(self, loaded: LoadedConfig) -> None:
        super().__init__(loaded)
        held = [getattr(self.config, kind) for kind in MATCHED_KINDS]
        self._matching = {id(each): self._matcher(KeyIndex(each)) for each in held}
        self._combined: dict[tuple[int, ...], tuple[Any, Any]] = {}
        self._fitting: dict[str, list[Any]] = {}
        self._request: str | None = None
        self._common: dict[Any, Any] = {}
        self._merged: dict[tuple[int, ...], tuple[Any, Any]] = {}
        # TPV wraps this in a cache of size 0, which raises and catches an error on every call.
        self.inherit_matching_entities = self.inherit_matching_entities.__wrapped__  # type: ignore[assignment]

    def _matcher(self, index: KeyIndex) -> Callable[[str], list[str]]:
        @lru_cache(20_000)
        def matching(name: str) -> list[str]:
            return [key for key in index.possible(name) if self.lookup_tool_regex(key).match(name)]

        return matching

    def _get_common_inherits(self, context: Any, entity_list: Any, entity_type: Any) -> Any:
        default, tool = entity_list.get(self.default_inherits), context.get("tool")
        own = None
        if entity_type is entities.Tool and tool:
            described = Watcher.current.question.job.tool
            own = (described.id, described.type, described.uuid, repr(described.resources))
        key = (entity_type, id(default), own)
        if key not in self._common:
            make_room(self._common)
            self._common[key] = super()._get_common_inherits(context, entity_list, entity_type)
        return list(self._common[key])

    def _find_entities_matching_id(self, context: Any, entity_list: Any, entity_name: str, entity_type: Any) -> Any:
        keys = self._matching[id(entity_list)](entity_name)
        narrowed = {key: entity_list[key] for key in keys if key in entity_list}  # an edit may have taken one out
        if self.default_inherits and self.default_inherits in entity_list:
            narrowed.setdefault(self.default_inherits, entity_list[self.default_inherits])
        return super()._find_entities_matching_id(context, narrowed, entity_name, entity_type)

    def inherit_entities(self, stack: Any) -> Any:
        key = tuple(map(id, stack))
        if key not in self._merged:
            make_room(self._merged)
            self._merged[key] = (stack, super().inherit_entities(stack))  # the stack keeps those ids in use
        return self._merged[key][1]

    def combine_entities(self, stack: Any) -> Any:
        key = tuple(map(id, stack))
        if len(stack) > 1 and key not in self._combined:
            make_room(self._combined)
            self._combined[key] = (stack, EntityToDestinationMapper.combine_entities(self, stack))
        return super().combine_entities([deepcopy(self._combined[key][1] if len(stack) > 1 else stack[0])])

    def _EntityToDestinationMapper__apply_default_destination_inheritance(self, entity_list: Any, context: Any) -> Any:
        """Leaves out the destinations that TPV has rejected before for equal resources and tags."""
        watcher, self._request = Watcher.current, None
        if type(watcher) is Watcher and not (watcher.question.edits or watcher.question.only):
            job = watcher.entity
            amounts = [None if getattr(job, name) is None else context[name] for name in RESOURCES]
            if ATOMS.issuperset(map(type, amounts)):
                self._request = f"{amounts}{job.tpv_tags.__dict__}"
                if self._request in self._fitting:
                    return self._fitting[self._request]
        return super()._EntityToDestinationMapper__apply_default_destination_inheritance(entity_list, context)  # type: ignore[misc]

    def rank(self, entity: Any, destinations: Any, context: Any) -> Any:
        if self._request:
            make_room(self._fitting)
            self._fitting[self._request] = list(destinations)
        return super().rank(entity, [deepcopy(each) for each in destinations] if entity.rank else destinations, context)
