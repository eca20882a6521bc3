"""Advice works when followed: Apply makes a draft whose patch is small, and never edits a URL's file."""

import html
import re

import pytest

from tests.support import job, work
from traces.config import repairs
from traces.documents.base import InputError, Location
from traces.documents.decision import Edit
from traces.documents.files import ConfigFile, Upload
from traces.documents.findings import Repair
from traces.server.configs.actions import drafts
from traces.server.explain.actions import traces
from traces.server.models import Revision
from traces.workflows import explaining

BLOCK = """\
tools:
  align:
    mem: 64  # measured
    scheduling:
      require:
      - gpu
    rules:
      - id: campus
        if: true
        scheduling:
          require: [campus]

destinations:
  small:
    runner: slurm
    max_accepted_mem: 32  # of a node
    scheduling:
      accept: [gpu, campus]
  cloud:
    runner: slurm
    scheduling:
      accept: [gpu]
  campus:
    runner: slurm
    scheduling:
      accept: ["campus"]
  guarded:
    runner: slurm
    scheduling:
      accept: [campus]
      require:
        - staff
      reject: [gpu]
"""
FLOW = """\
tools:
  'align': {mem: 64, scheduling: {require: [gpu]}}  # measured
destinations:
  small: {runner: slurm, max_accepted_mem: 32, scheduling: {accept: [gpu]}}
  "cloud": {runner: "slurm"}
  guarded:
    scheduling: {require: [staff], reject: [gpu]}
    runner: slurm
"""


def repaired(engine, repair, *, urls=()):
    files = [
        file.model_copy(update={"upload": file.name, "url": "https://x.example/db" if file.name in urls else None})
        for file in engine.files
    ]
    uploads = [Upload(name=file.name, text=file.text) for file in files]
    texts = repairs.Repairer(engine.config, files, uploads).texts(repair)
    return [texts.get(file.name, file.text) for file in files]


def config_suggestions(engine):
    verdicts = explaining.explain(engine, job()).destinations
    offered = [(verdict.id, repairs.for_suggestion(way)) for verdict in verdicts for way in verdict.suggestions]
    return [(destination, repair) for destination, repair in offered if repair]


@pytest.mark.parametrize("text", [BLOCK, FLOW, BLOCK.replace("\n", "\r\n")], ids=["block", "flow", "crlf"])
def test_every_suggestion_places_the_job_once_it_is_applied(load, text):
    engine = load(text)
    offered = config_suggestions(engine)
    assert len(offered) >= 5
    for destination, repair in offered:
        (edited,) = repaired(engine, repair)
        assert destination in load(edited).trace(job()).candidates, edited
        assert "# measured" in edited
        assert edited.count("\r") in (0, edited.count("\n"))
        assert len(set(edited.splitlines()) ^ set(text.splitlines())) <= 6


def test_what_a_urls_file_says_is_overridden_in_the_sites_own(load):
    shared, own = BLOCK.split("destinations:")[0], "destinations:" + BLOCK.split("destinations:")[1]
    engine = load(shared, own)
    edits = [
        Edit(kind="tools", key="align", field="max_mem", value=32),
        Edit(kind="tools", key="align", field="tags.gpu", value="prefer"),
    ]
    texts = repaired(engine, Repair(edits=edits), urls=["1.yml"])
    assert texts[0] == shared
    assert load(*texts).trace(job()).candidates == ["small", "campus"]
    with pytest.raises(InputError, match="not a file of this site's own"):
        repaired(engine, Repair(file="1.yml", line=3, old="64", new="8"), urls=["1.yml"])
    with pytest.raises(InputError, match="Add a file of your own after it"):
        repaired(load(own, shared), Repair(edits=edits), urls=["2.yml"])


def test_a_template_is_edited_on_its_own_line_unless_a_loop_made_it(load):
    template = "{# sizes #}\ntools:\n  a: {mem: 1}\n{% for name in names %}\n  {{ name }}: {mem: 2}\n{% endfor %}\n"
    rendered = "tools:\n  a: {mem: 1}\n  b: {mem: 2}\n  c: {mem: 2}\n"
    files = [ConfigFile(name="1.yml", text=rendered, upload="1.yml.j2", template_lines=[2, 3, 5, 5])]

    def with_more_memory(key):
        repairer = repairs.Repairer(load(rendered).config, files, [Upload(name="1.yml.j2", text=template)])
        return repairer.texts(Repair(edits=[Edit(kind="tools", key=key, field="mem", value=9)]))

    assert with_more_memory("a") == {"1.yml.j2": template.replace("mem: 1", "mem: 9")}
    with pytest.raises(InputError, match="loop"):
        with_more_memory("b")


