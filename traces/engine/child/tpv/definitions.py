"""Pairs what TPV made of one file with the lines that it came from."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

from traces.documents.config import ENTRY_KINDS, Definition, Kind, UnknownField, Written
from traces.engine.child import fields
from traces.engine.child.tpv import entities, origins
from traces.engine.child.tpv.node_lines import field_lines, line_of
from traces.engine.child.tpv.series import SERIES

_LITERAL_BLOCK = re.compile(r":\s*\|[-+\d]*\s*(#.*)?$")
_NOQA = re.compile(r"#\s*noqa(?::\s*([\w\-, ]+))?")
_NOT_WRITTEN_BY_ADMINS = {"evaluator", "no_qa_codes", "tpv_tags"}


class FileReader:
    def __init__(self, name: str, text: str, root: Any, known: list[Definition]) -> None:
        self.name = name
        self.lines = text.split("\n")
        self.root = root
        self.known = known

    def read(self, config: Any) -> None:
        self._read_globals(config)
        for kind in ENTRY_KINDS:
            for key, entity in entities.of_kind(config, kind).items():
                node = self.root[kind][key]
                self._attach(entity, node, kind, key, line_of(self.root[kind], key))
                self._read_rules(entity, node, kind, key)

    def _read_globals(self, config: Any) -> None:
        node = self.root.get("global") or {}
        global_config = config.global_config
        values = {"default_inherits": global_config.default_inherits} if global_config.default_inherits else {}
        values |= {f"context.{name}": value for name, value in global_config.context.items()}
        if SERIES.has_pools and global_config.resource_pool_store:
            store = global_config.resource_pool_store.model_dump(by_alias=True)
            values |= {f"resource_pool_store.{name}": value for name, value in store.items()}
        unknown = self._unknown(config, self.root) + self._unknown(global_config, node)
        if values or unknown:
            line = line_of(self.root, "global") or 1
            written = self._written(fields.plain(values), node, line)
            self.known.append(
                Definition(kind="global", key="global", file=self.name, line=line, fields=written, unknown=unknown)
            )

    def _read_rules(self, entity: Any, node: Any, kind: Kind, key: str) -> None:
        written = node.get("rules") or []
        places = list(written) if isinstance(written, dict) else range(len(written))
        # Of two rules with one id, TPV keeps the first one's place and the second one's content.
        kept = {
            place if isinstance(written, dict) else written[place].get("id", place): (number, place)
            for number, place in enumerate(places, 1)
        }
        for rule, (number, place) in zip(entity.rules.values(), kept.values(), strict=True):
            definition = self._attach(rule, written[place], kind, key, line_of(written, place))
            definition.named = "id" in written[place]
            definition.rule = fields.text(rule.id) if definition.named else f"rule {number}"
            if definition.named and isinstance(written, list):
                definition.id_line = line_of(written[place], "id")
                twins = (earlier for earlier in range(place) if written[earlier].get("id") == written[place]["id"])
                definition.replaced_lines = [line_of(written, twin) or 1 for twin in twins]

    def _attach(self, entity: Any, node: Any, kind: Kind, key: str, line: int | None) -> Definition:
        line = line or 1
        values = entities.flatten(entity)
        unknown = self._unknown(entity, node)
        unknown += self._unknown(vars(entity).get("tpv_dest_tags", entity.tpv_tags), node.get("scheduling"))
        written = self._written(values, node, line)
        repeats_env = isinstance(entity.env, list) and len(entity.env) > sum(name.startswith("env.") for name in values)
        # Beside a field, a comment that silences everything is about that line alone.
        beside_fields = {code for field in written.values() for code in self._noqa(field.line or line)} - {"noqa"}
        definition = Definition(
            kind=kind,
            key=fields.text(key),
            file=self.name,
            line=line,
            fields=written,
            unknown=unknown,
            has_unlisted_fields=repeats_env or bool(set(entity.model_extra or ()) - {field.name for field in unknown}),
            noqa=[*entity.no_qa_codes, *self._noqa(line), *self._noqa(line + 1, alone=True), *sorted(beside_fields)],
        )
        origins.add(entity, origins.Layer(definition, len(self.known)))
        self.known.append(definition)
        return definition

    def _written(self, values: dict[str, Any], node: Any, fallback: int) -> dict[str, Written]:
        lines = field_lines(node)
        written = {}
        for field, value in values.items():
            line = lines.get(field) or fallback
            is_block = isinstance(value, str) and _LITERAL_BLOCK.search(self.lines[line - 1])
            written[field] = Written(value=value, line=line, code_line=line + 1 if is_block else None)
        return written

    def _unknown(self, model: BaseModel, node: Any) -> list[UnknownField]:
        found = []
        for name in model.model_extra or ():
            line = line_of(node, name)
            if line and not {"noqa", "T104"} & set(self._noqa(line)):
                known = {field.alias or own for own, field in type(model).model_fields.items()}
                found.append(
                    UnknownField(name=fields.text(name), line=line, known=sorted(known - _NOT_WRITTEN_BY_ADMINS))
                )
        return found

    def _noqa(self, line: int, alone: bool = False) -> list[str]:
        text = self.lines[line - 1].strip() if line <= len(self.lines) else ""
        if "#" not in text:
            return []
        found = _NOQA.match(text) if alone else _NOQA.search(text)
        return re.findall(r"[\w-]+", found[1] or "noqa") if found else []


_unread: list[FileReader] = []


@contextmanager
def reading(reader: FileReader) -> Iterator[None]:
    """Meanwhile, TPV's loader hands this file's entities to the reader, after validating and before merging them."""
    _unread.append(reader)
    try:
        yield
    finally:
        _unread.clear()


def read_before_merging(original: Callable[..., None]) -> Callable[..., None]:
    def hooked(loader: Any, config: Any) -> None:
        if _unread:
            _unread.pop().read(loader.config)
        original(loader, config)

    return hooked
