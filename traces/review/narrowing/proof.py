"""Which jobs a change cannot touch."""

import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from traces.documents.code import code_fields, may_change_shared
from traces.documents.config import MATCHED_KINDS, Config, Entry
from traces.documents.job import Job
from traces.review.narrowing import code, destinations
from traces.review.narrowing.sides import Side

_REACHES_ACROSS = re.compile(r"\.(evaluator|loader)\b|\b_getframe\b|\bgc\b|\binspect\b")
_TOOL_SHED_KEY = re.compile(r"[\w.\\-]+/repos/[^|]*")
NAMES_KEPT = 100_000


class _Met(NamedTuple):
    """What a job has to do with a change, by way of the entries that it may meet."""

    differs: bool = False
    may_have_the_tags: bool = False
    may_require_the_tags: bool = False
    may_see_the_tags: bool = False

    def joined(self, other: "_Met") -> "_Met":
        return _any_of(self, other)


@lru_cache(maxsize=1000)
def _any_of(*parts: _Met) -> _Met:
    return _Met(*map(any, zip(*parts, strict=True)))


def _code(config: Config) -> Iterator[str]:
    return (block.text for definition in config.definitions for block in code_fields(definition))


def between(before: Side, after: Side) -> "Proof | None":
    """Return None where the change may touch any job. The job_conf and TPV's version must be the same on both sides."""
    configs = (before.config, after.config)
    if before.config.default != after.config.default or any(config.is_as_written for config in configs):
        return None
    if any(not fault.field for config in configs for definition in config.definitions for fault in definition.faults):
        return None  # a bad key crashes every job
    blocks = {text for config in configs for text in _code(config)}
    if any(may_change_shared(text) or _REACHES_ACROSS.search(text) for text in blocks):
        return None
    old, new = (
        [side.fingerprint(entry.kind, entry.key) for entry in _met_by_all(side.config)] for side in (before, after)
    )
    altered = destinations.altered(before, after)
    if old != new or altered is None:
        return None
    listing = [text for text in blocks if "mapper.destinations" in text]
    if listing and (fields := destinations.differing_fields(before, after)) and code.may_read(listing, fields):
        return None
    return Proof(before, after, altered)


def _may_let_in(destination: destinations.Altered, met: _Met) -> bool:
    """Return whether it could now take a job that it did not take before."""
    by_tags = met.may_have_the_tags if destination.had_one_of_the_tags else met.may_require_the_tags
    return destination.may_take_more or (bool(destination.tags) and by_tags)


def _met_by_all(config: Config) -> list[Entry]:
    defaults = (config.by_key.get((kind, config.default or "")) for kind in MATCHED_KINDS)
    return [*config.of_kind("global", "pools"), *filter(None, defaults)]


