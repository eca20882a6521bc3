"""Keys that a job's tool id nearly met, and keys that a made-up version let in or kept out."""

from collections.abc import Iterator
from typing import Literal

from traces.config.matching import escaped
from traces.config.tool_index import KnownTool, ToolIndex, is_from_shed, split_version
from traces.documents.config import Config, Entry
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job import Tool, tool_name
from traces.documents.patterns import SAMPLE_VERSION, match_end
from traces.lint.spelling import is_slip

MOST = 3  # in a trace
MOST_LISTED = 5
Difference = Literal[
    "shed", "owner", "repository", "version", "no_version", "case", "short_id", "short_key", "label", "spelling", "name"
]
_PARTS: dict[int, Difference] = {0: "shed", 2: "owner", 3: "repository"}

DIFFERENCES: dict[Difference, str] = {
    "shed": "It names another Tool Shed.",
    "owner": "It names another owner.",
    "repository": "It names another repository.",
    "version": "It is for another version.",
    "no_version": "The id lacks the version that Galaxy's ids end in.",
    "case": "It differs in letter case.",
    "short_id": "It is for a whole Tool Shed id, of which this id is only a part.",
    "short_key": "It has only the tool's short name, and keys match from the start of the whole id.",
    "label": "It has the same name, but the id holds more than the name.",
    "spelling": "The tool's name is spelt a little differently there.",
    "name": "It is for the same repository, but names another tool.",
}


class KeyNearlyMatches(Mistake, code="near-miss"):
    key: str
    difference: Difference

    def explain(self) -> Explanation:
        fix = "If both mean the same tool, correct the key or the id."
        if self.difference in ("no_version", "short_id", "label"):
            fix = "If that tool was meant, give its whole id."
        difference = DIFFERENCES[self.difference]
        return Explanation(
            f"The key `{self.key}` nearly matches this tool's id, and was not applied. {difference}", fix
        )


class MadeUpVersionDecides(Mistake, code="version-made-up"):
    key: str
    version: str
    matches: bool

    def explain(self) -> Explanation:
        result = "does not match it, but matches another version"
        if self.matches:
            result = "matches it, but not every version"
        return Explanation(
            f"The version {self.version} is made up. The key `{self.key}` {result}.", "Give the tool's version."
        )


def _namesake_difference(stem: str, known: KnownTool) -> Difference | None:
    if stem == known.stem:
        return "version"
    if stem.lower() == known.stem.lower():
        return "case"
    if not is_from_shed(stem):
        return "short_id" if is_from_shed(known.stem) else "label"
    if not is_from_shed(known.stem):
        return "short_key"
    ours = stem.lower().split("/")
    theirs = known.stem.lower().split("/")
    differing = [part for place, part in _PARTS.items() if ours[place] != theirs[place]]
    return differing[0] if len(differing) == 1 else None


class NearMisses:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.index = ToolIndex(config)
        self._found: dict[tuple[str, bool], list[Finding]] = {}

    def of(self, tool: Tool) -> list[Finding]:
        key = (tool.id, tool.version_made_up)
        if key not in self._found:
            self._found[key] = list(self._findings(tool))
        return self._found[key]

    def _findings(self, tool: Tool) -> Iterator[Finding]:
        stem, version = split_version(tool.id)
        by_version = self.index.keys_for_some_versions(stem) if tool.version_made_up else []
        of_patterns = self.config.version_keys.of(tool.id) if tool.version_made_up else {}
        by_version += [entry for key in of_patterns if (entry := self.config.by_key["tools", key]) not in by_version]
        by_version.sort(key=lambda entry: match_end(entry.key, tool.id) is None)
        for entry in by_version[:MOST]:
            matches = match_end(entry.key, tool.id) is not None
            mistake = MadeUpVersionDecides(key=entry.key, version=version, matches=matches)
            yield mistake.finding(self.config.last(entry), entry.key)
        for entry, difference in self.keys_near(tool.id)[:MOST]:
            if entry not in by_version:
                miss = KeyNearlyMatches(key=entry.key, difference=difference)
                # Keys for single versions are mostly meant to leave the others out.
                severity = "note" if difference in ("version", "name") else "warning"
                yield miss.finding(self.config.last(entry), entry.key, severity=severity)

    def keys_near(self, tool_id: str) -> list[tuple[Entry, Difference]]:
        found: dict[str, tuple[Entry, Difference]] = {}
        for known, difference in self._tools_near(tool_id):
            if known.stem in found:
                continue
            for entry, _ in known.keys:
                # A key that only lacks a backslash has a finding of its own.
                if all(match_end(key, tool_id) is None for key in (entry.key, escaped(entry.key))):
                    # Of several keys for one other tool, the last is the one that wins.
                    found[entry.key if difference == "version" else known.stem] = (entry, difference)
        return sorted(found.values(), key=lambda miss: miss[1] == "version")

    def keys_like(self, name: str) -> list[tuple[Entry, str]]:
        """Return the near misses, and the keys that equal the name only as text. Each comes with a sentence on why."""
        found = [(entry, DIFFERENCES[difference]) for entry, difference in self.keys_near(name)[:MOST_LISTED]]
        for entry in self.config.of_kind("tools"):
            if match_end(entry.key, name) is None and match_end(escaped(entry.key), name) is not None:
                found.append((entry, f"Equal as text, but not as a regular expression. Write {escaped(entry.key)}"))
        return found

    def _tools_near(self, tool_id: str) -> Iterator[tuple[KnownTool, Difference]]:
        stem, version = split_version(tool_id)
        if is_from_shed(stem) and not version and stem in self.index.by_stem:
            yield self.index.by_stem[stem], "no_version"
            return
        if self.index.has_own_entry(tool_id):
            return
        name = tool_name(stem).lower()
        namesakes = self.index.by_name.get(name) or self.index.by_name.get(name.rpartition(" ")[0], [])
        for known in namesakes:
            if difference := _namesake_difference(stem, known):
                yield known, difference
        if not is_from_shed(stem) and not namesakes:
            yield from ((known, "short_id") for known in self._holding(name))
        if not namesakes:
            yield from ((known, "spelling") for known in self._misspelt(stem, name))
        if is_from_shed(stem):
            repository = stem.rpartition("/")[0]
            siblings = [known for other, known in self.index.by_stem.items() if other.rpartition("/")[0] == repository]
            # Several keys are for a suite of tools, some of which may well go without.
            yield from (
                (known, "name") for known in siblings if len(siblings) == 1 or repository.endswith(f"/{known.name}")
            )

    def _holding(self, name: str) -> Iterator[KnownTool]:
        """Find keys that hold the name, as `.*/fold/.*` holds `fold`, and `repos/lab/fold_.*` holds `fold_a`."""
        for stem, known in self.index.by_stem.items():
            if "/" in stem and f"/{name}/" in f"/{stem.lower()}/":
                yield known
            elif is_from_shed(stem) and not known.is_spelt_out and name.startswith(known.name.lower()):
                owner = "/".join(stem.split("/")[:3])
                if KnownTool(f"{owner}/{name}/{name}", keys=known.keys).keys_matching(SAMPLE_VERSION):
                    yield known

    def _misspelt(self, stem: str, name: str) -> Iterator[KnownTool]:
        owner = stem.split("/")[:3] if is_from_shed(stem) else None
        for other, tools in self.index.by_name.items():
            if is_slip(name, other):
                yield from (known for known in tools if owner in (None, known.stem.split("/")[:3]))
