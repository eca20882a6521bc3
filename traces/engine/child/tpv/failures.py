"""Reads what TPV's exceptions say only in their text or their traceback."""

import re
import traceback

from tpv.core import mapper

from traces.engine.child import gaps
from traces.engine.child.tpv import entities, origins
from traces.engine.child.tpv.events import Entity
from traces.engine.child.tpv.speedups import sharing

_ABSTRACT = re.compile(r"(This entity is abstract and cannot be mapped : )id='(.*?)' abstract=.*", re.DOTALL)
_TRYING_KEYS = (mapper.__name__, sharing.__name__)


def is_unplaced(error: BaseException, message: str) -> bool:
    """A rule's `fail` may have the same words, but is not raised by the mapper itself."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") == mapper.__name__ and message.startswith("No destinations are available")


def without_entity_dump(message: str) -> str:
    return _ABSTRACT.sub(r"\1\2", message)


def without_counters(message: str, rules: list[Entity]) -> str:
    """TPV numbers rules without an id from a counter. Their places say more."""
    places = {entities.id_of(rule): layers[-1].definition.place for rule in rules if (layers := origins.layers(rule))}
    return re.sub(r"tpv_rule_\d+", lambda found: places.get(found[0], found[0]), message)


def lacks_final_expression(error: BaseException) -> bool:
    if not isinstance(error, AssertionError | IndexError):
        return False
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_code.co_name == "__compile_code_block"


def key_being_tried(error: BaseException) -> tuple[str | None, str | None]:
    """Return the kind and the key. They are read off the traceback, since watching a thousand keys would slow every
    job.
    """
    kind = key = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if gaps.is_config_code(frame):
            return None, None
        if frame.f_globals.get("__name__") in _TRYING_KEYS:
            kind = frame.f_locals.get("entity_field", kind)
            key = frame.f_locals.get("key", key)
    return kind, key


def ran_out_of_candidates(error: BaseException) -> bool:
    """Return whether each candidate left the job to the next one, and none ended the mapping itself."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") == mapper.__name__ and frame.f_code.co_name == "map_to_destination"
