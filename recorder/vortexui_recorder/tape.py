"""What each block of config code gave, changed, assigned and logged during one call of TPV."""

from __future__ import annotations

import hashlib
import logging
import re
import traceback
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

from vortexui_recorder import privacy, values
from vortexui_recorder.values import plain

MAX_LOG_LINES = 60
MAX_PARTS_IN_ALL = 1500
TOO_LARGE = "[too large to keep]"
_CONSTANT = re.compile(r"[\d.]+|True|False|None")
_FIELDS = (
    *(f"{bound}{resource}" for bound in ("", "min_", "max_") for resource in ("cores", "mem", "gpus")),
    *("env", "params", "resubmit", "context", "rank", "tpv_tags", "tpv_dest_tags", "runner", "dest_name"),
    "handler_tags",
)
_SIGNALS = {
    "JobNotReadyException": "deferred",
    "JobMappingException": "refused",
    "TryNextDestinationOrFail": "passed",
    "TryNextDestinationOrWait": "waits",
}


@cache
def _read(code: str, is_template: bool) -> tuple[str, frozenset[str]] | None:
    """The code's digest and its words. None for a constant, which a replay can work out for itself."""
    if "{" not in code if is_template else _CONSTANT.fullmatch(code):
        return None
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:10], frozenset(re.findall(r"\w+", code))


def raised(error: BaseException) -> dict[str, Any]:
    kind = next((_SIGNALS[base.__name__] for base in type(error).__mro__ if base.__name__ in _SIGNALS), "error")
    said = {"refused": "failure_message", "deferred": "message"}.get(kind)
    message = getattr(error, said, None) if said else error
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == "<string>"]
    return {
        "kind": kind,
        "type": type(error).__name__,
        "message": "" if message is None else str(message)[:4000],
        "line": lines[-1] if lines else 0,
    }


def _flat(entity: Any, fields: list[str]) -> dict[str, Any]:
    flat = {}
    for field in fields:
        value = getattr(entity, field, None)
        if field.startswith("tpv_") and value is not None:
            value = vars(value)
        if isinstance(value, dict):
            flat.update({f"{field}.{key}": plain(item) for key, item in value.items()})
        elif value is not None:
            flat[field] = plain(value)
    return flat


class Block:
    def __init__(self, digest: str, words: frozenset[str], context: dict[str, Any], caller: str, is_free: bool) -> None:
        """`is_free` for an `execute`, which is there to change things, and may do so by way of any function."""
        self.entry: dict[str, Any] = {"code": digest}
        self.words = words
        self.context = context
        self.caller = caller
        self.frame: FrameType | None = None  # TPV's, which holds the code's variables
        self.fields = [field for field in _FIELDS if is_free or field in words or "setattr" in words]
        targets = {name: context.get(name) for name in ("self", "entity") if name in words}
        if "candidate_destinations" in words:
            targets.update({f"candidate {held.id}": held for held in context.get("candidate_destinations", ())})
        self.before = [(name, held, _flat(held, self.fields)) for name, held in targets.items()]

    def changes(self) -> Iterator[dict[str, Any]]:
        for target, entity, before in self.before:
            after = _flat(entity, self.fields)
            for field in before.keys() - after.keys():
                yield {"target": target, "field": field, "removed": True}
            for field, value in after.items():
                if field not in before or repr(before[field]) != repr(value):  # 4 is not 4.0 to a scheduler
                    yield {"target": target, "field": field, "value": value}

    def variables(self) -> Iterator[tuple[str, Any]]:
        if frame := self.frame:
            self.frame = None
            given = {**frame.f_globals, **self.context}
            for name, value in frame.f_locals.get("locals", {}).items():
                if name in self.words and name != "input_size" and (name not in given or given[name] is not value):
                    yield name, value


class Tape:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.running: Block | None = None
        self._log_lines = 0
        self._parts = 0

    def start(
        self, caller: str, code: Any, context: dict[str, Any], as_f_string: bool = False, exec_only: bool = False
    ) -> Block | None:
        """`caller` is the function of TPV's that runs the block."""
        if known := _read(str(code), as_f_string):
            self.running = Block(*known, context, caller, exec_only)
            self.blocks.append(self.running)
        return self.running

    def gave(self, block: Block, value: Any) -> Any:
        """Gives the value that TPV is to go on with, which is the same or yields the same."""
        if block.caller == "is_matching":
            block.entry["value"] = bool(value)
        elif block.caller != "rank_destinations":
            block.entry["value"] = plain(value)
        elif isinstance(value, Iterator):
            return _noting(value, block.entry.setdefault("value", []))
        else:
            block.entry["value"] = [_name(destination) for destination in value or ()]
        return value

    def ended(self, block: Block) -> None:
        if changes := list(block.changes()):
            block.entry["changes"] = changes
        for name, value in block.variables():
            if parts := values.parts_of(value):
                fits = parts <= values.MAX_PARTS and self._parts + parts <= MAX_PARTS_IN_ALL
                self._parts += parts if fits else 1
                kept = privacy.without_secrets(name, plain(value)) if fits else TOO_LARGE
                block.entry.setdefault("assigned", {})[name] = kept

    def logged(self, line: logging.LogRecord) -> None:
        if not self.running:
            return
        self._log_lines += 1
        if self._log_lines > MAX_LOG_LINES:
            self.running.entry["lines_left_out"] = self.running.entry.get("lines_left_out", 0) + 1
            return
        text = line.getMessage()
        if line.exc_info and (error := line.exc_info[1]):
            cause = str(error).partition("\n")[0]
            text += f"\n{type(error).__name__}: {cause}"
        number = line.lineno if line.pathname == "<string>" else 0
        # A cut could leave half a secret, which nothing would recognise and hide.
        kept = {"level": line.levelname.lower(), "text": text if len(text) <= 2000 else TOO_LARGE, "line": number}
        self.running.entry.setdefault("log", []).append(kept)

    def entries(self, withheld: privacy.Withheld) -> list[dict[str, Any]]:
        for block in self.blocks:
            reads_users_text = withheld.anything and block.words & privacy.TO_USERS_TEXT
            if reads_users_text or block.words & privacy.TO_CONTENT:
                _keep_only_numbers(block.entry)
        return [withheld.scrubbed(block.entry) for block in self.blocks]


def _keep_only_numbers(entry: dict[str, Any]) -> None:
    assigned = entry.pop("assigned", {})
    entry["assigned"] = {name: value for name, value in assigned.items() if isinstance(value, (int, float))}
    if entry.pop("log", None) or len(entry["assigned"]) < len(assigned):
        entry["withheld"] = True
    if entry.get("raised", {}).get("kind") == "error":
        entry["raised"]["message"] = privacy.LEFT_OUT


def _name(destination: Any) -> str:
    return str(getattr(destination, "id", "(no destination)"))


def _noting(destinations: Iterator[Any], names: list[str]) -> Iterator[Any]:
    """Rank code may give a generator, of which TPV takes only as much as it needs."""
    for destination in destinations:
        names.append(_name(destination))
        yield destination
