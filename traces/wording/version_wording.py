"""Sentences about TPV's versions."""

from traces.analysis.review.upgrades import BEHAVIOURS, OTHER
from traces.documents.phrases.names import NeedsNewerTpv
from traces.documents.review import ConfigChange, Review
from traces.documents.tpv import BUNDLED, Tpv, is_before
from traces.documents.trace import Trace
from traces.wording.marks import code
from traces.wording.phrasing import Explanation, words

_SINCE = {
    "ram-in-mib": "a tool's own `ram_min` and `ram_max` are MiB, where they were taken as GB",
    "pools": "`pools` hold back and refuse jobs, where they were ignored",
    "even-weights": "`weighted_random_sampling` shuffles where all weights are 1, or none is above 0",
    "input-helpers": "`helpers` has `get_input_size`, `get_input_dataset`, `get_input_datasets` and `weighted_choice`",
    "resubmit-environment": "a `resubmit` handler's `destination` reaches Galaxy as `environment`",
    "tag-scores": "require, prefer and accept score 3, 2 and 1, not 2, 1 and 0, so `accept` counts in the ranking",
    "type-tags": "each job accepts the tag `tool_type_` with its type, and destinations reject user-defined tools",
    "resources-once": "resources are worked out once, and not anew for each destination",
    "draw-without-repeats": "`weighted_random_sampling` without weights shuffles, where it could leave a candidate out",
    "filter-accept": "`filter(TagType.ACCEPT)` gives the accepted tags, where it gave all",
    "redefined-parent": "an entry that a later file defines again gets its new parent's values over its earlier ones",
    "tool-requirements": "the cores, memory and GPUs that a tool declares count, over those of the default entry",
    "dynamic-tools": "a dynamic tool is looked up by its type and UUID, and not by its id",
    "none-stays-none": "a resource that works out as None stays unset, where it became 0",
    "tag-api": "code has `SchedulingTags` in the place of `TagSetManager`, and `Tag` takes other arguments",
    "re-needs-import": "code must import `re` itself",
    "abstract-stays": "an abstract destination takes no jobs, even if its parent does",
    "rank-in-rule": "a rule's `rank` counts",
    "version-of-none": "the version helpers answer for a tool without a version, where they crashed",
    "lazy-rules": "a rule's code is compiled only when a job reaches it",
}
_SOURCES = {
    "chosen": "as chosen",
    "pinned": "as the repository pins it",
    "recorded": "as the recorder saw it in Galaxy",
    "site": "as the site's settings say",
}


def short(tpv: Tpv | None, version: str = "") -> str:
    """What was stored without its source had the bundled one."""
    tpv = tpv or Tpv(version=version)
    return f"TPV {tpv.label}{' (assumed)' if tpv.source == 'assumed' else ''}" if tpv.version else ""


def decider(trace: Trace) -> str:
    """A record's page says by itself which version ran in Galaxy."""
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


def both(review: Review) -> str:
    before = short(review.tpv_before, review.tpv_version)
    after = short(review.tpv_after, review.tpv_version)
    return f"{before} → {after}" if any(change.kind == "tpv" for change in review.config) else after


def of_review(review: Review) -> list[str]:
    sides = {side.identity: side for side in (review.tpv_before, review.tpv_after) if side and not side.has_adapter}
    lines = [f"{without_steps(side)} Causes are therefore only likely ones." for side in sides.values()]
    if any(change.kind == "tpv" for change in review.config) and review.tally.causes:
        lines.append("Both versions really ran. Which of TPV's changes a job is put under follows from what it uses.")
    return lines


def subject(change: ConfigChange) -> str:
    return "TPV's version" if change.key == OTHER else f"TPV {BEHAVIOURS[change.key].since}"


def change_sentence(change: ConfigChange) -> str:
    if change.key == OTHER:
        (versions,) = change.fields
        return f"TPV goes from {versions.before} to {versions.after}, and may differ in ways that are not listed here"
    sentence = f"From TPV {BEHAVIOURS[change.key].since} on, {_SINCE[change.key]}"
    return sentence if change.action == "added" else f"{sentence}. The older version does not do that"


def tag_weights(version: str) -> str:
    if is_before(version, BEHAVIOURS["tag-scores"].since):
        return "Require counts 2, prefer 1, accept 0"
    return "Require counts 3, prefer 2, accept 1"


def has_type_tags(version: str) -> bool:
    return not is_before(version, BEHAVIOURS["type-tags"].since)


def upgrade(tpv: Tpv) -> str:
    """The version to offer."""
    return BUNDLED if is_before(tpv.version, BUNDLED) else ""


@words
def _needs_newer(mistake: NeedsNewerTpv) -> Explanation:
    what = "No job has the tag" if mistake.name.startswith("tool_type_") else "There is no"
    return Explanation(
        f"{what} {code(mistake.name)} in TPV {mistake.version}. It came with {mistake.since}.",
        f"Upgrade TPV to {mistake.since}, or do without it.",
    )
