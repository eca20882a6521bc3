"""People, secrets, rows and names as they are also written."""

import base64
from datetime import UTC, datetime

import pytest

from tests.redaction.test_private_text import shared_page
from tests.sources.test_table_rows import only, outcome, table
from tests.support import job, work
from traces.redaction import secrets
from traces.redaction.redactor import Redactor
from traces.server import sites
from traces.server.explain.actions import traces


def test_an_address_in_single_quotes_is_not_on_a_link(upload):
    revision = upload(
        "tools:\n  t:\n    params:\n      native: --mail-user='first.last@example.org' -D /home/first.last\n"
        "destinations:\n  d: {runner: local}\n"
    )
    trace = traces.request_trace(revision, job("t"), by="ada")
    work()
    page = shared_page(trace, show=["params.native"])
    assert "--mail-user=" in page
    assert "first.last" not in page


@pytest.mark.parametrize(
    ("text", "expected"),
    [("['ann@x.org','bo@x.org']", "['[person 1]','[person 2]']"), ("'o'neil@x.org'", "'[person 1]'")],
)
def test_quotes_are_no_part_of_an_address(text, expected):
    assert Redactor([], []).text(text) == expected


@pytest.mark.parametrize("secret", ["s3cret-of-lab", "wombatpw"])
@pytest.mark.parametrize("around", ["{}", "{}\n", "g:{}", "gx:{}", "gal:{}@db"])
def test_a_secret_is_hidden_within_a_longer_text_in_base64(secret, around):
    encoded = base64.b64encode(around.format(secret).encode()).decode()
    before, _, after = Redactor([secret]).text(encoded).partition("[hidden]")
    assert len(encoded) - len(before + after) >= len(secret) * 8 // 6 - 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("run --password=ab,cd12 -v", "run --password=[hidden] -v"),
        ("run --token Tr0ub(4dor9 -v", "run --token [hidden] -v"),
        ("{a: --token=abcd12, b: 1}", "{a: --token=[hidden], b: 1}"),
        ("sshpass -p abcd12 ssh -p 2222 host", "sshpass -p [hidden] ssh -p 2222 host"),
        ("mysql -P3306 -pabcd12 galaxy", "mysql -P3306 -p[hidden] galaxy"),
        ("docker login -u gx -p 'ab cd12' host", "docker login -u gx -p '[hidden]' host"),
        ("sbatch -p long; mysql -p galaxy", "sbatch -p long; mysql -p galaxy"),
    ],
)
def test_a_password_on_a_command_line_is_hidden_whole(line, expected):
    assert Redactor(secrets.in_texts([line])).text(line) == expected


@pytest.mark.parametrize("label", ["Total size", "Sum of size", "Ergebnis"])
def test_a_total_under_another_name_is_no_job(label):
    assert outcome(table(f"id,tool,size_gb\n1,total_reads,1\n,{label},1\n")) == ["1", 3]


@pytest.mark.parametrize("cell", ["1,234,567", "1.234.567", "1 234 567", "1'234'567", "1234567,00", "1,234,567.00"])
def test_an_id_that_a_spreadsheet_formatted_is_galaxys_id(cell):
    assert only(f"id;tool\n{cell};a\n").job.id == "1234567"


@pytest.mark.parametrize(
    ("cell", "hour"),
    [("2026-03-02+11:00", 13), ("2026-03-02 +11", 13), ("2026-03-02 10am AEDT", 23), ("2026-03-01 10 pm CET", 21)],
)
def test_a_zone_is_read_after_a_day_or_a_whole_hour(cell, hour):
    assert only(f"tool,time\na,{cell}\n").time == datetime(2026, 3, 1, hour, tzinfo=UTC)


def test_a_site_does_not_answer_to_the_latin_part_of_its_name(db):
    assert sites.named("Galaxy Россия") != sites.named("Galaxy")
    assert sites.named("Université").slug == "universite"
