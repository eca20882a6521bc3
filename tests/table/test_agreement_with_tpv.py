import json
import random

import pytest

from tests.table import random_sites
from traces.documents.base import RESOURCES
from traces.table import building, tools
from traces.table.amounts import at_size


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, random_sites.SEEDS))])
def test_every_job_gets_the_answer_of_the_one_row_whose_conditions_it_meets(load, seed):
    dice = random.Random(seed)
    text = json.dumps(random_sites.config(dice))
    tables = list(building.tables(load(text), [tools.in_any_version(name) for name in random_sites.TOOLS]))
    assert [table.unfollowed for table in tables if not table.complete] == []
    plain = load(text, plain=True)
    jobs = [random_sites.job(dice) for _ in range(100)]
    jobs += [row.example for table in tables for row in dice.sample(table.rows, min(len(table.rows), 15))]
    for job, decision in zip(jobs, plain.decide(jobs), strict=True):
        (table,) = (table for table in tables if table.id.split("/")[:5] == job.tool.id.split("/")[:5])
        (row,) = (row for row in table.rows if row.holds_for(job))
        assert decision.candidates == row.candidates, (job, row)
        grants = {grant.destination: grant for grant in row.gets if grant.is_possible}
        outcomes = {row.outcome} if row.ranking == "fixed" else {row.outcome, *(g.outcome for g in grants.values())}
        assert decision.outcome in outcomes, (job, row)
        if decision.outcome == "scheduled":
            promised = [at_size(getattr(grants[decision.destination], name), job.size_gb) for name in RESOURCES]
            assert [getattr(decision, name) for name in RESOURCES] == pytest.approx(promised), (job, row)
