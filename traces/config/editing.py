"""Edits to uploaded text that keep everything else as it was, so that they make a small patch."""

from collections.abc import Sequence

from traces.config.repairs import EditRefused, Repairer
from traces.documents.base import CATEGORIES, bad_input
from traces.documents.changes import ConfigChange
from traces.documents.config import Config
from traces.documents.decision import Edit
from traces.documents.files import ConfigFile, Upload
from traces.documents.findings import Repair

OFFLINE = "offline"
_TAG = f"tags.{OFFLINE}"


def offline(config: Config) -> set[str]:
    """Return the destinations that require the tag, or have it in any way while the default tool rejects it."""
    default = config.by_key.get(("tools", config.default or ""))
    closing = CATEGORIES if default and OFFLINE in config.tags(default).reject else ("require",)
    return {entry.key for entry in config.destinations if config.values(entry).get(_TAG) in closing}


def takes_offline(change: ConfigChange) -> bool:
    requires_it = any((field.field, field.after) == (_TAG, "require") for field in change.fields)
    return change.kind == "destinations" and not change.rule and requires_it


def with_heirs(config: Config, destinations: Sequence[str]) -> list[str]:
    """Return these destinations and their heirs, since TPV cannot keep a tag from those that inherit it."""
    edited = {config.by_key["destinations", name].layers[-1] for name in destinations}
    already = offline(config)
    heirs = []
    for entry in config.destinations:
        deciding = [layer for layer in entry.layers if layer in edited or _TAG in config.definitions[layer].fields]
        if deciding and deciding[-1] in edited and entry.key not in already:
            heirs.append(entry.key)
    return list(dict.fromkeys([*destinations, *heirs]))


def take_offline(
    config: Config, files: Sequence[ConfigFile], uploads: Sequence[Upload], destinations: Sequence[str]
) -> dict[str, str]:
    """Make the destinations require `offline`, as large sites do. Return the new text of each edited upload."""
    for name in destinations:
        entry = config.by_key.get(("destinations", name))
        if not entry or entry.abstract:
            raise bad_input(EditRefused(cause="no_destination", name=name))
        if name in offline(config):
            raise bad_input(EditRefused(cause="offline_already", name=name))
    edits = [Edit(kind="destinations", key=key, field=_TAG, value="require") for key in dict.fromkeys(destinations)]
    return Repairer(config, files, uploads).texts(Repair(edits=edits))


def bringing_back(config: Config, destination: str) -> Repair:
    if destination not in offline(config):
        raise bad_input(EditRefused(cause="no_change"))
    return Repair(edits=[Edit(kind="destinations", key=destination, field=_TAG)])
