"""Sentences about TPV's versions."""

from traces.config.tpv_changes import BEHAVIOURS
from traces.documents.tpv import BUNDLED, Tpv, is_before
from traces.documents.trace import Trace
from traces.text.marks import code

_SOURCES = {
    "chosen": "as chosen",
    "pinned": "as the repository pins it",
    "recorded": "as the recorder saw it in Galaxy",
    "site": "as the site's settings say",
}


def short(tpv: Tpv | None, version: str = "") -> str:
    """Name the version. What was stored without its source had the bundled one."""
    tpv = tpv or Tpv(version=version)
    return f"TPV {tpv.label}{' (assumed)' if tpv.source == 'assumed' else ''}" if tpv.version else ""


def decider(trace: Trace) -> str:
    """Name the TPV that decided. A record's page says by itself which version ran in Galaxy."""
    return f"TPV {trace.tpv_version}" if trace.production else short(trace.tpv, trace.tpv_version)


def with_source(tpv: Tpv, of_site: Tpv | None = None) -> str:
    """`of_site` is what the site's settings say today."""
    if tpv.instead_of:
        return f"TPV {tpv.label} is assumed, in the place of {code(tpv.instead_of)}, which cannot be run here."
    if of_site and (tpv.source == "assumed" or (tpv.source == "site" and tpv.identity != of_site.identity)):
        return f"This revision keeps TPV {tpv.label}, with which it was loaded. Settings now say TPV {of_site.label}."
    if tpv.source == "assumed":
        return f"TPV {tpv.label} is assumed, since nothing named the site's version when the config was loaded."
    place = f" in {code(tpv.at.place)}" if tpv.at else ""
    return f"TPV {tpv.label}, {_SOURCES[tpv.source]}{place}."


def refused_by_assumed(tpv: Tpv, loading_version: str | None) -> str:
    other = f" TPV {loading_version} loads this config. If the site runs that, choose it." if loading_version else ""
    return f"{with_source(tpv)}{other}"


def without_steps(tpv: Tpv) -> str:
    return (
        f"TPV {tpv.label} was called as Galaxy calls it, and gave only its decision. "
        "Steps, origins and findings need a release of 3.1, 3.2 or 3.3.0, whose insides are known."
    )


def of_trace(trace: Trace) -> list[str]:
    if not trace.tpv:
        return []
    lines = [with_source(trace.tpv)] if trace.tpv.instead_of else []
    return lines if trace.tpv.has_adapter else [*lines, without_steps(trace.tpv)]


def tag_weights(version: str) -> str:
    if is_before(version, BEHAVIOURS["tag-scores"].since):
        return "Require counts 2, prefer 1, accept 0"
    return "Require counts 3, prefer 2, accept 1"


def has_type_tags(version: str) -> bool:
    return not is_before(version, BEHAVIOURS["type-tags"].since)


def upgrade(tpv: Tpv) -> str:
    """Return the version to offer."""
    return BUNDLED if is_before(tpv.version, BUNDLED) else ""
