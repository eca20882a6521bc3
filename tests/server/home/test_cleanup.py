import zlib
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import CONFIG, fresh, job, recorded, work
from traces.server.configs.actions import drafts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import traces
from traces.server.home.actions import cleanup, erasure, site_settings
from traces.server.jobs.actions import jobs, replays
from traces.server.models import Blob, Event, ReviewedJob, Revision, Run, Share, StoredJob, StoredReview, StoredTrace
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares

pytestmark = pytest.mark.django_db
LONG_AGO = timezone.now() - timedelta(days=400)
SHRUNK = CONFIG.replace("max_accepted_mem: 500", "max_accepted_mem: 64")


def grow_old():
    for model in (StoredTrace, StoredReview, Revision):
        model.objects.update(created_at=LONG_AGO)
    StoredJob.objects.update(time=LONG_AGO)
    Blob.objects.update(stored_at=LONG_AGO)


def clean(dry_run=False):
    return [(batch.kind, batch.names) for batch in cleanup.clean(dry_run=dry_run, by="ada")]


def test_only_what_is_old_and_uncited_goes(upload):
    base = upload()
    jobs.import_now(base.site, [recorded("changed", 20), recorded("idle", 1)], by="ada")
    shared_draft, deployed_draft, _ = (drafts.edit(base, "tpv.yml", f"{SHRUNK}# {n}", by="ada") for n in range(3))
    pinned, linked, revoked, _ = (traces.request_trace(base, job(), by="ada") for _ in range(4))
    work()
    deployments.deploy(fresh(deployed_draft), by="ada")
    deployments.deploy(base, by="ada")
    traces.pin(fresh(pinned), by="ada")
    shares.share(fresh(linked), by="ada")
    shares.share(shared_draft.reviews_to.get(), by="ada")
    shares.revoke(shares.share(fresh(revoked), by="ada"), by="ada")
    work()
    grow_old()
    assert clean() == []  # nothing is deleted by default

    site_settings.set_retention(
        base.site, {f"keep_{kind}_days": 30 for kind in ("jobs", "traces", "reviews", "drafts")}, by="ada"
    )
    planned = clean(dry_run=True)
    assert StoredTrace.objects.count() == 4
    assert clean() == planned
    assert planned[-1][0] == "files that nothing refers to"
    assert set(StoredTrace.objects.all()) == {pinned, linked}
    assert set(Revision.objects.all()) == {base, shared_draft, deployed_draft}
    assert [each.after for each in StoredReview.objects.all()] == [shared_draft]
    assert [each.galaxy_id for each in StoredJob.objects.all()] == ["changed"]
    assert Event.objects.filter(verb="deleted", who="ada").count() == 4
    assert clean() == []


def test_cleanup_is_scheduled_once_an_hour():
    for _ in range(2):
        cleanup.schedule()
    work()
    assert Run.objects.get(kind="cleanup").status == "done"


def test_erasing_a_user_leaves_nothing_of_them(upload):
    before, after = upload(), upload(SHRUNK)
    jobs.import_now(before.site, [recorded(1, 20), recorded(2, 20, "other@example.org")], by="ada")
    trace = traces.request_trace(before, recorded(1).job, by="ada")
    reviews.request_review(before, after, by="ada")
    replays.request_replay(before.site, before)
    work()
    shares.share(fresh(trace), by="ada")

    assert (
        erasure.erase_user(before.site, "Grace.Hopper@example.org", by="ada")
        == "Erased 1 job and 1 trace. The name is gone from stored results too."
    )
    stored = [
        zlib.decompress(row.packed)
        for model in (StoredJob, StoredTrace, StoredReview, ReviewedJob, Blob)
        for row in model.objects.all()
    ]
    assert not any(b"hopper" in each for each in stored)
    assert any(b"other@example.org" in each for each in stored)
    assert not Share.objects.exists()
