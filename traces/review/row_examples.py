"""Jobs from all the rows that a review shows, since each row, and each part of one, can have a cause of its own."""

from collections.abc import Iterator, Sequence
from itertools import islice

from traces.config.mentions import Mentions, entries_for
from traces.documents.conditions import Test
from traces.documents.config import Config
from traces.documents.job import Job, Tool, User
from traces.engine.regions import Region, example_job, split
from traces.review.row_changes import ChangedTools
from traces.table.documents import Clause

MOST_OF_A_GROUP = 40
MOST_CASES_OF_A_ROW = 6


def of_group(group: ChangedTools, tool: Tool, configs: Sequence[Config]) -> Iterator[Job]:
    """Every row gets one before any gets a second."""
    # Two rules that are edited alike give one row, so it is cut again where they meet.
    sizes = {size for one in configs for size in Mentions.of(one, entries_for(one, Job(tool=tool))).sizes()}
    cases = (row.conditions[place : place + 1] for place in range(MOST_CASES_OF_A_ROW) for row in group.rows)
    regions = (region for case in cases for clauses in case for region in _regions(clauses, sizes))
    jobs = [example_job(tool, region) for region in islice(regions, MOST_OF_A_GROUP)]
    yield from jobs
    addresses = [account for account in group.accounts if "@" in account][:MOST_OF_A_GROUP]
    yield from (job.but(user=User(email=address)) for job in jobs[:1] for address in addresses)


def _regions(clauses: list[Clause], sizes: set[float]) -> list[Region]:
    regions: list[Region] = [{}]
    for clause in clauses:
        regions = [part for region in regions if (part := split(region, clause.as_test)[not clause.holds]) is not None]
    for size in sorted(sizes):
        regions = [
            part for region in regions for part in split(region, Test("size", "below", size)) if part is not None
        ]
    return regions
