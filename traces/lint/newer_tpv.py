"""What a config uses that its version of TPV does not have yet."""

import re
from collections.abc import Iterator

from traces.documents.base import Location
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, UnknownField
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
    if is_before(version, HELPERS_SINCE):
        for definition in config.definitions:
            for field in definition.unknown:
                if is_of_pools(definition, field):
                    mistake = NeedsNewerTpv(name=field.name, version=version, since=HELPERS_SINCE)
                    yield mistake.finding(definition.on_line(field.line), field.name)
            for name, at in _new_helpers(definition):
                mistake = NeedsNewerTpv(name=name, version=version, since=HELPERS_SINCE)
                yield mistake.finding(at, places.identity(definition), name, severity="error")
    if is_before(version, TYPE_TAGS_SINCE):
        for tag, users in config.uses("tags").items():
            is_given_by_hand = any(user.kind != "destinations" or user.rule for user in users)
            if tag.startswith("tool_type_") and not is_given_by_hand:
                mistake = NeedsNewerTpv(name=tag, version=version, since=TYPE_TAGS_SINCE)
                yield from (mistake.finding(user.at(f"tags.{tag}"), places.identity(user), tag) for user in users)


def is_of_pools(definition: Definition, field: UnknownField) -> bool:
    """Return whether the field belongs to pools, and is unknown only because this version has none."""
    name = "pools" if "tools" in field.known else "resource_pool_store"
    return definition.kind == "global" and field.name == name


def _new_helpers(definition: Definition) -> Iterator[tuple[str, Location]]:
    for code in code_fields(definition):
        for found in _HELPER.finditer(code.text):
            yield found[1], definition.on_line(code.line(code.text.count("\n", 0, found.start()) + 1))
