"""A review shows each effect below the lines that cause it, and the editor each finding beside its line."""

import json

from tests.support import CONFIG, work
from traces.server.reviews.actions import reviews

BEFORE = """\
tools:
  first:
    cores: 1
  gone:
    cores: 8
  second:
    mem: 2
    cores: 1
  third:
    gpus: 1
    cores: 1
destinations:
  local: {runner: local}
"""


def test_each_effect_stands_below_its_own_lines(upload, signed_in):
    after = "# A comment\n" + BEFORE.replace("  gone:\n    cores: 8\n", "").replace("    gpus: 1\n", "")
    review = reviews.request_review(
        upload(BEFORE), upload(after.replace("2\n    cores: 1", "2\n    cores: 3")), by="ada"
    )
    work()
    page = signed_in().get(f"{review.get_absolute_url()}?tab=files")
    ((_, lines),) = page.context["view"].files
    assert {
        (line.kind, line.old if line.kind == "removed" else line.new): [change.key for change in effect["causes"]]
        for line in lines
        for effect in line.effects
    } == {("removed", 5): ["gone"], ("added", 7): ["second"], ("removed", 10): ["third"]}
    assert page.text.count('href="?#group-') == 3


def test_the_editor_gets_the_findings_of_its_file(upload, signed_in):
    text = CONFIG.replace("cores: 4", "cores: no_such_name")
    revision = upload(text)
    margin = json.loads(signed_in().get(f"/revisions/{revision.pk}/edit/?file=tpv.yml").context["margin"])
    (error,) = (note for note in margin if note["type"] == "error")
    assert "no_such_name" in error["text"] and "no_such_name" in text.splitlines()[error["row"]]
