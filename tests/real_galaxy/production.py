"""A Galaxy as sites run it: two handlers, watched rules, both kinds of dispatcher, and every kind of limit."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from benchmarks.server import Server, eventually
from tests.real_galaxy import configuration, preparation, server
from tests.real_galaxy.api import Api, Person, Visitor

# The module that each handler reloads first. Galaxy goes through a set of them, and may stop with an error after one.
HANDLERS = {"handler1": "vortexui_recorder", "handler2": "tpv.rules"}
_DEFAULTS = """\
global: {default_inherits: default}
tools:
  default:
    abstract: true
    cores: 1
    mem: 2
    env:
      - {name: GALAXY_MEMORY_MB, value: "{int(mem * 1024)}"}
      - execute: "galaxy-set-metadata() {{ true; }}"
    params: {use_metadata_binary: true, native_specification: "--mem={mem}"}
destinations:
  open: {runner: local}
  mine: {runner: local, scheduling: {require: [mine]}}
  shared: {runner: local, tags: [pool], scheduling: {require: [shared]}}
"""
_TOOLS = """\
tools:
  lookup:
    rules:
      - {if: "True", execute: "app.queue_worker.send_control_task('reload_job_rules')"}
  hungry:
    mem: 4 * int((job.destination_params or {}).get("scale", 1))
    params: {scale: "{3 * int((job.destination_params or {}).get('scale', 1))}"}
    resubmit:
      more_time: {condition: walltime_reached, destination: tpv_dispatcher}
      more_memory: {condition: memory_limit_reached and attempt <= 2, destination: tpv_dispatcher}
users:
  mia@example.org: {scheduling: {require: [mine]}}
  s(am|ue)@example.org: {scheduling: {require: [shared]}}
"""
_LIMITS = [
    {"type": "registered_user_concurrent_jobs", "value": 2},
    {"type": "anonymous_user_concurrent_jobs", "value": 1},
    {"type": "environment_user_concurrent_jobs", "id": "mine", "value": 1},
    {"type": "environment_total_concurrent_jobs", "tag": "pool", "value": 1},
    {"type": "total_walltime", "window": 30, "value": "00:00:01"},
]
_LONG = {"seconds": 900}


@dataclass
class Observed:
    database: str
    jobs: dict[str, int] = field(default_factory=dict)  # each job's id, by what it tests
    waiting_page: str = ""
    held_pages: dict[str, str] = field(default_factory=dict)  # of the jobs that were held, while they were
    logs: str = ""


def _write_job_conf(work: Path) -> Path:
    (work / "tpv").mkdir()
    files = {work / "tpv/defaults.yml": _DEFAULTS, work / "tpv/tools.yml": _TOOLS}
    for file, text in files.items():
        file.write_text(text)
    named = {"tpv_config_files": [str(file) for file in files]}
    environments = {
        "tpv_dispatcher": configuration.DISPATCHER | named,
        "short_form": {"runner": "dynamic_tpv", **named},
        "shared": {"runner": "local", "tags": ["pool"]},  # Galaxy counts a tag's jobs on the job_conf's environments
    }
    job_conf = {
        "runners": {"local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 8}},
        "dynamic": {"rules_module": "vortexui_recorder"},
        "handling": {"assign": ["db-preassign"], "default": "handler1", "ready_window_size": 2},
        "execution": {"default": "tpv_dispatcher", "environments": environments},
        "limits": _LIMITS,
        "tools": [{"id": "limited", "handler": "handler2", "environment": "short_form"}],
    }
    job_conf["handling"]["processes"] = {name: {} for name in HANDLERS}
    (work / "production.yml").write_text(yaml.safe_dump(job_conf))
    return work / "production.yml"


def run(stack: ExitStack, vortex: Server, site: str, venv: Path) -> Observed:
    """The stack keeps the database running."""
    work, database, variables = stack.enter_context(preparation.prepared(vortex, site))
    observed = Observed(database)
    settings = {"job_config_file": str(_write_job_conf(work)), "watch_job_rules": "polling"}
    with ExitStack() as processes:
        root = processes.enter_context(server.running(work, venv, database, variables, **settings))
        for name, module in HANDLERS.items():
            processes.enter_context(server.handler(work, venv, name, variables | _hash_seed_for(module)))
        admin = Person(root, "admin")

        def note(jobs: dict[str, str]) -> dict[str, str]:
            for label, job in jobs.items():
                observed.jobs[label] = admin("GET", f"configuration/decode/{job}")["decoded_id"]
            return jobs

        admin.wait_for(note(_on_each_handler(root, "before")).values())
        _reload_rules(work, admin)
        admin.wait_for(note(_on_each_handler(root, "after") | _to_their_ends(root)).values())
        running, held = _up_to_the_limits(root, admin)
        note(held)
        _watch_the_wait(observed, preparation.reader(vortex), site, list(held))
        for job in [*held.values(), *running]:
            admin("DELETE", f"jobs/{job}")
        preparation.wait_until_all_have_ended(vortex, site)
    observed.logs = "".join((work / f"{name}.log").read_text() for name in HANDLERS)
    return observed


def _on_each_handler(root: Api, when: str) -> dict[str, str]:
    return {f"{tool} {when} the reload": Person(root, f"{when}{tool}").run(tool) for tool in ("plain", "limited")}


def _reload_rules(work: Path, admin: Person) -> None:
    """The job's rule sends the control task that `watch_job_rules` is there to send."""
    admin.wait_for([admin.run("lookup")])
    for name, module in HANDLERS.items():
        log = work / f"{name}.log"
        eventually(lambda log=log, module=module: f"Reloading job rules module: {module}" in log.read_text(), 60, 0.5)


