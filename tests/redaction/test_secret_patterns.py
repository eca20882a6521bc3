"""What viewers and Markdown do not get: secrets under any spelling of a telling name, and random tokens under any."""

import re

import pytest

from tests.support import CONFIG, work
from traces.documents.decision import Decision
from traces.documents.files import ImportOptions, Upload
from traces.redaction.private import Private
from traces.redaction.redactor import Redactor, for_outsiders
from traces.review import history_wording
from traces.server.configs.actions import revisions

DIGEST = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("API_TOKENS: {}", "plain-words"),
        ("api_keys: {}", "plain-words"),
        ("SIGNINGKEY={}", "plain-words"),
        ("AccountName=lab;AccountKey={};Suffix=core", "plain-words=="),
        ("-e PGPASSWORD={} -v", "abcd&efgh"),
        ("-e PGPASSWORD={} -v", "abcd&ef=gh;ij"),
        ("https://{}@git.example.org/a", "plain-words"),
        ("https://svc:{}@db.example.org:8913/a", "plain-words"),
        ("https://hooks.example.org/services/T01/B02/{}", "Zq8madeUpF6xK2mP9vL4nR7tW"),
        ("OTHER: {}", "u7Kq/2madeUp+Xw9Lr4TnB8vZc1Hs6Jd3Fg5Ym0A"),
        ("OTHER: {}", DIGEST[:32]),
        ("https://ping.example.org/{}", "3f2b8c1e-7a4d-4e9b-b6c2-0d1e5f7a9c3b"),
    ],
)
def test_a_secret_is_hidden_whole_and_nothing_else(text, secret):
    assert for_outsiders(text.format(secret), Private()) == text.format("[hidden]")


@pytest.mark.parametrize(
    "text",
    [
        f"image: quay.io/biocontainers/bwa@sha256:{DIGEST}",
        f"container: mulled-v2-{DIGEST[:40]}:{DIGEST[24:]}-0",
        f"/cvmfs/singularity.galaxyproject.org/all/{DIGEST}",
        f"checksum: {DIGEST}",
        "toolshed.g2.bx.psu.edu/repos/iuc/bwa_mem2/bwa_mem2/2.2.1+galaxy1",
        "SINGULARITYENV_OMP_NUM_THREADS TryNextDestinationOrWait x86_64-conda-linux-gnu-gcc",
        "for name in options.keys(): pass",
        "Rule: tool_provided_resources_eb74c52e-b7da-40b7-b4d2-644782260b5a",
        "user_defined-eb74c52e-b7da-40b7-b4d2-644782260b5a",
    ],
)
def test_images_digests_paths_and_names_stay_readable(text):
    assert for_outsiders(text, Private()) == text


def test_a_secret_never_touches_our_markup(upload, signed_in):
    variables = Upload(name="group_vars/all.yml", text="nginx_basic_auth_exempt: [/static/, /sites/, <main, class=]")
    revisions.upload("lab", [Upload(name="tpv.yml", text=CONFIG), variables], ImportOptions(), by="ada")
    work()
    upload(site="other")
    for slug in ("lab", "other"):
        page = signed_in("viewer").get(f"/sites/{slug}/").text
        assert re.search(r'href="/static/vortexui[.\w]*\.css"', page)
        assert "[hidden]" not in page


def test_a_changed_secret_is_still_a_change():
    sides = [
        Decision(outcome="scheduled", params={"db_password": changed, "api_token": "the-same"})
        for changed in ("old-value", "new-value")
    ]
    before, after = (Redactor(["old-value", "new-value", "the-same"]).apply(side) for side in sides)
    assert after.params == {"db_password": "[hidden]", "api_token": "[hidden]"}
    assert history_wording.details(before, after) == ["Changes `params.db_password`"]


def test_a_changed_setting_shows_both_values_without_their_secrets():
    before = Decision(outcome="scheduled", runner="a", params={"url": "db://u:old-value@one"})
    after = Decision(outcome="scheduled", runner="b", env=[{"name": "TMP", "value": "/tmp"}])
    assert history_wording.details(*Redactor([]).apply([before, after])) == [
        "Sets `env.TMP` to `/tmp`",
        "No longer sets `params.url`, which was `db://u:[hidden]@one`",
        "Changes `runner` from `a` to `b`",
    ]


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("# for Ada King <ak1@example.org>", "# for [person 1] <[person 1]>"),
        ("# for Édith van Loon (evl@example.org)", "# for [person 1] ([person 1])"),
        ("# ada.king@example.org, as Ada King asked", "# [person 1], as [person 2] asked"),
    ],
)
def test_a_hidden_address_is_not_given_away_by_its_owners_name(text, hidden):
    assert for_outsiders(text, Private()) == hidden
