"""A job's tool parameters: as Galaxy stores them, and decoded, with its inputs in their places."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from traces.documents.job import LEFT_OUT, Job
from traces.engine.child import gaps
from traces.engine.child.galaxy import datasets
from traces.engine.child.galaxy.datasets import HistoryDatasetAssociation
from traces.engine.child.galaxy.stand_in import StandIn, given_or
from traces.engine.child.galaxy.stored_values import LeftOut, StoredNumber, number_or_text

WHOLE_LIST = "the whole list of tool parameters"
_IN_REPEAT = re.compile(r"(.+)_([0-9]{1,4})")
_UNDESCRIBED = {"dce": datasets.DatasetCollectionElement, "ldda": datasets.LibraryDatasetDatasetAssociation}


class Params(dict[str, Any]):
    """Notices when code looks for a parameter that the job does not give, unless the job gives all that it had."""

    def __init__(self, values: dict[str, Any], prefix: str, is_whole: bool) -> None:
        super().__init__(values)
        self._prefix = prefix
        self._is_whole = is_whole

    def __missing__(self, name: str) -> Any:
        error = KeyError(name)
        raise error if self._is_whole else gaps.failure(error, "parameter", f"{self._prefix}{name}")

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if isinstance(value, StoredNumber | LeftOut):
            value.note()
        return value

    def __contains__(self, name: object) -> bool:
        present = super().__contains__(name)
        if not (present or self._is_whole):
            gaps.notice("parameter", f"{self._prefix}{name}")
        return present

    def _listed(self) -> None:
        if not self._is_whole:
            gaps.notice("parameter", WHOLE_LIST, in_words=True)

    def __iter__(self) -> Iterator[str]:
        self._listed()
        return super().__iter__()

    def keys(self) -> Any:
        self._listed()
        return super().keys()

    def values(self) -> Any:
        self._listed()
        return super().values()

    def items(self) -> Any:
        self._listed()
        return super().items()

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _references(value: Any) -> list[dict[str, Any]]:
    """Galaxy stores a data parameter as {"values": [{"src": "hda", "id": 7}]}."""
    entries = value.get("values") if isinstance(value, dict) else None
    is_data = isinstance(entries, list) and all(isinstance(item, dict) and "src" in item for item in entries)
    return list(entries) if is_data and entries else []


def _data_paths(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for name, value in values.items():
        if references := _references(value):
            yield f"{prefix}{name}", references
        elif isinstance(value, dict):
            yield from _data_paths(value, f"{prefix}{name}|")
        elif isinstance(value, list):
            for place, item in enumerate(value):
                if isinstance(item, dict):
                    yield from _data_paths(item, f"{prefix}{name}_{place}|")


class Parameters:
    """An imported job has Galaxy's own rows. A job that someone wrote only names each input's parameter."""

    made = 0  # Code gets at a job's inputs and parameters in no other way, even through a copy of the job.

    def __init__(self, job: Job) -> None:
        Parameters.made += 1
        self._job = job
        self.is_whole = job.is_from_galaxy and "params" not in job.unknown
        self._named: dict[str, list[HistoryDatasetAssociation]] = defaultdict(list)
        self._by_id: dict[int | None, HistoryDatasetAssociation] = {}
        self._multiple = {given.name for given in job.inputs if given.multiple}
        self._given_names = {given.name for given in job.inputs}
        for number, given in enumerate(job.inputs, 1):
            dataset = self._by_id.get(given.hda_id) if given.hda_id else None
            dataset = self._by_id[given.hda_id] = dataset or HistoryDatasetAssociation(number, given, job.knows_size)
            self._named[given.name or f"input{number}"].append(dataset)
        self._stored = dict(_data_paths(job.params))
        self._data = {path: self._resolved(path, references) for path, references in self._stored.items()}
        self._written = self._written_inputs()
        self._data |= self._written

    def _numbered(self, path: str) -> Iterator[str]:
        """Galaxy lists the datasets of one parameter as `name1`, `name2` and so on."""
        number = 1
        while (name := f"{path}{number}") in self._named and name not in self._stored:
            yield name
            number += 1

    def _resolved(self, path: str, references: list[dict[str, Any]]) -> Any:
        numbered = [self._named[name][0] for name in self._numbered(path)]
        by_place = numbered or self._named.get(path, [])
        items: list[Any] = []
        for place, reference in enumerate(references):
            source = reference["src"]
            number = reference.get("id")
            if source == "hdca" and len(references) == 1:
                return datasets.HistoryDatasetCollectionAssociation(number or 0, numbered)
            if source == "hda" and isinstance(number, int) and number in self._by_id:
                items.append(self._by_id[number])
            elif source == "hda" and len(by_place) == len(references):
                items.append(by_place[place])
            else:
                items.append(_UNDESCRIBED.get(str(source), StandIn)(f"the input {path}"))
        return items if numbered or len(items) > 1 or path in self._multiple else items[0]

    def _written_inputs(self) -> dict[str, Any]:
        accounted = {name for path in self._stored for name in (path, *self._numbered(path))}
        return {
            name: named_value if len(named_value) > 1 or name in self._multiple else named_value[0]
            for name, named_value in self._named.items()
            if name not in accounted
        }

    def input_datasets(self) -> list[StandIn]:
        associations: list[StandIn] = []
        for name, named_value in self._named.items():
            rows = [(name, dataset) for dataset in named_value]
            if isinstance(self._written.get(name), list):
                rows = [rows[0], *((f"{name}{number}", dataset) for number, dataset in enumerate(named_value, 1))]
            for row_name, dataset in rows:
                shown = given_or(row_name if name in self._given_names else None, row_name)
                associations.append(datasets.JobToInputDatasetAssociation("job input", name=shown, dataset=dataset))
        return associations

    def input_collections(self) -> list[StandIn]:
        return [
            datasets.JobToInputDatasetCollectionAssociation("job input", name=path, dataset_collection=value)
            for path, value in self._data.items()
            if isinstance(value, datasets.HistoryDatasetCollectionAssociation)
        ]

    def _with_inputs(self) -> dict[str, Any]:
        values = copy.deepcopy(self._job.params)
        for path, written in self._written.items():
            *groups, name = path.split("|")
            node = values
            prefix = ""
            for group in groups:
                node = self._group(node, prefix, group)
                prefix += f"{group}|"
            listed = written if isinstance(written, list) else [written]
            node[name] = {"values": [{"id": dataset._id, "src": "hda"} for dataset in listed]}
        return values

    def _group(self, node: dict[str, Any], prefix: str, name: str) -> dict[str, Any]:
        """`queries_0` is the first of the repeat `queries`, unless the job has a group of that very name."""
        found = None if name in node else _IN_REPEAT.fullmatch(name)
        if found and any(path.startswith(f"{prefix}{found[1]}_0|") for path in self._written):
            node.setdefault(found[1], [])
        if found and isinstance(items := node.get(found[1]), list):
            place = int(found[2])
            items += [{"__index__": index} for index in range(len(items), place + 1)]
            return _group_at(items, place)
        node.setdefault(name, {})
        return _group_at(node, name)

    def as_stored(self) -> dict[str, str]:
        return {name: as_json(value) for name, value in self._with_inputs().items()}

    def decoded(self, stored: dict[str, Any] | None = None) -> Params:
        """Return all of them, or those that code has picked from the stored ones."""
        values = self._with_inputs()
        if stored is not None:
            own = self.as_stored()
            values = {name: values[name] if own.get(name) == text else _loaded(text) for name, text in stored.items()}
        return self._decoded_group(values, "")

    def _decoded_group(self, values: dict[str, Any], prefix: str) -> Params:
        decoded = {name: self._decoded(value, f"{prefix}{name}") for name, value in values.items()}
        return Params(decoded, prefix, self.is_whole)

    def _decoded(self, value: Any, path: str) -> Any:
        if path in self._data and _references(value):
            return copy.copy(self._data[path]) if isinstance(self._data[path], list) else self._data[path]
        if isinstance(value, dict):
            return self._decoded_group(value, f"{path}|")
        if isinstance(value, list):
            return [self._decoded_item(item, path, place) for place, item in enumerate(value)]
        if value == LEFT_OUT:
            return LeftOut(path)
        return number_or_text(value, path) if self._job.untyped_params and isinstance(value, str) else value

    def _decoded_item(self, item: Any, path: str, place: int) -> Any:
        return self._decoded(item, f"{path}_{place}" if isinstance(item, dict) else path)


def _group_at(holder: Any, key: str | int) -> dict[str, Any]:
    if not isinstance(holder[key], dict):
        holder[key] = {}
    group: dict[str, Any] = holder[key]
    return group


def _loaded(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


def as_json(value: Any) -> str:
    return json.dumps(_numbers_as_text(value), sort_keys=True)


def _numbers_as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers_as_text(item) for item in value]
    if isinstance(value, dict) and not _references(value):
        kept = ("__index__", "__current_case__")
        return {name: item if name in kept else _numbers_as_text(item) for name, item in value.items()}
    return str(value) if type(value) in (int, float) else value
