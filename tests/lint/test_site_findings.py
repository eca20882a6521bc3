"""One piece of advice for another's file, reports that fold, and lint's probes of installed tools."""

import io
import json

import pytest
from django.urls import reverse

from tests.support import SHED, fresh, job, work
from traces.documents.decision import Edit
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.documents.findings import Finding, Repair
from traces.documents.installed import SiteFacts
from traces.engine.client import Engine
from traces.lint import site_findings
from traces.server.configs.actions import drafts, revisions, site_tools
from traces.server.configs.actions.findings import findings_of
from traces.server.explain.actions import traces
from traces.server.models import Site
from traces.server.reviews.actions import reviews
from traces.workflows import linting, surveying

OURS = "destinations:\n  local: {runner: local}\n"


def on_url(text, *sites):
    files = [ConfigFile(name="db.yml", text=text, url="https://example.org/db.yml"), ConfigFile(name="o", text=OURS)]
    with Engine(files) as engine:
        found = linting.findings(engine)
        return [site_findings.on_engine(engine, found, site) for site in sites]


def test_a_urls_keeper_is_told_the_fix_itself():
    (theirs,), (ours,) = on_url("tools:\n  a/1+g: {mem: 1}\n", SiteFacts(), SiteFacts(own_files=["db.yml"]))
    assert theirs.upstream_fix == ours.fix == r"Write `a/1\+g`."
    assert theirs.repair is ours.repair is None


def test_advice_for_anothers_dead_key_does_not_repeat_that_key():
    ((finding,),) = on_url(f"tools:\n  https://{SHED}/lab/fold/fold/.*: {{mem: 1}}\n", SiteFacts())
    assert finding.code == "key-never-matches"
    assert "add a key that matches" in finding.fix


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize("name", ["explain", "diff"])
def test_a_report_counts_folded_findings_once_and_shows_them_if_asked(tmp_path, command, name, form):
    for side, field in (("old", "mem"), ("new", "coers")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "theirs.yml").write_text(f"tools:\n  t: {{{field}: 1}}\n{OURS}")
    subject = [tmp_path / "new", "--tool", "t"] if name == "explain" else [tmp_path / "old", tmp_path / "new"]
    arguments = [name, *subject, "--foreign", "theirs.yml", "--format", form]
    quiet, loud = command(*arguments), command(*arguments, "--show-foreign")
    assert "Folded away: 1 finding" in quiet.out
    assert "T104" not in quiet.out
    assert quiet.err.strip() == "--show-foreign shows the folded findings."
    assert "T104" in loud.out
    assert "Folded away" not in loud.out


def test_a_traces_markdown_download_only_counts_folded_findings(upload, signed_in):
    revision = upload(f"tools:\n  t: {{coers: 1}}\n{OURS}")
    site_tools.set_ownership(revision.site, foreign=["*"], own=[], by="ada")
    trace = traces.request_trace(fresh(revision), job("t"), by="ada")
    work()
    text = signed_in("editor").get(reverse("download-trace", args=[trace.pk, "md"])).text
    assert "Folded away: 1 finding" in text
    assert "T104" not in text


# No made-up version has a suffix, and the key names no tool.
BY_VERSION = f"""\
tools:
  {SHED}/lab/.*:
    mem: int(tool.version[-1]) + 1
{OURS}"""
OLD_FOLD = f"{SHED}/lab/fold/fold/1.2b"
TOOL_LIST = json.dumps(
    [{"model_class": "Tool", "id": f"{SHED}/lab/fold/fold/2.0", "version": "2.0", "versions": ["1.2b", "2.0"]}]
)


def crashed(findings):
    return [tool for finding in findings if finding.code == "crash" for tool in finding.tools_hit]


def test_lint_and_diff_find_a_crash_that_only_an_installed_version_meets(tmp_path, command):
    for name, text in {"old.yml": OURS, "new.yml": BY_VERSION, "tools.json": TOOL_LIST}.items():
        (tmp_path / name).write_text(text)
    tools = ["--tools", tmp_path / "tools.json", "--format", "json"]
    assert command("lint", tmp_path / "new.yml").status == 0
    linted = json.loads(command("lint", tmp_path / "new.yml", *tools).out)
    review = json.loads(command("diff", tmp_path / "old.yml", tmp_path / "new.yml", *tools).out)
    for findings in (linted, review["new_findings"]):
        assert crashed(Finding(**finding) for finding in findings) == [OLD_FOLD]


def test_a_stored_crash_comes_and_goes_with_the_tool_list(upload):
    revision = upload(BY_VERSION)
    site_tools.give(revision.site, [("tools.json", io.BytesIO(TOOL_LIST.encode()))], by="ada")
    work()
    assert crashed(findings_of(fresh(revision))) == [OLD_FOLD]
    site_tools.remove(revision.site, by="ada")
    work()
    assert crashed(findings_of(fresh(revision))) == []


def test_a_crash_is_not_new_just_because_tools_were_given_between_two_revisions(upload):
    before = upload(BY_VERSION)
    upload(OURS)
    site_tools.give(before.site, [("tools.json", io.BytesIO(TOOL_LIST.encode()))], by="ada")
    after = upload(BY_VERSION.replace("+ 1", "+ 2"))
    assert crashed(findings_of(after)) == [OLD_FOLD]
    review = reviews.request_review(fresh(before), after, by="ada")
    work()
    assert crashed(fresh(review).document.new_findings) == []


def test_a_review_of_recorded_jobs_alone_heeds_noqa_on_a_line(tmp_path, command):
    new = f"tools:\n  t:\n    mem: |\n      unknown  # noqa\n    cores: other\n{OURS}"
    for name, text in {"old.yml": OURS, "new.yml": new, "jobs.jsonl": '{"tool": {"id": "t"}}\n'}.items():
        (tmp_path / name).write_text(text)
    jobs = ["--jobs", tmp_path / "jobs.jsonl", "--format", "json"]
    review = json.loads(command("diff", tmp_path / "old.yml", tmp_path / "new.yml", *jobs).out)
    assert [finding["line"] for finding in review["new_findings"] if finding["code"] == "undefined-name"] == [5]


def test_lint_says_how_many_unplaced_tools_it_left(load):
    tools = "".join(f"  tool{number:02}: {{cores: 1, mem: 64}}\n" for number in range(surveying.MAX_FOLLOWED_UP + 3))
    found = linting.findings(load(f"tools:\n{tools}destinations:\n  small: {{runner: x, max_accepted_mem: 8}}\n"))
    (warning,) = (finding for finding in found if finding.code == "lint-cut-short")
    assert "3 more tools" in warning.message


def test_apply_overrides_a_file_that_is_named_as_anothers(db):
    uploads = [Upload(name="1.yml", text="tools:\n  align: {mem: 64}\n"), Upload(name="2.yml", text=OURS)]
    revision = revisions.upload("lab", uploads, ImportOptions(), by="ada")
    work()
    Site.objects.update(foreign_files=["1.yml"])
    repair = Repair(edits=[Edit(kind="tools", key="align", field="max_mem", value=8)])
    patch = drafts.patch(drafts.apply(fresh(revision), repair, by="ada", message=""))
    assert "1.yml" not in patch
    assert patch.endswith("+tools:\n+  align:\n+    max_mem: 8\n")
