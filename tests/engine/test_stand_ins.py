"""What rule code sees of Galaxy. tests/real_galaxy holds the same stand-ins equal to the real classes."""

import json
import textwrap

import pytest

from tests.support import job, place
from traces.documents.job import LEFT_OUT
from traces.explain import trace_wording
from traces.workflows.explaining import explain

LEAST_BUSY = """
    tools:
      t:
        rank: |
          from sqlalchemy import func
          Job = app.model.Job
          rows = app.model.context.query(Job.table.c.destination_id, func.count()).filter(
              Job.table.c.state.in_([Job.states.QUEUED, Job.states.RUNNING])
          ).group_by(Job.destination_id)
          busy = dict(rows.all())
          sorted(candidate_destinations, key=lambda d: busy.get(d.id, 0))
    destinations:
      a: {runner: x}
      b: {runner: x}
"""


def config_with(code):
    rule = {"id": "r", "if": True, "execute": textwrap.dedent(code).strip()}
    return json.dumps({"tools": {"t": {"rules": [rule]}}, "destinations": {"d": {"runner": "local"}}})


@pytest.fixture
def seen(load):
    """The trace of a job whose rule keeps the expression's value as the param `seen`."""

    def run(expression, **fields):
        code = f"values = job.get_param_values(app)\nentity.params = {{'seen': [{expression}]}}"
        trace = load(config_with(code)).trace(job(fields.pop("tool", "t"), **fields))
        return (trace.params["seen"][0] if trace.outcome == "scheduled" else trace.outcome), trace

    return run


@pytest.mark.parametrize("plain", [False, True])
def test_rank_code_sees_an_idle_queue_or_the_load_that_is_assumed(load, plain):
    engine = load(LEAST_BUSY, plain=plain)
    loads = {"a": {"queued": 3, "running": 2}, "b": {"running": 4}}
    idle, busy, idle_again = (engine.trace(job("t", facts={"destinations": given})) for given in ({}, loads, {}))
    assert [trace.destination for trace in (idle, busy, idle_again)] == ["a", "b", "a"]
    assert "(1.yml:9). An idle queue was assumed." in trace_wording.caveats(idle)[0]
    assert "3 queued and 2 running on `a` and 0 queued and 4 running on `b`" in trace_wording.caveats(busy)[0]


def test_a_load_that_no_query_saw_is_pointed_out(load):
    trace = load(config_with("pass")).trace(job("t", facts={"destinations": {"d": {"queued": 1}}}))
    assert "nothing saw the assumed 1 queued" in trace_wording.caveats(trace)[0]


def test_a_table_other_than_the_jobs_is_not_called_an_idle_queue(seen):
    count, trace = seen("app.model.context.query(app.model.Role).count()")
    assert count == 0
    assert "`role` is empty here" in trace_wording.caveats(trace)[0]


@pytest.mark.parametrize("handle", ["rank", "rank:t", "1.yml:3"])
def test_rank_code_can_be_skipped(load, handle):
    engine = load(LEAST_BUSY.replace("app.model.Job", "app.queue_watcher"))
    stuck = engine.trace(job("t"))
    assert (stuck.outcome, stuck.gaps[0].rule) == ("undecided", "rank:t")
    assert handle in engine.config.rule_handles
    trace = explain(engine, job("t"), [handle])
    assert (trace.destination, trace.rank.code) == ("a", None)
    assert trace_wording.caveats(trace) == ["The rank code (1.yml:3) was skipped, so tag scores set the order."]


@pytest.mark.parametrize(
    "code",
    [
        "app.model.Job.workflow_invocation_step",
        "app.model.Quota",
        "from galaxy.model import Quota",
        "from galaxy.tools import ToolBox",
        "import importlib; importlib.import_module('galaxy.managers.jobs')",
        "job.state_history",
        "user.groups",
        "job.input_datasets[0].dataset.datatype",
        "job.input_datasets[0].dataset.metadata.get('sequences', 0) > 10",
        "job.input_datasets[0].dataset.dataset.object_store_id.startswith('s3')",
        "job.get_param_values(app).get('mode').get('kind')",
        "app.model.context.query(app.model.User).filter_by(id=user.id).first().disk_usage",
        "app.model.context.query(app.model.User).one()",
        "tool.version.split('+')",
        "{p.name: p.value for p in job.parameters}['mode']",
        "int(job.get_param_values(app).get('n', ''))",
        "job.input_datasets[0].dataset.name.split('.')[1]",
        "{row.name: row for row in job.input_datasets}['reads']",
        "import os; os.environ['GALAXY_ROOT']",
        "open('config/maintenance.txt')",
    ],
)
def test_a_crash_on_what_we_lack_is_not_the_configs(load, code):
    assert load(config_with(code)).trace(job("t", size=1, user={})).outcome == "undecided"


