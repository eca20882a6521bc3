"""A review names the rows that differ, never passes what it could not try, and says which change did what."""

import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from tests.review.support import review_without_jobs
from tests.support import SHED, fresh, job, place, work
from tests.table import random_sites
from traces.config.possible_ids import ids_for
from traces.documents.conditions import parsed_version
from traces.documents.decision import FAILURES
from traces.documents.installed import SiteFacts, ToolList
from traces.documents.job import RecordedJob, tool_name
from traces.review import differences, review_wording, row_wording, verdicts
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
    return lambda after, before=BASE, **site: review_without_jobs(load(before), load(after), SiteFacts(**site))


def text_of(review):
    return outline.as_text(review_lines(review))


def examples(review):
    return [group.example.job for group in review.tally.causes.values()]


@pytest.mark.parametrize(
    ("after", "shows"),
    [
        (
            BASE.replace("{most: 5}", "{most: 5, newest: '2.2'}"),
            lambda job: parsed_version(job.tool.version) >= parsed_version("2.2"),
        ),
        (BASE.replace("{most: 5}", "{most: 6}"), lambda job: job.queue.tool_jobs == 5),
        (BASE.replace("if: most and", "if: job.history.tags and most and"), lambda job: not job.has_history),
        (with_rule("{if: job.destination_params, mem: 8}"), lambda job: job.attempt >= 2),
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
def test_an_example_shows_the_change(review, after, shows):
    assert any(map(shows, examples(review(after))))


def rows_of(review):
    return [(group.tools, row.when, row_wording.what_changes(row)) for group in review.rows for row in group.rows]


@pytest.mark.parametrize(
    ("after", "rows"),
    [
        (
            with_rule("{if: 2 <= input_size < 16, mem: 4 * input_size + 10}"),
            [("input from 2 to 16 GB", "4 → 4 × input + 10 GB")],
        ),
        (
            with_rule("{if: job.id == 4711, mem: 8}"),
            [("when the job's id is 4,711", "4 → 8 GB")],
        ),
        (with_rule("{id: busy, if: app.config.is_busy, mem: 8}"), [("if the rule `busy` matches", "4 → 8 GB")]),
        (
            BASE.replace("{most: 5}", "{most: 3}"),
            [("with 3 to 4 jobs of this tool queued or running", "would be refused")],
        ),
        (
            with_rule("{if: \"'training' in [t.user_tname for t in job.history.tags] and input_size > 1\", mem: 500}"),
            [("input over 1 GB, in a training (by history tag)", "would have nowhere to run")],
        ),
    ],
    ids=["formula", "job id", "live condition", "queue", "tag and size"],
)
def test_a_row_says_when_and_what_changes(review, after, rows):
    found = review(after)
    assert [(tools, when.partition(", except")[0], what) for tools, when, what in rows_of(found)] == [
        (["fold"], *row) for row in rows
    ]
    assert found.untried == []


@pytest.mark.parametrize(
    "after",
    [
        BASE.replace("{most: 5}", "{most: 5, unread: 1}"),
        with_rule("{if: job.id != 4711, mem: 4}"),
        with_rule("{if: input_size > 5 and input_size < 2, mem: 900}"),
        BASE.replace("campus: {runner: slurm, max_accepted_mem: 100", "campus: {runner: slurm, max_accepted_mem: 110"),
        BASE.replace("destinations:", f"  https://{SHED}/lab/a/a/.*: {{mem: 8}}\ndestinations:"),
    ],
    ids=["unread value", "same value", "never true", "limit that holds nothing back", "impossible key"],
)
def test_equal_and_complete_tables_say_that_no_job_can_change(review, after):
    found = review(after)
    assert (found.verdict.partition(", unless")[0], verdicts.tone(found)) == ("No job can change", "good")


def test_jobs_of_a_workflow_have_their_own_row(review):
    found = review(with_rule("{if: workflow_invocation_uuid is not None, mem: 500}"))
    assert [(when, what) for _, when, what in rows_of(found)] == [("in a workflow", "would have nowhere to run")]


def test_a_tool_that_code_names_has_a_table_though_a_longer_id_contains_it(review):
    before = BASE.replace("      - id: at_once", "      - {if: tool.id == 'cat', mem: 8}\n      - id: at_once")
    before = before.replace("destinations:", "  cat1: {cores: 2}\ndestinations:")
    found = review(before.replace("mem: 8}", "mem: 500}"), before)
    assert [(tools, what) for tools, _, what in rows_of(found)] == [(["cat"], "would have nowhere to run")]


def test_code_that_cannot_be_followed_is_named_and_no_gate_passes_on_it(command, tmp_path):
    (tmp_path / "a.yml").write_text(BASE)
    (tmp_path / "b.yml").write_text(with_rule("{if: \"user and user.email[::-1].count('z') == 7\", mem: 900}"))
    done = command("diff", tmp_path / "a.yml", tmp_path / "b.yml", "--fail-on", "broken")
    assert (done.status, "No job can change" in done.out) == (1, False)
    assert "Not known for every job of fold: b.yml:23 uses a value" in done.out
    assert command("diff", tmp_path / "a.yml", tmp_path / "b.yml", "--fail-on", "untried").status == 1


def test_a_changed_live_condition_is_not_taken_for_no_change(review):
    found = review(*(with_rule(f"{{id: busy, if: app.config.load > {load}, mem: 8}}") for load in (5, 9)))
    assert [(untried.shortfall, place(untried)) for untried in found.untried] == [("live", ("1.yml", 23))]
    assert found.rows == []


def test_a_named_account_counts_as_broken_until_the_site_lists_it(review):
    before = BASE + "users:\n  nurse@example.org: {scheduling: {require: [clinic]}}\n"
    after = before.replace("accept: [clinic]", "accept: [ward]")
    found = review(after, before)
    assert {tuple(group.accounts) for group in found.rows if group.effect == "broken"} == {("nurse@example.org",)}
    assert 'test_accounts: ["nurse@example.org"]' in text_of(found)
    listed = review(after, before, test_accounts=["Nurse@example.org"])
    assert (found.count("broken") > 0, listed.count("broken")) == (True, 0)
    assert "The site lists them as test accounts" in text_of(listed)


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        (["{if: input_size >= 9, mem: 500}"], "`fold` would have nowhere to run, with input from 9 GB"),
        (
            ["{if: input_size >= 9, mem: 500}", "{if: input_size < 1, mem: 500}"],
            "`fold` would have nowhere to run, with input under 1 GB, and in 1 more case",
        ),
        (
            ["{if: input_size >= 0, mem: 8}", "{if: not user, mem: 6}"],
            "`fold`, for an ordinary job: 4 → 8 GB, and other changes in 1 more case",
        ),
    ],
    ids=["one case", "two cases", "resources"],
)
def test_the_verdict_says_when_it_holds(review, rules, verdict):
    assert review(with_rule("\n      - ".join(rules))).verdict == verdict


