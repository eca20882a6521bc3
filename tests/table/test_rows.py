import json
import textwrap

import pytest

from tests.support import CONFIG, job
from traces.documents.answers import Exploration
from traces.documents.base import InputError
from traces.documents.files import ConfigFile
from traces.documents.tpv import Tpv
from traces.engine.client import Engine
from traces.sizing import lines
from traces.table import amounts, askers, building, cases, report, tools, workshop
from traces.table.words import band_in_words

ONE_PLACE = "destinations: {cluster: {runner: slurm}}\n"
TRAINING = "user and any(role.name.startswith('training') for role in user.all_roles())"


def table_of(engine, tool="align", **options):
    (table,) = building.tables(engine, [tools.in_any_version(tool)], **options)
    return table


def rows_of(table):
    return [(row.when, *line) for row in table.rows for line in report.gets_and_where(row)]


def with_rules(*rules):
    return json.dumps({"tools": {"align": {"mem": 4, "rules": rules}}}, indent=1)


def test_a_job_that_lacks_a_parameter_has_a_folded_row(load):
    engine = load(with_rules({"if": "job.get_param_values(app)['mode']['kind'] == 'fast'", "mem": 8}), ONE_PLACE)
    table = table_of(engine)
    missing = [row for row in table.rows if row.is_folded]
    assert table.complete
    assert [(row.when, row.outcome) for row in missing] == [
        ("if `kind` is not given", "undecided"),
        ("if `mode` is not given", "undecided"),
    ]
    assert [found.outcome for found in engine.decide([row.example for row in missing])] == ["undecided"] * 2


def test_a_number_and_the_same_digits_as_text_read_apart(load):
    rules = [
        {"if": f"job.get_param_values(app).get('k') == {value}", "mem": mem} for value, mem in (("21", 8), ("'21'", 9))
    ]
    rows = table_of(load(with_rules(*rules), ONE_PLACE)).rows
    assert {row.when: row.asks["mem"] for row in rows[1:]} == {"when `k` is `21`": 8, "when `k` is `'21'`": 9}


def test_an_old_tool_is_also_tried_without_galaxys_python(load):
    config = "tools: {.*: {mem: 4, rules: [{if: tool.requires_galaxy_python_environment, mem: 8}]}}"
    engine = load(config, ONE_PLACE)
    rows = table_of(engine, "toolshed.g2.bx.psu.edu/repos/devteam/cufflinks/cufflinks/2.2.1.2").rows
    assert [(row.kind, row.asks["mem"]) for row in rows] == [("ordinary", 8), ("rare", 4)]
    assert [found.mem for found in engine.decide([row.example for row in rows])] == [8, 4]


def test_neighbours_that_would_read_alike_name_the_candidate_that_loses(load):
    places = "destinations: {cluster: {runner: slurm}, big: {runner: slurm, min_accepted_mem: 64}}"
    table = table_of(load("tools: {align: {mem: input_size * 8}}", places))
    assert [where for (_, where), *_ in report.answers(table.rows)] == ["cluster", "cluster, ahead of big"]


def test_kinds_of_tools_with_the_rows_of_any_other_tool_are_only_named(load):
    engine = load("tools: {align: {mem: 4}}", ONE_PLACE)
    *texts, last = report.as_text(building.tables(engine, tools.every_tool([engine])), with_folded=False)
    titles = [text.partition("\n")[0] for text in texts]
    assert {"any other tool", "any other user defined tool"} < set(titles)
    assert ("any other built-in tool" in titles, "any other built-in tool" in last) == (False, True)


def test_a_message_cannot_steer_the_terminal(load):
    table = table_of(load(with_rules({"if": "input_size > 1", "fail": "No\x1b[2J"}), ONE_PLACE))
    assert "refused: No?[2J" in "".join(report.as_text([table], with_folded=False))


