"""Writes vortexui.sqlite3.gz. Run it with the Python of a checkout of 24b2ffa, whose names it uses."""

import gzip
import io
import os
import runpy
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import django
from django.core.management import call_command

data = tempfile.TemporaryDirectory()
os.environ |= {"VORTEXUI_DATA": data.name, "CELERY_BROKER_URL": "memory://"}
os.environ["DJANGO_SETTINGS_MODULE"] = "vortexui.settings"
django.setup()
call_command("migrate", verbosity=0)

# ruff: noqa: E402, I001
from traces.sources.job_tables import TableOptions

import vortexui.celery
from traces.documents.access import GroupFacts
from traces.documents.files import ImportOptions, Upload
from traces.documents.job import Facts
from traces.models import Run, Worker
from traces.services import (
    access,
    accounts,
    deployments,
    drafts,
    jobs,
    replays,
    reviews,
    revisions,
    runs,
    shares,
    traces,
    worker,
)
from traces.sources import fetch

RELEASE = Path(vortexui.celery.__file__).parent.parent
assert not (RELEASE / "traces/released.py").exists(), "This must run on the release's code"
support = runpy.run_path(RELEASE / "tests/support.py")
CONFIG, fresh, job, recorded, work = (support[name] for name in ("CONFIG", "fresh", "job", "recorded", "work"))
PASTED = runpy.run_path(RELEASE / "tests/test_pasted.py")["TEXT"]
TEMPLATE = CONFIG.replace("max_accepted_mem: 500", "max_accepted_mem: {{ most }}")
JOB_CONF = """\
runners:
  slurm: {load: "galaxy.jobs.runners.slurm:SlurmJobRunner"}
execution:
  default: tpv
  environments:
    tpv:
      runner: dynamic
      type: python
      function: map_tool_to_destination
      rules_module: tpv.rules
      tpv_config_files: ["https://tools.example.org/shared.yml", tpv.yml]
"""
fetch.fetch = lambda url: "tools:\n  sort: {cores: 2, memory: 8}\n"
replays.CHUNK = 4
reviews.reviewing.CHUNK = 4


def upload(most):
    files = [Upload(name="job_conf.yml", text=JOB_CONF), Upload(name="tpv.yml.j2", text=TEMPLATE)]
    return revisions.upload("lab", files, ImportOptions(variables={"most": str(most)}), by="ada")


def table(name, *ids):
    text = "id,tool_id,size_gb\n" + "".join(f"{number},align,1\n" for number in ids) + "99,align,much\n"
    return jobs.receive(site, name, io.BytesIO(text.encode()), len(text), by="ada")


def take(run):
    """Claims this run, and no other."""
    Run.objects.filter(pk=run.pk).update(queue="chosen")
    claimed = runs.claim("chosen")
    Run.objects.filter(pk=run.pk).update(queue=run.queue)
    claimed.queue = run.queue
    return claimed


def begin(run, parts):
    worker.perform(take(run))
    for part in list(run.parts.order_by("id"))[:parts]:
        worker.perform(take(part))


# What is done.
accounts.issue_token(accounts.create("ada", "made-up", accounts.Role.ADMIN, by="ada"), "deploys")
worker.beat(Worker(name="host/quick", queue="quick", sandboxed=True))
before, after = upload(500), upload(64)
revisions.upload("lab", [Upload(name="broken.yml", text="tools: [")], ImportOptions(), by="ada")
work()
before, after = fresh(before), fresh(after)
site = before.site
deployments.deploy(before, by="ada")
drafts.check_upstream(before, by="ada")
jobs.import_now(site, [recorded(number, 4 * number, destination="small") for number in range(1, 9)], by="ada")
jobs.confirm(table("done.csv", 1, 11), TableOptions())
access.assume(site, "role course", GroupFacts(facts=Facts(context={"balance": 0})), by="ada")
trace = traces.request_trace(before, job(size=20, user={"email": "grace.hopper@example.org"}), by="ada")
traces.paste(site, PASTED, by="ada")
work()
traces.pin(fresh(trace), by="ada")
review = reviews.request_review(before, after, by="ada")
replays.request_replay(site, None)
access.request_check(before, "align", 20)
drafts.take_offline(before, ["small"], by="ada")
work()
shares.share(fresh(trace), by="ada", hide=["slurm"])
shares.share(fresh(review), by="ada")

# What the upgrade interrupts.
begin(reviews.request_review(before, after, by="ada").run, parts=1)
begin(reviews.request_review(before, after, by="ada").run, parts=None)
begin(replays.request_replay(site, after).run, parts=1)
begin(access.request_check(after, "", 20).run, parts=1)
begin(upload(400).run, parts=0)
staged = table("interrupted.csv", 21, 22)
jobs.confirm(staged, TableOptions())
jobs.read_upload(take(staged.run))
table("previewed.csv", 31)
upload(300)
traces.request_trace(after, job(size=20), by="ada")

copy = Path(data.name, "copy")
with closing(sqlite3.connect(Path(data.name, "vortexui.sqlite3"))) as database:
    database.execute("VACUUM INTO ?", [str(copy)])
Path(__file__).with_name("vortexui.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
