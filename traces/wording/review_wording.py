"""Sentences about a review."""

import re
from collections.abc import Sequence

from traces import wording
from traces.analysis.config import editing
from traces.analysis.jobs import undecided
from traces.documents.base import RESOURCES
from traces.documents.code import is_code
from traces.documents.job import tool_name
from traces.documents.review import (
    EFFECTS,
    CauseGroup,
    ChangedJob,
    ConfigChange,
    Count,
    ExpectationResult,
    FieldChange,
    Review,
    Tally,
)
from traces.documents.trace import Trace
from traces.documents.trials import Untried
from traces.wording import count, listed, quoted, route_wording, trace_wording, trial_wording

MOST_UNTRIED = 6

EFFECT_WORDS = {
    "broken": "would no longer run",
    "outcome": "would wait or fail differently",
    "moved": "would move",
    "resources": "would get other resources",
    "choices": "would have other destinations to choose from",
    "settings": "would get other params or env",
    "fixed": "would run again",
    "undecided": "cannot be decided on one side",
}


def counts(tally: Count, noun: str) -> str:
    parts = [(tally.effects[effect], EFFECT_WORDS[effect]) for effect in EFFECTS if effect != "undecided"]
    parts += [(tally.unchanged, "unchanged"), (tally.undecided, "undecided")]
    kept = [(number, words) for number, words in parts if number]
    return " · ".join(
        f"{count(number, noun) if place == 0 else f'{number:,}'} {words}" for place, (number, words) in enumerate(kept)
    )


def mostly_undecided(tally: Tally) -> bool:
    return 2 * (tally.recorded.undecided + tally.probes.undecided) > tally.recorded.total + tally.probes.total


def worth_skipping(tally: Tally) -> str | None:
    return undecided.worth_skipping((each, each.total) for each in (tally.recorded, tally.probes))


def broken_tools(review: Review) -> str:
    groups = [group for _, group in review.tally.worst_first if group.effect == "broken"]
    return quoted(dict.fromkeys(name for group in groups for name, _ in group.tools.most_common()), 6)


def untried_lines(review: Review) -> list[str]:
    changes = {change.number: change for change in review.config}
    if not review.tally.seen and not review.untried:  # as the first release stored it
        return [f"No job exercised {subject(change)}." for change in review.unexercised[:MOST_UNTRIED]]
    sentences = (
        trial_wording.shortfall(untried, changes[untried.change], subject(changes[untried.change]))
        for untried in review.untried
    )
    lines = list(dict.fromkeys(sentences))
    if len(lines) > MOST_UNTRIED + 1:
        return [*lines[:MOST_UNTRIED], f"{len(lines) - MOST_UNTRIED} more are marked in the merged config."]
    return lines


def tool_rows(review: Review) -> list[trial_wording.ToolRow]:
    return trial_wording.tool_rows(review.tally, EFFECT_WORDS.__getitem__)


def how_causes_are_known(group: CauseGroup) -> str:
    if group.tried_singly:
        return "Tried one by one: each of these makes a difference."
    return "These are possible causes. They could not all be told apart by trying them one by one."


def caveats(review: Review) -> list[str]:
    recorded, probes = review.tally.recorded, review.tally.probes
    lines = [*untried_lines(review), *(undecided.lines(recorded) or undecided.lines(probes, "probe"))]
    for counted, noun in ((recorded, "jobs"), (probes, "probes")):
        staying = counted.still_on_offline.most_common()
        if staying := [each for each in staying if counted is recorded or each[0] not in recorded.still_on_offline]:
            places = listed((f"`{name}` ({times:,})" for name, times in staying), 4)
            lines.append(f"Some {noun} can still land on {places}: an entry or rule of theirs accepts `offline`.")
    lines += _offline_heirs(review.config)
    lines += map(route_wording.forced, review.assumed_dispatchers)
    if review.skipped_rules:
        lines.append(f"Skipped and treated as not matched: {quoted(review.skipped_rules)}.")
    return lines


def _offline_heirs(changes: list[ConfigChange]) -> list[str]:
    taken = [change for change in changes if editing.takes_offline(change)]
    named = {change.key for change in taken}
    lines = []
    for change in taken:
        if heirs := [name for name in change.heirs if name not in named]:
            lines.append(f"What inherits from `{change.key}` goes offline with it: {quoted(heirs, 8)}.")
    return lines


