"""A tool's page, and the search that finds it."""

import re
from html import unescape
from textwrap import dedent

import pytest
from django.test import Client
from django.utils import timezone

from tests.repositories import RULES, VARIABLES, Repo
from tests.server.history.test_following import follow
from tests.support import CONFIG, SHED, job, recorded, work
from traces.documents.files import ImportOptions, Upload
from traces.documents.job import RecordedJob
from traces.server.configs.actions import contents, revisions
from traces.server.explain.actions import traces
from traces.server.jobs.actions import jobs
from traces.server.models import Revision, Run, Share, StoredTable
from traces.server.runs import runs

pytestmark = pytest.mark.django_db
TOOL = "/sites/lab/tool/"
SEARCH = "/sites/lab/search/"
FOLD = f"{SHED}/lab/folding/fold"
WITH_FOLD = CONFIG.replace("roles:", f"  {FOLD}/.*: {{cores: 2}}\nroles:")


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def opened(client, path, **query):
    """Return the page once the workers have done what it asked for."""
    client.get(path, query)
    work()
    return client.get(path, query)


def where(page):
    return [row.candidates for _, row in page.context["rows"]]


def test_the_table_comes_into_the_page_and_shows_the_rows_of_whoever_asks(upload, signed_in):
    upload(CONFIG.replace("        mem: 100\n", "        mem: 100\n        params: {singularity_enabled: true}\n"))
    client = signed_in("viewer")
    assert 'hx-select="#routing"' in client.get(TOOL, {"tool": "align"}).text
    ordinary = opened(client, TOOL, tool="align")
    assert where(ordinary)[:3] == [["small"], ["large"], []]
    assert "input up to 10 GB 4 16 GB none small input from 10 to 500 GB 4 100 GB Singularity large" in words(ordinary)
    assert "classroom" not in ordinary.text
    assert "hx-select" not in ordinary.text
    in_course = client.get(TOOL, {"tool": "align", "who": "role course"})
    assert where(in_course) == [[], ["classroom"], ["classroom"]]
    assert "Too large" in in_course.text
    assert "hunter2-secret" not in in_course.text
    assert StoredTable.objects.count() == 1


def test_a_destination_of_the_job_conf_has_its_container_and_no_link(db, signed_in):
    job_conf = """
        execution:
          default: tpv
          environments:
            tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}
            direct: {runner: local, docker_enabled: true}
        tools: [{id: sort, environment: direct}]
    """
    files = [Upload(name="tpv.yml", text=CONFIG), Upload(name="job_conf.yml", text=dedent(job_conf))]
    revisions.upload("lab", files, ImportOptions(), by="ada")
    work()
    client = signed_in("viewer")
    page = opened(client, TOOL, tool="sort")
    assert ("Docker direct" in words(page), "key=direct" in page.text) == (True, False)
    assert "key=small" in opened(client, TOOL, tool="align").text


def test_a_table_that_has_failed_says_why_and_is_not_asked_for_again_at_once(upload, signed_in):
    upload()
    client = signed_in("viewer")
    runs.cancel(client.get(TOOL, {"tool": "align"}).context["stored"].run, by="ada")
    assert "Cancelled by ada" in client.get(TOOL, {"tool": "align"}).text
    Run.objects.update(touched_at=timezone.now() - runs.FAILURE_STANDS)
    assert opened(client, TOOL, tool="align").context["table"].complete


def test_all_keys_that_match_make_one_entry_with_its_own_lines_first(upload, signed_in):
    broad = (
        f"  {SHED}/.*: {{cores: 8, gpus: 0, rules: [{{id: big, if: 'False', mem: 9}}, {{id: other, if: 'False'}}]}}\n"
    )
    own = f"  {FOLD}/.*: {{cores: 2, rules: [{{id: big, if: 'False', mem: 7}}]}}\n"
    revision = upload(CONFIG.replace("roles:", f"{broad}{own}roles:"))
    client, entry = signed_in(), f"/revisions/{revision.pk}/entry/"
    page = client.get(entry, {"kind": "tools", "key": f"{FOLD}/.*"}, follow=True)
    (fields, rules), (inherited, inherited_rules) = page.context["merged"].own, page.context["merged"].inherited
    assert {name: [each.value for each in settings] for name, settings in fields["Fields"].items()} == {
        "cores": [2, 8, 1]
    }
    assert {"mem", "gpus"} <= inherited["Fields"].keys()
    assert [(rule.number, rule.name, len(rule.source)) for rule in rules + inherited_rules] == [
        (1, "big", 2),
        (2, "other", 1),
    ]
    assert words(page).index("1. big") < words(page).index("What it inherits") < words(page).index("2. other")
    editor = client.get(page.context["edit_url"]).context
    assert FOLD in editor["text"].split("\n")[editor["line"] - 1]
    assert "Add one" not in page.text
    assert client.get(entry, {"kind": "tools", "key": "base"}).status_code == 200
    listed = client.get(f"/revisions/{revision.pk}/entries/", {"q": f"{FOLD}/2.0"}).context["rows"]
    assert [row["entry"].key for row in listed] == [f"{SHED}/.*", f"{FOLD}/.*"]


