"""Edits that break jobs in ways that are easy to overlook. The gate must not pass on any of them."""

import json
import re

import pytest

from tests.review.support import CLUSTER, PARAMS, SHED, review_without_jobs, rule
from traces.review.report import review_lines
from traces.text import outline


@pytest.mark.parametrize(
    ("condition", "old", "new", "tool"),
    [("'bwa' in tool.id", "bwa", "bakta", "bakta"), ("tool.id in ['bwa']", "'bwa'", "'bwa', 'cat1'", "cat1")],
)
def test_a_tool_that_only_a_destinations_rule_names(gate, condition, old, new, tool):
    status, verdict = gate(old, new, destinations={"cluster": CLUSTER | rule(condition, fail="No.")})
    assert (status, verdict.partition(" · ")[0]) == (1, f"{tool} would be refused")


@pytest.mark.parametrize(
    "condition",
    [
        f"len({PARAMS}['queries']) > 10",
        f"isinstance({PARAMS}['reads'], list)",
        f"not isinstance({PARAMS}['reads'], str)",
        "import time\ntime.localtime().tm_year < 2000",
        "import time\ntime.strftime('%Y') == '1999'",
    ],
)
def test_a_rule_whose_condition_cannot_be_followed(gate, condition):
    status, verdict = gate("64", "640", {"bwa": rule(condition, mem=64)})
    assert status == 1
    assert verdict.startswith("bwa would have nowhere to run, if the rule r matches")


@pytest.mark.parametrize(
    "condition",
    ["user and user.email.split('@')[1] in banned", "import datetime\nstr(datetime.date.today()) in banned"],
)
def test_no_gate_passes_on_other_values_for_such_a_condition(gate, condition):
    tools = {"bwa": {"context": {"banned": ["one.org"]}} | rule(condition, fail="No.")}
    assert gate('"one.org"', '"one.org", "two.org"', tools)[0] == 2


@pytest.mark.parametrize(("limit", "other", "status"), [("10", 8, 2), ("10", 256, 0), ("512", 8, 0)])
def test_a_lower_limit_beneath_memory_that_cannot_be_followed(gate, limit, other, status):
    places = {"other": {"runner": "slurm", "max_accepted_mem": other}}
    assert gate("128", limit, {"bwa": {"mem": "4 + len(job.input_datasets)"}}, places)[0] == status


def test_a_destination_loses_a_tag_that_code_makes_of_a_role(gate):
    code = """
from tpv.core.entities import SchedulingTags
for role in user.all_roles():
    if role.name.startswith('course-'):
        entity.tpv_tags = entity.tpv_tags.combine(SchedulingTags(require=[role.name]))
"""
    places = {"course": {"runner": "slurm", "scheduling": {"require": ["course-a"]}}}
    assert gate("course-a", "course-b", {"bwa": rule("user is not None", execute=code)}, places)[0] == 2


def test_an_example_address_has_one_at_sign(command, tmp_path):
    site = {"users": {"bob@.*": {"cores": 2}, ".*@uni[.]edu": {"mem": 8}}, "destinations": {"cluster": CLUSTER}}
    (tmp_path / "tpv.yml").write_text(json.dumps(site))
    assert '"email":"bob@uni.edu"' in command("table", tmp_path / "tpv.yml", "--tool", "bwa", "--format", "json").out


def test_recorded_jobs_are_not_counted_as_none_where_a_live_rule_must_match(command, tmp_path):
    for side, mem in (("before", 8), ("after", 600)):
        live = rule("import time; time.localtime().tm_hour > 25", mem=mem)
        site = {"tools": {"bwa": live}, "destinations": {"cluster": CLUSTER}}
        (tmp_path / f"{side}.yml").write_text(json.dumps(site))
    (tmp_path / "jobs.jsonl").write_text('{"tool": {"id": "bwa"}}')
    sides = (tmp_path / "before.yml", tmp_path / "after.yml")
    report = command("diff", *sides, "--jobs", tmp_path / "jobs.jsonl", "--probes").out
    assert re.search(r"if the rule r matches.*not known", report)