def verdict(
    changes: list[ConfigChange], tally: Tally, expectations: list[ExpectationResult], untried: Sequence[Untried] = ()
) -> str:
    failed = sum(bool(each.failures) for each in expectations)
    parts = [f"{count(failed, 'expectation')} {'fails' if failed == 1 else 'fail'}"] if failed else []
    recorded, probes = tally.recorded, tally.probes
    total, unsure = recorded.total + probes.total, recorded.undecided + probes.undecided
    if changes and mostly_undecided(tally):
        parts.append(f"Most jobs cannot be decided ({unsure:,} of {total:,}), so this review is incomplete")
    if recorded.changed:
        parts.append(counts(recorded, "recorded job"))
        if probes.effects["broken"] and not recorded.effects["broken"]:
            parts.insert(
                0, f"No recorded job breaks, but {count(probes.effects['broken'], 'probe')} would no longer run"
            )
    elif probes.changed:
        parts.append(("No recorded job changes, but " if recorded.total else "") + counts(probes, "probe"))
    elif untried and not mostly_undecided(tally):
        tried = f"{_tried(tally)} got the same answers" if total else "no job was tried"
        return " · ".join([*parts, trial_wording.places(untried), tried])
    elif not changes:
        parts.append("The merged config is the same")
    elif mostly_undecided(tally):
        parts += [f"the other {total - unsure:,} unchanged"] if total > unsure else []
    else:
        tried = _tried(tally)
        rerouted = any(change.kind == "job_conf" for change in changes)
        opening = "The job_conf changes, but the answers are the same for" if rerouted else "No change in"
        parts.append(
            f"{opening} {tried}" + (f", of which {unsure:,} undecided" if unsure else "")
            if tried
            else "No job was tried"
        )
    return " · ".join([*parts, *([trial_wording.places(untried)] if untried else [])])


def _tried(tally: Tally) -> str:
    return jobs_and_probes(tally.recorded.total, tally.probes.total)


def subject(change: ConfigChange) -> str:
    if change.kind == "job_conf":
        parts = {"id": "entry for", "class": "entry for the class", "environment": "environment", "runner": "runner"}
        return (
            f"the job_conf's {parts[change.part]} `{change.key}`" if change.part in parts else "the job_conf's default"
        )
    # A mistake in a new key's host or owner would not show in the tool's name.
    name = change.key if change.action in ("added", "removed") and not change.rule else tool_name(change.key)
    entry = "`global`" if change.kind == "global" else f"{wording.SINGULAR[change.kind]} `{name}`"
    entry += f" of the dispatcher `{change.dispatcher}`" if change.dispatcher else ""
    return f"rule `{change.rule}` of {entry}" if change.rule else entry


def field_change(change: FieldChange) -> str:
    section, _, tag = change.field.partition(".")
    if section == "tags":
        if change.before and change.after:
            return f"moves `{tag}` from {change.before} to {change.after}"
        return f"now {change.after}s `{tag}`" if change.after else f"no longer {change.before}s `{tag}`"
    before, after = wording.contrasted(change.before, change.after)
    if max(len(before), len(after)) > 80 or (is_code(change.field) and "\\n" in before + after):
        return f"changes `{change.field}`"
    if change.before is None or change.after is None:
        return f"sets `{change.field}` to `{after}`" if change.before is None else f"no longer sets `{change.field}`"
    return f"changes `{change.field}` from `{before}` to `{after}`"


def change_sentence(change: ConfigChange) -> str:
    what = (
        listed(map(field_change, change.fields), 10)
        if change.action in ("changed", "reordered")
        else f"is {change.action}"
    )
    return wording.capitalized(f"{subject(change)} {what}")


def jobs_and_probes(jobs: int, probes: int) -> str:
    return listed(count(number, noun) for number, noun in ((jobs, "recorded job"), (probes, "probe")) if number)


def group_title(group: CauseGroup) -> str:
    return f"{jobs_and_probes(group.jobs, group.probes)} {EFFECT_WORDS[group.effect]}"


def group_tools(group: CauseGroup) -> str:
    return quoted([name for name, _ in group.tools.most_common()], 4)


