"""Params, variables and context values whose names are nearly those of others."""

from collections.abc import Iterator
from typing import Literal

from traces.documents.base import Location
from traces.documents.config import Config, Definition
from traces.documents.findings import Explanation, Finding, Mistake
from traces.lint import names, places, spelling
from traces.lint.sent.params import known_names, meant_by
from traces.text.wording import did_you_mean


class ContextUnread(Mistake, code="name-misspelt"):
    name: str
    meant: str

    def explain(self) -> Explanation:
        return Explanation(
            f"No code or template reads the context value `{self.name}`, so it has no effect.",
            did_you_mean(self.meant),
        )


class NameUsedOnce(Mistake, code="name-misspelt"):
    section: Literal["params", "env"]
    name: str
    meant: str
    meant_at: Location

    def explain(self) -> Explanation:
        noun = "param" if self.section == "params" else "variable"
        other = f"`{self.meant}` ({self.meant_at.place})"
        return Explanation(
            f"The {noun} `{self.name}` is set only here, and does not replace {other}.", did_you_mean(self.meant)
        )


def check(config: Config) -> Iterator[Finding]:
    read = names.words_in_code(config)
    yield from _context(config, read)
    yield from _used_once(config, "params", read)
    yield from _used_once(config, "env", read)


def _context(config: Config, read: set[str]) -> Iterator[Finding]:
    uses = config.uses("context")
    for name in sorted(uses.keys() - read):
        if not (meant := spelling.nearest(name, uses.keys() & read)):
            continue
        for definition in uses[name]:
            if f"context.{meant}" not in definition.fields:
                yield _finding(definition, "context", ContextUnread(name=name, meant=meant))


def _used_once(config: Config, part: str, read: set[str]) -> Iterator[Finding]:
    """Find names that are set once, and are nearly those of others. Galaxy's own params have their own check."""
    uses = {name: places_used for name, places_used in config.uses(part).items() if " " not in name}
    for name, (definition, *others) in uses.items():
        if others or name in read or (part == "params" and (name in known_names() or meant_by(name))):
            continue
        near = [other for other in uses if spelling.is_misspelling(name, other)]
        near = [other for other in near if f"{part}.{other}" not in definition.fields]
        near = [other for other in near if ("gpu" in other.lower()) == ("gpu" in name.lower())]  # one letter from CPUs
        if part == "env":  # programs do read both `http_proxy` and `HTTP_PROXY`, or `TMPDIR` and `TMP_DIR`
            near = [other for other in near if _letters(other) != _letters(name)]
        usual = [other for other in near if _is_more_usual(config, uses[other], definition)]
        if meant := max(usual, key=lambda other: len(uses[other]), default=None):
            meant_at = uses[meant][0].at(f"{part}.{meant}")
            yield _finding(definition, part, NameUsedOnce(section=part, name=name, meant=meant, meant_at=meant_at))


def _letters(name: str) -> str:
    return name.lower().replace("_", "")


def _is_more_usual(config: Config, others: list[Definition], lone: Definition) -> bool:
    """Return whether the other name is written more often, or beneath the lone one, or is inherited more widely."""
    entry = config.by_key.get((lone.kind, lone.key))
    is_beneath = entry and any(layer is others[0] for layer in config.layers(entry))
    return bool(others[1:] or is_beneath) or (_is_inherited(config, others[0]) and not _is_inherited(config, lone))


def _is_inherited(config: Config, definition: Definition) -> bool:
    entries = config.of_kind(definition.kind)
    return sum(any(layer is definition for layer in config.layers(entry)) for entry in entries) > 2


def _finding(definition: Definition, part: str, mistake: ContextUnread | NameUsedOnce) -> Finding:
    field = f"{part}.{mistake.name}"
    at = definition.at(field)
    repair = spelling.respelt(at, mistake.name, mistake.meant)
    return mistake.finding(at, places.identity(definition), field, repair=repair)
