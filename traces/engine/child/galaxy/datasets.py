"""A job's inputs as Galaxy's datasets and collections."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from traces.documents.job import LEFT_OUT, Input
from traces.engine.child import gaps
from traces.engine.child.galaxy import unknown_size
from traces.engine.child.galaxy.stand_in import Invented, StandIn, given_or, peek
from traces.engine.child.galaxy.stored_values import LeftOut

_NO_EXTENSION = Input().extension


class MetadataCollection(Mapping[str, Any]):
    """As in Galaxy, an unknown key gives None, even to `get` with a default, and `in` holds for every key."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        path = f"the input's metadata {name}"
        if name not in self._values:
            gaps.notice("parameter", path, in_words=True)
        value = self._values.get(name)
        if value == LEFT_OUT:
            value = LeftOut(path)
            value.note()
        return value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("spec", "parent", "element_is_set"):  # these need the datatype
            raise gaps.failure(AttributeError(name), "attribute", f"input.metadata.{name}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class _Sized(StandIn):
    _is_input = True
    _known_bytes: int | None

    @property
    def _bytes(self) -> int:
        return unknown_size.refuse() if self._known_bytes is None else self._known_bytes

    def get_size(self, nice_size: bool = False, calculate_size: bool = True) -> Decimal | int | str:
        if nice_size:
            from galaxy.util import nice_size as in_words

            return str(in_words(self._bytes))
        return Decimal(self._bytes) if self._bytes else 0

    def get_total_size(self) -> Decimal:
        gaps.notice("invented", f"{self._label}.get_total_size()", "its size without extra files", of_input=True)
        return Decimal(self._bytes)

    def has_data(self) -> bool:
        return self._bytes > 0


class Dataset(_Sized):
    def __init__(self, number: int, given: Input, knows_size: bool) -> None:
        self._known_bytes = int(given.size_gb * 1024**3) if knows_size else None
        super().__init__(
            "input.dataset",
            id=given.dataset_id or Invented(-number, matters_to_helpers=False),
            object_store_id=given_or(given.object_store_id, None),
        )

    @property
    def file_size(self) -> Decimal:
        return Decimal(self._bytes)

    @property
    def total_size(self) -> Decimal:
        gaps.notice("invented", f"{self._label}.total_size", repr(self.file_size), of_input=True)
        return self.file_size


class HistoryDatasetAssociation(_Sized):
    def __init__(self, number: int, given: Input, knows_size: bool) -> None:
        dataset = Dataset(number, given, knows_size)
        self._known_bytes = dataset._known_bytes
        self._id = given.hda_id or number
        extension = Invented(_NO_EXTENSION) if given.extension == _NO_EXTENSION else given.extension
        super().__init__(
            "input",
            id=given_or(given.hda_id, number),
            name=given_or(given.dataset_name, "Unnamed dataset"),
            dataset=dataset,
            dataset_id=given_or(given.dataset_id, peek(dataset, "id")),
            extension=extension,
            ext=extension,
            metadata=MetadataCollection(given.metadata),
        )

    def get_dbkey(self) -> Any:
        stored = self.metadata.dbkey
        first = next(iter(stored), None) if isinstance(stored, list) else stored
        return "?" if first is None else first

    @property
    def dbkey(self) -> Any:
        return self.get_dbkey()


class DatasetCollection(StandIn):
    pass


class HistoryDatasetCollectionAssociation(StandIn):
    def __init__(self, number: int, datasets: list[HistoryDatasetAssociation]) -> None:
        collection = DatasetCollection("input collection.collection", dataset_instances=datasets)
        super().__init__("input collection", id=number, collection=collection, dataset_instances=datasets)


class DatasetCollectionElement(StandIn):
    pass


class LibraryDatasetDatasetAssociation(StandIn):
    pass


class JobToInputDatasetAssociation(StandIn):
    _is_input = True


class JobToInputDatasetCollectionAssociation(StandIn):
    pass
