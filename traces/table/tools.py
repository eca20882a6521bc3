"""Says which tools have a table: those that the config, the job_conf or the site name, and one of each other kind."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from traces.config import overlaps
from traces.config.matching import matching
from traces.config.possible_ids import ids_for, is_possible, tool_ids
from traces.documents.base import RESOURCES
from traces.documents.code import running_code
from traces.documents.config import Config
from traces.documents.job import Tool, tool_family, tool_name
from traces.documents.job_conf import ids_of
from traces.documents.patterns import NEWEST_VERSION, SAMPLE_VERSION
from traces.documents.version_keys import with_plus, without_version
from traces.engine.client import Engine
from traces.engine.regions import in_version
from traces.text import wording

OTHER_TOOL = "any_other_tool"
OF_A_KEY = "tools matching "
_WILDCARD = re.compile(r"[*+](?!galaxy)")
_OF_CLASSES = ["upload1", "__DATA_FETCH__", "__SET_METADATA__", "param_value_from_file"]  # such as `local`
_SPECIAL_TYPES = ("interactive", "data_source", "data_source_async", "expression", "manage_data", "user_defined")
_UUID = "00000000-0000-0000-0000-000000000000"
_REQUEST = {"cores_min": 2, "ram_min": 8192}
_USER_DEFINED = "user_defined-"
# For each resource: the requirement by which a tool asks for it, and how many of its units make one of TPV's.
_REQUIREMENTS = {"cores": ("cores_min", 1), "mem": ("ram_min", 1024), "gpus": ("cuda_device_count_min", 1)}
_MUCH = {"cores": 256, "mem": 4096, "gpus": 8}  # for rules that look at a request which no limit bounds
_OTHER_SHED_TOOL = f"toolshed.g2.bx.psu.edu/repos/any/any/any_other_tool_shed_tool/{SAMPLE_VERSION}"


def in_any_version(tool_id: str, **more: object) -> Tool:
    """Return the tool with its version left open, unless the id names one."""
    if tool_id.startswith(_USER_DEFINED):  # which is how TPV names such a tool
        more |= {"tool_type": "user_defined", "uuid": tool_id.removeprefix(_USER_DEFINED) or _UUID}
    version = tool_id.rpartition("/")[2] if "/repos/" in tool_id else SAMPLE_VERSION
    is_open = version in (SAMPLE_VERSION, NEWEST_VERSION)
    return Tool.by_id(tool_id, version if is_open else None, version_made_up=is_open, **more)  # type: ignore[arg-type]


def other_tools() -> list[Tool]:
    """Return one tool for each kind that TPV or a rule may treat in a way of its own."""
    tools = [in_any_version(OTHER_TOOL), in_any_version(_OTHER_SHED_TOOL)]
    tools.append(in_any_version("any_other_tool_with_requirements", resources=_REQUEST))
    tools.append(in_any_version("any_other_tool_in_galaxy_python", requires_galaxy_python_environment=True))
    tools.append(in_any_version("__any_other_built_in_tool__", requires_galaxy_python_environment=True))
    for kind in _SPECIAL_TYPES:
        uuid = _UUID if kind == "user_defined" else None
        tools.append(in_any_version(f"any_other_{kind}_tool", tool_type=kind, uuid=uuid))
    asking = {"tool_type": "user_defined", "uuid": _UUID, "resources": _REQUEST}
    tools.append(in_any_version("any_other_user_defined_tool_with_requirements", **asking))
    return tools


def asking_for(resource: str, amount: float) -> dict[str, float]:
    requirement, unit = _REQUIREMENTS[resource]
    return {requirement: amount * unit}


def _asking_for_limits(configs: list[Config]) -> Iterator[Tool]:
    """Users say what their own tools need. Yield one at each limit that such a tool meets, and one beyond them."""
    places = [config.values(entry) for config in configs for entry in config.destinations]
    places = [values for values in places if values.get("tags.tool_type_user_defined") != "reject"]
    code = "".join(block.text for config in configs for one in config.definitions for block in running_code(one))
    for resource in RESOURCES if places else ():
        limits = {limit for values in places if (limit := values.get(f"max_accepted_{resource}"))}
        without_limits = [_MUCH[resource]] if f"entity.{resource}" in code else []
        for amount in sorted({*limits, 2 * max(limits)}) if limits else without_limits:
            name = f"any_other_user_defined_tool_that_asks_for_{wording.amount(resource, amount).replace(' ', '_')}"
            yield in_any_version(name, tool_type="user_defined", uuid=_UUID, resources=asking_for(resource, amount))


def name_of(tool: Tool) -> str:
    key = tool.sample_of
    if not key and "/repos/" in tool.id and tool_name(tool.id) == "any":  # the id was made up to match two keys
        key = re.sub(r"(?<=/)any(?=/|$)", ".*", tool_family(tool.id))
    if key:
        return OF_A_KEY + re.sub(r"^[^/]+/repos/(?=\w)", "", without_version(key))
    return wording.tool_in_words(tool.id)


def is_special_kind(tool: Tool) -> bool:
    return name_of(tool).startswith("any other ") and tool.id.lstrip("~") != OTHER_TOOL


def _names_one_tool(key: str, tool_id: str) -> bool:
    """A wildcard may stand for the version or the owner, but not for a part of the name."""
    return not _WILDCARD.search(tool_name(key)) or f".*/{tool_name(tool_id)}/" in key


def every_tool(engines: Sequence[Engine], known: Iterable[Tool] = (), more_ids: Iterable[str] = ()) -> list[Tool]:
    """Return a tool for each table. One table holds all versions of a tool, whichever keys each of them meets."""
    configs = [config for engine in engines for config in engine.config.with_others]
    tools: dict[object, Tool] = {}
    for place, tool in enumerate(for_each_entry(engines, known, more_ids)):
        of_versions = {key for config in configs for key in config.version_keys.of(tool.id)}
        if not of_versions:
            tools[place] = tool
            continue
        met = set(_identity(configs, tool.id))
        alike = (frozenset(met - of_versions), tool.requires_galaxy_python_environment)
        if met - of_versions != set(_identity(configs, _in_sample_version(tool.id))) - of_versions:
            tools[place] = tool  # it meets a key whose version cannot be told from the rest of it
        elif alike not in tools or met.isdisjoint(of_versions):  # a version that no key names stands best for all
            tools[alike] = in_version(tool, with_plus(str(tool.effective_version))).but(version_made_up=True)
    return list(tools.values())


def for_each_entry(engines: Sequence[Engine], known: Iterable[Tool] = (), more_ids: Iterable[str] = ()) -> list[Tool]:
    """Return each tool once for each set of keys that its versions meet.

    `known` are the site's own, with the newest version of each last.
    """
    configs = [config for engine in engines for config in engine.config.with_others]
    samples = [(name, entry.key) for config in configs for name, entry in tool_ids(config).items()]
    samples += [newest for name, _ in samples for newest in _newest_if_other(configs, name)]
    ids = [_with_open_version(configs, name) for name, _ in samples]
    named = {tool_family(name) for name, key in samples if _names_one_tool(key, name)}
    broad = {name: key for name, (_, key) in zip(ids, samples, strict=True) if tool_family(name) not in named}
    known = list(known)
    # The job_conf may name a Tool Shed tool by its short id, which is then no tool of its own.
    short_ids = {short for name in (*ids, *(tool.id for tool in known)) for short in ids_of(name)[2:]}
    families = {tool_family(name).lower() for name in ids}  # as the job_conf has them
    for engine in engines:
        mappings = engine.routing.job_conf.tools if engine.routing else []
        named_tools = (tool_family(one.name) for one in mappings if one.by == "id" and one.name not in short_ids)
        ids += [_in_sample_version(family) for family in named_tools if family not in families]
        ids += _OF_CLASSES if any(mapping.by == "class" for mapping in mappings) else []
    possible = filter(is_possible, [*ids, *more_ids])
    tools = {_identity(configs, name): in_any_version(name, sample_of=broad.get(name)) for name in possible}
    for tool in known:
        open_version = in_any_version(_in_sample_version(tool.id))
        is_open = _identity(configs, open_version.id) == _identity(configs, tool.id) and open_version.version_made_up
        version = open_version.effective_version if "/repos/" not in tool.id else tool.effective_version
        tools[_identity(configs, tool.id)] = tool.but(version_made_up=is_open, version=version)
    others = [*other_tools(), *_asking_for_limits(configs)]
    return [*tools.values(), *(_past_short_keys(configs, tool) for tool in others)]


def _past_short_keys(configs: list[Config], tool: Tool) -> Tool:
    """A key such as `a` matches the start of a made-up id by accident. The tool then gets another first letter."""
    other = tool.but(id=f"~{tool.id}")
    is_caught = len(_identity(configs, tool.id)) > len(_identity(configs, other.id))
    return other if is_caught and tool.id.startswith("any_") else tool


def as_recorded(tool: Tool, recorded: Tool | None) -> Tool:
    """Return the tool with the type and requirements that a job of it had, in place of what its id suggests."""
    told = recorded.model_dump(exclude={"id", "version", "version_made_up"}) if recorded else {}
    return tool.model_copy(update=told)


def _newest_if_other(configs: list[Config], tool_id: str) -> list[tuple[str, str]]:
    """A key for old versions may catch the sample of another key, and would then hide what the other versions get."""
    newest = f"{tool_family(tool_id)}/{NEWEST_VERSION}"
    if "/repos/" not in tool_id or (keys := _identity(configs, newest)[1:]) == _identity(configs, tool_id)[1:]:
        return []
    return [(newest, key) for key in keys if tool_id in ids_for(key)]


def _with_open_version(configs: list[Config], tool_id: str) -> str:
    """A key such as `.../busco/.+` has no version of its own, whatever its sample ends in."""
    other = _in_sample_version(tool_id)
    return other if other != tool_id and _identity(configs, other) == _identity(configs, tool_id) else tool_id


def _in_sample_version(tool_id: str) -> str:
    family = tool_family(tool_id)
    return f"{family}/{SAMPLE_VERSION}" if "/repos/" in family and family.count("/") == 4 else family


def _identity(configs: list[Config], tool_id: str) -> tuple[str, ...]:
    """Return the tool's id without its version, and then the keys that this version meets."""
    return tool_family(tool_id), *(entry.key for config in configs for entry, _ in matching(config, "tools", tool_id))


