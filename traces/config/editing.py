"""Edits to uploaded text that keep everything else as it was, so that they make a small patch."""

import difflib
import re
from collections.abc import Sequence

from traces.config.repairs import EditRefused, Repairer
from traces.documents.base import bad_input
from traces.documents.changes import ConfigChange
from traces.documents.config import Config, Entry
from traces.documents.decision import Edit
from traces.documents.files import ConfigFile, Upload
from traces.documents.findings import Repair

OFFLINE = "offline"
_TAG = f"tags.{OFFLINE}"


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)  # as git splits them, and unlike str.splitlines


def patch(before: Sequence[Upload], after: Sequence[Upload]) -> str:
    old, new = ({upload.name: _lines(upload.text) for upload in side} for side in (before, after))
    output = []
    for name in old | new:
        source = f"a/{name}" if name in old else "/dev/null"
        target = f"b/{name}" if name in new else "/dev/null"
        for line in difflib.unified_diff(old.get(name, []), new.get(name, []), source, target):
            output.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(output)


def offline(config: Config) -> set[str]:
    return {entry.key for entry in config.destinations if OFFLINE in config.tags(entry).require}


def takes_offline(change: ConfigChange) -> bool:
    requires_it = any((field.field, field.after) == (_TAG, "require") for field in change.fields)
    return change.kind == "destinations" and not change.rule and requires_it


def with_heirs(config: Config, destinations: Sequence[str]) -> list[str]:
    """Return these, and those that go offline with them. TPV has no way to keep a tag from those who inherit."""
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
    """Make the destinations require `offline`, as the large sites do. Gives the new text of each upload edited."""
    keys = [_online(config, name).key for name in dict.fromkeys(destinations)]
    edits = [Edit(kind="destinations", key=key, field=_TAG, value="require") for key in keys]
    return Repairer(config, files, uploads).texts(Repair(edits=edits))


def _online(config: Config, destination: str) -> Entry:
    entry = config.by_key.get(("destinations", destination))
    if not entry or entry.abstract:
        raise bad_input(EditRefused(cause="no_destination", name=destination))
    if destination in offline(config):
        raise bad_input(EditRefused(cause="offline_already", name=destination))
    return entry
