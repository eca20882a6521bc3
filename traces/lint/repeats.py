"""Finds what a site's files say although it is so already, by the order in which TPV stacked the definitions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from traces.config.matching import matching, sample_names
from traces.config.overlaps import where_order_changed
from traces.config.possible_ids import tool_ids
from traces.documents.base import LIMITS, RESOURCE_FIELDS, RESOURCES, Location
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, Rule
from traces.documents.findings import Explanation, Finding, Mistake, Repair
from traces.documents.job import tool_name
from traces.text.wording import quoted

CODE = "only-repeats"


class OnlyRepeats(Mistake, code=CODE, severity="note"):
    key: str
    parts: list[str]  # none for the whole entry
    original: Location | None

    def explain(self) -> Explanation:
        name = f"`{tool_name(self.key)}`"
        what = f"In {name}, {quoted(self.parts, 4)}" if self.parts else f"The entry {name}"
        why = f"{self.original.place} says the same" if self.original else "no job gets another answer for it"
        return Explanation(f"{what} can be deleted: {why}.")


@dataclass(eq=False)
class Repeat:
    """The parts of one definition that can go."""

    definition: Definition
    parts: dict[str, Location]  # by field or rule. The whole definition is one part, without a name.
    original: Location | None  # where the first of them is said already
    is_sure: bool = True  # otherwise only the routing tables can tell


class Repeats:
    def __init__(self, config: Config, foreign: Collection[str], installed: Iterable[str] = ()) -> None:
        self.config = config
        self.own = {index: each for index, each in enumerate(config.definitions) if each.file not in (None, *foreign)}
        self._rules: dict[tuple[str | None, str, str], list[int]] = defaultdict(list)
        for index, each in self.own.items():
            if each.rule:
                self._rules[each.file, each.kind, each.key].append(index)
        self._merged_rules: dict[int, list[Rule]] = defaultdict(list)
        for rule in config.rules:
            for index in rule.layers:
                self._merged_rules[index].append(rule)
        # For each definition, every list of entries that it takes part in for some job.
        self._stacks: dict[int, list[list[Entry]]] = defaultdict(list)
        names = [("tools", name) for name in (*tool_ids(config), *installed)]
        names += [(kind, name) for kind in ("roles", "users") for name in sample_names(config, kind)]
        for kind, name in names:
            self._add([entry for entry, _ in matching(config, kind, name) if not config.is_default(entry)])
        for entry in config.of_kind(*MATCHED_KINDS, "destinations"):
            self._add([entry])
        # A line that an alias brings into several entries cannot go from just one.
        self._uses = Counter((each.file, one.line) for each in self.own.values() for one in each.fields.values())
        self._starts = Counter(each.place for each in self.own.values())

    def _add(self, entries: list[Entry]) -> None:
        for entry in entries:
            for index in entry.layers:
                # A site states its defaults so that they hold whatever a shared file comes to say.
                if index in self.own and self.own[index].key != self.config.default:
                    self._stacks[index].append(entries)

    def sure(self) -> Iterator[Repeat]:
        for index, definition in self.own.items():
            if definition.rule or index not in self._stacks:
                continue
            written = [field for field, one in definition.fields.items() if (field, one.value) != ("handler_tags", [])]
            rules = self._rules[definition.file, definition.kind, definition.key]
            fields = {field: original for field in written if (original := self._original(index, field))}
            same = {rule: original for rule in rules if (original := self._original_rule(rule))}
            originals = [*fields.values(), *same.values()]
            says_more = definition.unknown or definition.has_unlisted_fields
            if len(originals) == len(written) + len(rules) and not says_more:
                if originals and self._can_go(index):
                    yield Repeat(definition, {"": definition.location}, originals[0])
                continue
            # Cores and memory are sized together, so a site that has its own amount of one keeps the other too.
            is_sized = any(name in written and name not in fields for name in RESOURCES)
            lines = {field: definition.at(field) for field in fields if not (is_sized and field in RESOURCES)}
            parts = {field: at for field, at in lines.items() if self._uses[at.file, at.line] == 1}
            repeated = (self.own[rule] for rule in same)
            parts |= {rule.rule or "": rule.location for rule in repeated if self._starts[rule.place] == 1}
            if parts := {name: at for name, at in parts.items() if (at.line or 0) > (definition.line or 0)}:
                yield Repeat(definition, parts, fields.get(next(iter(parts))) or next(iter(same.values())))

    def doubtful(self) -> Iterator[Repeat]:
        """Yield the rules of tools that set only what the entry has, or that another of its rules says as well."""
        config = self.config
        for entry in config.concrete("tools"):
            known = [config.values(entry)]
            for rule in config.rules_of(entry):
                last, values = config.last(rule), config.values(rule)
                effects = {field: value for field, value in values.items() if field != "if"}
                is_idle = values in known or all(known[0].get(field) == value for field, value in effects.items())
                is_own_alone = rule.layers[0] in self.own and len(rule.layers) == 1 and last.key == entry.key
                if is_idle and effects and is_own_alone and self._starts[last.place] == 1:
                    yield Repeat(config.last(entry), {last.rule or "": last.location}, None, is_sure=False)
                known.append(values)

    def _original(self, index: int, field: str) -> Location | None:
        """Return where the field has this value already, if it has for every job that meets the definition."""
        config = self.config
        definition = self.own[index]
        default = config.default_of(definition.kind)
        found = None
        for entries in self._stacks[index]:
            stack = [(default, layer) for layer in config.own_layers(default)] if default else []
            stack += [(entry, layer) for entry in entries if entry is not default for layer in config.own_layers(entry)]
            setting = [(entry, layer) for entry, layer in stack if field in layer.fields]
            for place in (place for place, (_, layer) in enumerate(setting) if layer is definition):
                (entry, _), (below, layer) = setting[place], setting[place - 1]
                if not place or not _are_equal(layer.fields[field].value, definition.fields[field].value):
                    return None
                # A tool's own requirements beat the default entry's, and `tpv lint` does not look at that entry.
                if below is not entry and not (below is default and field not in (*RESOURCE_FIELDS, *LIMITS)):
                    return None
                found = layer.at(field)
        return found if field != "inherits" else None

    def _original_rule(self, index: int) -> Location | None:
        """Return where an earlier rule with the same id says all the same. It keeps its place in the order."""
        found = None
        for rule in self._merged_rules[index]:
            earlier = self.config.layers(rule)[: rule.layers.index(index)]
            values = {field: written.value for layer in earlier for field, written in layer.fields.items()}
            fields = self.own[index].fields.items()
            if self.own[index].unknown or not all(_are_equal(values.get(name), one.value) for name, one in fields):
                return None
            found = earlier[-1].location
        return found

    def _can_go(self, index: int) -> bool:
        """Return whether the whole definition can go. A key that a later file repeats would move back in the order."""
        config = self.config
        definition = self.own[index]
        entry = config.by_key[definition.kind, definition.key]
        earlier = [each for each in entry.layers if each < index and config.definitions[each].key == entry.key]
        if definition.kind == "destinations" or entry.abstract:
            return False
        if not earlier:  # even an empty entry for a role keeps a user's other roles from applying
            return definition.kind == "tools" and entry.key not in self.config.parents
        passed = [other.key for other in config.of_kind(entry.kind) if earlier[-1] < other.layers[-1] < index]
        if where_order_changed(entry.kind, [*passed, entry.key], [entry.key, *passed]):
            return False  # broad keys can meet in ids that no entry names
        met = (other for entries in self._stacks[index] for other in entries if other.key in passed)
        return not any(self._clash(entry, other) for other in met)

    def _clash(self, one: Entry, other: Entry) -> bool:
        """Return whether it can matter which of the two TPV applies first."""
        config = self.config
        ours, theirs = config.own_values(one), config.own_values(other)
        both_have_rules = all(
            any(config.last(rule).key != config.default for rule in config.rules_of(entry)) for entry in (one, other)
        )
        both_have_env = all(any(field.startswith("env.") for field in fields) for fields in (ours, theirs))
        differ = any(not _are_equal(value, theirs.get(field, value)) for field, value in ours.items())
        return both_have_rules or both_have_env or differ


def _are_equal(one: Any, other: Any) -> bool:
    """Compare two values as a template would write them, in which 4 is not 4.0."""
    return repr(one) == repr(other)


def note(repeat: Repeat) -> Finding:
    definition = repeat.definition
    places = list(repeat.parts.values())
    mistake = OnlyRepeats(key=definition.key, parts=list(filter(None, repeat.parts)), original=repeat.original)
    repair = Repair(deletes=places, **dict(places[0]))
    return mistake.finding(places[0], definition.kind, definition.key, repair=repair)