def named_in_code(texts: Collection[str], known: Sequence[Tool], configs: Sequence[Config]) -> list[Tool]:
    """Return tools for the texts that code looks for in ids, and that no known tool has.

    They are also made from the known tools that stand for many, as `interactive_tool_` does for its key.
    """
    ids = "".join(f"\n{tool.id}$" for tool in known)
    missing = (text for text in sorted(texts) if (f"\n{text}" if text.endswith("$") else text) not in ids)
    lacking = [text.removesuffix("$") for text in missing if text.strip("/$")]
    stems = [tool.id for tool in known if tool.id.endswith("_") and "any_other_" not in tool.id]
    made = [f"{stem}{text}" for stem in stems for text in lacking if "/" not in text and stem not in text]
    made += [name for text in lacking for name in ids_for(f".*{text}.*" if text[0] == "/" else text)[:1]]
    made += [text for text in lacking if text.startswith(tuple(stems))]
    for key in dict.fromkeys(tool.sample_of for tool in known if tool.sample_of):
        own = [one for config in configs for one in config.definitions if (one.kind, one.key) == ("tools", key)]
        written = repr([field.value for definition in own for field in definition.fields.values()])
        pairs = ((key, f".*{re.escape(text)}") for text in lacking if text.strip("/") in written)
        made += filter(None, (overlaps.common_name("tools", pair) for pair in pairs))
    return [in_any_version(name) for name in dict.fromkeys(made) if is_possible(name)]