def test_tools_that_break_only_for_named_accounts_are_not_counted_with_the_others(review):
    users = "users:\n  nurse@example.org: {scheduling: {require: [clinic]}}\n"
    after = with_rule("{if: input_size >= 9, mem: 500}").replace("accept: [clinic]", "accept: [ward]")
    found = review(after + users, BASE + users)
    assert found.verdict.split(" · ")[1:] == ["jobs of 1 named account would no longer run"]
    assert review_wording.broken_tools(found).startswith("`fold`, and of ")
    assert review_wording.broken_tools(found).endswith("any other tool for named accounts")


def test_any_other_tool_is_never_counted_as_one_tool():
    names = row_wording.tool_names(["any other tool", "a", "b", "c"], 1)
    assert names == "`a`, 2 more tools and any other tool"


def test_a_row_says_from_where_to_where_a_job_moves(review):
    config = "tools: {sort: {mem: %d}}\ndestinations: {small: {runner: a, max_accepted_mem: 8}, big: {runner: a}}"
    found = review(config % 16, config % 4)
    assert rows_of(found) == [(["sort"], "any job", "4 → 16 GB; moves from `small` to `big`")]
    assert "\nJobs of sort would move\n" in text_of(found)


def test_a_new_abstract_parent_breaks_nobody_but_a_real_entry_that_becomes_abstract_does(review):
    roles = "roles:\n  staff: {max_mem: 50%s}\n"
    assert review(BASE + roles % ", abstract: true").verdict == (
        "No row that was compared changes · not all could be tried"
    )
    assert review(BASE + roles.replace("staff", "_staff") % ", abstract: true").verdict == "No job can change"
    found = review(BASE + roles % ", abstract: true", BASE + roles % "")
    assert {("`staff`" in row.when, row.after) for row in found.rows[0].rows} == {(True, "refused")}


def test_what_a_job_asks_for_is_compared_where_nothing_takes_it(review):
    found = review("tools: {sort: {mem: 52}}", "tools: {sort: {mem: 350}}")
    assert rows_of(found) == [(["sort"], "any job", "350 → 52 GB")]


def test_past_code_that_cannot_be_followed_one_draw_is_not_compared_with_another(review):
    before = """
        tools:
          sort:
            mem: 4 + len(job.get_param_values(app).get('text', '').split())
            rank: helpers.weighted_random_sampling(candidate_destinations)
        destinations: {a: {runner: x}, b: {runner: x}, c: {runner: x}, d: {runner: x}, e: {runner: x}}
    """
    for name in "abcde":
        found = review(before.replace(f"{name}: {{runner: x}}", f"{name}: {{runner: x, max_accepted_mem: 1}}"), before)
        rows = [row for group in found.rows if "sort" in group.tools for row in group.rows]
        assert found.untried
        assert {(row.effect, *row.lost, *row.gained) for row in rows} == {("choices", name)}


