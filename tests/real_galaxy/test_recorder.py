"""From a real Galaxy's handler, by way of the recorder and its sender, to the pages of a site that had no upload."""

import json
import re

import pytest

from tests.real_galaxy import configuration, preparation
from tests.real_galaxy.test_imports import FAILED, NEVER_ROUTED
from tests.real_galaxy.workload import PASTED_LINE
from traces.documents.job import LEFT_OUT


@pytest.fixture(scope="module")
def read(galaxy_run, vortex):
    return preparation.reader(vortex)


@pytest.fixture
def recorded(galaxy_run, vortex):
    by_id = {job["galaxy_id"]: job["recorded"] for job in vortex.api("jobs/?site=lab")["results"]}
    return {label: by_id.get(str(number)) for label, number in galaxy_run.jobs.items()}


def test_every_job_that_tpv_saw_has_an_exact_trace_of_where_it_landed(job_table, read):
    for label, row in job_table.items():
        page = read(f"/sites/lab/jobs/?q={row.id}")
        if label in NEVER_ROUTED:
            assert "The replay below is exact" not in page
            continue
        assert "The replay below is exact" in page, label
        assert not re.search("may decide otherwise|at random|Odds|ssumed", page), label
        if label not in FAILED:
            assert f"Scheduled on {row.destination_id} " in page, label
            assert json.loads(row.params)["native_specification"] in page, label


def test_the_config_became_a_deployed_revision(read, vortex):
    assert "Revision 1 As Galaxy loaded it By Galaxy's recorder" in read("/sites/lab/")
    (revision,) = vortex.api("revisions/?site=lab")["results"]
    assert revision["files"] == [file.name for file in configuration.TPV_FILES]


def test_a_failure_is_one_record_and_each_resubmission_its_own(job_table, read):
    assert "Attempt" not in read(f"/sites/lab/jobs/?q={job_table['rule crashes'].id}")
    page = read(f"/sites/lab/jobs/?q={job_table['resubmitted, then out of memory'].id}")
    assert re.findall(r"Attempt (\d) ·", page) == ["1", "2", "3"]


def test_a_job_that_waited_shows_the_rule_and_how_often_galaxy_asked(job_table, read):
    page = read(f"/sites/lab/jobs/?q={job_table['limited 2'].id}")
    assert page.count("TPV told it to wait · The rule at_once defaults.yml:") == 1
    assert int(re.search(r"asked (\d+) times", page)[1]) > 1
    assert "No job is being held back" in read("/sites/lab/waiting/")


def test_a_job_that_galaxy_held_back_names_the_limit(job_table, read):
    page = read(f"/sites/lab/jobs/?q={job_table['history tag'].id}")
    assert "After TPV had placed it, Galaxy held it back" in page
    assert "environment_total_concurrent_jobs is reached: Galaxy has 1 of 1 job on training" in page


def test_parameters_have_galaxys_types_and_nothing_private_is_among_them(recorded):
    params = recorded["nested integer"]["job"]["params"]
    typed = {name: params[name] for name in ("kmer", "ratio", "label", "sensitive")} | {
        "passes": params["mode"]["passes"]
    }
    assert repr(typed) == repr({"kmer": 21, "ratio": 0.5, "label": LEFT_OUT, "sensitive": False, "passes": 9})
    assert (params["api_token"], params["sequence"]) == (LEFT_OUT, LEFT_OUT)
    assert recorded["preference"]["job"]["user"]["preferences"] == {"compute|site": "far-site", "compute|pin": LEFT_OUT}
    assert not re.search(f"made-up-|GATTACA|ACGT|{PASTED_LINE[:20]}", json.dumps(recorded))


def test_a_review_decides_every_job_and_changes_only_those_that_the_edit_touches(read, vortex):
    read("/sites/lab/jobs/?q=1")
    files = {file.name: file.read_text() for file in configuration.TPV_FILES}
    files["tools.yml"] = files["tools.yml"].replace(
        "{'kmer': 31})\"\n        mem: 24", "{'kmer': 31})\"\n        mem: 25"
    )
    after = vortex.upload("lab", files)["id"]
    counted = vortex.make("reviews", after=after, probes=False)["review"]["tally"]["recorded"]
    assert (counted["total"], counted["undecided"], counted["effects"]) == (38, 0, {"resources": 1})


def test_the_recorder_had_nothing_to_warn_of(galaxy_run):
    assert not re.findall("vortexui_recorder WARNING.*", galaxy_run.log)
