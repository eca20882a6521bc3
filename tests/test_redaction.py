import pytest

from tests.support import job
from traces.analysis import redaction
from traces.workflows.explaining import explain

SECRET = "s3cr3t-Value"


@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://galaxy:{SECRET}@db/galaxy",
        f'{{"user": "x", "password": "{SECRET}"}}',
        f"connect(host='h', password='{SECRET}')",
        f"dbname=x password={SECRET} host=y",
        f"      API_TOKEN: {SECRET}",
        f"- name: AWS_SECRET_ACCESS_KEY\n  value: {SECRET}",
        f"run --db-password {SECRET} --fast",
        f"https://example.org/?api_key={SECRET}&page=1",
        f"Authorization: Bearer {SECRET}",
        f"os.environ.get('DB_PASS', '{SECRET}')",
        f"settings['token'] = '{SECRET}'",
    ],
)
def test_a_secret_is_known_by_where_it_stands(text):
    hidden = redaction.Redactor([]).text(text)
    assert SECRET not in hidden
    assert hidden.replace(redaction.HIDDEN, SECRET) == text


@pytest.mark.parametrize(
    "text", ["sorted(d, key=lambda d: d.id)", "password: '{db_password}'", "use_token: true", "bypass: 1"]
)
def test_code_and_switches_stay_readable(text):
    assert redaction.Redactor([]).text(text) == text


def test_a_secret_is_hidden_wherever_it_has_travelled(load):
    engine = load(f"""
        tools:
          t:
            context: {{db_pass: {SECRET}, pw: x1}}
            params: {{harmless: "-p {{db_pass}} for {{user.username}}", pin_secret: 987654}}
            rules:
              - if: db_pass and user.email
                execute: print(db_pass, user.email)
        destinations: {{d: {{runner: x}}}}
    """)
    trace = explain(engine, job("t", user={"email": "grace.hopper@example.org", "username": "amazing"}))
    secrets = redaction.config_secrets(engine.config)
    hidden = redaction.Redactor(secrets, redaction.people_in(trace), ["harmless"]).apply(trace)
    for private in (SECRET, "grace", "amazing", "987654", "harmless", "x1"):
        assert private in trace.model_dump_json()
        assert private not in hidden.model_dump_json()
    assert (hidden.outcome, hidden.destination) == ("scheduled", "d")
