"""A worker's side of sizing. One round of parts measures the jobs, and one checks the suggestions on them."""

import hashlib
from functools import lru_cache

from traces.documents.base import Document, bad_input
from traces.documents.files import ImportOptions
from traces.documents.job import Job
from traces.engine import parallel
from traces.engine.client import Engine
from traces.server.configs.actions import contents
from traces.server.jobs.actions import usage
from traces.server.models import Revision, Run, Site, StoredJob, StoredSizing, pack, unpack
from traces.server.runs import runs
from traces.server.sizing.actions import sizing
from traces.sizing.documents import Checked, Formula, Sizing
from traces.workflows import importing
from traces.workflows import sizing as steps


class _Chunk(Document):
    jobs: list[int]


class _Suggested(Document):
    sizing: Sizing
    texts: dict[str, str]  # of the uploads, with all suggestions written into them


class _Checks(Document):
    tools: dict[str, Checked]


def _row(run: Run) -> StoredSizing:
    if not (row := StoredSizing.objects.filter(run=run.parent_id or run.pk).first()):
        raise bad_input("What it was about has been deleted.")
    return row


def _chunks(site: Site, tools: list[str] | None = None) -> list[_Chunk]:
    """Yield the jobs, oldest first."""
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
    concluded = unpack(_Suggested, run.result).sizing
    steps.conclude(concluded, (unpack(_Checks, result).tools for result in results))

    def store() -> None:
        StoredSizing.objects.filter(pk=row.pk).update(packed=pack(concluded))
        row.site.sizings.filter(pk__lt=row.pk).delete()

    return runs.Step(store)


def _suggested(row: StoredSizing, measured: steps.Measured) -> _Suggested:
    def example(tool: str) -> Job:
        if not (job := sizing.example_of(row.site, tool)):
            raise bad_input("Some jobs were deleted meanwhile.")
        return job.document.job

    found = steps.suggest(contents.engine(row.revision), measured, example, row.site.skip_rules)
    return _Suggested(sizing=found, texts=sizing.written(row.revision, found.tools))
