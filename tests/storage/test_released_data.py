"""A database that the first release wrote opens whole, and the work that it had in hand gets done."""

import gzip
import json
import shutil
import sqlite3
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import Client

from tests.crawling import crawl
from tests.support import work
from traces.documents.trace import Trace
from traces.review.documents import Review
from traces.server.accounts.actions import accounts
from traces.server.models import (
    AccessCheck,
    JobImport,
    Replay,
    Revision,
    Run,
    Share,
    StoredJob,
    StoredReview,
    StoredTrace,
)
from traces.server.models.blobs import pack, unpack
from traces.server.runs import runs

pytestmark = pytest.mark.slow  # and the quick tests run without migrations

RELEASED = Path(__file__).parents[1] / "releases/24b2ffa/vortexui.sqlite3.gz"


@contextmanager
def database_at(path, blocker):
    usual = connections["default"]
    handler = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}})
    with blocker.unblock():
        connections["default"] = handler["default"]
        try:
            yield
        finally:
            connections["default"].close()
            connections["default"] = usual


@pytest.fixture(scope="module")
def folder(tmp_path_factory, django_db_blocker):
    folder = tmp_path_factory.mktemp("released")
    for name in ("as_released", "migrated"):
        (folder / name).write_bytes(gzip.decompress(RELEASED.read_bytes()))
    with database_at(folder / "migrated", django_db_blocker):
        call_command("migrate", verbosity=0)
    return folder


@pytest.fixture
def migrated(folder, tmp_path, django_db_blocker):
    with database_at(shutil.copy(folder / "migrated", tmp_path), django_db_blocker):
        yield


def as_released(folder, table):
    with closing(sqlite3.connect(folder / "as_released")) as database:
        rows = database.execute(f"SELECT id, packed FROM {table} WHERE length(packed) > 0").fetchall()
    return {number: json.loads(zlib.decompress(packed)) for number, packed in rows}


def lost(old, new, path=""):
    """What `old` holds and `new` does not."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from lost(old[key], new.get(key, "nothing"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{path}.{place}")
    elif old != new:
        yield path


def finish_interrupted_work():
    runs.sweep(Run.Queue.QUICK)
    work()


@pytest.mark.parametrize("model", [StoredTrace, StoredReview, StoredJob, Replay, AccessCheck])
def test_a_document_holds_all_that_it_held(model, folder, migrated):
    released = as_released(folder, model._meta.db_table)
    opened = {number: model.objects.get(pk=number).document.model_dump(mode="json") for number in released}
    assert released
    assert list(lost(released, opened)) == []


@pytest.mark.parametrize(("model", "shape"), [(StoredTrace, Trace), (StoredReview, Review)])
def test_a_document_can_be_stored_again(model, shape, migrated):
    document = model.objects.filter(run__state="done").earliest("pk").document
    assert unpack(shape, pack(document)) == document


def test_interrupted_work_ends_as_if_nothing_had_happened(migrated):
    unfinished = list(Run.objects.filter(state__in=Run.UNFINISHED, parent=None).values_list("pk", flat=True))
    finish_interrupted_work()
    ended = Run.objects.filter(pk__in=unfinished)
    assert {(run.kind, run.state) for run in ended} - {("revision", "failed")} == {
        (kind, "done") for kind in ("revision", "warm-up", "trace", "review", "replay", "access", "job-import")
    }
    first, _, *interrupted = StoredReview.objects.order_by("pk")
    for review in interrupted:
        assert review.document.tally.recorded.effects == first.document.tally.recorded.effects
        assert review.changed_jobs.exclude(recorded=None).count() == first.changed_jobs.exclude(recorded=None).count()
    assert StoredJob.objects.count() == 11
    assert JobImport.objects.get(name="previewed.csv").status == "preview"


@pytest.mark.slow
def test_every_page_opens(migrated):
    Share.objects.update(expires_at=None)
    client = Client()
    client.force_login(accounts.named("ada"), "django.contrib.auth.backends.ModelBackend")
    kinds = (Revision, StoredTrace, StoredReview, Replay, AccessCheck, JobImport, Share)
    start = [row.get_absolute_url() for model in kinds for row in model.objects.all()]
    pages = {url: (name, response.status_code) for name, url, response in crawl(client, start)}
    assert {pages[url][1] for url in start} <= {200, 302}
    assert {name for name, status in pages.values() if status == 200} > {"shared", "review-job", "findings", "job"}
