from collections.abc import Iterator

from traces.documents.job import tool_name
from traces.sizing import usage_wording
from traces.sizing.documents import Sizing, ToolSizing
from traces.sizing.usage_wording import gb
from traces.sizing.writing import rule_lines
from traces.text.marks import code
from traces.text.outline import Line
from traces.text.wording import count, number, quoted


def sizing_lines(sizing: Sizing) -> Iterator[Line]:
    yield "title", f"{count(sizing.jobs, 'job')} of {count(len(sizing.tools), 'tool')}, with TPV {sizing.tpv_version}"
    if sizing.skipped_rules:
        yield "item", f"Skipped and treated as not matched: {quoted(sizing.skipped_rules)}."
    for tool in sizing.tools:
        yield "heading", f"{code(tool_name(tool.tool))}: {' · '.join(_figures(tool))}"
        yield from (("item", line) for line in usage_wording.doubts(tool))
        if tool.suggestion:
            where = f" in {code(tool.suggestion.file)}" if tool.suggestion.file else ""
            yield "item", f"Suggested, as the last of its rules{where}:"
            yield from (("detail", line) for line in rule_lines(tool))
            yield from (("item", line) for line in usage_wording.risks(tool.suggestion))
            yield from (("item", line) for line in usage_wording.of_suggestion(tool))
        if tool.withheld:
            yield "item", usage_wording.withheld(tool)


def _figures(tool: ToolSizing) -> Iterator[str]:
    yield count(tool.jobs, "job")
    if tool.mem_gb:
        yield f"gets {usage_wording.requested(tool)} GB"
    if tool.peak_gb is not None:
        yield f"highest peak {gb(tool.peak_gb)} GB"
    if tool.unused_gb_hours:
        yield f"{gb(tool.unused_gb_hours)} GB-hours never used"
    if tool.cores is not None and tool.cores_used is not None:
        yield f"uses {number(round(tool.cores_used, 1))} of {number(round(tool.cores, 1))} cores"
