"""Finds jobs by what happened to them in Galaxy, as the recorder or an import tells it."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from traces.server.jobs.actions import usage
from traces.server.models import JobUsage, Site, StoredRecord
from traces.server.models.jobs import FAILED_STATES
from traces.server.models.records import WAITED

HAPPENINGS = {
    "finished": "finished",
    "failed": "failed",
    "killed": "ran out of memory",
    "resubmitted": "was resubmitted",
    "waited": "waited",
    "deleted": "was deleted",
    "refused": "was refused",
    "unplaced": "fitted no destination",
    "error": "crashed the config",
    "unclear": "was never placed, cause not known",
}
STATES = {"finished": ["ok"], "failed": FAILED_STATES, "deleted": ["deleted"]}


def condition(happening: str, site: Site | None) -> Q:
    if happening == "killed":
        rows = usage.rows_of(site) if site else JobUsage.objects.all()
        return Q(pk__in=rows.filter(out_of_memory=True).values("job"))
    if happening == "waited":
        records = site.records.all() if site else StoredRecord.objects.all()
        return Q(pk__in=records.filter(WAITED).values("job"))
    if happening == "resubmitted":
        return Q(was_resubmitted=True)
    return Q(state__in=STATES[happening]) if happening in STATES else Q(failure=happening)


def stopped_by_a_line() -> QuerySet[StoredRecord]:
    """Select a job's last record, if a rule or a field is known to have stopped it. A tool's entry is neither."""
    last = StoredRecord.objects.filter(job=OuterRef("pk"), is_last=True)
    return last.exclude(cause="").exclude(cause__startswith="tool ")


def of_cause(key: str) -> Q:
    """Without a key, select the jobs that no rule or field is known to have stopped."""
    return Q(Exists(stopped_by_a_line().filter(cause=key))) if key else ~Q(Exists(stopped_by_a_line()))
