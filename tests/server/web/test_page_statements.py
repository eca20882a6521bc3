"""Pages say no more than what happened."""

from datetime import UTC, datetime

import pytest

from tests.review.test_config_diff import offline
from tests.sources.test_pasted_traces import TEXT
from tests.support import CONFIG, fresh, job, work
from traces.config import editing
from traces.explain import misses, trace_wording
from traces.replay.agreement import agreement_with
from traces.server.configs.actions import contents, drafts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import access
from traces.server.explain.views.trace_steps import STEPS
from traces.sources.jobs.pasted import read_pasted

RULED = """\
tools:
  align: {cores: 1}
  refused: {cores: 2}
  later:
    rules: [{if: true, execute: "from galaxy.jobs.mapper import JobNotReadyException as Wait; raise Wait()"}]
destinations:
  small:
    runner: x
    rules: [{if: cores == 2, fail: Not here}]
  big: {runner: x}
  private: {runner: x, scheduling: {require: [private]}}
"""


def test_access_counts_only_destinations_whose_turn_can_come(upload, signed_in):
    revision, client = upload(RULED), signed_in()
    one, every = (access.request_check(revision, tool, 1) for tool in ("refused", ""))
    work()
    assert {cell.best for cell in fresh(one).document.rows[0].cells.values()} == {"blocked"}
    url = client.get(f"{one.get_absolute_url()}why/?row=0&destination=big").url
    work()
    assert "would end before its turn comes" in client.get(url).text

    row = fresh(every).document.rows[0]
    assert [cell.best for cell in row.cells.values()] == ["reach", "reach", "blocked"]
    assert "1 tool waits" in client.get(every.get_absolute_url()).text
    url = client.get(f"{every.get_absolute_url()}why/?row=0&held=waits").url
    work()
    assert client.get(url).context["stored"].outcome == "deferred"


def test_the_nearest_miss_is_where_the_job_was_sent_however_many_limits_it_breaks(load):
    engine = load("""
        tools:
          align: {cores: 20, mem: 90, gpus: 1, scheduling: {require: [abroad]}}
        destinations:
          home: {runner: x}
          away:
            {runner: x, max_accepted_cores: 8, max_accepted_mem: 15, max_accepted_gpus: 0, scheduling: {accept: [abroad]}}
    """)
    assert misses.nearest_miss(engine.trace(job())).id == "away"


@pytest.mark.parametrize(
    ("tags", "accepted"),
    [
        ("accept: [offline]", []),
        ("accept: [a, 'offline']  # why", ["a"]),
        ("accept:\n        - offline\n        - a", ["a"]),
        ("reject:\n      - offline\n      require: []", []),
    ],
)
def test_a_destination_that_has_the_tag_offline_can_be_taken_offline(load, tags, accepted):
    config = load(offline(load, f"destinations:\n  d:\n    runner: x\n    scheduling:\n      {tags}\n")).config
    destination_tags = config.tags(config.destinations[0])
    assert (destination_tags.require, destination_tags.accept) == (["offline"], accepted)


def test_heirs_that_go_offline_too_are_named(upload, signed_in):
    source = upload(CONFIG + "  gpu: {inherits: large}\n  own: {inherits: large, scheduling: {accept: [offline]}}\n")
    assert editing.with_heirs(contents.config(source), ["large"]) == ["large", "gpu"]
    draft = drafts.take_offline(source, ["large"], by="ada")
    work()
    view = signed_in().get(draft.reviews_to.get().get_absolute_url()).context["view"]
    assert "What inherits from `large` goes offline with it: `gpu`." in view.caveats


@pytest.mark.parametrize("cut_before", ["--- Destination Ranking", "cores: 8, mem", "env: []"])
def test_a_pasted_trace_that_is_cut_off_says_so(cut_before):
    (trace,) = read_pasted("text", TEXT.partition(cut_before)[0])
    assert trace_wording.headline(trace) == "The pasted text does not say what TPV decided"
    assert "cut off" in trace.message


def march(day):
    return datetime(2020, 3, day, tzinfo=UTC)


def test_deployments_can_be_dated_in_the_api_and_on_the_page(upload, signed_in):
    old, new, client = upload(), upload(CONFIG + "# new"), signed_in()
    deployments.deploy(new, by="ada")
    client.post("/api/v1/deployments/", {"revision": new.pk, "at": march(20)}, "application/json")
    for revision, at in ((old, "2020-03-10T00:00"), (new, "2020-03-01T00:00"), (old, "2999-01-01T00:00"), (old, "x")):
        client.post("/sites/lab/deployments/", {"revision": revision.pk, "at": at})
    assert [(row.revision, row.at, row.until) for row in old.site.deployments.all()] == [
        (new, march(20), None),
        (old, march(10), march(20)),
        (new, march(1), march(10)),
    ]


def test_the_timeline_reaches_every_deployment(upload, signed_in):
    revisions, client = [upload(), upload(CONFIG + "# new")], signed_in()
    for day in range(1, 24):
        deployments.deploy(revisions[day % 2], by="ada", at=march(day))
    assert "?deployments=2" in client.get("/sites/lab/history/").text
    older = client.get("/sites/lab/history/?deployments=2").context["deployments"]
    assert [row.at.day for row in older] == [3, 2, 1]


@pytest.mark.parametrize(("rank", "expected"), [("", "different"), (", rank: candidate_destinations", "candidate")])
def test_another_candidate_agrees_only_where_rank_code_has_a_say(load, rank, expected):
    config = f"tools: {{align: {{cores: 1{rank}}}}}\ndestinations: {{one: {{runner: a}}, two: {{runner: b}}}}"
    assert agreement_with("two", load(config).trace(job())) == expected


def test_a_rule_whose_condition_crashes_is_not_counted_as_matching(load):
    trace = load("tools: {align: {rules: [{if: 1 / 0, cores: 2}]}}\ndestinations: {d: {runner: a}}").trace(job())
    assert STEPS["rules"].title_for(trace) == "Rules (1 stops the job)"


def test_markdown_from_the_terminal_hides_what_a_download_hides(command, tmp_path):
    (tmp_path / "tpv.yml").write_text(CONFIG)
    asked = ("explain", tmp_path / "tpv.yml", "--tool", "align", "--user", "grace.hopper@example.org")
    markdown = command(*asked, "--format", "markdown").out
    assert "DB_PASSWORD" in markdown
    for private in ("hunter2-secret", "hopper"):
        assert private in command(*asked).out
        assert private not in markdown
