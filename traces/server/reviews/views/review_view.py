"""Arranges a review for its pages."""

from typing import Any

from traces.documents.changes import FileDiff
from traces.documents.loads import Load
from traces.review import review_wording, row_wording, verdicts
from traces.review.documents import Count, Review
from traces.server.reviews.views import diff_lines
from traces.server.web import charts
from traces.sizing import usage_wording
from traces.text import marks

TOOL_ROWS = 12


class ReviewView:
    def __init__(self, review: Review) -> None:
        tally = review.tally
        self.review = review
        self.tone = verdicts.tone(review)
        self.caveats = review_wording.caveats(review)
        self.has_findings = all(side.has_adapter for side in (review.tpv_before, review.tpv_after) if side)
        self.usage = list(usage_wording.of_review(tally.used))
        used = tally.used
        self.plotted = list(
            dict.fromkeys(tool for tools in (used.too_small, used.resized) for tool, _ in tools.most_common())
        )
        self.headline, _, self.rest = review.verdict.partition(marks.BETWEEN_PARTS)
        self.broken_tools = review_wording.broken_tools(review)
        self.worth_skipping = verdicts.worth_skipping(tally)
        self.failed = [result for result in review.expectations if result.failures]
        self.counted: Count = tally.recorded
        changed_tools = [group for group in review.rows if not group.accounts]
        self.grids = list(row_wording.grids(review, changed_tools[:TOOL_ROWS]))
        self.more_grids = list(row_wording.grids(review, changed_tools[TOOL_ROWS:]))
        self.more_changed_tools = changed_tools[TOOL_ROWS:]
        self.of_accounts = [row_wording.of_accounts(group) for group in review.rows if group.accounts]
        self.accounts_to_list = row_wording.broken_accounts(review.rows)
        rows = row_wording.tool_rows(review)
        self.tool_rows = rows[:TOOL_ROWS]
        self.more_tool_rows = rows[TOOL_ROWS:]
        self.untried = {untried.change for untried in review.untried}
        self.added = sum(file.added for file in review.files)
        self.removed = sum(file.removed for file in review.files)

    @property
    def groups(self) -> list[dict[str, Any]]:
        changes = {change.number: change for change in self.review.config}
        return [
            {
                "key": key,
                "group": group,
                "example": review_wording.example_title(group.example),
                "causes": [changes[number] for number in group.causes],
                "open": place < 3 or group.effect in ("broken", "too_small"),
            }
            for place, (key, group) in enumerate(self.review.tally.worst_first)
        ]

    @property
    def chart(self) -> charts.FlowChart | None:
        return charts.flow_chart(self.counted.flows)

    @property
    def loads(self) -> list[dict[str, Any]]:
        rows = []
        for name in sorted(self.counted.before | self.counted.after):
            before, after = (side.get(name, Load()) for side in (self.counted.before, self.counted.after))
            cells = [[round(getattr(side, load), 1) for side in (before, after)] for load in ("jobs", "cores", "mem")]
            if any(was != now for was, now in cells):
                rows.append({"name": name, "cells": cells})
        return rows

    @property
    def by_group(self) -> list[dict[str, Any]]:
        shifts = sorted(self.counted.groups.items(), key=lambda item: -item[1].lost.total())
        return [
            {"name": name, "lost": shift.lost.most_common(), "gained": shift.gained.most_common()}
            for name, shift in shifts
        ]

    @property
    def files(self) -> list[tuple[FileDiff, list[diff_lines.DiffLine]]]:
        groups = self.groups
        return [(file, diff_lines.with_effects(file, groups)) for file in self.review.files]
