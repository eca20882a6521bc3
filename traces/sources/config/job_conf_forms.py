"""Brings a job configuration from YAML or XML into the one shape that Galaxy works from, with its lines."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from traces.sources.config import xml_macros
from traces.sources.config.xml_macros import Element
from traces.sources.text import read_yaml_with_lines

# Where a job configuration stands within galaxy.yml or within the variables of Galaxy's Ansible role.
_NESTINGS = (
    ("galaxy", "job_config"),
    ("galaxy_config", "galaxy", "job_config"),
    ("galaxy_job_config",),
    ("job_config",),
    (),
)


@dataclass
class Item:
    """A runner, an environment, a limit, a handler, a section or an entry of `tools:`."""

    id: str
    settings: dict[Any, Any]
    line: int | None
    lines: dict[str, int | None] = field(default_factory=dict)  # of its settings


@dataclass
class Written:
    runners: list[Item] = field(default_factory=list)
    environments: list[Item] = field(default_factory=list)
    tools: list[Item] = field(default_factory=list)
    limits: list[Item] = field(default_factory=list)
    handlers: list[Item] = field(default_factory=list)
    sections: list[Item] = field(default_factory=list)  # what else stands under `handling`, `resources` and `dynamic`
    default: Any = None
    default_line: int | None = None
    odd_tools_line: int | None = None  # where `tools:` is no list
    from_server: list[Item] = field(default_factory=list)  # values that the server's environment or galaxy.yml replace


def mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def read(name: str, text: str, importer: xml_macros.Importer) -> Written:
    if text.lstrip().startswith("<"):
        return _from_xml(xml_macros.expanded(name, text, importer))
    return _from_yaml(name, text)


@lru_cache(maxsize=8)  # neighbouring commits mostly share their job_conf
def _from_yaml(name: str, text: str) -> Written:
    root, line_of = read_yaml_with_lines(name, text)
    for nesting in _NESTINGS:
        conf = mapping(root)
        for key in nesting:
            conf = mapping(conf.get(key))
        if execution := mapping(conf.get("execution")):
            break

    def items(section: Any, *path: str) -> list[Item]:
        found = []
        for key, value in enumerate(section) if isinstance(section, list) else mapping(section).items():
            settings = mapping(value)
            place = (*nesting, *path, key)
            lines = {setting: line_of(*place, setting) for setting in settings}
            lines |= {setting: line_of(*place, "params", setting) for setting in mapping(settings.get("params"))}
            item_id = settings.get("id") if isinstance(section, list) else key
            found.append(Item(str(item_id), settings, line_of(*place), lines))
        return found

    tools = conf.get("tools", [])
    if isinstance(tools, dict):
        tools = {
            key: {"id": key} | (value if isinstance(value, dict) else {"environment": value})
            for key, value in tools.items()
        }
    sections = {name: mapping(conf.get(name)) for name in ("handling", "resources", "dynamic")}
    handlers = sections["handling"].get("processes")
    sections["handling"] = {key: value for key, value in sections["handling"].items() if key != "processes"}
    return Written(
        limits=items(conf.get("limits"), "limits"),
        handlers=items(handlers, "handling", "processes"),
        sections=items(sections),
        runners=items(conf.get("runners"), "runners"),
        environments=items(execution.get("environments"), "execution", "environments"),
        tools=items(tools, "tools"),
        default=execution.get("default"),
        default_line=line_of(*nesting, "execution", "default"),
        odd_tools_line=None if isinstance(tools, list) else line_of(*nesting, "tools"),
    )


def _from_xml(root: Element) -> Written:
    destinations = root.first("destinations")
    written = Written(default=destinations.get("default") or None, default_line=destinations.line)
    if source := destinations.get("default_from_environ") or destinations.get("default_from_config"):
        written.from_server.append(Item("default", {"source": source}, destinations.line))
    for plugin in root.first("plugins").all("plugin"):
        if plugin.get("type") == "runner" and plugin.get("id") and plugin.get("load"):
            settings = {"load": plugin.get("load"), "workers": plugin.get("workers"), "kwds": _params(plugin)}
            written.runners.append(Item(plugin.attrib["id"], settings, plugin.line))
        elif plugin.get("id") == "dynamic":
            written.sections.append(Item("dynamic", _params(plugin), plugin.line))
    for destination in destinations.all("destination"):
        if (name := destination.get("id")) is None:
            continue
        params = destination.all("param")
        lines: dict[str, int | None] = {param.get("id") or "": param.line for param in params}
        written.environments.append(Item(name, _environment(destination), destination.line, lines))
        for param in params:
            if source := param.get("from_environ") or param.get("from_config"):
                settings = {"source": source, "environment": name}
                written.from_server.append(Item(param.get("id") or "", settings, param.line))
    for tool in root.first("tools").all("tool"):
        entry = {key: tool.get(key) or None for key in ("id", "class", "destination", "handler", "resources")}
        written.tools.append(Item("", entry | {"params": _params(tool)}, tool.line))
    _add_xml_settings(root, written)
    return written


def _add_xml_settings(root: Element, written: Written) -> None:
    """Add the limits, handlers and resource groups, under the names that they have in YAML."""
    for limit in root.first("limits").all("limit"):
        written.limits.append(Item("", limit.attrib | {"value": (limit.text or "").strip()}, limit.line))
    handlers = root.first("handlers")
    for handler in handlers.all("handler"):
        plugins = [plugin.get("id") for plugin in handler.all("plugin")]
        settings = {"tags": _split(handler.get("tags")), "plugins": plugins}
        written.handlers.append(Item(handler.get("id") or "", settings, handler.line))
    handling = handlers.attrib | {"assign_with": None, "assign": _split(handlers.get("assign_with"))}
    resources = root.first("resources")
    groups = {group.get("id"): _split(group.get("fields") or group.text) for group in resources.all("group")}
    written.sections.append(Item("handling", handling, handlers.line))
    written.sections.append(Item("resources", resources.attrib | {"groups": groups}, resources.line))


def _split(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def _params(parent: Element) -> dict[str | None, Any]:
    params: dict[str | None, Any] = {}
    for param in parent.all("param"):
        if param.get("id") in ("container", "container_override"):
            params[param.get("id")] = [_container(container) for container in param.all("container")]
        else:
            params[param.get("id")] = param.text
    return params


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "on", "y", "t", "1")


def _container(container: Element) -> dict[str, Any]:
    return {
        "identifier": (container.text or "").strip(),
        "type": container.get("type", "docker"),
        "resolve_dependencies": is_true(container.get("resolve_dependencies")),
        "shell": container.get("shell", "/bin/sh"),
    }


def _environment(destination: Element) -> dict[str, Any]:
    tags = destination.get("tags")
    return {
        "runner": destination.get("runner"),
        "tags": None if tags is None else [tag.strip() for tag in tags.split(",")],
        "params": {"docker_sudo": "true"} | _params(destination),  # Galaxy's default, in XML only
        "env": [
            {
                "name": env.get("id"),
                "file": env.get("file"),
                "execute": env.get("exec"),
                "value": env.text,
                "raw": is_true(env.get("raw")),
            }
            for env in destination.all("env")
        ],
        "resubmit": [
            {
                "condition": resubmit.get("condition"),
                "environment": resubmit.get("destination"),
                "handler": resubmit.get("handler"),
                "delay": resubmit.get("delay"),
            }
            for resubmit in destination.all("resubmit")
        ],
    }
