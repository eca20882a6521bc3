"""Quiet about others' files, baselines, the identity of findings, and annotations."""

import json
import re

import pytest

from tests.support import SHED, fresh, job, work
from traces.config import ownership
from traces.documents.base import Location
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts, ToolList
from traces.lint import baseline, identity, lint, site_findings
from traces.redaction.private import Private
from traces.review import annotations
from traces.server.configs.actions import revisions
from traces.server.configs.actions.findings import findings_of
from traces.server.explain.actions import traces
from traces.server.models import Blob, Revision
from traces.server.reviews.actions import reviews

URL = "https://example.org/db.yml"
THEIRS = f"""\
tools:
  {SHED}/lab/fold/fold/.*:
    mem: 4
    coers: 2
    rules:
      - id: big
        if: input_size > limit
        mem: 8
  {SHED}/lab/sort/sort/.*:
    mem: 4
    coers: 2
"""
OURS = "tools:\n  cat1: {mem: 2}\ndestinations:\n  local: {runner: local}\n"
JOB_CONF = f"""\
runners:
  local: {{load: "galaxy.jobs.runners.local:LocalJobRunner"}}
execution:
  default: tpv
  environments:
    tpv:
      runner: dynamic_tpv
      tpv_config_files: [{URL}, ours.yml]
"""
FOLD = f"{SHED}/lab/fold/fold/1.0"
FIRST = "      - {id: first, if: input_size > limit, cores: 2}\n"
SECOND = FIRST.replace("first", "second")
UNNAMED = "      - {if: input_size > other, cores: 2}\n"
SOUND = "      - {if: input_size > 1, cores: 2}\n"


def with_rules(*rules):
    return f"tools:\n  t:\n    rules:\n{''.join(rules)}destinations:\n  local: {{runner: local}}\n"


def write(folder, **files):
    folder.mkdir()
    for name, text in files.items():
        (folder / f"{name}.yml").write_text(text)
    return folder


def test_a_foreign_finding_is_folded_until_it_bears_on_the_sites_tools(load):
    config = load(THEIRS, OURS).config

    def shown(*more, **site):
        found = site_findings.for_site(config, [*lint.lint(config), *more], ["1.yml"], SiteFacts(**site))
        theirs = [finding for finding in found if finding.file == "1.yml"]
        assert theirs
        assert all(finding.foreign and not finding.repair and "upstream" in finding.fix for finding in theirs)
        return {finding.line: finding for finding in theirs if not finding.folded}

    assert shown() == shown(ran=["cat1"]) == {}
    assert set(shown(ran=[FOLD])) == {4, 7}
    assert "in 2.yml" in shown(ran=[FOLD])[7].fix
    assert "`id: big`" in shown(ran=[FOLD])[7].fix
    assert set(shown(lists=[ToolList(name="a", form="ephemeris", repositories=[f"{SHED}/lab/sort"])])) == {11}
    crash = Finding(code="crash", severity="error", message="", file="1.yml", line=3, tools_hit=[FOLD])
    assert shown(crash) == {}
    assert set(shown(crash.model_copy(update={"tools_hit": ["unlisted_tool"]}))) == {3}


def test_a_foreign_error_that_every_job_meets_is_not_folded(load):
    config = load("global: {default_inherits: base}\ntools:\n  base: {abstract: true, mem: lots}\n", OURS).config
    found = site_findings.for_site(config, lint.lint(config), ["1.yml"], SiteFacts())
    assert [(finding.foreign, finding.folded) for finding in found if finding.severity == "error"] == [(True, False)]


def test_a_copy_of_the_shared_database_is_told_by_its_size_and_name():
    keys = "tools:\n" + "".join(f"  {SHED}/lab/t{number}/.*: {{mem: 1}}\n" for number in range(300))
    texts = {"shared_db.yml": keys, "tools.yml": keys, "tools_pre_shared.yml": THEIRS}
    files = [ConfigFile(name=name, text=text, upload=name) for name, text in texts.items()]
    assert ownership.foreign_files(files, SiteFacts()) == {"shared_db.yml": "copy"}
    assert ownership.foreign_files(files[:1], SiteFacts()) == {}
    said = SiteFacts(own_files=["config/shared_db.yml"], foreign_files=["*_pre_*"])
    assert ownership.foreign_files(files, said) == {"tools_pre_shared.yml": "named"}


