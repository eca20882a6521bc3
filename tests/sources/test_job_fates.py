"""What became of recorded jobs: those that failed, those that TPV never saw, and why a replay differs."""

import io
import json
import zlib

import pytest

from tests.support import CONFIG, fresh, job, models_at, work
from traces.documents.job import LEFT_OUT, RecordedJob
from traces.server.explain.actions import traces
from traces.server.home.actions import erasure
from traces.server.jobs.actions import jobs, replays
from traces.server.migrations._pasted_content import leave_out
from traces.server.models import StoredJob, StoredTrace
from traces.server.reviews.actions import reviews
from traces.sources.jobs import job_tables
from traces.sources.jobs.job_tables import JobTable

CRASH = "Encountered an unhandled exception while caching job destination dynamic rule."
GRACE = {"email": "grace@example.org"}


def row(number=1, tool="align", destination=None, size=1, params=None, more=None, **columns):
    """As galaxy_jobs.sql prints it."""
    return {
        "id": str(number),
        "tool": {"id": tool},
        "user": GRACE,
        "destination": destination,
        "galaxy": {"state": "ok"} | columns,
        "inputs": [{"size_gb": size}],
        "unknown": ["tool_type"],
        "stored_params": {name: json.dumps(value) for name, value in (params or {}).items()},
    } | (more or {})


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def read(data):
    return list(JobTable("jobs", io.BytesIO(data)))


@pytest.fixture
def imported(upload):
    def make(*rows, config=CONFIG):
        site = fresh(upload(config).site)
        jobs.import_now(site, read(lines(*rows)), by="ada")
        work()
        return site

    return make


@pytest.fixture
def page(signed_in):
    def of_job(number=1):
        client = signed_in("viewer")
        client.get(f"/sites/lab/jobs/?q={number}", follow=True)
        work()
        return client.get(f"/sites/lab/jobs/?q={number}", follow=True)

    return of_job


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"copied_from": 1}, "job cache"),
        ({"tool": "__FLATTEN__"}, "collection operation"),
        ({"imported": True}, "imported history"),
        ({"tool": "__DATA_FETCH__", "runner": "celery"}, "Celery task"),
        ({"state": "skipped"}, "was skipped"),
        ({"state": "paused"}, "paused or deleted"),
        ({"state": "error", "info": "This tool was disabled before the job completed."}, "before mapping"),
    ],
)
def test_a_job_that_tpv_never_saw_is_not_counted_and_its_page_says_why(imported, page, given, why):
    site = imported(row(1, destination="small"), row(2, **given))
    assert replays.latest(site, site.current)[0].document.jobs == 1
    assert why in page(2).text


def test_a_review_leaves_out_a_cache_copy(imported, upload):
    site = imported(row(1, destination="small"), row(2, copied_from=1))
    before, after = site.current, upload(CONFIG.replace("input_size > 10", "input_size > 0"))
    review = reviews.request_review(before, after, by="ada", probes=False)
    work()
    assert fresh(review).verdict.startswith("1 recorded job would move")


def test_the_replay_command_says_what_it_left_out(command, tmp_path):
    config, file = tmp_path / "tpv.yml", tmp_path / "jobs.jsonl"
    config.write_text(CONFIG)
    file.write_bytes(lines(row(1, copied_from=5), row(2, destination="small")))
    result = command("replay", config, "--jobs", file)
    assert [json.loads(line)["id"] for line in result.out.splitlines()] == ["2"]
    assert (result.status, "1 cache copy" in result.err) == (0, True)
    file.write_bytes(lines(row(1, copied_from=5)))
    assert command("replay", config, "--jobs", file).status == 2


def test_a_real_failure_is_compared_with_the_replay(imported, page):
    site = imported(
        row(1, size=600, state="error", info="Too large for <b>grace</b>."),
        row(2, state="error", info=CRASH),
        row(3, state="error", info="No destinations are available to fulfill request: align"),
        row(4, state="error", info="Out of memory", destination="small"),
        row(5, state="new"),
    )
    replay = replays.request_replay(site, None)
    work()
    assert dict(replay.results.values_list("job__galaxy_id", "agreement")) == {
        "1": "same",
        "2": "different",
        "3": "different",
        "4": "same",
    }
    assert "The replay ends the same way" in page(1).text
    assert "Too large for &lt;b&gt;grace" in page(1).text
    assert "Mapping crashed" in page(2).text
    assert "requirements" not in page(2).context["causes"][0]
    assert "no destination yet" in page(5).text


def test_galaxys_message_is_capped_hidden_and_erased(imported, page, signed_in):
    site = imported(row(state="error", info="No login with hunter2-secret. " + "x" * 1000))
    stored = site.jobs.get()
    assert len(stored.document.fate.info) == 255
    for text in (page().text, signed_in("viewer").get(f"/api/v1/jobs/{stored.pk}/").text):
        assert "No login with [hidden]" in text
    assert b"No login" not in zlib.decompress(StoredTrace.objects.get().packed)
    erasure.erase_user(site, GRACE["email"], by="ada")
    assert not StoredJob.objects.exists()


