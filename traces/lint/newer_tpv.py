"""What a config uses that its version of TPV does not have yet."""

import re
from collections.abc import Iterator

from traces.documents.base import Location
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, UnknownField, section
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.tpv import is_before
from traces.lint import places
from traces.text import marks

TYPE_TAGS_SINCE = "3.2.0"
HELPERS_SINCE = "3.3.0"
_HELPER = re.compile(r"^[^#\n]*?\b(helpers\.(?:get_input_(?:size|datasets?)|weighted_choice))\b", re.MULTILINE)


class NeedsNewerTpv(Mistake, code="needs-newer-tpv"):
    name: str
    version: str
    since: str

    def explain(self) -> Explanation:
        what = "No job has the tag" if self.name.startswith("tool_type_") else "There is no"
        return Explanation(
            f"{what} {marks.code(self.name)} in TPV {self.version}. It came with {self.since}.",
            f"Upgrade TPV to {self.since}, or do without it.",
        )


def check(config: Config) -> Iterator[Finding]:
    version = config.tpv_version
    for definition in (definition for definition in config.definitions if definition.file):
        if is_before(version, HELPERS_SINCE):
            yield from _pools(definition, version)
            yield from _helpers(definition, version)
        if definition.kind == "destinations" and is_before(version, TYPE_TAGS_SINCE):
            yield from _type_tags(definition, config)


def is_of_pools(definition: Definition, field: UnknownField) -> bool:
    """Return whether the field belongs to pools, and is unknown only because this version has none."""
    name = "pools" if "tools" in field.known else "resource_pool_store"
    return definition.kind == "global" and field.name == name


def _pools(definition: Definition, version: str) -> Iterator[Finding]:
    for field in definition.unknown:
        if is_of_pools(definition, field):
            mistake = NeedsNewerTpv(name=field.name, version=version, since=HELPERS_SINCE)
            at = Location(file=definition.file, line=field.line)
            yield mistake.finding(at, field.name)


def _helpers(definition: Definition, version: str) -> Iterator[Finding]:
    for code in code_fields(definition):
        for found in _HELPER.finditer(code.text):
            at = Location(file=definition.file, line=code.line(code.text.count("\n", 0, found.start()) + 1))
            mistake = NeedsNewerTpv(name=found[1], version=version, since=HELPERS_SINCE)
            yield mistake.finding(at, places.identity(definition), found[1], severity="error")


def _type_tags(definition: Definition, config: Config) -> Iterator[Finding]:
    for tag in section(definition.fields, "tags"):
        if tag.startswith("tool_type_") and not _is_given_by_hand(config, tag):
            mistake = NeedsNewerTpv(name=tag, version=config.tpv_version, since=TYPE_TAGS_SINCE)
            yield mistake.finding(definition.at(f"tags.{tag}"), places.identity(definition), tag)


def _is_given_by_hand(config: Config, tag: str) -> bool:
    return any(f"tags.{tag}" in each.fields for each in config.definitions if each.kind != "destinations" or each.rule)
