"""Sentences about a review whose two sides run different versions of TPV."""

from traces.config.tpv_changes import BEHAVIOURS, OTHER
from traces.config.version_wording import short, without_steps
from traces.documents.changes import ConfigChange
from traces.review.documents import Review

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
