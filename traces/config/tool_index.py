"""The tools that a config's keys name, by the parts of their ids."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from traces.config.matching import literal_part, matching
from traces.documents.config import Config, Entry
from traces.documents.job import Tool, tool_name
from traces.documents.patterns import NEWEST_VERSION, SAMPLE_VERSION, match_end, sample_branches

MAIN_SHED = "toolshed.g2.bx.psu.edu"


def is_from_shed(tool_id: str) -> bool:
    parts = tool_id.split("/")
    return len(parts) > 4 and parts[1] == "repos"


def split_version(tool_id: str) -> tuple[str, str]:
    """Split a Tool Shed id, which is host/repos/owner/repository/name/version. Other ids hold no version."""
    if not is_from_shed(tool_id):
        return tool_id, ""
    parts = tool_id.split("/")
    return "/".join(parts[:5]), "/".join(parts[5:])


def with_version(stem: str, version: str) -> str:
    return f"{stem}/{version}" if is_from_shed(stem) else stem


def id_to_type(tool: Tool) -> str:
    """Return the id without a made-up version, which would count as given if it were typed."""
    return split_version(tool.id)[0] if tool.version_made_up else tool.id


def sample_to_type(sample: str) -> str:
    """Return what an admin would type for an id that was made from a key."""
    stem, version = split_version(sample)
    return stem if version in (SAMPLE_VERSION, NEWEST_VERSION) else sample


def tool_spelt_out(key: str) -> str | None:
    """Return the id, without a version, of the one tool that the key is written for. A pattern has none."""
    stem = re.sub(r"/\.[*+]$", "", key.removeprefix("^").removesuffix("$"))
    if set(re.sub(r"\\.", "", stem)) & set("*+?|[({") or ("/" in key and not is_from_shed(stem)):
        return None
    return split_version(stem.replace("\\", ""))[0]


def _with_name(sample: str, name: str) -> str:
    """Return the id of a tool of that name in the sample's repository, or else in a repository of its own."""
    repository = sample.split("/")[:4] if is_from_shed(sample) else [MAIN_SHED, "repos", "any", name]
    return "/".join([repository[0] or MAIN_SHED, *repository[1:], name])


@dataclass
class KnownTool:
    stem: str  # the id without a version
    is_spelt_out: bool = False  # and not only guessed from a key for a whole repository, or a pattern
    keys: list[tuple[Entry, str]] = field(default_factory=list)  # each with a version that it matches

    @property
    def name(self) -> str:
        return tool_name(self.stem)

    def keys_matching(self, version: str) -> set[str]:
        tool_id = with_version(self.stem, version)
        return {entry.key for entry, _ in self.keys if match_end(entry.key, tool_id) is not None}


class ToolIndex:
    def __init__(self, config: Config, recorded_ids: Iterable[str] = ()) -> None:
        self.config = config
        self.by_stem: dict[str, KnownTool] = {}
        for entry in config.concrete("tools"):
            for sample in sample_branches(entry.key):
                self._add(entry, sample)
        for tool_id in recorded_ids:
            self._tool(split_version(tool_id)[0]).is_spelt_out = True
        self._add_beside(config)
        self.by_name: dict[str, list[KnownTool]] = {}
        for tool in self.by_stem.values():
            self.by_name.setdefault(tool.name.lower(), []).append(tool)

    def _add_beside(self, config: Config) -> None:
        """Add the tools that only another dispatcher, or the job_conf itself, has an entry for."""
        for other in config.others:
            for stem, known in ToolIndex(other).by_stem.items():
                self._tool(stem).is_spelt_out |= known.is_spelt_out
        lowered = {stem.lower() for stem in self.by_stem}
        for stem, _ in map(split_version, filter(is_from_shed, config.mapped_ids)):
            if stem not in lowered:
                self._tool(stem).is_spelt_out = True

    def mapped_versions(self, stem: str) -> list[str]:
        """Return the versions that the job_conf singles out."""
        mapped = map(split_version, self.config.mapped_ids)
        return [version for other, version in mapped if version and other == stem.lower()]

    def _tool(self, stem: str) -> KnownTool:
        return self.by_stem.setdefault(stem, KnownTool(stem))

    def _add(self, entry: Entry, sample: str) -> None:
        if sample.startswith("/repos/"):  # the key leaves the Tool Shed open
            sample = MAIN_SHED + sample
        stem, version = split_version(sample)
        if tool_name(stem) == "any" and "any" not in entry.key:  # a catch-all names no tool
            return
        tool = self._tool(stem)
        tool.keys.append((entry, version))
        if is_from_shed(stem):
            tool.is_spelt_out |= literal_part(entry.key).rstrip("/").count("/") >= 4
        else:
            tool.is_spelt_out |= ".*" not in entry.key

    def caught_by_pattern(self, name: str) -> list[KnownTool]:
        """Return Tool Shed ids with this name that a key such as `.*/data_manager_.*` matches for the name's sake."""
        if "/" in name or " " in name or self.has_own_entry(name):
            return []
        found: dict[str, KnownTool] = {}
        for entry in self.config.of_kind("tools"):
            if entry.abstract or "/" not in entry.key or name[:3] not in entry.key:
                continue
            stems = [*(_with_name(sample, name) for sample in sample_branches(entry.key)), _with_name("", name)]
            for stem in stems:
                unrelated = "/".join("other" if part == name else part for part in stem.split("/"))
                matches = (match_end(entry.key, f"{each}/{SAMPLE_VERSION}") is not None for each in (stem, unrelated))
                if tuple(matches) == (True, False):
                    found.setdefault(stem, KnownTool(stem))
                    break
        return list(found.values())

    def has_own_entry(self, tool_id: str) -> bool:
        """Return whether a key that matches the id names this tool, as a catch-all does not."""
        stem = split_version(tool_id)[0]
        known = self.by_stem.get(stem)
        own_keys = {entry.key for entry, _ in known.keys} if known else set()
        for entry, _ in matching(self.config, "tools", tool_id):
            after_host = entry.key.rpartition("/repos/")[2].replace("\\", "")
            if entry.key in own_keys or tool_name(stem) in after_host:
                return True
        return False

    def keys_for_some_versions(self, stem: str) -> list[Entry]:
        """Return keys whose match depends on the version in the id."""
        if not is_from_shed(stem):
            return []
        known = self.by_stem.get(stem)
        entries = [entry for entry, _ in known.keys] if known else []
        entries += [entry for entry, _ in matching(self.config, "tools", f"{stem}/{SAMPLE_VERSION}")]
        by_key = {entry.key: entry for entry in entries}
        unlikely = (f"{stem}/0.987", f"{stem}/987.0")
        return [entry for key, entry in by_key.items() if any(match_end(key, name) is None for name in unlikely)]
