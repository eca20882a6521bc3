"""The engine's one door to TPV."""

import pytest

from tests.support import job
from traces.engine import process, spawning

CONFIG = "destinations: {d: {runner: x}}"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("del helpers._weighted_draw", "tpv.core.helpers._weighted_draw"),
        ("del entities.EntityWithRules.evaluate_rules", "tpv.core.entities.EntityWithRules.evaluate_rules"),
        ("del entities.Entity.override_single_property", "tpv.core.entities.Entity.override_single_property"),
        ("del resource_pool._decide", "tpv.core.resource_pool._decide"),
        ("del entities.Destination.model_fields['dest_name']", "tpv.core.entities.Destination.dest_name"),
    ],
)
@pytest.mark.slow
def test_a_name_that_tpv_lacks_stops_the_engine_at_its_start(load, monkeypatch, change, named):
    monkeypatch.setattr(spawning, "_servers", {})
    popen = spawning.subprocess.Popen

    def with_another_tpv(command, **options):
        script = next(place for place, part in enumerate(command) if part.endswith("start.py"))
        lines = [
            "import runpy, sys, traces.engine.child.galaxy.modules",
            "from tpv.core import entities, helpers, resource_pool",
            change,
            "runpy.run_path(sys.argv.pop(1), run_name='__main__')",
        ]
        return popen([*command[:script], "-c", "\n".join(lines), *command[script:]], **options)

    monkeypatch.setattr(spawning.subprocess, "Popen", with_another_tpv)
    with pytest.raises(process.StartError) as caught:
        load(CONFIG)
    assert f"TPV 3.3.0 lacks {named}. " in str(caught.value)


def test_what_config_code_asks_of_tpv_is_no_step(load):
    text = """
        tools:
          t:
            cores: 2
            mem: "entity.model_copy(update={'mem': None, 'cores': 7}).evaluate_resources({}).cores * cores"
        destinations: {d: {runner: x}}
    """
    trace = load(text).trace(job("t"))
    assert {name: evaluation.final for name, evaluation in trace.requested.items()} == {"cores": 2, "mem": 14}


def test_a_parameter_may_have_a_name_that_reads_like_a_stored_message(load):
    text = "tools: {t: {cores: \"job.get_param_values(app)['the depth']\"}}\n" + CONFIG
    assert "needs the tool parameter 'the depth'," in load(text).trace(job("t")).message


def test_only_a_job_that_was_stopped_is_over_the_limit(load):
    text = """
        tools:
          crash: {rules: [{if: true, execute: "raise ValueError('it was stopped')"}]}
          hungry: {cores: len(bytearray(3 * 1024**3))}
        destinations: {d: {runner: x}}
    """
    outlines = load(text).outline([job("crash"), job("hungry"), job("other")])
    assert [(outline.outcome, outline.over_limit) for outline in outlines] == [
        ("error", False),
        ("error", True),
        ("scheduled", False),
    ]