@pytest.mark.parametrize(
    ("text", "repair", "why"),
    [
        (
            "tools:\n  a: {scheduling: {reject: [x]}}\n  b: {inherits: a}\n",
            Repair(edits=[Edit(kind="tools", key="b", field="tags.x")]),
            "b inherits tags.x",
        ),
        (
            "tools:\n  a:\n    rules:\n    - {id: r, if: true}\n  b:\n    inherits: a\n    rules:\n    - {id: r, if: true}",
            Repair(file="1.yml", line=8, takes_out_rule=True),
            "bring back an earlier one",
        ),
        ("tools:\n  a: {mem: 1}\n", Repair(file="1.yml", line=2, old="cores", new="gpus"), "does not hold cores"),
        (
            "tools:\n  a: &a\n    mem: 1\n  b:\n    <<: *a\n",
            Repair(edits=[Edit(kind="tools", key="b", field="mem", value=2)]),
            "by hand and set `mem`",
        ),
    ],
)
def test_an_edit_that_would_not_do_what_it_says_is_refused(load, text, repair, why):
    with pytest.raises(InputError, match=why):
        repaired(load(text), repair)


def forms_on(page):
    fields = re.findall(r'name="repair" value="([^"]*)">\s*<input type="hidden" name="message" value="([^"]*)"', page)
    return [{"repair": html.unescape(repair), "message": html.unescape(message)} for repair, message in fields]


def test_apply_on_a_trace_makes_a_draft_and_only_editors_are_offered_it(upload, signed_in):
    revision = upload(BLOCK)
    trace = traces.request_trace(revision, job(), by="ada")
    work()
    assert not forms_on(signed_in("viewer").get(trace.get_absolute_url()).text)
    client = signed_in("editor")
    form = next(form for form in forms_on(client.get(trace.get_absolute_url()).text) if "64" in form["message"])
    client.post(f"{revision.get_absolute_url()}apply/", form)
    work()
    draft = Revision.objects.get(draft=True)
    assert draft.message == "On small, set max_accepted_mem to 64"
    assert "+    max_accepted_mem: 64  # of a node\n" in drafts.patch(draft)
    assert "did not say what" in client.post(f"{revision.get_absolute_url()}apply/", follow=True).text


MISTAKES = """\
global: {default_inherits: base}
tools:
  base:
    cores: 1
  align:
    coers: 2
    mem: 4
    scheduling: {prefer: [fsat]}
destinations:
  small:
    runner: slurm
    mem: 16
    scheduling: {accept: [fast]}
"""


def test_each_repair_fixes_its_finding_and_brings_no_other(upload, signed_in):
    revision, client = upload(MISTAKES), signed_in("editor")
    page = f"{revision.get_absolute_url()}findings/"
    found = len(client.get(page).context["page"])
    forms = forms_on(client.get(page).text)
    assert len(forms) == 4
    for form in forms:
        client.post(f"{revision.get_absolute_url()}apply/", form)
        work()
        draft = Revision.objects.latest("pk")
        assert len(client.get(f"{draft.get_absolute_url()}findings/").context["page"]) == found - 1, form


def test_an_entry_whose_only_rule_is_taken_out_still_loads(load):
    text = "tools:\n  a:\n    rules:\n      - if: true\n        fail: No.\ndestinations:\n  d: {runner: x}\n"
    (edited,) = repaired(load(text), Repair(file="1.yml", line=4, takes_out_rule=True))
    assert load(edited).trace(job("a")).outcome == "scheduled"


def test_a_line_that_is_to_be_deleted_twice_takes_no_other_with_it(load):
    text = "tools:\n  a:\n    cores: 1\n    mem: 4\n"
    twice = [Location(file="1.yml", line=3)] * 2
    assert repaired(load(text), Repair(deletes=twice)) == ["tools:\n  a:\n    mem: 4\n"]
