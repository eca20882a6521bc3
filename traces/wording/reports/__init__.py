"""Traces, reviews and findings as plain text or Markdown. One outline serves both."""

from traces.wording.reports.findings import finding_lines
from traces.wording.reports.outline import MAX_COMMENT, Line, as_markdown, as_text
from traces.wording.reports.reviews import review_lines
from traces.wording.reports.traces import trace_lines

__all__ = ["MAX_COMMENT", "Line", "as_markdown", "as_text", "finding_lines", "review_lines", "trace_lines"]
