"""What a suggestion would override without evidence."""

from collections.abc import Collection, Iterator

from traces.config import reading
from traces.config.matching import matching
from traces.documents.config import Config, Definition
from traces.sizing.documents import RULE, Overridden, ToolSizing

_PLAIN = {"cores", "gpus", "input_size", "min", "max", "int", "round", "float"}


def _names(definition: Definition, field: str) -> set[str]:
    return set(reading.free_names(str(definition.fields[field].value))) - _PLAIN


def of(config: Config, tool: ToolSizing, matched: Collection[int], by_size: Collection[str]) -> Iterator[Overridden]:
    """`matched` are the rules that its jobs matched, and `by_size` those that set its memory at some size seen."""
    keys = {entry.key for tool_id in tool.ids for entry, _ in matching(config, "tools", tool_id)} | {config.default}
    entries = [entry for entry in config.of_kind("tools") if entry.key in keys]
    rules = {rule.layers[-1]: rule for entry in entries for rule in config.rules_of(entry)}
    formulas = [layer for entry in entries for layer in config.own_layers(entry) if "mem" in layer.fields][-1:]
    for index, rule in rules.items():
        setters = config.setters(rule)
        if "mem" not in setters or rule.name == RULE:
            continue
        last = config.last(rule)
        if index in matched:
            formulas.append(setters["mem"])
        elif _names(setters["if"], "if") or rule.name in by_size:
            yield Overridden(rule=rule.name, is_of_default=last.key == config.default, **dict(last.location))
    for formula in formulas:
        if names := sorted(_names(formula, "mem")):
            yield Overridden(names=names, **dict(formula.at("mem")))
