"""Answers "who set this, and what did it beat?" for an entry of the merged config."""

from dataclasses import dataclass

from traces.config.matching import matching
from traces.documents.base import RESOURCES
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, Rule, Setting, section

SECTIONS = {"": "Fields", "tags": "Tags", "params": "Params", "env": "Env", "context": "Context"}


@dataclass
class Source:
    setting: Setting
    via: str


@dataclass
class Value:
    name: str
    winner: Source
    beaten: list[Source]  # the strongest first


def via(config: Config, entry: Entry, layer: Definition) -> str:
    """Say how a definition comes to be a part of the entry."""
    if not layer.file:
        return "TPV's secure default"
    if layer.key == entry.key:
        return "this entry" if layer is config.last(entry) else "earlier file"
    return "default entry" if layer.key == config.default else f"inherits `{layer.key}`"


def values(config: Config, entry: Entry) -> dict[str, list[Value]]:
    sources: dict[str, list[Source]] = {}
    for layer in config.layers(entry):
        for field in layer.fields:
            if field != "inherits":
                sources.setdefault(field, []).insert(0, Source(layer.setting(field), via(config, entry, layer)))
    sections: dict[str, list[Value]] = {title: [] for title in SECTIONS.values()}
    for field in sorted(sources, key=lambda field: RESOURCES.index(field) if field in RESOURCES else len(RESOURCES)):
        winner, *beaten = sources[field]
        prefix, _, name = field.partition(".")
        if field == "handler_tags":  # TPV gives every destination an empty list
            beaten = [beaten_value for beaten_value in beaten if beaten_value.setting.value]
        if field != "handler_tags" or winner.setting.value or beaten:
            known = bool(name) and prefix in SECTIONS
            sections[SECTIONS[prefix if known else ""]].append(Value(name if known else field, winner, beaten))
    return {title: rows for title, rows in sections.items() if rows}


def split(sections: dict[str, list[Value]], key: str) -> tuple[dict[str, list[Value]], dict[str, list[Value]]]:
    """Return the values that the entry with this key sets itself, and those that it inherits."""
    own: dict[str, list[Value]] = {}
    inherited: dict[str, list[Value]] = {}
    for title, rows in sections.items():
        for row in rows:
            (own if row.winner.setting.key == key else inherited).setdefault(title, []).append(row)
    return own, inherited


def heirs(config: Config, entry: Entry) -> list[Entry]:
    own = {index for index in entry.layers if config.definitions[index].key == entry.key}
    return [other for other in config.of_kind(entry.kind) if other is not entry and not own.isdisjoint(other.layers)]


@dataclass
class TagUse:
    setting: Setting
    heirs: int = 0


def tag_uses(config: Config) -> dict[str, list[TagUse]]:
    """Find, for each tag, the places that set it and are not overridden everywhere."""
    uses: dict[str, dict[int, TagUse]] = {}
    tagged = [section(definition.fields, "tags") for definition in config.definitions]
    holders: list[Entry | Rule] = [*config.entries, *config.rules]
    for holder in holders:
        winners = {tag: index for index in holder.layers for tag in tagged[index]}
        for tag, index in winners.items():
            layer = config.definitions[index]
            places = uses.setdefault(tag, {})
            if index not in places:
                places[index] = TagUse(layer.setting(f"tags.{tag}"))
            places[index].heirs += isinstance(holder, Entry) and holder.key != layer.key and not holder.abstract
    return {tag: list(places.values()) for tag, places in sorted(uses.items())}


def search(config: Config, kind: str, text: str, file: str, tag: str) -> list[Entry]:
    """Find the keys that hold the words, and those that match the text as a whole name."""
    words = text.lower().split()
    met = [entry for each in MATCHED_KINDS for entry, _ in matching(config, each, text.strip()[:500])] if words else []

    def is_wanted(entry: Entry) -> bool:
        is_named = all(word in entry.key.lower() for word in words) or entry in met
        is_in_file = not file or any((layer.file, layer.key) == (file, entry.key) for layer in config.layers(entry))
        layers = (layer for holder in config.with_rules(entry) for layer in config.layers(holder))
        return is_named and is_in_file and (not tag or any(f"tags.{tag}" in layer.fields for layer in layers))

    return [entry for entry in config.entries if kind in ("", entry.kind) and is_wanted(entry)]
