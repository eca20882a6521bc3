import json
from collections.abc import Iterable, Iterator

from traces.documents.changes import ConfigChange
from traces.documents.places import Places
from traces.lint.report import finding_lines
from traces.review import review_wording, row_wording, tpv_wording
from traces.review.documents import Review
from traces.sizing import usage_wording
from traces.text import wording
from traces.text.marks import code
from traces.text.outline import CELLS, Line, placed

MOST_TOOL_ROWS = 25
MOST_ROWS_OF_A_TOOL = 8
MOST_GROUPS = 15
MOST_CAUSES = 6


def _grid_lines(grid: row_wording.Grid) -> Iterator[Line]:
    """Tools whose resources change get a small table of their own."""
    if not grid.has_amounts:
        yield "columns", CELLS.join(["Tool", *grid.columns])
    for group, by_column in grid.groups:
        rows = [list(row.values()) for row in by_column]
        names = row_wording.tool_names(group.tools)
        if len(rows) > MOST_ROWS_OF_A_TOOL + 2:
            rows = [*rows[:MOST_ROWS_OF_A_TOOL], [wording.count(len(rows) - MOST_ROWS_OF_A_TOOL, "more row"), "…"]]
        if grid.has_amounts:
            yield "label", names
            yield "grid", CELLS.join(grid.columns)
        yield from (("row", CELLS.join(cells if grid.has_amounts else [names, *cells])) for cells in rows)


def _row_lines(review: Review) -> Iterator[Line]:
    groups = [group for group in review.rows if not group.accounts]
    if groups:
        yield "heading", "What changes, and when"
    for grid in row_wording.grids(review, groups[:MOST_TOOL_ROWS]):
        yield from _grid_lines(grid)
    if tools := {name for group in groups[MOST_TOOL_ROWS:] for name in group.tools}:
        yield "label", f"For {row_wording.tool_names(sorted(tools), 8)}, see the groups below."
    if named := [group for group in review.rows if group.accounts]:
        yield "heading", "Named accounts"
        yield from (("item", row_wording.of_accounts(group)) for group in named[:MOST_GROUPS])
    if accounts := row_wording.broken_accounts(review.rows):
        yield "item", "Jobs that would no longer run count as broken. For test accounts, add this to `.vortexui.yml`:"
        yield "detail", code(f"test_accounts: {json.dumps(accounts)}")


def _tool_lines(review: Review) -> Iterator[Line]:
    if rows := row_wording.tool_rows(review):
        yield "heading", "What changes for each tool"
        yield "columns", CELLS.join(["Tool", "What changes", "Seen in"])
    for row in rows[:MOST_TOOL_ROWS]:
        seen = wording.count(row.jobs, "recorded job") if row.jobs else "examples"
        yield "row", CELLS.join([wording.quoted(row.tools, 3), "; ".join(row.changes), seen])
    if tools := sum(len(row.tools) for row in rows[MOST_TOOL_ROWS:]):
        yield "row", CELLS.join([wording.count(tools, "more tool"), "see the groups below", "…"])


def review_lines(
    review: Review, with_folded: bool = False, *, before: Places | None = None, remarks: Iterable[str] = ()
) -> Iterator[Line]:
    """What is gone has its place on the old side."""
    yield from _verdict_lines(review)
    yield from (("item", remark) for remark in remarks)
    yield from _row_lines(review)
    yield from _tool_lines(review)
    yield from _group_lines(review, before)
    yield from _config_lines(review, before)
    new = [*review.new_findings, *review.new_folded_findings]
    fixed = [*review.mended_findings, *review.mended_folded_findings]
    for title, findings, places in (("New findings", new, None), ("Fixed findings", fixed, before)):
        if findings:
            yield "heading", title
            yield from ((kind, placed(text, places)) for kind, text in finding_lines(findings, with_folded))


def _at(change: ConfigChange, before: Places | None) -> str:
    return placed(wording.at(change), before if change.action == "removed" else None)


def _verdict_lines(review: Review) -> Iterator[Line]:
    yield "title", review.verdict
    yield "item", f"Decided by {tpv_wording.both(review)}"
    yield from (("item", line) for line in usage_wording.of_review(review.tally.used))
    yield from (("item", line) for line in review_wording.caveats(review))
    for result in review.expectations:
        if result.failures:
            title = wording.job_title(result.expected.job)
            found = "cannot be checked" if result.undecided else "fails"
            yield "item", f"The pinned trace of {title} {found}. {' '.join(result.failures)}"


def _group_lines(review: Review, before: Places | None) -> Iterator[Line]:
    changes = {change.number: change for change in review.config}
    for _, group in review.tally.worst_first[:MOST_GROUPS]:
        yield "heading", review_wording.group_heading(group)
        for number in group.causes[:MOST_CAUSES]:
            yield "item", review_wording.change_sentence(changes[number]) + _at(changes[number], before)
        if len(group.causes) > 1:
            yield "detail", review_wording.how_causes_are_known(group)
        example = group.example
        yield "item", f"For example {review_wording.example_title(example)}: {review_wording.job_change(example)}"
        yield from (("detail", line) for line in group.why)
    left_out = len(review.tally.causes) - MOST_GROUPS
    if left_out > 0:
        yield "heading", f"{wording.count(left_out, 'smaller group')} not shown"


def _config_lines(review: Review, before: Places | None) -> Iterator[Line]:
    if changes := review.telling_changes:
        yield "heading", f"Merged config: {wording.count(len(changes), 'change')}"
    untried = {shortfall.change for shortfall in review.untried}
    for change in changes:
        heirs = f", inherited by {len(change.heirs):,}" if change.heirs and change.action != "reordered" else ""
        unused = ". Not fully tried" if change.number in untried else ""
        yield "item", f"{review_wording.change_sentence(change)}{_at(change, before)}{heirs}{unused}"
    if idle := review.idle_changes_in_tpv:
        yield "heading", "Changes in TPV that no job showed"
        yield from (("item", review_wording.change_sentence(change)) for change in idle)