def _hash_seed_for(first: str) -> dict[str, str]:
    code = "names = {'galaxy.jobs.rules'}; names.add('vortexui_recorder'); names.add('tpv.rules'); print(*names)"
    for seed in range(1, 100):
        variables = {"PYTHONHASHSEED": str(seed)}
        order = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables, text=True)
        if order.startswith(first):
            return variables
    raise RuntimeError(f"No hash seed puts {first} first.")


def _to_their_ends(root: Api) -> dict[str, str]:
    walter = Person(root, "walter")
    jobs = {
        "resubmitted, then ok": Person(root, "hilda").run("hungry", {"needs_mb": 10000}),
        "out of memory": Person(root, "hugo").run("hungry", {"needs_mb": 99000}),
        "ran for a while": walter.run("plain", {"seconds": 2}),
    }
    walter.wait_for([jobs["ran for a while"]])
    return jobs | {"over the walltime": walter.run("plain")}


def _up_to_the_limits(root: Api, admin: Person) -> tuple[list[str], dict[str, str]]:
    """Gives the jobs that use up the limits, and those that then wait."""
    rita, mia, sam, sue = (Person(root, name) for name in ("rita", "mia", "sam", "sue"))
    visitor = Visitor(root)
    running = [rita.run("limited", _LONG), *(user.run("plain", _LONG) for user in (rita, mia, sam, visitor))]
    for job in running:
        eventually(lambda job=job: admin("GET", f"jobs/{job}")["state"] == "running", pause=0.5)
    waiting = {"user": rita, "anonymous": visitor, "user on a destination": mia, "tag": sue}
    held = {label: user.run("plain") for label, user in waiting.items()}
    return [*(rita.run("plain") for _ in range(4)), *running], held


def _watch_the_wait(observed: Observed, read: Callable[[str], str], site: str, labels: list[str]) -> None:
    def when_all_are_counted() -> str | None:
        page = read(f"/sites/{site}/waiting/")
        return page if re.search(r"\b8 jobs are waiting", page) else None

    observed.waiting_page = eventually(when_all_are_counted, pause=1)
    observed.held_pages = {label: read(f"/sites/{site}/jobs/?q={observed.jobs[label]}") for label in labels}
