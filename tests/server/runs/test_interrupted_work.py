"""Work that failed through no fault of its input is taken up again."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.recording import call, words
from tests.support import CONFIG, fresh, job, work
from traces.documents.files import ImportOptions, Upload
from traces.engine import limits
from traces.engine.process import ChildKilled
from traces.server import sites, worker
from traces.server.history.actions import following
from traces.server.models import Run
from traces.server.recorder.actions import records
from traces.workflows import importing

TWO_DISPATCHERS = """\
execution:
  default: main
  environments:
    main: {runner: dynamic, type: python, function: map_tool_to_destination, rules_module: tpv.rules,
           tpv_config_files: [main.yml]}
    second: {runner: dynamic, type: python, function: map_tool_to_destination, rules_module: tpv.rules,
             tpv_config_files: [second.yml]}
tools:
  - {id: align, environment: second}
"""


def kill(run):
    raise ChildKilled("ended the engine")


def test_records_are_replayed_after_their_run_was_given_up(galaxy, take_in, monkeypatch):
    with monkeypatch.context() as troubled:
        troubled.setitem(worker.STEPS, ("records", "start"), kill)
        site = take_in(galaxy(call(1)))
    records.schedule()
    work()
    assert site.records.get().exact is None
    Run.objects.update(touched_at=timezone.now() - records.RETRY_AFTER - timedelta(seconds=1))
    records.schedule()
    work()
    assert site.records.get().exact


def test_an_interrupted_commit_is_not_blamed_and_loads_at_the_next_check(signed_in, tmp_path, monkeypatch):
    (tmp_path / "tpv.yml").write_text(CONFIG)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *arguments]
        subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)
    site = sites.named("lab")
    with monkeypatch.context() as troubled:
        troubled.setitem(worker.STEPS, ("commit", "start"), kill)
        following.follow(site, following.Settings(url=str(tmp_path)), by="ada")
        work()
    page = words(signed_in().get("/sites/lab/history/"))
    assert "to be tried again" in page
    assert "does not load" not in page
    following.request_check(fresh(site).branch)
    work()
    assert site.commits.get().has_loaded


def test_a_dispatcher_that_was_too_slow_once_is_loaded_again(monkeypatch):
    texts = {"job_conf.yml": TWO_DISPATCHERS, "main.yml": CONFIG, "second.yml": CONFIG}
    imported = importing.assemble([Upload(name=name, text=text) for name, text in texts.items()], ImportOptions())
    with imported.engine() as engine:
        engine.load()
        with monkeypatch.context() as hurried:
            hurried.setattr(limits, "LOAD_SECONDS", 0)
            assert next(engine.decide([job()])).outcome == "undecided"
        assert next(engine.decide([job()])).outcome == "scheduled"
        assert engine.lacking == {}


@pytest.mark.slow
def test_commands_that_start_together_migrate_once(tmp_path):
    settings = {
        name: value for name, value in os.environ.items() if name not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL")
    }
    command = [sys.executable, "-m", "vortexui", "import-jobs", "--site", "lab", "--list"]
    started = [
        subprocess.Popen(command, env=settings | {"VORTEXUI_DATA": str(tmp_path)}, stderr=subprocess.PIPE, text=True)
        for _ in range(3)
    ]
    assert ["There is no site lab" in process.communicate()[1] for process in started] == [True] * 3
