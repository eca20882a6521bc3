from collections.abc import Iterator

from traces.documents.job import tool_name
from traces.sizing import suggestion_wording as words
from traces.sizing.documents import Sizing, Suggestion, ToolSizing
from traces.sizing.usage_wording import gb
from traces.sizing.writing import lines_for_reruns
from traces.text.marks import code
from traces.text.outline import CELLS, Line, as_lines
from traces.text.wording import count, listed, number, quoted

MOST_SHORT_JOBS = 5


def sizing_lines(sizing: Sizing) -> Iterator[Line]:
    yield "title", f"{count(sizing.jobs, 'job')} of {count(len(sizing.tools), 'tool')}, with TPV {sizing.tpv_version}"
    if sizing.skipped_rules:
        yield "item", f"Skipped and treated as not matched: {quoted(sizing.skipped_rules)}."
    for tool in sizing.tools:
        yield "heading", f"{code(tool_name(tool.tool))}: {' · '.join(_figures(tool))}"
        if tool.suggestion:
            yield from _suggestion(tool, tool.suggestion)
        if tool.withheld:
            yield "item", words.withheld(tool)
        yield from as_lines("item", words.doubts(tool))
    if tool_without := next((tool for tool in sizing.tools if tool.suggestion and tool.reruns.get_more is False), None):
        name = code(tool_name(tool_without.tool))
        advice = "with twice the memory, add this to its entry, after its rules"
        yield "heading", f"To rerun killed jobs of {name} {advice}:"
        yield from as_lines("detail", lines_for_reruns(tool_without))
        yield "item", "First tries get what they did. A rerun that asks for more than any destination takes fails."


def _suggestion(tool: ToolSizing, suggestion: Suggestion) -> Iterator[Line]:
    yield "grid", CELLS.join(["When", "A guess" if suggestion.basis == "guess" else "Suggested"])
    yield from (("row", CELLS.join([words.sizes(band), words.amounts(band)])) for band in suggestion.bands)
    if trade := suggestion.trade:
        yield "grid", CELLS.join([f"On {count(trade.jobs, 'later job')}", "Today", "Fitted to the earlier ones"])
        yield from (("row", CELLS.join(row)) for row in words.trade_rows(trade))
    if suggestion.file:
        yield "item", f"In {code(suggestion.file)}:"
        yield from as_lines("detail", suggestion.edit)
    yield from as_lines("item", [*words.risks(suggestion), *words.reasons(tool)])
    if short := suggestion.checked.short[:MOST_SHORT_JOBS]:
        jobs = listed(
            f"{job.id or 'one'} ({'killed' if job.was_killed else f'peak {gb(job.peak_gb or 0)} GB'}, "
            f"gets {gb(job.after_gb)})"
            for job in short
        )
        among = ", among them" if suggestion.checked.too_small > len(short) else ":"
        yield "item", f"{count(suggestion.checked.too_small, 'job')} would run out of memory{among} {jobs}."


def _figures(tool: ToolSizing) -> Iterator[str]:
    yield count(tool.jobs, "job")
    if tool.mem_gb:
        yield f"gets {words.requested(tool)} GB"
    if tool.peak_gb is not None and tool.usual_gb is not None:
        yield f"median peak {gb(tool.usual_gb)} GB, highest {gb(tool.peak_gb)}"
    if tool.unused_gb_hours:
        yield f"{gb(tool.unused_gb_hours)} GB-hours never used"
    if tool.cores is not None and tool.cores_used is not None:
        yield f"uses {number(round(tool.cores_used, 1))} of {number(round(tool.cores, 1))} cores"
