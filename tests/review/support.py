from traces.documents.installed import SiteFacts
from traces.review.sides import Sides
from traces.review.tables import TableComparer
from traces.workflows import reviewing

PARAMS = "job.get_param_values(app)"
SHED = "toolshed.g2.bx.psu.edu/repos/iuc/"
CLUSTER = {"runner": "slurm", "max_accepted_cores": 32, "max_accepted_mem": 128}


def rule(condition, **effect):
    return {"rules": [{"id": "r", "if": condition, **effect}]}


def review_without_jobs(before, after, site=None):
    """Make a whole review in one go, without recorded jobs, findings or pins."""
    site = site or SiteFacts()
    changes = reviewing.changes_between(before, after)
    tables = TableComparer((before, after), changes, [], site)
    comparer = reviewing.comparer_for(before, after, changes, site)
    tally = reviewing.compare_tables(Sides((before, after), []), comparer, tables, tables.reach.tools)
    return reviewing.conclude(before, after, changes, tally, ([], []), [], [], site, has_tables=True)
