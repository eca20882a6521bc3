"""Calls the real TPV and the real recorder as Galaxy's handler does, with the stand-ins for Galaxy's objects.

It runs in the folder of a config, takes steps as lines of JSON, and answers each with one:

    {"files": [...], "limits": {...}}   the dispatcher's files; TPV loads them at the next job
    {"job": {...}}                      one call. It may have "attempt", "earlier_params" and "dispatcher"
    {"live": {...}}                     sets the attributes of `site_db`, a module that only this Galaxy has
    {"at": SECONDS}, {"gone": ID}       sets the clock; deletes a waiting job, or dispatches a held one
    {"sql": STATEMENTS}                 fills the few of Galaxy's tables that the recorder reads
    {"hooks": false}                    takes the recorder's hooks out, to time a job both ways in one process
    {"reload": true}, {"python": CODE}  as after an edit with `watch_job_rules`; anything else
"""

import argparse
import atexit
import importlib
import json
import logging
import random
import sqlite3
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from traces.documents.job import Job
from traces.engine import confinement
from traces.engine.child.galaxy import modules, world

RECORDER = Path(__file__).resolve().parent.parent / "recorder"
DEFAULT = "tpv_dispatcher"
_TABLES = """
    CREATE TABLE job (id, state, update_time, info, exit_code, job_messages, user_id, session_id, destination_id,
        handler DEFAULT 'handler_0');
    CREATE TABLE job_state_history (id INTEGER PRIMARY KEY, job_id, state, create_time, info);
    CREATE TABLE job_metric_numeric (job_id, metric_name, metric_value);
    CREATE TABLE job_to_input_dataset (job_id, dataset_id);
    CREATE TABLE job_to_output_dataset (job_id, dataset_id);
    CREATE TABLE history_dataset_association (id, dataset_id, info);
    CREATE TABLE dataset (id, state);
"""


class Galaxy:
    def __init__(self, with_recorder: bool) -> None:
        self.live = sys.modules["site_db"] = ModuleType("site_db")
        helpers: Any = importlib.import_module("tpv.core.helpers")
        helpers.concurrent_job_count_for_tool = world.concurrent_job_count_for_tool
        self.gateway: Any = importlib.import_module("tpv.rules.gateway")
        sys.path.insert(0, str(RECORDER))
        self.rules: Any = importlib.import_module("vortexui_recorder.rules") if with_recorder else self.gateway
        self.spool: Any = sys.modules.get("vortexui_recording.spool")
        self.config = SimpleNamespace(server_name="handler_0", watch_job_rules=False, data_dir=str(Path.cwd()))
        default = modules.JobDestination(id=DEFAULT, params={"tpv_configs": ["given with each call"]})
        self.job_conf = SimpleNamespace(limits=SimpleNamespace(), default_destination_id=DEFAULT)
        self.job_conf.destinations = {DEFAULT: [default]}
        self.job_conf.handler_ready_window_size = 2
        self.job_conf.get_destinations = lambda tag: self.job_conf.destinations.get(tag, [])
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.database.executescript(_TABLES)
        self.handler = SimpleNamespace(job_wrappers={})
        self.hooked: dict[str, Any] = {}
        self.files: dict[str, list[Any]] = {}

    def take(self, step: dict[str, Any]) -> Any:
        dispatcher = step.get("dispatcher", DEFAULT)
        vars(self.live).update(step.get("live", {}))
        vars(self.job_conf.limits).update(step.get("limits", {}))
        self.handler.job_wrappers.pop(step.get("gone"), None)
        if "files" in step:
            self.files[dispatcher] = step["files"]
        self.database.executescript(step.get("sql", ""))
        if "at" in step:
            time.time = lambda: step["at"]
        if "reload" in step:
            self.gateway.ACTIVE_DESTINATION_MAPPERS[dispatcher] = self.gateway.load_destination_mapper(
                self.files[dispatcher], reload=True
            )
        if "python" in step:
            exec(step["python"], {"galaxy": self})
        if "hooks" in step:
            self._switch_hooks(step["hooks"])
        answer = self._map(step, dispatcher) if "job" in step else None
        if "at" in step and self.spool:
            for spool in self.spool._spools.values():
                spool.flush()
        return answer

    def _switch_hooks(self, are_on: bool) -> None:
        loader = self.gateway.TPVConfigLoader
        mapper = self.gateway.EntityToDestinationMapper
        for owner, name in (
            (mapper, "map_to_destination"),
            (loader, "eval_code_block"),
            (loader, "compile_code_block"),
        ):
            hooked = self.hooked.setdefault(name, getattr(owner, name))
            setattr(owner, name, hooked if are_on else hooked.__wrapped__)

    def _map(self, step: dict[str, Any], dispatcher: str) -> dict[str, Any]:
        described = Job.model_validate(step["job"])
        seen = world.World(described)
        vars(seen.app).update(config=self.config, job_config=self.job_conf)
        session = SimpleNamespace(get=lambda *key: seen.job, execute=self._execute)
        vars(seen.app.model)["new_session"] = lambda: nullcontext(session)
        vars(seen.job).update(session_id=1)
        vars(seen.job_wrapper).update(queue=self.handler)
        if rows := getattr(self.live, "rows", None):  # what any query finds
            vars(seen.app.model)["context"] = SimpleNamespace(execute=lambda query: map(tuple, rows))
        if (attempt := step.get("attempt", 1)) > 1:
            seen.resubmitted(dispatcher, step.get("earlier_params", {}))
            vars(seen.job).update(state_history=[SimpleNamespace(state="resubmitted")] * (attempt - 1))
        for link in seen.job.input_datasets:
            vars(link.dataset)["_metadata"] = dict(link.dataset.metadata)
        self.handler.job_wrappers[seen.job.id] = seen.job_wrapper
        random.seed(step.get("seed", described.seed))
        start = time.perf_counter()
        answer = self._call(seen, dispatcher)
        answer["seconds"] = time.perf_counter() - start
        if answer["outcome"] != "JobNotReadyException" and not step.get("held"):
            del self.handler.job_wrappers[seen.job.id]
        return answer

    def _execute(self, query: object, values: dict[str, object]) -> list[Any]:
        return self.database.execute(str(query), values).fetchall()

    def _call(self, seen: world.World, dispatcher: str) -> dict[str, Any]:
        try:
            made = self.rules.map_tool_to_destination(
                *(seen.app, seen.job, seen.tool, seen.user),
                referrer=modules.JobDestination(id=dispatcher),
                tpv_configs=self.files[dispatcher],
                job_wrapper=seen.job_wrapper,
                resource_params=seen.resource_params,
            )
        except Exception as error:
            return {"outcome": type(error).__name__, "message": str(error)}
        return {"outcome": "scheduled"} | {name: getattr(made, name) for name in ("id", "runner", "params", "env")}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--without-recorder", action="store_true")
    parser.add_argument("--sandbox", action="store_true", help="for a real site's config, whose code opens connections")
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    logging.getLogger("tpv").propagate = False
    logging.getLogger("tpv").addHandler(logging.NullHandler())
    logging.getLogger("tpv.core.loader").setLevel(logging.DEBUG)
    galaxy = Galaxy(not options.without_recorder)
    if options.sandbox:
        if galaxy.spool:
            # A confined thread could neither start the spool's, nor close its file at the end.
            atexit.unregister(galaxy.spool.of(galaxy).flush)
        confinement.confine(Path.cwd(), library_path="")
    for line in sys.stdin:
        print(json.dumps(galaxy.take(json.loads(line)), default=str), flush=True)


if __name__ == "__main__":
    main()