@pytest.mark.parametrize(
    "code",
    [
        "job.hisotry",
        "job.input_datasets[0].dataset.file_size",
        "job.input_datasets[0].dataset.get_size() * 1.5",
        "app.model.Job.destination",
        "app.model.context.query(app.model.Job).count(); undefined",
        "job.history.tags",
        "user.email and job.history.tags",
        "app.model.context.execute('select 1')",
    ],
)
def test_what_would_crash_in_galaxy_crashes(load, code):
    assert load(config_with(code)).trace(job("t", size=1, user={}, has_history=False)).outcome == "error"


def test_a_lack_in_one_block_does_not_excuse_a_crash_in_another(load):
    rules = "[{if: tool.version}, {if: job.history.tags}]"
    for plain in (False, True):
        engine = load(f"tools: {{t: {{rules: {rules}}}}}", plain=plain)
        assert next(engine.decide([job("t", has_history=False)])).outcome == "error"


def test_what_is_made_up_counts_as_an_assumption_once_code_reads_it(seen):
    dataset = "job.input_datasets[0].dataset"
    _, trace = seen(f"({dataset}.name, {dataset}.dataset.object_store_id, input_size)", size=1)
    assert trace_wording.caveats(trace) == [
        "The config read what the job does not give, so it was made up: `input.name` = 'Unnamed dataset' (1.yml:1) "
        "and `input.dataset.object_store_id` = None (1.yml:1)."
    ]
    given = [{"dataset_name": "reads.fq", "object_store_id": "fast"}]
    value, trace = seen(f"({dataset}.name, {dataset}.dataset.object_store_id)", inputs=given)
    assert (value, trace.gaps) == (["reads.fq", "fast"], [])


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("helpers.tool_version_gte(tool, '2')", ["tool.version"]),
        ("tool.id", []),
    ],
)
def test_a_version_that_was_made_up_is_named_when_read(seen, expression, named):
    _, trace = seen(expression, tool={"id": "t/1.0.0", "version_made_up": True})
    assert [gap.name for gap in trace.gaps] == named


def test_the_private_role_comes_first_and_meets_the_default_entry(load):
    engine = load("""
        global: {default_inherits: default}
        roles:
          default: {abstract: true, params: {role: from-default}}
          power: {params: {role: from-power}}
        destinations:
          local: {runner: local}
    """)
    trace = explain(engine, job("t", user={"roles": ["power"]}))
    assert trace.params == {"role": "from-default"}
    assert [(finding.code, place(finding)) for finding in trace.findings] == [("role-ignored", ("1.yml", 4))]


def test_a_tag_is_split_at_its_colon(seen):
    tags, _ = seen("[(tag.user_tname, tag.user_value) for tag in job.history.tags]", history_tags=["name:big", "a"])
    assert tags == [["name", "big"], ["a", None]]


def test_requirements_are_floats(load):
    engine = load("destinations: {d: {runner: x, params: {request: '--ntasks={cores}'}}}")
    assert engine.trace(job({"id": "t", "resources": {"cores_min": 8}})).params == {"request": "--ntasks=8.0"}


def test_resource_params_are_the_users_request_until_that_fails(load):
    engine = load("""
        tools: {t: {cores: "resource_params.get('cores', 3)"}}
        destinations: {local: {runner: local, max_accepted_cores: 16}}
    """)

    def asking(cores, select="yes"):
        return explain(engine, job("t", params={"__job_resource": {"__job_resource__select": select, "cores": cores}}))

    assert [engine.trace(job("t")).cores, asking(8, "no").cores, asking(8).cores] == [3, 3, 8]
    too_many = asking(64)
    assert too_many.cores == 3
    assert "The first was: No destinations are available" in trace_wording.caveats(too_many)[0]


