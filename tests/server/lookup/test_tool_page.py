"""A tool's page, a destination's, and the search that finds them."""

from html import unescape

import pytest

from tests.support import CONFIG, SHED, job, recorded, work
from traces.config.editing import offline
from traces.documents.job import RecordedJob
from traces.server.configs.actions import contents
from traces.server.explain.actions import traces
from traces.server.jobs.actions import jobs
from traces.server.models import Revision, StoredTable

pytestmark = pytest.mark.django_db
TOOL = "/sites/lab/tool/"
SEARCH = "/sites/lab/search/"
FOLD = f"{SHED}/lab/folding/fold"
WITH_FOLD = CONFIG.replace("roles:", f"  {FOLD}/.*: {{cores: 2}}\nroles:")


def where(page):
    return [shown["row"].candidates for _, rows in page.context["table_sections"] for shown in rows]


def test_the_table_comes_into_the_page_and_shows_the_rows_of_whoever_asks(upload, signed_in):
    upload()
    client = signed_in("viewer")
    poll = f"{TOOL}?tool=align&table={client.get(TOOL, {'tool': 'align'}).context['stored'].pk}"
    assert poll in unescape(client.get(poll).text)
    work()
    ordinary = client.get(poll)
    assert where(ordinary)[:3] == [["small"], ["large"], []]
    assert "classroom" not in ordinary.text
    assert "table=" not in ordinary.text
    in_course = client.get(TOOL, {"tool": "align", "who": "role course"})
    assert where(in_course) == [[], ["classroom"], ["classroom"]]
    assert "Too large" in in_course.text
    assert "hunter2-secret" not in in_course.text
    assert StoredTable.objects.count() == 1


def test_an_entry_for_one_tool_opens_its_page_with_own_lines_first(upload, signed_in):
    revision = upload(WITH_FOLD)
    client, entry = signed_in(), f"/revisions/{revision.pk}/entry/"
    page = client.get(entry, {"kind": "tools", "key": f"{FOLD}/.*"}, follow=True)
    (shown,) = page.context["entries"]
    assert [row.name for row in shown["own"]["Fields"]] == ["cores"]
    assert "mem" in [row.name for row in shown["inherited"]["Fields"]]
    editor = client.get(page.context["edit_url"]).context
    assert FOLD in editor["text"].split("\n")[editor["line"] - 1]
    assert "Add one" not in page.text
    assert client.get(entry, {"kind": "tools", "key": "base"}).status_code == 200
    listed = client.get(f"/revisions/{revision.pk}/entries/", {"q": f"{FOLD}/2.0"}).context["rows"]
    assert [row["entry"].key for row in listed] == [f"{FOLD}/.*"]


@pytest.mark.parametrize(("tool", "key"), [("trim", "trim$"), ("align2", "align2$"), (f"{FOLD}/1.2", f"{FOLD}/.*")])
def test_a_tool_without_an_entry_is_offered_one_that_loads(upload, signed_in, tool, key):
    upload(CONFIG.replace("    cores: 4\n", "").replace("roles:", f"  {SHED}/.*: {{gpus: 0}}\nroles:"))
    assert "Add one" not in signed_in("viewer").get(TOOL, {"tool": tool, "as_typed": "on"}).text
    client = signed_in()
    page = client.get(TOOL, {"tool": tool, "as_typed": "on"})
    assert "Add one" in page.text
    editor = client.get(page.context["add_url"]).context
    assert key in editor["text"].split("\n")[editor["line"] - 1]
    client.post(page.context["add_url"], {"text": editor["text"]})
    work()
    config = contents.config(Revision.objects.get(draft=True))
    assert config.own_values(config.by_key["tools", key]) == {"cores": 1, "mem": "cores * 4"}


def test_recent_failures_are_only_the_tools_own(upload, signed_in):
    ended = [("align", "ok"), ("align", "error"), ("align2", "error")]
    rows = [
        RecordedJob(job=job(tool, id=str(number)), fate={"state": state})
        for number, (tool, state) in enumerate(ended, 1)
    ]
    jobs.import_now(upload().site, rows, by="ada")
    failures = signed_in("viewer").get(TOOL, {"tool": "align"}).context["failures"]
    assert [(row.galaxy_id, kind) for row, kind, _ in failures] == [("2", "failed")]


def test_search_finds_tools_destinations_and_traces_on_a_site_without_jobs(upload, signed_in):
    revision = upload(WITH_FOLD)
    trace = traces.request_trace(revision, job(user={"email": "grace@example.org"}), by="ada")
    work()
    client = signed_in("viewer")
    assert client.get(SEARCH, {"q": "FOLD"}).context["tools"] == [FOLD]
    assert client.get(SEARCH, {"q": f"{FOLD}/3.1"}).context["tools"] == [FOLD]
    assert client.get(SEARCH, {"q": "class"}).context["destinations"] == ["classroom"]
    found = client.get(SEARCH, {"q": "grace"}).context
    assert (found["users"], found["traces"]) == (["grace@example.org"], [trace])
    assert "No tool, destination, user, job or trace fits" in client.get(SEARCH, {"q": "hunter2"}).text


def test_search_finds_jobs_and_their_users_and_opens_a_job_by_its_id(upload, signed_in):
    site = upload().site
    jobs.import_now(site, [recorded(102)], by="ada")
    client = signed_in("viewer")
    found = client.get(SEARCH, {"q": "hopper"}).context
    assert (found["users"], found["jobs"]) == (["grace.hopper@example.org"], [site.jobs.get()])
    assert client.get(SEARCH, {"q": "job 102"}).url == site.jobs.get().get_absolute_url()


def test_an_offline_destination_can_be_brought_back(upload, signed_in):
    revision = upload(CONFIG.replace("  small:\n", "  small:\n    scheduling:\n      require: [offline]\n"))
    client = signed_in()
    page = client.get(f"/revisions/{revision.pk}/entry/", {"kind": "destinations", "key": "small"})
    assert all(said in page.text for said in ("Takes ≤ 32 GB", "What if this comes back?", "ran_on=small"))
    client.post(f"/revisions/{revision.pk}/offline/", {"bring_back": "large"})
    assert not Revision.objects.filter(draft=True).exists()
    client.post(f"/revisions/{revision.pk}/offline/", {"bring_back": "small"})
    work()
    assert not offline(contents.config(Revision.objects.get(draft=True)))
