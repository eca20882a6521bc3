"""Sentences about findings in files that the site does not own. None advises editing such a file."""

from collections.abc import Sequence

from traces.analysis.config.matching import escaped
from traces.analysis.config.ownership import Reason
from traces.analysis.findings.identity import Spot
from traces.documents.findings import BREAK_EVERY_MATCH, Finding
from traces.wording import count, listed, quoted

REASONS: dict[Reason, str] = {
    "url": "comes from a URL",
    "named": "is named as not the site's own",
    "copy": "is taken for a copy of the shared database",
}


def advice(finding: Finding, spot: Spot | None, own_file: str | None) -> str:
    opening = f"{finding.file} is not the site's own, so report this upstream."
    if not spot or finding.code in BREAK_EVERY_MATCH:
        return f"{opening} No later file can take it back: until it is mended, load an earlier version."
    where = own_file or "a file of your own that loads after it"
    return f"{opening} To override it in {where}, {_override(finding, spot)}."


def _override(finding: Finding, spot: Spot) -> str:
    definition = spot.definition
    entry = "`global`" if definition.kind == "global" else f"`{definition.key}` under `{definition.kind}`"
    if finding.code == "key-misses-itself":
        return f"add the key `{escaped(definition.key)}` with `inherits: {definition.key}`"
    if finding.code in ("key-never-matches", "key-host-misspelt"):
        return f"add a key that matches, with `inherits: {definition.key}`"
    if finding.code == "rule-id-twice":
        return f"give {entry} the dropped rule again, with an id of its own"
    if finding.code == "key-catches-longer-id":
        return "add a new key for the longer id, with the values that it should keep"
    if finding.code == "near-miss":
        return f"add a key for this tool's id with `inherits: {definition.key}`"
    if definition.rule and definition.named:
        return f"give {entry} a rule with `id: {definition.rule}`; with `if: false` it switches this one off"
    if definition.rule:
        return f"give {entry} a rule that sets the values again; a rule without an id cannot be switched off"
    if finding.code == "T101":
        return f"give {entry} `abstract: true`"
    if finding.code == "T102":
        return f"give {entry} a `mem`"
    if not spot.field:
        return f"repeat {entry} with the fields that should differ"
    section, _, name = spot.field.partition(".")
    if section == "tags":
        return f"repeat {entry} with `{name}` in another list of its `scheduling`"
    return f"repeat {entry} with your own `{name or section}`" + (f" in `{section}`" if name else "")


def suffering(finding: Finding) -> str:
    """Why a finding in another's file is shown."""
    if not finding.site_tools:
        return ""
    return f"It bears on the site's {quoted((name.rpartition('/')[2] for name in finding.site_tools), 3)}."


def folded(findings: Sequence[Finding]) -> str:
    files = listed(dict.fromkeys(finding.file or "" for finding in findings), 4)
    return f"{count(len(findings), 'finding')} in {files}, which the site does not own"


def folded_away(findings: Sequence[Finding]) -> str:
    return f"Folded away: {folded(findings)}."
