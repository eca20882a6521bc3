from collections.abc import Callable, Iterator
from typing import Any

from traces.config import version_wording
from traces.documents.config import Setting
from traces.documents.trace import Match, Rank, RuleStep, Trace
from traces.explain import misses, placing_wording, rank_numbers, record_wording, trace_wording
from traces.explain.assumption_wording import pool_sentence
from traces.explain.values import ValueRow, Values
from traces.lint.report import finding_lines
from traces.text import marks, wording
from traces.text.outline import Line, as_lines, section

_STATUS = {"not_matched": "not matched", "not_reached": "never reached", "stopped": "stopped the job"}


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
    """Quote a setting. A block of code is cut, since its place is given."""
    text = wording.shown(setting.value)
    is_block = text.count("\n") > 2
    return marks.code(f"{text.splitlines()[0]} …" if is_block else wording.exactly(text).strip("“”") or '""')


def _result_lines(values: Values) -> Iterator[Line]:
    trace = values.trace
    yield "heading", "Result"
    yield "item", f"runner `{trace.runner}`{wording.at(trace.settings('runner')[0])}"
    is_past_tpv = trace.route and trace.route.past_tpv
    if trace.pasted or is_past_tpv or not trace.has_steps:  # these come without their lines
        for name, value in [*trace.params.items(), *(("env", variable) for variable in trace.env)]:
            yield "item", f"`{name}`: {marks.code(wording.exactly(value))}"
        return
    for heading, rows in values.sections.items():
        yield from section(heading, _value_lines(rows, wording.exactly))


def trace_lines(trace: Trace, with_folded: bool = False) -> Iterator[Line]:
    values = Values(trace)
    yield from _answer(trace)
    yield from section("Findings", finding_lines(trace.findings, with_folded))
    yield from section("Entries matched", map(_entry, trace.entries))
    yield from section("Rules", _rules(trace.rules))
    altered = as_lines("text", values.altered_by_destination)
    yield from section("Resources", [*altered, *_value_lines(values.resources, wording.number)])
    yield from section("Destinations", _destinations(trace) if trace.destinations else ())
    yield from section("Ranking", _ranking(trace, trace.rank) if trace.rank and trace.ranking else ())
    for attempt in trace.attempts:
        yield from section(f"Rules of `{attempt.destination}`", _rules(attempt.rules))
    yield from section("Pools", (("item", f"`{pool.name}`: {pool_sentence(pool)}") for pool in trace.pools))
    if trace.outcome == "scheduled":
        yield from _result_lines(values)
    yield from section("Context", _value_lines(values.context_rows, wording.exactly))
    logged = (f"{line.level}: {marks.code(line.text)}{wording.at(line)}" for line in trace.log)
    yield from section("Log", as_lines("item", logged))


def _answer(trace: Trace) -> Iterator[Line]:
    yield "title", trace_wording.headline(trace) + wording.at(trace.at)
    yield "text", " · ".join(filter(None, [wording.job_title(trace.job), version_wording.decider(trace)]))
    if production := trace.production:
        recorded = f"Job {marks.code(trace.job.id or '')}, recorded in Galaxy at {production.time:%Y-%m-%d %H:%M} UTC."
        inexact = f"This replay is not exact. In Galaxy: {record_wording.decided(production.decided)}."
        yield "text", f"{recorded} {'The replay is exact.' if trace.exact else inexact}"
        yield from as_lines("item", () if trace.exact else record_wording.why_inexact(trace))
    if trace.message and trace.outcome != "unplaced":
        yield "text" if trace.outcome == "undecided" else "quote", trace.message.strip()  # ours, or the config's
    yield from as_lines("text", trace_wording.summary(trace))
    for destination, way in misses.ways_out(trace):
        yield "item", f"Would place it on `{destination}`: {way.text}{wording.at(way.at)}"
    yield from as_lines("item", trace_wording.caveats(trace))


def _entry(match: Match) -> Line:
    name = "what the tool itself declares" if match.how == "tool" else f"{wording.SINGULAR[match.kind]} `{match.key}`"
    return "item", f"{name}{wording.at(match)}{'' if match.applied else ': passed over'}"


def _destinations(trace: Trace) -> Iterator[Line]:
    tags = [f"{category} {wording.quoted(names)}" for category, names in trace.tags if names]
    yield "text", f"The job's tags: {'; '.join(tags) or 'none'}."
    for verdict in sorted(trace.destinations, key=lambda verdict: not verdict.fits):
        why = " ".join(map(placing_wording.reason, verdict.reasons)) or verdict.rejected_as or ""
        yield "item", f"fits: `{verdict.id}`" if verdict.fits else f"no: `{verdict.id}`. {why}"


def _ranking(trace: Trace, rank: Rank) -> Iterator[Line]:
    scores = {score.id: score.score for score in rank.scores}
    numbers = rank_numbers.by_candidate(trace)
    yield from as_lines("text", trace_wording.ranking_oddities(trace))
    for name in trace.ranking:
        yield "item", f"`{name}`, tag score {scores.get(name)}"
        for variable, value in numbers[name].assigned.items() if name in numbers else ():
            shown = "no entry" if value is None else marks.code(record_wording.compact(value))
            yield "detail", f"{marks.code(variable)}: {shown}"
