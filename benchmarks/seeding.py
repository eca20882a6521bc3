"""Multiplies a site's replayed jobs in PostgreSQL, since to import and replay two million takes most of an hour.

Run as `python -m benchmarks.seeding TOTAL MEASURED`, with the server's settings.
"""

import os
import sys
import zlib

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "vortexui.settings"
django.setup()

from django.db import connection, transaction
from django.utils import timezone

from traces.server.jobs.actions import placements, replaying
from traces.server.models import JobUsage, Recorder, Replay, ReplayedSpan, Run, Site, StoredJob

SEED = replaying.SPAN - 1  # the jobs that were really imported, which fill the first span
_KEPT = [field.attname for field in StoredJob._meta.fields if field.name not in ("id", "galaxy_id", "packed")]


def copy_jobs(spans: range) -> None:
    seeds = list(StoredJob.objects.filter(pk__lte=SEED).values_list("pk", "galaxy_id", "packed", *_KEPT))
    texts = [zlib.decompress(packed) for _, _, packed, *_ in seeds]
    statement = f"COPY traces_job (id, galaxy_id, packed, {', '.join(_KEPT)}) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        for span in spans:
            for (pk, name, _, *kept), text in zip(seeds, texts, strict=True):
                number = pk + span * replaying.SPAN
                own = text.replace(f'"id":"{name}"'.encode(), f'"id":"{number}"'.encode(), 1)
                copy.write_row((number, str(number), zlib.compress(own), *kept))


def copy_results(replay: Replay, spans: range) -> None:
    columns = 'replay_id, outcome, destination, tool, "group", agreement, edition, candidates'
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO traces_replayedjob (job_id, {columns}) SELECT job_id + span * %s, {columns} "
            "FROM generate_series(%s, %s) span, traces_replayedjob WHERE job_id <= %s AND replay_id = %s",
            [replaying.SPAN, spans.start, spans.stop - 1, SEED, replay.holder_id],
        )
    states = replaying.ReplayJobs(replay).states()
    packed = replay.spans.get(number=0).packed
    ReplayedSpan.objects.bulk_create(
        ReplayedSpan(
            replay_id=replay.holder_id,
            number=span,
            last_job=span * replaying.SPAN + SEED,
            state=states[span],
            packed=packed,
        )
        for span in spans
    )


def copy_usage(measured: int) -> None:
    """A third of them are one tool's."""
    columns = "site_id, named_tool, size_gb, runtime_s, cpu_s, out_of_memory, state"
    first = JobUsage.objects.order_by("id").values_list("tool", flat=True)[0]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO traces_jobusage (job_id, tool, mem_gb, {columns}) "
            f"SELECT job_id + span * %s, CASE span %% 3 WHEN 0 THEN %s ELSE tool END, mem_gb * random(), {columns} "
            "FROM generate_series(1, %s) span, traces_jobusage",
            [replaying.SPAN, first, measured // SEED],
        )


def main(total: int, measured: int) -> None:
    site = Site.objects.get()
    Recorder.objects.get_or_create(site=site, defaults={"heard_at": timezone.now()})  # so that Home has its chart
    replay = site.replays.filter(revision=site.current, run__state=Run.Status.DONE).latest("pk")
    spans = range(StoredJob.objects.latest("pk").pk // replaying.SPAN + 1, total // replaying.SPAN + 1)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # without a check of each foreign key
        copy_jobs(spans)
        copy_results(replay, spans)
        if measured:
            copy_usage(measured)
        cursor.execute("SELECT setval(pg_get_serial_sequence('traces_job', 'id'), max(id)) FROM traces_job")
        site.day_counts.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    placements.count_past_days(site)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
