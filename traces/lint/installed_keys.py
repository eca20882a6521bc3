"""The site's own keys that match none of its tools, and its tools that no key names."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from traces.config.installed import Installed, is_repository, names_tools, repository_of, tools_and_repositories
from traces.config.possible_ids import ids_for
from traces.config.tool_index import is_from_shed, split_version
from traces.documents.config import Config, Definition
from traces.documents.findings import Explanation, Finding, Mistake, Repair
from traces.documents.patterns import match_end
from traces.lint.keys import misses_itself
from traces.lint.spelling import is_misspelling
from traces.text.wording import quoted

# Galaxy leaves hidden tools out of /api/tools, and these are always hidden. A dynamic tool is matched by its type.
_NEVER_LISTED = re.compile(r"^__|^CONVERTER_|^upload1|data_manager|^user_defined")

# What is known of the installed tools: Galaxy's own list, Ephemeris lists, or only recorded jobs.
Evidence = Literal["galaxy", "ephemeris", "jobs"]

_NO_MATCH: dict[Evidence, str] = {
    "galaxy": "matches no tool in Galaxy's list, which leaves out hidden tools",
    "ephemeris": "names no repository in the site's tool lists",
    "jobs": "matches no recorded job",
}


class KeyMistyped(Mistake, code="key-mistyped"):
    key: str
    nearest: str
    respelt: str | None
    evidence: Evidence

    def explain(self) -> Explanation:
        opening = f"The key `{self.key}` {_NO_MATCH[self.evidence]}"
        if self.evidence == "jobs":
            message = (
                f"{opening}, while `{self.nearest}` is installed and has no entry in the site's "
                "files. Recorded jobs cannot show that the key's own tool is not installed too."
            )
            fix = f"If that is the one meant, write `{self.respelt}`."
        else:
            noun = "repository" if is_repository(self.nearest) else "tool"
            message = f"{opening}. The nearest installed {noun} is `{self.nearest}`."
            fix = f"Write `{self.respelt}`."
        return Explanation(message, fix if self.respelt else "If that is the one meant, spell the key like it.")


class KeyNotInstalled(Mistake, code="key-not-installed", severity="note"):
    key: str
    versions: list[str]  # in which the tool is installed
    evidence: Evidence

    def explain(self) -> Explanation:
        message = f"The key `{self.key}` {_NO_MATCH[self.evidence]}."
        if self.versions:
            message += f" The tool is installed as {quoted(reversed(self.versions), 4)}."
        return Explanation(message, "Remove the entry, unless the tool is installed in another way or will be.")


class ToolsWithoutEntry(Mistake, code="tools-without-entry", severity="note"):
    names: list[str]

    def explain(self) -> Explanation:
        repositories = sum(map(is_repository, self.names))
        counted = tools_and_repositories(len(self.names) - repositories, repositories)
        short_names = (name.rpartition("/")[2] for name in self.names)
        return Explanation(
            f"Installed without an entry, and so left to the defaults: {counted}, namely {quoted(short_names, 5)}.",
            "`vortexui lint --without-entry` and the site's Tools page list them all.",
        )


def check(config: Config, installed: Installed, foreign: Collection[str]) -> Iterator[Finding]:
    """Check the site's own files. One that serves many sites is expected to name tools that this one lacks."""
    if not installed:
        return
    for each_config in config.with_others:
        yield from _Keys(each_config, installed, foreign).findings()
    if (installed.repositories or installed.from_galaxy) and (lacking := installed.without_entry(config)):
        yield ToolsWithoutEntry(names=lacking).finding(None, "tools")


def _distance(meant: str, real: str) -> int | None:
    """Count how far two ids are apart. Any part may have a slip, and beside the same name one may wholly differ."""
    ours = meant.split("/")
    theirs = real.split("/")
    if len(ours) == 1 and is_from_shed(real):
        return 3 if ours[0] == theirs[-1] else None
    if len(theirs) == 4:  # a repository
        ours = ours[:4]
    if len(ours) != len(theirs):
        return None
    is_renamed = ours[-1] != theirs[-1]
    if is_renamed and not is_misspelling(ours[-1], theirs[-1]):
        return None
    pairs = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    unlike = sum(not is_misspelling(*pair) for pair in pairs)
    return len(pairs) + unlike if pairs and unlike <= (0 if is_renamed else 1) else None


