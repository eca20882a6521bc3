"""What an admin types for a tool, and the keys that an id nearly meets."""

import json
import re
import shlex

import pytest

from tests.support import EXAMPLE, SHED, job, recorded, work
from traces.documents.job import RecordedJob
from traces.explain import tool_names
from traces.text import wording
from traces.workflows import explaining

FOLD = f"{SHED}/lab/fold/fold"
TOOLS = f"""\
tools:
  {SHED}/.*: {{cores: 1, mem: 4}}
  {FOLD}/.*: {{cores: 10, mem: 24}}
  {FOLD}/2.0: {{cores: 12}}
  {SHED}/lab/weaver/weaver/.*: {{cores: 8, mem: 64}}
  {SHED}/lab/twin/twin/.*: {{cores: 2}}
  {SHED}/other/twin/twin/.*: {{cores: 3}}
  {SHED}/lab/old/old/0.3: {{cores: 5}}
  {SHED}/lab/suite/(left|right)/.*: {{cores: 6}}
  Cut1: {{cores: 7}}
  Extract genomic DNA 1: {{cores: 9}}
  {SHED}/lab/kit_.*: {{cores: 4}}
  .*: {{env: {{SITE: lab}}}}
destinations:
  local: {{runner: local}}
"""


@pytest.fixture
def explain(command, tmp_path):
    def run(*arguments, config=TOOLS):
        (tmp_path / "1.yml").write_text(config)
        return command("explain", tmp_path / "1.yml", *arguments)

    return run


def test_a_typed_name_becomes_the_id_that_galaxy_would_give(load):
    config = load(TOOLS).config
    wanted = {
        "fold": (f"{FOLD}/1.0.0", "1.0.0", True),
        "FOLD": (f"{FOLD}/1.0.0", "1.0.0", True),
        "fold 2.0": (f"{FOLD}/2.0", "2.0", False),
        "fold/3+galaxy1": (f"{FOLD}/3+galaxy1", "3+galaxy1", False),
        FOLD: (f"{FOLD}/1.0.0", "1.0.0", True),
        f"{FOLD}/": (f"{FOLD}/1.0.0", "1.0.0", True),
        f"{FOLD}/.*": (f"{FOLD}/1.0.0", "1.0.0", True),
        f"{FOLD} 2.0": (f"{FOLD}/2.0", "2.0", False),
        f"{SHED}/Lab/fold/Fold/4": (f"{FOLD}/4", "4", False),
        f"{SHED}/new/new/new": (f"{SHED}/new/new/new/1.0.0", "1.0.0", True),
        "other/twin": (f"{SHED}/other/twin/twin/1.0.0", "1.0.0", True),
        "old": (f"{SHED}/lab/old/old/0.3", "0.3", True),
        "right": (f"{SHED}/lab/suite/right/1.0.0", "1.0.0", True),
        "cut1": ("Cut1", "1.0.0", True),
        "sort1": ("sort1", "1.0.0", True),
        "sort1 1.2.0": ("sort1", "1.2.0", False),
        "Extract genomic DNA 1": ("Extract genomic DNA 1", "1.0.0", True),
        "Extract genomic DNA 1 3.0.3": ("Extract genomic DNA 1", "3.0.3", False),
    }
    tools = {text: tool_names.resolve(config, text).tool for text in wanted}
    assert {text: (tool.id, tool.effective_version, tool.version_made_up) for text, tool in tools.items()} == wanted


@pytest.mark.parametrize("text", ["fold", FOLD])
def test_a_short_name_or_an_id_without_its_version_gets_its_own_entry_despite_a_catch_all(explain, text):
    result = explain("--tool", text)
    assert result.out.startswith("Scheduled on local · 10 cores · 24 GB\nfold · anonymous")
    assert f"{text} was taken to mean {FOLD}/1.0.0. Its version, 1.0.0, is made up." in result.out
    assert "1.yml:4: warning version-made-up" in result.out


def test_a_title_leaves_out_only_the_filler_version():
    tools = [job({"id": "t", "version": version, "version_made_up": True}).tool for version in ("1.0.0", "9999")]
    assert [wording.tool_title(tool) for tool in tools] == ["t", "t 9999"]


def test_a_given_version_goes_into_the_id(explain):
    result = explain("--tool", "fold", "--tool-version", "2.0")
    assert "12 cores" in result.out
    assert "made up" not in result.out


