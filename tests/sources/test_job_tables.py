import io
import json
from datetime import UTC, datetime

import pytest

from traces.documents.base import InputError, Problem
from traces.documents.job_import import TableOptions
from traces.sources.jobs.job_tables import JobTable

ROW = {
    "job_id": 7,
    "tool_id": "align",
    "email": "a@example.org",
    "size_gb": 2.5,
    "create_time": "2026-03-14 09:30",
    "destination": "small",
}
CSV = f"{','.join(ROW)}\n{','.join(map(str, ROW.values()))}\n"


def read(text, **options):
    return list(JobTable("jobs", io.BytesIO(text.encode()), TableOptions(**options)))


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("align", "\ufeffali\u200bgn"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ";").replace("2.5", "2,5").replace("2026-03-14", "14.03.2026"),
        "Jobs by tool, March\n\n" + CSV.replace("\n", "\n,,,,,\n\n"),
        CSV.replace("job_id,tool_id", "Job ID, Tool ID").replace("2.5", "2560 MB").replace("2026-03-14", "14 Mar 2026"),
        CSV.replace(",", " | ").replace("\n", "\n----+----\n", 1) + "(1 row)\n",
        json.dumps([ROW], indent=2),
        "\ufeff" + json.dumps([ROW]),
        f"   job\n-------\n {json.dumps(ROW)}\n(1 row)\n",
    ],
)
def test_a_table_means_the_same_however_it_was_saved(text):
    (row,) = read(text)
    assert (row.job.id, row.job.tool.id, row.job.user.email, row.job.size_gb) == ("7", "align", "a@example.org", 2.5)
    assert (row.time, row.destination) == (datetime(2026, 3, 14, 9, 30, tzinfo=UTC), "small")
    assert row.job.unknown == ["roles", "preferences", "params", "history_tags", "tool_type"]


def test_bad_rows_are_reported_by_line_and_good_ones_kept():
    rows = read('tool,size_gb,time\na,1,\n,2,\nb,lots,\nc,"1,234",\nd,1,01/02/2026\ne,1\nf,3,\n')
    assert [row.job.tool.id for row in rows if not isinstance(row, Problem)] == ["a", "f"]
    problems = {row.line: row.message for row in rows if isinstance(row, Problem)}
    for line, cause in {3: "no tool id", 4: "not a number", 5: "thousands", 6: "day first", 7: "2 cells"}.items():
        assert cause in problems[line]


def test_json_lines_go_on_after_a_bad_one():
    first, second, third = read('{"tool": \n{"tool": {"id": "a"}, "input": []}\n{"tool": {"id": "b"}}\n')
    assert (first.line, second.line, third.job.tool.id) == (1, 2, "b")
    assert "input: no such field" in second.message


def test_the_date_order_can_be_given():
    assert read("tool,time\na,01/02/2026", date_order="day-first")[0].time.month == 2
    assert read("tool,time\na,01/02/2026", date_order="month-first")[0].time.month == 1


def test_gxadmin_output_without_a_header_needs_its_querys_name():
    text = "7\t2026-03-14 09:30:00\talign\tok\tada\n"
    with pytest.raises(InputError, match="recent-jobs"):
        read(text)
    (row,) = read(text, columns=["recent-jobs"])
    assert (row.job.tool.id, row.job.user.username, row.job.unknown[0]) == ("align", "ada", "user")


def test_an_empty_size_is_unknown_and_not_zero():
    empty, zero = read("tool,size\na,\nb,0")
    assert ("inputs" in empty.job.unknown, "inputs" in zero.job.unknown) == (True, False)
