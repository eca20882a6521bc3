"""Counts and sizes read as what they are."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import fresh, work
from traces.documents.groups import Group
from traces.documents.job import Job, Tool
from traces.explain import access_wording
from traces.explain.access import AccessRow, Cell, Matrix
from traces.server.explain.actions import access
from traces.text import wording


def row(name, kind="role", cell="blocked", **tools):
    job = Job(tool=Tool(id="align"))
    return AccessRow(group=Group(name=name, kind=kind), job=job, cells={"d": Cell(tools={cell: 1})}, tools=tools)


def lines_for(*rows):
    ordinary = row("Anyone", "ordinary", "reach", reach=6)
    return access_wording.summary(Matrix(destinations=["d"], tools=6, rows=[ordinary, *rows]))[1][1:]


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ({"blocked": 6}, "no destination"),
        ({"unknown": 6}, "no destination for certain; jobs are undecided"),
        ({"waits": 6}, "no destination now; jobs wait"),
        ({"blocked": 5, "unknown": 1}, "no destination with 5 of 6 tools; 1 tool is undecided"),
        ({"waits": 4, "unknown": 2}, "no destination now; 4 tools wait and 2 tools are undecided"),
    ],
)
def test_access_says_how_many_tools_are_undecided(tools, said):
    assert lines_for(row("Guests", **tools)) == [f"Guests: {said}."]


def test_groups_that_reach_nothing_for_different_reasons_get_a_line_each():
    assert lines_for(row("Guests", blocked=6), row("Pupils", cell="unknown", unknown=6)) == [
        "Guests: no destination.",
        "Pupils: no destination for certain; jobs are undecided.",
    ]


def test_a_matrix_stored_without_counts_claims_no_number():
    assert lines_for(row("Guests", cell="unknown")) == ["Guests: no destination for certain; some jobs are undecided."]


def test_access_counts_each_tool_once(upload):
    revision = upload("""
        tools:
          refused: {rules: [{if: true, fail: Never}]}
          later:
            rules:
              - {if: true, execute: "from galaxy.jobs.mapper import JobNotReadyException as Wait; raise Wait()"}
        destinations:
          one: {runner: x, scheduling: {require: [private]}}
          two: {runner: x, scheduling: {require: [private]}}
    """)
    check = access.request_check(revision, "", 1)
    work()
    matrix = fresh(check).document
    assert matrix.rows[0].tools == {"waits": 1, "blocked": matrix.tools - 1}


def test_the_import_preview_shows_each_size_in_a_unit_that_suits_it(upload, signed_in):
    upload()
    client = signed_in()
    table = b"id,tool,size_bytes\n1,a,10\n2,a,1536\n3,a,5242880\n4,a,2147483648\n"
    url = client.post("/sites/lab/jobs/import/", {"file": SimpleUploadedFile("jobs.csv", table)}).url
    page = client.get(url).text
    for size in ("10 bytes", "1.5 KB", "5 MB", "2 GB"):
        assert re.search(rf">\s*{size}\s*<", page)


def test_titles_keep_gb_unless_the_input_is_tiny():
    assert [wording.size(size) for size in (0, 10 / 1024**3, 0.001, 0.5)] == ["0 GB", "10 bytes", "1.02 MB", "0.5 GB"]
    assert [wording.size(size) for size in (500 / 1024, 0.501)] == ["500 MB", "0.501 GB"]
