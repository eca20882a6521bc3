from collections.abc import Callable, Iterator
from typing import Any

from traces.config import version_wording
from traces.documents.base import CATEGORIES, Tags
from traces.documents.config import Setting
from traces.documents.trace import RuleStep, Trace
from traces.explain import assumption_wording, misses, placing_wording, rank_numbers, record_wording, trace_wording
from traces.explain.values import ValueRow, Values
from traces.lint.report import finding_lines
from traces.text import marks, wording
from traces.text.outline import Line

_STATUS = {"not_matched": "not matched", "not_reached": "never reached", "stopped": "stopped the job"}


def _tags(tags: Tags) -> str:
    parts = [f"{name} {wording.quoted(getattr(tags, name))}" for name in CATEGORIES if getattr(tags, name)]
    return "; ".join(parts) or "none"


def _rules(rules: list[RuleStep]) -> Iterator[Line]:
    for rule in rules:
        status = _STATUS.get(rule.status, rule.status)
        first_reads = list(rule.reads.items())[:6]
        reads = [f"`{name}` = {marks.code(value)}" for name, value in first_reads if len(value) < 80]
        if reads:
            status += f"; read {', '.join(reads)}"
        yield "item", f"`{rule.name}`{wording.at(rule)}: {status}"
        for change in rule.changes:
            before = marks.code(wording.shown(change.before))
            after = marks.code(wording.shown(change.after))
            yield "detail", f"{marks.code(change.field)}: {before} → {after}"


def _source(setting: Setting) -> str:
    by_code = ", by code" if setting.how == "execute" else ""
    return f" ({setting.place}, {wording.owner(setting)}{by_code})" if setting.file else f" ({wording.owner(setting)})"


def _value_lines(rows: list[ValueRow], shown: Callable[[Any], str]) -> Iterator[Line]:
    for row in rows:
        final = row.evaluation.final if row.evaluation else row.winner and row.winner.value
        name = row.name
        if wording.is_env_command(name) and isinstance(final, dict) and len(final) == 1:
            ((name, final),) = final.items()
        source = _source(row.winner) if row.winner else ""
        yield "item", f"{marks.code(name)}: {marks.code(shown(final))}{source}"
        if row.evaluation and (bound := row.evaluation.bound):
            verb = "capped" if bound.startswith("max") else "raised"
            yield "detail", f"{verb} from {wording.number(row.evaluation.value)} by `{bound}`{wording.at(row.bound_by)}"
        if row.is_computed and row.winner:
            yield "detail", f"from {_written(row.winner)}"
        yield from (("detail", f"over {_written(setting)}{_source(setting)}") for setting in row.beaten)


def _written(setting: Setting) -> str:
    """A block of code is cut, since its place is given."""
    text = wording.shown(setting.value)
    return marks.code(
        f"{text.splitlines()[0]} …" if text.count("\n") > 2 else wording.exactly(text).strip("“”") or '""'
    )


def _result_lines(values: Values) -> Iterator[Line]:
    trace = values.trace
    yield "heading", "Result"
    yield "item", f"runner `{trace.runner}`{wording.at(trace.settings('runner')[0])}"
    if (
        trace.pasted or (trace.route and trace.route.past_tpv) or (trace.tpv and not trace.tpv.has_adapter)
    ):  # these come without their lines
        for name, value in [*trace.params.items(), *(("env", variable) for variable in trace.env)]:
            yield "item", f"`{name}`: {marks.code(wording.exactly(value))}"
        return
    for heading, rows in values.sections.items():
        if rows:
            yield "heading", heading
            yield from _value_lines(rows, wording.exactly)


def _production_lines(trace: Trace) -> Iterator[Line]:
    if not (production := trace.production):
        return
    recorded = f"Job {marks.code(trace.job.id or '')}, recorded in Galaxy at {production.time:%Y-%m-%d %H:%M} UTC."
    if trace.exact:
        yield "text", f"{recorded} The replay is exact."
    else:
        yield "text", f"{recorded} This replay is not exact. In Galaxy: {record_wording.decided(production.decided)}."
        yield from (("item", line) for line in record_wording.why_inexact(trace))


def _number_lines(numbers: rank_numbers.Numbers) -> Iterator[Line]:
    for name, value in numbers.assigned.items():
        shown = "no entry" if value is None else marks.code(record_wording.compact(value))
        yield "detail", f"{marks.code(name)}: {shown}"


def trace_lines(trace: Trace, with_folded: bool = False) -> Iterator[Line]:
    yield "title", trace_wording.headline(trace) + wording.at(trace.at)
    yield "text", " · ".join(filter(None, [wording.job_title(trace.job), version_wording.decider(trace)]))
    yield from _production_lines(trace)
    if trace.message and trace.outcome != "unplaced":
        yield "text" if trace.outcome == "undecided" else "quote", trace.message.strip()  # ours, or the config's
    yield from (("text", line) for line in trace_wording.summary(trace))
    for destination, way in misses.ways_out(trace):
        yield "item", f"Would place it on `{destination}`: {way.text}{wording.at(way.at)}"
    yield from (("item", line) for line in trace_wording.caveats(trace))
    if trace.findings:
        yield "heading", "Findings"
        yield from finding_lines(trace.findings, with_folded)
    if trace.entries:
        yield "heading", "Entries matched"
    for match in trace.entries:
        passed = "" if match.applied else ": passed over"
        name = (
            "what the tool itself declares" if match.how == "tool" else f"{wording.SINGULAR[match.kind]} `{match.key}`"
        )
        yield "item", f"{name}{wording.at(match)}{passed}"
    if trace.rules:
        yield "heading", "Rules"
        yield from _rules(trace.rules)
    values = Values(trace)
    if values.resources:
        yield "heading", "Resources"
        yield from (("text", line) for line in values.altered_by_destination)
        yield from _value_lines(values.resources, wording.number)
    if trace.destinations:
        yield "heading", "Destinations"
        yield "text", f"The job's tags: {_tags(trace.tags)}."
    for verdict in sorted(trace.destinations, key=lambda verdict: not verdict.fits):
        why = " ".join(map(placing_wording.reason, verdict.reasons)) or verdict.rejected_as or ""
        yield "item", f"fits: `{verdict.id}`" if verdict.fits else f"no: `{verdict.id}`. {why}"
    if trace.rank and trace.ranking:
        scores = {score.id: score.score for score in trace.rank.scores}
        yield "heading", "Ranking"
        yield from (("text", line) for line in trace_wording.ranking_oddities(trace))
        numbers = rank_numbers.by_candidate(trace)
        for name in trace.ranking:
            yield "item", f"`{name}`, tag score {scores.get(name)}"
            if name in numbers:
                yield from _number_lines(numbers[name])
    for attempt in trace.attempts:
        if attempt.rules:
            yield "heading", f"Rules of `{attempt.destination}`"
            yield from _rules(attempt.rules)
    if trace.pools:
        yield "heading", "Pools"
        yield from (("item", f"`{pool.name}`: {assumption_wording.pool_sentence(pool)}") for pool in trace.pools)
    if trace.outcome == "scheduled":
        yield from _result_lines(values)
    if values.context_rows:
        yield "heading", "Context"
        yield from _value_lines(values.context_rows, wording.exactly)
    if trace.log:
        yield "heading", "Log"
        yield from (("item", f"{line.level}: {marks.code(line.text)}{wording.at(line)}") for line in trace.log)
