"""Every name of TPV's that is hooked, or used without an import.

A hook takes TPV's own function, and returns the one that stands in for it.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from traces.documents.base import LIMITS, RESOURCE_FIELDS
from traces.engine.child.tpv import definitions, main_events, origins, stand_ins, step_events
from traces.engine.child.tpv.series import SERIES, TPV_VERSION
from traces.engine.child.tpv.speedups import evaluating, merging, sharing

# `--plain` has only the first. The last needs a config whose code leaves shared objects alone.
Group = Literal["always", "quick", "sharing"]


@dataclass(frozen=True)
class Hook:
    owner: str  # a module, or `module:Class`
    name: str
    wrap: Callable[[Any], Any]
    group: Group = "always"
    applies: bool = True  # to this series


_ENTITIES = "tpv.core.entities"
_ENTITY = f"{_ENTITIES}:Entity"
_WITH_RULES = f"{_ENTITIES}:EntityWithRules"
_RULE = f"{_ENTITIES}:Rule"
_DESTINATION = f"{_ENTITIES}:Destination"
_TAGS = f"{_ENTITIES}:SchedulingTags"
_LOADER = "tpv.core.loader:TPVConfigLoader"
_MAPPER = "tpv.core.mapper:EntityToDestinationMapper"
_HELPERS = "tpv.core.helpers"
_DUMPER = "tpv.commands.dumper:TPVConfigDumper"
_BUILT_IN = "_EntityToDestinationMapper__get_environment_inherits"
_DESTINATIONS_WITH_DEFAULTS = "_EntityToDestinationMapper__apply_default_destination_inheritance"

# Of two hooks on one name, the later one wraps the earlier.
HOOKS = (
    # Speed-ups
    Hook(_ENTITIES, "copy", merging.cheap_copies, "quick"),
    Hook(_ENTITY, "override_single_property", merging.direct_override, "quick"),
    Hook(_TAGS, "inherit", merging.remember_tag_merges, "quick"),
    Hook(_TAGS, "combine", merging.remember_tag_merges, "quick"),
    Hook(_ENTITY, "__str__", evaluating.skip_debug_messages, "quick"),
    Hook(_ENTITY, "__repr__", evaluating.skip_debug_messages, "quick"),
    Hook(_LOADER, "evaluate_complex_property", evaluating.skip_part_names, "quick"),
    Hook("tpv.core.mapper", "cached", evaluating.skip_empty_cache, "quick"),
    Hook(_MAPPER, "__init__", sharing.index_keys, "sharing"),
    Hook(_MAPPER, "_find_entities_matching_id", sharing.try_indexed_keys, "sharing"),
    Hook(_MAPPER, _BUILT_IN, sharing.remember_defaults, "sharing"),
    Hook(_MAPPER, "inherit_entities", sharing.remember_inheritance, "sharing"),
    Hook(_ENTITY, "inherit", sharing.remember_rule_merges, "sharing"),
    Hook(_MAPPER, "combine_entities", sharing.remember_combinations, "sharing"),
    Hook(_MAPPER, _DESTINATIONS_WITH_DEFAULTS, sharing.skip_known_misfits, "sharing", SERIES.evaluates_resources_once),
    # Origins
    Hook(_LOADER, "merge_config", definitions.read_before_merging),
    Hook(_LOADER, "process_entities", definitions.read_before_merging),
    Hook(_ENTITY, "override", origins.follow_merges),
    Hook(_MAPPER, _BUILT_IN, origins.name_built_ins),
    # What differs outside Galaxy
    Hook(_HELPERS, "concurrent_job_count_for_tool", stand_ins.assumed_job_count),
    Hook(_HELPERS, "input_size", stand_ins.size_on_demand),
    Hook(_DUMPER, "_write_value", stand_ins.plain_mappings, applies=SERIES.has_dump_command),
    # Events of every job
    Hook(_MAPPER, "_find_entities_matching_id", main_events.lookup),
    Hook(_MAPPER, "combine_entities", main_events.combination),
    Hook(_RULE, "is_matching", main_events.rule_test),
    Hook(_MAPPER, "match_and_rank_destinations", main_events.matching),
    Hook(_MAPPER, "rank", main_events.ranking),
    Hook(_HELPERS, "_weighted_draw", main_events.weighted_draw, applies=SERIES.draw_is_given_weights),
    Hook(_HELPERS, "weighted_random_sampling", main_events.sampling, applies=not SERIES.draw_is_given_weights),
    Hook(_DESTINATION, "combine", main_events.next_destination),
    Hook(_MAPPER, "to_galaxy_destination", main_events.result),
    Hook(_LOADER, "eval_code_block", main_events.code_block),
    # Events of a trace
    Hook(_WITH_RULES, "evaluate_rules", step_events.rules),
    Hook(_RULE, "evaluate", step_events.rule_effect),
    Hook(_ENTITY, "inherit", step_events.rule_merge),
    Hook(_ENTITY, "evaluate_resources", step_events.resources),
    Hook(_LOADER, "evaluate_complex_property", step_events.templates),
    Hook(_DESTINATION, "matches", step_events.destination_test),
    Hook(_DESTINATION, "evaluate", step_events.attempt),
    # Last, so that the listener gets the very copies that rank code gets.
    Hook(_MAPPER, "rank", sharing.keep_and_copy_candidates, "sharing"),
)

# Methods and fields that the adapter only calls or reads.
USED = {
    _ENTITY: (
        *RESOURCE_FIELDS,
        *("id", "abstract", "env", "params", "resubmit", "context", "rank", "tpv_tags", "no_qa_codes"),
        "rank_destinations",
    ),
    _WITH_RULES: ("rules",),
    _RULE: ("if_condition", "execute", "fail"),
    _DESTINATION: (*LIMITS, "dest_name", "handler_tags", "tpv_dest_tags", "score"),
    _TAGS: ("tags",),
    _ENTITIES: ("TryNextDestinationOrFail", "TryNextDestinationOrWait"),
    _LOADER: ("compile_code_block", "_TPVConfigLoader__compile_code_block"),
    _MAPPER: (
        "map_to_destination",
        "_EntityToDestinationMapper__inherit_matching_entities",
        "_EntityToDestinationMapper__get_default_inherits",
    ),
    "tpv.core.entities:GlobalConfig": ("context", "default_inherits"),
}
USED_FOR_POOLS = {
    f"{_ENTITIES}:PoolEntity": ("oversize", "fail_open", "matches", "budget_for"),
    _MAPPER: ("_classify_pool_request",),
    "tpv.core.resource_pool": (
        *("InMemoryAllocationStore", "Budget", "ResourceUsage", "PoolAdmission", "StoreUnavailable"),
        *("NORMAL", "OVERSIZE", "_decide"),
    ),
}


class MissingName(Exception):
    pass


def check() -> None:
    """Without this, a hook on a name that TPV has dropped would report nothing, and the trace would be wrong."""
    needed = [(hook.owner, hook.name) for hook in HOOKS if hook.applies]
    used = [*USED.items(), *(USED_FOR_POOLS.items() if SERIES.has_pools else ())]
    needed += [(owner, name) for owner, names in used for name in names]
    missing = {f"{owner.replace(':', '.')}.{name}" for owner, name in needed if not _has(owner, name)}
    if missing:
        raise MissingName(f"TPV {TPV_VERSION} lacks {', '.join(sorted(missing))}")


def install(*groups: Group) -> None:
    """This may be called again with more groups. It starts from TPV's own functions each time."""
    hooked: dict[tuple[str, str], Any] = {}
    for hook in HOOKS:
        if hook.applies and hook.group in groups:
            target = (hook.owner, hook.name)
            hooked[target] = hook.wrap(hooked.get(target) or _original(*target))
    for (owner, name), function in hooked.items():
        setattr(_resolve(owner), name, function)


@cache
def _original(owner: str, name: str) -> Any:
    return getattr(_resolve(owner), name)


def _resolve(owner: str) -> Any:
    module_name, _, class_name = owner.partition(":")
    module = importlib.import_module(module_name)
    return getattr(module, class_name) if class_name else module


def _has(owner: str, name: str) -> bool:
    try:
        found = _resolve(owner)
    except (ImportError, AttributeError):
        return False
    return hasattr(found, name) or name in getattr(found, "model_fields", ())
