"""Sentences about a review."""

from collections.abc import Iterator
from typing import Any

from traces.config import editing
from traces.documents.changes import ConfigChange, FieldChange
from traces.documents.code import is_code, without_mark
from traces.documents.config import MATCHED_KINDS, is_unnamed
from traces.documents.job import tool_name
from traces.documents.loads import Undecided
from traces.documents.version_keys import without_version
from traces.explain import routes
from traces.review import row_wording, tpv_wording
from traces.review.documents import CauseGroup, ChangedJob, Count, Review, Tally
from traces.review.row_wording import EFFECT_WORDS
from traces.review.untried import Untried
from traces.review.verdicts import counts
from traces.text import wording
from traces.text.marks import code
from traces.text.wording import count, listed, quoted

MOST_UNTRIED = 6

_JOB_CONF_PARTS = {
    "id": "entry for",
    "class": "entry for the class",
    "environment": "environment",
    "runner": "runner",
    "runner_params": "runner",
    "tool_params": "handling of",
    "limit": "limit",
    "handler": "handler",
    "section": "section",
}


def undecided_lines(counted: Undecided, noun: str = "job") -> list[str]:
    lines = [f"{count(times, noun)} undecided. {why}" for why, times in counted.undecided_why.most_common(2)]
    others = sum(times for _, times in counted.undecided_why.most_common()[2:])
    return [*lines, f"{count(others, f'more {noun}')} undecided for other reasons."] if others else lines


def broken_tools(review: Review) -> str:
    groups = [group for _, group in review.tally.worst_first if group.effect == "broken"]
    names = dict.fromkeys(name for group in groups for name, _ in group.tools.most_common())
    apart = {name for group in review.rows if group.effect == "broken" and group.accounts for name in group.tools}
    of_accounts = [name for name in names if name in apart]
    parts = [row_wording.tool_names([name for name in names if name not in apart], 6)]
    parts += [f"{row_wording.tool_names(of_accounts)} for named accounts"] if of_accounts else []
    return ", and of ".join(filter(None, parts))


def untried_line(review: Review, untried: Untried) -> str:
    change = next((change for change in review.config if change.number == untried.change), None)
    return row_wording.untried_line(untried, subject(change) + wording.at(change) if change else None)


def untried_lines(review: Review) -> list[str]:
    apart = {change.number for change in review.config if change.is_apart_from_routing}
    lines = list(dict.fromkeys(untried_line(review, one) for one in review.untried if one.change not in apart))
    if len(lines) > MOST_UNTRIED + 1:
        return [*lines[:MOST_UNTRIED], f"{len(lines) - MOST_UNTRIED} more places could not be tried either."]
    return lines


def what_was_tried(review: Review) -> list[str]:
    tally = review.tally
    lines = []
    if tally.tables and not any(untried.shortfall == "version" for untried in review.untried):
        tools = "the one tool" if tally.tables == 1 else f"the {tally.tables:,} tools"
        lines.append(f"Compared the routing tables of {tools} that the change can reach.")
    for counted, noun in ((tally.recorded, "recorded job"), (tally.probes, "example")):
        if counted.total and not (counted is tally.probes and review.rows):
            said = counts(counted, noun)
            is_told = said in review.verdict or counted.unchanged == counted.total
            lines.append(f"Tried on {count(counted.total, noun)}{'' if is_told else f': {said}'}.")
    return lines


def how_causes_are_known(group: CauseGroup) -> str:
    if group.is_of_tpv:
        return "These are possible causes: each fits what the jobs use."
    if group.tried_singly:
        return "Tried one by one: each of these has a part in it."
    return "These are possible causes. They could not all be told apart by trying them one by one."


