"""Edits of code that reads an input or a parameter which a job may lack."""

import json
import re

import pytest

from tests.review.support import CLUSTER, PARAMS, rule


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
