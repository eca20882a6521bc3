"""Sentences about findings in files that the site does not own. None advises editing such a file."""

from collections.abc import Sequence

from traces.config.ownership import Reason
from traces.documents.findings import Finding
from traces.text.wording import count, listed, quoted

REASONS: dict[Reason, str] = {
    "url": "comes from a URL",
    "named": "is named as not the site's own",
    "copy": "is taken for a copy of the shared database",
}


def suffering(finding: Finding) -> str:
    """Return why a finding in another's file is shown."""
    if not finding.site_tools:
        return ""
    return f"It bears on the site's {quoted((name.rpartition('/')[2] for name in finding.site_tools), 3)}."


def folded(findings: Sequence[Finding]) -> str:
    files = listed(dict.fromkeys(finding.file or "" for finding in findings), 4)
    return f"{count(len(findings), 'finding')} in {files}, which the site does not own"


def folded_away(findings: Sequence[Finding]) -> str:
    return f"Folded away: {folded(findings)}."
