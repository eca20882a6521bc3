"""What a revision decides for the recorded jobs, in figures."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.replay import metrics_export, undecided
from traces.review import review_wording
from traces.server.jobs.actions import replays
from traces.server.models import Replay, Run
from traces.server.roles import Role
from traces.server.web import charts
from traces.server.web.pages import button, download, id_in, loaded_revision, show, site_at, typed, username, waiting


def jobs_by(replay: Replay) -> dict[str, Mapping[str, Any]]:
    """Return the counts that are drawn as bars, by the field that the job list filters on."""
    document = replay.document
    return {
        "outcome": document.outcomes,
        "group": document.groups,
        "destination": {name: load.jobs for name, load in document.destinations.items()},
        "tool": document.tools,
    }


def jobs_url(replay: Replay, field: str, value: str) -> str:
    return reverse("jobs", args=[replay.site.slug], query={"replay": replay.pk, field: value})


def _metrics(replay: Replay) -> dict[str, Any]:
    document = replay.document
    drawn = {
        f"By {field}": charts.bars(values, partial(jobs_url, replay, field), jobs_url(replay, "others", field))
        for field, values in jobs_by(replay).items()
    }
    is_unsure = document.outcomes["undecided"] > document.jobs / 10
    return {
        "replay": replay,
        "metrics": document,
        "charts": drawn,
        "revision": replay.revision,
        "undecided": review_wording.undecided_lines(document) if is_unsure else [],
        "worth_skipping": undecided.worth_skipping([(document, document.jobs)]),
    }


@button(Role.VIEWER)
def new_replay(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    revision = loaded_revision(number) if (number := id_in(request.POST, "revision")) else None
    return redirect(replays.request_replay(revision.site if revision else site, revision))


def of_revision(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    done, pending = replays.to_show(revision.site, revision)
    return redirect(done or pending or replays.request_replay(revision.site, revision))


def replay(request: HttpRequest, pk: int) -> HttpResponse:
    replay = get_object_or_404(Replay, pk=pk)
    if page := waiting(request, replay.run, "Replaying the recorded jobs", site=replay.site):
        return page
    if not replay.revision:
        return redirect("agreement", replay.site.slug)
    rules = sorted(replay.document.rules, key=lambda rule: (-rule.matched, -rule.reached))
    return show(request, "jobs/replay.html", site=replay.site, rules=rules, **_metrics(replay))


def export_metrics(request: HttpRequest, pk: int, form: str) -> HttpResponse:
    if not (content_type := metrics_export.CONTENT_TYPES.get(form.replace("txt", "text"))):
        raise Http404
    replay = get_object_or_404(Replay, pk=pk, run__state=Run.Status.DONE)
    return download(metrics_export.export(replay.document, form), f"{replay.site.slug}-metrics.{form}", content_type)


@button(Role.EDITOR)
def skip_rule(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    replays.skip_rule(revision, typed(request, "skip"), by=username(request))
    return redirect("revision-jobs", pk)