def test_rows_read_as_an_admin_would_say_them_and_equal_neighbours_are_merged(load):
    rules = [
        {"if": "2 <= input_size < 8", "mem": 30},
        {"if": "8 <= input_size < 16", "mem": 30},
        {"if": "input_size >= 16", "mem": "4 * input_size + 10"},
        {"if": f"{TRAINING} or 'training' in [tag.user_tname for tag in job.history.tags]", "max_mem": 8},
    ]
    table = table_of(load(with_rules(*rules), "destinations: {cluster: {runner: slurm, max_accepted_mem: 110}}"))
    assert rows_of(table) == [
        ("input under 2 GB", "4 GB", "cluster"),
        ("input from 2 to 16 GB", "30 GB", "cluster"),
        ("input from 16 to 25 GB", "4 × input + 10 GB", "cluster"),
        ("input over 25 GB", "4 × input + 10 GB", "nowhere"),
        ("input from 2 GB, in a training", "8 GB", "cluster"),
    ]
    assert (table.complete, table.rows[2].to_gb) == (True, 25 + 2**-30)


def test_named_accounts_come_last_and_are_folded(command, tmp_path):
    (path := tmp_path / "tpv.yml").write_text(f"{CONFIG}users:\n  ada@example.org: {{max_mem: 2}}\n")
    folded = command("table", path, "--tool", "align").out
    assert ("ada@" in folded, "for named accounts. --all-rows shows them." in folded) == (False, True)
    assert "as ada@example.org" in command("table", path, "--tool", "align", "--all-rows").out
    tables = json.loads(command("table", path, "--format", "json").out)["tools"]
    assert [table["name"] for table in tables][:2] == ["align", "any other tool"]
    assert [row["kind"] for row in tables[0]["rows"]][-1] == "named"


def test_a_live_condition_is_tried_both_ways_and_its_example_says_so(load):
    engine = load(with_rules({"id": "busy", "if": "app.job_manager.is_busy()", "mem": 2}), ONE_PLACE)
    table = table_of(engine)
    assert rows_of(table) == [("an ordinary job", "4 GB", "cluster"), ("if the rule `busy` matches", "2 GB", "cluster")]
    assert [row.example.facts.rules for row in table.rows] == [{"busy": False}, {"busy": True}]
    assert (table.complete, [answer.mem for answer in engine.decide([row.example for row in table.rows])]) == (
        True,
        [4, 2],
    )


def test_live_code_that_only_writes_params_needs_no_skipped_rule(load):
    engine = load(
        with_rules({"id": "ask", "if": True, "execute": "import psycopg2\nentity.params['a'] = 1"}), ONE_PLACE
    )
    table = table_of(engine)
    assert (rows_of(table), table.complete) == ([("any job", "4 GB", "cluster")], True)
    assert next(engine.decide([table.rows[0].example])).outcome == "scheduled"


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ({"if": "user and user.email[::-1].count('z') == 7", "mem": 9}, "code"),
        ({"if": "job.get_param_values(app)['reads'].get_size() > 5", "mem": 9}, "input"),
        ({"execute": "entity.mem = app.config.memory", "if": True}, "live"),
        ({"execute": "import random; entity.mem = random.choice([4, 8])", "if": True}, "chance"),
    ],
)
def test_a_table_with_code_that_cannot_be_followed_names_its_line(load, rule, why):
    table = table_of(load(with_rules(rule), ONE_PLACE))
    assert (table.complete, [(found.why, found.place) for found in table.unfollowed]) == (False, [(why, "1.yml:7")])


def test_the_limit_on_paths_is_reported(load):
    rules = [{"if": f"helpers.job_args_match(job, app, {{'p{n}': 'x'}})", "mem": n + 5} for n in range(6)]
    engine = load(with_rules(*rules), ONE_PLACE)
    asked = Exploration(tools=[tools.in_any_version("align")], most_paths=5)
    ((_, tree),) = engine.explore(asked, set())
    assert "paths" in {answer.unfollowed and answer.unfollowed.why for _, answer in cases.leaves(tree, {})}
    assert table_of(engine).complete