def job_change(changed: ChangedJob) -> str:
    """A few words, for lists."""
    before, after = changed.before, changed.after
    lost = quoted(name for name in before.candidates if name not in after.candidates)
    gained = quoted(name for name in after.candidates if name not in before.candidates)
    if changed.effect == "choices" and (lost or gained):
        return " · ".join(f"{verb} {names}" for verb, names in (("loses", lost), ("gains", gained)) if names)
    was, now = wording.result(before), wording.result(after)
    return f"{was} → {now}" if was != now else f"{now}; {EFFECT_WORDS[changed.effect]}"


def why(before: Trace, after: Trace) -> list[str]:
    """How one job's two traces differ."""
    was, now = ((side.route.target, side.route.assumed) if side.route else None for side in (before, after))
    lines = route_wording.summary(after) if was != now else []
    if before.outcome != after.outcome:
        failing = after if after.outcome != "scheduled" else before
        if failing.outcome != "unplaced":
            said = f": {failing.message.strip()}" if failing.message else ""
            lines.append(
                f"{'Now' if failing is after else 'Before'} {failing.outcome}"
                f"{f' at {after.at.place}' if after.at else ''}{said}"
            )
    for one, other, words in ((before, after, "no longer fits."), (after, before, "now fits. Before:")):
        verdicts = {each.id: each for each in other.destinations}
        for name in [each for each in one.candidates if each not in other.candidates][:4] if verdicts else ():
            reasons = (
                " ".join(map(trace_wording.reason, verdicts[name].reasons))
                if name in verdicts
                else "It is not in that revision."
            )
            # Pages link a place into the after side, where the line numbers of the before side would mislead.
            reasons = reasons if other is after else re.sub(r" \([^()\s]+:\d+\)", "", reasons)
            lines.append(f"`{name}` {words} {reasons}")
    return lines + (_other_values(before, after) if before.outcome == after.outcome == "scheduled" else [])


def _other_values(before: Trace, after: Trace) -> list[str]:
    same_place = before.destination_key == after.destination_key

    def values(trace: Trace) -> dict[str, object]:
        if not same_place:  # two destinations' own values would differ anyway
            return {name: each.final for name, each in trace.requested.items() if name in RESOURCES}
        held = {name: getattr(trace, name) for name in RESOURCES}
        return (
            held
            | {name: each.final for name, each in trace.evaluated.items() if "." in name}
            | {"runner": trace.runner}
        )

    has_moved = not (same_place or before.chance or after.chance)
    lines = [f"It moves from `{before.destination}` to `{after.destination}`."] if has_moved else []
    old, new = values(before), values(after)
    differing = [field for field in old | new if old.get(field) != new.get(field)]
    for field in [each for each in RESOURCES if each in differing] or differing[:3]:
        at = wording.at(after.decider(field))
        was, now = wording.contrasted(old.get(field), new.get(field), whole=True)  # it is stored, and hidden later
        was = "unset" if old.get(field) is None else f"`{was}`"
        now = "unset" if new.get(field) is None else f"`{now}`"
        lines.append(f"`{field}` goes from {was} to {now}{at}.")
    return lines


def first_difference(before: Trace, after: Trace) -> str | None:
    """The first step of the trace page at which the two part. Line numbers do not count."""

    def steps(trace: Trace) -> dict[str, object]:
        return {
            "entries": [(each.kind, each.key) for each in trace.entries if each.applied],
            "combined": trace.combined,
            "rules": [
                (each.status, each.changes) for each in trace.rules if each.status not in ("not_matched", "not_reached")
            ],
            "resources": {name: each.final for name, each in trace.requested.items()},
            "destinations": trace.candidates,
            "ranking": trace.ranking,
            "attempts": [
                (each.result, [(r.status, r.changes) for r in each.rules if r.status != "not_matched"])
                for each in trace.attempts
            ],
            "pools": [(each.name, each.result) for each in trace.pools],
            "result": (
                trace.outcome,
                trace.destination,
                trace.runner,
                trace.cores,
                trace.mem,
                trace.gpus,
                trace.params,
                trace.env,
            ),
        }

    old, new = steps(before), steps(after)
    return next((name for name in old if old[name] != new[name]), None)


def tone(review: Review) -> str:
    if review.count("broken") or any(each.failures for each in review.expectations):
        return "bad"
    is_calm = all(group.effect == "fixed" for group in review.tally.causes.values())
    return "good" if is_calm and not review.untried and not mostly_undecided(review.tally) else "warn"
