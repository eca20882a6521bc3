"""Edits that break jobs in ways that are easy to overlook. The gate must not pass on any of them."""

import json
import re

import pytest

from tests.review.support import review_without_jobs
from traces.review.report import review_lines
from traces.text import outline

PARAMS = "job.get_param_values(app)"
SHED = "toolshed.g2.bx.psu.edu/repos/iuc/"
CLUSTER = {"runner": "slurm", "max_accepted_cores": 32, "max_accepted_mem": 128}


def rule(condition, **effect):
    return {"rules": [{"id": "r", "if": condition, **effect}]}


@pytest.fixture
def gate(command, tmp_path):
    def run(old, new, tools=(), destinations=(), **sections):
        default = {"default": {"abstract": True, "cores": 1, "mem": 4}}
        site = {"tools": default | dict(tools), "destinations": {"cluster": CLUSTER} | dict(destinations), **sections}
        text = json.dumps({"global": {"default_inherits": "default"}} | site, indent=1)
        assert text.count(old) == 1
        (tmp_path / "before.yml").write_text(text)
        (tmp_path / "after.yml").write_text(text.replace(old, new))
        done = command("diff", tmp_path / "before.yml", tmp_path / "after.yml", "--fail-on", "broken")
        return done.status, done.out.partition("\n")[0]

    return run


@pytest.fixture
def diff_of_files(command, tmp_path):
    def run(files, old, new):
        assert any(old in text for text in files.values())
        for side in ("before", "after"):
            (tmp_path / side).mkdir()
            for name, text in files.items():
                (tmp_path / side / name).write_text(text.replace(old, new) if side == "after" else text)
        return command("diff", tmp_path / "before", tmp_path / "after", "--fail-on", "broken")

    return run


@pytest.mark.parametrize(
    ("condition", "old", "new", "tool"),
    [("'bwa' in tool.id", "bwa", "bakta", "bakta"), ("tool.id in ['bwa']", "'bwa'", "'bwa', 'cat1'", "cat1")],
)
def test_a_tool_that_only_a_destinations_rule_names(gate, condition, old, new, tool):
    status, verdict = gate(old, new, destinations={"cluster": CLUSTER | rule(condition, fail="No.")})
    assert (status, verdict.partition(" · ")[0]) == (1, f"{tool} would be refused")


def test_a_tool_that_only_the_rule_of_a_broad_key_names(gate):
    tools = {f"{SHED}mothur_.*": rule("'mothur_cluster' in tool.id", mem=64)}
    assert gate("64", "640", tools) == (1, "mothur_cluster would have nowhere to run")


def test_a_tool_that_two_broad_keys_match(gate):
    status, verdict = gate(
        '"cores": 4', '"cores": 16', {".*/iuc/.*": {"cores": 4}, ".*spades.*": {"mem": "cores * 10"}}
    )
    assert (status, verdict.partition(" · ")[0]) == (1, "spades would have nowhere to run")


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


@pytest.mark.parametrize(
    ("kind", "key", "old", "new"),
    [
        ("tools", f"{SHED}busco/busco/5[.][0-7].*", "0-7", "0-4"),
        ("users", ".*@.*uni[.]edu", "@.*", "@"),
        ("roles", "training-202[5-7].*", "5-7", "5-6"),
    ],
)
def test_a_pattern_that_is_narrowed(gate, kind, key, old, new):
    sections = {"tools": {f"{SHED}busco/.*": {"mem": 600}}}
    sections[kind] = sections.get(kind, {}) | {key: {"mem": 60}}
    assert gate(old, new, **sections)[0] == 1


@pytest.mark.parametrize("name", ["__job_resource", "own_file"])
def test_code_that_stops_asking_whether_a_parameter_is_given(gate, name):
    found = gate(f".get('{name}')", f"['{name}']", {"bwa": rule(f"{PARAMS}.get('{name}') == 'x'", mem=64)})
    assert found == (2, "No row that was compared changes · not all could be tried")


def test_only_the_parameter_that_the_new_code_needs_is_named(command, tmp_path):
    for side, mode in (("before", ".get('mode')"), ("after", "['mode']")):
        rules = [{"if": f"{PARAMS}{mode} == 'x'", "mem": 8}, {"if": f"{PARAMS}.get('k') == 21", "cores": 2}]
        site = {"tools": {"bwa": {"rules": rules}}, "destinations": {"cluster": CLUSTER}}
        (tmp_path / f"{side}.yml").write_text(json.dumps(site))
    report = command("diff", tmp_path / "before.yml", tmp_path / "after.yml").out
    assert re.findall(r"crashes if (\w+) is not given", report) == ["mode"]


