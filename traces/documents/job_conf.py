"""What Galaxy's job configuration says about where jobs go, before TPV is asked."""

from functools import cached_property
from typing import Any, Literal

from traces.documents import galaxy_tools
from traces.documents.base import Document, Location
from traces.documents.job import Tool
from traces.documents.version_keys import before_open_version

TOOL_CLASSES = ("local", "requires_galaxy", "user_defined")
EnvironmentKind = Literal["static", "tpv", "dynamic"]
SettingPart = Literal["limit", "handler", "runner_params", "tool_params", "section"]
FaultKind = Literal[
    "space-in-file-list",
    "unknown-environment",
    "unknown-default",
    "no-default",
    "tools-not-a-list",
    "bad-tool-entry",
    "no-entry-applies",
    "tags-not-a-list",
    "dispatcher-incomplete",
    "decided-on-server",
    "undefined-variable",
    "unreadable",
]
_COLLECTION_OPERATIONS = """
    unzip_collection zip_collection cross_product_flat cross_product_nested build_list split_paired_and_unpaired
    extract_dataset merge_collection filter_failed_datasets_collection keep_success_datasets_collection
    filter_empty_datasets_collection filter_null flatten_collection nest_collection sort_collection harmonize_list
    relabel_from_file apply_rules tag_from_file filter_from_file duplicate_file_to_collection convert_sample_sheet
"""
_LOCAL_TYPES = {"expression", *_COLLECTION_OPERATIONS.split()}


class Runner(Location):
    id: str
    load: str | None = None


class Environment(Location):
    id: str
    kind: EnvironmentKind
    runner: str | None = None
    tags: list[str] = []
    params: dict[str, Any] = {}
    env: list[Any] = []
    resubmit: list[Any] = []


class ToolMapping(Location):
    """An entry of `tools:`."""

    by: Literal["id", "class"]
    name: str
    target: str | None = None  # an environment or a tag; none means the default
    has_params: bool = False


class Setting(Location):
    """A part that Galaxy applies apart from routing, such as a limit or a handler. Reviews only compare it."""

    part: SettingPart
    key: str
    values: dict[str, Any] = {}
    lines: dict[str, int | None] = {}  # of the values


class Fault(Location):
    """Something that Galaxy cannot route with, or that only its server can tell."""

    kind: FaultKind
    subject: str = ""
    detail: str = ""
    environment: str | None = None  # if only the jobs that are sent there meet it


class JobConf(Document):
    file: str
    runners: list[Runner] = []
    environments: dict[str, Environment] = {}
    targets: dict[str, list[str]] = {}  # an id or a tag -> the environments that Galaxy draws from
    default: str | None = None
    default_at: Location = Location()
    tools: list[ToolMapping] = []
    faults: list[Fault] = []
    settings: list[Setting] | None = None  # none in what was stored before these were read

    @cached_property
    def mappings(self) -> dict[tuple[str, str], list[ToolMapping]]:
        by_key: dict[tuple[str, str], list[ToolMapping]] = {}
        for mapping in self.tools:
            by_key.setdefault((mapping.by, mapping.name), []).append(mapping)
        return by_key

    @property
    def reachable(self) -> list[str]:
        """Return the environments that the default or any tool is sent to."""
        targets = [self.default, *(mapping.target for mapping in self.tools)]
        return list(dict.fromkeys(name for target in targets for name in self.targets.get(target or "", ())))

    def versions_named(self, tool: Tool) -> list[str]:
        """Return the versions that have an entry of their own, if the tool's version is left open."""
        start = before_open_version(tool).lower()
        names = (mapping.name for mapping in self.tools if start and mapping.by == "id")
        return list(dict.fromkeys(name.removeprefix(start) for name in names if name.startswith(start)))

    def rules_module(self, environment: str) -> Any:
        """Return the package in which Galaxy looks for this dispatcher's function, unless that is Galaxy's own."""
        of_all = (one.values for one in self.settings or () if (one.part, one.key) == ("section", "dynamic"))
        return self.environments[environment].params.get("rules_module") or next(of_all, {}).get("params.rules_module")

    def targets_for(self, environment: str) -> list[str]:
        return [target for target, names in self.targets.items() if set(names) == {environment}]

    def mappings_for(self, tool: Tool) -> list[ToolMapping]:
        """Return the mappings of all the tool's ids, or else those of its first class that has any."""
        by_id = [mapping for name in ids_of(tool.id) for mapping in self.mappings.get(("id", name), ())]
        by_class = (self.mappings.get(("class", name)) for name in classes_of(tool))
        return by_id or next(filter(None, by_class), [])


def applying(mappings: list[ToolMapping]) -> ToolMapping | None:
    """Return the entry that Galaxy applies: a lone one, or else the first without params."""
    if len(mappings) == 1:
        return mappings[0]
    return next((mapping for mapping in mappings if not mapping.has_params), None)


def ids_of(tool_id: str) -> list[str]:
    own_id = galaxy_tools.own_id(tool_id)
    lowered = tool_id.lower()
    return [lowered] if own_id == tool_id else [lowered, lowered.rsplit("/", 1)[0], own_id.lower()]


def classes_of(tool: Tool) -> list[str]:
    tool_type = galaxy_tools.type_of(tool.id) if tool.type == "default" else tool.type
    needs_galaxy = galaxy_tools.needs_galaxy_python(tool.id, tool.effective_version, tool_type)
    holds = {
        "local": tool_type in _LOCAL_TYPES or galaxy_tools.own_id(tool.id) in ("upload1", "__DATA_FETCH__"),
        "requires_galaxy": tool.requires_galaxy_python_environment or needs_galaxy,
        "user_defined": tool_type == "user_defined",
    }
    return [name for name in TOOL_CLASSES if holds[name]]


def is_unrendered(value: object) -> bool:
    """Return whether the value holds an Ansible expression, which only a play fills in."""
    return isinstance(value, str) and "{{" in value
