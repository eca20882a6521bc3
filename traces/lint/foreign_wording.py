"""Sentences about findings in files that the site does not own. None advises editing such a file."""

from collections.abc import Sequence

from traces.config.ownership import Reason
from traces.documents.findings import Finding
from traces.documents.phrases.findings import CannotOverride, HowToOverride
from traces.text.phrasing import words
from traces.text.wording import count, listed, quoted

REASONS: dict[Reason, str] = {
    "url": "comes from a URL",
    "named": "is named as not the site's own",
    "copy": "is taken for a copy of the shared database",
}


def _report_upstream(file: str) -> str:
    return f"{file} is not the site's own, so report this upstream."


@words
def _cannot_override(advice: CannotOverride) -> str:
    return (
        f"{_report_upstream(advice.file)} No later file can take it back: until it is mended, load an earlier version."
    )


@words
def _how_to_override(advice: HowToOverride) -> str:
    where = advice.own_file or "a file of your own that loads after it"
    return f"{_report_upstream(advice.file)} To override it in {where}, {_override(advice)}."


def _override(advice: HowToOverride) -> str:
    entry = "`global`" if advice.kind == "global" else f"`{advice.key}` under `{advice.kind}`"
    if advice.code == "key-misses-itself":
        return f"add the key `{advice.escaped_key}` with `inherits: {advice.key}`"
    if advice.code in ("key-never-matches", "key-host-misspelt"):
        return f"add a key that matches, with `inherits: {advice.key}`"
    if advice.code == "rule-id-twice":
        return f"give {entry} the dropped rule again, with an id of its own"
    if advice.code == "key-catches-longer-id":
        return "add a new key for the longer id, with the values that it should keep"
    if advice.code == "near-miss":
        return f"add a key for this tool's id with `inherits: {advice.key}`"
    if advice.rule and advice.is_named:
        return f"give {entry} a rule with `id: {advice.rule}`; with `if: false` it switches this one off"
    if advice.rule:
        return f"give {entry} a rule that sets the values again; a rule without an id cannot be switched off"
    if advice.code == "T101":
        return f"give {entry} `abstract: true`"
    if advice.code == "T102":
        return f"give {entry} a `mem`"
    if not advice.field:
        return f"repeat {entry} with the fields that should differ"
    section, _, name = advice.field.partition(".")
    if section == "tags":
        return f"repeat {entry} with `{name}` in another list of its `scheduling`"
    if name:
        return f"repeat {entry} with your own `{name}` in `{section}`"
    return f"repeat {entry} with your own `{section}`"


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
