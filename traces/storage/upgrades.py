"""The one chain of upgrades, which takes a stored document from the version that wrote it to today's.

All stored documents share one version, since they hold one another. A step names the types that changed, and is applied
wherever such a type stands: first to a document, and then to those within it.
"""

from collections.abc import Callable, Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from traces.documents.base import Problem
from traces.documents.findings import Findings
from traces.documents.job_import import Report
from traces.documents.sentences import Worded, WordedCounts, kind_named
from traces.documents.trace import Gap
from traces.redaction.private import Private
from traces.review.documents import Review
from traces.storage.messages import all_kinds

Upgrade = Callable[[Any], Any]


class Outdated(Exception):
    """The document cannot be upgraded. Its owner has to work it out anew."""


def _work_out_anew(document: Any) -> Any:
    raise Outdated


def _wrap_findings(findings: list[Any]) -> dict[str, Any]:
    return {"findings": findings}


def _mark_unchanged_upstream(problem: dict[str, Any]) -> dict[str, Any]:
    if problem["message"] == "Nothing has changed upstream.":
        return problem | {"code": "unchanged-upstream"}
    return problem


def _count_rows_read(report: dict[str, Any]) -> dict[str, Any]:
    rows = sum(report.get(name, 0) for name in ("added", "known", "bad"))
    return report | {"read": report.get("read") or rows}


def _mark_described_gaps(gap: dict[str, Any]) -> dict[str, Any]:
    return {"in_words": gap["kind"] == "parameter" and " " in gap["name"]} | gap


def _admit_names_in_causes(review: dict[str, Any]) -> dict[str, Any]:
    return {"causes_are_nameless": False} | review


# For each version, what leads to it from the one before. What was stored without a version has version 1.
STEPS: dict[int, dict[type[BaseModel], Upgrade]] = {
    2: {
        Findings: _wrap_findings,
        Gap: _mark_described_gaps,
        Private: _work_out_anew,
        Problem: _mark_unchanged_upstream,
        Report: _count_rows_read,
        Review: _admit_names_in_causes,
    },
    3: {Private: _work_out_anew},  # more secrets are recognised
    4: {Private: _work_out_anew},  # fewer ordinary words are taken for secrets
}


def current_version() -> int:
    return max(STEPS)


def are_due(shape: Any, version: int) -> bool:
    return any(_steps(inner, version) for inner in types_within(shape))


def upgraded(shape: Any, data: Any, version: int) -> Any:
    """`shape` is a document's type, or the annotation of one of its fields."""
    if data is None or not are_due(shape, version):
        return data
    if _is_document(shape):
        return _upgraded_document(shape, data, version)
    if shape == Worded:
        return _upgraded_sentence(data, version)
    if shape == WordedCounts:
        pairs = data.items() if isinstance(data, dict) else data
        return [(_upgraded_sentence(text, version), times) for text, times in pairs]
    origin = get_origin(shape)
    arguments = [argument for argument in get_args(shape) if argument is not NoneType]
    if origin is list:
        return [upgraded(arguments[0], item, version) for item in data]
    if origin is dict:
        return {key: upgraded(arguments[1], item, version) for key, item in data.items()}
    if origin is Annotated or (origin in (Union, UnionType) and len(arguments) == 1):
        return upgraded(arguments[0], data, version)
    raise TypeError(f"Upgrades cannot reach into {shape}.")


def _upgraded_document(shape: type[BaseModel], data: Any, version: int) -> Any:
    for step in _steps(shape, version):
        data = step(data)
    annotations = _annotations(shape)
    return data | {name: upgraded(annotations[name], data[name], version) for name in data if name in annotations}


def _upgraded_sentence(data: Any, version: int) -> Any:
    if isinstance(data, str):
        return data
    return data | {"facts": upgraded(kind_named(data["phrase"]), data["facts"], version)}


@cache
def _annotations(document: type[BaseModel]) -> dict[str, Any]:
    document.model_rebuild()  # which resolves a type that is named in quotes
    return {name: field.rebuild_annotation() for name, field in document.model_fields.items()}


def _steps(shape: type[BaseModel], version: int) -> list[Upgrade]:
    later = [STEPS[number] for number in sorted(STEPS) if number > version]
    return [step for steps in later for changed, step in steps.items() if issubclass(shape, changed)]


@cache
def types_within(shape: Any) -> frozenset[type[BaseModel]]:
    """Return the types within a type, along with that type itself."""
    found: set[type[BaseModel]] = set()
    pending = list(_named_in(shape))
    while pending:
        document = pending.pop()
        if document not in found:
            found.add(document)
            pending += [inner for annotation in _annotations(document).values() for inner in _named_in(annotation)]
    return frozenset(found)


def _named_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if _is_document(annotation):
        yield annotation
    if annotation in (Worded, WordedCounts):
        yield from all_kinds()
    for argument in get_args(annotation):
        yield from _named_in(argument)


def _is_document(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)
