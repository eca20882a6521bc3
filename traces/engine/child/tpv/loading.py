"""Loads files with TPV's own loader, and describes the result."""

import importlib
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tpv.core import loader as tpv_loader
from tpv.core.entities import Destination, TPVConfig
from tpv.core.loader import InvalidParentException, TPVConfigLoader
from yaml import safe_dump

from traces.documents import config as documents
from traces.documents.base import InputError, Problem, bad_input
from traces.documents.config import ENTRY_KINDS, Config, Definition, Dump, Entry
from traces.documents.files import Upload
from traces.engine.child import fields
from traces.engine.child.tpv import entities, load_errors, origins
from traces.engine.child.tpv.definitions import FileReader, reading
from traces.engine.child.tpv.series import SERIES, TPV_VERSION

MAX_PROBLEMS = 200


class LoadedConfig:
    def __init__(self, files: list[Upload], read_yaml: Callable[[str], Any]) -> None:
        self._read_yaml = read_yaml
        warnings.simplefilter("ignore")  # about escapes in rule code, which TPV runs all the same
        self.lines = {file.name: file.text.split("\n") for file in files}
        self.definitions = [origins.SECURE_DEFAULT.definition]
        loader = None
        for place, file in enumerate(files):
            try:
                loader = self._load(file, loader)
            except InputError as error:
                later = [problem for other in files[place + 1 :] for problem in self._on_its_own(other)]
                raise InputError(*[*error.problems, *later][:MAX_PROBLEMS]) from error
        assert loader
        self.loader = loader
        self.global_definitions = [definition for definition in self.definitions if definition.kind == "global"]
        if SERIES.has_pools and loader.config.pools and not loader.config.global_config.resource_pool_store:
            first = next(definition for definition in self.definitions if definition.kind == "pools")
            raise bad_input("TPV refuses `pools` without `global.resource_pool_store`.", first.file, first.line)

    def _on_its_own(self, file: Upload) -> list[Problem]:
        """Return what is wrong with a file that TPV never got to."""
        try:
            return self._diagnose(self._reader(file), len(self.definitions))
        except InputError as error:
            return error.problems

    def _reader(self, file: Upload) -> FileReader:
        try:
            root = self._read_yaml(file.text)
        except Exception as error:
            raise InputError(load_errors.yaml_problem(file.name, file.text, error)) from error
        if not isinstance(root, Mapping):
            what = "is empty" if root is None else "is not a mapping"
            raise bad_input(f"The file {what}. TPV needs sections such as `tools` or `destinations`.", file.name, 1)
        return FileReader(file.name, file.text, root, self.definitions)

    def _load(self, file: Upload, parent: TPVConfigLoader | None) -> TPVConfigLoader:
        reader = self._reader(file)
        start = len(self.definitions)
        try:
            with reading(reader):
                loader = TPVConfigLoader(reader.root, parent)
        except InvalidParentException as error:
            raise InputError(load_errors.parent_problem(self.definitions, error)) from error
        except Exception as error:
            problems = self._diagnose(reader, start) or list(load_errors.comment_problems(file.name, reader.root))
            fallback = Problem(file=file.name, message=fields.text(f"TPV cannot load it: {error!r:.300}"))
            raise InputError(*problems or [fallback]) from error
        for definition in self.definitions[start:]:
            if faults := list(load_errors.faults(definition, loader.compile_code_block)):
                definition.faults = faults
        return loader

    def _diagnose(self, reader: FileReader, start: int) -> list[Problem]:
        reader.root.pop("evaluator", None)
        if problems := list(load_errors.shape_problems(reader.name, reader.root)):
            load_errors.drop_invalid(reader.root)
        try:
            reader.read(TPVConfig.model_validate(reader.root))  # without an evaluator, TPV compiles nothing
        except Exception:
            return problems
        return [*problems, *load_errors.code_problems(self.definitions[start:], TPVConfigLoader({}).compile_code_block)]

    def entry_with_key(self, kind: str | None, key: str | None) -> Definition | None:
        own = (each for each in reversed(self.definitions) if (each.kind, each.key, each.rule) == (kind, key, None))
        return next(own, None)

    def describe(self, mapper: Any) -> Config:
        loaded = self.loader.config
        rules: dict[tuple[int, ...], int] = {}
        entries = []
        for kind in ENTRY_KINDS:
            of_kind = entities.of_kind(loaded, kind)
            defaults = [] if kind == "pools" else _defaults(mapper, of_kind, kind)
            for key, entity in of_kind.items():
                merged = mapper.inherit_entities([*defaults, entity])
                stacks = [_indexes(rule) for rule in merged.rules.values()]
                entries.append(
                    Entry(
                        kind=kind,
                        key=fields.text(key),
                        abstract=bool(entity.abstract),
                        layers=list(_indexes(merged)),
                        rules=[rules.setdefault(stack, len(rules)) for stack in stacks],
                        noqa=list(entity.no_qa_codes),
                    )
                )
        if layers := [index for index, definition in enumerate(self.definitions) if definition.kind == "global"]:
            entries.append(Entry(kind="global", key="global", layers=layers))
        return Config(
            tpv_version=TPV_VERSION,
            files=list(self.lines),
            default=loaded.global_config.default_inherits,
            definitions=self.definitions,
            rules=[documents.Rule(name=self.definitions[stack[-1]].rule or "", layers=list(stack)) for stack in rules],
            entries=entries,
            code_names=sorted(vars(tpv_loader)),
        )

    def dump(self) -> Dump:
        data = fields.plain(self.loader.config.model_dump(warnings=False)) | {"_sources": list(self.lines)}
        if not SERIES.has_dump_command:
            return Dump(text=safe_dump(data, sort_keys=False, allow_unicode=True), data=data)
        dumper = importlib.import_module("tpv.commands.dumper").TPVConfigDumper([])
        dumper.loader = self.loader
        dumper.config_files = list(self.lines)
        return Dump(text=fields.text(dumper.dump()), data=data)


def _defaults(mapper: Any, entries: dict[str, Any], kind: str) -> list[Any]:
    """TPV gives pools none, and asks for a tool's own requirements only when it has a job."""
    default = mapper._EntityToDestinationMapper__get_default_inherits(entries)
    entity_type = Destination if kind == "destinations" else object
    built_in = mapper._EntityToDestinationMapper__get_environment_inherits(entity_type, {})
    return [entity for entity in (default, built_in) if entity]


def _indexes(entity: Any) -> tuple[int, ...]:
    return tuple(layer.index for layer in origins.layers(entity))
