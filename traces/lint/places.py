"""Which entry or rule a line belongs to, and a name for it that survives edits elsewhere."""

from traces.documents.base import Location
from traces.documents.config import Config, Definition, Written


def identity(definition: Definition) -> str:
    """Name a definition. A rule without an id goes by its condition, since its number can change."""
    condition = definition.fields.get("if")
    rule = definition.rule if definition.named or not condition else " ".join(["if", *str(condition.value).split()])
    return " ".join(filter(None, [definition.kind, definition.key, rule]))


def last_line(written: Written) -> int:
    if written.code_line:
        return written.code_line + str(written.value).rstrip("\n").count("\n")
    return written.line or 0


def fields_at(definition: Definition, at: Location) -> list[str]:
    if definition.file != at.file or not at.line:
        return []
    return [name for name, written in definition.fields.items() if (written.line or 0) <= at.line <= last_line(written)]


def holder(config: Config, at: Location) -> Definition | None:
    """Return the definition whose key or field is on this line. Of an entry and its rule, that is the rule."""
    spot = config.spot(at)
    return spot.definition if spot and (spot.line == at.line or fields_at(spot.definition, at)) else None


def identity_at(config: Config, at: Location) -> str:
    definition = holder(config, at)
    return identity(definition) if definition else ""


def line_with(text: str, start: Location, *words: str) -> Location:
    """Return the first line from `start` on that has these words, since a job_conf's settings come without lines."""
    first = start.line or 1
    for number, line in enumerate(text.split("\n")[first - 1 :], first):
        if all(word in line for word in words) and not line.lstrip().startswith("#"):
            return Location(file=start.file, line=number)
    return start.location
