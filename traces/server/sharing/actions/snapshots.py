"""Copies of pages for links, which stay as they are when the figures are worked out anew. They are not saved here."""

from traces.documents.base import bad_input
from traces.documents.job import Job, Tool, tool_family
from traces.server.configs.actions import audience
from traces.server.lookup.actions import entries
from traces.server.models import Run, Snapshot, StoredSizing, StoredTable, pack
from traces.server.models.shares import SharedPage, SharedTool
from traces.server.sizing.actions import sizing
from traces.sizing import plotting


def of_sizing(row: StoredSizing, name: str = "") -> Snapshot:
    """Copy one tool's figures, or without a name the list."""
    if not row.run.is_done:
        raise bad_input("Only what is done can be shared.")
    if not (page := _sized(row, name)).sizing:
        raise bad_input("No job of that tool was measured.")
    return Snapshot(site=row.site, revision=row.revision, tool=name, packed=pack(page))


def _sized(row: StoredSizing, name: str) -> SharedPage:
    with audience.lifted():
        whole = row.document
    if not (tools := [tool.model_copy(deep=True) for tool in whole.tools if name in ("", tool.tool)]):
        return SharedPage()
    for tool in tools:
        for job in tool.suggestion.checked.short if tool.suggestion else ():
            job.id = None
    plots = plotting.plots(sizing.samples_of(row.site, name, set(whole.shared_peaks)), {}) if name else {}
    points = {resource: [dot.sample[:4] for dot in plot.dots] for resource, plot in plots.items()}
    return SharedPage(sizing=whole.with_tools(tools), points=points)


def of_tool(stored: StoredTable) -> Snapshot:
    """Copy the page of the table's first tool, without the rows of named accounts and the jobs behind the others."""
    revision = stored.revision
    site = revision.site
    table = stored.of_tools.get(position=0).document
    tools = [*map(Tool.model_validate, stored.tools), *(row.example.tool for row in table.rows)]
    table.rows = [row.but(conditions=[], example=Job(tool=tools[0])) for row in table.rows if row.kind != "named"]
    family = tool_family(table.id)
    found = entries.Entries.of_tool(revision, table.id)
    sized = site.sizings.filter(revision=revision, run__state=Run.Status.DONE).last()
    page = _sized(sized, family) if sized else SharedPage()
    page.tool = SharedTool(
        table=table,
        skipped_rules=stored.skip_rules,
        entry=found.merged(),
        failures=[(job.time, words) for job, _, words in entries.failures(site, family)],
        commits=[(commit.time, str(commit)) for commit in found.commits()],
    )
    return Snapshot(site=site, revision=revision, tool=family, packed=pack(page))
