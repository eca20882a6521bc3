"""What a site's tool lists and recorded jobs say together, and what that means for a config's keys."""

import re
from collections.abc import Iterable
from functools import cached_property

import regex

from traces.config.matching import matching
from traces.config.possible_ids import ids_for
from traces.config.tool_index import MAIN_SHED, is_from_shed, split_version, with_version
from traces.documents.config import Config, Entry
from traces.documents.installed import SiteFacts, ToolList
from traces.documents.keys import KeyIndex
from traces.documents.patterns import SAMPLE_VERSION, match_end
from traces.text.wording import count, listed

_UNRELATED = ("zzz", f"{MAIN_SHED}/repos/zzz/zzz/zzz/{SAMPLE_VERSION}")


def repository_of(tool_id: str) -> str:
    return "/".join(tool_id.split("/")[:4]) if is_from_shed(tool_id) else ""


def version_order(version: str) -> tuple[list[list[int]], str]:
    """Order a version by its numbers. Those after a plus, as in 2.1+galaxy10, count last."""
    return [[int(digits[:18]) for digits in re.findall(r"\d+", part)] for part in version.split("+")], version


def names_tools(config: Config, entry: Entry) -> bool:
    """Return whether the entry names tools, which the default entry, a parent and a catch-all do not."""
    if entry.abstract or config.is_default(entry):
        return False
    return all(match_end(entry.key, tool_id) is None for tool_id in _UNRELATED)


def entries_naming(config: Config, tool_id: str) -> list[Entry]:
    """Return the entries of any dispatcher that name this tool."""
    met = ((each, entry) for each in config.with_others for entry, _ in matching(each, "tools", tool_id))
    return [entry for each, entry in met if names_tools(each, entry)]


class Installed:
    def __init__(self, site: SiteFacts) -> None:
        self.repositories = {repository for given in site.lists for repository in given.repositories}
        self.from_galaxy = {stem for given in site.lists for stem in given.tools}
        self._versions: dict[str, set[str]] = {}
        for given in site.lists:
            for stem, versions in given.tools.items():
                self._versions.setdefault(stem, set()).update(versions)
        for stem, version in map(split_version, site.ran):
            self._versions.setdefault(stem, set()).update(filter(None, [version]))

    def __bool__(self) -> bool:
        return bool(self.repositories or self._versions)

    @cached_property
    def stems(self) -> list[str]:
        return sorted(self._versions)

    def versions(self, stem: str) -> list[str]:
        """Return the versions of a tool, with the newest last."""
        return sorted(self._versions.get(stem, ()), key=version_order)

    @cached_property
    def ids(self) -> list[str]:
        """Return the ids as Galaxy hands them to TPV, with the newest version of each tool last."""
        shed = (with_version(stem, version) for stem in self.stems for version in self.versions(stem))
        return list(dict.fromkeys([*shed, *(stem for stem in self.stems if not is_from_shed(stem))]))

    def ids_of(self, stem: str) -> list[str]:
        """Return the ids to match keys with. A recorded job may lack the version."""
        return list(dict.fromkeys(with_version(stem, version) for version in self.versions(stem) or [SAMPLE_VERSION]))

    @cached_property
    def bare_repositories(self) -> set[str]:
        """Return the repositories whose tools Galaxy's list does not give, so that any tool may be in them."""
        return self.repositories - set(map(repository_of, self.from_galaxy))

    def met_by(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """Return, for each key, the tools that it matches, and else the repositories that it names."""
        met: dict[str, list[str]] = {key: [] for key in keys}
        if not met:
            return met
        index = KeyIndex(met)
        for stem in self.stems:
            ids = self.ids_of(stem)
            for key in {key for name in ids for key in index.possible(name) if match_end(key, name) is not None}:
                met[key].append(stem)
        for key, found in met.items():
            if not found:
                found += sorted(self.bare_repositories.intersection(map(repository_of, ids_for(key))))
        return met

    def may_be_in_a_repository(self, key: str) -> bool:
        """Return whether the key could match some tool of a listed repository, whatever its tools are called."""
        if "{" in key or not self.bare_repositories:  # compiling a counted repeat has no time limit
            return bool(self.bare_repositories)
        try:
            pattern = regex.compile(key)
            return any(pattern.match(f"{name}/", partial=True, timeout=0.05) for name in self.bare_repositories)
        except (regex.error, TimeoutError, RecursionError):
            return True

    def without_entry(self, config: Config) -> list[str]:
        """Return tools that no key names in their newest version, and repositories none of whose tools a key names."""
        keys = (entry.key for each in config.with_others for entry in each.of_kind("tools") if not entry.abstract)
        named = {repository_of(tool_id) for key in keys for tool_id in ids_for(key)}
        repositories = self.repositories - named - set(map(repository_of, self.stems))
        ids = {stem: self.ids_of(stem)[-1] for stem in self.stems}
        ids |= {name: f"{name}/{name.split('/')[-1]}/{SAMPLE_VERSION}" for name in repositories}
        return sorted(name for name, tool_id in ids.items() if not entries_naming(config, tool_id))


def is_repository(name: str) -> bool:
    return name.count("/") == 3 and name.split("/")[1] == "repos"


def tools_and_repositories(tools: int, repositories: int) -> str:
    parts = [count(tools, "tool")] if tools else []
    if repositories:
        parts.append(count(repositories, "repository", "repositories"))
    return listed(parts)


def described(tools: ToolList) -> str:
    source = "Ephemeris list" if tools.form == "ephemeris" else "Galaxy's list"
    return f"{source} of {tools_and_repositories(len(tools.tools), len(tools.repositories))}"
