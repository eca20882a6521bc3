"""Made-up jobs that try what a config change can touch."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations

from traces.config import overlaps, variations
from traces.config.changed_code import ChangedCode, changed_code
from traces.config.matching import matching
from traces.config.mentions import Groups, Mentions, definitions_of, entries_for, everywhere
from traces.config.possible_ids import ids_for, is_possible, tool_ids
from traces.config.real_tools import RealTools
from traces.config.variations import UNLISTED_TOOL, Dimensions
from traces.documents.changes import ConfigChange
from traces.documents.config import Config
from traces.documents.groups import Group
from traces.documents.job import Input, Job, Tool, User
from traces.documents.patterns import SAMPLE_VERSION

SMALL_GB = 0.001
# Up to this many touched tools are tried as every group. Beyond it, one tool for each set of tags is.
FEW_TOOLS = 25
FEW_GROUPS = 3
# For each tool: combinations of what one changed condition tests, and of all that any of its code tests.
COMBINATIONS_FOR_A_CONDITION = 60
COMBINATIONS_AT_RANDOM = 20
TOOLS_FOR_A_CONDITION = 8
MOST_PAIRS_OF_ROLES = 40
_UUID = "00000000-0000-0000-0000-000000000000"


def probe(tool_id: str, size_gb: float = SMALL_GB) -> Job:
    tool = Tool.by_id(tool_id, None if "/" in tool_id else SAMPLE_VERSION, version_made_up=True)
    return Job(tool=tool, user=User(), inputs=[Input(size_gb=size_gb)])


class Probes:
    def __init__(
        self, before: Config, after: Config, changes: list[ConfigChange], installed: Sequence[str] = ()
    ) -> None:
        """`installed` are the ids of the site's tools, which then stand in place of made-up ones."""
        self.configs = (before, after)
        self.changes = changes
        self.groups = Groups(before, after)
        self.real = RealTools(self.configs, installed)
        self.known = list({name: None for config in self.configs for name in tool_ids(config)})
        self.changed_tools = self._changed_tools()
        defaults = (before.default, after.default)
        self.is_wide = any(change.kind != "tools" or change.key in defaults for change in changes)
        self.tools = self.changed_tools
        if self.is_wide:
            self.tools = list(dict.fromkeys([*self._named_in_code(), *self.known, *self.tools, UNLISTED_TOOL]))
        self._code_of: dict[str, list[Mentions]] = {}

    def _changed_tools(self) -> list[str]:
        defaults = {config.default for config in self.configs}
        own = [change for change in self.changes if change.kind == "tools" and change.key not in defaults]
        keys = [key for change in own if not change.is_order_of_entries for key in (change.key, *change.heirs)]
        keys = [key for key in keys if not all(_is_abstract(config, key) for config in self.configs)]
        orders = [{change.key, *change.heirs} for change in own if change.is_order_of_entries]
        touched = set(keys)

        def is_caught(name: str) -> bool:
            """A broad key also applies to tools that have entries of their own."""
            met = {entry.key for config in self.configs for entry, _ in matching(config, "tools", name)}
            return bool(met & touched) or any(len(met & order) > 1 for order in orders)

        newest = (ids[-1] for stem, ids in self.real.by_stem.items() if f"{stem}/{SAMPLE_VERSION}" not in self.known)
        was, now = ([entry.key for entry in config.of_kind("tools")] for config in self.configs)
        shared = overlaps.where_order_changed("tools", was, now) if orders else []
        caught = filter(is_caught, [*self.known, *newest, *shared])
        return list(dict.fromkeys([*(name for key in keys for name in ids_for(key)), *caught]))

    def _named_in_code(self) -> list[str]:
        """Tools that rules single out by testing `tool.id`."""
        texts = [text for config in self.configs for text in everywhere(config).tools() if len(text) > 3]
        return [
            name
            for text in dict.fromkeys(texts)
            for name in [known for known in self.known if text in known][:2] or filter(is_possible, [text])
        ]

    def _code(self, tool_id: str) -> list[Mentions]:
        if tool_id not in self._code_of:
            job = Job(tool=Tool(id=tool_id))
            self._code_of[tool_id] = [Mentions.of(config, entries_for(config, job)) for config in self.configs]
        return self._code_of[tool_id]

    @cached_property
    def _shared_code(self) -> list[Mentions]:
        """Return the code of users, roles and destinations, which can test any tool's job."""
        entries = ((config, config.of_kind("users", "roles", "destinations")) for config in self.configs)
        return [everywhere(config).only(definitions_of(config, entry)) for config, entry in entries]

    @cached_property
    def _changed_code(self) -> list[ChangedCode]:
        return changed_code(self.configs, self.changes)

    @cached_property
    def _landmarks(self) -> tuple[list[str], list[str]]:
        """The destinations, and the tags that they require."""
        entries = [(config, entry) for config in self.configs for entry in config.destinations]
        tags = (tag for config, entry in entries for tag in config.tags(entry).require)
        return list(dict.fromkeys(entry.key for _, entry in entries)), list(dict.fromkeys(tags))

    def _dimensions(self, code: Sequence[Mentions]) -> Dimensions:
        return variations.dimensions(code, *self._landmarks)

    def base(self, tool_id: str) -> Job:
        """Make a plain job with the newest installed version that meets the same keys, if there is one."""
        if real := self.real.in_place_of(tool_id):
            return probe(real).but(tool=Tool.by_id(real))
        return probe(tool_id)

    def sized_by_formula(self) -> list[Job]:
        """Jobs for which only the engine can tell at what size they cross a destination's limit."""
        return [self.base(name) for name in self.tools if any(code.computes_from_size() for code in self._code(name))]

    def sized_by_condition(self) -> list[Job]:
        """Jobs that meet a changed condition on their size, which may compare it with something computed."""
        sized = (changed for changed in self._changed_code if changed.reads_size)
        jobs = (job for changed in sized for job in self._reaching(changed))
        return list({job.model_dump_json(): job for job in jobs}.values())

    def jobs(self, boundaries: dict[str, list[float]]) -> list[Job]:
        unique = {job.model_dump_json(): job for job in self._all(boundaries)}
        return [job.but(id=f"probe-{number}") for number, job in enumerate(unique.values(), 1)]

    def _all(self, boundaries: dict[str, list[float]]) -> Iterator[Job]:
        usual = self._dimensions(self._code(UNLISTED_TOOL))
        changed_groups = self._changed_groups
        extremes = self._extremes()
        for name in self.tools:
            base = self.base(name)
            own = self._dimensions(self._code(name))
            _add_sizes(own, boundaries.get(base.tool.id, ()))
            yield base
            if name in self._representatives:
                yield from self._in_depth(base, own)
                continue
            yield from variations.singly(base, _particular(own, usual))
            groups = [*changed_groups, *(self._broad_groups if name in extremes else ())]
            yield from (base.but(user=group.user) for group in groups)
        for changed in self._changed_code:
            for job in self._reaching(changed):
                dimensions = self._dimensions([changed.seen_by(job)])
                _add_sizes(dimensions, boundaries.get(job.tool.id, ()))
                yield from variations.together(job, dimensions, COMBINATIONS_FOR_A_CONDITION)
        yield from self._other_types() if UNLISTED_TOOL in self.tools else ()
        if any(change.kind == "tpv" for change in self.changes):
            yield from self._for_an_upgrade()

    def _for_an_upgrade(self) -> Iterator[Job]:
        """Make probes for what versions of TPV make of a tool itself."""
        base = probe(UNLISTED_TOOL)
        kinds: list[dict[str, object]] = [{"resources": {"cores_min": 2, "ram_min": 8192}}, {"type": "interactive"}]
        kinds += [{"type": "user_defined", "uuid": _UUID}]
        yield from (base.but(tool=base.tool.model_copy(update=kind)) for kind in kinds)

    def _in_depth(self, base: Job, own: Dimensions) -> Iterator[Job]:
        shared = self._dimensions(self._shared_code)
        every = {name: list(dict.fromkeys([*own.get(name, ()), *shared.get(name, ())])) for name in own | shared}
        if base.tool.id not in self._few_ids:  # these have hundreds of values, and bear on every tool alike
            every = {name: options for name, options in every.items() if name not in ("preference", "load")}
        yield from variations.singly(base, every)
        given = variations.answerable(base, own)
        yield from (given.but(user=group.user) for group in self.groups.all)
        yield from (given.but(user=user) for user in self._with_two_roles(own))
        yield from (base.but(tool=Tool.by_id(real)) for real in self.real.versions_of(base.tool.id))
        sizes = own.get("size", [])
        is_few = len(self.tools) <= FEW_TOOLS
        for size in sizes[-1:] if is_few else shared.get("size", ()):
            yield from (size.apply(given).but(user=group.user) for group in self._broad_groups)
        if is_few:  # a changed limit of a role or user may hold only one band of sizes
            for size in sizes:
                yield from (size.apply(given).but(user=group.user) for group in self._changed_groups)
        if base.tool.id in self._few_ids:
            people = variations.users(group.user for group in (*self._broad_groups, *self._changed_groups))
            mixed = {"group": people} | {name: options for name, options in every.items() if name != "history"}
            yield from variations.together(base, mixed, COMBINATIONS_AT_RANDOM)

    @cached_property
    def _few_ids(self) -> set[str]:
        """The tools that get the most probes: those that changed, or else a few others."""
        names = self.changed_tools[:FEW_TOOLS] or self._representatives[:TOOLS_FOR_A_CONDITION]
        return {self.base(name).tool.id for name in names}

    @cached_property
    def _broad_groups(self) -> list[Group]:
        return [group for group in self.groups.all if group.kind in ("anonymous", "ordinary", "role", "code")]

    def _with_two_roles(self, own: Dimensions) -> list[User]:
        """Rules that each serve one role can together ask for what no destination has."""
        users = (variation.apply(probe(UNLISTED_TOOL)).user for variation in own.get("role", ()))
        tested = [role for user in users if user for role in user.roles]
        changed = [role for group in self._changed_groups if group.user for role in group.user.roles]
        with_entry = [group.user.roles[0] for group in self.groups.all if group.kind == "role" and group.user]
        pairs = [sorted(pair) for pair in permutations(tested, 2)]
        pairs += [[role, other] for role in (*changed, *tested) for other in with_entry if other != role]
        pairs += [[other, role] for role in changed for other in with_entry if other != role]
        unique = list(dict.fromkeys(map(tuple, pairs)))
        return [User(roles=list(pair)) for pair in unique[:MOST_PAIRS_OF_ROLES]]

    def _reaching(self, changed: ChangedCode) -> Iterator[Job]:
        """Jobs that are likely to get as far as this code."""
        if changed.kind == "tools":
            holders = [name for name in (*self.changed_tools, *self._representatives) if changed.is_met_by(name)]
            most = max(TOOLS_FOR_A_CONDITION, min(len(self.changed_tools), FEW_TOOLS))
            users = [User(), *(group.user for group in self._changed_groups)]  # who may bring the changed context
            for name in list(dict.fromkeys(holders))[:most]:
                yield from (self.base(name).but(user=user) for user in users)
            return
        users = [group.user for group in self.groups.all if changed.is_met_as(group.user)]
        for name in self._representatives[:TOOLS_FOR_A_CONDITION]:
            yield from (self.base(name).but(user=user) for user in users[:FEW_GROUPS])

    @cached_property
    def _changed_groups(self) -> list[Group]:
        """A change to a few roles or users is tried with every tool."""
        keys = {(change.kind, key) for change in self.changes for key in (change.key, *change.heirs)}
        keys = {(kind, key) for kind, key in keys if kind in ("roles", "users")}

        def is_changed(user: User) -> bool:
            job = probe(UNLISTED_TOOL).but(user=user)
            return any((entry.kind, entry.key) in keys for config in self.configs for entry in entries_for(config, job))

        named = (group for group in self.groups.all if group.kind in ("role", "user") and keys)
        groups = [group for group in named if group.user and is_changed(group.user)]
        return groups if len(groups) <= FEW_GROUPS else []

    def _extremes(self) -> set[str]:
        """Choose, for each set of tags, the largest tools, and those that lie between a changed limit's old and new
        value.
        """
        limits = [field for change in self.changes for field in change.fields if field.is_bound]
        spans = [(limit.field.rpartition("_")[2], sorted(map(_limit, (limit.before, limit.after)))) for limit in limits]
        if not spans:
            return set()
        after = self.configs[1]
        chosen = dict[tuple[object, ...], tuple[float, str]]()
        for name, entry in tool_ids(after).items():
            values = after.values(entry)
            tags = after.tags(entry).model_dump_json()
            for resource, (low, high) in spans:
                if isinstance(amount := values.get(resource), int | float):
                    key = (tags, resource, (low, high) if low <= amount <= high else None)
                    chosen[key] = max(chosen.get(key, (amount, name)), (amount, name))
        return {name for _, name in chosen.values()}

    def _other_types(self) -> Iterator[Job]:
        """TPV tags each job with its tool's type, and by default keeps user-defined tools from every destination."""
        for kind in dict.fromkeys(kind for config in self.configs for kind in everywhere(config).tool_types()):
            uuid = _UUID if kind == "user_defined" else None
            tool = Tool(id=UNLISTED_TOOL, type=kind, version=SAMPLE_VERSION, uuid=uuid)
            yield from (probe(UNLISTED_TOOL).but(tool=tool, user=group.user) for group in self.groups.all)

    @cached_property
    def _representatives(self) -> list[str]:
        if len(self.tools) <= FEW_TOOLS:
            return self.tools
        after = self.configs[1]
        by_tags = dict[str, str]()
        for name, entry in tool_ids(after).items():
            by_tags.setdefault(after.tags(entry).model_dump_json(), name)
        wide = [UNLISTED_TOOL, *list(by_tags.values())[:60], *self._named_in_code()] if self.is_wide else []
        return list(dict.fromkeys([*self.changed_tools[:FEW_TOOLS], *wide]))


def _is_abstract(config: Config, key: str) -> bool:
    entry = config.by_key.get(("tools", key))
    return not entry or entry.abstract


def _add_sizes(dimensions: Dimensions, sizes: Sequence[float]) -> None:
    if sizes:
        every = {*dimensions.get("size", ()), *variations.sizes(sizes)}
        dimensions["size"] = sorted(every, key=lambda size: float(size.value))


def _particular(own: Dimensions, usual: Dimensions) -> Dimensions:
    """Return the dimensions without what every tool's code tests alike, which a few tools try for all. A size bears on
    each otherwise.
    """
    kept = {
        name: [variation for variation in each if name in ("size", "anonymous") or variation not in usual.get(name, ())]
        for name, each in own.items()
    }
    return {name: options for name, options in kept.items() if options}


def _limit(value: object) -> float:
    return value if isinstance(value, int | float) else math.inf
