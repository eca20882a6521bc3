"""Deployments that were marked by mistake, and drafts that production has left behind."""

from datetime import UTC, datetime

import pytest

from tests.support import CONFIG, fresh, work
from traces.documents.base import InputError
from traces.documents.tpv import BUNDLED, Tpv
from traces.server.configs.actions import drafts, revisions, tpv_versions
from traces.server.deployments.actions import deployments


def day(number):
    return datetime(2026, 3, number, tzinfo=UTC)


def edited(source, old="cores: 4", new="cores: 6"):
    text = source.files.get(role="upload").text.replace(old, new)
    draft = drafts.edit(source, "tpv.yml", text, by="ada", message="More cores")
    work()
    return fresh(draft)


def test_a_removed_deployment_leaves_its_time_to_the_one_before(upload, signed_in):
    old, new = upload(), upload(CONFIG + "\n")
    first, second, third = (deployments.deploy(each, by="ada", at=day(n)) for n, each in enumerate([old, new, old], 1))
    address = f"/sites/lab/deployments/{second.pk}/remove/"
    assert address in signed_in().get("/sites/lab/history/").text
    assert signed_in("editor").post(address).status_code == 403
    assert signed_in("editor").delete(f"/api/v1/deployments/{second.pk}/").status_code == 403
    signed_in().post(address)
    assert fresh(first).until == day(3)
    assert signed_in().delete(f"/api/v1/deployments/{third.pk}/").status_code == 204
    assert fresh(old.site).deployment == first
    signed_in().post(f"/sites/lab/deployments/{first.pk}/remove/")
    assert fresh(old.site).deployment is None
    assert signed_in().get("/sites/lab/").status_code == 200


def test_a_year_of_two_digits_is_refused(upload):
    with pytest.raises(InputError, match="The year 0026 is not plausible"):
        deployments.deploy(upload(), by="ada", at=day(1).replace(year=26))


def test_a_draft_that_lacks_a_deployed_change_is_only_marked_on_purpose(upload, signed_in):
    base = upload()
    deployments.deploy(base, by="ada")
    draft = edited(base)
    later = upload(CONFIG.replace("balance: 10", "balance: 20"))
    deployments.deploy(later, by="ada")
    client = signed_in()
    assert "lacks the changes of revision 3" in client.post(f"/revisions/{draft.pk}/deploy/", follow=True).text
    assert client.post("/api/v1/deployments/", {"revision": draft.pk}).status_code == 400
    assert fresh(base.site).current == later
    assert "Mark as deployed anyway" in client.get(draft.get_absolute_url()).text
    client.post(f"/revisions/{draft.pk}/deploy/", {"anyway": ""})
    assert fresh(base.site).current == draft


def test_a_draft_that_holds_what_is_deployed_is_marked_without_a_question(upload):
    first = edited(upload())
    second = edited(first, "balance: 10", "balance: 20")
    for revision in (upload(), first, second):
        assert deployments.deploy(revision, by="ada").revision == revision


@pytest.mark.parametrize(
    "again",
    [
        lambda draft: revisions.with_tpv(draft, Tpv.named(BUNDLED), by="ada"),
        lambda draft: revisions.with_dispatcher(draft, "", by="ada"),
    ],
)
def test_a_draft_that_is_loaded_in_another_way_stays_a_draft(upload, again):
    base = upload()
    draft = edited(base)
    made = again(draft)
    work()
    made = fresh(made)
    assert (str(made), made.base, fresh(base.site).current) == ("draft 3", base, base)
    assert made.message.startswith("More cores")
    assert drafts.patch(made) == drafts.patch(draft) != ""


def test_a_revision_with_an_assumed_tpv_names_the_one_in_the_settings(upload, signed_in):
    revision = upload()
    tpv_versions.set_default(revision.site, Tpv.named("3.2.1"), by="ada")
    page = signed_in().get(revision.get_absolute_url()).text
    assert "Settings now say TPV 3.2.1." in page
    assert "nothing named" not in page