def test_a_lower_limit_for_the_tools_that_users_define(gate):
    own = {"runner": "k8s", "max_accepted_cores": 16, "scheduling": {"accept": ["tool_type_user_defined"]}}
    verdict = "Any other user defined tool that asks for 16 cores would have nowhere to run"
    assert gate("16", "8", destinations={"own": own}) == (1, verdict)


def test_a_value_that_only_repeated_the_default_but_beat_another_entry(gate):
    status, verdict = gate('"mem": 4,\n   "gpus"', '"gpus"', {"bw": {"mem": 600}, "bwa": {"mem": 4, "gpus": 0}})
    assert (status, verdict) == (1, "bwa would have nowhere to run")


def test_a_limit_that_rank_code_goes_by(gate):
    rank = "import random\nsorted(candidate_destinations, key=lambda d: random.random() / d.max_accepted_cores)"
    found = gate("16", "17", {"bwa": {"rank": rank}}, {"small": {"runner": "pulsar", "max_accepted_cores": 16}})
    assert found == (0, "bwa would have another choice or order of destinations")


@pytest.mark.parametrize("new", ['"czech"', ""])
def test_a_tag_that_users_choose_in_their_preferences(gate, new):
    code = (
        "from tpv.core.entities import SchedulingTags\n"
        "if tag := user.extra_preferences.get('compute|site'):\n"
        "    entity.tpv_tags = entity.tpv_tags.combine(SchedulingTags(require=[tag]))"
    )
    remote = {"runner": "pulsar", "scheduling": {"require": ["cz"]}}
    status, verdict = gate('"cz"', new, {"bwa": rule("user", execute=code)}, {"remote": remote})
    assert (status, verdict.partition(" · ")[0]) == (1, "bwa would have nowhere to run, when the preference site is cz")


def test_nobody_is_taken_to_prefer_the_tag_offline(gate):
    unknown = (
        "site = user and user.extra_preferences.get('site')\n"
        "site and not any(any(d.tpv_dest_tags.filter(tag_value=site)) for d in mapper.destinations.values())"
    )
    remote = {"runner": "pulsar", "scheduling": {"require": ["cz"]}}
    found = gate('"cz"', '"cz", "offline"', {"bwa": rule(unknown, fail="No such site.")}, {"remote": remote})
    assert found == (0, "No job can change")


@pytest.mark.parametrize(
    ("effect", "said"), [({"fail": "No."}, "would be refused"), ({"params": {"x": "{1 / 0}"}}, "would crash in TPV")]
)
def test_a_second_candidate_of_a_draw_that_starts_to_fail(gate, effect, said):
    first = {"runner": "pulsar"} | rule("input_size > 5", fail="No.")
    second = {"runner": "pulsar"} | rule("input_size > 900", **effect)
    tools = {"bwa": {"rank": "helpers.weighted_random_sampling(candidate_destinations)"}}
    status, verdict = gate("900", "10", tools, {"first": first, "second": second})
    assert (status, verdict.partition(" · ")[0]) == (1, f"bwa {said}, with input from 10 to 900 GB")


LIVE = {"if": "import os\nos.path.exists('/maintenance')  # down", "fail": "Later."}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('# down",', '# closed", "cores": 1,'),
        ('"busy"', '"is_busy"'),
        ('"rules": [', '"rules": [{"if": "input_size > 4", "cores": 1},'),
    ],
)
def test_a_live_rule_with_other_comments_or_another_name_breaks_nothing(gate, old, new):
    live = LIVE | ({"id": "busy"} if "busy" in old else {})
    status, verdict = gate(old, new, {"bwa": {"rules": [live]}})
    assert (status, verdict) == (0, "No job can change")


