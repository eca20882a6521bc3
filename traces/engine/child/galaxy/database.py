"""Galaxy's database as rules see it here: empty, but for the queued and running jobs that the admin assumes."""

import re
import sqlite3
from functools import cache
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import Session

from traces.documents.job import DestinationLoad
from traces.documents.trace import DATABASE
from traces.engine.child import gaps
from traces.engine.child.galaxy import model

_TABLE = re.compile(r'\b(?:FROM|JOIN)\s+"?(\w+)|\b(\w+)"?\.', re.IGNORECASE)
_ADD_JOBS = """
    WITH RECURSIVE counter(number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM counter WHERE number < :jobs)
    INSERT INTO job (destination_id, state, create_time, update_time)
    SELECT :destination, :state, datetime('now'), datetime('now') FROM counter WHERE :jobs > 0
"""
_CREATE_TABLES = ";".join(
    str(sa.schema.CreateTable(table).compile(dialect=sqlite.dialect())) for table in model.TABLES.tables.values()
)
Loads = dict[str, DestinationLoad]
_failures: LRUCache[str, sa.exc.DBAPIError] | None = None


class Database(Session):
    def __init__(self) -> None:
        self._sqlite = sqlite3.connect(":memory:")
        self._loads: Loads = {}
        engine = sa.create_engine("sqlite://", creator=lambda: self._sqlite)
        self._sqlite.executescript(_CREATE_TABLES)
        self._sqlite.execute("PRAGMA query_only = ON")  # so that one job leaves nothing for the next
        sa.event.listen(engine, "after_cursor_execute", _answered)
        sa.event.listen(engine, "handle_error", lambda context: failed(context.sqlalchemy_exception))
        super().__init__(engine, autoflush=False)

    def __call__(self) -> "Database":
        return self  # Galaxy's is a scoped_session

    def execute(self, statement: Any, *args: Any, **kwargs: Any) -> Any:
        if _failures is None or not isinstance(statement, sa.TextClause) or args or kwargs:
            return super().execute(statement, *args, **kwargs)
        if known := _failures.get(statement.text):
            failed(known)
            raise known.with_traceback(None)
        try:
            return super().execute(statement)
        except sa.exc.OperationalError as error:
            _failures[statement.text] = error
            raise

    def remove(self) -> None:
        self.close()

    def hold(self, loads: Loads) -> None:
        self.close()  # which forgets whatever the last job's code added, or left failed
        if loads == self._loads:
            return
        self._loads = {"": DestinationLoad()}  # equal to no job's, should the time run out half-way
        self._sqlite.execute("PRAGMA query_only = OFF")
        with self._sqlite:
            self._sqlite.execute("DELETE FROM job")
            for destination, load in loads.items():
                for state, jobs in load:
                    self._sqlite.execute(_ADD_JOBS, {"destination": destination, "state": state, "jobs": jobs})
        self._sqlite.execute("PRAGMA query_only = ON")
        self._loads = loads


def remember_failed_queries() -> None:
    """Skip SQL that has failed before. It would fail again, since the tables' columns never change."""
    global _failures
    _failures = LRUCache(100)


def _answered(connection: Any, cursor: Any, statement: str, *details: Any) -> None:
    named = {name.lower() for names in _TABLE.findall(statement) for name in names}
    for table in sorted(named & model.TABLES.tables.keys()):
        gaps.notice("database", table)


def failed(error: BaseException | None) -> None:
    gaps.notice("live", DATABASE, "The query failed on the stand-in, which is SQLite.", error)


@cache
def _database() -> Database:
    return Database()


def session(loads: Loads) -> Database:
    database = _database()
    database.hold(loads)
    return database
