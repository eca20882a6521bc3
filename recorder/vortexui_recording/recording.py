"""What each block of config code gave, changed, assigned and logged during one call of TPV."""

from __future__ import annotations

import ast
import hashlib
import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import FrameType
from typing import Any

from vortexui_recording import privacy, values
from vortexui_recording.values import plain

MAX_LOG_LINES = 60
MAX_PARTS_IN_ALL = 1500
TOO_LARGE = "[too large to keep]"
NO_DESTINATION = "(no destination)"
_SIGNALS = {
    "JobNotReadyException": "deferred",
    "JobMappingException": "refused",
    "TryNextDestinationOrFail": "passed",
    "TryNextDestinationOrWait": "waits",
}
_CONSTANT = re.compile(r"[\d.]+|True|False|None")
_AMOUNTS = [f"{bound}{resource}" for bound in ("", "min_", "max_") for resource in ("cores", "mem", "gpus")]
_SCALARS = [*_AMOUNTS, "rank", "runner", "dest_name"]
_CONTAINERS = ["env", "params", "resubmit", "context", "tpv_tags", "tpv_dest_tags", "handler_tags"]


class Code:
    """What the text of a block tells. Each is read once."""

    def __init__(self, text: str, is_template: bool, is_execute: bool) -> None:
        self.text = text
        self.digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
        nodes: list[ast.AST] = []
        with suppress(SyntaxError):  # TPV is about to say so
            nodes += ast.walk(ast.parse(f"f'''{text}'''" if is_template else text))
        self.words = {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
        if "getattr" in self.words:
            self.words.update(re.findall(r"\w+", text))
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        self.assigns = list({node.id: None for node in stored if isinstance(node, ast.Name)})
        # The fields that it could change. An `execute` is there to do so, and may by way of any function.
        self.fields = [*_SCALARS, *_CONTAINERS]
        if not (is_execute or "setattr" in self.words):
            set_directly = {node.attr for node in stored if isinstance(node, ast.Attribute)}
            self.fields = [*set_directly.intersection(_SCALARS), *self.words.intersection(_CONTAINERS)]
        self.entities = [name for name in ("self", "entity") if name in self.words and self.fields]
        self.sees_candidates = "candidate_destinations" in self.words and bool(self.fields)


@lru_cache(maxsize=10_000)
def _parsed(text: str, is_template: bool, is_execute: bool) -> Code | None:
    """Parse a block, or return None for a constant, which a replay can work out for itself."""
    is_constant = "{" not in text if is_template else _CONSTANT.fullmatch(text)
    return None if is_constant else Code(text, is_template, is_execute)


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


def _state(entity: Any, fields: list[str]) -> dict[str, Any]:
    state = vars(entity)
    present = (field for field in fields if state.get(field) is not None)
    return {field: plain(vars(state[field]) if field.startswith("tpv_") else state[field]) for field in present}


def _flat(state: dict[str, Any]) -> dict[str, Any]:
    mappings = {field: value for field, value in state.items() if isinstance(value, dict)}
    items = {f"{field}.{key}": item for field, value in mappings.items() for key, item in value.items()}
    return {field: value for field, value in state.items() if field not in mappings} | items


class Block:
    def __init__(self, code: Code, context: dict[str, Any], caller: str) -> None:
        self.code = code
        self.context = context
        self.caller = caller
        self.entry: dict[str, Any] = {"code": code.digest}
        self.frame: FrameType | None = None  # TPV's, which holds the code's variables
        targets = {name: context[name] for name in code.entities if name in context}
        if code.sees_candidates:
            targets.update({f"candidate {each.id}": each for each in context.get("candidate_destinations", ())})
        self.before = [(name, entity, _state(entity, code.fields)) for name, entity in targets.items()]

    def changes(self) -> Iterator[dict[str, Any]]:
        for target, entity, old in self.before:
            new = _state(entity, self.code.fields)
            if new == old and all(type(new[field]) is type(old[field]) for field in new):
                continue
            before, after = _flat(old), _flat(new)
            for field in before.keys() - after.keys():
                yield {"target": target, "field": field, "removed": True}
            for field, value in after.items():
                was = before.get(field, ...)
                if was != value or type(was) is not type(value):  # 4 is not 4.0 to a scheduler
                    yield {"target": target, "field": field, "value": value}

    def variables(self) -> dict[str, Any]:
        local_names = self.frame.f_locals.get("locals", {}) if self.frame else {}
        self.frame = None
        # A name that the code did not get to assign may still be one that TPV has given it.
        assigned = {name: local_names[name] for name in self.code.assigns if name in local_names}
        return {name: value for name, value in assigned.items() if value is not self.context.get(name, ...)}


class Recording:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.running: Block | None = None
        self._log_lines = 0
        self._parts = 0

    def start(
        self, caller: str, code: Any, context: dict[str, Any], as_f_string: bool = False, exec_only: bool = False
    ) -> Block | None:
        """Start a block, unless it is a constant. `caller` is the function of TPV's that runs it."""
        if known := _parsed(str(code), as_f_string, exec_only):
            self.running = Block(known, context, caller)
            self.blocks.append(self.running)
        return self.running

    def gave(self, block: Block, value: Any) -> Any:
        """Return the value that TPV is to go on with, which is the same or yields the same."""
        if block.caller == "is_matching":
            block.entry["value"] = bool(value)
        elif block.caller != "rank_destinations":
            block.entry["value"] = plain(value)
        elif isinstance(value, Iterator):
            block.entry.update(value=[], is_partial=True)
            return _noting(value, block.entry)
        else:
            block.entry["value"] = [str(getattr(destination, "id", NO_DESTINATION)) for destination in value or ()]
        return value

    def ended(self, block: Block) -> None:
        if block.before and (changes := list(block.changes())):
            block.entry["changes"] = changes
        for name, value in block.variables().items():
            if parts := values.parts_of(value):
                fits = parts <= values.MAX_PARTS and self._parts + parts <= MAX_PARTS_IN_ALL
                self._parts += parts if fits else 1
                kept = privacy.without_secrets(name, plain(value)) if fits else TOO_LARGE
                block.entry.setdefault("assigned", {})[name] = kept
        # They hold Galaxy's objects, which must not wait in the spool's queue.
        block.before = []
        block.context = {}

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

    def entries(self, withheld: privacy.Withheld, config_text: str) -> list[dict[str, Any]]:
        for block in self.blocks:
            reads_content = bool(block.code.words & privacy.TO_CONTENT)
            if reads_content or (withheld.anything and block.code.words & privacy.TO_USERS_TEXT):
                _keep_only_numbers(block.entry)
                outputs = [part.get(name) for part, name in _texts_in(block)]
                is_all_private = reads_content or withheld.is_named_in(block.code.text)
                withheld.look_for(outputs, config_text, is_all_private=is_all_private)
        for block in self.blocks:
            for part, name in _texts_in(block):
                withheld.scrub(part, name)
        return [block.entry for block in self.blocks]


def _texts_in(block: Block) -> Iterator[tuple[dict[str, Any], str]]:
    """Find where its entry holds what the code made."""
    entry = block.entry
    if block.caller != "rank_destinations":
        yield entry, "value"
    yield entry, "assigned"
    yield entry.get("raised", {}), "message"
    yield from ((change, "value") for change in entry.get("changes", ()))
    yield from ((line, "text") for line in entry.get("log", ()))


def _keep_only_numbers(entry: dict[str, Any]) -> None:
    assigned = entry.get("assigned", {})
    texts = [name for name, value in assigned.items() if not isinstance(value, (int, float))]
    for name in texts:
        del assigned[name]
    if entry.pop("log", None) or texts:
        entry["withheld"] = True
    if entry.get("raised", {}).get("kind") == "error":
        entry["raised"]["message"] = privacy.LEFT_OUT


def _noting(destinations: Iterator[Any], entry: dict[str, Any]) -> Iterator[Any]:
    """Pass on a generator from rank code, of which TPV takes only as much as it needs."""
    for destination in destinations:
        entry["value"].append(str(getattr(destination, "id", NO_DESTINATION)))
        yield destination
    del entry["is_partial"]