@pytest.mark.parametrize(("key", "old", "new"), [("bwa", '"bwa"', '"bwa$"'), (f"{SHED}bwa/bwa.*", "bwa.*", "bwa/.*")])
def test_a_key_that_stops_matching_longer_names(gate, key, old, new):
    status, verdict = gate(old, new, {".*bw": {"mem": 600}, key: {"mem": 60}})
    assert (status, verdict.lower().startswith("tools matching ")) == (1, True)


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
    ("tools", "when"),
    [
        ({r"2\..*": rule("helpers.tool_version_gte(tool, '2.5')", mem=64)}, r"from 2.5 that matches 2\..*"),
        (
            {r"0\.7\..*": {"cores": 1, "context": {"each": 64}}, ".*galaxy2": {"mem": "locals().get('each', 1)"}},
            r"that matches .*galaxy2 and matches 0\.7\..*",
        ),
    ],
)
def test_some_of_the_versions_that_a_key_names(gate, tools, when):
    status, verdict = gate("64", "640", {f"{SHED}bwa/bwa/{versions}": entry for versions, entry in tools.items()})
    assert (status, verdict.partition(" · ")[0]) == (1, f"bwa would have nowhere to run, in a version {when}")


def test_a_destination_that_only_old_versions_of_a_tool_need(gate):
    tools = {f"{SHED}bwa/bwa/.*": {"mem": 8}, f"{SHED}bwa/bwa/0\\.1": {"scheduling": {"require": ["conda"]}}}
    places = {"old": {"runner": "slurm", "scheduling": {"require": ["conda", "tool_type_default"]}}}
    status, verdict = gate('"tool_type_default"', '"offline"', tools, places)
    assert (status, verdict) == (1, r"bwa would have nowhere to run, in a version that matches 0\.1")


@pytest.mark.parametrize(
    ("entry", "old", "new", "status"),
    [
        (rule("len(helpers.get_input_datasets(job, 'reads')) > 3", mem=64), "64", "640", 1),
        (rule("not helpers.get_input_datasets(job, 'ref')", mem=64), "64", "640", 1),
        (rule("helpers.get_input_dataset(job, 'ref') is None", mem=64), "64", "640", 1),
        ({"cores": "min(32, len(helpers.get_input_datasets(job, 'reads')))"}, "min(32", "max(1", 2),
        (rule("d = helpers.get_input_dataset(job, 'ref')\nd and d.extension == 'fa'", mem=64), "d and ", "", 2),
        (rule("helpers.get_input_dataset(job, 'ref').extension == 'fa'", mem=64), "64", "96", 0),
        (
            rule(f"p = {PARAMS}['ref']\np['from'] == 'site' and p['index'] == 'hg'", mem=64),
            "p['from'] == 'site' and ",
            "",
            2,
        ),
    ],
)
def test_an_input_or_parameter_that_a_job_may_lack_or_have_many_of(gate, entry, old, new, status):
    assert gate(old, new, {"bwa": entry})[0] == status


def test_a_parameter_that_only_the_new_code_relies_on_is_not_taken_for_granted(gate):
    status, verdict = gate("mode", "mdoe", {"bwa": rule(f"{PARAMS}['mode'] == 'deep'", mem=64)})
    assert (status, verdict.rpartition(" · ")[2]) == (0, "not all could be tried")


@pytest.mark.parametrize(
    ("value", "old", "new", "status"),
    [
        ("datetime.datetime.now().strftime('%Y')", "strftime", "strftme", 2),
        ("datetime.datetime.now().strftime('%Y')", "%Y", "%m", 2),
        ("helpers.weighted_choice(stores)['value']", '"value": "s2"', '"id": "s2"', 2),
        ("helpers.weighted_choice(stores)['value']", "s2", "s3", 0),
        ("app.object_store.get_name()", "get_name", "get_nmae", 2),
    ],
)
def test_live_code_that_only_writes_params_can_still_crash(gate, value, old, new, status):
    stores = {"context": {"stores": [{"value": "s1"}, {"value": "s2"}]}, "params": {"a": "b"}}
    found = gate(old, new, {"bwa": stores | rule(True, execute=f"import datetime\nentity.params['x'] = {value}")})
    assert found[0] == status
    assert status or found[1] == "bwa would get other params or env"


def test_live_code_that_has_not_changed_does_not_stop_the_gate(gate):
    entry = {"mem": 64, "params": {"a": "b"}} | rule(True, execute="entity.params['x'] = app.object_store.get_name()")
    assert gate("64", "96", {"bwa": entry}) == (0, "bwa: 64 → 96 GB")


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


@pytest.mark.parametrize(
    ("kind", "key", "status", "start"),
    [
        ("tools", "cat", 1, "cat1 would be refused"),
        ("roles", "training", 1, "Any other tool would be refused, in a training"),
        ("roles", "staff", 0, "No row that was compared changes"),
        ("roles", "_staff", 0, "No job can change"),
    ],
)
def test_a_new_abstract_key_with_which_a_real_name_starts(gate, kind, key, status, start):
    found = gate("_parent", key, **{kind: {"_parent": {"abstract": True, "mem": 8}}})
    assert (found[0], found[1][: len(start)]) == (status, start)


