"""Remembers which entries match and what they merge into. Config code only ever gets copies of what is remembered."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tpv.core import entities

from traces.documents.base import RESOURCES
from traces.documents.code import code_fields, may_change_shared
from traces.documents.config import MATCHED_KINDS, Definition
from traces.documents.keys import KeyIndex
from traces.engine.child.caches import make_room
from traces.engine.child.tpv.position import now
from traces.engine.child.tpv.speedups.merging import ATOMS, deepcopy

Method = Callable[..., Any]
# For each mapping of entries, by its identity: the keys that match a name.
_matching_keys: dict[int, Callable[[str], list[str]]] = {}
# The destinations that fit each request that has been seen.
_fitting: dict[str, list[Any]] = {}
_request_in_hand: str | None = None


def is_safe(definitions: list[Definition]) -> bool:
    # The index of keys would pass over a bad one, on which TPV crashes whatever the id.
    if any(not fault.field for definition in definitions for fault in definition.faults):
        return False
    return not any(may_change_shared(code.text) for definition in definitions for code in code_fields(definition))


def index_keys(original: Method) -> Method:
    def hooked(mapper: Any, *args: Any, **kwargs: Any) -> None:
        original(mapper, *args, **kwargs)
        for kind in MATCHED_KINDS:
            entries = getattr(mapper.config, kind)
            _matching_keys[id(entries)] = _matcher(mapper, KeyIndex(entries))

    return hooked


def _matcher(mapper: Any, index: KeyIndex) -> Callable[[str], list[str]]:
    @lru_cache(20_000)
    def matching(name: str) -> list[str]:
        return [key for key in index.possible(name) if mapper.lookup_tool_regex(key).match(name)]

    return matching


def try_indexed_keys(original: Method) -> Method:
    def hooked(mapper: Any, context: Any, entity_list: Any, entity_name: str, entity_type: Any) -> Any:
        keys = _matching_keys[id(entity_list)](entity_name)
        narrowed = {key: entity_list[key] for key in keys if key in entity_list}  # an edit may have taken one out
        if mapper.default_inherits and mapper.default_inherits in entity_list:
            narrowed.setdefault(mapper.default_inherits, entity_list[mapper.default_inherits])
        return original(mapper, context, narrowed, entity_name, entity_type)

    return hooked


def remember_defaults(original: Method) -> Method:
    remembered: dict[Any, Any] = {}

    def hooked(mapper: Any, entity_type: Any, context: Any) -> Any:
        own = None
        if entity_type is entities.Tool and context.get("tool"):
            tool = now.listener.question.job.tool
            own = (tool.id, tool.type, tool.uuid, repr(tool.resources))
        asked = (entity_type, own)
        if asked not in remembered:
            make_room(remembered)
            remembered[asked] = original(mapper, entity_type, context)
        return remembered[asked]

    return hooked


def remember_inheritance(original: Method) -> Method:
    remembered: dict[tuple[int, ...], tuple[Any, Any]] = {}

    def hooked(mapper: Any, stack: Any) -> Any:
        identities = tuple(map(id, stack))
        if identities not in remembered:
            make_room(remembered)
            remembered[identities] = (stack, original(mapper, stack))  # the stack keeps those identities in use
        return remembered[identities][1]

    return hooked


def remember_rule_merges(original: Method) -> Method:
    """Merge a rule with itself only once. TPV does that to all of a job's rules after each `execute`."""
    merge_once = remember_inheritance(lambda mapper, rules: original(*rules))

    def hooked(rule: Any, other: Any) -> Any:
        is_twin = rule is other and type(rule) is entities.Rule
        return merge_once(None, (rule, other)) if is_twin else original(rule, other)

    return hooked


def remember_combinations(original: Method) -> Method:
    combine_once = remember_inheritance(original)

    def hooked(mapper: Any, stack: Any) -> Any:
        return deepcopy(combine_once(mapper, stack) if len(stack) > 1 else stack[0])

    return hooked


def skip_known_misfits(original: Method) -> Method:
    """Leave out the destinations that TPV has rejected before for equal resources and tags."""

    def hooked(mapper: Any, entity_list: Any, context: Any) -> Any:
        global _request_in_hand
        _request_in_hand = _request(context)
        if _request_in_hand in _fitting:
            return _fitting[_request_in_hand]
        return original(mapper, entity_list, context)

    return hooked


def _request(context: dict[str, Any]) -> str | None:
    """Return all that destinations are matched by. None where each of them must be tested anew."""
    question = now.listener.question
    if now.steps or question.edits or question.only:
        return None
    amounts = [None if getattr(now.job, name) is None else context[name] for name in RESOURCES]
    return f"{amounts}{now.job.tpv_tags.__dict__}" if ATOMS.issuperset(map(type, amounts)) else None


def keep_and_copy_candidates(original: Method) -> Method:
    def hooked(mapper: Any, entity: Any, destinations: Any, context: Any) -> Any:
        if _request_in_hand:
            make_room(_fitting)
            _fitting[_request_in_hand] = list(destinations)
        if entity.rank:
            destinations = [deepcopy(destination) for destination in destinations]
        return original(mapper, entity, destinations, context)

    return hooked
