"""Says which tools, and which of their jobs, a change can reach. Only those tables are compared."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import product

from traces.config import overlaps, reading
from traces.config.installed import Installed
from traces.config.matching import matching, sample_names
from traces.config.possible_ids import ids_for, is_possible
from traces.documents.answers import ChangedDestination, Exploration, Scope, Selection
from traces.documents.base import LIMITS, RESOURCES
from traces.documents.changes import ConfigChange
from traces.documents.code import condition_mark, running_code, without_mark
from traces.documents.config import section
from traces.documents.galaxy_tools import BUILT_IN
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool, tool_family
from traces.documents.patterns import match_end, sample_branches
from traces.documents.version_keys import before_open_version
from traces.engine.client import Engine
from traces.review.narrowing import proof
from traces.review.narrowing.sides import Side
from traces.table import tools as tool_lists
from traces.text import wording

_NOTHING = Scope()
_TRAINING_ROLE = "training-"  # how the role of each course starts
_CHOOSES = re.compile(r"[\[?]|\\[dw]")  # among characters


class Reach:
    def __init__(
        self, before: Engine, after: Engine, changes: list[ConfigChange], skip_rules: Sequence[str], site: SiteFacts
    ) -> None:
        installed = Installed(site)
        self._known = list(map(Tool.by_id, installed.ids))
        self._lists_tools = bool(installed.from_galaxy)
        self._engines = (before, after)
        self._sides = [Side(engine.config, engine.files, skip_rules) for engine in self._engines]
        self._changes = [change for change in changes if not change.is_apart_from_routing]
        self._proof = None if any(change.kind == "tpv" for change in changes) else proof.between(*self._sides)
        self._by_users_or_destinations = cache(self._with_destinations)
        entries = (entry for side in self._sides for entry in side.config.of_kind("users", "roles"))
        self._real_keys = sorted({entry.key for entry in entries if not entry.abstract})
        self._real_keys += self._parents_that_match("roles", [_TRAINING_ROLE, *sample_names(after.config, "roles")])
        self._real_keys += self._parents_that_match("users", list(sample_names(after.config, "users")))
        self._skip_rules = list(skip_rules)
        defaults = {side.config.default for side in self._sides}
        own = [change for change in changes if change.kind == "tools" and change.key not in defaults]
        self._edited_keys = {key for change in own for key in (change.key, *change.heirs)}

    @cached_property
    def every_tool(self) -> list[Tool]:
        if not self._changes:
            return []
        was, now = ([entry.key for entry in side.config.of_kind("tools")] for side in self._sides)
        more = overlaps.where_order_changed("tools", was, now) if was != now else []
        more += overlaps.within_owners(self._edited_keys, dict.fromkeys([*was, *now]))
        if {*was} - {*now} and {*now} - {*was}:  # a pattern may have been narrowed or widened
            more += [
                name for key in sorted({*was} ^ {*now}) if _CHOOSES.search(key) for name in ids_for(key, varied=True)
            ]
        more += [name for name in BUILT_IN if _is_matched(name, self._new_parents("tools"))]
        return [*_with_longer_names(was, now), *tool_lists.every_tool(self._engines, self._known, more)]

    def _new_parents(self, kind: str) -> list[str]:
        """Return the new abstract keys that do not start with an underscore, and so may match a real name."""
        before, after = (side.config for side in self._sides)
        new = (entry for entry in after.of_kind(kind) if entry.abstract and (kind, entry.key) not in before.by_key)
        return [entry.key for entry in new if re.fullmatch(r"[^\W_][\w-]*", entry.key) and not after.is_default(entry)]

    def _parents_that_match(self, kind: str, names: list[str]) -> list[str]:
        """Return the new abstract keys with which one of these names starts."""
        return [key for key in self._new_parents(kind) if any(name.startswith(key) for name in names)]

    def untried_parents(self) -> list[str]:
        """Return the new abstract keys that may match a name which was not tried."""
        kinds = ("roles", "users") if self._lists_tools else ("roles", "users", "tools")
        return [key for kind in kinds for key in self._new_parents(kind) if key not in self._real_keys]

    def edited_broad_keys(self) -> Iterator[tuple[str, list[Tool]]]:
        """Yield each edited key that may match tools which nobody listed, with tools that match another key too."""
        keys = [] if self._lists_tools else [entry.key for entry in self._sides[-1].config.concrete("tools")]
        for key in (key for key in keys if key in self._edited_keys):
            if overlaps.is_broad(key) and not key.startswith("user_defined") and ids_for(key):
                ids = overlaps.with_shared_words(key, keys).items()
                tools = [tool_lists.in_any_version(name, sample_of=other) for other, name in ids if is_possible(name)]
                yield key, [tool for tool in tools if tool.type == Tool.by_id(ids_for(key)[0]).type]

    def named_in_code(self, tested_ids: set[str]) -> list[Tool]:
        """Return the tools that only code names, also in a destination's changed rule that no other tool reaches."""
        conditions = (str(one) for altered in self._proof.altered for one in altered.conditions) if self._proof else ()
        picked = {text for code in conditions if "tool.id" in code for text in reading.constants(code)}
        texts = tested_ids | picked | {f"{text}$" for text in picked if is_possible(text) and "/" not in text}
        return self.among(tool_lists.named_in_code(texts, self.every_tool, [side.config for side in self._sides]))

    def with_own_requirements(self, tools: Sequence[Tool]) -> Iterator[tuple[Tool, str]]:
        """Yield tools that ask for amounts around each changed limit or cap themselves, each with its amount in words.

        Of the tools whose entries leave that resource to them, one stands for all with the same tags.
        """
        edited = [one for change in self._changes if change.action == "changed" for one in change.fields]
        config = self._sides[-1].config
        for resource in RESOURCES:
            bounds = (one for one in edited if one.field.startswith(("min_", "max_")) and one.field.endswith(resource))
            marks = {mark for one in bounds for mark in (one.before, one.after) if isinstance(mark, int | float)}
            amounts = {mark + step for mark in marks for step in (-1, 0, 1, 1000) if mark + step > 0}
            unlike: dict[object, Tool] = {}
            for tool in tools if amounts else ():
                entries = (config.by_key["tools", key] for key in self._keys(tool)[-1])
                own = {name: value for entry in entries for name, value in config.own_values(entry).items()}
                if resource not in own and not (tool.resources or tool_lists.is_special_kind(tool)):
                    unlike.setdefault((self.is_edited(tool) and tool.id, repr(section(own, "tags"))), tool)
            for tool, amount in product(unlike.values(), sorted(amounts)):
                yield tool.but(resources=tool_lists.asking_for(resource, amount)), wording.amount(resource, amount)

    @property
    def tools(self) -> list[Tool]:
        return self.among(self.every_tool)

    def is_whole(self, tool: Tool) -> bool:
        return self._scope_of(tool) is None

    def among(self, tools: Sequence[Tool]) -> list[Tool]:
        return [tool for tool in tools if self._scope_of(tool) is not _NOTHING]

    def explorations(self, tools: Sequence[Tool]) -> list[Exploration]:
        """Group the tools by how closely they must be looked at."""
        fields = self._watched_fields()
        is_rearranged = not fields.isdisjoint(["order of env", "default_inherits"])
        groups: dict[tuple[int, bool], Exploration] = {}
        for tool in tools:
            scope = self._scope_of(tool)
            watches_all = is_rearranged or self.is_edited(tool) or self._is_routed_otherwise(tool)
            if (key := (id(scope), watches_all)) not in groups:
                watched = None if watches_all else sorted(fields)
                groups[key] = Exploration(
                    tools=[],
                    skip_rules=self._skip_rules,
                    scope=scope,
                    with_digests=True,
                    real_keys=self._real_keys,
                    rule_names=self._rule_names,
                    watched=watched,
                )
            groups[key].tools.append(tool)
        return list(groups.values())

    @cached_property
    def _rule_names(self) -> dict[str, str]:
        """Name a rule by its condition where its own name would mean two things on the two sides.

        A live rule that gets another id or number still matches when it did before. And what an example assumes of it
        must not fall on a rule that has taken its name.
        """
        old, new = map(_marks_of_rules, self._sides)
        gone = {name: mark for name, mark in old.items() if name not in new}
        come = {name: mark for name, mark in new.items() if name not in old}
        in_both = set(map(without_mark, old)) & set(map(without_mark, new))
        renamed = {mark: name for name, mark in come.items() if mark in gone.values()}
        return {
            name: renamed.get(mark, name)
            for name, mark in (gone | come).items()
            if mark in renamed or without_mark(name) in in_both
        }

    @cached_property
    def renamed_rules(self) -> set[str]:
        """Return the marked names that stand for a rule of each side."""
        return {shared for own, shared in self._rule_names.items() if shared != own}

    def _keys(self, tool: Tool) -> list[list[str]]:
        """Return the keys that any version of the tool meets on each side, in their order."""
        names = [f"{tool.type}-{tool.uuid}"] if tool.uuid else self._ids(tool)
        found = []
        for config in (side.config for side in self._sides):
            keys = dict.fromkeys(entry.key for name in names for entry, _ in matching(config, "tools", name))
            in_order = (entry.key for entry in config.of_kind("tools")) if len(names) > 1 else keys
            found.append([key for key in in_order if key in keys])
        return found

    def _ids(self, tool: Tool) -> list[str]:
        """Return the tool's id, and if its version is left open, one for each key that names some of its versions."""
        start = before_open_version(tool)
        patterns = (one for side in self._sides if start for one in side.config.version_keys.of(tool.id).values())
        return [tool.id, *(start + version for pattern in patterns for version in sample_branches(pattern))]

    def _watched_fields(self) -> set[str]:
        """Return the changed fields, and those that are the same but may now apply to other jobs."""
        fields = {field.field for change in self._changes for field in change.fields}
        people = ("roles", "users")
        are_rearranged = any(change.kind in people and change.action != "changed" for change in self._changes)
        rules = ({change.before_rule for change in self._changes}, {change.after_rule for change in self._changes})
        for side, changed_rules in zip(self._sides, rules, strict=True):
            for index, definition in enumerate(side.config.definitions):
                if index in changed_rules or (are_rearranged and definition.kind in people):
                    fields.update(definition.fields)
        return fields

    def is_edited(self, tool: Tool) -> bool:
        return any(key in self._edited_keys for keys in self._keys(tool) for key in keys)

    def _is_routed_otherwise(self, tool: Tool) -> bool:
        """Return whether its jobs go past the loaded dispatcher on either side, where anything may have changed."""
        if not any(change.is_beyond_config for change in self._changes):
            return False
        if any(engine.routing and engine.routing.job_conf.versions_named(tool) for engine in self._engines):
            return True
        return any(engine.deciding(Job(tool=tool)) is not engine for engine in self._engines)

    def _scope_of(self, tool: Tool) -> Scope | None:
        """Return which of the tool's jobs the change can reach. None stands for all."""
        if not self._proof or self.is_edited(tool) or self._is_routed_otherwise(tool):
            return None
        sides = zip(self._sides, self._keys(tool), strict=True)
        old, new = ([side.fingerprint("tools", key) for key in keys] for side, keys in sides)
        if old != new:
            return None
        ids = self._ids(tool)
        if all(map(self._proof.escapes_the_destinations, ids)):
            return self._by_users
        return self._by_users_or_destinations(any(map(self._proof.may_see_the_tags, ids)))

    @cached_property
    def _by_users(self) -> Scope:
        scope = Scope(users=self._changed_keys("users"), roles=self._changed_keys("roles"))
        return _NOTHING if scope == _NOTHING else scope

    def _with_destinations(self, may_see_the_tags: bool) -> Scope:
        before, after = self._sides
        code = "".join(block.text for one in after.config.definitions for block in running_code(one))
        unread = tuple(limit for limit in LIMITS if limit not in code)  # rank code may go by a limit
        harmless = unread if may_see_the_tags else (*unread, "tags.")
        keys = sorted(altered.key for altered in self._proof.altered) if self._proof else []
        destinations = [
            ChangedDestination(
                before=_selection(before, key),
                after=_selection(after, key),
                differs_in_more=not self._differs_only_in(key, harmless),
            )
            for key in keys
        ]
        selects = all(self._differs_only_in(key, (*LIMITS, "tags.")) for key in keys) and self._by_users is _NOTHING
        return self._by_users.model_copy(update={"destinations": destinations, "is_only_of_selection": selects})

    def _differs_only_in(self, key: str, prefixes: tuple[str, ...]) -> bool:
        own = [
            change for change in self._changes if change.kind == "destinations" and key in (change.key, *change.heirs)
        ]
        fields = [field.field for change in own for field in change.fields]
        return (
            bool(own)
            and all(change.action == "changed" and not change.rule for change in own)
            and all(field.startswith(prefixes) for field in fields)
        )

    def _changed_keys(self, kind: str) -> list[str]:
        before, after = self._sides
        old, new = ([entry.key for entry in side.config.of_kind(kind)] for side in self._sides)
        has_other_order = [key for key in old if key in new] != [key for key in new if key in old]
        keys = (key for key in dict.fromkeys([*old, *new]) if key != after.config.default)
        keys = (key for key in keys if key in self._real_keys or not re.fullmatch(r"[\w-]+", key))
        return [key for key in keys if has_other_order or before.fingerprint(kind, key) != after.fingerprint(kind, key)]


