"""Short digests of a config's values, by which commits are compared without opening their configs."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from traces.documents.config import Config

_SIZE = 8


class Value(NamedTuple):
    file: str
    line: int | None
    written: Any
    digest: bytes


def of(config: Config, remote_files: Collection[str]) -> Iterator[Value]:
    """Yield every value. Its digest stays the same when it moves to another line, or another of the site's files."""
    for definition in (definition for part in config.with_others for definition in part.definitions):
        if not definition.file:
            continue
        owner = (definition.file in remote_files, definition.kind, definition.key)
        rule = definition.rule if definition.named else bool(definition.rule)
        for name, field in definition.fields.items():
            digest = hashlib.blake2b(ascii((owner, rule, name, field.value)).encode(), digest_size=_SIZE).digest()
            yield Value(definition.file, field.line, field.value, digest)


def packed(values: Iterable[Value]) -> bytes:
    return b"".join(sorted({value.digest for value in values}))


def unpacked(digests: bytes) -> Iterable[int]:
    return memoryview(digests).cast("Q")


def number(value: Value) -> int:
    return next(iter(unpacked(value.digest)))
