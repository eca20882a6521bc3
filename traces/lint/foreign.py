"""Marks findings in files that the site does not own, and folds them away unless its own jobs suffer."""

from collections.abc import Collection, Iterable
from functools import cached_property

from traces.config.installed import Installed, entries_naming, names_tools, repository_of
from traces.config.matching import escaped
from traces.config.mentions import definitions_of
from traces.config.tool_index import split_version
from traces.documents.config import Config, Entry, Kind, Spot
from traces.documents.decision import FAILURES
from traces.documents.findings import BREAK_EVERY_MATCH, Finding
from traces.documents.sentences import Message
from traces.documents.trace import Trace

# These are about the question that was asked, and say why an entry did not answer it.
_ABOUT_THE_JOB = ("version-made-up", "near-miss")


class CannotOverride(Message):
    file: str

    def words(self) -> str:
        advice = "No later file can take it back: until it is fixed, load an earlier version."
        return f"{_report_upstream(self.file)} {advice}"


class HowToOverride(Message):
    """Advice on a finding in another's file. The fields say in which entry, rule and field it stands."""

    file: str
    own_file: str | None
    code: str
    kind: Kind
    key: str
    escaped_key: str
    rule: str | None
    is_named: bool
    field: str | None

    def words(self) -> str:
        where = self.own_file or "a file of your own that loads after it"
        return f"{_report_upstream(self.file)} To override it in {where}, {_override(self)}."


def _report_upstream(file: str) -> str:
    return f"{file} is not the site's own, so report this upstream."


def _override(advice: HowToOverride) -> str:
    entry = "`global`" if advice.kind == "global" else f"`{advice.key}` under `{advice.kind}`"
    matching_key = f"add a key that matches, with `inherits: {advice.key}`"
    by_code = {
        "key-misses-itself": f"add the key `{advice.escaped_key}` with `inherits: {advice.key}`",
        "key-never-matches": matching_key,
        "key-host-misspelt": matching_key,
        "rule-id-twice": f"give {entry} the dropped rule again, with an id of its own",
        "key-catches-longer-id": "add a new key for the longer id, with the values that it should keep",
        "near-miss": f"add a key for this tool's id with `inherits: {advice.key}`",
        "T101": f"give {entry} `abstract: true`",
        "T102": f"give {entry} a `mem`",
    }
    if advice.code in by_code:
        return by_code[advice.code]
    if advice.rule and advice.is_named:
        return f"give {entry} a rule with `id: {advice.rule}`; with `if: false` it switches this one off"
    if advice.rule:
        return f"give {entry} a rule that sets the values again; a rule without an id cannot be switched off"
    if not advice.field:
        return f"repeat {entry} with the fields that should differ"
    section, _, name = advice.field.partition(".")
    if section == "tags":
        return f"repeat {entry} with `{name}` in another list of its `scheduling`"
    if name:
        return f"repeat {entry} with your own `{name}` in `{section}`"
    return f"repeat {entry} with your own `{section}`"


