"""One call of TPV, and the record that is made of it."""

from __future__ import annotations

import hashlib
import json
import time
import traceback
import uuid
from functools import partial
from typing import Any

from vortexui_recording import job as jobs
from vortexui_recording import privacy, recording, repeats, spool
from vortexui_recording.values import plain

FORMAT = 1


class LoadedConfig:
    def __init__(self, files: list[dict[str, str]], tpv_version: str) -> None:
        self.files = files
        self.all_text = "".join(file["text"] for file in files)
        self.quoted_names = privacy.quoted_names(self.all_text)
        self.tpv_version = tpv_version
        self.loaded_at = time.time()
        self.dispatcher = self.id = self.text = ""  # which only a job tells

    def complete(self, job_conf: Any) -> None:
        """Complete the description with what only a job tells. It is done once."""
        defaults = job_conf.destinations.get(job_conf.default_destination_id, ())
        calling_tpv = (one for one in defaults if one.params.get("tpv_config_files") or one.params.get("tpv_configs"))
        described = {
            "kind": "config",
            "format": FORMAT,
            "tpv_version": self.tpv_version,
            "dispatcher": self.dispatcher,
            "default_dispatcher": next((str(environment.id) for environment in calling_tpv), None),
            "limits": plain(vars(job_conf.limits)),
            "files": self.files,
        }
        digest = hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]
        self.text = json.dumps({"id": digest} | described)
        self.id = digest


class Call:
    def __init__(self, config: LoadedConfig, app: Any, tool: Any, user: Any, job: Any, *more: Any, **options: Any):
        self.config = config
        self.app = app
        self.tool = tool
        self.user = user
        self.job = job
        self.options = dict(zip(("job_wrapper", "resource_params"), more)) | options
        self.recording = recording.Recording()
        self.queue: dict[str, int] = {}
        self.ledgers: dict[str, Any] = {}
        self.pools_down: list[str] = []
        self.resources: dict[str, Any] = {}

    def counted(self, count: int | None, app: Any, tool: Any, user: Any = None) -> None:
        if count is not None and tool is self.tool and (not user or user is self.user):
            self.queue["user_tool_jobs" if user else "tool_jobs"] = count

    def pool_read(self, ledger: Any, pool: str, user_id: int) -> None:
        if ledger is None:
            self.pools_down.append(pool)
        else:
            self.ledgers[pool] = dict(ledger)

    def pools_asked(self, admitted: bool | None, user_id: int, job_id: int, admissions: list[Any]) -> None:
        for admission in admissions:
            for ended in (*admission.drop_job_ids, job_id):
                self.ledgers[admission.pool].pop(ended, None)
            if admitted is None:
                self.pools_down.append(admission.pool)

    def evaluated(self, made: Any, mapper: Any, destination: Any) -> None:
        """Keep the resources, since Galaxy gets them only within params, which a replay takes from the recording."""
        self.resources = {name: plain(getattr(destination, name)) for name in ("cores", "mem", "gpus")}

    def scheduled(self, destination: Any) -> None:
        decided = {name: plain(getattr(destination, name)) for name in ("runner", "params", "env", "resubmit", "tags")}
        self._keep({"outcome": "scheduled", "destination": plain(destination.id), **self.resources, **decided})

    def failed(self, error: Exception) -> None:
        raised = recording.raised(error)
        outcome = raised["kind"] if raised["kind"] in ("deferred", "refused") else "error"
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "map_to_destination" and outcome == "refused":
            outcome = "unplaced"
        self._keep({"outcome": outcome, "type": raised["type"], "message": raised["message"]})

    def _keep(self, decided: dict[str, Any]) -> None:
        config = self.config
        if not config.id:
            config.complete(self.app.job_config)
        attempt = jobs.attempt_of(self.job)
        stopper = self.recording.blocks[-1].entry["code"] if self.recording.blocks else None
        # A waiting job's message may hold a count that changes every second, so it is the last block that counts.
        answer = [config.id, stopper if decided["outcome"] == "deferred" else decided]
        turn = repeats.Turn(uuid.uuid4().hex, self.job.id, decided["outcome"], answer, self.options.get("job_wrapper"))
        if not repeats.is_repeat((self.job.id, attempt, config.dispatcher), turn):
            names = [decided["destination"], *(decided["tags"] or ())] if "destination" in decided else []
            turn.limited_as = (self.user.id if self.user else -(self.job.session_id or 0), names)
            described = jobs.Description(self.app, self.tool, self.user, self.job, config.quoted_names)
            finish = partial(_finished, self._record(turn, attempt, decided), described, self.recording, config)
            spool.of(self.app).add((finish, config, turn))

    def _record(self, turn: repeats.Turn, attempt: int, decided: dict[str, Any]) -> dict[str, Any]:
        record = {
            "kind": "record",
            "format": FORMAT,
            "id": turn.record,
            "config": self.config.id,
            "loaded_at": self.config.loaded_at,
            "time": turn.first,
            "attempt": attempt,
            "has_resource_request": bool(self.options.get("resource_params")),
            "queue": self.queue,
            "pools": {pool: _in_use(ledger) for pool, ledger in self.ledgers.items()},
            "pools_down": self.pools_down,
            "decided": decided,
        }
        if attempt > 1:
            params = plain(self.job.destination_params or {})
            params = {name: value for name, value in params.items() if not name.startswith("tpv_config")}
            record["resubmitted"] = {"environment": self.job.destination_id or "", "params": params}
        return record


def _finished(
    record: dict[str, Any], described: jobs.Description, recorded: recording.Recording, config: LoadedConfig
) -> dict[str, Any]:
    record["job"] = described.completed()
    withheld = described.withheld
    blocks = record["blocks"] = recorded.entries(withheld, config.all_text)
    decided = record["decided"]
    if decided["outcome"] == "error" and blocks and "raised" in blocks[-1]:
        decided["message"] = blocks[-1]["raised"]["message"]  # which may have been left out
    withheld.scrub(decided, "message", "params", "env")
    withheld.scrub(record.get("resubmitted", {}), "params")
    return record


def _in_use(ledger: dict[int, Any]) -> dict[str, float]:
    normal = [usage for usage, kind in ledger.values() if kind == "normal"]
    in_use = {name: sum(getattr(usage, name) for usage in normal) for name in ("cores", "mem", "gpus")}
    return in_use | {"oversize_jobs": len(ledger) - len(normal)}