def test_the_example_of_a_renumbered_live_rule_assumes_that_rule_on_both_sides(load):
    live = {"if": LIVE["if"], "mem": 64}
    before, after = (
        load(json.dumps({"tools": {"bwa": {"mem": 4, "rules": rules}}, "destinations": {"cluster": CLUSTER}}))
        for rules in ([live], [{"if": "input_size > 4", "cores": 2}, live | {"mem": 640}])
    )
    example = review_without_jobs(before, after).tally.worst_first[0][1].example
    assert (example.before.mem, example.after.outcome) == (64, "unplaced")
    assumed = [[rule.name for rule in side.trace(example.job).assumed_rules] for side in (before, after)]
    assert assumed == [["rule 1"], ["rule 2"]]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("{runner: slurm}", "{runner: slrum}", 2),
        ("{runner: slurm}", "{}", 2),
        ("  slurm:", "  hpc:", 2),
        ("Slurm", "Other", 0),
    ],
)
def test_a_change_of_runners_is_never_called_harmless(diff_of_files, old, new, status):
    files = {
        "tpv.yml": "destinations:\n  cluster: {runner: slurm}\n",
        "job_conf.yml": "runners:\n  slurm: {load: 'galaxy.jobs.runners.slurm:SlurmJobRunner'}\n"
        "execution:\n  default: tpv\n  environments:\n"
        "    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}\n",
    }
    done = diff_of_files(files, old, new)
    assert (done.status, "not all could be tried" in done.out) == (status, True)


def test_no_gate_passes_on_another_context_value_for_an_amount_that_cannot_be_followed(gate):
    tools = {"bwa": {"context": {"each": 3}, "mem": "each * len(job.input_datasets)"}}
    assert gate('"each": 3', '"each": 20', tools)[0] == 2


def test_a_changed_limit_is_not_called_harmless_for_tools_with_requirements_of_their_own(gate):
    verdict = "No job can change, unless its tool's own requirements meet the changed limits"
    assert gate("32", "64") == (0, verdict)


@pytest.mark.parametrize(
    ("old", "new", "others", "status"),
    [
        ("32", "16", {}, 2),
        ("128", "64", {}, 2),
        ("32", "16", {"big": {"runner": "slurm"}}, 0),
        ('"max_accepted_gpus": 1', '"max_accepted_gpus": 0', {"cluster": CLUSTER | {"max_accepted_gpus": 1}}, 2),
        ("500", "400", {"own": {"runner": "k8s", "max_accepted_mem": 500, "scheduling": {"require": ["own"]}}}, 2),
        ("500", "400", {"own": {"runner": "k8s", "max_accepted_mem": 500, "scheduling": {"require": ["set"]}}}, 0),
    ],
)
def test_a_lower_limit_that_only_a_tools_own_requirements_meet(gate, old, new, others, status):
    tools = {"bwa": {"scheduling": {"accept": ["own"]}}, "spades": {"mem": 300, "scheduling": {"accept": ["set"]}}}
    assert gate(old, new, tools, others)[0] == status


def test_a_rule_about_the_gpus_that_users_ask_for(gate):
    own = {"runner": "k8s", "scheduling": {"accept": ["tool_type_user_defined"]}}
    tools = {"user_defined-.*": rule("entity.gpus and False", fail="No.")}
    status, verdict = gate(" and False", "", tools, {"own": own})
    assert (status, verdict) == (1, "Any other user defined tool that asks for 8 GPUs would be refused")


def test_any_other_tool_is_not_counted_as_one_tool(gate):
    verdict = gate('"cores": 1', '"cores": 2', {"bwa": {"mem": "cores * 100"}})[1]
    assert verdict.startswith("bwa would have nowhere to run · 1 tool and any other tool would get other resources")


def test_a_job_that_now_needs_a_live_system_on_its_destination(gate):
    place = CLUSTER | rule("input_size > 900", params={"queue": "{app.config.queue}"})
    assert gate("900", "10", destinations={"cluster": place})[0] == 2


def report_on(load, before, after):
    sides = (
        load(json.dumps({"tools": {"bwa": tool}, "destinations": {"cluster": CLUSTER}})) for tool in (before, after)
    )
    return outline.as_text(review_lines(review_without_jobs(*sides)))