def test_the_terminal_lists_the_choices_for_a_name_of_two_tools(explain):
    asked = explain("--tool", "twin")
    assert (asked.status, asked.out) == (2, "")
    assert f"  {SHED}/lab/twin/twin\n  {SHED}/other/twin/twin\n" in asked.err
    as_typed = explain("--tool", "twin", "--as-typed")
    assert as_typed.status == 0
    assert "1.yml:6: warning near-miss" in as_typed.out


def test_the_type_is_taken_from_the_id_unless_it_is_given(explain):
    def traced(*flags):
        return json.loads(explain("--tool", "interactive_tool_x", "--format", "json", *flags).out)

    derived, given = traced(), traced("--tool-type", "default", "--attempt", "2")
    assert derived["job"]["tool"]["type"] == "interactive"
    assert "The tool's type, `interactive`, was taken from its id." in derived["remarks"]
    assert (given["job"]["tool"]["type"], given["job"]["attempt"], given["remarks"]) == ("default", 2, [])


def test_a_job_file_keeps_its_id_and_shows_the_key_with_another_owner(explain, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps({"tool": {"id": f"{SHED}/fieldlab/weaver/weaver/3.0"}}))
    result = explain("--job", tmp_path / "job.json")
    assert "1 core" in result.out
    assert f"1.yml:5: warning near-miss: The key {SHED}/lab/weaver/weaver/.* nearly matches" in result.out


def test_near_misses_are_strong_resemblances_of_tools_without_an_entry(load):
    engine = load(TOOLS)
    wanted = {
        "weaver": [5],
        "weaver 3.0": [5],
        "weavre": [5],
        "cut1": [10],
        "kit_sort": [12],
        f"{SHED}/lab/weaver/weaver": [5],
        f"{SHED}/lab/loom/weaver/1": [5],
        f"{SHED}/lab/weavr/weavr/1": [5],
        "test.example.org/repos/lab/weaver/weaver/1": [5],
        f"{SHED}/devteam/cut/Cut1/1": [10],
        f"{SHED}/lab/old/old/0.4": [8],
        f"{SHED}/lab/twin/twin/1": [],
        f"{FOLD}/3.0": [],
        f"{SHED}/lab/weaver2/weaver2/1": [],
        f"{SHED}/far/loom/weaver/1": [],
        "sort1": [],
    }

    def lines(tool_id):
        return [found.line for found in explaining.explain(engine, job(tool_id)).findings if found.code == "near-miss"]

    assert {tool_id: lines(tool_id) for tool_id in wanted} == wanted


def test_the_command_in_the_manual_works(command, monkeypatch):
    monkeypatch.chdir(EXAMPLE.parent.parent)
    manual = (EXAMPLE.parent.parent / "docs/traces.md").read_text()
    result = command(*shlex.split(re.search(r"^vortexui (explain .*)", manual, re.MULTILINE)[1]), "--format", "json")
    assert json.loads(result.out)["outcome"] == "deferred"


def page_after(client, response):
    work()
    return client.get(response.url, follow=True)


def record(revision, number, tool):
    from traces.server.jobs.actions import job_names
    from traces.server.models import StoredJob, pack

    document = RecordedJob(job=recorded(number).job.but(tool=job(tool).tool))
    row = {"galaxy_id": number, "tool_id": document.job.tool.id, "time": f"2026-01-{number:02}T00:00Z"}
    job_names.note(revision.site, [document])
    return StoredJob.objects.create(site=revision.site, packed=pack(document), **row)


def test_the_example_in_the_manual_works_in_access(db, signed_in):
    from traces.documents.files import ImportOptions
    from traces.server.configs.actions import revisions
    from traces.sources.config import uploads

    revision = revisions.upload("lab", uploads.from_paths([EXAMPLE]), ImportOptions(), by="ada")
    work()
    client, body = signed_in("editor"), {"revision": revision.pk, "tool": "long_align", "size": "12"}
    page = page_after(client, client.post("/sites/lab/access/", body))
    row = [row.group.name for row in page.context["matrix"].rows].index("role ocean-lab")
    address = page.context["check"].get_absolute_url()
    page = page_after(client, client.post(f"{address}facts/?row={row}", {"fact.context.allocation_left": "0"}))
    national = {row.group.name: row.cells["national"].best for row in page.context["matrix"].rows}
    assert (national["role ocean-lab"], national["role forest-lab"]) == ("waits", "reach")
    assert "was taken to mean" in page.text
    assert "was taken to mean" in page_after(client, client.get(f"{address}why/?row=1&destination=national")).text


