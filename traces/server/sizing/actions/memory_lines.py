"""The lines in a tool's plot, which TPV works out in a worker."""

import hashlib

from django.db import transaction

from traces.server.configs.actions import contents
from traces.server.models import Revision, Run, StoredJob, StoredLines, pack
from traces.server.runs import runs
from traces.workflows import sizing


@transaction.atomic
def lines_for(revision: Revision, job: StoredJob, sizes: list[float]) -> StoredLines:
    key = hashlib.sha256(repr((sizes, revision.site.skip_rules, job.edition)).encode()).hexdigest()
    known = StoredLines.objects.filter(revision=revision, job=job, key=key).select_related("run").first()
    if known:
        return known
    run = runs.enqueue("lines", Run.Queue.QUICK, priority=-1)
    return StoredLines.objects.create(revision=revision, job=job, key=key, sizes=sizes, run=run)


def work_out(run: Run) -> runs.Step:
    if not (row := StoredLines.objects.filter(run=run).first()):
        return runs.Step()
    lines = sizing.plotted_lines(
        contents.engine(row.revision), row.job.document.job, row.sizes, row.revision.site.skip_rules
    )
    return runs.Step(lambda: StoredLines.objects.filter(pk=row.pk).update(packed=pack(lines)))
