"""What jobs used: importing it, and reviews that heed it."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.repositories import write
from tests.sizing.measured import job_file
from tests.support import fresh, job, work
from traces.documents.job_import import TableOptions
from traces.server.jobs.actions import jobs, usage
from traces.server.models import JobUsage
from traces.sources.jobs.job_rows import RowReader


def runtime_in(cell, separator):
    return RowReader(None, separator).from_cells({"tool_id": "a", "runtime_s": cell}).job.usage.runtime_s


@pytest.mark.parametrize(
    ("cell", "separator", "seconds"),
    [("1 200", ";", 1200), ("1.200,5", ";", 1200.5), ("1,200,000", ",", 1_200_000), ("1.200", ",", 1.2)],
)
def test_a_runtime_is_read_as_spreadsheets_write_it(cell, separator, seconds):
    assert runtime_in(cell, separator) == seconds


@pytest.mark.parametrize(("cell", "separator"), [("1.200", ";"), ("1,200", ",")])
def test_a_runtime_that_could_be_thousands_is_refused(cell, separator):
    with pytest.raises(ValueError, match="could be thousands"):
        runtime_in(cell, separator)


def test_a_review_names_who_would_run_out_and_who_would_be_rescued(tmp_path, command):
    flat = "tools: {a: {cores: 1, mem: %d}, b: {cores: 1, mem: %d}}\ndestinations: {d: {runner: local}}\n"
    write(tmp_path, {"old.yml": flat % (32, 4), "new.yml": flat % (16, 8)})
    peaks_of_a = {"fits": 16, "short": 20, "cache": 32, "never fitted": 40}
    rows = [job("a", id=name, usage={"mem_gb": peak, "runtime_s": 3600}) for name, peak in peaks_of_a.items()]
    rows += [job("b", id="killed", usage={"out_of_memory": True}), job("a", id="granted", usage={"granted_mem_gb": 32})]
    arguments = ["diff", tmp_path / "old.yml", tmp_path / "new.yml", "--jobs", job_file(tmp_path, rows)]
    changed = json.loads(command(*arguments, "--format", "json").out)["jobs"]
    assert [row["id"] for row in changed if row["too_small"]] == ["short", "cache"]
    ran = command(*arguments, "--fail-on", "too-small")
    assert ran.status == 1
    for said in ("2 of 4 measured jobs of a", "1 of them merely equals its limit", "128 → 64 GB-hours", "more: killed"):
        assert said in ran.out
    assert "had enough memory before, and would now lack it" in ran.out  # a third job never had enough
    job_file(tmp_path, [job("a")])
    assert "has a recorded peak" in command(*arguments, "--fail-on", "too-small").err


def imported(site, table, **options):
    upload = jobs.receive(site, "t.csv", SimpleUploadedFile("t", table.encode()), len(table), by="ada")
    jobs.confirm(upload, TableOptions(**options))
    work()
    return fresh(upload)


def test_a_later_import_adds_usage_and_undoing_it_takes_that_back(upload):
    site = upload().site
    imported(site, "id,tool,size_gb,mem,Peak MB\n7,align,3,64,\n")
    assert not JobUsage.objects.exists()  # `mem` may be what it was granted
    imported(site, "id,tool,cpu_s\n7,align,1:00:00\n")
    row = "7\talign\tok\t99\t1\t60.0000000\t4.0000000\t2147483648.0000000\t2026-03-01 10:00:00\n"
    later = imported(site, row, columns=["job-metrics"])
    (measure,) = usage.of_tool(site, "align")
    assert (measure.size_gb, measure.mem_gb, measure.cpu_s, measure.granted_cores) == (3, 2, 3600, 4)
    jobs.undo(later, by="ada")
    assert usage.of_job(site.jobs.get()).mem_gb is None
