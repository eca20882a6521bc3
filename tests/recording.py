"""A small site with live code, and fixtures that have the real recorder record it."""

import html
import re

import pytest

from benchmarks.recording import record
from tests.support import fresh, work

CONFIG = """\
global:
  default_inherits: base
  context: {most_at_once: null}
tools:
  base:
    abstract: true
    cores: 1
    mem: cores * 4
    params: {requirements: any, queue: short}
    scheduling: {reject: [offline]}
    rules:
      - id: in_training
        if: user is not None
        execute: |
          import site_db
          is_trainee = user.username in site_db.trainees
          if is_trainee:
              entity.params["requirements"] = entity.params["requirements"] + " or classroom"
      - id: at_once
        if: most_at_once and helpers.concurrent_job_count_for_tool(app, tool) >= most_at_once
        execute: |
          from galaxy.jobs.mapper import JobNotReadyException
          raise JobNotReadyException()
    rank: |
      import site_db
      queued = dict(site_db.queued)
      for destination in candidate_destinations:
          log.info(f"{destination.id} has room for {(100 - queued[destination.id]) // cores}")
      sorted(candidate_destinations, key=lambda destination: queued[destination.id])
  align:
    cores: 4
    rules:
      - {id: huge, if: input_size > 500, fail: Too large.}
  limited:
    context: {most_at_once: 2}
  broken:
    mem: |
      size = 0
      8 / size
  giant: {mem: 9000}
destinations:
  north: {runner: slurm, max_accepted_mem: 64, params: {request: "{cores} cores"}}
  south: {runner: slurm, max_accepted_mem: 64}
  west: {runner: slurm, max_accepted_mem: 64, tags: [far]}
"""
START = {"files": ["tpv.yml"], "live": {"trainees": ["ada"], "queued": {"north": 30, "south": 7, "west": 12}}}


def call(number, tool="align", size=1, user="grace", more=None, **job):
    described = {"id": str(number), "tool": {"id": tool, "version": "1.0"}, "inputs": [{"name": "in", "size_gb": size}]}
    person = {"user": {"id": 7, "email": f"{user}@example.org", "username": user}} if user else {}
    return {"job": described | person | job} | (more or {})


def edit(old, new, text=CONFIG):
    assert old in text
    return text.replace(old, new)


def rewrite(text):
    return {"python": f"open('tpv.yml', 'w').write({text!r})"}


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", response.text)).split())


@pytest.fixture
def galaxy(tmp_path_factory):
    def run(*steps, config=CONFIG, flags=(), **settings):
        folder = tmp_path_factory.mktemp("galaxy")
        (folder / "tpv.yml").write_text(config)
        return record(folder, [START, *steps], *flags, **settings)

    return run


@pytest.fixture
def take_in(db):
    def run(recording, site="lab"):
        from traces.server import sites
        from traces.server.recorder.actions import records
        from traces.sources.jobs.records import read_all

        receipt = records.receive(sites.named(site), read_all(recording.folder))
        assert (receipt.problems, receipt.unknown_configs) == ([], [])
        work()
        return fresh(sites.existing(site))

    return run


@pytest.fixture
def read(signed_in):
    """Gives the words of a page, after the work that it asks for."""

    def run(url, role="admin"):
        client = signed_in(role)
        client.get(url, follow=True)
        work()
        response = client.get(url, follow=True)
        assert response.status_code == 200
        return words(response)

    return run
