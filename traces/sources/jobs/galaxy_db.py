"""Reads jobs from Galaxy's PostgreSQL database, with the query that admins can also run in psql.

Each query is short and has a transaction of its own, since a read replica cancels one that holds up its recovery.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from traces.documents.base import Problem, bad_input
from traces.sources.jobs.job_rows import RowReader, attempt
from traces.sources.jobs.job_tables import Row

QUERY = Path(__file__).with_name("galaxy_jobs.sql")
JOBS_AT_ONCE = 250
IDS_AT_ONCE = 10_000
PAUSES = (0, 1, 2, 5, 10, 20, 30, 30, 30)  # in seconds, before each new try
_BY_ID = "SELECT id, create_time, update_time FROM job WHERE id > %(id)s ORDER BY id LIMIT %(most)s"
# Only update_time has an index. No job was updated before it was created.
_BY_UPDATE = """
    SELECT id, create_time, update_time FROM job
    WHERE update_time >= %(time)s AND (update_time > %(time)s OR id > %(id)s) ORDER BY update_time, id LIMIT %(most)s"""


class _Database:
    def __init__(self, url: str) -> None:
        # galaxy.yml names the database as SQLAlchemy does, often with a driver after a plus sign.
        self._url = re.sub(r"^(\w+)\+\w+:", r"\1:", url)
        self._connection = self._connect()

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._url, connect_timeout=10, prepare_threshold=None)
        connection.read_only = True
        return connection

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, values: dict[str, Any] | None = None) -> list[Any]:
        pauses = iter(PAUSES)
        while True:
            try:
                if self._connection.closed:
                    self._connection = self._connect()
                with self._connection.transaction():
                    return self._connection.execute(query.encode(), values).fetchall()
            except psycopg.OperationalError:
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)


def _ids_between(database: _Database, since: date | None, until: date | None) -> list[int]:
    found = set()
    after = {"id": 0, "time": since, "most": IDS_AT_ONCE}
    while page := database.rows(_BY_UPDATE if since else _BY_ID, after):
        for number, created, _ in page:
            if not created or (since or date.min) <= created.date() < (until or date.max):
                found.add(number)
        after |= {"id": page[-1][0], "time": page[-1][2]}
    return sorted(found)


def _query(**values: str) -> str:
    text = re.sub(r"^(\\|--).*", "", QUERY.read_text(), flags=re.MULTILINE)
    return re.sub(r":'(\w+)'", lambda found: sql.Literal(values[found[1]]).as_string(), text)


def read_jobs(url: str, since: date | None, until: date | None, ids: Sequence[int]) -> Iterator[Row]:
    reader = RowReader(None)
    try:
        with closing(_Database(url)) as database:
            wanted = sorted(set(ids)) or _ids_between(database, since, until)
            for start in range(0, len(wanted), JOBS_AT_ONCE):
                page = ",".join(map(str, wanted[start : start + JOBS_AT_ONCE]))
                for (text,) in database.rows(_query(since=str(since or ""), until=str(until or ""), ids=page)):
                    row = attempt(reader.from_object, data := json.loads(text))
                    yield Problem(message=f"Job {data['id']} cannot be used: {row}.") if isinstance(row, str) else row
    except psycopg.Error as error:
        raise bad_input(f"Galaxy's database cannot be read: {str(error).splitlines()[0]}") from error
