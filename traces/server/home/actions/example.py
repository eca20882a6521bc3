"""The made-up site that a first start loads: a few revisions, their deployments, recorded jobs and traces."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from traces.config.matching import sample_names
from traces.config.possible_ids import plain_job
from traces.documents.base import Problem
from traces.documents.decision import Decision
from traces.documents.files import ImportOptions, Upload
from traces.documents.job import Facts, Job, RecordedJob, Used, User, tool_name
from traces.documents.patterns import SAMPLE_VERSION
from traces.documents.records import Record, Update
from traces.engine.client import Engine
from traces.explain.access import GroupFacts
from traces.server.configs.actions import loading
from traces.server.explain.actions import access, traces
from traces.server.jobs.actions import jobs, replays
from traces.server.models import Deployment, Pin, Revision, Run, Site
from traces.server.recorder.actions import records
from traces.server.reviews.actions import reviews
from traces.server.runs import runs
from traces.sources.config import uploads
from traces.sources.jobs import records as record_lines
from traces.workflows import explaining, importing

FOLDER = Path(__file__).resolve().parents[3] / "example"
AUTHOR = "example"
JOBS_PER_DEPLOYMENT = 160
_SHED = "shed.example.org/repos"
# Each revision as edits to the files in FOLDER, which are the deployed one, and how many days ago it came.
_HISTORY = [
    ("First import", 45, [("    cores: 12\n", ""), ("max_accepted_mem: 62", "max_accepted_mem: 31")]),
    ("More memory on pulsar-north", 30, [("    cores: 12\n", "")]),
    ("Give call_variants 12 cores", 15, []),
    (
        "Shrink the high-memory nodes",
        0,
        [("max_accepted_mem: 750", "max_accepted_mem: 250"), ("- disk-fast", "- fast-disk")],
    ),
]
_SIZED = [f"{_SHED}/mapping/{name}/{name}/{SAMPLE_VERSION}" for name in ("splice_align", "long_align")]
_TRACES = [
    plain_job(f"{_SHED}/mapping/quick_align/quick_align/2.4", 6),
    plain_job(f"{_SHED}/assembly/assemble_genome/assemble_genome/3.1", 25),
    plain_job(f"{_SHED}/imaging/stitch_tiles/stitch_tiles/1.2", 3),
    plain_job(f"{_SHED}/assembly/assemble_transcripts/assemble_transcripts/2.0", 180),
    plain_job(f"{_SHED}/cells/cluster_cells/cluster_cells/1.9", 55),
    plain_job(f"{_SHED}/microbes/classify_reads/classify_reads/2.1", 2),
    plain_job(f"{_SHED}/mapping/long_align/long_align/2.2", 12).but(
        user=User(roles=["ocean-lab"]), facts=Facts(context={"allocation_left": 0})
    ),
]


@transaction.atomic
def request_example() -> None:
    if Site.objects.get_or_create(slug="example", defaults={"name": "Example", "made_up": True})[1]:
        runs.enqueue("example")


def _uploads(edits: list[tuple[str, str]]) -> list[Upload]:
    files = uploads.from_paths([FOLDER])
    for old, new in edits:
        (file,) = (upload for upload in files if old in upload.text and upload.name != "community.yml")
        file.text = file.text.replace(old, new)
    return files


def _made_up_jobs(engine: Engine, start: datetime, first_id: int) -> Iterator[RecordedJob]:
    dice = random.Random(first_id)
    tools = [name for name in sample_names(engine.config, "tools") if "polish" not in name]
    described = []
    for number in range(first_id, first_id + JOBS_PER_DEPLOYMENT):
        tool = dice.choice(tools + [name for name in tools if "_align" in name or "assemble" in name] * 2 + _SIZED * 6)
        person = dice.randrange(40)
        roles = [["ocean-lab"], ["forest-lab"], ["training-genomics"], [], [], []][person % 6]
        user = User(id=person, email=f"user{person}@example.org", roles=roles) if person else None
        job = plain_job(tool, round(dice.lognormvariate(1, 1.6), 2)).but(id=str(number), user=user, seed=number)
        described.append(job.but(params={"database": "standard"}) if "classify" in tool and number % 3 else job)
    # Production rolled other dice, and now and then resubmitted a job.
    ran: list[Job] = [job.but(seed=job.seed + 10**6) for job in described]
    for place, (job, decision) in enumerate(zip(described, list(engine.decide(ran)), strict=True)):
        destination = "high-memory" if place % 40 == 7 and decision.destination else decision.destination
        job.usage = _made_up_usage(job, decision, dice)
        yield RecordedJob(
            job=job, time=start + timedelta(days=15) * (place + 0.5) / JOBS_PER_DEPLOYMENT, destination=destination
        )


def _made_up_usage(job: Job, decision: Decision, dice: random.Random) -> Used | None:
    """`splice_align` asks for far too much, and `long_align` for too little on large inputs."""
    if decision.outcome != "scheduled":
        return None
    granted = decision.amount("mem")
    needs = {"splice_align": 5 + 0.04 * job.size_gb, "long_align": 9 + 1.1 * job.size_gb}
    peak = needs.get(tool_name(job.tool.id), 0.72 * granted) * dice.uniform(0.8, 1.1)
    runtime = dice.uniform(0.7, 1.3) * (600 + 120 * job.size_gb)
    return Used(
        mem_gb=min(peak, granted),
        runtime_s=round(runtime),
        cpu_s=round(runtime * decision.amount("cores") * dice.uniform(0.45, 0.9)),
        out_of_memory=peak > granted,
        state="error" if peak > granted else "ok",
        granted_mem_gb=granted,
        granted_cores=decision.amount("cores"),
    )


def _records(now: datetime) -> list[record_lines.Line | Problem]:
    """The real recorder made them. They are moved in time, so that the last has just come."""
    with (FOLDER / "records.jsonl").open("rb") as file:
        lines = list(record_lines.read("records.jsonl", file))
    later = now - max(line.last for line in lines if isinstance(line, Update))
    for line in lines:
        if isinstance(line, Record):
            line.time += later
            line.loaded_at += later
        elif isinstance(line, Update):
            line.last += later
    return lines


def build(run: Run) -> runs.Step:
    now = timezone.now()
    versions = []
    recorded: list[RecordedJob] = []
    for message, days, edits in _HISTORY:
        files = _uploads(edits)
        imported = importing.assemble(files, ImportOptions())
        with imported.engine() as engine:
            versions.append((message, days, imported, loading.Loaded(engine, files, ImportOptions())))
            if days:
                recorded += _made_up_jobs(engine, now - timedelta(days=days), 4500 + len(recorded))
            if not edits:
                explained = [explaining.explain(engine, job) for job in _TRACES]

    def store() -> None:
        site = Site.objects.get(slug="example")
        made = []
        for message, days, imported, loaded in versions:
            at = now - timedelta(days=days)
            revision = Revision(site=site, author=AUTHOR, message=message, created_at=at)
            loaded.store_as_new(revision, imported)
            made.append(revision)
            if days:
                site.deployments.filter(until=None).update(until=at)
                Deployment.objects.create(site=site, revision=revision, by=AUTHOR, at=at)
        for document in reversed(explained):
            trace = traces.store_done(site, document, by=AUTHOR, revision=made[-2])
            if document.job == _TRACES[1]:
                Pin.objects.create(trace=trace, by=AUTHOR)
        access.assume(site, "role ocean-lab", GroupFacts(facts=Facts(context={"allocation_left": 0})), by=AUTHOR)
        records.receive(site, _records(now))
        jobs.import_now(site, recorded, by=AUTHOR)
        replays.request_replay(site, None)
        reviews.request_review(None, made[-1], by=AUTHOR)

    return runs.Step(store)