def test_a_size_that_still_fits_is_not_said_to_break(load):
    report = report_on(load, {"mem": 8}, {"mem": "3 * input_size + 2"})
    assert report.startswith("bwa would have nowhere to run, with input over 42 GB")


def test_a_row_of_other_resources_says_if_nothing_takes_the_job(load):
    assert report_on(load, {"mem": 160}, {"mem": 320}).startswith(
        "bwa: 160 → 320 GB; has nowhere to run on either side"
    )


def test_an_environment_that_a_tool_leaves_is_not_said_to_be_gone(command, tmp_path):
    for side, tools in (("before", "[{id: bwa, environment: own}]"), ("after", "[]")):
        (tmp_path / side).mkdir()
        site = {"tools": {"bwa": {"mem": 600}}, "destinations": {"cluster": CLUSTER}}
        (tmp_path / side / "tpv.yml").write_text(json.dumps(site))
        (tmp_path / side / "job_conf.yml").write_text(
            f"tools: {tools}\nexecution:\n  default: tpv\n  environments:\n    own: {{runner: local}}\n"
            "    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}\n"
        )
    report = command("diff", tmp_path / "before", tmp_path / "after").out
    assert (report.startswith("bwa would have nowhere to run"), "not in that revision" in report) == (True, False)


@pytest.mark.parametrize("least", [4, 5])
def test_a_rule_that_takes_the_number_of_a_removed_live_one(command, tmp_path, least):
    sides = {
        "before": [LIVE, {"if": "input_size > 4", "mem": 20}],
        "after": [{"if": f"input_size > {least}", "mem": 600}],
    }
    for side, rules in sides.items():
        site = {"tools": {"bwa": {"rules": rules}}, "destinations": {"cluster": CLUSTER}}
        (tmp_path / f"{side}.yml").write_text(json.dumps(site, indent=1))
    assert command("diff", tmp_path / "before.yml", tmp_path / "after.yml", "--fail-on", "broken").status == 1


def test_a_short_id_in_the_job_conf_is_no_second_tool(command, tmp_path):
    for side, tools in (("before", "[{id: bwa_mem, environment: own}]"), ("after", "[]")):
        (tmp_path / side).mkdir()
        site = {"tools": {f"{SHED}bwa/bwa_mem/.*": {"mem": 600}}, "destinations": {"cluster": CLUSTER}}
        (tmp_path / side / "tpv.yml").write_text(json.dumps(site))
        (tmp_path / side / "job_conf.yml").write_text(
            f"tools: {tools}\nexecution:\n  default: tpv\n  environments:\n    own: {{runner: local}}\n"
            "    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}\n"
        )
    review = json.loads(command("diff", tmp_path / "before", tmp_path / "after", "--format", "json").out)
    assert [(group["tools"], group["effect"]) for group in review["rows"]] == [(["bwa_mem"], "broken")]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("destination: tpv", "destination: tvp", 2),
        ("destination: tpv", "destination: big", 2),
        ("destination: tpv", "destination: own", 0),
        ("mem: 60", "mem: 600", 2),
        ("mem: 60", "mem: 90", 0),
        ("    big:", "    large:", 2),
    ],
)
def test_an_edit_of_where_failed_jobs_go(command, tmp_path, old, new, status):
    places = "destinations: {cluster: {runner: slurm, max_accepted_mem: 128}}\n"
    files = {
        "first.yml": f"tools: {{bwa: {{resubmit: {{more: {{destination: big}}, again: {{destination: tpv}}}}}}}}\n{places}",
        "second.yml": f"tools: {{bwa: {{mem: 60}}}}\n{places}",
        "job_conf.yml": "execution:\n  default: tpv\n  environments:\n    own: {runner: local}\n"
        "    tpv: {runner: dynamic_tpv, tpv_config_files: [first.yml]}\n"
        "    big: {runner: dynamic_tpv, tpv_config_files: [second.yml]}\n",
    }
    for side in ("before", "after"):
        (tmp_path / side).mkdir()
        for name, text in files.items():
            (tmp_path / side / name).write_text(text.replace(old, new) if side == "after" else text)
    assert command("diff", tmp_path / "before", tmp_path / "after", "--fail-on", "broken").status == status


