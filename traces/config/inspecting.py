"""Looks through a merged config: for entries, their heirs, their limits and their tags."""

from dataclasses import dataclass
from typing import Any

from traces.config.matching import matching
from traces.documents.base import RESOURCES
from traces.documents.config import MATCHED_KINDS, Config, Entry, Rule, Setting, section
from traces.text import wording


def limits(config: Config, destination: Entry) -> list[str]:
    """Say which amounts of each resource the destination accepts."""
    values = config.values(destination)
    return list(filter(None, (_limit(resource, values) for resource in RESOURCES)))


def _limit(resource: str, values: dict[str, Any]) -> str | None:
    low, high = (values.get(f"{side}_accepted_{resource}") for side in ("min", "max"))
    if high is None:
        return None if low is None else f"≥ {wording.amount(resource, low)}"
    if high in (low, 0):
        return wording.amount(resource, high)
    return f"{'≤ ' if low is None else wording.number(low) + '–'}{wording.amount(resource, high)}"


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
