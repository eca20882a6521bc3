"""Traces, reviews and findings as plain text or Markdown. One outline serves both."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from traces import wording
from traces.analysis.jobs import misses
from traces.documents.base import CATEGORIES, Tags
from traces.documents.config import Setting
from traces.documents.findings import Finding
from traces.documents.review import Review
from traces.documents.trace import RuleStep, Trace
from traces.wording import assumption_wording, foreign_wording, marks, placing_wording, review_wording, trace_wording
from traces.wording.values import ValueRow, Values

Line = tuple[Literal["title", "heading", "text", "quote", "item", "detail", "columns", "row"], str]
CELLS = "\x1f"  # between those of a table's line
MOST_TOOL_ROWS = 25
# GitHub refuses a comment of more than 65,536 characters.
MAX_COMMENT = 60_000
_STATUS = {"not_matched": "not matched", "not_reached": "never reached", "stopped": "stopped the job"}


def as_text(lines: Iterator[Line]) -> str:
    forms = {"heading": "\n{}", "item": "  {}", "detail": "      {}", "row": "  {}"}
    output = ""
    for kind, text in lines:
        if kind != "columns":
            unmarked = text if kind == "quote" else "".join(span.text for span in marks.spans(text))
            output += forms.get(kind, "{}").format(" ".join(unmarked.replace(CELLS, " · ").splitlines())) + "\n"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", output)  # a terminal would obey these


def as_markdown(lines: Iterator[Line], limit: int | None = None) -> str:
    forms = {"title": "## {}\n", "heading": "\n### {}\n", "text": "{}\n", "item": "- {}", "detail": "  - {}"}
    output = ""
    for kind, text in lines:
        if kind in ("columns", "row"):
            line = _table_line(text.split(CELLS), is_head=kind == "columns")
        elif kind == "quote":
            line = f"> {_inert(' '.join(text.splitlines()))}\n\n"
        else:
            line = forms[kind].format(_escaped(" ".join(text.splitlines()))) + "\n"
        if limit and len(output) + len(line) > limit:
            return output + "\n*Cut short to fit a comment.*\n"
        output += line
    return output


def _table_line(cells: list[str], *, is_head: bool) -> str:
    """A bar ends a cell even within a code span."""
    escaped = (re.sub(r"(?<!\\)\|", r"\\|", _escaped(" ".join(cell.splitlines()))) for cell in cells)
    return f"| {' | '.join(escaped)} |\n" + (f"{'|---' * len(cells)}|\n" if is_head else "")


def _escaped(text: str) -> str:
    """Code spans stay. Outside them nothing is markup, so a stray backtick in a name cannot let any in."""
    return "".join(_inert(span.text) if span.code is None else span.written for span in marks.spans(text))


def _inert(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=^\d)[.)])", r"\\\1", text)
    return re.sub(r"(@|://|\bwww\.)", "\\1\u200b", escaped)  # GitHub makes links and mentions of these even so


def _tags(tags: Tags) -> str:
    return (
        "; ".join(f"{name} {wording.quoted(getattr(tags, name))}" for name in CATEGORIES if getattr(tags, name))
        or "none"
    )


def _rules(rules: list[RuleStep]) -> Iterator[Line]:
    for rule in rules:
        read = ", ".join(
            f"`{name}` = {wording.code(value)}" for name, value in list(rule.reads.items())[:6] if len(value) < 80
        )
        yield (
            "item",
            f"`{rule.name}`{wording.at(rule)}: "
            f"{_STATUS.get(rule.status, rule.status)}{f'; read {read}' if read else ''}",
        )
        for change in rule.changes:
            before, after = (wording.code(wording.shown(value)) for value in (change.before, change.after))
            yield "detail", f"`{change.field}`: {before} → {after}"


def _source(setting: Setting) -> str:
    by_code = ", by code" if setting.how == "execute" else ""
    return f" ({setting.place}, {wording.owner(setting)}{by_code})" if setting.file else f" ({wording.owner(setting)})"


def _value_lines(rows: list[ValueRow], shown: Callable[[Any], str]) -> Iterator[Line]:
    for row in rows:
        held = row.evaluation.final if row.evaluation else row.winner and row.winner.value
        yield "item", f"`{row.name}`: {wording.code(shown(held))}{_source(row.winner) if row.winner else ''}"
        if row.evaluation and (bound := row.evaluation.bound):
            verb = "capped" if bound.startswith("max") else "raised"
            yield "detail", f"{verb} from {wording.number(row.evaluation.value)} by `{bound}`{wording.at(row.bound_by)}"
        if row.is_computed and row.winner:
            yield "detail", f"from {_written(row.winner)}"
        yield from (("detail", f"over {_written(setting)}{_source(setting)}") for setting in row.beaten)


def _written(setting: Setting) -> str:
    """A block of code is cut, since its place is given."""
    text = wording.shown(setting.value)
    return wording.code(
        f"{text.splitlines()[0]} …" if text.count("\n") > 2 else wording.exactly(text).strip("“”") or '""'
    )


def _result_lines(values: Values) -> Iterator[Line]:
    trace = values.trace
    yield "heading", "Result"
    yield "item", f"runner `{trace.runner}`{wording.at(trace.settings('runner')[0])}"
    if trace.pasted or (trace.route and trace.route.past_tpv):  # these come without their lines
        for name, value in [*trace.params.items(), *(("env", variable) for variable in trace.env)]:
            yield "item", f"`{name}`: {wording.code(wording.exactly(value))}"
        return
    for heading, rows in values.sections.items():
        if rows:
            yield "heading", heading
            yield from _value_lines(rows, wording.exactly)


def finding_lines(findings: list[Finding], with_folded: bool = False) -> Iterator[Line]:
    shown = [finding for finding in findings if with_folded or not finding.folded]
    for finding in shown:
        message = f"{finding.message} {foreign_wording.suffering(finding)}".rstrip()
        yield "item", f"{finding.place}: {finding.severity} {finding.code}: {message}".removeprefix(": ")
        if finding.fix:
            yield "detail", finding.fix
    if len(shown) < len(findings):
        yield "item", foreign_wording.folded_away([finding for finding in findings if finding.folded])


def trace_lines(trace: Trace, with_folded: bool = False) -> Iterator[Line]:
    yield "title", trace_wording.headline(trace) + wording.at(trace.at)
    yield "text", wording.job_title(trace.job)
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
    for verdict in sorted(trace.destinations, key=lambda each: not each.fits):
        why = " ".join(map(placing_wording.reason, verdict.reasons)) or verdict.rejected_as or ""
        yield "item", f"{'fits' if verdict.fits else 'no'}: `{verdict.id}` {why}".strip()
    if trace.rank and trace.ranking:
        scores = {each.id: each.score for each in trace.rank.scores}
        yield "heading", "Ranking"
        yield from (("text", line) for line in trace_wording.ranking_oddities(trace))
        yield from (("item", f"`{name}`, tag score {scores.get(name)}") for name in trace.ranking)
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
        yield from (("item", f"{line.level}: {wording.code(line.text)}{wording.at(line)}") for line in trace.log)


def _tool_lines(review: Review) -> Iterator[Line]:
    if rows := review_wording.tool_rows(review):
        yield "heading", "What changes for each tool"
        yield "columns", CELLS.join(["Tool", "What changes", "Seen in"])
    for row in rows[:MOST_TOOL_ROWS]:
        seen = review_wording.jobs_and_probes(row.jobs, row.probes)
        yield "row", CELLS.join([wording.quoted(row.tools, 3), "; ".join(row.changes), seen])
    if tools := sum(len(row.tools) for row in rows[MOST_TOOL_ROWS:]):
        yield "row", CELLS.join([wording.count(tools, "more tool"), "see the groups below", "…"])


def review_lines(review: Review, with_folded: bool = False) -> Iterator[Line]:
    tally, changes = review.tally, {change.number: change for change in review.config}
    yield "title", review.verdict
    for counted, noun in ((tally.recorded, "recorded job"), (tally.probes, "probe")):
        if counted.total:
            counts = review_wording.counts(counted, noun)
            yield (
                "item",
                f"Tried on {wording.count(counted.total, noun)}{'' if counts in review.verdict else f': {counts}'}",
            )
    yield from (("item", line) for line in review_wording.caveats(review))
    for result in review.expectations:
        if result.failures:
            yield "item", f"Expectation for {wording.job_title(result.expected.job)} fails. {' '.join(result.failures)}"
    yield from _tool_lines(review)
    for _, group in tally.worst_first[:15]:
        yield "heading", review_wording.group_title(group)
        yield from (
            ("item", f"{review_wording.change_sentence(changes[n])}{wording.at(changes[n])}") for n in group.causes[:6]
        )
        if len(group.causes) > 1:
            yield "detail", review_wording.how_causes_are_known(group)
        yield "item", f"Tools: {review_wording.group_tools(group)}"
        example = group.example
        yield "item", f"For example {wording.job_title(example.job)}: {review_wording.job_change(example)}"
        yield from (("detail", line) for line in group.why)
    if len(tally.causes) > 15:
        yield "heading", f"{wording.count(len(tally.causes) - 15, 'smaller group')} not shown"
    if review.config:
        yield "heading", f"Merged config: {wording.count(len(review.config), 'change')}"
    untried = {shortfall.change for shortfall in review.untried}
    for change in review.config:
        heirs = f", inherited by {len(change.heirs):,}" if change.heirs and change.action != "reordered" else ""
        unused = ". Not fully tried" if change.number in untried else ""
        yield "item", f"{review_wording.change_sentence(change)}{wording.at(change)}{heirs}{unused}"
    new = [*review.new_findings, *review.new_folded_findings]
    mended = [*review.mended_findings, *review.mended_folded_findings]
    for title, findings in (("New findings", new), ("Mended findings", mended)):
        if findings:
            yield "heading", title
            yield from finding_lines(findings, with_folded)
