"""Tool lists, and what they show about a config's keys."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import SHED, fresh, job, work
from traces.config.installed import Installed
from traces.documents.base import InputError
from traces.documents.files import ConfigFile
from traces.documents.installed import SiteFacts
from traces.documents.job import RecordedJob
from traces.engine.client import Engine
from traces.explain import tool_names
from traces.lint import site_findings
from traces.server.configs.actions import site_tools, tools
from traces.server.configs.actions.findings import findings_of
from traces.server.jobs.actions import jobs
from traces.server.reviews.actions import reviews
from traces.sources import tool_lists

CONFIG = f"""\
tools:
  {SHED}/labtools/weaver/weaver/.*: {{mem: 8}}
  {SHED}/lab/folder/fodler/.*: {{mem: 8}}
  {SHED}/lab/gone/gone/.*: {{mem: 8}}
  {SHED}/lab/align/align/1.0: {{mem: 8}}
  {SHED}/lab/align/align/.*: {{cores: 2, mem: 8}}
  {SHED}/lab/bowtie/bowtie/.*: {{mem: 8}}
  .*/suite_.*: {{mem: 8}}
  __SET_METADATA__: {{mem: 8}}
  cat1: {{mem: 8}}
destinations:
  local: {{runner: local}}
"""
REPOSITORIES = ["fieldlab/weaver", "lab/folder", "lab/align", "lab/bowtie2", "lab/suite_a"]
EPHEMERIS = "install_tool_dependencies: true\ntools:\n" + "".join(
    f"- name: {name}\n  owner: {owner}\n  revisions: [0a1b]\n  tool_shed_url: https://shed.example.org/\n"
    for owner, name in (repository.split("/") for repository in REPOSITORIES)
)


def tool(tool_id, *versions):
    return {"model_class": "Tool", "id": tool_id, "version": versions[-1], "versions": list(versions)}


FLAT = [
    *(tool(f"{SHED}/{name}/{name.split('/')[1]}/2.10", "2.9", "2.10") for name in REPOSITORIES),
    tool("cat1", "1.0.2"),
]
PANEL = [
    {"model_class": "ToolSectionLabel", "id": "label", "text": "All"},
    {"model_class": "ToolSection", "id": "section", "elems": [{"model_class": "ToolSectionLabel"}, *FLAT[1:]]},
    FLAT[0],
]


def read(text, name="list"):
    return tool_lists.read(name, io.BytesIO(text.encode()))


@pytest.fixture(scope="module")
def config():
    with Engine([ConfigFile(name="1.yml", text=CONFIG)]) as engine:
        return engine.config


def found(config, **site):
    return {
        (finding.code, finding.line): finding for finding in site_findings.for_site(config, [], [], SiteFacts(**site))
    }


def test_both_forms_of_galaxys_list_give_every_version_with_the_newest_last():
    assert read(json.dumps(PANEL)) == read(json.dumps(FLAT))
    ids = Installed(SiteFacts(lists=[read(json.dumps(PANEL))])).ids
    assert ids[1:3] == [f"{SHED}/fieldlab/weaver/weaver/2.9", f"{SHED}/fieldlab/weaver/weaver/2.10"]
    assert len(ids) == 11


def test_a_list_saved_on_windows_reads_the_same():
    assert read("\ufeff" + EPHEMERIS.replace("\n", "\r\n")) == read(EPHEMERIS)
    assert read("tools: [{name: a, owner: b}]").repositories == ["toolshed.g2.bx.psu.edu/repos/b/a"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tools:\n- {name: a, owner: b}\n- name: c\n", "list:3: Repository 2 has no `owner`"),
        (CONFIG, "neither an Ephemeris tool list"),
        ("tools: []", "lists no tools"),
        ('{"err_msg": "No.", "err_code": 403}', "error message from Galaxy"),
        ('[{"model_class": "Tool",\n', "list:2: Not valid JSON"),
        ('[{"model_class": "Tool"}]', "no usable `id`"),
    ],
)
def test_what_is_no_tool_list_is_refused_with_the_cause(text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_galaxys_list_shows_dead_and_mistyped_keys_and_tools_without_an_entry(config):
    findings = found(config, lists=[read(json.dumps(FLAT))])
    assert set(findings) == {
        ("key-mistyped", 2),
        ("key-mistyped", 3),
        *(("key-not-installed", line) for line in (4, 5, 7)),
        ("tools-without-entry", None),
    }
    assert findings["key-mistyped", 2].repair.new == f"{SHED}/fieldlab/weaver/weaver/.*"
    assert findings["key-mistyped", 3].repair.new == f"{SHED}/lab/folder/folder/.*"
    assert "installed as `2.10` and `2.9`" in findings["key-not-installed", 5].message
    assert "3 tools, namely `weaver`, `bowtie2` and `folder`" in findings["tools-without-entry", None].message


def test_an_ephemeris_list_says_nothing_of_a_tools_name_or_version(config):
    findings = found(config, lists=[read(EPHEMERIS)])
    dead = {("key-not-installed", 4), ("key-not-installed", 7)}
    assert set(findings) == {("key-mistyped", 2), *dead, ("tools-without-entry", None)}
    assert findings["key-mistyped", 2].repair.new == f"{SHED}/fieldlab/weaver/weaver/.*"


def test_recorded_jobs_never_show_that_a_tool_is_not_installed(config):
    (finding,) = found(config, ran=[f"{SHED}/fieldlab/weaver/weaver/3.0"]).values()
    assert (finding.code, finding.severity, finding.repair) == ("key-mistyped", "note", None)
    assert "cannot show" in finding.message


def test_a_job_that_ran_keeps_a_key_alive_that_the_lists_lack(config):
    findings = found(config, lists=[read(json.dumps(FLAT))], ran=[f"{SHED}/lab/gone/gone/1"])
    assert ("key-not-installed", 4) not in findings


def test_a_short_name_means_the_installed_tool_in_its_newest_version(config):
    installed = Installed(SiteFacts(lists=[read(json.dumps(FLAT))]))
    typed = tool_names.resolve(config, "weaver", installed=installed)
    assert (typed.tool.id, typed.tool.version_made_up) == (f"{SHED}/fieldlab/weaver/weaver/2.10", False)
    assert tool_names.resolve(config, "cat1", installed=installed).tool.version == "1.0.2"
    assert tool_names.resolve(config, "align 2.9", installed=installed).tool.effective_version == "2.9"


def test_lint_takes_a_folder_of_lists_and_lists_what_has_no_entry(tmp_path, command):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/all.yml.lock").write_text(EPHEMERIS)
    (tmp_path / "lists/owners.yml").write_text("trusted: [lab]")
    (tmp_path / "tpv.yml").write_text(CONFIG)
    result = command("lint", tmp_path / "tpv.yml", "--tools", tmp_path / "lists", "--without-entry")
    assert result.out.split() == [f"{SHED}/fieldlab/weaver", f"{SHED}/lab/bowtie2"]
    assert "owners.yml lists no tools" in result.err


def test_a_sites_findings_forms_and_probes_follow_its_lists(upload, signed_in):
    before, client = upload(CONFIG), signed_in("editor")
    site, address = before.site, "/api/v1/sites/lab/tools/"

    def mistyped():
        answer = client.get(f"/api/v1/revisions/{before.pk}/findings/").json()
        return [finding["line"] for finding in answer if finding["code"] == "key-mistyped"]

    assert mistyped() == []
    client.post("/sites/lab/tools/lists/", {"files": SimpleUploadedFile("<b>.yml", EPHEMERIS.encode())})
    assert mistyped() == [2]
    page = client.get("/sites/lab/tools/?only=without-entry").text
    assert "lab/bowtie2" in page
    assert "lab/align" not in page
    assert "&lt;b&gt;.yml" in page

    body = {"files": [{"name": "tools.json", "text": json.dumps(PANEL)}], "replace_all": True}
    assert [row["name"] for row in client.post(address, body, "application/json").json()["lists"]] == ["tools.json"]
    assert mistyped() == [2, 3]
    assert tools.known_versions(site, f"{SHED}/lab/align/align") == ["2.10", "2.9"]
    review = reviews.request_review(before, upload(CONFIG.replace("cores: 2", "cores: 3")), by="ada")
    work()
    assert f"{SHED}/lab/align/align/2.10" in {row.document.job.tool.id for row in fresh(review).changed_jobs.all()}

    body["files"].append({"name": "bad.yml", "text": "tools: {}"})
    assert client.post(address, body, "application/json").status_code == 400
    assert len(site_tools.stated(site).lists) == 1
    assert client.delete(f"{address}?name=tools.json").status_code == 204
    assert mistyped() == []

    jobs.import_now(site, [RecordedJob(job=job(f"{SHED}/lab/folder/folder/1", id="1"))], by="ada")
    assert [finding.line for finding in findings_of(before) if finding.code == "key-mistyped"] == [3]
