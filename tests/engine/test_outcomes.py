import pytest

from tests.support import CONFIG, job, place
from traces.explain import assumption_wording, misses, trace_wording
from traces.workflows.explaining import explain

ONE_DESTINATION = "destinations: {d: {runner: local}}"


def with_code(code):
    body = "".join(f"          {line}\n" for line in code.splitlines())
    return f"tools:\n  t:\n    rules:\n      - id: r\n        if: true\n        execute: |\n{body}{ONE_DESTINATION}\n"


def test_a_scheduled_job_has_what_galaxy_gets(load):
    trace = explain(load(CONFIG), job(size=1))
    assert trace_wording.headline(trace) == "Scheduled on `small` · 4 cores · 16 GB"
    assert trace.params == {"request": "cpus=4 mem=16"}
    assert trace.env == [{"name": "DB_PASSWORD", "value": "hunter2-secret"}]


def test_refusals_waits_and_crashes_are_told_apart(load):
    engine = load(CONFIG)
    refused = engine.trace(job(size=600, user={"email": "a@example.org"}))
    assert (refused.outcome, refused.message, place(refused.at)) == (
        "refused",
        "Too large for a@example.org.",
        ("1.yml", 22),
    )
    crashed = engine.trace(job(size=600))
    assert (crashed.outcome, crashed.message[:14], place(crashed.at)) == ("error", "AttributeError", ("1.yml", 22))
    waiting = engine.trace(job(user={"roles": ["course"]}, facts={"context": {"balance": 0}}))
    assert (waiting.outcome, waiting.attempts[0].result) == ("deferred", "waits")
    assert "Assumed: `balance` = 0." in trace_wording.caveats(waiting)


def test_every_reason_is_listed_with_who_demands_it(load):
    engine = load("""
        tools:
          t: {cores: 8, mem: 64, scheduling: {require: [gpu], reject: [old], accept: [remote]}}
        destinations:
          parent: {abstract: true, max_accepted_cores: 4}
          d: {inherits: parent, min_accepted_mem: 100, scheduling: {require: [vip], accept: [old], reject: [remote]}}
    """)
    trace = engine.trace(job("t"))
    assert (trace.outcome, trace.abstract_destinations) == ("unplaced", ["parent"])
    assert [(r.kind, r.field or r.tag, r.by, r.at.line) for r in trace.destinations[0].reasons] == [
        ("limit", "max_accepted_cores", None, 4),
        ("limit", "min_accepted_mem", None, 5),
        ("missing_tag", "gpu", "job", 2),
        ("rejected_tag", "old", "job", 2),
        ("missing_tag", "vip", "destination", 5),
        ("rejected_tag", "remote", "destination", 5),
    ]


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("job.get_param_values(app)['mode']['depth']", "mode|depth"),
        ("app.tool_data_tables", "app.tool_data_tables"),
        ("import psycopg2", "psycopg2"),
        ("import os\nos.path.getsize('/data/db/hash')", "/data/db/hash"),
        ("from sqlalchemy import text\napp.model.context.execute(text('select * from nowhere'))", "database"),
        ("try:\n  import absent\nexcept Unimported:\n  pass", "absent"),
    ],
)
def test_what_only_a_live_galaxy_has_leaves_the_job_undecided(load, code, named):
    engine = load(with_code(code))
    trace = engine.trace(job("t", params={"mode": {}}))
    assert trace.outcome == "undecided"
    assert named in trace.message
    skipped = engine.trace(job("t"), ["r"])
    assert (skipped.outcome, skipped.rules[0].status) == ("scheduled", "skipped")


def test_a_caught_failure_of_a_live_system_is_pointed_out(load):
    code = "from sqlalchemy import text\ntry:\n  app.model.context.execute(text('select now()'))\nexcept Exception:\n  pass"
    trace = load(with_code(code)).trace(job("t"))
    assert (trace.outcome, place(trace.gaps[0])) == ("scheduled", ("1.yml", 9))
    assert "Production may decide otherwise" in trace_wording.caveats(trace)[0]


def test_rule_code_sees_the_job_as_described(load):
    seen = """
        values = job.get_param_values(app)
        entity.params = {'seen': str([
            job.id, tool.version, user.username, user.extra_preferences['absent'], job_wrapper is None, input_size,
            int(values['ref']['file'].get_size()), values['ref']['file'].metadata.sequences, values['ref']['kind'],
            tool.params_from_strings({p.name: p.value for p in job.parameters}, app)['ref']['kind'],
            [t.user_tname for t in job.history.tags], helpers.concurrent_job_count_for_tool(app, tool, user),
        ])}"""
    inputs = [
        {"name": "ref|file", "size_gb": 2, "metadata": {"sequences": 7}, "dataset_id": 5},
        {"size_gb": 2, "dataset_id": 5},
    ]
    asked = job(
        "t/1.2",
        id="4711",
        user={"email": "ada@example.org"},
        inputs=inputs,
        params={"ref": {"kind": "own"}},
        history_tags=["x"],
        queue={"user_tool_jobs": 3},
    )
    trace = load(with_code(seen.replace("\n        ", "\n").strip())).trace(asked)
    assert trace.params["seen"] == str([4711, "1.2", "ada", None, False, 2.0, 2 * 1024**3, 7, "own", "own", ["x"], 3])


