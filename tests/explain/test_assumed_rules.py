"""A rule's result can be assumed, as for one that needs a live Galaxy."""

import json

import pytest

from tests.support import fresh, job, work
from traces.server.explain.actions import traces
from traces.server.sharing.actions import shares

LIVE = """\
tools:
  align:
    mem: 4
    rules:
      - id: in_training
        if: app.security.encode_id(1)
        mem: 2
      - if: input_size > 100
        mem: 64
  other: {rules: [{id: elsewhere, if: true, mem: 1}]}
destinations: {local: {runner: local}}
"""


def test_the_command_assumes_a_result_says_so_and_refuses_a_misspelt_rule(tmp_path, command):
    (tmp_path / "tpv.yml").write_text(LIVE)

    def explain(*facts, more=()):
        return command("explain", tmp_path / "tpv.yml", "--tool", "align", *(f"--fact={fact}" for fact in facts), *more)

    for facts, mem in [
        (["rule.in_training=yes"], 2),
        (["rule.in_training=no"], 4),
        (["rule.in_training=no", "rule.tpv.yml:8=yes"], 64),
        (["rule.in_training=no", "rule.align:rule 2=yes"], 64),
    ]:
        assert json.loads(explain(*facts, more=["--format=json"]).out)["mem"] == mem
    skipped = explain("rule.in_training=yes", more=["--format=json", "--skip-rule=in_training"])
    assert json.loads(skipped.out)["mem"] == 2
    said = explain("rule.in_training=yes", "rule.elsewhere=no").out
    assert "Assumed: the rule in_training matches" in said
    assert "does not come to the rule elsewhere" in said
    misspelt = explain("rule.in_trainig=yes")
    assert (misspelt.status, "in_training" in misspelt.err) == (2, True)
    assert explain("rule.in_training=maybe").status == 2


@pytest.mark.django_db
def test_an_undecided_trace_offers_it_and_links_and_reruns_keep_it(upload, signed_in):
    revision = upload(LIVE)
    client = signed_in("editor")

    def opened(response):
        work()
        return client.get(response.url).context["stored"]

    undecided = traces.request_trace(revision, job(), by="ada")
    work()
    assert 'value="in_training=yes"' in client.get(undecided.get_absolute_url()).text
    assumed = opened(client.post(f"{undecided.get_absolute_url()}rerun/", {"assume": "in_training=yes"}))
    assert assumed.document.mem == 2
    assert fresh(revision.site).skip_rules == []
    assert "Its condition was not tested" in client.get(shares.share(assumed, by="ada").get_absolute_url()).text

    address = f"/sites/lab/explain/?from={assumed.pk}"
    assert client.get(address).context["facts"]["fact.rules.in_training"].value() == "yes"
    form = {"tool": "align", "revision": revision.pk, "fact.rules.in_training": "yes"}
    again = opened(client.post(address, form | {"more_rules": "tpv.yml:8=yes"}))
    assert again.job.facts.rules == {"in_training": True, "tpv.yml:8": True}

    body = {"revision": revision.pk, "job": {"tool": {"id": "align"}, "facts": {"rules": {"in_trainig": True}}}}
    refused = client.post("/api/v1/traces/", body, content_type="application/json")
    assert (refused.status_code, "in_training" in refused.text) == (400, True)
