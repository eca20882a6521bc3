"""A site's sizing. Its run has two rounds of parts: one measures the jobs, and one checks the suggestions on them."""

import hashlib
from functools import lru_cache

from django.db import transaction
from django.db.models import Count, Max

from traces.documents.base import Document, bad_input
from traces.documents.files import ImportOptions
from traces.documents.job import Job, tool_name
from traces.documents.sizing import Checked, Formula, Sizing, ToolSizing
from traces.engine.client import Engine
from traces.models import Revision, Run, Site, StoredJob, StoredSizing, pack, unpack
from traces.services import contents, drafts, findings, revisions, runs, sites, usage
from traces.workflows import importing, parallel
from traces.workflows import sizing as steps

# Someone may be waiting for it, but a review matters more.
PRIORITY = -2


class _Chunk(Document):
    jobs: list[int]


class _Suggested(Document):
    sizing: Sizing
    texts: dict[str, str]  # of the uploads, with all suggestions written into them


class _Checks(Document):
    tools: dict[str, Checked]


def _basis(site: Site) -> str | None:
    """None if there is nothing to size."""
    rows = usage.rows_of(site).aggregate(Count("id"), Max("id"))
    if not (site.current and rows["id__count"]):
        return None
    basis = (*rows.values(), site.current.pk, site.skip_rules, site.foreign_files, site.own_files)
    return hashlib.sha256(repr(basis).encode()).hexdigest()


def to_show(site: Site, *, again: bool = False) -> tuple[StoredSizing | None, StoredSizing | None]:
    """The last that is done, and a newer one that is not. One that is out of date gets a new one."""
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


def _row(run: Run) -> StoredSizing:
    if not (row := StoredSizing.objects.filter(run=run.parent_id or run.pk).first()):
        raise bad_input("What it was about has been deleted.")
    return row


def _chunks(site: Site, tools: list[str] | None = None) -> list[_Chunk]:
    """Oldest first."""
    rows = usage.rows_of(site) if tools is None else usage.rows_of(site).filter(tool__in=tools)
    jobs = site.recorded_jobs.filter(pk__in=rows.values("job")).order_by("time", "id")
    return [_Chunk(jobs=chunk) for chunk in parallel.chunks(jobs.values_list("id", flat=True), steps.CHUNK)]


def plan(run: Run) -> runs.Step:
    return runs.Step(parts=_chunks(_row(run).site))


def work_on_part(run: Run) -> runs.Step:
    assert run.parent
    row = _row(run)
    stored = StoredJob.objects.filter(pk__in=unpack(_Chunk, run.arguments).jobs).order_by("time", "id")
    jobs = [job for job in usage.jobs_with_usage(row.site, stored) if job.usage]
    engine = contents.engine(row.revision)
    if not run.parent.result:
        return runs.Step(result=steps.measure(engine, jobs, row.site.skip_rules))
    after, formulas = _with_suggestions(row.revision, bytes(run.parent.result))
    return runs.Step(result=_Checks(tools=steps.check(engine, after, formulas, jobs, row.site.skip_rules)))


@lru_cache(maxsize=1)
def _assembled(revision: Revision, packed: bytes) -> tuple[importing.Imported, dict[str, Formula]]:
    suggested = unpack(_Suggested, packed)
    uploads = [upload.edited(suggested.texts.get(upload.name, upload.text)) for upload in contents.uploads(revision)]
    fetched = {file.url: file.text for file in contents.all_files(revision)}
    imported = importing.assemble(uploads, ImportOptions(**revision.options), lambda url: fetched.get(url, "{}"))
    imported.tpv = revision.decider
    return imported, steps.to_check(suggested.sizing)


def _with_suggestions(revision: Revision, packed: bytes) -> tuple[Engine, dict[str, Formula]]:
    imported, formulas = _assembled(revision, packed)
    return contents.kept_engine((revision.pk, hashlib.sha256(packed).digest()), imported.engine), formulas


def go_on(run: Run) -> runs.Step:
    row = _row(run)
    results = run.parts.order_by("id").values_list("result", flat=True).iterator()
    if not run.result:
        measured = steps.Measured()
        for result in results:
            measured.merge(unpack(steps.Measured, result))
        suggested = _suggested(row, measured)
        parts = _chunks(row.site, list(steps.to_check(suggested.sizing)))
        return runs.Step(lambda: run.parts.all().delete(), result=suggested, parts=parts)
    sizing = unpack(_Suggested, run.result).sizing
    steps.conclude(sizing, (unpack(_Checks, result).tools for result in results))

    def store() -> None:
        StoredSizing.objects.filter(pk=row.pk).update(packed=pack(sizing))
        row.site.sizings.filter(pk__lt=row.pk).delete()

    return runs.Step(store)


def example_of(site: Site, tool: str) -> StoredJob | None:
    """Its newest job that TPV routed."""
    newest = usage.rows_of(site).filter(tool=tool).order_by("-id").values_list("job", flat=True)[:100]
    return site.recorded_jobs.filter(pk__in=list(newest)).order_by("-time", "-id").first()


def _suggested(row: StoredSizing, measured: steps.Measured) -> _Suggested:
    def example(tool: str) -> Job:
        if not (job := example_of(row.site, tool)):
            raise bad_input("Some jobs were deleted meanwhile.")
        return job.document.job

    sizing = steps.suggest(contents.engine(row.revision), measured, example, row.site.skip_rules)
    return _Suggested(sizing=sizing, texts=_written(row.revision, sizing.tools))


def _written(revision: Revision, tools: list[ToolSizing]) -> dict[str, str]:
    foreign = [name for name, reason in findings.owners(revision).items() if reason]
    config = contents.whole_config(revision)
    files = contents.config_files(revision)
    return steps.written(config, files, revisions.uploads_as_saved(revision), foreign, tools)


def draft(row: StoredSizing, name: str, *, by: str) -> Revision:
    tool = next((tool for tool in row.document.tools if tool.tool == name and tool.suggestion), None)
    if not tool:
        raise bad_input("There is no suggestion for that tool any more.")
    texts = _written(row.revision, [tool])
    if tool.obstacle:
        raise bad_input(tool.obstacle)
    return drafts.draft(row.revision, texts, by=by, message=f"Size {tool_name(name)} by what its jobs used")