def test_a_pool_holds_a_job_back_from_a_stated_use(load):
    config = """
        global: {resource_pool_store: {class: tpv.core.resource_pool.InMemoryAllocationStore}}
        tools: {align: {cores: 4}}
        pools: {share: {max_concurrent_cores: 10}}
    """
    engine = load(config, ONE_PLACE)
    (waiting,) = (row for row in table_of(engine).rows if row.outcome == "deferred")
    assert "use of cores in the pool `share` is over 6" in waiting.when
    assert next(engine.decide([waiting.example])).outcome == "deferred"


def test_tools_share_a_table_only_until_code_tells_them_apart(load):
    config = """
        global: {default_inherits: base}
        tools: {base: {abstract: true, mem: 4, rules: [{if: "'big' in tool.id", mem: 9}]}, a_1: {}, a_2: {}, a_big: {}}
    """
    engine = load(textwrap.dedent(config), ONE_PLACE)
    tables = building.tables(engine, [tools.in_any_version(name) for name in ("a_1", "a_big", "a_2")])
    assert [(table.rows[0].gets[0].mem, table.rows[0].example.tool.id) for table in tables] == [
        (4, "a_1"),
        (9, "a_big"),
        (4, "a_2"),
    ]


@pytest.mark.parametrize("version", ["3.1.3", "3.2.1"])
def test_every_fully_supported_version_gives_the_table(load, version):
    with Engine([ConfigFile(name="1.yml", text=CONFIG)], tpv=Tpv.named(version)) as engine:
        table = table_of(engine)
    assert (table.complete, rows_of(table)) == (True, rows_of(table_of(load(CONFIG))))


def test_a_version_that_cannot_be_looked_into_says_so():
    engine = Engine([ConfigFile(name="1.yml", text=CONFIG)], tpv=Tpv.named("3.0.0"))
    with engine, pytest.raises(InputError, match="has no routing table"):
        table_of(engine)


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("((1.0 * (float(536870912.0 * input_size) / 1073741824)) + 12)", "0.5 × input + 12"),
        ("round((2.3 * ((input_size - 0) + 2)) / 4)", "round(0.575 × input + 1.15)"),
        ("(100 - (2 * (input_size - 1)))", "102 - 2 × input"),
        ("((((8.5 * input_size) // 1) + 1) + 19)", "floor(8.5 × input) + 20"),
        ("(2 * ((input_size + 1) // 3))", "2 × ((input + 1) // 3)"),
        ("(8 / (input_size * input_size))", "8 / (input × input)"),
    ],
)
def test_a_formula_is_multiplied_out(formula, said):
    assert amounts.in_words(formula) == said


def test_a_users_queue_limit_is_said_once(load):
    code = "helpers.concurrent_job_count_for_tool(app, tool, user) >= 2"
    table = table_of(load(with_rules({"if": code, "mem": 8}), ONE_PLACE))
    assert table.rows[1].when == "with 2 or more of the user's jobs of this tool queued or running"


def test_a_broad_key_is_not_named_like_one_tool(load):
    engine = load("tools: {bowtie.*: {}, sort1: {}, s.org/repos/a/b/fold/.*: {}, s.org/repos/a/qiime.*: {}}")
    names = map(tools.name_of, tools.every_tool([engine], [tools.in_any_version("bowtie2")]))
    assert {name for name in names if not name.startswith("any other ")} == {
        "tools matching bowtie.*",
        "tools matching a/qiime.*",
        "bowtie2",
        "sort1",
        "fold",
    }


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(383.6, 384.2, "from 383.6 to 384.2 GB"), (2, 2 + 1e-9, "of about 2 GB"), (2, 2, "of exactly 2 GB")],
)
def test_the_ends_of_a_narrow_band_of_sizes_are_told_apart(low, high, said):
    assert band_in_words(((low, 0), (high, 1))) == f"input {said}"


