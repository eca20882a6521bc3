"""Made-up jobs that try what a config change can touch."""

import math
from collections.abc import Iterable, Iterator

from traces.analysis.matching import SAMPLE_VERSION, matching, sample_branches, sample_names
from traces.analysis.mentions import Groups, Mentions, definitions_of, entries_for, everywhere
from traces.documents.access import Group
from traces.documents.config import Config
from traces.documents.job import Input, Job, Queue, Tool, User
from traces.documents.review import ConfigChange

# Stands for every tool that has no entry.
UNLISTED_TOOL = "unlisted_tool"
SMALL_GB = 0.001
# Up to this many touched tools are tried as every group. Beyond it, one tool for each set of tags is.
FEW_TOOLS = 25
FEW_GROUPS = 3
_UUID = "00000000-0000-0000-0000-000000000000"


def probe(tool_id: str, size_gb: float = SMALL_GB) -> Job:
    tool = Tool.by_id(tool_id, None if "/" in tool_id else SAMPLE_VERSION, version_made_up=True)
    return Job(tool=tool, user=User(), inputs=[Input(size_gb=size_gb)])


class Probes:
    def __init__(self, before: Config, after: Config, changes: list[ConfigChange]) -> None:
        self.configs, self.changes = (before, after), changes
        self.groups = Groups(before, after)
        self.known = list({name: None for config in self.configs for name in sample_names(config, "tools")})
        # Rules of users, roles and destinations, which can test any tool's job.
        self.shared = [definitions_of(c, c.of_kind("users", "roles", "destinations")) for c in self.configs]
        keys = [key for change in changes if change.kind == "tools" for key in (change.key, *change.heirs)]
        # A broad key also applies to tools that have entries of their own.
        touched = set(keys)
        caught = [
            n for n in self.known if any(e.key in touched for c in self.configs for e, _ in matching(c, "tools", n))
        ]
        self.changed_tools = list(dict.fromkeys([*(name for key in keys for name in sample_branches(key)), *caught]))
        if any(change.kind != "tools" or change.key in (before.default, after.default) for change in changes):
            self.tools = list(dict.fromkeys([*self._named_in_code(), *self.known, *self.changed_tools, UNLISTED_TOOL]))
        else:
            self.tools = self.changed_tools

    def _named_in_code(self) -> list[str]:
        """Tools that rules single out by testing `tool.id`."""
        texts = [text for config in self.configs for text in everywhere(config).tools() if len(text) > 3]
        return [
            name
            for text in dict.fromkeys(texts)
            for name in [each for each in self.known if text in each][:2] or [text]
        ]

    def _mentions(self, tool_id: str) -> list[Mentions]:
        return [Mentions.of(config, entries_for(config, Job(tool=Tool(id=tool_id)))) for config in self.configs]

    def sized_by_formula(self) -> list[Job]:
        """Jobs for which only the engine can tell at what size they cross a destination's limit."""
        return [probe(name) for name in self.tools if any(each.computes_from_size() for each in self._mentions(name))]

    def jobs(self, boundaries: dict[str, list[float]]) -> list[Job]:
        unique = {job.model_dump_json(): job for job in self._all(boundaries)}
        return [job.but(id=f"probe-{number}") for number, job in enumerate(unique.values(), 1)]

    def _all(self, boundaries: dict[str, list[float]]) -> Iterator[Job]:
        shared = [
            Mentions(definitions, everywhere(config).context)
            for config, definitions in zip(self.configs, self.shared, strict=True)
        ]
        shared_sizes = _both_sides(size for each in shared for size in each.sizes())
        tags = dict.fromkeys(tag for config in self.configs for tag in everywhere(config).history_tags())
        representatives, extremes = self._representatives(), self._extremes()
        changed_groups = self._changed_groups()
        broad_groups = [group for group in self.groups.all if group.kind != "user"]
        for name in self.tools:
            base, mentions = probe(name), self._mentions(name)
            sizes = {*_both_sides(size for each in mentions for size in each.sizes()), *boundaries.get(name, ())}
            yield base
            yield base.but(user=None)
            yield from (base.with_size(size) for size in sorted(sizes))
            varied = list(_variations(base, mentions + shared if name in representatives else mentions))
            yield from varied
            if name in self.changed_tools[:FEW_TOOLS]:  # a condition may test a parameter and the size together
                yield from (_each_input(job, size) for job in varied for size in sorted(sizes))
            yield from (
                base.but(user=group.user) for group in (*changed_groups, *(broad_groups if name in extremes else ()))
            )
            users = [User(roles=[role]) for each in mentions for role in each.roles()]
            for user in (*users, *(user for each in mentions for user in each.users().values())):
                yield from (base.with_size(size).but(user=user) for size in sorted({SMALL_GB, *sizes}))
            if name in representatives:
                yield from (base.with_size(size) for size in shared_sizes)
                yield from (base.but(history_tags=[tag]) for tag in tags)
                few = len(self.tools) <= FEW_TOOLS
                for size in sorted({SMALL_GB, *shared_sizes, *(sizes if few else ())}):
                    yield from (base.with_size(size).but(user=group.user) for group in self.groups.all)
        yield from self._preferences(sorted(representatives)[:5])
        yield from self._other_types() if UNLISTED_TOOL in self.tools else ()

    def _changed_groups(self) -> list[Group]:
        """A change to a few roles or users is tried with every tool."""
        keys = {(each.kind, key) for each in self.changes for key in (each.key, *each.heirs)}

        def is_changed(user: User) -> bool:
            entries = (e for c in self.configs for e in entries_for(c, probe(UNLISTED_TOOL).but(user=user)))
            return any(entry.kind != "tools" and (entry.kind, entry.key) in keys for entry in entries)

        groups = [
            each for each in self.groups.all if each.kind in ("role", "user") and each.user and is_changed(each.user)
        ]
        return groups if len(groups) <= FEW_GROUPS else []

    def _extremes(self) -> set[str]:
        """For each set of tags, the largest tools, and those that lie between a changed limit's old and new value."""
        limits = [each for change in self.changes for each in change.fields if each.field.startswith(("max_", "min_"))]
        spans = [(each.field.rpartition("_")[2], sorted(map(_limit, (each.before, each.after)))) for each in limits]
        after, chosen = self.configs[1], dict[tuple[object, ...], tuple[float, str]]()
        for name, entry in sample_names(after, "tools").items() if spans else ():
            values, tags = after.values(entry), after.tags(entry).model_dump_json()
            for resource, (low, high) in spans:
                if isinstance(amount := values.get(resource), int | float):
                    key = (tags, resource, (low, high) if low <= amount <= high else None)
                    chosen[key] = max(chosen.get(key, (amount, name)), (amount, name))
        return {name for _, name in chosen.values()}

    def _other_types(self) -> Iterator[Job]:
        """TPV tags each job with its tool's type, and by default keeps user-defined tools from every destination."""
        for kind in dict.fromkeys(kind for config in self.configs for kind in everywhere(config).tool_types()):
            tool = Tool(
                id=UNLISTED_TOOL, type=kind, version=SAMPLE_VERSION, uuid=_UUID if kind == "user_defined" else None
            )
            yield from (probe(UNLISTED_TOOL).but(tool=tool, user=group.user) for group in self.groups.all)

    def _representatives(self) -> set[str]:
        if len(self.tools) <= FEW_TOOLS:
            return set(self.tools)
        after, by_tags = self.configs[1], dict[str, str]()
        for name, entry in sample_names(after, "tools").items():
            by_tags.setdefault(after.tags(entry).model_dump_json(), name)
        chosen = [*self._named_in_code(), *self.changed_tools[:FEW_TOOLS], *list(by_tags.values())[:60], UNLISTED_TOOL]
        return set(chosen) & set(self.tools)

    def _preferences(self, tools: list[str]) -> Iterator[Job]:
        tags = {
            tag: None for config in self.configs for entry in config.destinations for tag in config.tags(entry).require
        }
        for name in {name: None for config in self.configs for name in everywhere(config).preferences()}:
            yield from (probe(tool).but(user=User(preferences={name: tag})) for tool in tools for tag in tags)


