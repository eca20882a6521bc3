"""Each row of a table is read as it was meant, or reported by its line."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from traces.documents.base import InputError, Problem
from traces.documents.job_import import TableOptions
from traces.sources.jobs import job_ids
from traces.sources.jobs.job_tables import JobTable
from traces.sources.text import decode


def table(text, **options):
    return JobTable("jobs.csv", io.BytesIO(text if isinstance(text, bytes) else text.encode()), TableOptions(**options))


def outcome(rows):
    """A job's id, or a bad row's line."""
    return [row.line if isinstance(row, Problem) else row.job.id for row in rows]


def only(text, **options):
    (row,) = table(text, **options)
    return row


def test_a_stray_quote_costs_one_row(command, tmp_path):
    config, file = tmp_path / "1.yml", tmp_path / "jobs.csv"
    config.write_text("destinations:\n  local: {runner: local}\n")
    file.write_text('job_id,tool_id,notes\n201,sort1,ok\n203,sort1,"see ticket\n204,sort1,ok\n#206,sort1,ok\n')
    result = command("replay", config, "--jobs", file)
    assert [json.loads(line)["id"] for line in result.out.splitlines()] == ["201", "204", "206"]
    assert (result.status, "jobs.csv:3" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1,a,"see\n2,a,"ok"\n3,a,x', [2, "2", "3"]),
        ('1,a,"see\n2,a,a disk of 5"\n3,a,x', [2, "2", "3"]),
        ('1,a,"see\n2,a,"this\n3,a,x', [2, 3, "3"]),
        ('1,a,"\n2,a,"""', [2, 3]),
        ('"1,a,x\n2,a,x', [2, "2"]),
        ('1,a,x\n2,a,"last', ["1", 3]),
        ('1,a,"two\nlines, with, commas"\n2,,x', ["1", 4]),
    ],
)
def test_a_second_quote_does_not_hide_the_rows_between(rows, expected):
    assert outcome(table(f"id,tool,notes\n{rows}")) == expected


@given(st.lists(st.text('ab ,"#\n;', max_size=12), min_size=1, max_size=6))
def test_notes_that_a_spreadsheet_quoted_lose_no_row(notes):
    file = io.StringIO()
    csv.writer(file).writerows([("id", "tool", "notes"), *((n, "a", note) for n, note in enumerate(notes))])
    assert outcome(table(file.getvalue())) == [str(n) for n in range(len(notes))]


@given(st.lists(st.text('ab "#', max_size=5), min_size=1, max_size=8))
def test_each_line_with_typed_notes_is_a_job_or_a_bad_row(notes):
    rows = outcome(table("id,tool,notes\n" + "".join(f"{n},a,{note}\n" for n, note in enumerate(notes))))
    assert [row - 2 if isinstance(row, int) else int(row) for row in rows] == list(range(len(notes)))


def test_an_id_with_a_hash_is_no_comment():
    assert outcome(table("job_id,tool_id\n4710,sort1\n#4711,sort1\n# checked\n# checked, twice\n")) == [
        "4710",
        "4711",
        5,
    ]


@pytest.mark.parametrize(
    "time",
    [
        "2026-12-01 08:00 AEDT",
        "2026-12-01 08:00 +11:00",
        "2026-12-01 08:00 UTC+11",
        "2026-12-01 8:00 AM GMT+11:00",
        "2026-12-01 08:00 (aedt)",
        "2026-12-01 08:00 Australia/Sydney",
        "Tue Dec  1 08:00:00 AEDT 2026",
        "Tue Dec 01 2026 08:00:00 GMT+1100 (Australian Eastern Daylight Time)",
        "8:00 AEDT 1 Dec 2026",
        "30.11.2026 22:00 CET",
        "2026-11-30 17:30 UTC-3:30",
        "30 Nov 2026 9:00 PM",
        "46356.875",
    ],
)
def test_a_zone_is_neither_dropped_nor_reversed(time):
    assert only(f"tool,time\na,{time}").time == datetime(2026, 11, 30, 21, tzinfo=UTC)


