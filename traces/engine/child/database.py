"""An empty stand-in for Galaxy's database, for rules that query it."""

from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, registry

from traces.engine.child import gaps

_COLUMNS = {
    "job": "create_time update_time history_id tool_id tool_version state info user_id session_id handler "
    "job_runner_name job_runner_external_id destination_id destination_params object_store_id exit_code",
    "galaxy_user": "create_time email username active deleted disk_usage",
    "role": "name type deleted",
    "user_role_association": "user_id role_id",
    "job_parameter": "job_id name value",
    "job_metric_numeric": "job_id plugin metric_name metric_value",
}
_models = registry()
_tables = {
    name: sa.Table(
        name,
        _models.metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(column, sa.DateTime if column.endswith("_time") else sa.Text) for column in columns.split()),
    )
    for name, columns in _COLUMNS.items()
}


def model(name: str, table: str) -> type:
    mapped = type(name, (), {"table": _tables[table]})
    _models.map_imperatively(mapped, _tables[table])
    return mapped


class EmptyDatabase(Session):
    def execute(self, statement: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            result = self.run(statement, *args, **kwargs)
        except sa.exc.DBAPIError as error:
            gaps.notice("live", "Galaxy's database", "The query failed on the empty stand-in.", error)
            raise
        gaps.notice("database", "Galaxy's database")
        return result

    def run(self, statement: Any, *args: Any, **kwargs: Any) -> Any:
        return super().execute(statement, *args, **kwargs)

    def scalar(self, statement: Any, *args: Any, **kwargs: Any) -> Any:
        return self.execute(statement, *args, **kwargs).scalar()

    def scalars(self, statement: Any, *args: Any, **kwargs: Any) -> Any:
        return self.execute(statement, *args, **kwargs).scalars()

    def __call__(self) -> "EmptyDatabase":
        return self  # Galaxy's is a scoped_session


@cache
def session() -> EmptyDatabase:
    engine = sa.create_engine("sqlite://")
    _models.metadata.create_all(engine)
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA query_only = ON")  # so that one job leaves nothing for the next
    return EmptyDatabase(engine)
