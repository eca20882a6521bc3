"""Pages on what the recorder has sent: one job's attempts, and the jobs that wait."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse

from traces.documents.job_conf import Setting
from traces.documents.records import Cause, Limits, Load
from traces.explain import held_back, record_wording
from traces.server.configs.actions import contents
from traces.server.models import Revision, StoredRecord
from traces.server.recorder.actions import recorded_configs
from traces.server.recorder.actions import waiting as waiting_jobs
from traces.server.web.pages import page_of, show, site_at


@dataclass
class RecordRow:
    record: StoredRecord
    resubmission: str = ""

    @property
    def revision(self) -> Revision | None:
        return self.record.config.revision

    @cached_property
    def revision_then(self) -> Revision | None:
        return recorded_configs.revision_at(self.record.config, self.record.first_at)

    @property
    def cause(self) -> Cause | None:
        """Return the cause, or None until the record has been replayed."""
        return self.record.checked.cause if self.record.packed_check else None

    @property
    def settings(self) -> list[Setting]:
        """Return those of the revision's job_conf, which tell the line of a limit."""
        routing = contents.routing(self.revision_then) if self.revision_then else None
        return (routing.job_conf.settings or []) if routing else []

    @property
    def limits(self) -> list[str]:
        record = self.record
        load = Load(**record.load) if record.load else None
        found = held_back.limits_on(record.document, Limits(**record.config.limits), load)
        return [limit.words(self.settings) for limit in found]

    @property
    def walltime(self) -> str:
        return held_back.over_walltime(Limits(**self.record.config.limits), self.settings)

    @property
    def lasted(self) -> str:
        return record_wording.duration(self.record.last_at - getattr(self.record, "since", self.record.first_at))

    @property
    def was_held(self) -> bool:
        """Return whether the job was held back by Galaxy, after TPV had placed it."""
        return self.record.outcome == "scheduled" and self.record.last_at > self.record.first_at


def _group_row(group: waiting_jobs.WaitingGroup, now: waiting_jobs.Waiting) -> dict[str, Any]:
    row = RecordRow(group.example)
    return {
        "jobs": group.jobs,
        "row": row,
        "words": group.limit.words(row.settings) if group.limit else "",
        "longest": record_wording.duration((now.as_of or group.since) - group.since),
    }


def waiting_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    now = waiting_jobs.at(site)
    listed = now.records
    if "cause" in request.GET:
        listed = now.deferred.filter(cause=request.GET["cause"])
    elif "mapped" in request.GET:
        listed = now.mapped
    page = page_of(request, listed.select_related("job", "config__revision").order_by("since", "id"))
    return show(
        request,
        "recorder/waiting.html",
        "waiting",
        site=site,
        now=now,
        causes=[_group_row(group, now) for group in waiting_jobs.by_cause(now.deferred)],
        mapped=[_group_row(group, now) for group in waiting_jobs.by_limit(now.mapped)],
        page=page,
        rows=[RecordRow(record) for record in page],
        is_filtered=listed is not now.records,
    )
