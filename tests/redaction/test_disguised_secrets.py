"""Secrets that look like something else, or that a template has changed."""

import pytest

from tests.redaction.test_private_text import shared_page
from tests.support import CONFIG, job, work
from traces.redaction.redactor import Redactor
from traces.server.explain.actions import traces


@pytest.mark.parametrize("written", ['"$abc123"', "$abc123", "$ABC123", "$abcdef"])
def test_a_password_that_starts_with_a_dollar_is_hidden(upload, signed_in, written):
    revision = upload(CONFIG.replace("hunter2-secret", written))
    trace = traces.request_trace(revision, job(), by="ada")
    work()
    source = signed_in("viewer").get(f"{revision.get_absolute_url()}files/tpv.yml").text
    for page in (shared_page(trace), source):
        assert "DB_PASSWORD" in page
        assert written.strip('"') not in page


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("# PGPASSWORD: $abc123", "# PGPASSWORD: [hidden]"),
        ("https://gx:ab/cd+ef@host/path", "https://gx:[hidden]@host/path"),
        ("amqp://gx:/a@b/c@host:5671//vhost", "amqp://gx:[hidden]@host:5671//vhost"),
        ("postgresql+psycopg://gx:123/abc@db/gx", "postgresql+psycopg://gx:[hidden]@db/gx"),
        ("amqp://a:b/c@one/,amqp://d:e/f@two/", "amqp://a:[hidden]@one/,amqp://d:[hidden]@two/"),
    ],
)
def test_a_password_is_found_whole_in_a_text(text, hidden):
    assert Redactor([]).text(text) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "PGPASSWORD: $DB_PASSWORD",
        'PGPASSWORD: "${db_password}"',
        "https://host:8080/users/a@b.org",
        "https://{host}:{port}/users/a@b.org",
        "https://[::1]:8080/users/a@b.org",
        "docker://registry:5000/image@sha256:abc",
    ],
)
def test_references_and_ports_are_not_taken_for_passwords(text):
    assert Redactor([]).text(text) == text


@pytest.mark.parametrize(
    "expression",
    [
        "vault_x | lower",
        "vault_x|upper",
        "vault_x.upper()",
        "vault_x | title",
        "vault_x | lower | b64encode",
        "shouted",
    ],
)
def test_a_secret_is_hidden_in_the_case_that_a_template_gave_it(command, tmp_path, expression):
    variables = "vault_x: miXed9cAse-valUe\n"
    if expression == "shouted":
        variables += "shouted: '{{ vault_x | upper }}'\n"
    for side, tool in (("before", "{}"), ("after", f"{{env: {{A: 'login gx {{{{ {expression} }}}}'}}}}")):
        (tmp_path / side / "group_vars").mkdir(parents=True)
        (tmp_path / side / "group_vars/all.yml").write_text(variables)
        (tmp_path / side / "tpv.yml.j2").write_text(f"tools:\n  t: {tool}\ndestinations:\n  d: {{runner: local}}\n")
    comment = command("diff", tmp_path / "before", tmp_path / "after", "--format", "markdown").out
    assert "login gx [hidden]" in comment
    assert "9case" not in comment.lower()


def test_a_secret_is_hidden_whole_though_it_starts_with_another():
    assert Redactor(["galaxy", "galaxy-9tail"]).text("login galaxy-9tail") == "login [hidden]"
