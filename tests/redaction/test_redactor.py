import pytest

from tests.support import job
from traces.redaction import redactor, secrets
from traces.redaction.named_people import people_named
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
        f"DBPASS={SECRET}",
        f"accessKey: {SECRET}",
        f"https://galaxy.example.org/api?key={SECRET}",
        f"curl -u svc:{SECRET} x",
        f"get(url, auth=('svc', '{SECRET}'))",
        f"settings['token'] = '{SECRET}'",
    ],
)
def test_a_secret_is_known_by_where_it_stands(text):
    hidden = redactor.Redactor([]).text(text)
    assert SECRET not in hidden
    assert hidden.replace(redactor.HIDDEN, SECRET) == text


@pytest.mark.parametrize(
    "text",
    [
        "sorted(d, key=lambda d: d.id)",
        "password: '{db_password}'",
        "use_token: true",
        "bypass: 1",
        "max_tokens: 4096",
        "f(sort_key=lambda d: 1)",
    ],
)
def test_code_and_switches_stay_readable(text):
    assert redactor.Redactor([]).text(text) == text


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
    known = secrets.in_config(engine.config)
    hidden = redactor.Redactor(known, redactor.people_in(trace), ["harmless"]).apply(trace)
    for private in (SECRET, "grace", "amazing", "987654", "harmless", "x1"):
        assert private in trace.model_dump_json()
        assert private not in hidden.model_dump_json()
    assert (hidden.outcome, hidden.destination) == ("scheduled", "d")


def test_ids_that_look_telling_and_common_passwords_do_not_garble_a_trace(load):
    engine = load("""
        tools:
          t:
            rank: helpers.weighted_random_sampling(candidate_destinations)
            params: {db: "postgresql://galaxy:galaxy@db/x"}
            rules: [{if: "user and user.username in ['alice']"}]
        destinations: {pulsar-auth: {runner: x}, token-ring: {runner: x}}
    """)
    trace = explain(engine, job("t/1.0+galaxy1"))
    known = {*secrets.in_config(engine.config), *secrets.in_data(trace)}
    hidden = redactor.Redactor(known, people_named(engine.config)).apply(trace)
    assert (hidden.odds, hidden.job.tool.id) == (trace.odds, "t/1.0+galaxy1")
    assert ":galaxy@" not in hidden.model_dump_json()
    assert "alice" not in hidden.model_dump_json()