def _respelt(key: str, meant: str, real: str) -> str | None:
    """Return the key with the real tool's parts, if it spells out those that differ."""
    if "/" not in meant and "/" in real:
        return f"{real}/.*" if key.removesuffix("$").removesuffix(".*") == meant else None
    parts = key.split("/")
    for place, (ours, theirs) in enumerate(zip(meant.split("/"), real.split("/"), strict=False)):
        if ours == theirs:
            continue
        written = re.fullmatch(r"(.*?)(\.\*|\$)?", parts[place], re.DOTALL) if place < len(parts) else None
        if not written or written[1].replace("\\", "") != ours or not re.fullmatch(r"[\w. -]+", theirs):
            return None
        parts[place] = theirs + (written[2] or "")
    return "/".join(parts)


class _Keys:
    def __init__(self, config: Config, installed: Installed, foreign: Collection[str]) -> None:
        self.config = config
        self.installed = installed
        self.written: dict[str, list[Definition]] = {}
        for definition in config.definitions:
            if definition.kind == "tools" and not definition.rule and definition.file not in (None, *foreign):
                self.written.setdefault(definition.key, []).append(definition)
        entries = (entry for entry in config.of_kind("tools") if entry.key in self.written)
        self.entries = [entry for entry in entries if names_tools(config, entry)]
        self.met = installed.met_by(entry.key for entry in self.entries)

    @cached_property
    def _unclaimed(self) -> list[str]:
        """Return the tools that no key of the site's matches. Only those can be what a mistyped key meant."""
        claimed = {name for names in self.met.values() for name in names}
        claimed |= set(map(repository_of, claimed))
        known = [*self.installed.stems, *sorted(self.installed.bare_repositories)]
        return [name for name in known if name not in claimed]

    def findings(self) -> Iterator[Finding]:
        config = self.config
        for entry in self.entries:
            samples = ids_for(entry.key)
            if self.met[entry.key] or not samples or _NEVER_LISTED.search(entry.key) or entry.key in config.parents:
                continue
            if misses_itself(config, entry) or self.installed.may_be_in_a_repository(entry.key):
                continue
            yield from self._of_key(entry.key, split_version(samples[0])[0])

    def _evidence(self, stem: str) -> Evidence:
        if self.installed.from_galaxy:
            return "galaxy"
        return "ephemeris" if self.installed.repositories and is_from_shed(stem) else "jobs"

    def _of_key(self, key: str, stem: str) -> Iterator[Finding]:
        at = self.written[key][-1]
        evidence = self._evidence(stem)
        versions = self.installed.versions(stem)
        if not versions and (nearest := self._nearest(stem)):
            respelt = _respelt(key, stem, nearest)
            mistake = KeyMistyped(key=key, nearest=nearest, respelt=respelt, evidence=evidence)
            repair = None if evidence == "jobs" else self._repair(key, respelt, nearest)
            yield mistake.finding(at, "tools", key, severity="note" if evidence == "jobs" else "warning", repair=repair)
        elif evidence != "jobs":
            yield KeyNotInstalled(key=key, versions=versions, evidence=evidence).finding(at, "tools", key)

    def _nearest(self, stem: str) -> str | None:
        distances = ((_distance(stem, name), name) for name in self._unclaimed)
        near = [(distance, name) for distance, name in distances if distance is not None]
        return min(near)[1] if near else None

    def _repair(self, key: str, respelt: str | None, nearest: str) -> Repair | None:
        if not respelt or len(self.written[key]) > 1 or respelt in self.written:
            return None
        ids = self.installed.ids_of(nearest)
        if nearest not in self.installed.repositories and all(match_end(respelt, name) is None for name in ids):
            return None
        return Repair.replacing(self.written[key][0], key, respelt)
