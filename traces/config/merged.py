"""Answers "who set this, and what did it beat?" for one entry, or for all the entries that match a tool."""

from collections.abc import Mapping, Sequence

from traces.documents.base import RESOURCES, Document, Location, Tags
from traces.documents.config import Config, Definition, Entry, Setting, section
from traces.documents.trace import Snippet

SECTIONS = {"": "Fields", "tags": "Tags", "params": "Params", "env": "Env", "context": "Context"}
Sections = dict[str, dict[str, list[Setting]]]


class MergedRule(Location):
    number: int  # in the order in which they run
    name: str
    key: str  # of the entry that has the last word on it
    source: list[Snippet]


class MergedEntry(Document):
    own_keys: list[str]  # what other keys set counts as inherited
    layers: list[Setting]  # here and in `fields`, the winner comes first
    fields: dict[str, list[Setting]]
    rules: list[MergedRule]

    @property
    def tags(self) -> Tags:
        return Tags.of({tag: settings[0].value for tag, settings in section(self.fields, "tags").items()})

    @property
    def own(self) -> tuple[Sections, list[MergedRule]]:
        return self._part(is_own=True)

    @property
    def inherited(self) -> tuple[Sections, list[MergedRule]]:
        return self._part(is_own=False)

    def _part(self, is_own: bool) -> tuple[Sections, list[MergedRule]]:
        sections: Sections = {title: {} for title in SECTIONS.values()}
        for field, settings in self.fields.items():
            prefix, _, name = field.partition(".")
            if (settings[0].key in self.own_keys) == is_own:
                title, name = (SECTIONS[prefix], name) if name and prefix in SECTIONS else (SECTIONS[""], field)
                sections[title][name] = settings
        rules = [rule for rule in self.rules if (rule.key in self.own_keys) == is_own]
        return {title: fields for title, fields in sections.items() if fields}, rules


def merge(config: Config, entries: Sequence[Entry], own_keys: Sequence[str], texts: Mapping[str, str]) -> MergedEntry:
    """Stack the entries as TPV does for a job: in this order, and with the default entry only once, beneath all."""
    layers = list(config.layers(entries[0])) if entries else []
    layers += [layer for entry in entries[1:] for layer in config.own_layers(entry)]
    fields: dict[str, list[Setting]] = {name: [] for name in RESOURCES}
    for layer in reversed(layers):
        for field, written in layer.fields.items():
            is_empty = field == "handler_tags" and not written.value  # TPV gives every destination such a list
            if field != "inherits" and not is_empty:
                fields.setdefault(field, []).append(layer.setting(field))
    lines = {name: text.split("\n") for name, text in texts.items()}
    rules = [
        MergedRule(
            **dict(stack[-1].location),
            number=number,
            name=stack[-1].rule or "",
            key=stack[-1].key,
            source=[Snippet.of(lines, layer.file, layer.line) for layer in stack],
        )
        for number, stack in enumerate(rule_layers(config, entries), 1)
    ]
    return MergedEntry(
        own_keys=list(own_keys),
        layers=[Setting(value=None, **dict(layer.location), kind=layer.kind, key=layer.key) for layer in layers[::-1]],
        fields={field: settings for field, settings in fields.items() if settings},
        rules=rules,
    )


def rule_layers(config: Config, entries: Sequence[Entry]) -> list[list[Definition]]:
    """Return the definitions of each rule. One with the id of an earlier rule changes that, and keeps its place."""
    stacks: dict[object, list[Definition]] = {}
    for entry in entries:
        for rule in config.rules_of(entry):
            stack = stacks.setdefault(rule.name if config.last(rule).named else rule.layers[0], [])
            layers = config.layers(rule)
            added = [layer for layer in layers if layer.key != config.default or entry is entries[0]]
            stack[:] = [*(layer for layer in stack if layer not in added), *added]
    return list(stacks.values())
