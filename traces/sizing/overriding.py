"""What else the config says of a tool's memory: what a new rule would override, and where the tool is told of it."""

import re
from collections.abc import Collection, Iterator

from traces.config import reading
from traces.config.matching import matching
from traces.documents.config import Config, Definition, Entry, setters
from traces.sizing import lines
from traces.sizing.documents import RULE, Overridden, Told, ToolSizing

_PLAIN = {"cores", "gpus", "input_size", "min", "max", "int", "round", "float"}
_TELLS = re.compile(r"(-Xmx|GALAXY_MEMORY_MB).*\{[^}]*\bmem\b", re.DOTALL)


def names_in(definition: Definition, field: str) -> set[str]:
    """Return what the field reads besides the input's size and the resources."""
    return set(reading.free_names(str(definition.fields[field].value))) - _PLAIN


def entries_of(config: Config, tool: ToolSizing) -> list[Entry]:
    keys = {entry.key for tool_id in tool.ids for entry, _ in matching(config, "tools", tool_id)}
    return [entry for entry in config.of_kind("tools") if entry.key in keys]


def special_rules(config: Config, tool: ToolSizing) -> Iterator[Definition]:
    """Yield the tool's rules that set its memory on another condition than the input's size."""
    entries = [config.by_key.get(("tools", config.default or "")), *entries_of(config, tool)]
    rules = {rule.layers[-1]: rule for entry in entries if entry for rule in config.rules_of(entry)}
    by_size = {band.rule for band in tool.line}
    for rule in rules.values():
        fields = config.setters(rule)
        is_ours = rule.name.startswith(RULE)
        if "mem" in fields and names_in(fields["if"], "if") and rule.name not in by_size and not is_ours:
            yield config.last(rule)


def of(
    config: Config, tool: ToolSizing, stretches: list[lines.Stretch], spared: Collection[Definition]
) -> Iterator[Overridden]:
    """Yield what a new rule would override. `spared` are the rules that come after the new ones."""
    for rule in special_rules(config, tool):
        if rule not in spared:
            yield Overridden(rule=rule.rule, is_of_default=rule.key == config.default, **dict(rule.location))
    formulas = {each.place: each for stretch in stretches if (each := lines.setter(config, stretch.outline))}
    for formula in formulas.values() if not tool.reruns.get_more else ():
        if names := sorted(names_in(formula, "mem")):
            yield Overridden(names=names, **dict(formula.at("mem")))


def told(config: Config, stretch: lines.Stretch) -> Iterator[Told]:
    for field, definition in setters(lines.used_by(config, stretch.outline)).items():
        if found := _TELLS.search(f"{field} {definition.fields[field].value}"):
            is_for_all = definition.kind != "tools" or definition.key == config.default
            yield Told(name=found[1], is_for_all=is_for_all, **dict(definition.at(field)))
