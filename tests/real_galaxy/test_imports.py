"""Imports a real Galaxy's jobs, and compares their pages with its job table."""

import json
import subprocess

import psycopg
import pytest

from tests.real_galaxy import configuration, database
from tests.real_galaxy.workload import PASTED_LINE
from tests.support import fresh, work
from traces.documents.files import ImportOptions, Upload
from traces.server.configs.actions import revisions
from traces.server.jobs.actions import replays, usage
from traces.sources.jobs import galaxy_db
from traces.sources.jobs.job_fates import COLLECTION_OPERATIONS

pytestmark = pytest.mark.django_db

NEVER_ROUTED = {"never routed": "collection operation", "from the job cache": "job cache"}
FAILED = {
    "size 9mb": "refused",
    "lacks role": "refused",
    "rule crashes": "error",
    "collection, which has no len()": "error",
    "no destination": "unplaced",
    "user-defined tool": "unplaced",
}
CANNOT_TELL = {
    "database 2": "Galaxy's database at that moment",
    "file read": "`app.config`",
    "tool requirements": "The tool's own requirements",
}
BY_CHANCE = {"clock and chance 0", "clock and chance 1"}


def psql_output(url):
    return subprocess.check_output([database.program("psql"), "-X", "-f", galaxy_db.QUERY, url])


@pytest.fixture(params=["psql", "database"])
def site(request, galaxy_run, command, tmp_path):
    uploads = [Upload(name=file.name, text=file.read_text()) for file in configuration.TPV_FILES]
    revision = revisions.upload("lab", uploads, ImportOptions(), by="ada")
    work()
    if request.param == "psql":
        source = [tmp_path / "jobs.jsonl"]
        source[0].write_bytes(psql_output(galaxy_run.database))
    else:
        source = ["--database", galaxy_run.database]
    assert command("import-jobs", "--site", "lab", *source).out.startswith("Added 40 jobs; 0 already stored; 0 bad")
    work()
    return fresh(revision.site)


def page_of(client, row):
    client.get(f"/sites/lab/jobs/?q={row.id}", follow=True)
    work()
    return client.get(f"/sites/lab/jobs/?q={row.id}", follow=True)


def is_placed_alike(row, trace):
    """Where the config draws among destinations, any that it can draw will do."""
    requested = json.loads(row.params)["native_specification"]
    return row.destination_id in trace.possible and requested == trace.params["native_specification"]


def test_each_job_agrees_or_its_page_names_what_the_database_cannot_tell(site, job_table, signed_in):
    client = signed_in("viewer")
    others = {}
    for label, row in job_table.items():
        page = page_of(client, row)
        if label in NEVER_ROUTED:
            assert row.destination_id is None
            assert NEVER_ROUTED[label] in page.text
            continue
        trace = page.context["view"].trace
        assert f"<code>{row.state}</code>" in page.text
        if label in FAILED:
            assert (label, trace.outcome, page.context["agreement"]) == (label, FAILED[label], "same")
            assert row.info in page.text
            assert trace.outcome == "error" or trace.message == row.info
        elif not is_placed_alike(row, trace):
            others[label] = page.context["causes"]

    for label in BY_CHANCE & others.keys():
        assert [cause.partition(":")[0] for cause in others.pop(label)] == ["The time", "Chance"]
    assert others.keys() == CANNOT_TELL.keys()
    for label, (cause,) in others.items():
        assert CANNOT_TELL[label] in cause


def test_figures_count_only_the_jobs_that_tpv_saw(site):
    replay = replays.request_replay(site, None)
    work()
    metrics = fresh(replay).document
    assert (metrics.jobs, metrics.outcomes["scheduled"]) == (38, 32)
    assert sum(metrics.agreement.values()) == 38
    assert metrics.agreement["different"] == len(CANNOT_TELL)


def test_a_pasted_upload_stays_in_galaxys_database(galaxy_run):
    with psycopg.connect(galaxy_run.database) as connection:
        assert connection.execute("SELECT max(length(value)) FROM job_parameter").fetchone()[0] > 16_000_000
    assert PASTED_LINE[:20].encode() not in psql_output(galaxy_run.database)


def test_we_know_each_of_galaxys_collection_operations(galaxy_python):
    code = """if True:
        import pathlib, galaxy.tools, galaxy.tool_util.loader
        for file in pathlib.Path(galaxy.tools.__file__).parent.glob("*.xml"):
            tool = galaxy.tool_util.loader.load_tool(str(file)).getroot()
            if tool.find("action[@class='ModelOperationToolAction']") is not None:
                print(tool.get("id"))
    """
    assert set(subprocess.check_output([galaxy_python, "-c", code], text=True).split()) == COLLECTION_OPERATIONS


def test_usage_is_what_galaxy_measured_and_never_what_it_granted(site, galaxy_run):
    with psycopg.connect(galaxy_run.database) as connection:
        rows = connection.execute("SELECT job_id, metric_name, metric_value::float8 FROM job_metric_numeric").fetchall()
    used = {label: usage.of_job(site.jobs.get(galaxy_id=number)) for label, number in galaxy_run.jobs.items()}
    assert [label for label, each in used.items() if each and each.out_of_memory] == ["resubmitted, then out of memory"]
    assert not any(used[label] for label in (*NEVER_ROUTED, *FAILED))
    for label in ("role entry", "size 5mb", "resubmitted, then ok"):
        metrics = {name: value for number, name, value in rows if number == galaxy_run.jobs[label]}
        peak = metrics.get("memory.peak", metrics.get("memory.max_usage_in_bytes"))  # none without cgroups
        assert used[label].mem_gb == (peak and pytest.approx(peak / 1024**3))
        assert (used[label].runtime_s, used[label].granted_cores) == (
            metrics["runtime_seconds"],
            metrics["galaxy_slots"],
        )
    assert used["role entry"].runtime_s >= 25