@pytest.mark.parametrize("form", ["explain", "access"])
def test_a_form_asks_about_a_name_of_two_tools(upload, signed_in, form):
    body = {"revision": upload(TOOLS).pk, "tool": "twin", "size": "1"}
    client, address = signed_in("viewer"), f"/sites/lab/{form}/"
    first, second = client.post(address, body).context["question"].ids
    assert second in page_after(client, client.post(address, body | {"meant": second})).text
    assert "near-miss" in page_after(client, client.post(address, body | {"as_typed": "on"})).text
    assert first == f"{SHED}/lab/twin/twin"


def test_the_versions_of_recorded_jobs_are_offered_where_they_matter(upload, signed_in):
    revision, client, address = upload(TOOLS), signed_in("viewer"), "/sites/lab/explain/"
    for number, tool in enumerate([f"{FOLD}/1.5", f"{FOLD}/2.0", {"id": "sort1", "version": "1.2"}], 1):
        record(revision, number, tool)
    body = {"revision": revision.pk, "tool": "fold"}
    latest, older = client.post(address, body).context["question"].versions
    assert (latest.version, older.version) == ("2.0", "1.5")
    assert "12 cores" in page_after(client, client.post(address, body | {"meant": latest.text})).text
    assert "is made up" in page_after(client, client.post(address, body | {"any_version": FOLD})).text
    assert client.post(address, body | {"tool": "sort1"}).status_code == 302
    assert (
        client.get(address, {"tool": "sort1"}, headers={"HX-Request": "true"}).text.strip()
        == '<option value="1.2"></option>'
    )


def test_a_recorded_jobs_page_shows_what_its_id_nearly_met(upload, signed_in):
    row, client = record(upload(TOOLS), 1, "weaver"), signed_in("viewer")
    client.get(row.get_absolute_url())
    work()
    assert "nearly matches this tool" in client.get(row.get_absolute_url()).text


def test_a_lookup_takes_short_names(upload, signed_in):
    client, address = signed_in("viewer"), f"/sites/{upload(TOOLS).site.slug}/tool/"
    assert client.get(address, {"tool": "Fold"}).context["tool_id"].startswith(f"{FOLD}/")
    assert len(client.get(address, {"tool": "twin"}).context["choices"]) == 2


def test_the_access_api_takes_a_short_name_or_gives_the_choices(upload, signed_in):
    revision, client = upload(TOOLS), signed_in("viewer")

    def ask(**body):
        return client.post("/api/v1/access-checks/", {"revision": revision.pk} | body, "application/json").json()

    assert ask(tool="fold")["tool_id"] == f"{FOLD}/1.0.0"
    assert len(ask(tool="twin")["problems"][0]["choices"]) == 2
    assert ask(tool="twin", as_typed=True)["tool_id"] == "twin"


@pytest.mark.parametrize(
    "tool",
    [
        {"id": f"{FOLD}/1.0.0", "version_made_up": True},
        {"id": "sort1", "version": "1.0.0", "version_made_up": True},
        {"id": "fold"},
        {"id": "upload1"},
        {"id": "interactive_tool_x", "uuid": "7", "requires_galaxy_python_environment": True},
    ],
)
def test_edit_and_rerun_keeps_the_tool_the_attempt_and_the_counts(upload, signed_in, tool):
    from tests.server.web.test_pages import form_values
    from traces.server.explain.actions import traces
    from traces.server.models import StoredTrace

    asked = job(tool, attempt=3, has_history=False, facts={"destinations": {"local": {"queued": 4}}})
    client, first = signed_in("viewer"), traces.request_trace(upload(TOOLS), asked, by="ada")
    address = f"/sites/lab/explain/?from={first.pk}"
    values = form_values(client.get(address))
    assert client.post(address, values).status_code == 302
    assert StoredTrace.objects.latest("id").job == asked
    client.post(address, values | {"tool": "weaver", "version": "3"})
    changed = StoredTrace.objects.latest("id").job.tool
    assert (changed.id, changed.version_made_up) == (f"{SHED}/lab/weaver/weaver/3", False)
