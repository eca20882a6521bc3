"""What is private in a config, and that it stays out of links, stored results and backups."""

import zlib

import pytest
from django.http import HttpResponse
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.test_pasted_traces import TEXT
from tests.support import CONFIG, fresh, job, work
from traces.documents.job import RecordedJob
from traces.redaction.named_people import people_named
from traces.redaction.redactor import Redactor
from traces.server import roles
from traces.server.accounts.actions import accounts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import traces
from traces.server.home.actions import erasure, site_settings
from traces.server.jobs.actions import jobs
from traces.server.middleware.basics import redact_for_viewers
from traces.server.models import Blob, PrivateTexts, Run, StoredReview, StoredTrace, pack
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares

QUOTA = """\
tools:
  align:
    mem: 4
    context: {quota_token: t0ken-of-lab}
    rules:
      - id: quota
        if: user and open(f"/srv/{quota_token}/{user.username}/left")
destinations:
  d: {runner: local}
"""


def shared_page(subject, **options):
    return Client().get(shares.share(fresh(subject), by="ada", **options).get_absolute_url()).text


@pytest.mark.parametrize(
    ("variables", "parts"),
    [
        ("db_password: Tr0ub(4dor9", ["Tr0ub", "4dor9"]),
        ("db_password: $dollar.9xQ", ["dollar", "9xQ"]),
        ("db_password: ab12&tailXYZ9", ["ab12", "tailXYZ9"]),
        ("db_password: x y zed", ["x y", "zed"]),
        ("db_password: >-\n  folded\n  twice123", ["folded", "twice123"]),
        ("db_password: 1_234_567", ["234"]),
        ("db_password: '{{ plain }}'\nplain: by-another-name", ["another"]),
        ("db_password: '{{ vault_credentials.db[0] }}'\nvault_credentials: {db: [deep-down]}", ["deep"]),
    ],
)
def test_a_password_is_hidden_whole_however_yaml_spells_it(command, tmp_path, variables, parts):
    for side, cores in (("before", "{}"), ("after", "{env: {A: 'login gx {{ db_password }}'}}")):
        (tmp_path / side / "group_vars").mkdir(parents=True)
        (tmp_path / side / "group_vars/all.yml").write_text(variables)
        (tmp_path / side / "tpv.yml.j2").write_text(f"tools:\n  t: {cores}\ndestinations:\n  d: {{runner: local}}\n")
    sides = tmp_path / "before", tmp_path / "after"
    assert all(part in command("diff", *sides).out for part in parts)
    comment = command("diff", *sides, "--format", "markdown").out
    assert "login gx [hidden]" in comment
    assert not any(part in comment for part in parts)


def test_a_secret_that_the_config_folds_is_hidden_in_its_source(upload, signed_in):
    revision = upload(CONFIG.replace("hunter2-secret", ">-\n        first-half\n        second-half"))
    page = signed_in("viewer").get(f"{revision.get_absolute_url()}files/tpv.yml").text
    assert "DB_PASSWORD" in page
    assert "-half" not in page


@pytest.mark.parametrize(("known", "more"), [([], ["example.org"]), (["galaxy"], []), (["last@gal"], ["first"])])
def test_redacting_a_part_of_an_address_uncovers_no_one(known, more):
    hidden = Redactor(known, [], more).text("to first.last@galaxy.example.org now")
    assert hidden in ("to [person 1] now", "to [hidden] now")


@given(st.lists(st.text("ab1-", min_size=4, max_size=8), min_size=1, max_size=4), st.text("ab1- ", max_size=30))
def test_secrets_that_overlap_are_all_hidden(known, around):
    known = [f"-{secret}" for secret in known]
    hidden = Redactor(known).text(around + "".join(known) + around)
    assert not any(secret in hidden for secret in known)


@pytest.mark.parametrize(
    "config",
    [
        r"users: {'first\.last@.*': {}}",
        r"users: {'(other|first\.last)@example\.org': {}}",
        "tools: {t: {rules: [{if: \"user.username in {'first.last': 1}\"}]}}",
        "tools: {t: {mem: \"{'first.last': 8}.get(user.username, 4)\"}}",
        "tools: {t: {context: {few: {first.last: 1}}, params: {p: '{few[user.username]}'}}}",
        "tools: {t: {context: {few: [first.last]}, mem: \"user.email.split('@')[0] in entity.context['few']\"}}",
        "tools: {t: {mem: \"name = user.username; any(name == one for one in 'a.b first.last'.split())\"}}",
        "tools: {t: {params: {p: --mail-user=first.last@example.org}}}",
    ],
)
def test_a_name_is_known_however_the_config_tests_it(load, config):
    hidden = Redactor([], people_named(load(config).config)).text(f"{config} /home/first.last First_Last2")
    assert "first" not in hidden.lower()
    assert "/home/[person" in hidden


