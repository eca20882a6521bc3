"""A copy of a sizing for a link, which stays as it is when the sizing is worked out anew."""

from traces.documents.base import bad_input
from traces.server.configs.actions import audience
from traces.server.models import SizingSnapshot, StoredSizing, pack
from traces.server.sizing.actions import sizing
from traces.sizing import plotting
from traces.sizing.documents import SharedSizing


def of(row: StoredSizing, name: str = "") -> SizingSnapshot:
    """Return a copy of one tool's page, or without a name of the list. It is not saved, and it names no job."""
    if not row.run.is_done:
        raise bad_input("Only what is done can be shared.")
    with audience.lifted():
        whole = row.document
    tools = [tool.model_copy(deep=True) for tool in whole.tools if name in ("", tool.tool)]
    if not tools:
        raise bad_input("No job of that tool was measured.")
    for tool in tools:
        for job in tool.suggestion.checked.short if tool.suggestion else ():
            job.id = None
    plots = plotting.plots(sizing.samples_of(row.site, name, set(whole.shared_peaks)), {}) if name else {}
    points = {resource: [dot.sample[:4] for dot in plot.dots] for resource, plot in plots.items()}
    shared = SharedSizing(sizing=whole.with_tools(tools), points=points)
    return SizingSnapshot(site=row.site, revision=row.revision, tool=name, packed=pack(shared))
