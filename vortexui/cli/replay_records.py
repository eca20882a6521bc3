"""`vortexui replay --records`."""

import sys
from argparse import Namespace
from contextlib import ExitStack
from itertools import groupby

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.records import Dropped, LoadedConfig, Record
from traces.engine import parallel
from traces.engine.client import Engine
from traces.sources.jobs import records as record_files
from traces.text import wording
from traces.workflows import records

CHUNK = 250
ENGINES_KEPT = 4


class _Folder:
    """Holds a folder's records in the order in which Galaxy decided, whichever handler wrote them."""

    def __init__(self, options: Namespace) -> None:
        self.configs: dict[str, LoadedConfig] = {}
        self.has_problems = False
        found: dict[str, tuple[float, str, str]] = {}  # as text, which takes a tenth of the memory
        for line in record_files.read_all(options.records):
            match line:
                case Problem():
                    self.complain(line)
                case LoadedConfig():
                    self.configs[line.id] = line
                case Dropped():
                    print(f"The handler {line.handler} dropped {wording.count(line.count, 'record')}.", file=sys.stderr)
                case Record():
                    found[line.id] = line.time.timestamp(), line.config, line.model_dump_json(exclude_defaults=True)
        if not (found or self.has_problems):
            raise bad_input("There are no records.", str(options.records))
        self.records = sorted(found.values())

    def complain(self, problem: object) -> None:
        self.has_problems = True
        print(problem, file=sys.stderr)


def replay_records(options: Namespace) -> int:
    if options.config or options.skip_rule:
        raise bad_input("Records hold their config and every rule's answer, so give neither CONFIG nor --skip-rule.")
    if options.tpv:
        raise bad_input("Records are replayed on the TPV that made them, so leave out --tpv.")
    if options.format not in ("jsonl", "traces"):
        raise bad_input("With --records, the format is jsonl or traces.")
    folder = _Folder(options)
    engines: dict[str, Engine] = {}
    unusable: set[str] = set()
    with ExitStack() as stack:
        for key, run in groupby(folder.records, key=lambda found: found[1]):
            if key in unusable:
                continue
            try:
                if not (config := folder.configs.get(key)):
                    raise bad_input(record_files.lacking_config(key))
                if key not in engines:
                    if len(engines) == ENGINES_KEPT:
                        engines.pop(next(iter(engines))).close()
                    imported = records.assemble(config)
                    engines[key] = stack.enter_context(Engine(imported.files, plain=options.plain, tpv=imported.tpv))
                for chunk in parallel.chunks((Record.model_validate_json(text) for *_, text in run), CHUNK):
                    _print(engines[key], config, chunk, options.format)
            except InputError as error:
                unusable.add(key)
                folder.complain(error)
    return 2 if folder.has_problems else 0


def _print(engine: Engine, config: LoadedConfig, chunk: list[Record], form: str) -> None:
    if form == "traces":
        for record in chunk:
            print(records.explain(engine, record, config.tpv_version).model_dump_json())
    else:
        for decision in records.decisions(engine, chunk, config.tpv_version):
            print(decision.model_dump_json())