def test_prints_and_log_lines_are_in_the_trace(load):
    trace = load(with_code("print('hello')\nlog.warning('careful %s', 1)")).trace(job("t"))
    assert [(line.level, line.text, line.line) for line in trace.log] == [
        ("print", "hello", 7),
        ("warning", "careful 1", 8),
    ]


def test_conflicting_tags_are_an_error_with_a_line(load):
    engine = load(
        f"tools:\n  t: {{scheduling: {{require: [a]}}}}\nroles:\n  r: {{scheduling: {{reject: [a]}}}}\n{ONE_DESTINATION}"
    )
    trace = engine.trace(job("t", user={"roles": ["r"]}))
    assert (trace.outcome, place(trace.at)) == ("error", ("1.yml", 4))


def test_pools_refuse_defer_and_forget(load):
    engine = load(f"""
        global: {{resource_pool_store: {{url: "valkey://unused"}}}}
        pools:
          shared: {{max_concurrent_cores: 8}}
        tools:
          t: {{cores: input_size}}
        {ONE_DESTINATION}
    """)
    jobs = [job("t", 6, id="1", user={}), job("t", 6, id="2", user={}), job("t", 9, user={}), job("t", 9)]
    jobs.append(job("t", 6, user={}, facts={"pools": {"shared": {"cores": 4}}}))
    traces = [engine.trace(each) for each in jobs]
    assert [(each.outcome, each.pools[0].result) for each in traces] == [
        ("scheduled", "fits"),
        ("scheduled", "fits"),
        ("refused", "too_large"),
        ("scheduled", "anonymous"),
        ("deferred", "full"),
    ]
    assert place(traces[2].at) == ("1.yml", 3)


def test_odds_are_those_of_mapping_the_job_with_each_seed(load):
    engine = load("""
        tools:
          t: {rank: helpers.weighted_random_sampling(candidate_destinations)}
        destinations:
          a: {runner: x, params: {weight: 3}}
          b: {runner: x}
          c:
            rules: [{if: true, execute: "from tpv.core.entities import TryNextDestinationOrFail as E; raise E()"}]
    """)
    trace = explain(engine, job("t"))
    results = [each.destination or each.outcome for each in engine.decide([job("t", seed=n) for n in range(100)])]
    assert trace.chance == "rank"
    assert trace.odds == {name: results.count(name) for name in results}
    assert trace.odds["a"] > trace.odds["b"]


def test_system_randomness_is_repeatable_and_named(load):
    engine = load(with_code("from random import SystemRandom\nentity.cores = SystemRandom().randint(1, 10**9)"))
    first, again, other = (engine.trace(job("t", seed=seed)) for seed in (1, 1, 2))
    assert first.cores == again.cores != other.cores
    assert (first.chance, place(first.chance_at)) == ("rule", ("1.yml", 6))


def test_only_suggestions_that_work_are_shown(load):
    closed = "  closed:\n    runner: x\n    max_accepted_mem: 1\n    rules: [{if: true, fail: Closed.}]\n"
    engine = load(CONFIG + closed)
    suggestions = {
        each.id: [s.text for s in each.suggestions] for each in explain(engine, job(size=20, user={})).destinations
    }
    assert suggestions["small"] == [
        "Use 9.9 GB of input.",
        "On `small`, set `max_accepted_mem` to 100.",
        "On the tool `align`, set `max_mem` to 32.",
    ]
    assert suggestions["classroom"][0] == "Give the user the role `course`."
    assert suggestions["closed"] == []
    assert engine.trace(job(size=20)).candidates == ["large"]  # trying them left nothing behind


def test_an_unplaced_job_names_the_rule_that_pinned_it(load):
    pinned = "users:\n  ada:\n    rules:\n      - {id: pin, if: true, scheduling: {require: [tiny]}}\n"
    engine = load(CONFIG + "  tiny: {max_accepted_mem: 1, scheduling: {require: [tiny]}}\n" + pinned)
    trace = explain(engine, job(user={"email": "ada"}))
    assert trace_wording.summary(trace)[0].startswith("The rule `pin` of the user `ada` requires `tiny`")
    assert ("small", "Take out the rule `pin` of the user `ada`.") in [
        (to, way.text) for to, way in misses.ways_out(trace)
    ]


def test_a_refusal_in_the_words_of_an_unplaced_job_is_still_a_refusal(load):
    closed = "destinations:\n  d:\n    runner: local\n    rules:\n      - if: true\n        fail: {}\n"
    message = "No destinations are available on Sundays"
    trace = load("tools: {t: {cores: 1}}\n" + closed.format(message)).trace(job("t"))
    assert (trace.outcome, trace.message, place(trace.at)) == ("refused", message, ("1.yml", 7))


def test_a_parameter_with_a_space_is_named_as_a_parameter(load):
    trace = load(with_code("job.get_param_values(app)['my mode']")).trace(job("t"))
    assert assumption_wording.gap(trace.gaps[0]).startswith("The config read the tool parameter `my mode`")