def test_inputs_stand_where_galaxy_puts_them(seen):
    inputs = [{"name": name, "size_gb": 1} for name in ("parts", "parts", "queries_0|input", "queries_1|input")]
    inputs.append({"name": "alone", "multiple": True})
    value, _ = seen(
        "(len(values['parts']), len(values['alone']), [query['input'].has_data() for query in values['queries']],"
        "[row.name for row in job.input_datasets][:3], len(helpers.get_input_datasets(job, 'parts')))",
        inputs=inputs,
    )
    assert value == [2, 1, [True, True], ["parts", "parts1", "parts2"], 2]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("helpers.job_args_match(job, app, {'mode': {'k': 31}})", True),
        ("helpers.job_args_match(job, app, {'mode': {'k': '31'}})", True),
        ("helpers.job_args_match(job, app, {'mode': {'k': 21}})", False),
        ("values['mode']['k'] > 5", True),
        ("values['mode']['k'] * 2", 62),
        ("values['mode']['k'] in {'21', '31'}", True),
        ("values['mode']['k'] in {21, 31}", True),
        ("'k' + values['mode']['k'].strip()", "k31"),
        ("'3' in values['mode']['k']", "undecided"),
    ],
)
def test_a_number_stored_as_text_is_what_the_code_expects_and_is_named(seen, expression, expected):
    value, trace = seen(expression, params={"mode": {"k": "31"}}, untyped_params=True)
    assert (value, [(gap.kind, gap.name) for gap in trace.gaps]) == (expected, [("untyped", "mode|k")])


def test_a_recorded_job_has_all_its_parameters_but_those_left_out(seen):
    recorded = {"params": {"text": LEFT_OUT}, "untyped_params": True}
    assert seen("values['absent']", **recorded)[0] == "error"
    for expression in ("len(values['text'])", "helpers.job_args_match(job, app, {'text': 'a'})"):
        outcome, trace = seen(expression, **recorded)
        assert (outcome, trace.message) == (
            "undecided",
            "The config's code needs the value of text, which was not kept with the job.",
        )


HUNGRY = """
    tools:
      t:
        mem: 4 * int((job.destination_params or {}).get("scale", 1))
        params: {scale: "{3 * int((job.destination_params or {}).get('scale', 1))}"}
        resubmit: {more: {condition: memory_limit_reached, destination: tpv}}
    destinations:
      d: {runner: local, max_accepted_mem: 100}
"""


def test_a_resubmitted_job_sees_what_its_earlier_attempts_got(load):
    engine = load(HUNGRY)
    assert [decision.mem for decision in engine.decide([job("t", attempt=number) for number in (1, 2, 3)])] == [
        4,
        12,
        36,
    ]
    assert "This is attempt 3. Before it, TPV gave the job `d` · 4 GB; then `d` · 12 GB." in " ".join(
        trace_wording.caveats(engine.trace(job("t", attempt=3)))
    )
    too_large = engine.trace(job("t", attempt=6))
    assert too_large.outcome == "unplaced"
    assert "does not get to attempt 6: this is what attempt 4 gives" in trace_wording.caveats(too_large)[-1]


def test_a_resubmission_that_names_no_environment_keeps_its_destination(load):
    assert load(HUNGRY.replace(", destination: tpv", "")).trace(job("t", attempt=3)).mem == 4


def test_a_left_out_value_that_is_read_as_stored_text_is_named(seen):
    _, trace = seen("'human' in job.raw_param_dict()['text']", params={"text": LEFT_OUT}, untyped_params=True)
    assert [(gap.kind, gap.name) for gap in trace.gaps] == [("left_out", "text")]


def test_a_row_of_the_assumed_queue_lacks_its_relationships_without_crashing(seen):
    outcome, trace = seen(
        "app.model.context.query(app.model.Job).first().user", facts={"destinations": {"d": {"queued": 1}}}
    )
    assert (outcome, "galaxy.model.Job.user" in trace.message) == ("undecided", True)


def test_a_job_that_writes_to_the_database_leaves_nothing_for_the_next(load):
    code = """
        session = app.model.context
        if job.id == 2:
            session.add(app.model.Job())
            session.commit()
        session.query(app.model.Job).count()
    """
    decisions = load(config_with(code)).decide([job("t", id=number) for number in "123"])
    assert [decision.outcome for decision in decisions] == ["scheduled", "undecided", "scheduled"]


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("__import__('os').getenv('MAINTENANCE')", ["the environment variable MAINTENANCE"]),
        ("__import__('socket').gethostname()", ["the host's name"]),
        ("any(p.name == 'mode' for p in job.parameters)", ["the whole list of tool parameters"]),
        ("list(values.values())", ["the whole list of tool parameters"]),
        ("job.id", ["job.id"]),
        ("log.debug(f'{job.id}')", []),
    ],
)
def test_an_answer_names_what_it_rests_on_but_not_what_was_only_logged(seen, expression, named):
    assert [gap.name for gap in seen(expression)[1].gaps] == named