def _both_sides(thresholds: Iterable[float]) -> list[float]:
    """The threshold itself too, where `>` and `>=` differ."""
    return sorted({float(f"{size * factor:.4g}") for size in thresholds for factor in (0.99, 1, 1.01)})


def _limit(value: object) -> float:
    return value if isinstance(value, int | float) else math.inf


def _each_input(job: Job, size_gb: float) -> Job:
    return job.but(inputs=[each.model_copy(update={"size_gb": size_gb}) for each in job.inputs])


def _variations(base: Job, mentions: list[Mentions]) -> Iterator[Job]:
    datasets = dict.fromkeys(name for each in mentions for name in each.datasets())
    given = base.but(inputs=[Input(name=name, size_gb=1) for name in datasets]) if datasets else base
    yield given
    yield from (given.but(params=params) for each in mentions for params in each.params())
    if any(each.reads("requires_galaxy_python_environment") for each in mentions):
        yield base.but(tool=base.tool.model_copy(update={"requires_galaxy_python_environment": True}))
    if versions := [version for each in mentions for version in each.versions()]:
        for version in ("0.0.1", *versions, "9999"):
            stem = base.tool.id.removesuffix(SAMPLE_VERSION)
            tool_id = stem + version if stem.endswith("/") and len(stem + version) <= 500 else base.tool.id
            yield base.but(tool=base.tool.model_copy(update={"id": tool_id, "version": version}))
    limited = any("concurrent" in name and value for each in mentions for name, value in each.context.items())
    if any(each.counts_queue() for each in mentions) and limited:
        limits = {
            value
            for each in mentions
            for name, value in each.context.items()
            if "concurrent" in name and type(value) is int and 0 < value < 10**6
        }
        yield from (base.but(queue=Queue(tool_jobs=limit, user_tool_jobs=limit)) for limit in sorted(limits))