def test_no_gate_passes_on_another_resubmit_target_without_a_job_conf(gate):
    assert gate('"tpv"', '"tvp"', {"bwa": {"resubmit": {"more": {"destination": "tpv"}}}})[0] == 2


def test_an_example_says_which_candidate_of_a_draw_gives_its_amounts(load):
    tools = {"bwa": {"cores": 8, "rank": "helpers.weighted_random_sampling(candidate_destinations)"}}
    before, after = (
        load(json.dumps({"tools": tools, "destinations": {"cluster": CLUSTER, "remote": CLUSTER | own}}))
        for own in ({}, {"cores": 16})
    )
    report = outline.as_text(review_lines(review_without_jobs(before, after)))
    assert "8 cores on remote → one of cluster, remote · 16 cores on remote" in report


def test_another_message_is_no_other_outcome(gate):
    tools = {"bwa": rule("input_size >= 25", fail="Too mcuh.")}
    assert gate("mcuh", "much", tools) == (0, "bwa would be refused with another message, with input from 25 GB")


def test_changed_code_that_cannot_be_followed_comes_after_such_a_condition(gate):
    first = {"id": "first", "if": "user and user.email.split('@')[1] == 'uni.edu'", "cores": 2}
    second = {"id": "second", "if": "user", "execute": "assert user.email.split('@')[0] not in ['eve']"}
    assert gate("'eve'", "'eve', 'bob'", {"bwa": {"rules": [first, second]}})[0] == 2


def test_a_new_entry_with_code_that_cannot_be_followed(gate):
    entry = json.dumps(rule("user", execute="assert user.email.split('@')[0] not in ['eve']"), indent=1)
    assert gate('"cat1"', f'"bwa": {entry},\n"cat1"', {"cat1": {"mem": 8}})[0] == 2


@pytest.mark.parametrize(
    ("new", "status"), [("rules_module: tpv.rule,", 2), ("", 2), ("rules_module: vortexui_recorder,", 0)]
)
def test_a_dispatcher_whose_module_changes(diff_of_files, new, status):
    old = "rules_module: tpv.rules,"
    files = {
        "tpv.yml": json.dumps({"destinations": {"cluster": CLUSTER}}),
        "job_conf.yml": "execution:\n  default: tpv\n  environments:\n"
        f"    tpv: {{runner: dynamic, function: map_tool_to_destination, {old} tpv_config_files: [tpv.yml]}}\n",
    }
    done = diff_of_files(files, old, new)
    assert (done.status, "rules_module" in done.out) == (status, True)


def test_a_condition_that_is_rewritten_is_not_said_to_break_jobs(gate):
    old = "not any(r.name == 'vip' for r in user.all_roles())"
    tools = {"bwa": rule(f"not user or {old}", fail="Only for VIPs.")}
    assert gate(old, "'vip' not in {r.name for r in user.all_roles()}", tools) == (0, "No job can change")
    status, verdict = gate(old, "not sum(r.name == 'vip' for r in user.all_roles())", tools)
    assert (status, verdict.partition(" · ")[0]) == (2, "No row that was compared changes")


def test_an_account_is_not_named_for_what_happens_to_another(load):
    rules = [
        {"if": "user and user.email == 'ada@example.org'", "mem": 600},
        {"if": "user and user.username == 'bo'", "cores": 2},
    ]
    before, after = (
        load(json.dumps({"tools": {"bwa": {"cores": 1, "mem": 4, "rules": own}}, "destinations": {"cluster": CLUSTER}}))
        for own in ([], rules)
    )
    broken = [group.accounts for group in review_without_jobs(before, after).rows if group.effect == "broken"]
    assert broken == [["ada@example.org"]]
