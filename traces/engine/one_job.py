"""Decides one job on one of many versions of a config, where nearly all the time would go to loading them.

TPV is spared the entries for other Tool Shed tools that it has loaded before, letter for letter. Their lines are
left blank.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import yaml
from cachetools import LRUCache

from traces.documents.base import InputError
from traces.documents.decision import Decision
from traces.documents.files import ConfigFile
from traces.documents.job import Job
from traces.documents.keys import KeyIndex
from traces.documents.routing import Routing
from traces.documents.tpv import Tpv
from traces.documents.yaml_lines import FastLoader, children
from traces.engine.client import Engine

_SEES_ALL_ENTRIES = re.compile(r"(?<!jobs\.)\bmapper\b(?!\.destinations\b)|\.(evaluator|loader)\b")
# A parent, an anchor or an alias.
_RESTS_ON_OTHERS = re.compile(r"inherits|[\s\[{,][&*][^\s&*]")
_have_loaded: LRUCache[tuple[object, str], bool] = LRUCache(20_000)
_lock = threading.Lock()


class _Entry(NamedTuple):
    key: str
    lines: range
    text: str


def decision(
    files: Sequence[ConfigFile], routing: Routing | None, tpv: Tpv, job: Job, skip_rules: Sequence[str], *, plain: bool
) -> Decision:
    def on(files: Sequence[ConfigFile]) -> Decision:
        with Engine(files, plain=plain, routing=routing, tpv=tpv) as engine:
            return next(engine.decide([job], skip_rules))

    if plain or job.tool.uuid or any(_SEES_ALL_ENTRIES.search(file.text) for file in files):
        return on(files)
    parents = "\n".join(line for file in files for line in re.findall(r"inherits\W.*", file.text))
    fewer = [_without_other_tools(file, tpv, job, parents) for file in files]
    decided = None
    with suppress(InputError):  # the whole files say exactly what is wrong with them
        decided = on(fewer) if fewer != files else None
    if not decided or decided.outcome == "error":
        decided = on(files)
    if decided.candidates and not decided.route:  # so TPV has also tried every key
        with _lock:
            _have_loaded.update(((tpv.identity, entry.text), True) for file in files for entry in _entries(file.text))
    return decided


def _without_other_tools(file: ConfigFile, tpv: Tpv, job: Job, parents: str) -> ConfigFile:
    entries = _entries(file.text)
    may_match = KeyIndex(entry.key for entry in entries).possible(job.tool.id)
    lines = file.text.split("\n")
    with _lock:
        for entry in entries:
            if (tpv.identity, entry.text) in _have_loaded and entry.key not in may_match and entry.key not in parents:
                lines[entry.lines.start : entry.lines.stop] = [""] * len(entry.lines)
    return file.model_copy(update={"text": "\n".join(lines)})


@lru_cache(maxsize=20)
def _entries(text: str) -> list[_Entry]:
    """Return the entries for Tool Shed tools that stand alone on their lines. The first and the last always stay."""
    lines = text.split("\n")
    keys = list(_tool_keys(text)) if len(text.splitlines()) <= len(lines) else []  # YAML knows other line ends
    times = Counter(key.value for key in keys)
    spans = ((key.value, range(key.start_mark.line, after.start_mark.line)) for key, after in pairwise(keys[1:]))
    entries = (_Entry(key, span, "\n".join(lines[span.start : span.stop])) for key, span in spans)
    return [
        one for one in entries if "/repos/" in one.key and times[one.key] == 1 and not _RESTS_ON_OTHERS.search(one.text)
    ]


def _tool_keys(text: str) -> Iterator[yaml.ScalarNode]:
    with suppress(yaml.YAMLError):
        _, tools = children(yaml.compose(text, FastLoader)).get("tools", (None, None))
        if isinstance(tools, yaml.MappingNode) and not tools.flow_style:
            keys = [key for key, _ in tools.value]
            yield from keys if all(isinstance(key, yaml.ScalarNode) for key in keys) else ()
