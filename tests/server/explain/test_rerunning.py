"""A job that is edited and run again, and what its trace then claims."""

import re

import pytest

from tests.recording import words
from tests.support import CONFIG, SHED, fresh, job, work
from traces.documents.findings import Repair
from traces.lint import site_findings
from traces.server.configs.actions import drafts, findings, site_tools
from traces.server.explain.actions import traces
from traces.server.explain.views.trace_view import TraceView
from traces.server.models import Revision, StoredTrace
from traces.sources.jobs.pasted import read_pasted
from traces.workflows import explaining

BUSCO = f"{SHED}/iuc/busco/busco"
BY_VERSION = f"""\
tools:
  {BUSCO}/.*: {{mem: 30}}
  {BUSCO}/5.*: {{mem: 150}}
  {SHED}/iuc/bwa/bwa/.*: {{mem: 8}}
destinations:
  any: {{runner: slurm}}
"""
INHERITED = """\
tools:
  align:
    scheduling: {reject: [pulsar]}
destinations:
  remote:
    abstract: true
    runner: pulsar
    scheduling:
      accept:
        - pulsar
  north:
    inherits: remote
"""


def run_again(client, trace, **changes):
    address = f"/sites/lab/explain/?from={trace.pk}"
    form = client.get(address).context["form"]
    fields = {field.name: field.value() for field in form if field.value() is not None}
    assert client.post(address, fields | changes).status_code == 302
    work()
    return StoredTrace.objects.latest("pk").document


def traced(revision, asked):
    trace = traces.request_trace(revision, asked, by="ada")
    work()
    return fresh(trace)


@pytest.mark.parametrize(
    ("changes", "version", "mem"),
    [
        ({"version": "5.8.0"}, "5.8.0", 150),
        ({"tool": f"{BUSCO}/5.8.0"}, "5.8.0", 150),
        ({"tool": f"{SHED}/iuc/bwa/bwa/0.7"}, "0.7", 8),
        ({"tool": "bwa"}, "1.0.0", 8),
        ({"tool": "bwa", "version": "0.7"}, "0.7", 8),
        ({"size": 5}, "3.0.2", 30),
    ],
)
def test_the_version_that_a_rerun_shows_is_the_one_that_it_routes(upload, signed_in, changes, version, mem):
    earlier = traced(upload(BY_VERSION), job({"id": f"{BUSCO}/3.0.2", "version": "3.0.2"}))
    trace = run_again(signed_in(), earlier, **changes)
    assert (trace.job.tool.effective_version, trace.job.tool.id.rpartition("/")[2], trace.mem) == (
        version,
        version,
        mem,
    )


@pytest.mark.parametrize("key", ["course", "course.*"])
def test_a_pasted_trace_is_rerun_with_its_matched_role(upload, signed_in, key):
    site = upload(CONFIG.replace("  course:", f"  {key}:")).site
    text = f"""\
--- Entity Matching ---
  [1] Tool 'align': matched entity 'align'
  [2] Role: matched entity '{key}'
  [3] User 'ada@example.org': no matching entity
"""
    assert read_pasted("log", text)[0].job.user.email == "ada@example.org"
    (pasted,) = traces.paste(site, text, by="ada")
    assert run_again(signed_in(), pasted, size=1).destination == "classroom"


def test_a_misspelt_rule_is_not_said_to_be_skipped(load):
    trace = explaining.explain(load(CONFIG), job(size=20), ["larg", "huge"])
    assert (trace.mem, trace.skipped_rules) == (100, ["huge"])
    assert any("no rule `larg`" in remark and "`large`" in remark for remark in trace.remarks)


@pytest.mark.parametrize(("key", "by_chance"), [("(d.id != 'far', random.random())", False), ("random.random()", True)])
def test_rank_code_that_draws_only_to_break_ties_does_not_rank_by_chance(load, key, by_chance):
    engine = load(f"""
        tools:
          align:
            scheduling: {{prefer: [fast]}}
            rank: |
              import random
              sorted(candidate_destinations, key=lambda d: {key})
        destinations:
          near: {{runner: slurm, scheduling: {{accept: [fast]}}}}
          far: {{runner: slurm}}
        """)
    seed = next(seed for seed in range(50) if next(engine.decide([job(seed=seed)])).destination == "far")
    trace = explaining.explain(engine, job(seed=seed))
    (finding,) = [finding for finding in trace.findings if finding.code == "rank-ignores-tags"]
    assert ("by chance" in finding.message, "in this draw" in TraceView(trace).briefs["ranking"]) == (by_chance,) * 2


@pytest.mark.parametrize(("own_tags", "line"), [("", 9), ("    scheduling: {prefer: [pulsar]}\n", 13)])
def test_an_inherited_tag_is_removed_where_it_is_written(upload, own_tags, line):
    revision = upload(INHERITED + own_tags)
    (suggestion,) = traced(revision, job()).document.destinations[0].suggestions
    assert "On its parent `remote`, remove the tag `pulsar`" in suggestion.text
    assert suggestion.at.line in (line, line + 1)
    draft = drafts.apply(revision, Repair(edits=suggestion.edits), by="ada", message="Open")
    work()
    assert traced(fresh(draft), job()).destination == "north"


def test_apply_is_offered_only_for_an_edit_that_it_can_make(upload, signed_in):
    def applies(revision):
        return re.findall(r">Apply<", signed_in().get(traced(revision, job()).get_absolute_url()).text)

    assert applies(upload(INHERITED))
    assert not applies(upload(INHERITED.replace("accept:\n        - pulsar", "accept: &tags [pulsar]")))
    revision = upload(INHERITED)
    site_tools.set_ownership(revision.site, foreign=["tpv.yml"], own=[], by="ada")
    assert traced(fresh(revision), job()).document.destinations[0].suggestions == []


def test_a_kept_trace_is_made_anew_after_a_change_of_ownership_or_an_upgrade(upload, monkeypatch):
    revision = upload()

    def kept():
        return traces.trace_for(fresh(revision), job(), [], by="ada").pk

    first = kept()
    assert kept() == first
    site_tools.set_ownership(revision.site, foreign=["tpv.yml"], own=[], by="ada")
    second = kept()
    monkeypatch.setattr(site_findings, "code_digest", lambda: "another release")
    assert first < second < kept()


def test_findings_of_an_earlier_release_are_renewed(upload, signed_in):
    revision = upload(CONFIG.replace("    cores: 4\n", "    cores: 4\n    memory: 8\n"))
    Revision.objects.update(findings=None, checks_digest="of an earlier release")
    client = signed_in()
    assert client.get(f"/api/v1/revisions/{revision.pk}/findings/").status_code == 200
    assert "are being renewed" in words(client.get(f"/revisions/{revision.pk}/findings/"))
    work()
    assert "T104" in [finding.code for finding in findings.findings_of(fresh(revision))]
    assert "are being renewed" not in words(client.get(revision.get_absolute_url()))


def test_a_review_does_not_list_a_misspelt_rule_as_skipped(command, tmp_path):
    (tmp_path / "old.yml").write_text(CONFIG)
    (tmp_path / "new.yml").write_text(CONFIG.replace("mem: 100", "mem: 90"))
    result = command("diff", tmp_path / "old.yml", tmp_path / "new.yml", "--skip-rule", "larg", "--skip-rule", "huge")
    (line,) = [line for line in result.out.splitlines() if "Skipped and treated" in line]
    assert ("huge" in line, "larg" in line) == (True, False)
