"""A review never passes what it did not try, and says which change did what."""

import pytest
from markdown_it import MarkdownIt

from tests.support import SHED, fresh, job, place, work
from traces.config.possible_ids import ids_for
from traces.documents.job import RecordedJob
from traces.review import verdicts
from traces.review.report import review_lines
from traces.server.jobs.actions import jobs
from traces.server.reviews.actions import reviews
from traces.text import outline
from traces.workflows import reviewing

BASE = f"""\
global: {{default_inherits: base}}
tools:
  base:
    abstract: true
    cores: 1
    mem: 4
    context: {{newest: null, most: null}}
    resubmit: {{again: {{destination: tpv}}}}
    rules:
      - id: container
        if: newest and helpers.tool_version_gte(tool, newest)
        params: {{container: true}}
      - id: at_once
        if: most and helpers.concurrent_job_count_for_tool(app, tool) >= most
        fail: Too many.
  {SHED}/lab/fold/fold/.*:
    context: {{most: 5}}
    params: {{gpus: --gpus all}}
    rules:
      - id: campus
        if: user and 'campus' in [role.name for role in user.all_roles()]
        scheduling: {{require: [campus]}}
      # more rules
  {SHED}/.*:
    env: {{SHED: "1"}}
destinations:
  campus: {{runner: slurm, max_accepted_mem: 100, scheduling: {{accept: [campus]}}}}
  clinic: {{runner: slurm, max_accepted_mem: 100, scheduling: {{accept: [clinic]}}}}
"""


def with_rule(rule):
    return BASE.replace("# more rules", f"- {rule}")


@pytest.fixture
def review(load):
    return lambda after, before=BASE: reviewing.with_probes(load(before), load(after))


def text_of(review):
    return outline.as_text(review_lines(review))


def examples(review):
    return [group.example.job for group in review.tally.causes.values()]


@pytest.mark.parametrize(
    ("after", "shows"),
    [
        (BASE.replace("{most: 5}", "{most: 5, newest: '2.2'}"), lambda job: job.tool.version == "2.2"),
        (BASE.replace("{most: 5}", "{most: 6}"), lambda job: job.queue.tool_jobs == 5),
        (with_rule("{if: job.history.tags, cores: 1}"), lambda job: not job.has_history),
        (with_rule("{if: job.destination_params, mem: 8}"), lambda job: job.attempt == 2),
        (with_rule("{if: 61 < input_size * 7 + 3, mem: 8}"), lambda job: job.size_gb > 8),
        (
            with_rule(
                "{if: \"user and 'clinic' in [r.name for r in user.all_roles()]\", scheduling: {require: [clinic]}}"
            ),
            lambda job: len(job.user.roles) == 2,
        ),
    ],
    ids=["version through context", "queue", "no history", "resubmitted", "computed size", "two roles"],
)
def test_probes_find_the_job_that_shows_a_change(review, after, shows):
    assert any(map(shows, examples(review(after))))


@pytest.mark.parametrize(
    ("after", "shortfall", "line"),
    [
        (with_rule("{if: job.id == 4711, mem: 8}"), "never_true", 23),
        (with_rule("{if: job.id != 4711, mem: 4}"), "never_false", 23),
        (with_rule("{if: app.config.is_busy, mem: 8}"), "undecided", 23),
        (
            BASE.replace(
                "campus: {runner: slurm, max_accepted_mem: 100", "campus: {runner: slurm, max_accepted_mem: 90"
            ),
            "not_between",
            27,
        ),
        (BASE.replace("destinations:", f"  https://{SHED}/lab/a/a/.*: {{mem: 8}}\ndestinations:"), "not_met", 26),
    ],
    ids=["never true", "never false", "undecided", "limit", "impossible key"],
)
def test_what_no_job_tried_stands_in_the_verdict_with_its_line(review, after, shortfall, line):
    found = review(after)
    assert [(untried.shortfall, place(untried)) for untried in found.untried] == [(shortfall, ("1.yml", line))]
    assert f"1 change not fully tried (1.yml:{line})" in found.verdict
    assert "No change" not in text_of(found)
    assert verdicts.tone(found) != "good"


def test_a_change_that_was_tried_and_does_nothing_reads_no_change(review):
    found = review(BASE.replace("{most: 5}", "{most: 5, unread: 1}"))
    assert (found.verdict.startswith("No change in"), found.untried) == (True, [])


def test_an_added_default_entry_that_breaks_every_job_is_their_cause(review):
    found = review(BASE + "  base: {abstract: true, params: {shared: '{int(gpus)}'}}\n")
    (change,) = found.config
    assert (change.action, change.heirs, found.untried) == ("added", ["campus", "clinic"], [])
    assert [(group.effect, group.causes) for group in found.tally.causes.values()] == [("broken", [1])]


