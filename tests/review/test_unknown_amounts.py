"""Edits around a resource whose code cannot be followed. The gate passes only where no amount can stop running."""

import json

import pytest

DB = "job.get_param_values(app)['db']"
BY_NAME = f"{{'nr': 100}}.get({DB}.split('_')[0], 2)"
CRASHES_ON_THE_EXAMPLE = f"float({DB}[:-1])"
PLACES = {
    "cluster": {"runner": "slurm", "max_accepted_mem": 128},
    "small": {"runner": "slurm", "max_accepted_mem": 16, "scheduling": {"require": ["small"]}},
}


@pytest.fixture
def gate(command, tmp_path):
    def run(before, after):
        for name, tool in (("before.yml", before), ("after.yml", after)):
            (tmp_path / name).write_text(json.dumps({"tools": {"kaiju": tool}, "destinations": PLACES}, indent=1))
        done = command("diff", tmp_path / "before.yml", tmp_path / "after.yml", "--fail-on", "broken")
        return done.status, done.out.partition("\n")[0].partition(" · ")[0]

    return run


@pytest.mark.parametrize("mem", [BY_NAME, CRASHES_ON_THE_EXAMPLE])
@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ({"max_mem": 128}, {}, 2),
        ({"max_mem": 64}, {"max_mem": 128}, 0),
        ({}, {"scheduling": {"require": ["small"]}}, 2),
        ({"scheduling": {"require": ["small"]}}, {}, 0),
        ({"cores": 2}, {"cores": 4}, 0),
        ({"env": {"A": "b"}}, {"env": {"A": "c"}}, 0),
    ],
)
def test_an_edit_beside_the_code(gate, mem, before, after, status):
    assert gate({"mem": mem} | before, {"mem": mem} | after)[0] == status


@pytest.mark.parametrize(("cap", "status"), [({}, 2), ({"max_mem": 128}, 0)])
def test_other_cores_for_memory_that_reads_them(gate, cap, status):
    tool = {"mem": f"cores * {BY_NAME}"} | cap
    assert gate(tool | {"cores": 4}, tool | {"cores": 8}) == (status, "kaiju: 4 → 8 cores; memory not known")


@pytest.mark.parametrize(
    "effect", [{"mem": BY_NAME}, {"mem": CRASHES_ON_THE_EXAMPLE}, {"execute": f"entity.mem = {BY_NAME}"}]
)
def test_more_jobs_get_to_the_code(gate, effect):
    before, after = ({"mem": 4, "rules": [{"if": f"input_size > {size}", **effect}]} for size in (100, 10))
    assert gate(before, after)[0] == 2


def test_a_crash_that_has_nothing_to_do_with_the_made_up_parameter(gate):
    assert gate({"mem": BY_NAME}, {"mem": BY_NAME, "env": {"A": "${TMPDIR}"}}) == (1, "kaiju would crash in TPV")


def test_a_row_past_a_condition_that_cannot_be_followed_keeps_its_formula(gate):
    rules = [{"if": f"{DB}.split('_')[0] == 'nr'", "cores": 2}]
    before, after = ({"mem": f"input_size / {share}", "max_mem": 8, "rules": rules} for share in (2**20, 2**19))
    assert "e-06 × input GB" in gate(before, after)[1]


def test_the_review_names_an_amount_that_would_no_longer_run(command, tmp_path):
    for name, least in (("before.yml", 30), ("after.yml", 45)):
        places = {"big": {"runner": "slurm", "min_accepted_mem": least}}
        site = {"tools": {"hifiasm": {"mem": CRASHES_ON_THE_EXAMPLE}}, "destinations": places}
        (tmp_path / name).write_text(json.dumps(site))
    report = command("diff", tmp_path / "before.yml", tmp_path / "after.yml").out
    assert "gives hifiasm is not known, and with 30 GB the jobs would no longer run." in report


@pytest.mark.parametrize(
    "code",
    [
        f"{{'nr': 256}}.get({DB}.split('_', maxsplit=1)[-1], 4)",
        "{'nr': 256}.get(tool.id.split('/', maxsplit=1)[0], 4)",
    ],
)
def test_new_code_on_which_a_symbol_may_break(gate, code):
    assert gate({"mem": 3}, {"mem": code}) == (2, "kaiju: 3 GB → memory not known")


def executing(*blocks):
    return {"rules": [{"id": f"r{place}", "if": True, "execute": block} for place, block in enumerate(blocks)]}


WRITES_A_PARAM = f"entity.params['a'] = {BY_NAME}"
CRASHES_ABOVE = f"if {BY_NAME} > LIMIT:\n    raise ValueError()"


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (["500"], ["50"], 2),
        ([], ["50"], 2),
        (["50"], ["50"], 0),
    ],
)
def test_changed_code_behind_other_code_that_cannot_be_followed(gate, before, after, status):
    old, new = ([CRASHES_ABOVE.replace("LIMIT", limit) for limit in side] for side in (before, after))
    assert (
        gate(executing(WRITES_A_PARAM, *old) | {"cores": 1}, executing(WRITES_A_PARAM, *new) | {"cores": 2})[0]
        == status
    )
