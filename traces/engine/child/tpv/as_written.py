"""A config as its YAML reads, for a TPV that we cannot watch. It serves browsing and probes, and decides nothing."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML

from traces.documents.base import BUDGETS, CATEGORIES, LIMITS, RESOURCE_FIELDS, InputError
from traces.documents.config import ENTRY_KINDS, Config, Definition, Entry, Kind, Rule, Written
from traces.documents.files import Upload
from traces.engine.child import fields
from traces.engine.child.tpv import load_errors, origins
from traces.engine.child.tpv.node_lines import field_lines, line_of

_SCALARS = (*RESOURCE_FIELDS, *BUDGETS, *LIMITS, "rank", "inherits", "runner", "if", "execute", "fail")
_LITERAL_BLOCK = re.compile(r":\s*\|[-+\d]*\s*(#.*)?$")


def _mapping(node: Any) -> Any:
    return node if isinstance(node, Mapping) else {}


def _values(node: Any, kind: Kind, *, is_rule: bool) -> dict[str, Any]:
    values = {name: node[name] for name in (*_SCALARS, "destination_name_override") if node.get(name) is not None}
    if is_rule:
        values.setdefault("if", node.get("match"))
    for name in ("params", "context", "resubmit"):
        values |= {f"{name}.{key}": value for key, value in _mapping(node.get(name)).items()}
    env = node.get("env") or []
    items = [{"name": name, "value": str(value)} for name, value in env.items()] if isinstance(env, Mapping) else env
    values |= {f"env.{fields.env_name(item)}": fields.env_value(item) for item in items if isinstance(item, Mapping)}
    scheduling = _mapping(node.get("scheduling"))
    values |= {f"tags.{tag}": category for category in CATEGORIES for tag in scheduling.get(category) or []}
    if kind == "destinations" and not is_rule:
        values["handler_tags"] = node.get("tags") or []
    plain: dict[str, Any] = fields.plain(
        {name: value for name, value in values.items() if value is not None or "." in name}
    )
    return plain


class AsWritten:
    def __init__(self, files: list[Upload], tpv_version: str) -> None:
        self.lines = {file.name: file.text.split("\n") for file in files}
        self.definitions = [origins.SECURE_DEFAULT.definition]  # first in every config, and here in no entry
        self.default: str | None = None
        self._own: dict[tuple[Kind, str], list[int]] = {}
        self._abstract: dict[tuple[Kind, str], bool] = {}
        self._rules: dict[int, list[int]] = {}  # of each entry's definition
        for file in files:
            try:
                root = _mapping(YAML().load(file.text))
            except Exception as error:
                raise InputError(load_errors.yaml_problem(file.name, file.text, error)) from error
            self._read(file.name, root)
        self.config = self._merged(tpv_version)

    def _add(self, file: str, kind: Kind, key: str, line: int | None, node: Any, values: dict[str, Any]) -> int:
        lines = field_lines(node)
        written = {}
        for name, value in values.items():
            own = lines.get(name) or line or 1
            is_block = isinstance(value, str) and _LITERAL_BLOCK.search(self.lines[file][own - 1])
            written[name] = Written(value=value, line=own, code_line=own + 1 if is_block else None)
        self.definitions.append(Definition(kind=kind, key=key, file=file, line=line or 1, fields=written))
        return len(self.definitions) - 1

    def _read(self, file: str, root: Any) -> None:
        if node := _mapping(root.get("global")):
            self.default = node.get("default_inherits") or self.default
            values = {"default_inherits": node["default_inherits"]} if node.get("default_inherits") else {}
            index = self._add(
                file, "global", "global", line_of(root, "global"), node, values | _values(node, "global", is_rule=False)
            )
            self._own.setdefault(("global", "global"), []).append(index)
        for kind in ENTRY_KINDS:
            for key, entry in _mapping(root.get(kind)).items():
                self._read_entry(file, kind, fields.text(key), line_of(root[kind], key), _mapping(entry))

    def _read_entry(self, file: str, kind: Kind, key: str, line: int | None, node: Any) -> None:
        index = self._add(file, kind, key, line, node, _values(node, kind, is_rule=False))
        self._own[kind, key] = [*self._own.pop((kind, key), []), index]  # the later definition sets its place
        self._abstract[kind, key] = bool(node.get("abstract"))
        rules = node.get("rules") if isinstance(node.get("rules"), list) else []
        self._rules[index] = []
        for place, rule in enumerate(map(_mapping, rules)):
            self._rules[index].append(
                self._add(file, kind, key, line_of(rules, place), rule, _values(rule, kind, is_rule=True))
            )
            self.definitions[-1].named = "id" in rule
            self.definitions[-1].rule = fields.text(rule.get("id", f"rule {place + 1}"))

    def _layers(self, kind: Kind, key: str, below: tuple[str, ...] = ()) -> Iterator[int]:
        if key in below:
            return
        for index in self._own.get((kind, key), []):
            if parent := self.definitions[index].fields.get("inherits"):
                yield from self._layers(kind, str(parent.value), (*below, key))
            yield index

    def rule_stacks(self, layers: list[int]) -> list[tuple[int, ...]]:
        stacks: dict[object, tuple[int, ...]] = {}
        for index in (index for layer in layers for index in self._rules.get(layer, [])):
            rule = self.definitions[index]
            identity = rule.rule if rule.named else index
            stacks[identity] = (*stacks.get(identity, ()), index)
        return [stack for stack in stacks.values() if any("if" in self.definitions[index].fields for index in stack)]

    def _merged(self, tpv_version: str) -> Config:
        rules: dict[tuple[int, ...], int] = {}
        entries = []
        for kind, key in sorted(self._own, key=lambda pair: (*ENTRY_KINDS, "global").index(pair[0])):
            every = [*self._layers(kind, self.default or ""), *self._layers(kind, key)]
            layers = list(dict.fromkeys(reversed(every)))[::-1]
            own = [rules.setdefault(stack, len(rules)) for stack in self.rule_stacks(layers)]
            entries.append(
                Entry(kind=kind, key=key, abstract=self._abstract.get((kind, key), False), layers=layers, rules=own)
            )
        return Config(
            tpv_version=tpv_version,
            is_as_written=True,
            files=list(self.lines),
            default=self.default and fields.text(self.default),
            definitions=self.definitions,
            rules=[Rule(name=self.definitions[stack[-1]].rule or "", layers=list(stack)) for stack in rules],
            entries=entries,
        )
