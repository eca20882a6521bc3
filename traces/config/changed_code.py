"""The rules and formulas that a change bears on: those that changed, and those that read a changed context value."""

from collections.abc import Sequence
from dataclasses import dataclass

from traces.config.matching import matching
from traces.config.mentions import Mentions, entries_for, names_read_by
from traces.documents.changes import ConfigChange
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, Entry
from traces.documents.job import Job, Tool, User


@dataclass
class ChangedCode:
    """One rule, or an entry's own formulas, on one side."""

    config: Config
    definitions: list[Definition]
    holders: list[Entry]

    @property
    def kind(self) -> str:
        return self.holders[0].kind

    @property
    def reads_size(self) -> bool:
        conditions = (definition.fields["if"] for definition in self.definitions if "if" in definition.fields)
        return any("_size" in str(condition.value) for condition in conditions)

    def is_met_by(self, tool_id: str) -> bool:
        keys = {entry.key for entry in self.holders}
        return self.config.default in keys or any(
            entry.key in keys for entry, _ in matching(self.config, "tools", tool_id)
        )

    def is_met_as(self, user: User | None) -> bool:
        if self.kind not in ("roles", "users"):
            return user == User()
        met = entries_for(self.config, Job(tool=Tool(id="any"), user=user))
        return any(entry in self.holders for entry in met)

    def seen_by(self, job: Job) -> Mentions:
        """Return the config with the context values that this job can bring to it."""
        entries = [*entries_for(self.config, job), *(self.holders if self.kind == "destinations" else ())]
        return Mentions.of(self.config, entries).only(self.definitions)


def changed_context(change: ConfigChange) -> set[str]:
    return {field.field.removeprefix("context.") for field in change.fields if field.field.startswith("context.")}


def changed_code(configs: Sequence[Config], changes: list[ConfigChange]) -> list[ChangedCode]:
    names = {name for change in changes for name in changed_context(change)}
    rules = [{change.before_rule for change in changes}, {change.after_rule for change in changes}]
    entries = {(change.kind, change.key) for change in changes if not change.rule and not change.is_order_of_entries}
    whole = {
        (change.kind, change.key) for change in changes if not change.rule and change.action in ("added", "removed")
    }
    found: list[ChangedCode] = []
    for config, changed_rules in zip(configs, rules, strict=True):
        holders: dict[int, list[Entry]] = {}
        for entry in config.entries:
            for index in entry.rules:
                holders.setdefault(index, []).append(entry)
            own = [layer for layer in config.own_layers(entry) if layer.key == entry.key]
            if (entry.kind, entry.key) in entries or (names and _reads_any(own, names)):
                found.append(ChangedCode(config, own, [entry]))
        for index, holder in holders.items():
            layers = config.layers(config.rules[index])
            is_in_new_entry = (layers[-1].kind, layers[-1].key) in whole
            if config.rules[index].layers[-1] in changed_rules or is_in_new_entry or _reads_any(layers, names):
                found.append(ChangedCode(config, layers, holder))
    return found


def _reads_any(definitions: list[Definition], names: set[str]) -> bool:
    codes = (code for definition in definitions for code in code_fields(definition))
    return bool(names) and any(names & names_read_by(code) for code in codes)