class Proof:
    def __init__(self, before: Side, after: Side, altered: list[destinations.Altered]) -> None:
        self.sides = (before, after)
        self.altered = altered
        self._tags = {tag for destination in altered for tag in destination.tags}
        self._categories = {category for destination in altered for category in destination.categories}
        self._of_entry = cache(self._entry)
        self._of_name = lru_cache(NAMES_KEPT)(self._name)
        self._escapes_the_altered = lru_cache(NAMES_KEPT)(self._escapes)
        self._of_all = self._met_by_every_job()

    def _met_by_every_job(self) -> _Met:
        if not self._tags:
            return _Met()
        by_scores = not all(side.always_ranks_by_code() for side in self.sides)
        from_tpv = any(tag.startswith("tool_type_") for tag in self._tags)
        met = _Met(may_have_the_tags=from_tpv, may_require_the_tags=from_tpv, may_see_the_tags=by_scores)
        for place, side in enumerate(self.sides):
            for entry in _met_by_all(side.config):
                met = met.joined(self._of_entry(place, entry.kind, entry.key))
            for entry in side.config.destinations:
                blocks = side.code_of(entry)
                values = [value for name, value in side.config.values(entry).items() if name.startswith("context.")]
                met = met.joined(self._by_code(blocks, repr((blocks, values))))
        return met

    def _by_code(self, blocks: Collection[str], text: str) -> _Met:
        gives_tags = any(map(code.may_give_tags, blocks))
        return _Met(
            may_have_the_tags=gives_tags or any(tag in text for tag in self._tags),
            may_require_the_tags=gives_tags,
            may_see_the_tags=any(code.may_see_other_tags(block, self._categories) for block in blocks),
        )

    def _entry(self, place: int, kind: str, key: str) -> _Met:
        side = self.sides[place]
        entry = side.config.by_key[kind, key]
        default = side.config.by_key.get((kind, side.config.default or ""))
        blocks = set(side.code_of(entry))
        if default and default is not entry:  # which has been looked at once for all
            blocks -= set(side.code_of(default))
        written = _Met(may_require_the_tags=any(side.may_require(entry, tag) for tag in self._tags))
        return written.joined(self._by_code(blocks, side.fingerprint(kind, key)))

    def _name(self, kind: str, name: str) -> _Met:
        """Judge a name by the keys that could match it, which are never fewer than those that do."""
        keys = [side.config.indexes[kind].possible(name) for side in self.sides]
        old, new = ([side.fingerprint(kind, key) for key in each] for side, each in zip(self.sides, keys, strict=True))
        met = _Met(differs=old != new)
        if self._tags:
            for key in keys[1]:
                met = met.joined(self._of_entry(1, kind, key))
        return met

    def _met(self, job: Job) -> _Met:
        found = [self._of_all, self._of_name("tools", job.tool.id)]
        if job.tool.uuid:
            found.append(self._of_name("tools", f"{job.tool.type}-{job.tool.uuid}"))
        if job.user:
            found.append(self._of_name("users", job.user.email))
            found += (self._of_name("roles", role) for role in job.user.all_roles)
        return _any_of(*found)

    def holds_for(self, job: Job, candidates: Collection[str] | None = None) -> bool:
        """`candidates` are those that the job is known to have on the old config."""
        met = self._met(job)
        if met.differs:
            return False
        if self.altered and job.live:  # whether a recorded answer still holds hangs on more
            return False
        if job.attempt > 1 or "__job_resource" in job.params:  # TPV maps it more than once
            candidates = None
        return self._escapes_the_altered(met, job.tool.id, None if candidates is None else frozenset(candidates))

    def escapes_the_destinations(self, tool_id: str) -> bool:
        """Whether the changed destinations cannot matter to this tool's jobs, whoever runs them."""
        met = _any_of(self._of_all, self._of_name("tools", tool_id), self._of_any_user)
        return self._escapes_the_altered(met, tool_id, None)

    def may_see_the_tags(self, tool_id: str) -> bool:
        """Whether the ranking or other code could notice the changed tags for a job that has none of them."""
        return _any_of(self._of_all, self._of_name("tools", tool_id), self._of_any_user).may_see_the_tags

    @cached_property
    def _of_any_user(self) -> _Met:
        sides = enumerate(self.sides)
        entries = ((place, entry) for place, side in sides for entry in side.config.of_kind("users", "roles"))
        return _any_of(_Met(), *{self._of_entry(place, entry.kind, entry.key) for place, entry in entries})

    def _escapes(self, met: _Met, tool_id: str, candidates: frozenset[str] | None) -> bool:
        for destination in self.altered:
            if candidates is not None and destination.key not in candidates and not _may_let_in(destination, met):
                continue
            tags_show = met.may_have_the_tags or met.may_see_the_tags or "require" in destination.categories
            if destination.in_more or (destination.tags and tags_show):
                return False
            if not all(code.is_false_for(condition, tool_id) for condition in destination.conditions):
                return False
        return True

    def touched_tools(self, ids: Collection[str]) -> list[str] | None:
        """If only Tool Shed entries differ, so that a job's tool id alone tells: those that meet one."""
        before, after = self.sides
        if self.altered:
            return None
        for kind in MATCHED_KINDS:
            old, new = ([entry.key for entry in side.config.of_kind(kind)] for side in self.sides)
            differing = [key for key in {*old, *new} if before.fingerprint(kind, key) != after.fingerprint(kind, key)]
            if differing and (kind != "tools" or not all(map(_TOOL_SHED_KEY.fullmatch, differing))):
                return None
            if [key for key in old if key not in differing] != [key for key in new if key not in differing]:
                return None
        return [tool_id for tool_id in ids if self._of_name("tools", tool_id).differs]
