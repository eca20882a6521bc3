"""Galaxy's model classes, mapped to its tables, for config code that queries through SQLAlchemy."""

from enum import Enum
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.orm import registry

from traces.engine.child.galaxy.stand_in import MODEL, StandIn, lacking

JobState: Any = cast(Any, Enum)("JobState", MODEL["job_states"], type=str)
_TYPES: dict[str, Any] = {
    "bool": sa.Boolean,
    "int": sa.Integer,
    "decimal": sa.Numeric,
    "time": sa.DateTime,
    "text": sa.Text,
}
_registry = registry()
TABLES = _registry.metadata


class _ModelClass(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):  # SQLAlchemy looks around for its own
            raise AttributeError(name)
        raise lacking(cls.__name__, f"galaxy.model.{cls.__name__}.{name}", name)

    def __instancecheck__(cls, instance: object) -> bool:
        if isinstance(instance, StandIn):
            return type(instance).__name__ == cls.__name__
        return super().__instancecheck__(instance)


class _Row:
    def __getattr__(self, name: str) -> Any:
        return getattr(type(self), name)  # which says what is lacking


def _column(described: str) -> sa.Column[Any]:
    name, kind, *targets = described.split()
    keys = [sa.ForeignKey(f"{table}.id") for table in targets]
    return sa.Column(name, _TYPES[kind], *keys, primary_key=name == "id")


def _mapped(name: str, described: dict[str, Any]) -> Any:
    columns = {attribute: _column(column) for attribute, column in described["columns"].items()}
    table = sa.Table(described["table"], TABLES, *columns.values())
    mapped: Any = _ModelClass(name, (_Row,), {"table": table, "__table__": table, "__tablename__": table.name})
    _registry.map_imperatively(mapped, table, properties=columns)
    return mapped


def _add_states(job: Any) -> None:
    job.states = JobState
    job.terminal_states = [JobState.OK, JobState.ERROR, JobState.DELETED]
    job.finished_states = [*job.terminal_states, JobState.DELETING]
    job.non_ready_states = [JobState(name) for name in ("new", "resubmitted", "upload", "waiting", "queued", "running")]


CLASSES = {name: _mapped(name, described) for name, described in MODEL["classes"].items()}
_add_states(CLASSES["Job"])