def test_a_mailbox_and_a_domain_are_not_taken_for_people(load):
    config = "tools: {t: {rules: [{if: \"user.email.endswith('uni.edu')\", fail: Ask galaxy@uni.edu}]}}"
    assert people_named(load(config).config) == set()


def test_a_link_to_a_pasted_trace_redacts_what_its_preview_redacted(upload):
    first = upload(QUOTA)
    deployments.deploy(first, by="ada")
    (pasted,) = traces.paste(fresh(first.site), TEXT.replace("large", "t0ken-of-lab"), by="ada")
    link = shares.share(pasted, by="ada").get_absolute_url()
    deployments.deploy(upload(CONFIG), by="ada")
    page = Client().get(link).text
    assert "[hidden]" in page
    assert "t0ken" not in page


def test_a_view_that_knows_nothing_of_redaction_gives_a_viewer_no_secret(upload, rf):
    trace = traces.request_trace(upload(QUOTA), job(), by="ada")
    StoredTrace.objects.update(destination="d-t0ken-of-lab")
    for role, is_shown in (("viewer", False), ("editor", True)):
        request = rf.get("/")
        request.user = accounts.create(role, "x", roles.Role[role.upper()], by="tests")
        response = redact_for_viewers(lambda request: HttpResponse(fresh(trace).destination))(request)
        assert ("t0ken" in response.text) is is_shown


def test_a_revision_of_the_first_release_gets_its_private_texts_when_asked(upload, signed_in):
    revision = upload(QUOTA)
    PrivateTexts.objects.all().delete()
    assert "t0ken" not in signed_in("viewer").get(f"/api/v1/revisions/{revision.pk}/dump/").text
    assert PrivateTexts.objects.count() == 1


def test_a_viewers_rerun_maps_the_whole_job(upload, signed_in):
    asked = job(params={"api_key": "k3y-of-mine"})
    first = traces.request_trace(upload(), asked, by="ada")
    work()
    signed_in("viewer").post(f"{first.get_absolute_url()}rerun/")
    assert first.site.traces.latest("id").job == asked


@pytest.fixture
def review_of_quotas(upload):
    before, after = upload(QUOTA), upload(QUOTA.replace("mem: 4", "mem: 8"))
    users = [{"email": f"{name}@example.org"} for name in ("grace.hopper", "alan.turing")]
    ran = [RecordedJob(job=job(id=str(number), user=user)) for number, user in enumerate(users)]
    jobs.import_now(fresh(before.site), ran, by="ada")
    review = reviews.request_review(before, after, by="ada", probes=False)
    work()
    return fresh(review)


def as_the_first_release_stored(review):
    document = review.document
    document.causes_are_nameless = False
    document.tally.recorded.undecided_why = type(document.tally.recorded.undecided_why)(
        {f"It needs the file /srv/{name}/left, which cannot be reached.": 1 for name in ("grace.hopper", "alan.turing")}
    )
    StoredReview.objects.filter(pk=review.pk).update(packed=pack(document))


def test_the_causes_of_undecided_jobs_are_stored_without_names(review_of_quotas):
    ((cause, times),) = review_of_quotas.document.tally.recorded.undecided_why.items()
    assert ("/srv/t0ken-of-lab/[user]/left" in cause, times) == (True, 2)


def test_a_link_to_an_older_review_hides_the_names_in_its_paths(review_of_quotas):
    as_the_first_release_stored(review_of_quotas)
    page = shared_page(review_of_quotas)
    assert "It needs the file [hidden]" in page
    assert "hopper" not in page


@pytest.mark.parametrize("jobs_are_gone", [False, True])
def test_an_erased_name_is_gone_from_stored_reviews(review_of_quotas, jobs_are_gone):
    as_the_first_release_stored(review_of_quotas)
    site = review_of_quotas.site
    if jobs_are_gone:
        site.jobs.all().delete()
    assert erasure.erase_user(site, "Grace.Hopper@example.org", by="ada").startswith("Erased")
    work()
    stored = [zlib.decompress(row.packed) for row in (*site.reviews.all(), *site.replays.exclude(packed=b""))]
    assert b"hopper" not in b"".join(stored)
    assert b"alan.turing" in stored[0]


def test_a_deleted_sites_files_go_at_once_unless_another_site_has_them(upload):
    kept = upload(CONFIG, site="other")
    own_blobs = set(Blob.objects.values_list("pk", flat=True))
    upload(CONFIG)
    upload("tools: [t0ken")
    site = upload(QUOTA).site
    traces.paste(site, TEXT, by="ada")
    site_settings.delete(site, by="ada")
    assert set(Blob.objects.values_list("pk", flat=True)) == own_blobs
    assert list(Run.objects.filter(kind="revision")) == [kept.run]
    assert list(PrivateTexts.objects.values_list("revision", flat=True)) == [kept.pk]
