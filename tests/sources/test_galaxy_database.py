import io
import json
import subprocess
from datetime import date
from pathlib import Path

import psycopg
import pytest

from tests.real_galaxy import database
from traces.documents.job import LEFT_OUT
from traces.server import sites
from traces.server.models import StoredJob
from traces.sources.jobs import galaxy_db
from traces.sources.jobs.job_tables import JobTable

MANY_JOBS = """
    INSERT INTO job (id, tool_id, create_time, update_time)
    SELECT n, 'align', date '2026-04-01' + (n - 10), date '2026-06-01' - n / 3 FROM generate_series(10, %s) n"""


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
    again = command(*arguments, "--since", "2026-03-01")
    assert again.out == "Added 1 job; 1 already stored; 1 bad row.\n"
    assert "Job 3 cannot be used: there is no tool id." in again.err
    assert sorted(StoredJob.objects.values_list("galaxy_id", flat=True)) == ["1", "2"]


def first_job_after(galaxy, *statements):
    """What psql prints for it, and how that is read."""
    with psycopg.connect(galaxy) as connection:
        for statement, *values in statements:
            connection.execute(statement, values)
    output = subprocess.check_output(["psql", "-X", "-f", galaxy_db.QUERY, "-v", "ids=1", galaxy])
    (recorded,) = JobTable("out", io.BytesIO(output))
    assert [recorded] == list(galaxy_db.read_jobs(galaxy, None, None, [1]))
    return output, recorded


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("url_paste", "private", LEFT_OUT),
        ("reads|__identifier__", "private", LEFT_OUT),
        (
            "files",
            [{"a": '"\\', "url_paste": 'a "private" text', "b": 1}],
            [{"a": '"\\', "url_paste": LEFT_OUT, "b": 1}],
        ),
        ("request", json.dumps({"paste_content": "private"}), LEFT_OUT),
        ("section", {"script": "private\n" * 1000, "depth": "5"}, {"script": LEFT_OUT, "depth": "5"}),
        ("many", ["private"] * 100_000, LEFT_OUT),
        (
            "source",
            {"select": "url_paste", "ids": list(range(5000))},
            {"select": "url_paste", "ids": list(range(5000))},
        ),
    ],
    ids=["pasted", "dataset name", "nested", "JSON in text", "long text", "huge", "harmless"],
)
def test_private_and_huge_parameters_do_not_leave_the_database(galaxy, name, value, kept):
    insert = "INSERT INTO job_parameter (job_id, name, value) VALUES (1, %s, %s)"
    output, recorded = first_job_after(galaxy, (insert, name, json.dumps(value)))
    assert b"private" not in output
    assert recorded.job.params[name] == kept


def test_metadata_is_whole_up_to_the_limit(galaxy):
    kept = {"column_types": ["int"] * 5000, "note": '["{', "nested": {"a": [1]}, "mean": 1.5}
    metadata = json.dumps({"names": [["private]"]] * 9000, **kept, "text": "private" * 9000}).encode()
    output, recorded = first_job_after(galaxy, ("UPDATE history_dataset_association SET metadata = %s", metadata))
    assert b"private" not in output
    assert recorded.job.inputs[0].metadata == kept | {"names": LEFT_OUT, "text": LEFT_OUT}


def test_a_job_comes_with_its_attempt_its_tags_values_and_its_datasets_ids(galaxy):
    _, recorded = first_job_after(
        galaxy,
        ("INSERT INTO job_state_history (job_id, state) VALUES (1, 'resubmitted'), (1, 'queued'), (1, 'resubmitted')",),
        ("UPDATE history_tag_association SET user_tname = 'name', user_value = 'big'",),
        ("UPDATE dataset SET object_store_id = 'scratch', file_size = NULL",),
    )
    job, dataset = recorded.job, recorded.job.inputs[0]
    assert (job.attempt, job.history_tags, job.has_history) == (3, ["name:big"], True)
    assert (dataset.hda_id, dataset.dataset_id, dataset.object_store_id) == (20, 30, "scratch")
    assert "inputs" in job.unknown


def test_a_message_comes_without_the_datasets_name(galaxy):
    update = "UPDATE job SET state = 'error', destination_id = NULL, info = %s"
    output, recorded = first_job_after(galaxy, (update, "Input dataset 'private' was deleted before the job started"))
    assert b"private" not in output
    assert recorded.fate.unrouted == "failed_before"


def test_a_users_own_tool_comes_with_its_requirements(galaxy):
    resources = {"cores_min": 2, "cores_max": None, "ram_min": 256.5, "timelimit": 60, "type": "resource"}
    definition = json.dumps({"requirements": [{"type": "javascript"}, resources]}).encode()
    _, recorded = first_job_after(
        galaxy, ("UPDATE dynamic_tool SET value = %s", definition), ("UPDATE job SET dynamic_tool_id = 1",)
    )
    assert (recorded.job.tool.resources, recorded.job.unknown) == ({"cores_min": 2, "ram_min": 256.5}, [])


@pytest.mark.parametrize(
    "metrics",
    [
        {"memory.peak": 3 * 1024**3, "cpu.stat.usage_usec": 90e6, "memory.events.oom_kill": 1},
        {"memory.max_usage_in_bytes": 3 * 1024**3, "cpuacct.usage": 90e9, "memory.limit_in_bytes": 2**63 - 4096},
    ],
)
def test_usage_comes_from_either_kind_of_cgroup(galaxy, metrics):
    insert = "INSERT INTO job_metric_numeric (job_id, metric_name, metric_value) VALUES (1, %s, %s)"
    rows = [(insert, name, value) for name, value in (metrics | {"galaxy_memory_mb": 8192}).items()]
    _, recorded = first_job_after(galaxy, ("UPDATE job SET state = 'error'",), *rows)
    used = recorded.job.usage
    assert (used.mem_gb, used.cpu_s, used.granted_mem_gb) == (3, 90, 8)
    assert used.out_of_memory == ("memory.events.oom_kill" in metrics)


def test_since_goes_by_the_time_of_creation_across_pages(galaxy, monkeypatch):
    monkeypatch.setattr(galaxy_db, "IDS_AT_ONCE", 2)
    monkeypatch.setattr(galaxy_db, "JOBS_AT_ONCE", 2)
    with psycopg.connect(galaxy) as connection:
        connection.execute(MANY_JOBS, [20])
    found = galaxy_db.read_jobs(galaxy, date(2026, 4, 5), date(2026, 4, 12), [])
    assert [row.job.id for row in found] == [str(number) for number in range(14, 21)]


@pytest.mark.slow
def test_a_standby_that_cancels_queries_and_drops_the_connection_gives_every_job_once(postgres, monkeypatch):
    monkeypatch.setattr(galaxy_db, "JOBS_AT_ONCE", 5)
    with database.with_standby() as (primary, standby), psycopg.connect(primary, autocommit=True) as writer:
        writer.execute(Path(__file__).with_name("galaxy.sql").read_text())
        writer.execute("TRUNCATE job")
        writer.execute(MANY_JOBS, [29])
        found = []
        for row in galaxy_db.read_jobs(standby, None, None, []):
            found.append(row.job.id)
            # The standby cancels whatever still needs the rows that this removes.
            writer.execute("UPDATE job SET info = 'changed'")
            writer.execute("VACUUM job")
            if len(found) == 7:
                with psycopg.connect(standby) as other:
                    other.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")  # fmt: skip
    assert found == [str(number) for number in range(10, 30)]