@pytest.mark.parametrize(("mem", "status"), [("24", 0), ("64", 2)])
def test_a_tool_that_may_match_a_key_for_many_tools_too(gate, mem, status):
    tools = {
        ".*data_manager.*": {"scheduling": {"require": ["local"]}},
        f"{SHED}data_manager_bwa/.*": {"cores": 2},
        ".*kraken.*": {"mem": 16},
    }
    local = {"runner": "local", "max_accepted_mem": 32, "scheduling": {"require": ["local"]}}
    assert gate("16", mem, tools, {"local": local})[0] == status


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


@pytest.mark.parametrize(
    ("old", "new", "status", "verdict"),
    [
        ("mem: 8", "mem: 200", 1, "bwa would have nowhere to run, except in version 0.7.1"),
        ("mem: 16", "mem: 200", 0, "No job can change"),
        ("bwa/0.7.1, env", "bwa/0.7.1+other, env", 0, "bwa would move, in version 0.7.1+other, and in 1 more case"),
    ],
)
def test_a_job_conf_entry_for_one_version(diff_of_files, old, new, status, verdict):
    files = {
        "tpv.yml": f"tools:\n  {SHED}bwa/bwa/.*: {{mem: 8}}\n  {SHED}bwa/bwa/0\\.7\\.1$: {{mem: 16}}\n"
        f"destinations: {{cluster: {json.dumps(CLUSTER)}}}\n",
        "job_conf.yml": f"tools: [{{id: {SHED}bwa/bwa/0.7.1, environment: own}}]\n"
        "execution:\n  default: tpv\n  environments:\n    own: {runner: local}\n"
        "    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}\n",
    }
    done = diff_of_files(files, old, new)
    assert (done.status, done.out.partition("\n")[0]) == (status, verdict)


def test_a_key_that_misses_the_version_that_it_seems_to_name(gate):
    assert gate("64", "640", {f"{SHED}bwa/bwa/2.1+galaxy0": {"mem": 64}}) == (0, "No job can change")


def test_a_suffix_within_a_range_of_versions(gate):
    within = "helpers.tool_version_gte(tool, '3.0.7') and helpers.tool_version_lt(tool, '3.0.8')"
    tools = {f"{SHED}bwa/bwa/.*": rule(within, mem="cores * 10"), rf"{SHED}bwa/bwa/.*\+galaxy2": {"cores": 8}}
    assert gate('"cores": 8', '"cores": 16', tools)[0] == 1


@pytest.mark.parametrize(
    "condition",
    [
        "helpers.get_input_dataset(job, 'input1') == None",
        "None is helpers.get_input_dataset(job, 'input1')",
        "helpers.get_input_datasets(job, 'input1') == []",
        "getattr(helpers.get_input_dataset(job, 'input1'), 'extension', None) is None",
        "try:\n  lacks = not helpers.get_input_dataset(job, 'input1').extension\nexcept AttributeError:\n  lacks = True\nlacks",
    ],
)
def test_each_way_of_asking_for_an_input(gate, condition):
    status, verdict = gate("64", "640", {"bwa": rule(condition, mem=64)})
    assert (status, verdict.partition(",")[0]) == (1, "bwa would have nowhere to run")


DRAW = "import random\nentity.params['site'] = random.choice(['north', 'south'])"
DRAW_BY_NAME = "import random\nname = 'site'\nentity.params[name] = random.choice(['north', 'south'])"


@pytest.mark.parametrize(
    ("execute", "reader", "old", "new", "status"),
    [
        (DRAW, {"env": {"SITE": "{entity.params['site']}"}}, "'site'] =", "'place'] =", 2),
        (DRAW, {"env": {"SITE": "{entity.params['site']}"}}, "64", "640", 1),
        (DRAW_BY_NAME, {"env": {"SITE": "{entity.params['site']}"}}, "64", "640", 1),
        (DRAW, rule("(entity.params or {}).get('site') == 'west'", fail="Closed."), "south", "west", None),
        (DRAW, {}, "south", "${SCRATCH}", 2),
        ("entity.params['x'] = app.config.root + entity.params['queue']", {}, '"queue"', '"partition"', 2),
    ],
)
def test_params_that_live_code_shares_with_other_code(gate, execute, reader, old, new, status):
    entry = {"mem": 64, "params": {"queue": "main"}} | rule(True, execute=execute)
    found, _ = gate(old, new, {"bwa": entry}, {"cluster": CLUSTER | reader})
    assert found == status if status else found in (1, 2)  # which depends on the example's draw


def test_a_new_abstract_user_with_which_an_address_starts(gate):
    users = {"_parent": {"abstract": True, "max_mem": 8}, "admin@example.org": {"max_mem": 16}}
    assert gate("_parent", "admin", users=users)[0] == 1


def test_one_wildcard_for_a_repository_and_a_name_before_a_version(gate):
    status, verdict = gate("64", "640", {f"{SHED}qiime2_.*/20.*": {"mem": 64}})
    assert status == 1
    assert verdict == "Tools matching iuc/qiime2_.* would have nowhere to run, in a version that matches 20.*"
