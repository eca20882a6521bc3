"""Which drafts stay in view, and how they are deleted."""

from tests.support import CONFIG, fresh, work
from traces.services import deployments, drafts, reviews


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
