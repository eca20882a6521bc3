"""A review lists what changes in a job_conf apart from routing."""

import pytest

from tests.repositories import write
from traces.documents.files import ConfigFile
from traces.documents.routing import Routing
from traces.review import settings_diff
from traces.review.review_wording import change_sentence
from traces.server.configs.actions import contents
from traces.server.models import Blob
from traces.sources.config import job_conf

YAML = """\
runners:
  local: {load: "jobs:Local", workers: 4}
handling:
  assign: [db-skip-locked]
  processes:
    first: {tags: [quick]}
execution:
  environments:
    tpv: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}
tools:
  - {id: upload1, handler: quick}
limits:
  - type: destination_user_concurrent_jobs
    id: sessions
    value: 20
"""
XML = """\
<job_conf>
  <plugins><plugin id="local" type="runner" load="jobs:Local" workers="4"/></plugins>
  <handlers assign_with="db-skip-locked"><handler id="first" tags="quick"/></handlers>
  <destinations>
    <destination id="tpv" runner="dynamic_tpv"><param id="tpv_config_files">tpv.yml</param></destination>
  </destinations>
  <tools><tool id="upload1" handler="quick"/></tools>
  <limits><limit type="destination_user_concurrent_jobs" id="sessions">20</limit></limits>
</job_conf>
"""


def changes(*texts):
    return list(settings_diff.changes(*(job_conf.read("job_conf", text).job_conf for text in texts)))


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "said"),
    [
        (YAML, "value: 20", "value: 1", 15, "limit `destination_user_concurrent_jobs sessions` changes `value`"),
        (YAML, "limits:", "limits:\n  - {type: walltime, value: '1:00:00'}", 13, "is added, and sets `value`"),
        (YAML, "[quick]", "[slow]", 6, "handler `first` changes `tags`"),
        (YAML, "    first: {tags: [quick]}\n", "", 6, "handler `first` is removed"),
        (YAML, "db-skip-locked", "db-preassign", 4, "section `handling` changes `assign`"),
        (YAML, "handler: quick", "handler: first", 11, "handling of `upload1` changes `handler`"),
        (YAML, "workers: 4", "workers: 1", 2, "runner `local` changes `params.workers`"),
        (XML, ">20<", ">1<", 8, "changes `value` from `20` to `1`"),
        (XML, 'tags="quick"', 'tags="slow"', 3, "handler `first` changes `tags`"),
    ],
)
def test_each_change_is_listed_with_its_line(text, old, new, line, said):
    (change,) = changes(text, text.replace(old, new))
    assert (change.line, said in change_sentence(change)) == (line, True)


def test_the_same_settings_in_xml_and_yaml_are_no_change():
    assert changes(XML, YAML) == []


def test_the_review_does_not_call_the_two_sides_the_same(tmp_path, command):
    for side, conf in (("a", YAML), ("b", YAML.replace("value: 20", "value: 1"))):
        write(tmp_path / side, {"job_conf.yml": conf, "tpv.yml": "destinations: {local: {runner: local}}"})
    result = command("diff", tmp_path / "a", tmp_path / "b", "--fail-on", "untried")
    assert (result.status, "job_conf.yml:15" in result.out, "config is the same" in result.out) == (1, True, False)


def test_a_job_conf_that_an_earlier_release_stored_has_its_limits(db):
    conf = job_conf.read("job_conf.yml", YAML).job_conf
    source = ConfigFile(name="job_conf.yml", text=YAML)
    stored = Routing(job_conf=conf.model_copy(update={"settings": None}), source=source, dispatcher="tpv")
    assert contents._routing(Blob.store_document(stored)).job_conf.settings == conf.settings


def test_a_runner_s_changed_password_stays_out_of_the_comment(tmp_path, command):
    for side, password in (("a", "hunter2hunter2"), ("b", "swordfish99")):
        conf = YAML.replace(
            "workers: 4", f"amqp_url: 'pyamqp://galaxy:{password}@mq.example.org//', secret: {password}x"
        )
        write(tmp_path / side, {"job_conf.yml": conf, "tpv.yml": "destinations: {local: {runner: local}}"})
    comment = command("diff", tmp_path / "a", tmp_path / "b", "--format", "markdown").out
    assert ("amqp_url" in comment, "hunter2" in comment, "swordfish" in comment) == (True, False, False)
