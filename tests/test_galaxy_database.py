import io
import subprocess
from datetime import date
from pathlib import Path

import psycopg
import pytest

from traces.models import Job
from traces.services import sites
from traces.sources import galaxy_db
from traces.sources.job_tables import JobTable


@pytest.fixture
def galaxy(postgres):
    with psycopg.connect(postgres) as connection:
        connection.execute(Path(__file__).with_name("galaxy.sql").read_text())
    return postgres


def test_a_job_comes_with_all_that_rules_read(galaxy):
    first, second, third = galaxy_db.read_jobs(galaxy, None, None, [])
    job = first.job
    assert (first.destination, first.destination_params, first.time.day) == ("small", {"request": "a\\b"}, 1)
    assert (job.user.roles, job.user.preferences, job.history_tags) == (
        ["direct", "by-group"],
        {"a|b": "north"},
        ["Training"],
    )
    assert (job.size_gb, len(job.inputs), job.inputs[0].metadata) == (2, 2, {"sequences": 9})
    assert (job.params, job.untyped_params) == ({"mode": {"depth": "5"}, "broken": "{", "off": False}, True)
    assert (second.job.user, second.job.tool.type, second.job.tool.uuid[:9]) == (None, "user_defined", "01234567-")
    assert third.message.startswith("Job 3 cannot be used")


def test_psql_gives_the_same_jobs(galaxy):
    output = subprocess.check_output(["psql", "-X", "-f", galaxy_db.QUERY, "-v", "until=2026-03-03", galaxy])
    assert list(JobTable("out", io.BytesIO(output))) == list(galaxy_db.read_jobs(galaxy, None, date(2026, 3, 3), []))
    assert output.count(b"\n") == 2


@pytest.mark.django_db
def test_importing_again_adds_no_duplicates(galaxy, command):
    sites.named("lab")
    arguments = ("import-jobs", "--site", "lab", "--database", galaxy)
    assert command(*arguments, "--job-id", 2).out == "Added 1 job; 0 already stored; 0 bad rows.\n"
    assert command(*arguments, "--since", "2026-03-01").out == "Added 1 job; 1 already stored; 1 bad row.\n"
    assert sorted(Job.objects.values_list("galaxy_id", flat=True)) == ["1", "2"]