def test_a_urls_error_fails_lint_only_if_the_sites_jobs_suffer(tmp_path, command):
    folder = write(tmp_path / "config", ours=OURS, job_conf=JOB_CONF)
    (tmp_path / "db.yml").write_text(THEIRS)
    (tmp_path / "jobs.jsonl").write_text(json.dumps({"tool": {"id": FOLD}}) + "\n")
    arguments = ["lint", folder, "--source", f"{URL}={tmp_path / 'db.yml'}"]
    quiet = command(*arguments)
    assert (quiet.status, "limit" in quiet.out, "Folded away" in quiet.out) == (0, False, True)
    loud = command(*arguments, "--jobs", tmp_path / "jobs.jsonl", "--format", "github")
    assert loud.status == 1
    assert "::error title=undefined-name::db.yml:7: " in loud.out


def test_pages_traces_and_reviews_fold_a_stored_revisions_foreign_findings(db, signed_in):
    def upload(theirs):
        files = [Upload(name="theirs.yml", text=theirs), Upload(name="ours.yml", text=OURS)]
        made = revisions.upload("lab", files, ImportOptions(), by="ada")
        work()
        return fresh(made)

    before, after, client = upload("tools: {}\n"), upload(THEIRS), signed_in("editor")
    address = f"/api/v1/revisions/{after.pk}/findings/"
    assert "T104" in client.get(address).text
    client.post(f"/revisions/{after.pk}/owner/", {"foreign": "theirs.yml"})
    assert client.get("/api/v1/sites/lab/ownership/").json()["foreign_files"] == ["theirs.yml"]
    assert "T104" not in client.get(address).text
    assert "T104" in client.get(f"{address}?folded=true").text
    for page in ("findings/", "files/theirs.yml"):
        text = client.get(f"/revisions/{after.pk}/{page}").text
        assert "T104" in text
        assert "T104" not in re.sub(r'<details class="folded">.*?</details>', "", text, flags=re.DOTALL)
    review = reviews.request_review(fresh(before), fresh(after), by="ada")
    trace = traces.request_trace(fresh(after), job(f"{SHED}/lab/sort/sort/1"), by="ada")
    work()
    assert fresh(review).document.new_findings == []
    assert "T104" in {finding.code for finding in fresh(review).document.new_folded_findings}
    assert [(finding.code, finding.folded) for finding in fresh(trace).document.findings] == [("T104", True)]


def test_a_second_rule_with_the_same_mistake_is_new_and_a_moved_rule_is_not(tmp_path, command):
    before = write(tmp_path / "before", tpv=with_rules(UNNAMED, FIRST))
    after = write(tmp_path / "after", tpv=with_rules(SOUND, FIRST, UNNAMED, SECOND))
    review = json.loads(command("diff", before, after, "--format", "json").out)
    assert [finding["line"] for finding in review["new_findings"] if finding["code"] == "undefined-name"] == [7]
    assert review["mended_findings"] == []


def test_identity_counts_equal_mistakes_and_ignores_a_rules_position(load):
    config = load(with_rules(UNNAMED, SOUND, UNNAMED)).config
    one, two = (
        Finding(code="x", message="", subject=f"Rule {place} of t".lower(), file="1.yml", line=3 + place)
        for place in (1, 3)
    )
    first, second = identity.identified(config, [one, two])
    assert identity.compare([first], [second]) == ([], [], [], [])
    assert identity.compare([first], [first, second]).new == [two]


