"""A site's sizing: the one to show, and the draft that a suggestion becomes."""

import hashlib

from django.db import transaction
from django.db.models import Count, Max

from traces.documents.base import bad_input
from traces.documents.job import tool_name
from traces.lint.site_findings import checks_digest
from traces.server import sites
from traces.server.configs.actions import contents, drafts, findings
from traces.server.jobs.actions import usage
from traces.server.models import Revision, Run, Site, StoredJob, StoredSizing
from traces.server.runs import runs
from traces.sizing.documents import ToolSizing
from traces.workflows import sizing as steps

# Someone may be waiting for it, but a review matters more.
PRIORITY = -2


def _basis(site: Site) -> str | None:
    """Return None if there is nothing to size."""
    rows = usage.rows_of(site).aggregate(Count("id"), Max("id"))
    if not (site.current and rows["id__count"]):
        return None
    basis = (*rows.values(), site.current.pk, site.skip_rules, site.foreign_files, site.own_files)
    return hashlib.sha256(repr((basis, checks_digest())).encode()).hexdigest()


def to_show(site: Site, *, again: bool = False) -> tuple[StoredSizing | None, StoredSizing | None]:
    """Return the last that is done, and a newer one that is not. One that is out of date gets a new one."""
    basis = _basis(site)
    if not basis:
        site.sizings.all().delete()
        return None, None
    sizings = site.sizings.select_related("run", "revision").order_by("-id")
    newest = sizings.first()
    if not newest or (newest.run.has_ended and (newest.basis != basis or again)):
        newest = _request(site, basis)
    if newest.run.is_done:
        return newest, None
    return sizings.filter(run__state=Run.Status.DONE).first(), newest


@transaction.atomic
def _request(site: Site, basis: str) -> StoredSizing:
    sites.locked(site)
    if waiting := site.sizings.filter(run__state__in=Run.UNFINISHED).first():
        return waiting
    assert site.current
    run = runs.enqueue("sizing", Run.Queue.BULK, priority=PRIORITY)
    return StoredSizing.objects.create(site=site, revision=site.current, basis=basis, run=run)


def example_of(site: Site, tool: str) -> StoredJob | None:
    """Return the tool's newest job that TPV routed."""
    newest = usage.rows_of(site).filter(tool=tool).order_by("-id").values_list("job", flat=True)[:100]
    return site.recorded_jobs.filter(pk__in=list(newest)).order_by("-time", "-id").first()


def written(revision: Revision, tools: list[ToolSizing]) -> dict[str, str]:
    foreign = [name for name, reason in findings.owners(revision).items() if reason]
    config = contents.whole_config(revision)
    files = contents.config_files(revision)
    return steps.written(config, files, contents.uploads(revision), foreign, tools)


def draft(row: StoredSizing, name: str, *, by: str) -> Revision:
    tool = next((tool for tool in row.document.tools if tool.tool == name and tool.suggestion), None)
    if not tool:
        raise bad_input("There is no suggestion for that tool any more.")
    texts = written(row.revision, [tool])
    if tool.obstacle:
        raise bad_input(tool.obstacle)
    return drafts.draft(row.revision, texts, by=by, message=f"Size {tool_name(name)} by what its jobs used")