def _marks_of_rules(side: Side) -> dict[str, str]:
    """Return the mark of each rule's condition, by the rule's name with that mark."""
    marks = {}
    for one in side.config.definitions:
        if one.rule and "if" in one.fields:
            name = one.rule if one.named else f"{one.key}:{one.rule}"
            mark = condition_mark(one.fields["if"].value)
            marks[name + mark] = mark
    return marks


def _with_longer_names(was: list[str], now: list[str]) -> Iterator[Tool]:
    """A key matches the start of an id. Where an edit ends or begins that, yield a tool whose name goes on."""
    gone, come = sorted({*was} - {*now}), sorted({*now} - {*was})
    for key in (*gone, *come):
        others = come if key in gone else gone
        for name in ids_for(key)[:1]:
            longer = name.replace(tool_family(name), f"{tool_family(name)}_other", 1)
            if _is_matched(name, others) and _is_matched(longer, [key]) and not _is_matched(longer, others):
                yield tool_lists.in_any_version(longer, sample_of=key)


def _is_matched(tool_id: str, keys: list[str]) -> bool:
    return any(match_end(key, tool_id) is not None for key in keys)


def _selection(side: Side, key: str) -> Selection | None:
    entry = side.config.by_key.get(("destinations", key))
    if not entry or entry.abstract:
        return None
    limits = {name: value for name, value in side.config.values(entry).items() if name in LIMITS}
    return Selection(tags=side.config.tags(entry), limits=limits)
