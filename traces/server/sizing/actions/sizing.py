"""A site's sizing: the one to show, and the draft that suggestions become."""

import hashlib
from collections.abc import Collection
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from traces.documents.base import bad_input
from traces.documents.job import tool_name
from traces.lint.site_findings import checks_digest
from traces.server import audit, sites
from traces.server.configs.actions import contents, drafts, findings
from traces.server.jobs.actions import usage
from traces.server.models import JobUsage, Revision, Run, Site, StoredJob, StoredSizing
from traces.server.runs import runs
from traces.sizing import peaks, suggestion_wording
from traces.sizing.plotting import Sample
from traces.sizing.writing import SizeWriter
from traces.text import wording
from traces.workflows import sizing as steps

# Someone may be waiting for it, but a review matters more.
PRIORITY = -2
# On a connected site jobs end all the time. They outdate a sizing only once it is this old.
KEPT_FOR = timedelta(hours=6)


def _basis(site: Site) -> str | None:
    """Return a digest of all that outdates a sizing at once, or None if there is nothing to size."""
    rows = usage.rows_of(site)
    if not (site.current and rows.exists()):
        return None
    imported = rows.filter(source__isnull=False).aggregate(Count("id"), Max("id"))
    settings = (site.skip_rules, site.foreign_files, site.own_files, site.may_fail, site.test_accounts)
    basis = (*imported.values(), site.current.pk, settings)
    return hashlib.sha256(repr((basis, checks_digest())).encode()).hexdigest()


def ended_since(row: StoredSizing) -> QuerySet[JobUsage]:
    return JobUsage.objects.filter(site=row.site_id, source=None, pk__gt=row.newest_usage)


def to_show(site: Site, *, again: bool = False) -> tuple[StoredSizing | None, StoredSizing | None]:
    """Return the last that is done, and a newer one that is not. One that is out of date gets a new one."""
    basis = _basis(site)
    if not basis:
        site.sizings.all().delete()
        return None, None
    sizings = site.sizings.select_related("run", "revision").order_by("-id")
    newest = sizings.first()
    if not newest or (newest.run.has_ended and (newest.basis != basis or again or _is_old(newest))):
        newest = _request(site, basis)
    if newest.run.is_done:
        return newest, None
    return sizings.filter(run__state=Run.Status.DONE).first(), newest


def _is_old(row: StoredSizing) -> bool:
    return row.created_at < timezone.now() - KEPT_FOR and ended_since(row).exists()


@transaction.atomic
def _request(site: Site, basis: str) -> StoredSizing:
    sites.locked(site)
    if waiting := site.sizings.filter(run__state__in=Run.UNFINISHED).first():
        return waiting
    assert site.current
    run = runs.enqueue("sizing", priority=PRIORITY)
    newest = JobUsage.objects.aggregate(newest=Max("id"))["newest"]
    return StoredSizing.objects.create(site=site, revision=site.current, basis=basis, newest_usage=newest, run=run)


@transaction.atomic
def set_share(site: Site, may_fail: float | None, *, by: str) -> None:
    """Set the share of first tries that may fail. None leaves it to the default."""
    if may_fail != site.may_fail:
        site.may_fail = may_fail
        site.save(update_fields=["may_fail"])
        for row in site.sizings.filter(run__state__in=Run.UNFINISHED):
            runs.cancel(row.run, by=by)
        share = suggestion_wording.percent(may_fail) if may_fail else "the default"
        audit.record(by, "set", f"the share of first tries that may fail to {share}", site)


def example_of(site: Site, tool: str) -> StoredJob | None:
    """Return the tool's newest job that TPV routed."""
    newest = usage.rows_of(site).filter(tool=tool).order_by("-id").values_list("job", flat=True)[:100]
    return site.recorded_jobs.filter(pk__in=list(newest)).order_by("-time", "-id").first()


def samples_of(site: Site, tool: str, shared_peaks: Collection[float]) -> dict[str, list[Sample]]:
    """Return what the tool's jobs used, by resource."""
    memory, cores = [], []
    for measure in usage.of_tool(site, tool):
        kind: str = peaks.kind_of(measure, shared_peaks)
        kind = kind if kind in ("ok", "killed", "failed") else "doubtful"
        peak = measure.granted_mem_gb if kind == "killed" and measure.mem_gb is None else measure.mem_gb
        if peak is not None:
            memory.append(Sample(measure.size_gb, peak, kind, job=measure.job_id))
        if measure.cpu_s is not None and measure.runtime_s:
            cores.append(Sample(measure.size_gb, measure.cpu_s / measure.runtime_s, kind, job=measure.job_id))
    return {"mem": memory, "cores": cores} if cores else {"mem": memory}


def _writer(revision: Revision) -> SizeWriter:
    config, files = contents.whole_config(revision), contents.config_files(revision)
    return SizeWriter(config, files, contents.uploads(revision), findings.foreign_files(revision))


def editor(revision: Revision) -> steps.Editor:
    assemble = partial(contents.assembled, revision, fetched=contents.remote_texts(revision))
    return steps.Editor(_writer(revision), contents.uploads(revision), assemble)


def draft(row: StoredSizing, names: Collection[str], *, by: str) -> Revision:
    tools = [tool for tool in row.document.tools if tool.tool in names and tool.suggestion]
    if not names:
        raise bad_input("Choose at least one tool.")
    if lacking := set(names) - {tool.tool for tool in tools}:
        raise bad_input(f"There is no suggestion for {wording.listed(map(tool_name, sorted(lacking)), 3)}.")
    texts = _writer(row.revision).texts_with(tools)
    if obstacle := next((tool.obstacle for tool in tools if tool.obstacle), None):
        raise bad_input(obstacle)
    sized = wording.listed((tool_name(tool.tool) for tool in tools), 3)
    return drafts.draft(row.revision, texts, by=by, message=f"Size {sized} by what jobs used")