def test_a_table_tells_a_failure_only_if_it_gives_destinations():
    (with_column,) = read(b"tool_id,State,info,destination\nalign,ERROR,Ask first,\n")
    (without,) = read(b"tool_id,state,info\nalign,error,Out of memory\n")
    assert (with_column.fate.failure, without.fate.failure, without.fate.state) == ("unclear", None, "error")


def test_an_upload_needs_galaxys_python_from_either_source():
    for data in (lines(row(tool="__DATA_FETCH__")), b"tool_id\nupload1\n"):
        assert read(data)[0].job.tool.requires_galaxy_python_environment


def test_a_job_imported_before_it_ended_is_brought_up_to_date_once(imported):
    site = imported(row(state="new"))
    for destination, updated in (("small", 1), ("large", 0)):
        report = jobs.import_now(site, read(lines(row(destination=destination))), by="ada")
        assert (report.added, report.known, report.updated) == (0, 1, updated)
        assert site.jobs.get().destination == site.jobs.get().document.destination == "small"


QUERYING = """
      - id: busy
        if: |
          from sqlalchemy import text
          try:
              busy = app.model.context.execute(text("select count(*) from TABLE")).scalar()
          except Exception:
              busy = 0
          busy
        mem: 100
roles:"""


@pytest.mark.parametrize(("table", "said"), [("job", "answered from an empty one"), ("no_such_table", "failed here")])
def test_a_database_query_is_the_one_likely_cause(imported, page, table, said):
    imported(row(destination="large"), config=CONFIG.replace("\nroles:", QUERYING.replace("TABLE", table)))
    (cause,) = page().context["causes"]
    assert said in cause


@pytest.mark.parametrize(
    ("tool", "destination", "params", "is_named"),
    [
        ("other", "large", {}, True),
        ("other", "classroom", {}, False),
        ("other", "small", {"request": "cpus=2 mem=8"}, True),
        ("other", "small", {"account": "b"}, False),
    ],
)
def test_a_tools_requirements_are_named_only_where_they_could_decide(
    imported, page, tool, destination, params, is_named
):
    config = CONFIG.replace("      request:", "      account: a\n      request:")
    imported(row(tool=tool, destination=destination, more={"destination_params": params}), config=config)
    (cause,) = page().context["causes"]
    assert ("requirements" in cause) == is_named


def test_a_pasted_upload_from_an_earlier_query_is_neither_refused_nor_stored(upload):
    site = upload().site
    request = json.dumps({"elements": [{"paste_content": "private" * 2_400_000}]})
    pasting = row(1, "__DATA_FETCH__", params={"request_json": request, "file_count": "0"})
    del pasting["galaxy"]
    data = lines(pasting, row(2, params={"files": [{"url_paste": "private", "kind": "bed"}]}))
    received = jobs.receive(site, "jobs.jsonl", io.BytesIO(data), len(data), by="ada")
    assert b"private" not in zlib.decompress(received.gzipped, wbits=31)
    for rows in (read(data), jobs.table(received, job_tables.TableOptions())):
        assert [recorded.job.params for recorded in rows] == [
            {"request_json": LEFT_OUT, "file_count": "0"},
            {"files": [{"url_paste": LEFT_OUT, "kind": "bed"}]},
        ]


def test_a_line_too_long_to_read_is_one_bad_row(monkeypatch):
    monkeypatch.setattr(job_tables, "MAX_LINE", 1000)
    monkeypatch.setattr(job_tables, "MAX_JSON_LINE", 3000)
    problem, good = read(lines(row(1, params={"text": "x" * 9000}), row(2)))
    assert (problem.line, "longer than" in problem.message, good.job.id) == (1, True, "2")


@pytest.mark.slow
def test_jobs_stored_earlier_lose_their_pasted_content(upload):
    revision = upload()
    params = {"request_json": '{"paste_content": "private"}', "file_count": "0"}
    pasting = job("__DATA_FETCH__", id="1", params=params, untyped_params=True)
    jobs.import_now(revision.site, [RecordedJob(job=pasting), RecordedJob(job=job("__BUILD_LIST__", id="2"))], by="ada")
    trace = traces.request_trace(revision, pasting, by="ada")
    work()
    leave_out(models_at("0013_names_of_rows"))
    for stored in (revision.site.recorded_jobs.get().document.job, fresh(trace).job, fresh(trace).document.job):
        assert stored.params == {"request_json": LEFT_OUT, "file_count": "0"}


def test_another_candidate_is_put_down_to_the_rank_code(imported, page):
    config = """\
tools:
  align:
    rank: |
      from sqlalchemy import text
      app.model.context.execute(text("select count(*) from job"))
      candidate_destinations
destinations:
  first: {runner: slurm}
  second: {runner: slurm}
"""
    site = imported(row(destination="second"), config=config)
    shown = page().context
    (cause,) = shown["causes"]
    assert "query (tpv.yml:" in cause
    site.skip_rules = [shown["view"].trace.gaps[0].rule]
    site.save()
    assert page().context["causes"] == ["Skipped rank code: production ran it (tpv.yml:3)."]