class Foreign:
    def __init__(self, config: Config, files: Collection[str], installed: Installed) -> None:
        self.config = config
        self.files = files
        self.installed = installed

    def in_config(self, findings: Iterable[Finding]) -> list[Finding]:
        findings = [self._marked(finding) for finding in findings]
        harmful = [each for each in findings if each.folded and (each.severity != "note" or each.tools_hit)]
        reach = [self._entries(finding) for finding in harmful]
        keys = {key for entries in reach for _, entry in entries for key in (entry.key, escaped(entry.key))}
        met = self.installed.met_by(keys)
        for finding, entries in zip(harmful, reach, strict=True):
            finding.site_tools = sorted(self._site_tools(finding, entries, met))
            finding.folded = not finding.site_tools and not self._is_general(finding, entries)
        return findings

    def in_trace(self, trace: Trace) -> list[Finding]:
        """Mark a trace's findings. Its job suffers from one that is an error, and from a warning if it cannot run."""
        findings = [self._marked(finding) for finding in trace.findings]
        for finding in findings:
            suffers = finding.severity == "error" or (trace.outcome in FAILURES and finding.severity != "note")
            finding.folded = finding.foreign and not suffers and finding.code not in _ABOUT_THE_JOB
        return findings

    def _marked(self, finding: Finding) -> Finding:
        """Return a copy. One in another's file is folded, and advises an override in the place of its own fix."""
        if finding.file not in self.files:
            edits_foreign_file = finding.repair and finding.repair.file in self.files
            return finding.but(repair=None if edits_foreign_file else finding.repair, folded=False)
        marked = finding.but(foreign=True, folded=True, repair=None)
        if finding.code == "version-made-up":  # whose advice is to give the version
            return marked
        return marked.but(upstream_fix=finding.fix, fix=self._advice(finding).sentence)

    def _advice(self, finding: Finding) -> Message:
        spot = self.config.spot(finding)
        if not spot or finding.code in BREAK_EVERY_MATCH:
            return CannotOverride(file=finding.file)
        definition = spot.definition
        return HowToOverride(
            file=finding.file,
            own_file=self._own_file_after(finding, spot),
            code=finding.code,
            kind=definition.kind,
            key=definition.key,
            escaped_key=escaped(definition.key),
            rule=definition.rule,
            is_named=definition.named,
            field=spot.field,
        )

    def _own_file_after(self, finding: Finding, spot: Spot) -> str | None:
        """Choose a file that already has the key, or else the one with the most entries of its kind."""
        config = next((each for each in self.config.with_others if finding.file in each.files), self.config)
        if finding.file not in config.files:
            return None
        later = set(config.files[config.files.index(finding.file) + 1 :]) - set(self.files)
        alike = [each for each in config.definitions if each.file in later and each.kind == spot.definition.kind]
        same = [definition for definition in alike if definition.key == spot.definition.key]
        if same:
            return same[-1].file
        names = [definition.file for definition in alike]
        return max(dict.fromkeys(names), key=names.count, default=None)

    @cached_property
    def _users(self) -> dict[str, list[tuple[Config, Entry]]]:
        """Return, for each definition, by its place, the entries that jobs meet it through."""
        users: dict[str, list[tuple[Config, Entry]]] = {}
        for config in self.config.with_others:
            for entry in config.entries:
                if not entry.abstract or config.is_default(entry):
                    for layer in definitions_of(config, [entry]):
                        if layer.file in self.files:
                            users.setdefault(layer.place, []).append((config, entry))
        return users

    def _entries(self, finding: Finding) -> list[tuple[Config, Entry]]:
        spot = self.config.spot(finding)
        return self._users.get(spot.definition.place, []) if spot else []

    def _is_general(self, finding: Finding, entries: list[tuple[Config, Entry]]) -> bool:
        """Return whether it breaks jobs whichever tools the site has."""
        hits_unnamed_tool = any(not entries_naming(self.config, tool) for tool in finding.tools_hit)
        if finding.code in BREAK_EVERY_MATCH or hits_unnamed_tool:
            return True
        breaks_jobs = finding.severity == "error" or bool(finding.tools_hit)
        return breaks_jobs and not all(_is_for_tools(config, entry) for config, entry in entries)

    def _site_tools(self, finding: Finding, entries: list[tuple[Config, Entry]], met: dict[str, list[str]]) -> set[str]:
        tools = {split_version(tool)[0] for tool in finding.tools_hit if self._has(tool)}
        if not all(_is_for_tools(config, entry) for config, entry in entries):
            return tools
        return tools | {name for _, entry in entries for key in (entry.key, escaped(entry.key)) for name in met[key]}

    def _has(self, tool: str) -> bool:
        """Return whether the site has the tool. Without a list, the only sign is an entry in one of its own files."""
        stem = split_version(tool)[0]
        installed = self.installed
        if stem in installed.stems or repository_of(stem) in installed.bare_repositories:
            return True
        if installed.repositories or installed.from_galaxy:
            return False
        return any(entry.key in self._own_keys for entry in entries_naming(self.config, tool))

    @cached_property
    def _own_keys(self) -> set[str]:
        definitions = (definition for config in self.config.with_others for definition in config.definitions)
        return {each.key for each in definitions if each.kind == "tools" and each.file not in (None, *self.files)}


def _is_for_tools(config: Config, entry: Entry) -> bool:
    return entry.kind == "tools" and names_tools(config, entry)
