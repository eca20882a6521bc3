"""A review's verdict, on the pages that only mention the review."""

import re

import pytest

from tests.repositories import RULES, Repo
from tests.server.history.test_following import follow, look_again
from traces.server.models import StoredReview, UpstreamCheck
from traces.server.sharing.actions import shares

pytestmark = pytest.mark.django_db


def test_a_verdict_shows_code_as_code_and_cites_the_lines_of_the_template(tmp_path, signed_in):
    repo = Repo(tmp_path / "site")
    site = follow(repo.path)
    repo.change("More memory", RULES, "mem: 2", "mem: 3")
    review = look_again(site).reviews.get()
    link = shares.share(review, by="ada")
    client = signed_in()
    assert "`" in review.verdict
    assert "`" not in re.search('<meta name="description"[^>]*>', client.get(link.get_absolute_url()).text)[0]

    StoredReview.objects.update(verdict="`<cut>` changes · not all could be tried (tpv.yml:7)")
    UpstreamCheck.objects.create(site=site, due_at=review.created_at, changed=review.after)
    shown = f"<code>&lt;cut&gt;</code> changes · not all could be tried ({RULES}:9)"
    # Home and History also have the notice of a changed remote file.
    pages = {"/sites/lab/": 2, "/sites/lab/history/": 2, "/sites/lab/reviews/": 1, review.after.get_absolute_url(): 1}
    assert {page: client.get(page).text.count(shown) for page in pages} == pages
