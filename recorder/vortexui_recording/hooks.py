"""Every place where the recorder touches TPV.

A hook is given TPV's own function and the arguments. It calls the one with the others, and gives what it gives.
Whatever a hook does besides stands under a guard.
"""

from __future__ import annotations

import io
import json
import logging
import sys
import threading
from functools import partial, wraps
from importlib.metadata import version
from typing import Any

from tpv.core import helpers, loader, mapper, util
from tpv.rules import gateway

from vortexui_recording import recording
from vortexui_recording.calls import Call, LoadedConfig
from vortexui_recording.safety import Guard, warn
from vortexui_recording.values import plain

TPV_VERSION = version("total-perspective-vortex")
_TPVS_FRAME = 2  # above a hook and its wrapper
_guard = Guard("a decision could not be recorded in full")


class _Now(threading.local):
    call: Call | None = None
    file: dict[str, str] | None = None  # the source and text of the file that TPV is loading


_now = _Now()
# TPV alters a config that stands in the job_conf itself, and reloads it as altered. So each is kept as first seen.
_inline: dict[int, tuple[Any, str]] = {}


def install() -> None:
    if not TPV_VERSION.startswith("3."):
        raise RuntimeError(f"it knows TPV 3, and this is {TPV_VERSION}")
    # None is in `tpv.rules`, which Galaxy may reload.
    hooks: list[tuple[Any, str, Any]] = [
        (loader.TPVConfigLoader, "from_url_or_path", _opening),
        (util, "YAML", _own_parser),
        (loader.TPVConfigLoader, "__init__", _loading),
        (mapper.EntityToDestinationMapper, "__init__", _preparing),
        (mapper.EntityToDestinationMapper, "map_to_destination", _mapping),
        (mapper.EntityToDestinationMapper, "to_galaxy_destination", partial(_noting, Call.evaluated)),
        (loader.TPVConfigLoader, "eval_code_block", _running),
        (loader.TPVConfigLoader, "compile_code_block", _compiling),
        (helpers, "concurrent_job_count_for_tool", partial(_noting, Call.counted)),
    ]
    # All or none, should a name be missing.
    replacements = [(owner, name, _hooked(getattr(owner, name), hook)) for owner, name, hook in hooks]
    for owner, name, replacement in replacements:
        setattr(owner, name, staticmethod(replacement) if name == "from_url_or_path" else replacement)
    logging.getLogger(loader.__name__).addFilter(_logging)  # config code's `log`


def _hooked(original: Any, hook: Any) -> Any:
    return wraps(original, updated=())(lambda *args, **kwargs: hook(original, *args, **kwargs))


def _opening(original: Any, url_or_path: str, *args: Any, **kwargs: Any) -> Any:
    _now.file = {"source": url_or_path}
    try:
        return original(url_or_path, *args, **kwargs)
    finally:
        _now.file = None


def _own_parser(original: Any, *args: Any, **kwargs: Any) -> Any:
    parser = original(*args, **kwargs)
    parser.load = partial(_parsing, parser.load)
    return parser


def _parsing(original: Any, stream: Any) -> Any:
    """Keep the text that TPV parses. Reading the file or URL a second time could give another."""
    if _now.file and isinstance(stream, io.TextIOBase):
        name = getattr(stream, "name", "")
        stream = io.StringIO(stream.read())
        stream.name = name  # for the parser's messages
        _now.file["text"] = stream.getvalue()
    elif _now.file and isinstance(stream, bytes):
        _now.file["text"] = stream.decode(errors="replace")
    return original(stream)


def _loading(original: Any, self: Any, tpv_config: Any, parent: Any = None, **kwargs: Any) -> None:
    with _guard:
        if not _now.file and id(tpv_config) not in _inline:
            _inline[id(tpv_config)] = (tpv_config, json.dumps(plain(tpv_config)))
        file = _now.file or {"text": _inline[id(tpv_config)][1]}
        self._vortexui_files = [*parent._vortexui_files, file] if parent else [file]
    original(self, tpv_config, parent, **kwargs)


def _preparing(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    original(self, *args, **kwargs)
    with _guard:
        # On the mapper, so that a job that is mapped during a reload names the config that mapped it.
        self._vortexui_config = LoadedConfig(self.loader._vortexui_files, TPV_VERSION)
        if pools := getattr(self, "resource_pools", None):
            pools.store.read = partial(_noting, Call.pool_read, pools.store.read)
            pools.store.admit_many = partial(_noting, Call.pools_asked, pools.store.admit_many)


def _mapping(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    call = None
    with _guard:
        if not (config := getattr(self, "_vortexui_config", None)):
            warn("a dispatcher had loaded its config before the recorder, and is not recorded")
        elif not _now.call:
            if not config.dispatcher:
                names = (name for name, loaded in list(gateway.ACTIVE_DESTINATION_MAPPERS.items()) if loaded is self)
                config.dispatcher = next((str(getattr(name, "id", name)) for name in names), "")
            call = _now.call = Call(config, *args, **kwargs)
    if not call:
        return original(self, *args, **kwargs)
    try:
        destination = original(self, *args, **kwargs)
    except Exception as error:
        with _guard:
            call.failed(error)
        raise
    finally:
        _now.call = None
    with _guard:
        call.scheduled(destination)
    return destination


def _running(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    call = _now.call
    block = None
    if call and not call.recording.running:  # what config code itself asks of TPV is part of its block
        with _guard:
            block = call.recording.start(sys._getframe(_TPVS_FRAME).f_code.co_name, *args, **kwargs)
    if not (call and block):
        return original(self, *args, **kwargs)
    try:
        value = original(self, *args, **kwargs)
    except Exception as error:
        with _guard:
            block.entry["raised"] = recording.raised(error)
        raise
    finally:
        call.recording.running = None
        with _guard:
            call.recording.ended(block)
    with _guard:
        value = call.recording.gave(block, value)
    return value  # noqa: RET504  (the guard may have passed over the assignment)


def _compiling(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Keep TPV's calling frame, in which the block's variables are about to live."""
    if _now.call and (block := _now.call.recording.running) and block.code.assigns and not block.frame:
        block.frame = sys._getframe(_TPVS_FRAME)
    return original(*args, **kwargs)


def _noting(note: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    answer = None  # stays so if the function raises, as when the store of the pools is down
    try:
        answer = original(*args, **kwargs)
        return answer
    finally:
        if _now.call:
            with _guard:
                note(_now.call, answer, *args, **kwargs)


def _logging(line: logging.LogRecord) -> bool:
    if _now.call:
        with _guard:
            _now.call.recording.logged(line)
    return True
