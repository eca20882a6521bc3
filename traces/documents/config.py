"""The merged config. TPV does the merging; this records which definitions it stacked, and in what order."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, NamedTuple

from traces.documents.base import Document, Location, Problem, Tags, optional
from traces.documents.keys import KeyIndex
from traces.documents.version_keys import VersionKeys

Kind = Literal["tools", "users", "roles", "destinations", "pools", "global"]
ENTRY_KINDS: tuple[Kind, ...] = ("tools", "users", "roles", "destinations", "pools")
MATCHED_KINDS: tuple[Kind, ...] = ("tools", "roles", "users")
ALL_RANK_CODE = "rank"
UNNAMED_RULE = re.compile(r"\brule \d+\b")
How = Literal["entry", "rule", "execute", "tool", "builtin", "fact", "code"]


class Written(Document):
    value: Any
    line: int | None = None
    code_line: int | None = None  # where a `|` block's first line stands


class UnknownField(Document):
    name: str
    line: int
    known: list[str]


class Fault(Document):
    """Code or a key that does not compile. TPV loads it all the same, and crashes on the jobs that reach it."""

    field: str | None = None  # none for the key
    line: int | None = None
    cause: str | None = None  # Python's words; none for a block that does not end in an expression


class Definition(Location):
    """What one file says about one entry, or about one of its rules.

    Fields are flat: `mem`, `params.NAME`, `env.NAME`, `context.NAME`, and `tags.NAME`, whose value is the category.
    """

    kind: Kind
    key: str
    rule: str | None = None
    named: bool = True
    id_line: int | None = None
    replaced_lines: list[int] = []  # of the entry's earlier rules with the same id, which TPV drops
    fields: dict[str, Written] = {}
    unknown: list[UnknownField] = []
    has_unlisted_fields: bool = False  # such as a name that is twice in `env`
    faults: list[Fault] = []
    noqa: list[str] = []

    @property
    def handle(self) -> str:
        """Return, for a rule, what --skip-rule takes: its id, or its place if it has none."""
        return (self.rule or "") if self.named else self.place

    @property
    def rank_handles(self) -> list[str]:
        """Return what --skip-rule takes for its rank code. The first survives edits elsewhere in the file."""
        return [f"{ALL_RANK_CODE}:{self.key}", self.at("rank").place, ALL_RANK_CODE] if "rank" in self.fields else []

    def at(self, field: str) -> Location:
        return Location(file=self.file, line=self.fields[field].line)

    def on_line(self, line: int | None) -> Location:
        return Location(file=self.file, line=line)

    def setting(self, field: str) -> "Setting":
        how: How = "rule" if self.rule else "entry" if self.file else "builtin"
        value = self.fields[field].value
        return Setting(value=value, how=how, kind=self.kind, key=self.key, rule=self.rule, **dict(self.at(field)))


class Setting(Location):
    value: Any
    how: How = "entry"
    kind: Kind | None = None
    key: str | None = None
    rule: str | None = None


class Rule(Document):
    name: str
    layers: list[int]  # definitions that share the rule's id, winner last


class Spot(NamedTuple):
    """A line on which a definition starts, or one of its fields."""

    line: int
    definition: Definition
    field: str | None


class Entry(Document):
    kind: Kind
    key: str
    abstract: bool = False
    layers: list[int]  # definitions, the default entry's included, winner last
    rules: list[int] = []  # in the order in which they run
    noqa: list[str] = []


class Config(Document):
    version: Literal[1] = 1
    tpv_version: str
    is_as_written: bool = optional(False)  # TPV did not merge it, since its version has no adapter
    files: list[str]
    default: str | None = None
    definitions: list[Definition]
    rules: list[Rule]
    entries: list[Entry]  # in TPV's order within each kind
    code_names: list[str] = []  # what TPV's own module lends to every code block
    # What lies beside it in the job_conf, since a tool's name or a fact can mean something there.
    mapped_ids: list[str] = []  # in lower case, as Galaxy compares them
    static_environments: list[str] = []
    others: list["Config"] = []  # of the other dispatchers

    def without_built_ins(self) -> "Config":
        entries = [
            entry.but(layers=[layer for layer in entry.layers if self.definitions[layer].file])
            for entry in self.entries
        ]
        return Config(**{name: getattr(self, name) for name in type(self).model_fields} | {"entries": entries})

    @property
    def with_others(self) -> list["Config"]:
        return [self, *self.others]

    @cached_property
    def by_key(self) -> dict[tuple[str, str], Entry]:
        return {(entry.kind, entry.key): entry for entry in self.entries}

    @cached_property
    def indexes(self) -> dict[str, KeyIndex]:
        return {kind: KeyIndex(entry.key for entry in self.of_kind(kind)) for kind in MATCHED_KINDS}

    @cached_property
    def version_keys(self) -> VersionKeys:
        return VersionKeys(entry.key for entry in self.of_kind("tools"))

    @cached_property
    def destinations(self) -> list[Entry]:
        return [entry for entry in self.of_kind("destinations") if not entry.abstract]

    @cached_property
    def parents(self) -> set[str]:
        """Return the keys that any definition inherits from."""
        return {str(written.value) for each in self.definitions if (written := each.fields.get("inherits"))}

    @cached_property
    def rule_handles(self) -> list[str]:
        rules = [definition.handle for definition in self.definitions if definition.rule]
        ranks = [handle for definition in self.definitions for handle in definition.rank_handles]
        return list(dict.fromkeys([*rules, *ranks]))

    @cached_property
    def rule_ids(self) -> set[str | None]:
        return {definition.rule for definition in self.definitions}

    def known_rules(self, handles: Iterable[str]) -> list[str]:
        """Return the handles that name a rule or rank code of this dispatcher or of another."""
        return [handle for handle in handles if any(handle in config.rule_handles for config in self.with_others)]

    @cached_property
    def numbering(self) -> str:
        """Return a value that is equal for two configs in which each index means the same definition."""
        places = [(each.kind, each.key, each.file, each.line, bool(each.rule)) for each in self.definitions]
        return hashlib.sha256(repr(places).encode()).hexdigest()

    def of_kind(self, *kinds: str) -> list[Entry]:
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = [entry for entry in self.entries if entry.kind in kinds]
        return self._by_kinds[kinds].copy()

    @cached_property
    def _by_kinds(self) -> dict[tuple[str, ...], list[Entry]]:
        return {}

    def concrete(self, *kinds: str) -> list[Entry]:
        """Return the entries that are neither abstract nor the default entry."""
        return [entry for entry in self.of_kind(*kinds) if not entry.abstract and not self.is_default(entry)]

    def uses(self, part: str, *kinds: str) -> dict[str, list[Definition]]:
        """Return the definitions that set each name of a section such as `tags`. `kinds` limits them."""
        found: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            if definition.file and (not kinds or definition.kind in kinds):
                for name in section(definition.fields, part):
                    found.setdefault(name, []).append(definition)
        return found

    @cached_property
    def context(self) -> dict[str, list[Any]]:
        """Return every value that is written for each name of the context."""
        uses = self.uses("context").items()
        return {name: [each.fields[f"context.{name}"].value for each in definitions] for name, definitions in uses}

    def spot(self, at: Location) -> Spot | None:
        """Return the last spot that starts on or above this line, in the files of any dispatcher."""
        spots = next((each._spots[at.file] for each in self.with_others if at.file in each._spots), [])
        after = bisect_right(spots, at.line or 0, key=lambda spot: spot.line)
        return spots[after - 1] if after else None

    @cached_property
    def _spots(self) -> dict[str | None, list[Spot]]:
        by_file: dict[str | None, list[Spot]] = {}
        for definition in self.definitions:
            fields: dict[int | None, str | None] = {unknown.line: None for unknown in definition.unknown}
            fields |= {written.line: field for field, written in definition.fields.items()}
            fields[definition.line] = None
            spots = (Spot(line, definition, field) for line, field in fields.items() if line)
            by_file.setdefault(definition.file, []).extend(spots)
        return {file: sorted(spots, key=lambda spot: spot.line) for file, spots in by_file.items()}

    def layers(self, holder: Entry | Rule) -> list[Definition]:
        return [self.definitions[index] for index in holder.layers]

    def own_layers(self, entry: Entry) -> list[Definition]:
        """Return the entry's layers without the default entry, which TPV applies only once for a job."""
        return [
            layer
            for layer in self.layers(entry)
            if layer.file and (layer.key != self.default or self.is_default(entry))
        ]

    def is_default(self, entry: Entry) -> bool:
        return entry.key == self.default

    def last(self, holder: Entry | Rule) -> Definition:
        return self.definitions[holder.layers[-1]]

    def rules_of(self, entry: Entry) -> list[Rule]:
        return [self.rules[index] for index in entry.rules]

    def with_rules(self, entry: Entry) -> list[Entry | Rule]:
        return [entry, *self.rules_of(entry)]

    def setters(self, holder: Entry | Rule) -> dict[str, Definition]:
        return setters(self.layers(holder))

    def values(self, holder: Entry | Rule) -> dict[str, Any]:
        return {field: layer.fields[field].value for field, layer in self.setters(holder).items()}

    def own_values(self, entry: Entry) -> dict[str, Any]:
        return {field: written.value for layer in self.own_layers(entry) for field, written in layer.fields.items()}

    def default_of(self, kind: str) -> Entry | None:
        return self.by_key.get((kind, self.default or ""))

    def tags(self, holder: Entry | Rule) -> Tags:
        return Tags.of(section(self.values(holder), "tags"))


class ParsedYaml(Document):
    packed: str = ""  # only a child opens it. It is empty if the text is no YAML, so that loading it says why


class Loaded(Document):
    tpv_version: str = ""
    problems: list[Problem] = []


class Dump(Document):
    """The merged config as `tpv dump` shows it."""

    text: str
    data: dict[str, Any]


def is_unnamed(rule: str) -> bool:
    """Return whether this is the name of a rule without an id, which goes by its place, as in `rule 2`."""
    return bool(UNNAMED_RULE.fullmatch(rule))


def setters(layers: Iterable[Definition]) -> dict[str, Definition]:
    """Return, for each field, the definition whose value wins."""
    return {field: layer for layer in layers for field in layer.fields}


def section(fields: dict[str, Any], name: str) -> dict[str, Any]:
    prefix = f"{name}."
    return {field.removeprefix(prefix): value for field, value in fields.items() if field.startswith(prefix)}
