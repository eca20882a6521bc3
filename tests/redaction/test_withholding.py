"""A link or a download shows the names of env, params, context and variables, and few of their values."""

import html
import re

import pytest
from django.test import Client

from tests.recording import call, edit
from tests.sources.test_pasted_traces import TEXT
from tests.support import fresh, job, work
from traces.documents.files import ImportOptions, Upload
from traces.server.configs.actions import revisions
from traces.server.explain.actions import traces
from traces.server.models import Share, StoredTrace
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares

CONFIG = """\
tools:
  align:
    cores: 4
    context: {queue: qzqueue, limits: {most: 12, owner: qz owner}}
    env:
      - {name: NOTIFY, value: qz-notify}
      - {name: HEAP, value: "-Xmx{cores}G"}
      - execute: source /qz/activate
    rules:
      - id: chatty
        if: print(queue) or queue
        params:
          # old: qz-retired
          note: |
            qz first line
            qz second line
          flow: "qz flow"
      - if: "'{{ partner }}' and False"
      - if: true
        execute: entity.params['seat'] = 'qzseat'
destinations:
  d:
    runner: slurm
    params: {request: "--ntasks={cores} --partition={queue}", retries: 31337, exclusive: true}
"""


def upload_template(text):
    files = [Upload(name="tpv.yml.j2", text=text), Upload(name="group_vars/all.yml", text="partner: qz.partner.org")]
    made = revisions.upload("lab", files, ImportOptions(), by="ada")
    work()
    return fresh(made)


def text_of(response):
    assert response.status_code == 200
    return html.unescape(re.sub("<[^>]*>", "", response.text))


def link_to(subject):
    return text_of(Client().get(shares.share(fresh(subject), by="ada").get_absolute_url()))


@pytest.fixture
def trace(db):
    made = traces.request_trace(upload_template(CONFIG), job(), by="ada")
    work()
    return made


def test_a_link_and_a_download_show_names_numbers_and_resources_only(trace, signed_in):
    assert "qz-notify" in signed_in().get(trace.get_absolute_url()).text
    downloads = [signed_in().get(f"/traces/{trace.pk}/download.{form}").text for form in ("md", "html")]
    for page in (link_to(trace), *downloads):
        assert re.findall(".{0,40}qz.{0,20}", page) == []
        for shown in ("NOTIFY", "-Xmx4G", "--ntasks=4 --partition=[hidden]", "31337"):
            assert shown in page


def test_a_value_that_equals_tpvs_version_does_not_hide_that_version(trace):
    version = fresh(trace).document.tpv_version
    revision = upload_template(CONFIG.replace("qzqueue", version))
    other = traces.request_trace(revision, job(), by="ada")
    work()
    assert f"TPV {version}" in link_to(other)


def test_the_sharer_ticks_what_else_to_show_and_a_viewer_cannot(trace, signed_in):
    url = f"/traces/{trace.pk}/share/"
    preview = signed_in().get(url).text
    assert {"env.NOTIFY", "context.queue", "variables.partner"} <= set(
        re.findall('name="show"\\s+value="(.+?)"', preview)
    )
    signed_in().post(url, {"days": 1, "create": 1, "show": ["env.NOTIFY", "context.queue"]})
    page = text_of(Client().get(Share.objects.get().get_absolute_url()))
    assert set(re.findall(r"qz[\w-]*", page)) == {"qz-notify", "qzqueue"}
    assert "--partition=qzqueue" in page
    assert "qz" not in signed_in("viewer").get(f"/traces/{trace.pk}/download.md?show=env.NOTIFY").text


def test_a_shared_review_withholds_both_sides_of_its_diffs(db):
    sides = upload_template(CONFIG), upload_template(CONFIG.replace("qz", "qy").replace("31337", "31338"))
    review = reviews.request_review(*sides, by="ada")
    work()
    page = link_to(review)
    assert re.findall(".{0,40}q[yz].{0,20}", page) == []
    for shown in ("env.NOTIFY", "{name: NOTIFY, value: [hidden]}", "retries: 31338"):
        assert shown in page


def test_a_shared_review_withholds_the_settings_of_handlers_and_the_dynamic_runner(db):
    conf = """\
runners: {slurm: {load: slurm}}
dynamic: {door: qzseats}
handling:
  processes:
    handler0:
      environment: {LICENCE: qzseat}
execution:
  default: tpv
  environments:
    tpv: {runner: dynamic, function: map_tool_to_destination, rules_module: tpv.rules, tpv_config_files: [tpv.yml]}
"""
    rules = Upload(name="tpv.yml", text="destinations: {d: {runner: slurm}}")
    sides = [
        revisions.upload("lab", [Upload(name="job_conf.yml", text=text), rules], ImportOptions(), by="ada")
        for text in (conf, conf.replace("qz", "qy"))
    ]
    work()
    review = reviews.request_review(*map(fresh, sides), by="ada")
    work()
    page = link_to(review)
    assert ("env.LICENCE" in page, re.findall(".{0,40}q[yz]seat", page)) == (True, [])


def test_a_link_to_a_pasted_trace_withholds_its_params(upload):
    (pasted,) = traces.paste(upload().site, TEXT, by="ada")
    texts = [value for value in pasted.document.params.values() if isinstance(value, str) and not value.isdecimal()]
    page = link_to(pasted)
    assert texts
    assert [text for text in texts if text in page] == []


def test_a_name_in_a_recorded_exception_is_hidden(galaxy, take_in, read):
    config = edit("      size = 0\n", "      import site_db\n      size = {}[site_db.trainees[0]]\n")
    take_in(galaxy({"live": {"trainees": ["lovelace"]}}, call(1, "broken"), config=config))
    assert "lovelace" in read("/sites/lab/jobs/?q=1")
    page = link_to(StoredTrace.objects.get())
    assert "KeyError" in page
    assert "lovelace" not in page
