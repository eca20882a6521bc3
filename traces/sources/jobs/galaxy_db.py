"""Reads jobs from Galaxy's PostgreSQL database, with the query that admins can also run in psql."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from traces.documents.base import Problem, bad_input, complaints
from traces.sources.jobs.job_rows import RowReader
from traces.sources.jobs.job_tables import Row

QUERY = Path(__file__).with_name("galaxy_jobs.sql")
BATCH = 1000


def read_jobs(url: str, since: datetime | None, until: datetime | None, ids: Sequence[int]) -> Iterator[Row]:
    import psycopg
    from psycopg import sql

    values = {"since": str(since or ""), "until": str(until or ""), "ids": ",".join(map(str, ids))}
    text = re.sub(r"^(\\|--).*", "", QUERY.read_text(), flags=re.MULTILINE)
    text = re.sub(r":'(\w+)'", lambda found: sql.Literal(values[found[1]]).as_string(), text)
    reader = RowReader(None)
    try:
        # galaxy.yml names the database as SQLAlchemy does, often with a driver after a plus sign.
        with psycopg.connect(re.sub(r"^(\w+)\+\w+:", r"\1:", url), connect_timeout=10) as connection:
            connection.read_only = True
            with connection.cursor("vortexui_jobs") as cursor:
                cursor.itersize = BATCH
                for (row,) in cursor.execute(text.strip().removesuffix(";").encode()):
                    data = json.loads(row)
                    try:
                        yield reader.from_object(data)
                    except ValidationError as error:
                        yield Problem(message=f"Job {data['id']} cannot be used: {complaints(error)}.")
                    except ValueError as error:
                        yield Problem(message=f"Job {data['id']} cannot be used: {error}.")
                    except RecursionError:
                        yield Problem(message=f"Job {data['id']} cannot be used: a value is nested too deep.")
    except psycopg.Error as error:
        raise bad_input(f"Galaxy's database cannot be read: {str(error).splitlines()[0]}") from error
