"""What Galaxy's job table tells: how this handler's jobs ended, and the counts that its limits are held against."""

import re
import time
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from sqlalchemy import text

MOST_ENDED = 500  # in one round
SETTLED_AFTER = 10  # seconds. Galaxy stamps a row before it commits it, and the job's metrics with it
_ENDED = f"""
    SELECT id, update_time, state, info, exit_code, CASE WHEN state = 'error' THEN job_messages END,
        state = 'paused' AND EXISTS (SELECT 1 FROM job_to_output_dataset output
            JOIN history_dataset_association item ON item.id = output.dataset_id
            WHERE output.job_id = job.id AND item.info LIKE '%over your total job runtime%')
    FROM job WHERE update_time BETWEEN :since AND :until AND (update_time > :since OR id > :last) AND handler = :handler
        AND state IN ('ok', 'error', 'failed', 'deleted', 'paused', 'stopped')
    ORDER BY update_time, id LIMIT {MOST_ENDED}"""
_STEPS = "SELECT job_id, state, create_time, info FROM job_state_history WHERE job_id IN ({}) ORDER BY id"
_METRICS = "SELECT job_id, metric_name, metric_value FROM job_metric_numeric WHERE job_id IN ({})"
_USE = re.compile(r"memory\.|cpu\.stat\.usage|cpuacct\.usage|runtime_|galaxy_")
# A new job counts once its inputs are ready, as in galaxy/jobs/handler.py.
_COUNTS = """
    SELECT coalesce(user_id, -session_id), destination_id, state, count(*) FROM job
    WHERE state IN ('queued', 'running', 'resubmitted') OR state = 'new' AND handler = :handler AND NOT EXISTS (
        SELECT 1 FROM job_to_input_dataset input JOIN history_dataset_association item ON item.id = input.dataset_id
        JOIN dataset ON dataset.id = item.dataset_id
        WHERE input.job_id = job.id AND dataset.state IN ('new', 'upload', 'queued', 'running', 'setting_metadata'))
    GROUP BY 1, 2, 3"""


def _as_in_galaxy(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M:%S.%f}"


class JobTable:
    def __init__(self, app: Any, bookmark: Path) -> None:
        """The bookmark says how far the table has been read, so that a restart loses no job's end."""
        self._app = app
        self._bookmark = bookmark
        self._place = f"{_as_in_galaxy(time.time() - SETTLED_AFTER)},0"

    def _rows(self, query: str, **values: object) -> list[Any]:
        with self._app.model.new_session() as session:
            return list(session.execute(text(query), values | {"handler": self._app.config.server_name}))

    def ended(self) -> tuple[list[dict[str, Any]], str]:
        """Return a line for each job that has ended since the bookmark, and the bookmark's next text."""
        marked = self._bookmark.read_text() if self._bookmark.exists() else ""  # a power cut can leave it empty
        since, last = (marked or self._place).split(",")
        until = _as_in_galaxy(time.time() - SETTLED_AFTER)
        rows = self._rows(_ENDED, since=since, until=until, last=int(last))
        lines: dict[int, dict[str, Any]] = {}
        for number, at, state, info, code, messages, is_over in rows:
            line = {"kind": "end", "id": str(number), "time": f"{at}Z", "state": state, "info": info, "exit_code": code}
            line["tool_ran_out"] = bool(re.search(rb'"error_level": *4\b', bytes(messages or b"")))
            lines[number] = line | {"is_over_walltime": bool(is_over), "steps": [], "metrics": {}}
        if numbers := ",".join(map(str, lines)):
            for number, state, at, info in self._rows(_STEPS.format(numbers)):
                step = {"state": state, "time": f"{at}Z", "info": info if state == "resubmitted" else None}
                lines[number]["steps"].append(step)
            for number, name, value in self._rows(_METRICS.format(numbers)):
                if _USE.match(name or "") and value is not None:
                    lines[number]["metrics"][name] = float(value)
        for line in lines.values():
            # Until a job is queued, its message may quote a dataset's name, or what config code has read.
            if not any(step["state"] == "queued" for step in line["steps"]):
                line["info"] = None
        return list(lines.values()), f"{rows[-1][1]},{rows[-1][0]}" if len(rows) == MOST_ENDED else f"{until},0"

    def loads(self, jobs: list[tuple[int, list[str]]]) -> list[dict[str, Any]]:
        """Return the counts for each job, which is given as its owner, and its destination followed by the tags."""
        job_conf = self._app.job_config
        counts: Counter[tuple[Any, ...]] = Counter()
        for owner, destination, state, count in self._rows(_COUNTS):
            counts[owner, "ready" if state == "new" else "active"] += count
            if state in ("queued", "running"):
                counts[owner, "on", destination] += count
                counts["all", "on", destination] += count

        def on_each(owner: object, names: list[str]) -> dict[str, int]:
            members = {tag: [place.id for place in job_conf.get_destinations(tag)] for tag in names[1:]}
            return {name: sum(counts[owner, "on", one] for one in members.get(name, [name])) for name in names}

        return [
            {name: counts[owner, name] for name in ("active", "ready")}
            | {"window": job_conf.handler_ready_window_size, "own": on_each(owner, names), "all": on_each("all", names)}
            for owner, names in jobs
        ]
