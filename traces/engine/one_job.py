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
_NAME_A_PARENT = ("inherits", "default_inherits")
_have_loaded: LRUCache[tuple[object, str], bool] = LRUCache(20_000)
_lock = threading.Lock()


class _Entry(NamedTuple):
    key: str
    lines: range
    text: str


class _Outline(NamedTuple):
    entries: list[_Entry]  # that can be left out
    parents: set[str]
    may_need_all: bool  # its code may look at any entry, or its YAML cannot be read here


def decision(
    files: Sequence[ConfigFile], routing: Routing | None, tpv: Tpv, job: Job, skip_rules: Sequence[str], *, plain: bool
) -> Decision:
    def on(files: Sequence[ConfigFile]) -> Decision:
        with Engine(files, plain=plain, routing=routing, tpv=tpv) as engine:
            return next(engine.decide([job], skip_rules))

    if plain or job.tool.uuid:
        return on(files)
    outlines = [_outline(file.text) for file in files]
    if any(outline.may_need_all for outline in outlines):
        return on(files)
    parents = {parent for outline in outlines for parent in outline.parents}
    fewer = [_without_other_tools(file, tpv, job, parents) for file in files]
    decided = None
    with suppress(InputError):  # the whole files say exactly what is wrong with them
        decided = on(fewer) if fewer != files else None
    if not decided or decided.outcome == "error":
        decided = on(files)
    if decided.candidates and not decided.route:  # so TPV has also tried every key
        with _lock:
            _have_loaded.update(((tpv.identity, entry.text), True) for outline in outlines for entry in outline.entries)
    return decided


def _without_other_tools(file: ConfigFile, tpv: Tpv, job: Job, parents: set[str]) -> ConfigFile:
    entries = _outline(file.text).entries
    may_match = KeyIndex(entry.key for entry in entries).possible(job.tool.id)
    lines = file.text.split("\n")
    with _lock:
        for entry in entries:
            if (tpv.identity, entry.text) in _have_loaded and entry.key not in may_match and entry.key not in parents:
                lines[entry.lines.start : entry.lines.stop] = [""] * len(entry.lines)
    return file.model_copy(update={"text": "\n".join(lines)})


@lru_cache(maxsize=20)
def _outline(text: str) -> _Outline:
    try:
        sections = children(yaml.compose(text, FastLoader))
    except (yaml.YAMLError, RecursionError):
        return _Outline([], set(), may_need_all=True)
    tools, settings = (sections.get(name, (None, None))[1] for name in ("tools", "global"))
    holders = [children(settings), *(children(entry) for _, entry in children(tools).values())]
    parents = {str(holder[name][1].value) for holder in holders for name in _NAME_A_PARENT if name in holder}
    return _Outline(list(_entries(tools, text)), parents, may_need_all=bool(_SEES_ALL_ENTRIES.search(text)))


def _entries(tools: yaml.Node | None, text: str) -> Iterator[_Entry]:
    """Yield the entries for Tool Shed tools that stand alone on their lines. The first and the last always stay."""
    lines = text.split("\n")
    has_other_line_ends = len(text.splitlines()) > len(lines)
    if not isinstance(tools, yaml.MappingNode) or tools.flow_style or has_other_line_ends:
        return
    starts = [(str(key.value), key.start_mark.line) for key, _ in tools.value]
    times = Counter(key for key, _ in starts)
    for (key, start), (_, end) in pairwise(starts[1:]):
        written = "\n".join(lines[start:end])
        if "/repos/" in key and times[key] == 1 and not _RESTS_ON_OTHERS.search(written):
            yield _Entry(key, range(start, end), written)