def test_its_commits_are_those_that_changed_its_own_values(tmp_path, signed_in):
    repo = Repo(tmp_path)
    repo.change("Merge pull request #7 from linus/sort", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    repo.change("More memory for cut", RULES, "mem: 2", "mem: 3")
    repo.change("More cores for all", RULES, "cores: 1", "cores: 2")
    repo.change("Move lines", RULES, "tools:", "\n\ntools:")
    follow(tmp_path)
    client = signed_in()
    page = opened(client, TOOL, tool="sort")
    (commit,) = page.context["commits"]
    assert "Merge pull request #7 from linus/sort Ada" in words(page)
    shared = words(linked(client, page))
    assert (commit.sha[:8] in shared, "linus" in shared, "Ada" in shared) == (True, False, False)


def linked(client, page, **form):
    client.post(f"/tables/{page.context['stored'].pk}/share/", {"days": 0, "create": 1} | form)
    return Client().get(Share.objects.latest("id").get_absolute_url())


def test_a_link_has_the_whole_page_without_people_secrets_and_the_values_of_settings(upload, signed_in):
    boxed = "    params: {docker_enabled: true, docker_container_id_override: registry.lab/private-image}\n    env:"
    site = upload(CONFIG.replace("    env:", boxed) + "users:\n  linus@example.org: {cores: 7}\n").site
    jobs.import_now(site, [recorded(4711, fate={"state": "error"})], by="ada")
    client = signed_in()
    page = opened(client, TOOL, tool="align")
    private = ["hunter2-secret", "private-image", "linus", "grace", "4711"]
    assert [
        text for text in private if text not in page.text + client.get(f"{TOOL}?tool=align&who=everyone").text
    ] == []
    link = linked(client, page)
    for said in ("input up to 10 GB 4 16 GB Docker", "with the role course", "A job failed", "DB_PASSWORD", "1. large"):
        assert said in words(link)
    assert [text for text in (*private, "/sites/", "/revisions/", "/tables/") if text in link.text] == []
    assert "private-image" in linked(client, page, show="params.docker_container_id_override").text
    assert "align" not in linked(client, page, hide="align").text.replace("text-align", "")
    StoredTable.objects.all().delete()
    assert "Where its jobs go" in Client().get(link.request["PATH_INFO"]).text


def test_a_link_keeps_the_name_of_a_switch_that_holds_a_withheld_word(upload, signed_in):
    params = "    params: {singularity_enabled: true, container_resolvers: [{type: singularity}]}\n    env:"
    upload(CONFIG.replace("    env:", params))
    client = signed_in()
    assert "input up to 10 GB 4 16 GB Singularity" in words(linked(client, opened(client, TOOL, tool="align")))


@pytest.mark.parametrize(("tool", "key"), [("trim", "trim$"), ("align2", "align2$"), (f"{FOLD}/1.2", f"{FOLD}/.*")])
def test_a_tool_without_an_entry_is_offered_one_that_loads(upload, signed_in, tool, key):
    upload(CONFIG.replace("    cores: 4\n", "").replace("roles:", f"  {SHED}/.*: {{gpus: 0}}\nroles:"))
    assert "Add one" not in signed_in("viewer").get(TOOL, {"tool": tool, "as_typed": "on"}).text
    client = signed_in()
    page = client.get(TOOL, {"tool": tool, "as_typed": "on"})
    adding = re.search(r'href="([^"]+)">Add one', page.text)[1]
    editor = client.get(adding).context
    assert key in editor["text"].split("\n")[editor["line"] - 1]
    client.post(adding, {"text": editor["text"]})
    work()
    config = contents.config(Revision.objects.get(draft=True))
    assert config.own_values(config.by_key["tools", key]) == {"cores": 1, "mem": "cores * 4"}


def test_recent_failures_are_only_the_tools_own(upload, signed_in):
    ended = [("align", "ok"), ("align", "error"), ("align2", "error")]
    rows = [
        RecordedJob(job=job(tool, id=str(number)), fate={"state": state})
        for number, (tool, state) in enumerate(ended, 1)
    ]
    rows.append(RecordedJob(job=job(id="4", usage={"out_of_memory": True}), fate={"state": "error"}))
    rows.append(RecordedJob(job=job(id="5"), fate={"state": "error", "failure": "unplaced"}))
    jobs.import_now(upload().site, rows, by="ada")
    failures = signed_in("viewer").get(TOOL, {"tool": "align"}).context["failures"]
    assert [(row.galaxy_id, kind) for row, kind, _ in failures] == [("5", "unplaced"), ("4", "killed"), ("2", "failed")]
    assert signed_in("viewer").get(TOOL, {"tool": "never_ran"}).context["failures"] == []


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
    assert "No tool, destination, user, job, commit or trace fits" in client.get(SEARCH, {"q": "hunter2"}).text


def test_search_finds_jobs_and_their_users_and_opens_a_job_by_its_id(upload, signed_in):
    site = upload().site
    jobs.import_now(site, [recorded(102)], by="ada")
    client = signed_in("viewer")
    found = client.get(SEARCH, {"q": "hopper"}).context
    assert (found["users"], found["jobs"]) == (["grace.hopper@example.org"], [site.jobs.get()])
    assert client.get(SEARCH, {"q": "job 102"}).url == site.jobs.get().get_absolute_url()


def test_a_key_for_old_versions_does_not_stand_for_the_tool(upload, signed_in):
    upload(WITH_FOLD.replace("roles:", f"  {FOLD}/1\\..*: {{mem: 100}}\nroles:"))
    client = signed_in("viewer")
    page = opened(client, TOOL, tool="fold")
    assert where(page) == [["small"], ["large"]]
    assert f"{FOLD} in any version" in words(page)
    assert "in a version that matches 1\\..*" in words(page)
    assert where(opened(client, TOOL, tool="fold 1.2")) == [["large"]]


def test_the_version_that_stands_for_new_ones_is_not_shown_as_a_number(upload, signed_in):
    trace = traces.request_trace(upload(WITH_FOLD), job(f"{FOLD}/999.0"), by="ada")
    work()
    assert "fold in a new version" in words(signed_in("viewer").get(trace.get_absolute_url()))


def test_a_name_that_nothing_knows_may_be_misspelt(upload, signed_in):
    upload(WITH_FOLD)
    client = signed_in("viewer")
    assert [name for name in ("align", "fold", "algin") if "misspelt" in client.get(TOOL, {"tool": name}).text] == [
        "algin"
    ]


def test_every_table_takes_a_tool_with_the_requirements_of_its_newest_job(upload, signed_in):
    revision = upload(
        "destinations: {small: {runner: a, max_accepted_mem: 8}, large: {runner: a, min_accepted_mem: 9}}"
    )
    ran = job(f"{FOLD}/1.2", id="1")
    ran.tool.resources = {"ram_min": 20480}
    jobs.import_now(revision.site, [RecordedJob(job=ran, time=timezone.now())], by="ada")
    client = signed_in("viewer")
    for query in ({}, {"any_version": "on"}, {"tool": f"{FOLD}/1.2"}):
        assert where(opened(client, TOOL, **{"tool": "fold"} | query)) == [["large"]]
    destination = opened(client, f"/revisions/{revision.pk}/entry/", kind="destinations", key="large")
    assert "fold every ordinary job" in words(destination)
    opened(client, "/sites/lab/workshop/", tools=FOLD, size=1)
    assert [tool["resources"] for tool in StoredTable.objects.latest("pk").tools] == [{"ram_min": 20480}]


def test_one_notice_names_every_line_that_was_not_followed_with_the_rows_that_get_there(upload, signed_in):
    upload("tools:\n  odd:\n    cores: len(user.email)\n    mem: len(user.username)\ndestinations: {d: {runner: x}}\n")
    (notice,) = re.findall(r"Not complete:.*?</div>", opened(signed_in(), TOOL, tool="odd").text, re.DOTALL)
    assert ("tpv.yml:3" in notice, "tpv.yml:4" in notice, "<li>" in notice) == (True, True, True)


def test_a_link_names_a_version_only_if_it_was_given(upload, signed_in):
    upload(CONFIG.replace("roles:", f"  {FOLD}/.*: {{gpus: 0}}\nroles:"))
    client = signed_in()
    page = opened(client, TOOL, tool=FOLD)
    assert f"{FOLD} in any version" in words(client.get(page.context["stored"].get_absolute_url()))
    made_up = words(linked(client, page))
    assert f"{FOLD} with no version given" in made_up and "1.0.0" not in made_up
    assert f"{FOLD}/1.0.0" in words(linked(client, opened(client, TOOL, tool=f"{FOLD}/1.0.0")))


def test_a_made_up_version_leads_to_no_other_page_and_into_no_new_entry(upload, signed_in):
    upload(CONFIG.replace("roles:", f"  {SHED}/lab/fo.*/20.*: {{mem: 14}}\nroles:"))
    client = signed_in()
    page = opened(client, TOOL, tool=FOLD)
    assert page.context["id_to_type"] == FOLD
    assert [finding.code for finding in page.context["findings"]] == ["version-made-up"]
    editor = client.get(re.search(r'href="([^"]+)">Add one', page.text)[1]).context
    added = editor["text"].split("\n")[editor["line"] : editor["line"] + 2]
    assert (added[0].strip(), "mem" in added[1]) == ("cores: 1", False)