def caveats(review: Review) -> list[str]:
    tally = review.tally
    lines = [*what_was_tried(review), *tpv_wording.of_review(review), *untried_lines(review)]
    lines += undecided_lines(tally.recorded) or undecided_lines(tally.probes, "example")
    if proven := tally.recorded.proven:
        mapped = tally.recorded.total - proven
        lines.append(f"{proven:,} were proven unchanged, since nothing that they meet differs. TPV mapped {mapped:,}.")
        if tally.recorded.undecided:
            lines.append("The undecided are counted among those that were mapped. Proven jobs may be undecided too.")
    lines += _from_the_record(tally.recorded)
    lines += _still_on_offline(tally)
    lines += _offline_heirs(review.config)
    if apart := [subject(change) for change in review.config if change.is_apart_from_routing]:
        lines.append(f"Galaxy applies these apart from routing, so no job here shows their effect: {listed(apart, 4)}.")
    lines += map(routes.forced, review.assumed_dispatchers)
    if review.job_conf_is_unknown:
        lines.append("The job_confs are not compared: one side came from the recorder, which sees only TPV's files.")
    if review.skipped_rules:
        lines.append(f"Skipped and treated as not matched: {quoted(review.skipped_rules)}.")
    if review.skipped_rules and tally.recorded.took_recorded_answers:
        lines.append("For the recorder's jobs, code is skipped only where it would leave them undecided.")
    return lines


def _from_the_record(counted: Count) -> list[str]:
    lines = [
        f"For {count(times, 'job')} among those that change, the destination is not known. {why}"
        for why, times in counted.order_unknown.most_common(3)
    ]
    if rest := sum(times for _, times in counted.order_unknown.most_common()[3:]):
        lines.append(f"For {count(rest, 'more job')} it is not known either, for reasons of the same kind.")
    if counted.took_recorded_answers:
        jobs = count(counted.took_recorded_answers, "job")
        lines.append(f"For {jobs}, code that needs the live world took the answers that Galaxy recorded at the time.")
    if counted.order_is_narrowed:
        jobs = count(counted.order_is_narrowed, "job")
        lines.append(f"For {jobs} with fewer candidates, the rest are assumed to keep the order that Galaxy gave them.")
    return lines


def _still_on_offline(tally: Tally) -> list[str]:
    staying = tally.recorded.still_on_offline
    places = [f"`{name}` ({times:,} recorded)" for name, times in staying.most_common()]
    places += [f"`{name}`" for name in tally.probes.still_on_offline if name not in staying]
    return [f"Some jobs can still land on {listed(places, 4)}: an entry or rule of theirs accepts `offline`."] * bool(
        places
    )


def _offline_heirs(changes: list[ConfigChange]) -> list[str]:
    taken = [change for change in changes if editing.takes_offline(change)]
    named = {change.key for change in taken}
    lines = []
    for change in taken:
        if heirs := [name for name in change.heirs if name not in named]:
            lines.append(f"What inherits from `{change.key}` goes offline with it: {quoted(heirs, 8)}.")
    return lines


def _short_key(key: str) -> str:
    """Return the tool's name in a key, followed by the pattern for its versions if the key has one."""
    name = tool_name(key)
    return name if name == key else name + key.removeprefix(without_version(key))


def subject(change: ConfigChange) -> str:
    if change.kind == "tpv":
        return tpv_wording.subject(change)
    if change.kind == "job_conf":
        part = _JOB_CONF_PARTS.get(change.part or "")
        return f"the job_conf's {part} {code(change.key)}" if part else "the job_conf's default"
    # A mistake in a new key's host or owner would not show in the tool's name.
    name = change.key if change.action in ("added", "removed") and not change.rule else _short_key(change.key)
    entry = "`global`" if change.kind == "global" else f"{wording.SINGULAR[change.kind]} `{name}`"
    entry += f" of the dispatcher `{change.dispatcher}`" if change.dispatcher else ""
    if not change.rule:
        return entry
    return f"{change.rule} of {entry}" if is_unnamed(change.rule) else f"rule {code(change.rule)} of {entry}"


def field_change(change: FieldChange) -> str:
    section, _, tag = change.field.partition(".")
    if section == "tags" and tag:
        if change.before and change.after:
            return f"moves `{tag}` from {change.before} to {change.after}"
        return f"now {change.after}s `{tag}`" if change.after else f"no longer {change.before}s `{tag}`"
    field = code(change.field)
    if wording.is_env_command(change.field) and None in (change.before, change.after):
        return f"adds {field}" if change.before is None else f"drops {field}"
    before, after = wording.contrasted(change.before, change.after)
    if max(len(before), len(after)) > 80 or (is_code(change.field) and "\\n" in before + after):
        return f"changes {field}"
    if change.before is None or change.after is None:
        return f"sets {field} to {code(after)}" if change.before is None else f"no longer sets {field}"
    return f"changes {field} from {code(before)} to {code(after)}"


