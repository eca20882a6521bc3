"""The recorder on each supported Galaxy, with what production does to it."""

import re
from contextlib import ExitStack

import psycopg
import pytest

from tests.real_galaxy import installation, preparation, production


@pytest.fixture(scope="module", params=[installation.NEWEST, *installation.OLDER])
def site(request):
    return f"galaxy-{request.param.replace('.', '-')}"


@pytest.fixture(scope="module")
def observed(site, vortex):
    version = site.removeprefix("galaxy-").replace("-", ".")
    venv = installation.environment(version)
    installation.install(venv, version)
    with ExitStack() as stack:
        yield production.run(stack, vortex, site, venv)


@pytest.fixture
def page_of(observed, site, vortex):
    read = preparation.reader(vortex)
    return lambda label: read(f"/sites/{site}/jobs/?q={observed.jobs[label]}")


def test_a_reload_of_the_rules_leaves_the_records_exact(observed, page_of):
    for tool, handler in {"plain": "handler1", "limited": "handler2"}.items():
        for when in ("before", "after"):
            page = page_of(f"{tool} {when} the reload")
            assert "The replay below is exact" in page
            assert "Scheduled on open" in page
            assert handler in page
    assert not re.findall("vortexui_recorder WARNING.*", observed.logs)


@pytest.fixture
def killed(observed, site):
    """Up to 26.0, Galaxy runs a resubmitted job without its destination's env, and so without the larger memory."""
    labels = ["resubmitted, then ok", "out of memory"]
    with psycopg.connect(observed.database) as connection:
        states = dict(connection.execute("SELECT id, state FROM job").fetchall())
    failed = [label for label in labels if states[observed.jobs[label]] == "error"]
    assert failed == labels[site.endswith(installation.NEWEST.replace(".", "-")) :]
    return failed


@pytest.mark.parametrize("label", ["resubmitted, then ok", "out of memory"])
def test_each_resubmission_is_an_attempt_with_the_handler_that_fired(observed, page_of, killed, label):
    """Older Galaxies lose the handlers of a dynamic destination after one resubmission."""
    query = "SELECT count(*) FROM job_state_history WHERE job_id = %s AND state = 'resubmitted'"
    with psycopg.connect(observed.database) as connection:
        (times,) = connection.execute(query, [observed.jobs[label]]).fetchone()
    page = page_of(label)
    attempts = re.findall(r"Attempt (\d) · Scheduled on open · 1 core · (\d+) GB", page)
    assert attempts == [("1", "4"), ("2", "12"), ("3", "36")][: times + 1]
    said = "The handler memory_limit_reached and attempt <= 2 resubmitted it, because it exceeded the amount of"
    assert page.count(said) == times > 0
    assert "The replay below is exact" in page
    assert ("It ran out of memory" if label in killed else "It finished") in page


def test_a_job_gains_its_final_state_and_what_galaxy_measured(observed, page_of):
    query = "SELECT metric_name, metric_value FROM job_metric_numeric WHERE job_id = %s"
    with psycopg.connect(observed.database) as connection:
        metrics = dict(connection.execute(query, [observed.jobs["ran for a while"]]).fetchall())
    page = page_of("ran for a while")
    assert "It finished" in page
    assert f"It ran for {metrics['runtime_seconds']:.0f} s" in page
    assert ("at its peak" in page) == bool(metrics.keys() & {"memory.peak", "memory.max_usage_in_bytes"})


@pytest.mark.parametrize(
    ("label", "reached"),
    [
        ("user", "registered_user_concurrent_jobs is reached: the user has 2 of 2 jobs"),
        ("anonymous", "anonymous_user_concurrent_jobs is reached: the session has 1 of 1 job"),
        ("user on a destination", "environment_user_concurrent_jobs is reached: the user has 1 of 1 job on mine"),
        ("tag", "environment_total_concurrent_jobs is reached: Galaxy has 1 of 1 job on pool"),
    ],
)
def test_a_held_job_says_which_limit_is_reached(observed, page_of, label, reached):
    assert observed.held_pages[label].count("is reached") == 1
    assert reached in observed.held_pages[label]
    assert reached in observed.waiting_page
    assert "It was deleted before it ran" in page_of(label)


def test_a_job_beyond_the_walltime_says_so(page_of):
    assert "total_walltime is reached" in page_of("over the walltime")


def test_jobs_beyond_galaxys_window_are_counted(observed):
    assert "3 more that Galaxy has not mapped yet" in observed.waiting_page


def test_jobs_are_filtered_by_what_happened(observed, site, vortex, killed):
    for happened, labels in {"killed": killed, "resubmitted": ["resubmitted, then ok", "out of memory"]}.items():
        found = vortex.api(f"jobs/?site={site}&happened={happened}")["results"]
        assert {int(job["galaxy_id"]) for job in found} == {observed.jobs[label] for label in labels}
