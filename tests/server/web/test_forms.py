"""Forms keep what was typed, and carry over nothing that was not meant."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.server.web.test_pages import finished, form_values
from tests.sources.test_pasted_traces import TEXT
from tests.support import CONFIG, job
from traces.documents.base import InputError
from traces.server import sites
from traces.server.explain.actions import traces
from traces.server.models import Revision, Site, StoredTrace

URL = "https://tpv.example.org/tools.yml"
JOB_CONF = f"""\
execution:
  default: tpv
  environments:
    tpv: {{runner: dynamic, type: python, function: map_tool_to_destination, rules_module: tpv.rules, tpv_config_files: ["{URL}"]}}
"""


def file(name, text):
    return SimpleUploadedFile(name, text.encode())


def retry(client, page, fields):
    return finished(client, client.post(f"{page.request['PATH_INFO']}retry/", fields))


def rerun(client, trace, **changes):
    url = f"/sites/lab/explain/?from={trace.pk}"
    return client.post(url, form_values(client.get(url)) | changes, follow=True)


def test_a_mistyped_variable_can_be_fixed_or_taken_back_and_an_old_form_still_works(signed_in):
    client = signed_in()
    first = finished(
        client, client.post("/upload/", {"site": "Lab", "files": file("a.yml.j2", "tools:\n  x: {{ body }}")})
    )
    wrong = retry(client, first, {"keep": "0", "answer-1": "oops"})
    assert 'name="variable:body"' in wrong.text
    assert "Undefined" in retry(client, wrong, {"keep": "0", "variable:body": ""}).text
    assert "Revision 1" in retry(client, wrong, {"keep": "0", "variable:body": "{mem: 4}"}).text
    assert "Revision 2" in retry(client, first, {"keep": "0", "answer-1": "{mem: 8}"}).text


def test_a_wrong_file_for_a_url_can_be_replaced_or_left_out(signed_in, monkeypatch):
    monkeypatch.setenv("VORTEXUI_FETCH_HOSTS", "")
    client = signed_in()
    first = finished(client, client.post("/upload/", {"site": "Lab", "files": file("job_conf.yml", JOB_CONF)}))
    wrong = retry(client, first, {"keep": "0", "answer-1": file("wrong.yml", "tools: [")})
    assert "Another file for" in wrong.text
    assert 'name="answer-1"' in retry(client, wrong, {"keep": "0"}).text
    assert "Revision 1" in retry(client, wrong, {"keep": ["0", "1"], "source-1": file("right.yml", CONFIG)}).text
    names = Revision.objects.get(number=1).files.filter(role="upload").values_list("name", flat=True)
    assert list(names) == ["job_conf.yml", "source-1/right.yml"]


def test_what_was_folded_away_about_one_tool_is_not_carried_to_another(upload, signed_in):
    tool = {"id": "align", "type": "interactive", "resources": {"ram_min": 10}, "uuid": "1234"}
    client, first = signed_in(), traces.request_trace(upload(), job(tool), by="ada")
    rerun(client, first, tool="sort1")
    other = StoredTrace.objects.latest("id")
    assert (other.job.tool.type, other.job.tool.resources, other.job.tool.uuid) == (
        "default",
        job().tool.resources,
        None,
    )
    assert "Tool type" in finished(client, client.get("/sites/lab/config/")).text
    rerun(client, first, tool="sort1", type="expression")
    assert StoredTrace.objects.latest("id").job.tool.type == "expression"
    rerun(client, first, size="3")
    assert StoredTrace.objects.latest("id").job.tool.type == "interactive"


def test_filling_in_an_input_never_changes_the_size_unasked(upload, signed_in):
    client, first = signed_in(), traces.request_trace(upload(), job(size=20), by="ada")
    rerun(client, first, inputs=json.dumps([{"name": "reads"}]))
    assert StoredTrace.objects.latest("id").job.size_gb == 20
    sized = json.dumps([{"name": "reads", "size_gb": 2}])
    assert "add up to 2 GB, not 20" in rerun(client, first, inputs=sized).text
    rerun(client, first, inputs=sized, size="")
    second = StoredTrace.objects.latest("id")
    assert second.job.size_gb == 2
    rerun(client, second, size="6")
    assert [(dataset.name, dataset.size_gb) for dataset in StoredTrace.objects.latest("id").job.inputs] == [
        ("reads", 6)
    ]


def test_paste_reads_both_the_text_and_the_file_or_neither(signed_in):
    client, url = signed_in(), f"/sites/{sites.named('lab').slug}/traces/paste/"
    assert "notes.txt" in client.post(url, {"text": TEXT, "file": file("notes.txt", "nothing")}).text
    assert StoredTrace.objects.count() == 0
    client.post(url, {"text": TEXT, "file": file("trace.txt", TEXT)})
    assert StoredTrace.objects.count() == 2


def test_sites_whose_names_differ_are_different_sites(db):
    names = ["Галактика 1", "Тест 1", "Тест", "C++", "C#", "Café", "Cafe 2", "Café 2", "a.b", "a/b"]
    made = [sites.named(name) for name in names]
    assert [site.name for site in made] == names
    for site in made:
        for spelling in (site.name, site.name.upper(), site.slug, site.slug.upper()):
            assert sites.named(spelling) == sites.existing(spelling) == site
    assert Site.objects.count() == len(names)
    assert sites.named("my-site") == sites.named("My Site")
    with pytest.raises(InputError, match="no site"):
        sites.existing("Проба 1")
