"""Reads a job configuration as Galaxy's JobConfiguration does. Where that would fail, it notes a fault and reads on."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from traces.documents.base import InputError, Location, Problem, bad_input
from traces.documents.job_conf import (
    TOOL_CLASSES,
    Environment,
    EnvironmentKind,
    Fault,
    FaultKind,
    JobConf,
    Runner,
    Setting,
    SettingPart,
    ToolMapping,
    applying,
    is_unrendered,
)
from traces.sources.config.job_conf_forms import Item, Written, is_true, mapping

Source = str | dict[str, Any]
LISTS = ("tpv_config_files", "tpv_configs")
_TPV_FUNCTION = "map_tool_to_destination"
_DYNAMIC_TPV = {"runner": "dynamic", "type": "python", "function": _TPV_FUNCTION, "rules_module": "tpv.rules"}
_NO_PARAMS_OF_ENVIRONMENT = ("id", "tags", "runner", "shell", "env", "resubmit")
_NAMES_OF_LIMIT = ("type", "id", "tag")
_NO_PARAMS_OF_TOOL = ("environment", "handler", "id", "resources")


class Reading:
    def __init__(self, upload: str, file: str, written: Written) -> None:
        """Errors name the `upload`, and locations the `file` that it is rendered to."""
        self.upload = upload
        self.job_conf = JobConf(file=file)
        self.sources: dict[str, list[Source]] = {}  # of each environment that lists TPV files
        self.unusable: dict[str, list[Problem]] = {}  # why an environment's list is none
        for item in written.runners:
            self._runner(item)
        for item in written.environments:
            self._environment(item)
        self._default(written)
        self._tools(written)
        self.job_conf.settings = list(_settings(written, file))
        for item in written.from_server:
            self._fault(
                "decided-on-server", item.line, item.id, item.settings["source"], item.settings.get("environment")
            )

    def _fault(
        self, kind: FaultKind, line: int | None, subject: str = "", detail: str = "", environment: str | None = None
    ) -> None:
        fault = Fault(kind=kind, file=self.job_conf.file, line=line, subject=subject, detail=detail)
        fault.environment = environment
        self.job_conf.faults.append(fault)

    def _runner(self, item: Item) -> None:
        if _is_enabled(mapping(item.settings.get("kwds", item.settings))) and item.id != "dynamic":
            load = _text(item.settings.get("load"))
            self.job_conf.runners.append(Runner(id=item.id, load=load, file=self.job_conf.file, line=item.line))

    def _environment(self, item: Item) -> None:
        conf = self.job_conf
        settings = item.settings
        if settings.get("runner") == "dynamic_tpv":
            settings = settings | _DYNAMIC_TPV
        flat = {key: value for key, value in settings.items() if key not in (*_NO_PARAMS_OF_ENVIRONMENT, "params")}
        params = flat if settings.get("params") is None else mapping(settings["params"])
        if not _is_enabled(params):
            return
        meant = flat | params
        runner = _text(settings.get("runner"))
        try:
            self._sources(item, meant)
        except InputError as error:
            self.unusable[item.id] = error.problems
        kind = _kind(runner, meant)
        if kind == "tpv":
            given = {
                "runner": runner,
                "function": params.get("function"),
                LISTS[0]: any(params.get(key) for key in LISTS),
            }
            if lacking := [key for key, value in given.items() if not value]:
                self._fault("dispatcher-incomplete", item.line, item.id, lacking[0], item.id)
        tags = settings.get("tags") or []
        if isinstance(tags, str):
            self._fault("tags-not-a-list", item.lines.get("tags"), item.id, tags, item.id)
        environment = conf.environments[item.id] = Environment(
            id=item.id,
            kind=kind,
            runner=runner,
            tags=[str(tag) for tag in tags] if isinstance(tags, str | list | dict) else [],
            params=_plain({key: value for key, value in params.items() if key != "enabled"}),
            env=_listed(settings.get("env")),
            resubmit=_listed(settings.get("resubmit")),
            file=conf.file,
            line=item.line,
        )
        # Ids and tags share one table, in which an id replaces an earlier tag and a tag adds to an earlier id.
        conf.targets[item.id] = [item.id]
        for tag in environment.tags:
            conf.targets.setdefault(tag, []).append(item.id)

    def _sources(self, item: Item, settings: dict[Any, Any]) -> None:
        keys = [key for key in LISTS if settings.get(key)]
        if not keys:
            return
        setting = settings[keys[-1]]
        line = item.lines.get(keys[-1])
        self.sources[item.id] = []
        if len(keys) > 1:
            raise bad_input(
                f"{item.id} has both tpv_config_files and tpv_configs. TPV takes only one.", self.upload, line
            )
        if isinstance(setting, str):
            setting = setting.split(",")
        sources = setting if isinstance(setting, list) else [setting]
        if not all(isinstance(source, str | dict) for source in sources):
            raise bad_input(f"{item.id} must list paths, URLs or mappings.", self.upload, line)
        for source in sources:
            if isinstance(source, str) and (not source or source != source.strip()):
                self._fault("space-in-file-list", line, item.id, source, item.id)
                break
        stripped = (source.strip() if isinstance(source, str) else source for source in sources)
        self.sources[item.id] = [source for source in stripped if source]

    def _default(self, written: Written) -> None:
        conf = self.job_conf
        default = _text(written.default)
        conf.default_at = Location(file=conf.file, line=written.default_line)
        if is_unrendered(default):
            self._fault("decided-on-server", written.default_line, "default", default or "")
        elif default is not None:
            conf.default = default
            if default not in conf.targets:
                self._fault("unknown-default", written.default_line, default)
        elif len(conf.targets) == 1:
            (conf.default,) = conf.targets
            conf.default_at = conf.environments[conf.default].location
        else:
            self._fault("no-default", written.default_line)

    def _tools(self, written: Written) -> None:
        conf = self.job_conf
        if written.odd_tools_line:
            self._fault("tools-not-a-list", written.odd_tools_line)
        for item in written.tools:
            self._tool(item)
        for mappings in conf.mappings.values():
            if not applying(mappings):
                self._fault("no-entry-applies", mappings[-1].line, mappings[-1].name)

    def _tool(self, item: Item) -> None:
        conf = self.job_conf
        settings = item.settings
        tool_id = settings.get("id")
        tool_class = settings.get("class")
        by_id = isinstance(tool_id, str) and bool(tool_id) and tool_class is None
        if not by_id and not (tool_id is None and tool_class in TOOL_CLASSES):
            self._fault("bad-tool-entry", item.line, str(tool_id or tool_class or ""))
            return
        params = settings.get("params")
        if params is None:  # then even `class` counts as one
            params = [key for key in settings if key not in _NO_PARAMS_OF_TOOL]
        entry = ToolMapping(
            by="id" if by_id else "class",
            name=str(tool_id).lower().rstrip("/") if by_id else tool_class,
            target=_text(settings.get("environment", settings.get("destination"))),
            has_params=bool(params),
            file=conf.file,
            line=item.line,
        )
        conf.tools.append(entry)
        if entry.target is not None and entry.target not in conf.targets and not is_unrendered(entry.target):
            self._fault("unknown-environment", item.line, entry.name, entry.target)


def _settings(written: Written, file: str) -> Iterator[Setting]:
    def setting(part: SettingPart, key: str, item: Item, values: dict[Any, Any], prefix: str = "") -> Setting:
        given = {name: value for name, value in values.items() if value not in (None, [], {})}
        return Setting(
            part=part,
            key=key,
            values={f"{prefix}{name}": _as_in_yaml(value) for name, value in given.items()},
            lines={f"{prefix}{name}": item.lines.get(name, item.line) for name in given},
            file=file,
            line=item.line,
        )

    for item in written.limits:
        key = " ".join(str(item.settings[name]) for name in _NAMES_OF_LIMIT if item.settings.get(name))
        yield setting("limit", key, item, _without(item.settings, *_NAMES_OF_LIMIT))
    for item in written.handlers:
        env = {f"env.{name}": value for name, value in mapping(item.settings.get("environment")).items()}
        lines = item.lines | dict.fromkeys(env, item.lines.get("environment", item.line))
        values = _without(item.settings, "id", "environment") | env
        yield setting("handler", item.id, replace(item, lines=lines), values)
    for item in written.runners:
        params = _without(item.settings | mapping(item.settings.get("kwds")), "id", "load", "kwds", "enabled")
        yield setting("runner_params", item.id, item, params, "params.")
    for item in written.tools:
        key = str(item.settings.get("id") or item.settings.get("class"))
        values = {name: item.settings.get(name) for name in ("handler", "resources")}
        if any(values.values()):
            yield setting("tool_params", key, item, values)
    for item in written.sections:
        yield setting("section", item.id, item, item.settings, "params." if item.id == "dynamic" else "")


def _without(values: dict[Any, Any], *names: str) -> dict[Any, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _as_in_yaml(value: Any) -> Any:
    """XML has only text, and a number in quotes means the same to Galaxy."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]{0,17}", value) else _plain(value)


def _kind(runner: str | None, settings: dict[Any, Any]) -> EnvironmentKind:
    lists_files = any(settings.get(key) for key in LISTS)
    if is_unrendered(runner):
        return "dynamic"
    if runner != "dynamic" and not (runner is None and lists_files):
        return "static"
    function = settings.get("function")
    if settings.get("type", "python") != "python" or function not in (None, _TPV_FUNCTION):
        return "dynamic"
    return "tpv" if lists_files or settings.get("rules_module") == "tpv.rules" else "dynamic"


def _is_enabled(params: dict[Any, Any]) -> bool:
    return "enabled" not in params or is_true(params["enabled"]) or is_unrendered(params["enabled"])


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return [_plain(value)] if value else []


def _plain(value: Any) -> Any:
    """Return the value as JSON can hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    is_plain = value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value).encode(errors="replace").decode()