def _new_order(change: ConfigChange) -> str | None:
    """Say which of the keys that match the same id an entry has passed, since the later one wins."""
    order = next((field for field in change.fields if field.field == f"order of {change.kind}"), None)
    if not (order and change.kind in MATCHED_KINDS and change.key in order.before and change.key in order.after):
        return None
    was, now = (keys[: keys.index(change.key)] for keys in (order.before, order.after))
    passed = {"after": [key for key in now if key not in was], "before": [key for key in was if key not in now]}
    return listed(f"now applies {side} {quoted(keys, 2)}" for side, keys in passed.items() if keys) or None


def change_sentence(change: ConfigChange) -> str:
    if change.kind == "tpv":
        return tpv_wording.change_sentence(change)
    what = _new_order(change) or (
        listed(map(field_change, change.fields), 10)
        if change.action in ("changed", "reordered")
        else f"is {change.action}"
    )
    if change.action == "added" and change.is_apart_from_routing and change.fields:
        what += f", and {listed(map(field_change, change.fields), 10)}"
    return wording.capitalized(f"{subject(change)} {what}")


def so_far(effect: str, jobs: int, tools: list[str]) -> str:
    return f"So far, {count(jobs, 'job')} {EFFECT_WORDS[effect]}: {quoted(tools, 4)}."


def group_title(group: CauseGroup) -> str:
    who = count(group.jobs, "recorded job") if group.jobs else f"Jobs of {count(len(group.tools), 'tool')}"
    return f"{who} {EFFECT_WORDS[group.effect]}"


def group_heading(group: CauseGroup) -> str:
    """The group's tools include those of its examples, so they are not said to be the recorded jobs' own."""
    if group.jobs:
        return f"{group_title(group)}. Tools: {group_tools(group)}"
    return f"Jobs of {group_tools(group)} {EFFECT_WORDS[group.effect]}"


def group_tools(group: CauseGroup) -> str:
    return row_wording.tool_names([name for name, _ in group.tools.most_common()], 4)


def example_title(changed: ChangedJob) -> str:
    """The example of a row also says what it was given in order to meet the row's conditions."""
    job = changed.job
    title = wording.job_title(job)
    if not changed.probe:
        return title
    given = [f"history tag {tag}" for tag in job.history_tags]
    given += [f"preference {name} = {value}" for name, value in (job.user.preferences if job.user else {}).items()]
    given += [f"attempt {job.attempt}"] if job.attempt > 1 else []
    given += dict.fromkeys(f"if {without_mark(rule)} matches" for rule, matches in job.facts.rules.items() if matches)
    given += [f"{name} = {value}" for name, value in _parameters(job.params)]
    given += [f"{number} queued or running" for number in [max(dict(job.queue).values())] if number]
    return " · ".join([title, *given])


def _parameters(params: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in params.items():
        yield from _parameters(value) if isinstance(value, dict) else [(name, value)]


def job_change(changed: ChangedJob) -> str:
    """Return a few words, for lists."""
    before = changed.before
    after = changed.after
    lost = quoted(name for name in before.candidates if name not in after.candidates)
    gained = quoted(name for name in after.candidates if name not in before.candidates)
    if changed.effect == "choices" and (lost or gained):
        return " · ".join(f"{verb} {names}" for verb, names in (("loses", lost), ("gains", gained)) if names)
    was = wording.result(before)
    now = wording.result(after) + (f" if {code(changed.on)} is drawn" if changed.on and changed.broken else "")
    if changed.effect == "resources" and after.outcome == "unplaced":
        return "asks for other resources, and no destination takes it on either side"
    return f"{was} → {now}" if was != now else f"{now}; {EFFECT_WORDS[changed.effect]}"
