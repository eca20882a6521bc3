"""Made-up jobs that try what a config change can touch."""

from collections.abc import Iterable, Iterator

from traces.analysis.matching import SAMPLE_VERSION, matching, sample_name, sample_names
from traces.analysis.mentions import Groups, Mentions, definitions_of, entries_for, everywhere
from traces.documents.config import Config
from traces.documents.job import Input, Job, Queue, Tool, User
from traces.documents.review import ConfigChange

# Stands for every tool that has no entry.
UNLISTED_TOOL = "unlisted_tool"
SMALL_GB = 0.001
# Up to this many touched tools are tried as every group. Beyond it, one tool for each set of tags is.
FEW_TOOLS = 25


def probe(tool_id: str, size_gb: float = SMALL_GB) -> Job:
    kind = "interactive" if tool_id.startswith("interactive_tool") else "default"
    tool = Tool(id=tool_id, type=kind, version=None if "/" in tool_id else SAMPLE_VERSION)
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
        self.changed_tools = list(dict.fromkeys([*filter(None, map(sample_name, keys)), *caught]))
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
        representatives = self._representatives()
        for name in self.tools:
            base, mentions = probe(name), self._mentions(name)
            sizes = {*_both_sides(size for each in mentions for size in each.sizes()), *boundaries.get(name, ())}
            yield base
            yield base.but(user=None)
            yield from (base.with_size(size) for size in sorted(sizes))
            yield from _variations(base, mentions + shared if name in representatives else mentions)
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


def _variations(base: Job, mentions: list[Mentions]) -> Iterator[Job]:
    datasets = dict.fromkeys(name for each in mentions for name in each.datasets())
    given = base.but(inputs=[Input(name=name, size_gb=1) for name in datasets]) if datasets else base
    yield given
    yield from (given.but(params=params) for each in mentions for params in each.params())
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