def test_a_workshop_check_counts_every_candidate_that_a_draw_can_give(load):
    engine = load("""
        tools: {fold: {rank: helpers.weighted_random_sampling(candidate_destinations)}}
        destinations: {one: {runner: slurm}, two: {runner: slurm, rules: [{if: true, fail: Not here.}]}}
    """)
    tables = list(building.tables(engine, [tools.in_any_version("fold")]))
    assert [check.words for check in workshop.checks_of(tables, job("fold"), [])] == ["some jobs do not run"]


def test_an_example_has_no_empty_history_tag(load):
    condition = "job.history.tags and 'course' in [tag.user_tname for tag in job.history.tags]"
    engine = load(json.dumps({"tools": {"fold": {"rules": [{"if": condition, "mem": 2}]}}}), ONE_PLACE)
    (table,) = building.tables(engine, [tools.in_any_version("fold")])
    tags = {tag for row in table.rows for tag in row.example.history_tags}
    assert "course" in tags
    assert "" not in tags


@pytest.mark.parametrize(
    ("entry", "gets"),
    [
        ({"cores": "len(job.get_param_values(app)['reads'])", "mem": 4}, "cores not known, 4 GB"),
        ({"cores": "len(job.get_param_values(app)['reads'])", "mem": "cores * 2"}, "cores not known, memory not known"),
        ({"cores": 2, "mem": "len(str(input_size))"}, "2 cores, memory not known"),
        (
            {"mem": 4, "rules": [{"if": True, "execute": "entity.cores = len(str(input_size))"}]},
            "cores not known, 4 GB",
        ),
    ],
)
def test_an_amount_that_cannot_be_followed_is_not_taken_from_the_example(load, entry, gets):
    table = table_of(load(json.dumps({"tools": {"align": entry}}), ONE_PLACE))
    assert rows_of(table)[0][1:] == (gets, "cluster")


def test_a_plot_has_no_line_for_an_amount_that_cannot_be_followed(load):
    table = table_of(load("tools: {align: {cores: 2, mem: len(str(input_size))}}", ONE_PLACE))
    assert [(band.cores, amounts.at_size(band.mem, 1)) for band in lines.of_table(table)] == [(2, None)]


def test_a_crash_on_a_made_up_parameter_is_not_quoted_and_only_its_row_is_marked(load):
    engine = load(with_rules({"if": "input_size > 5", "mem": "float(job.get_param_values(app)['g'][:-1])"}), ONE_PLACE)
    text = "".join(report.as_text([table_of(engine)], with_folded=False))
    assert [" ".join(line.split()) for line in text.splitlines()[2:4]] == [
        "input up to 5 GB 4 GB cluster",
        "input over 5 GB * memory not known not known",
    ]


def test_an_id_that_was_made_up_without_a_name_is_not_called_any():
    made_up = tools.in_any_version("shed.example.org/repos/lab/fold/any/1.0.0")
    assert tools.name_of(made_up) == "tools matching lab/fold/.*"


def test_a_destination_is_named_for_old_versions_beside_the_small_jobs_that_need_it(load):
    fold = "shed.example.org/repos/lab/fold/fold/"
    near = {"scheduling": {"require": ["near"]}}
    site = {
        "tools": {f"{fold}.*": {"rules": [{"if": "input_size < 1"} | near]}, f"{fold}0.1": near},
        "destinations": {"near": {"runner": "x", "scheduling": {"accept": ["near"]}}, "far": {"runner": "x"}},
    }
    (table,) = building.tables(load(json.dumps(site)), [tools.in_any_version(f"{fold}1.0.0")])
    assert askers.sole_takers(table) == {"near": "input under 1 GB; some jobs in a version that matches `0.1`"}


def test_an_example_has_no_history_tag_that_it_does_not_need(load):
    condition = "job.history.tags and 'training' in [tag.user_tname for tag in job.history.tags]"
    site = {"tools": {"a": {"rules": [{"if": condition, "mem": 2}]}}, "destinations": {"d": {"runner": "x"}}}
    (table,) = building.tables(load(json.dumps(site)), [tools.in_any_version("a")])
    assert table.rows[-1].example.history_tags == ["training"]