def test_a_cap_behind_a_draw_is_found_for_every_job_and_charged_to_its_destination(command, tmp_path):
    before = "tools: {sort: {mem: 32, rank: helpers.weighted_random_sampling(candidate_destinations)}}\ndestinations: {north: {runner: a}, south: {runner: a%s}}"
    (tmp_path / "a.yml").write_text(before % "")
    (tmp_path / "b.yml").write_text(before % ", max_mem: 10")
    (tmp_path / "jobs.jsonl").write_text(
        "".join(job("sort", id=str(n), seed=n).model_dump_json() + "\n" for n in range(20))
    )
    done = command(
        "diff",
        tmp_path / "a.yml",
        tmp_path / "b.yml",
        "--jobs",
        tmp_path / "jobs.jsonl",
        "--probes",
        "--format",
        "json",
    )
    found = json.loads(done.out)
    recorded = [changed for changed in found["jobs"] if not changed["probe"]]
    assert [(one["effect"], one["after"]["destination"], one["after"]["mem"]) for one in recorded] == [
        ("resources", "south", 10)
    ] * 20
    assert {name: load["mem"] for name, load in found["tally"]["recorded"]["after"].items()} == {
        "north": 320,
        "south": 100,
    }
    assert [row["jobs"] for group in found["rows"] for row in group["rows"]] == [20]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, random_sites.SEEDS))])
def test_every_tool_whose_jobs_change_or_break_is_named(load, seed):
    dice = random.Random(seed)
    site = random_sites.config(dice)
    texts = [json.dumps(site), json.dumps(random_sites.edited(dice, site))]
    found = review_without_jobs(*map(load, texts))
    jobs = [random_sites.job(dice) for _ in range(100)]
    named = {
        (name.replace("tools matching lab/fold/.*", "fold"), group.effect)
        for group in found.rows
        for name in group.tools
    }
    assert [one for one in found.untried if one.shortfall != "requirement"] == []
    assert all(group.causes for group in found.tally.causes.values())
    for one, before, after in zip(jobs, *(load(text, plain=True).decide(jobs) for text in texts), strict=True):
        effects = {effect for name, effect in named if name == tool_name(one.tool.id)}
        assert effects or not differences.differ(before, after), one
        is_broken = before.outcome == "scheduled" and after.outcome in FAILURES and not before.chance
        assert "broken" in effects or not is_broken, one
    assert found.count("broken") >= len({name for name, effect in named if effect == "broken"})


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
def test_tables_have_only_ids_that_a_tool_can_have(key, ids):
    assert ids_for(key) == ids


def test_examples_take_installed_versions(review):
    installed = ToolList(name="tools.json", form="galaxy", tools={f"{SHED}/lab/fold/fold": ["1.4", "2.0+galaxy3"]})
    found = review(BASE.replace("--gpus all", "--gpus 1"), lists=[installed])
    assert [one.tool.id for one in examples(found)] == [f"{SHED}/lab/fold/fold/2.0+galaxy3"]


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
    assert "<code>a</code> and <code>b</code></td>\n<td>any job</td>\n<td>would have nowhere to run" in table
    cells = re.findall(r"<t[hd]>(.*)</t[hd]>", page.split("</table>")[1])
    assert cells == ["When", "Before", "After", "any job", "1 core", "3 cores"]
    assert "Tool <code>a|b</code> is added" in page


def test_recorded_jobs_and_examples_have_their_own_counts_and_links(upload, signed_in):
    before, after = upload(BASE), upload(BASE.replace("{most: 5}", "{most: 5}\n    cores: 3"))
    jobs.import_now(fresh(before.site), [RecordedJob(job=job(f"{SHED}/lab/fold/fold/3", id="4711"))], by="ada")
    record = reviews.request_review(before, after, by="ada")
    work()
    client, address = signed_in("viewer"), record.get_absolute_url()
    assert fresh(record).verdict == "1 recorded job would get other resources"
    assert f'href="{address}jobs/?kind=recorded&amp;effect=resources&amp;like=fold"' in client.get(address).text
    recorded, probes = (client.get(f"{address}jobs/?kind={kind}&like=fold").text for kind in ("recorded", "probes"))
    assert ("4711" in recorded, "example-" in recorded, "4711" in probes, "example-" in probes) == (
        True,
        False,
        False,
        True,
    )
    assert [row.jobs for group in fresh(record).document.rows for row in group.rows] == [1]


def test_a_rare_case_does_not_lead_and_an_example_says_what_it_was_given(review):
    tagged = "{if: \"'big' in [t.user_tname for t in job.history.tags]\", fail: Not now}"
    before = f"tools: {{a: {{cores: 1}}, b: {{rules: [{tagged}]}}}}\ndestinations: {{d: {{runner: x}}}}"
    found = review(before.replace("cores: 1", "cores: 2").replace("Not now", "Never"), before)
    assert [(group.tools, group.effect) for group in found.rows] == [(["a"], "resources"), (["b"], "outcome")]
    assert "1 GB input · history tag big: refused" in text_of(found)
