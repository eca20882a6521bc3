"""A fact is read as the config's own type, or refused; one that nothing reads is never passed over in silence."""

import json

import pytest

from tests.support import job
from traces.documents.base import InputError
from traces.explain.facts import KnownFacts
from traces.workflows import explaining

FACTS = """\
global:
  resource_pool_store: {class: tpv.core.resource_pool.InMemoryAllocationStore}
  context: {allocation: 10, share: 0.5, open: true, label: "7", hosts: [a], partition: main, order: 1, spare: 1, own: 1}
tools:
  t:
    cores: 1
    rank: |
      counted = app.model.context if order > 1 else None
      candidate_destinations
    rules:
      - if: allocation < 0 or not open or share > 1 or label in hosts
        fail: Closed
      - if: helpers.concurrent_job_count_for_tool(app, tool) > 5
        fail: Busy
  other: {cores: own}
destinations:
  local: {runner: local, params: {partition: "{partition}"}}
  renamed: {runner: local, destination_name_override: stored}
  sized: {runner: local, destination_name_override: "sized_{cores}"}
pools:
  shared: {max_concurrent_cores: 8}
"""


def test_a_value_is_read_as_the_type_that_the_config_holds(load):
    known = KnownFacts(load(FACTS).config)
    for name, text, value in [
        ("allocation", "12,000", 12000),
        ("allocation", "1 200 000", 1200000),
        ("allocation", "0.5", 0.5),
        ("share", "2", 2.0),
        ("open", "no", False),
        ("open", "ON", True),
        ("label", "12", "12"),
        ("partition", "no", "no"),
        ("hosts", '["b"]', ["b"]),
    ]:
        assert repr(known.assume(job(), [(name, text)]).facts.context[name]) == repr(value)


def test_what_cannot_be_used_is_refused_with_the_reason(load):
    known = KnownFacts(load(FACTS).config)
    for name, text, reason in [
        ("allocation", "1,5", "takes a number"),
        ("allocation", "no", "takes a number"),
        ("allocation", "1e999", "takes a number"),
        ("open", "maybe", "true or false"),
        ("hosts", "b", "a list"),
        ("alocation", "9", "Did you mean `allocation`"),
        ("input_size", "9", "TPV sets it"),
        ("queued.locl", "1", "no destination `locl`. Did you mean `local`"),
        ("queued.renamed", "1", "under `stored`"),
        ("queued.local", "-1", "must be at least 0"),
        ("queud.local", "1", "Did you mean `queued.local`"),
        ("pool.shard.cores", "1", "no pool"),
        ("pool.shared.core", "1", "pool.shared.cores"),
        ("queue.jobs", "1", "queue.tool_jobs"),
    ]:
        with pytest.raises(InputError, match=reason):
            known.assume(job(), [(name, text)])


def test_the_trace_names_facts_that_nothing_reads_for_the_job(load):
    context = {"partition": "b", "order": 0, "spare": 2, "own": 2, "alocation": 1}
    remarks = explaining.explain(load(FACTS), job("t", facts={"context": context})).remarks
    assert [remark.split("`")[1] for remark in remarks] == ["spare", "own", "alocation"]


def test_the_terminal_sets_counts_and_refuses_an_unknown_fact(command, tmp_path):
    (tmp_path / "1.yml").write_text(FACTS)
    explain = ("explain", tmp_path / "1.yml", "--tool", "t", "--format", "json")
    facts = ["queued.stored=1,200", "running.sized_4=3", "queue.tool_jobs=6", "pool.shared.cores=4"]
    trace = json.loads(command(*explain, *(f"--fact={fact}" for fact in facts)).out)
    assert trace["message"] == "Busy"
    assert trace["job"]["facts"]["pools"]["shared"]["cores"] == 4
    assert trace["job"]["facts"]["destinations"] == {
        "stored": {"queued": 1200, "running": 0},
        "sized_4": {"queued": 0, "running": 3},
    }
    unknown = command(*explain, "--fact", "alocation=9")
    assert unknown.status == 2
    assert "Nothing in the config reads the fact `alocation`" in unknown.err


def test_the_form_reads_facts_by_type_and_refuses_those_of_another_revision(upload, signed_in):
    from traces.server.models import StoredTrace

    client, body = signed_in("viewer"), {"revision": upload(FACTS).pk, "tool": "t"}
    facts = {"fact.context.allocation": "12,000", "fact.queued.stored": "5", "more_counts": "running.sized_2=1"}
    client.post("/sites/lab/explain/", body | facts)
    assert StoredTrace.objects.get().job.as_given()["facts"] == {
        "context": {"allocation": 12000},
        "destinations": {"stored": {"queued": 5}, "sized_2": {"running": 1}},
    }
    wrong = {"fact.context.open": "maybe", "fact.context.gone": "1", "fact.running.gone": "1"}
    assert client.post("/sites/lab/explain/", body | wrong).context["facts"].errors.keys() == wrong.keys()


def test_counts_for_destinations_are_offered_only_where_code_queries_the_database(upload, signed_in):
    upload()
    upload(FACTS, site="busy")
    client = signed_in("viewer")
    assert "Jobs on each destination" not in client.get("/sites/lab/explain/").text
    assert "Jobs queued on stored" in client.get("/sites/busy/explain/").text


def test_the_api_reads_facts_by_type_and_refuses_an_unknown_destination(upload, signed_in):
    from traces.server.models import StoredTrace

    revision, client = upload(FACTS), signed_in("viewer")

    def status(**facts):
        body = {"revision": revision.pk, "job": {"tool": {"id": "t"}, "facts": facts}}
        return client.post("/api/v1/traces/", body, "application/json").status_code

    assert status(context={"allocation": "12,000", "open": "no"}) == 202
    assert StoredTrace.objects.get().job.facts.context == {"allocation": 12000, "open": False}
    assert status(context={"allocation": True}) == 400
    assert status(destinations={"nowhere": {"queued": 1}}) == 400