def test_what_newer_checks_find_in_both_revisions_is_not_new(upload):
    before, after = upload(with_rules(FIRST)), upload(with_rules(FIRST, SOUND))
    Revision.objects.filter(pk=before.pk).update(findings=Blob.store("[]"), checks_digest="")
    review = reviews.request_review(fresh(before), after, by="ada")
    work()
    assert "undefined-name" not in {finding.code for finding in fresh(review).document.new_findings}
    assert "undefined-name" in {finding.code for finding in findings_of(fresh(before))}


def test_a_baseline_passes_todays_findings_and_fails_on_new_ones(tmp_path, command):
    config, known = tmp_path / "tpv.yml", tmp_path / "baseline.txt"
    config.write_text(with_rules(UNNAMED, FIRST))
    assert command("lint", config, "--write-baseline", known).status == 0
    config.write_text(with_rules(SOUND, FIRST, UNNAMED))
    assert command("lint", config, "--baseline", known).status == 0
    config.write_text(with_rules(FIRST, SECOND))
    result = command("lint", config, "--baseline", known, "--format", "json")
    assert result.status == 1
    assert [finding["line"] for finding in json.loads(result.out) if finding["code"] == "undefined-name"] == [5]
    assert "No longer found" in result.err
    assert command("lint", config, "--write-baseline", config).status == 2
    assert config.read_text() == with_rules(FIRST, SECOND)


def test_a_baseline_is_sorted_names_no_one_and_still_tells_people_apart(load):
    config, private = load(OURS).config, Private(secrets={"hunter2-secret"})
    ada, grace, secret = (
        Finding(code="x", message="", subject=subject)
        for subject in ("users ada@example.org", "users grace@example.org", "key == 'hunter2-secret'")
    )
    text = baseline.written(config, [ada, secret], private)
    assert text == baseline.written(config, [secret, ada], private)
    assert not re.search("ada|example|hunter", text)
    known = baseline.read("baseline", text.replace("\n", "\r\n"))
    assert baseline.apply(config, [grace, secret], private, known) == ([grace], 1, 1)
    worse = ada.model_copy(update={"severity": "error"})
    assert baseline.apply(config, [worse], private, known).findings == [worse]


def test_an_annotation_cannot_be_broken_out_of():
    note = annotations.Annotation("error", Location(file="a", line=2), "x: y, z", "100%\r\n::error::forged")
    assert annotations.commands([note], [note], {"a": annotations.Edited("in,a:folder/a")}) == (
        "::error file=in%2Ca%3Afolder/a,line=2,title=x%3A y%2C z::100%25%0D%0A::error::forged\n"
    )


@pytest.fixture
def in_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_lint_annotates_the_templates_line_and_hides_people(in_repository, command):
    (in_repository / "tpv").mkdir()
    template = "{# one\ntwo #}\nusers:\n  grace.hopper@example.org:\n    coers: 2\n" + OURS
    (in_repository / "tpv/site.yml.j2").write_text(template)
    output = command("lint", in_repository / "tpv", "--format", "github").out
    assert "::warning file=tpv/site.yml.j2,line=5,title=T104::" in output
    assert "hopper" not in output


def test_diff_annotates_new_findings_what_breaks_jobs_and_what_was_not_tried(in_repository, command):
    config = with_rules("      - {id: odd, if: 'len(str(input_size)) == 7', mem: 2}\n").replace(
        "  t:", "  u: {mem: 1}\n  t:"
    )
    config = config.replace("runner: local", "runner: local, max_accepted_mem: 8")
    write(in_repository / "old", tpv=config)
    write(in_repository / "new", tpv=config.replace("mem: 1", "mem: 99, coers: 1").replace("mem: 2", "mem: 3"))
    output = command("diff", "old", "new", "--format", "github").out
    assert re.search(r"^::error file=new/tpv.yml,line=2,title=.*would no longer run", output, re.MULTILINE)
    assert "::warning file=new/tpv.yml,line=2,title=T104::" in output
    assert "::warning file=new/tpv.yml,line=5,title=Not fully tried::" in output
    assert all(line.startswith("::") for line in output.splitlines())