@pytest.mark.parametrize(
    "time",
    [
        "2026-12-01 08:00 IST",
        "2026-12-01 08:00 XYZ",
        "2026-12-01 08:00 CET+5",
        "2026-12-01 08:00 Australia/Atlantis",
        "2026-12-01 08:00 UTC+19",
        "2026-10-25 02:30 Europe/Berlin",
    ],
)
def test_an_unclear_zone_refuses_its_row(time):
    assert "as an offset" in only(f"tool,time\na,{time}").message


@pytest.mark.parametrize(
    "cells", ["2026-11-30;21:00", "30.11.2026;22:00 CET", "46356;0,875", "2026-11-30;2026-11-30 21:00"]
)
def test_a_date_and_a_time_column_are_joined(cells):
    assert only(f"Tool;Date;Time\na;{cells}").time == datetime(2026, 11, 30, 21, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "tool,Time (AEDT)\na,2026-12-01 08:00",
        "tool,create_time_utc\na,2026-11-30 21:00",
        "tool,Date,Time (UTC+11)\na,46357,8:00",
        "tool,time,Time zone\na,2026-12-01 08:00,Australia/Sydney",
        '{"tool_id": "a", "time": "2026-11-30 22:00", "tz": "CET"}',
    ],
)
def test_a_zone_in_the_header_or_a_column_counts(text):
    assert only(text).time == datetime(2026, 11, 30, 21, tzinfo=UTC)


def test_a_size_without_a_unit_is_asked_about():
    for text in ("tool,input_size\na,5242880", '{"tool_id": "a", "input_size": 5242880}'):
        assert "Set the size unit" in only(text).message
        assert only(text, size_unit="bytes").job.size_gb == 5 / 1024
    assert only("tool,Size (MB)\na,512").job.size_gb == only("tool,size\na,512 MiB").job.size_gb == 0.5
    assert "too large" in only("tool,size_gb\na,5242880").message


def test_gxadmins_doubled_spaces_are_single_again():
    row = only(' [{"id":7,"tool_id":"Remove  beginning1","username":"Anonymous  User"}] \n')
    assert (row.job.tool.id, row.job.user) == ("Remove beginning1", None)
    assert only('[{"tool_id":"a b","info":"x  y z"}]').fate.info == "x  y z"


@pytest.mark.parametrize("last", ["Total,,3", ",Total,3", "Grand Total,2,3", "Summe:,a,3", "Total (2 jobs),a,3"])
def test_a_total_is_no_job(last):
    assert outcome(table(f"id,tool,size_gb\n1,sum,1\n2,a,2\n{last}\n")) == ["1", "2", 4]


def test_an_unknown_header_is_no_job():
    text, columns = "Nummer;Werkzeug\n1;a\n2;b\n", ["id", "tool_id"]
    assert outcome(table(text, columns=columns)) == [1, "1", "2"]
    assert outcome(table(f"Bericht\n\n{text}", columns=columns, header=True)) == ["1", "2"]


def test_an_id_that_comes_twice_is_a_bad_row():
    *_, repeat = job_ids.identified(table("id,tool\n1,a\n2,a\n1,b\n"))
    assert (repeat.line, "line 2 has the id 1" in repeat.message) == (4, True)


@pytest.mark.parametrize(
    "text",
    ["tool\n" + "a\n" * 99 + "é\n", "tool\r" + "a\r" * 99 + "é\r", "[\n" + '{"tool": "a"},\n' * 99 + '{"tool": "é"}]'],
    ids=["csv", "returns", "json"],
)
def test_a_byte_that_is_not_utf8_is_reported_with_its_line(text):
    data = b"\xef\xbb\xbf" + text.encode("latin-1")
    for read in (lambda: list(table(data)), lambda: decode("jobs.csv", data)):
        with pytest.raises(InputError, match=r"jobs\.csv:101: .*UTF-8"):
            read()
