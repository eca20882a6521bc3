"""Which drafts stay in view, and how they are deleted."""

import pytest

from tests.support import CONFIG, fresh, job, work
from traces.documents.base import InputError
from traces.server.configs.actions import drafts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import access, traces
from traces.server.jobs.actions import replays
from traces.server.models import Blob, Revision, Run, StoredReview, StoredTrace
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares


def edited(source, mem):
    draft = drafts.edit(source, "tpv.yml", CONFIG.replace("mem: 100", f"mem: {mem}"), by="ada")
    work()
    return fresh(draft)


def listed(site):
    return [review.after for review in drafts.open_reviews(fresh(site))]


def test_a_draft_is_listed_once_and_only_until_the_site_moves_on(upload):
    first = upload()
    deployments.deploy(first, by="ada")
    draft = edited(first, 200)
    reviews.request_review(first, draft, by="ada")
    second = upload(CONFIG + "# later\n")
    assert listed(first.site) == [draft]
    deployments.deploy(second, by="ada")
    assert listed(first.site) == []


def test_a_further_edit_takes_the_place_of_its_draft_until_it_is_deleted(upload):
    base = upload()
    first, other = edited(base, 200), edited(base, 300)
    further = edited(first, 400)
    assert listed(base.site) == [further, other]
    drafts.delete(further, by="ada")
    assert listed(base.site) == [other, first]


def test_a_draft_is_deleted_with_all_that_was_made_on_it(upload, signed_in):
    base = upload()
    files = set(Blob.objects.values_list("pk", flat=True))
    draft = edited(base, 200)
    traces.request_trace(draft, job(), by="ada")
    replays.request_replay(draft.site, draft)
    access.request_check(draft, "align", 1)
    client = signed_in("editor")
    assert "Delete this draft" in client.get(draft.get_absolute_url()).text
    assert "is deleted" in client.post(f"/revisions/{draft.pk}/delete/", follow=True).text
    assert list(Revision.objects.all()) == [base]
    assert not (
        StoredReview.objects.exists() or StoredTrace.objects.exists() or Run.objects.filter(state="queued").exists()
    )
    assert set(Blob.objects.values_list("pk", flat=True)) == files


def test_what_is_pinned_shared_or_was_deployed_is_not_deleted(upload):
    base = upload()
    draft = edited(base, 200)
    trace = traces.request_trace(draft, job(), by="ada")
    work()

    def refused(revision, reason):
        with pytest.raises(InputError, match=reason):
            drafts.delete(revision, by="ada")

    refused(base, "Only a failed upload")
    shares.share(draft.reviews_to.get(), by="ada")
    refused(draft, "Revoke it")
    traces.pin(fresh(trace), by="ada")
    refused(draft, "Unpin it")
    deployments.deploy(draft, by="ada")
    refused(draft, "never deployed")


def test_a_clean_up_becomes_a_draft_whose_patch_only_deletes(upload, signed_in):
    base = upload("tools:\n  a: {mem: 4}\n  b:\n    inherits: a\n    mem: 4\ndestinations:\n  d: {runner: x}\n")
    client = signed_in("editor")
    assert b"only-repeats" in client.get(f"/revisions/{base.pk}/findings/").content
    page = client.post(f"/revisions/{base.pk}/clean-up/").url
    assert "Proving what can be deleted" in client.get(page).text
    work()
    draft = Revision.objects.get(draft=True)
    assert page == draft.next_url
    assert [line for line in drafts.patch(draft).splitlines()[2:] if line[0] in "+-"] == ["-    mem: 4"]
    assert StoredReview.objects.get(after=draft).run.is_done
    again = client.post(f"/api/v1/revisions/{draft.pk}/clean-up/").json()
    work()
    assert client.get(f"/api/v1/revisions/{again['id']}/").json()["status"] == "failed"
    assert b"Nothing to delete" in client.get(again["url"], follow=True).content
