"""What Galaxy does with `env` and `resubmit`: `env_to_statement` in util/env.py, and state_handlers/resubmit.py."""

import re
from collections.abc import Iterator
from typing import Any

from traces.config import reading
from traces.documents.job_conf import JobConf, is_unrendered
from traces.lint import spelling
from traces.lint.sent.flaws import ValueUnusable, flaw
from traces.lint.sent.params import in_shell
from traces.lint.sent.slurm_drmaa import OPEN
from traces.text.wording import did_you_mean, quoted

_CAUSES = ("walltime_reached", "memory_limit_reached", "unknown_error", "tool_detected_failure", "any_failure")
_TIMES = ("attempt", "seconds_running", "seconds_since_queued")
_VARIABLES = (*_CAUSES, *_TIMES, "tool_timelimit_reached", "any_potential_job_failure")
_FUNCTIONS = ("abs", "all", "any", "float", "int", "max", "min", "pow", "round", "log", "exp", "sqrt", "ceil", "floor")


def of_env(field: str, item: Any) -> Iterator[ValueUnusable]:
    keys = list(map(str, item)) if isinstance(item, dict) else []
    used = next((key for key in ("file", "execute") if key in keys and item[key]), "name")
    if used == "name" and not {"name", "value"}.issubset(keys):
        yield flaw(field, "env_item", f"only {quoted(keys, 3)}" if keys else "no keys")
        return
    if ignored := [key for key in keys if key not in (used, "raw", "value" if used == "name" else "") and item[key]]:
        yield flaw(field, "env_ignored", quoted(ignored, 3), used)
    if used == "execute":
        yield from in_shell(field, str(item["execute"]))
    elif used == "name":
        name, value = str(item["name"]), item["value"]
        if not re.fullmatch(rf"[A-Za-z_{OPEN}][\w{OPEN}]*", name):
            yield flaw(field, "env_name", name)
        elif not item.get("raw") and not isinstance(value, str):
            yield flaw(field, "env_type", name)
        elif item.get("raw"):
            yield from in_shell(field, str(value))
            if re.match(r"[^\"'`(\\{]*[^\"'`(\\{\s;] +[^\s#;]", str(value)):
                yield flaw(field, "env_splits", name)


def of_resubmit(field: str, handler: Any, job_conf: JobConf | None, old_tpv: str | None) -> Iterator[ValueUnusable]:
    """Check a handler. `old_tpv` is the version of a TPV that does not rename `destination` to `environment`."""
    given = {str(key): str(value) for key, value in handler.items() if value} if isinstance(handler, dict) else {}
    for key in sorted(given.keys() - {"condition", "environment", "handler", "delay"}):
        why = f", and TPV {old_tpv} does not rename it" if key == "destination" and old_tpv else ""
        yield flaw(field, "handler_key", key, why)
    known = {key: value for key, value in given.items() if OPEN not in value and not is_unrendered(value)}
    if job_conf and job_conf.targets and (target := known.get("environment")) and target not in job_conf.targets:
        dispatchers = (name for name, each in job_conf.environments.items() if each.kind == "tpv")
        yield flaw(field, "no_target", target, next(dispatchers, ""))
    for code in filter(None, (known.get("condition"), known.get("delay"))):
        unknown = sorted(reading.free_names(code).keys() - {*_VARIABLES, *_FUNCTIONS})
        if unknown or not reading.nodes(code):
            meant = spelling.nearest(unknown[0], _VARIABLES, 0.6) if unknown else None
            fix = did_you_mean(meant) if meant else f"Write a Python expression with `attempt` or {quoted(_CAUSES)}."
            yield flaw(field, "condition", unknown[0] if unknown else code, fix)