def test_possible_causes_are_tried_one_by_one(review):
    after = with_rule("{id: more, if: true, mem: 16}").replace("{most: 5}", "{most: 5, unread: 1}")
    found = review(after.replace('{SHED: "1"}', '{SHED: "1"}\n    max_mem: 64'))
    groups = list(found.tally.causes.values())
    assert len(found.config) == 3
    assert [[found.config[number - 1].rule for number in group.causes] for group in groups] == [["more"]]
    assert groups[0].tried_singly


def test_two_changes_that_would_each_be_enough_are_both_causes(review):
    after = BASE.replace("    mem: 4\n", "    mem: 8\n").replace(
        "    context: {most: 5}", "    mem: 8\n    context: {most: 5}"
    )
    group = next(group for group in review(after).tally.causes.values() if "fold" in group.tools)
    assert (len(group.causes), group.tried_singly) == (2, True)


def test_moving_an_entry_past_one_that_sets_other_fields_is_no_change_of_order(load):
    before = load(BASE)
    later_file = f"tools:\n  {SHED}/lab/fold/fold/.*: {{cores: 2}}\n"
    assert [change.action for change in reviewing.changes_between(before, load(BASE, later_file))] == ["changed"]
    clashing = BASE.replace('env: {SHED: "1"}', "params: {gpus: none}")
    actions = [change.action for change in reviewing.changes_between(load(clashing), load(clashing, later_file))]
    assert actions == ["changed", "reordered"]


@pytest.mark.parametrize(
    ("key", "ids"),
    [
        (f"https://{SHED}/lab/a/a/.*", ()),
        (f"{SHED}/lab/a/a/1.0/more", ()),
        (".*/fold/.*", ("toolshed.g2.bx.psu.edu/repos/any/any/fold/1.0.0",)),
        (f"{SHED}/[^/]+/(a|b)/.*", (f"{SHED}/any/a/a/1.0.0", f"{SHED}/any/b/b/1.0.0")),
    ],
)
def test_probes_have_only_ids_that_a_tool_can_have(key, ids):
    assert ids_for(key) == ids


def test_probes_take_installed_versions(load):
    before, after = load(BASE), load(BASE.replace("--gpus all", "--gpus 1"))
    installed = [f"{SHED}/lab/fold/fold/{version}" for version in ("1.4", "2.0+galaxy3")]
    probes = reviewing.probes_for(before, after, reviewing.changes_between(before, after), [], installed)
    assert (probes[0].tool.id, probes[0].tool.version_made_up) == (installed[-1], False)
    assert {probe.tool.id for probe in probes} == set(installed)


def test_a_difference_in_white_space_is_visible(review):
    assert "from --gpus all" not in (text := text_of(review(BASE.replace("--gpus all", '"--gpus  all\\n"'))))
    assert '"--gpus␣␣all\\n"' in text


def test_a_comment_leads_with_a_table_of_tools(review):
    after = BASE.replace("destinations:", "  a|b: {mem: 500}\ndestinations:").replace(
        "{most: 5}", "{most: 5}\n    cores: 3"
    )
    found = review(after)
    page = MarkdownIt("commonmark").enable("table").render(outline.as_markdown(review_lines(found)))
    table = page.partition("</table>")[0]
    assert "<td><code>a</code> and <code>b</code></td>\n<td>scheduled → unplaced; 4 → 500 GB" in table
    assert "<td><code>fold</code></td>\n<td>1 → 3 cores</td>" in table
    assert "Tool <code>a|b</code> is added" in page


def test_recorded_jobs_and_probes_have_their_own_counts_and_links(upload, signed_in):
    before, after = upload(BASE), upload(BASE.replace("{most: 5}", "{most: 5}\n    cores: 3"))
    jobs.import_now(fresh(before.site), [RecordedJob(job=job(f"{SHED}/lab/fold/fold/3", id="4711"))], by="ada")
    record = reviews.request_review(before, after, by="ada")
    work()
    client, address = signed_in("viewer"), record.get_absolute_url()
    assert fresh(record).verdict == "1 recorded job would get other resources"
    assert f'href="{address}jobs/?kind=recorded&amp;like=fold">1</a>' in client.get(address).text
    recorded, probes = (client.get(f"{address}jobs/?kind={kind}&like=fold").text for kind in ("recorded", "probes"))
    assert ("4711" in recorded, "probe-1" in recorded, "4711" in probes, "probe-1" in probes) == (
        True,
        False,
        False,
        True,
    )
