"""What becomes of a recorded job after TPV has decided: how it waited, and how it ended."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchmarks.recording import Recording
from tests.recording import call
from traces.documents.recorded import Fate
from traces.documents.records import Decided, End
from traces.explain import endings
from traces.server.home.actions import erasure
from traces.server.jobs.actions import usage
from traces.server.models import JobUsage
from traces.sources.jobs import usage_cells

START = 1_780_000_000
OUT_OF_MEMORY = "This job was resubmitted to the queue because it exceeded the amount of allocated memory on its x."


def stamp(second):
    return f"{datetime.fromtimestamp(START + second, UTC):%Y-%m-%d %H:%M:%S.%f}"


def ends(number, *states, info="", second=20, **metrics):
    rows = [f"INSERT INTO job (id, state, update_time, info) VALUES ({number}, '{states[-1]}', '{stamp(second)}', '{info}')"]  # fmt: skip
    rows += [f"INSERT INTO job_state_history VALUES (NULL, {number}, '{state}', '{stamp(1 + 3 * n)}', NULL)" for n, state in enumerate(states)]  # fmt: skip
    rows += [f"INSERT INTO job_metric_numeric VALUES ({number}, '{name}', {value})" for name, value in metrics.items()]
    return {"sql": ";".join(rows)}


def at(second):
    return {"at": START + second}


def listed(client, happened):
    return sorted(job.galaxy_id for job, _ in client.get(f"/sites/lab/jobs/?happened={happened}").context["rows"])


def test_a_job_gains_its_end_and_is_found_by_it(galaxy, take_in, read, signed_in):
    recording = galaxy(
        *(call(number, more=at(0)) for number in (1, 2, 3)),
        call(4, size=900),
        ends(1, "new", "queued", "running", "ok", **{"memory.peak": 3 * 1024**3, "runtime_seconds": 40}),
        ends(2, "new", "queued", "running", "error", info="Tool failed due to insufficient memory."),
        ends(3, "new", "deleted"),
        ends(4, "new", "error", info="patient-x"),
        ends(5, "new", "queued", "ok"),
        at(60),
    )
    assert "patient-x" not in json.dumps(recording.lines("end"))
    site = take_in(recording)
    take_in(recording)
    jobs = {job.galaxy_id: job for job in site.jobs.all()}
    assert [(job.state, job.destination) for _, job in sorted(jobs.items())] == [
        ("ok", "south"),
        ("error", "south"),
        ("deleted", ""),
        ("error", ""),
    ]
    assert (usage.rows_of(site).count(), usage.of_job(jobs["1"]).mem_gb) == (2, 3)
    pages = {number: read(job.get_absolute_url()) for number, job in jobs.items()}
    assert "It finished" in pages["1"]
    assert "It started 3 s after Galaxy had queued it. It used 3 GB at its peak. It ran for 40 s." in pages["1"]
    assert "It ran out of memory" in pages["2"]
    assert "It was deleted before it ran" in pages["3"]
    client = signed_in()
    found = {name: listed(client, name) for name in ("finished", "failed", "killed", "deleted", "refused", "waited")}
    assert found == {"finished": ["1"], "failed": ["2", "4"], "killed": ["2"], "deleted": ["3"], "refused": ["4"], "waited": []}  # fmt: skip


def test_only_a_job_that_has_not_gone_wrong_is_shown_in_green(galaxy, take_in, read, signed_in):
    site = take_in(
        galaxy(
            *(call(number, more=at(0)) for number in (1, 2, 3, 4, 5)),
            call(6, more={"held": True}),
            ends(1, "new", "queued", "running", "ok"),
            ends(2, "new", "queued", "running", "error", info="Tool failed due to insufficient memory."),
            ends(3, "new", "queued", "running", "error", second=4000),
            {"sql": "UPDATE job SET exit_code = 137 WHERE id = 3"},
            ends(4, "new", "queued", "running", "deleted"),
            at(4020),
        )
    )
    addresses = {int(job.galaxy_id): job.get_absolute_url() for job in site.jobs.all()}
    pages = {number: read(address) for number, address in addresses.items()}
    client = signed_in()
    assert {number for number, address in addresses.items() if "went-wrong" not in client.get(address).text} == {1, 5}
    assert f"It failed at {stamp(10)[:16]} The tool exited with code 137." in pages[3]
    assert [number for number, page in pages.items() if "has not reported how this job ended" in page] == [5]
    rows = read("/sites/lab/jobs/")
    assert [rows.count(f"south {badge}") for badge in ("out of memory", "failed", "deleted")] == [1, 1, 1]


def test_galaxys_message_hides_secrets_from_viewers_and_goes_with_an_erased_user(galaxy, take_in, read):
    failed = ends(1, "queued", "error", info="https://hopper:made-up-secret@example.org is down", runtime_seconds=4)
    site = take_in(recording := galaxy(call(1, user="hopper", more=at(0)), failed, at(60)))
    address = site.jobs.get().get_absolute_url()
    assert "made-up-secret" in read(address)
    page = read(address, "viewer")
    assert "is down" in page
    assert "made-up-secret" not in page
    assert JobUsage.objects.exists()
    erasure.erase_user(site, "hopper", by="ada")
    take_in(recording)
    assert (site.records.count(), JobUsage.objects.count()) == (0, 0)


def test_records_of_the_released_recorder_replay_exactly_and_are_filtered(take_in, read, signed_in):
    """That recorder wrote them for the config of tests/recording.py. It tells of no ends, and counts no jobs."""
    site = take_in(Recording([], [], Path(__file__).parents[2] / "releases/e2e2f14/records"))
    assert list(site.records.values_list("exact", flat=True)) == [True] * 6
    client = signed_in()
    found = {name: listed(client, name) for name in ("refused", "waited", "resubmitted", "finished")}
    assert found == {"refused": ["2"], "waited": ["3", "4"], "resubmitted": ["5"], "finished": []}
    assert "registered_user_concurrent_jobs allows the user 5 jobs at once" in read("/sites/lab/jobs/?q=4")
    assert "2 jobs are waiting" in read("/sites/lab/waiting/")


def test_more_ends_than_fit_a_round_all_arrive_and_a_restart_goes_on_from_there(galaxy, tmp_path):
    many = f"""WITH RECURSIVE n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 700)
        INSERT INTO job (id, state, update_time) SELECT id, 'deleted', '{stamp(20)}' FROM n"""
    folder = {"VORTEXUI_RECORD_DIR": str(tmp_path)}
    galaxy(call(1, more=at(0)), {"sql": many}, at(60), at(70), **folder)
    recording = galaxy({"sql": many}, ends(701, "ok", second=100), call(2, more=at(900)), **folder)
    assert [int(line["id"]) for line in recording.lines("end")] == list(range(1, 702))


def test_a_bookmark_that_a_power_cut_left_empty_stops_no_ends(galaxy, tmp_path):
    (tmp_path / ".read-by-handler_0").touch()
    recording = galaxy(call(1, more=at(0)), ends(1, "ok"), at(60), VORTEXUI_RECORD_DIR=str(tmp_path))
    assert [line["id"] for line in recording.lines("end")] == ["1"]


def test_a_held_job_names_the_limit_that_is_reached_and_the_jobs_behind_it(galaxy, take_in, read):
    limits = {"registered_user_concurrent_jobs": 5, "destination_user_concurrent_jobs": {"south": 2}}
    rows = "(8, 'running', 7, 'south'), (9, 'queued', 7, 'south'), (10, 'running', 8, 'south')"
    rows += "".join(f", ({number}, 'new', 7, NULL)" for number in range(1, 7))
    not_ready = """INSERT INTO job_to_input_dataset VALUES (6, 1); INSERT INTO dataset VALUES (1, 'running');
        INSERT INTO history_dataset_association VALUES (1, 1, NULL)"""
    table = {"sql": f"INSERT INTO job (id, state, user_id, destination_id) VALUES {rows}; {not_ready}"}
    held = [call(number, more={"held": True} | at(0)) for number in (1, 2)]
    room = {"sql": "DELETE FROM job WHERE id = 8"}
    site = take_in(galaxy({"limits": limits}, table, *held, at(15), room, at(50)))
    page = read(site.jobs.get(galaxy_id="1").get_absolute_url())
    assert "environment_user_concurrent_jobs is reached: the user has 2 of 2 jobs on south" in page
    assert "registered_user" not in page
    waiting = read("/sites/lab/waiting/")
    assert "5 jobs are waiting" in waiting
    assert "environment_user_concurrent_jobs allows the user 2 jobs on south at once 2 50 s" in waiting
    assert read("/sites/lab/jobs/").count("held back from south") == 2
    assert "A job has no record until TPV maps it" in read("/sites/lab/jobs/?q=5")
    assert "Job 5 is not known here. A job has no record until TPV maps it" in read("/sites/lab/search/?q=5")
    assert "grace@example.org has 3 more that Galaxy has not mapped yet" in waiting


def test_a_wait_is_still_told_after_a_restart_has_mapped_the_job_again(galaxy, take_in, read):
    take_in(galaxy(call(1, more={"held": True} | at(0)), at(40)))
    take_in(galaxy(call(1, more=at(100))))
    assert "held back by Galaxy for 40 s" in read("/sites/lab/jobs/?q=1")


@pytest.mark.parametrize(
    ("message", "is_killed"),
    [
        ("This job was terminated because it used more memory than it was allocated.", True),
        ("This job was held by HTCondor because it exceeded its requested memory. Consider", True),
        ("Tool failed due to insufficient memory. Try with more memory.", True),
        ("This job was terminated because it used more than the maximum allowed memory.", True),
        (OUT_OF_MEMORY, False),  # of an earlier attempt
    ],
)
def test_each_runners_message_for_a_lack_of_memory_is_recognised(message, is_killed):
    assert bool(usage_cells.with_fate(None, Fate(state="error", info=message))) == is_killed


@pytest.mark.parametrize(
    ("conditions", "said"),
    [
        (["walltime_reached", "memory_limit_reached", "any_failure"], "The handler `memory_limit_reached` "),
        (
            ["memory_limit_reached and attempt == 1", None],
            "One of the handlers `memory_limit_reached and attempt == 1`",
        ),
    ],
)
def test_a_resubmit_handler_is_named_only_if_no_other_can_have_fired(conditions, said):
    end = End(id="1", time=START, state="ok", steps=[{"state": "resubmitted", "time": START, "info": OUT_OF_MEMORY}])
    decided = Decided(outcome="scheduled", resubmit=[{"condition": condition} for condition in conditions])
    assert endings.resubmission(end, 1, decided).startswith(said)
    assert endings.resubmission(end, 2, decided) == ""
