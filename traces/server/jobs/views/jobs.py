"""Recorded jobs: finding one, and comparing where it ran with its replay."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from traces.documents.job import tool_name
from traces.server.configs.actions import tools
from traces.server.jobs.actions import job_names, newest, replays, usage
from traces.server.jobs.views.filters import JobFilter, job_id_in
from traces.server.jobs.views.replays import jobs_by, jobs_url
from traces.server.models import Replay, Site, StoredJob, StoredRecord
from traces.server.web import charts
from traces.server.web.pages import PAGE_SIZE, id_in, is_fragment, refresh_when_ended, show, site_at, waiting

MOST_COUNTED = 10_000
SORTED_AT_ONCE = 1000
AGREEMENT_WORDS = {
    "same": "same result",
    "candidate": "one of the candidates",
    "different": "different",
    "undecided": "undecided",
    "unclear": "not comparable",
}


def _page(
    request: HttpRequest, jobs: QuerySet[StoredJob], among: QuerySet[StoredJob], lookups: Sequence[newest.Lookup] = ()
) -> Page[Any]:
    """Count only some way beyond the page, since millions would take longer than all else."""
    number = min(id_in(request.GET, "page") or 1, 10**8)
    most = (number * PAGE_SIZE // MOST_COUNTED + 1) * MOST_COUNTED
    counted = jobs.values("time")[: most + 1].count()
    paginator = Paginator(range(counted), PAGE_SIZE)
    vars(paginator).update(more_than=most if counted > most else None)
    page: Page[Any] = paginator.get_page(number)
    if lookups and counted > SORTED_AT_ONCE:
        found = newest.numbers(jobs, lookups, page.end_index())
    else:
        found = newest.scattered_numbers(jobs, among, page.end_index()) if counted else []
    page.object_list = newest.with_numbers(found[page.start_index() - 1 :])
    return page


def _with_results(page: Page[Any], site: Site, replay: Replay | None) -> dict[str, Any]:
    numbers = [job.pk for job in page]
    last = StoredRecord.objects.filter(job__in=numbers, is_last=True)
    deferred = set(last.filter(outcome="deferred").values_list("job", flat=True))
    held = set(last.filter(outcome="scheduled", is_waiting=True, packed_end=b"").values_list("job", flat=True))
    killed = set(usage.rows_of(site).filter(job__in=numbers, out_of_memory=True).values_list("job", flat=True))
    for job in page:
        job.is_deferred = job.pk in deferred
        job.is_held = job.pk in held and not job.state
        job.was_killed = job.pk in killed
    results = {result.job_id: result for result in replay.results.filter(job__in=numbers)} if replay else {}
    return {"page": page, "rows": [(job, results.get(job.pk)) for job in page], "replay": replay}


def _current_replay(site: Site) -> Replay | None:
    done = replays.latest(site, site.current)[0] if site.current else None
    return done if done and not done.is_outdated else None


def shortcut(site: Site, text: str) -> HttpResponse | None:
    """Lead straight to what a searched text can only mean."""
    if text and (job := site.imported_jobs.filter(galaxy_id=job_id_in(text)).first()):
        return redirect(job)
    if "no destination" in text.lower():  # as users report it
        return redirect(reverse("jobs", args=[site.slug], query={"happened": "unplaced"}))
    return None


def unknown_job(site: Site, text: str) -> str:
    """Return the id in a searched text, if it reads as that of a job which the site does not have."""
    number = job_id_in(text)
    return number if number.isdecimal() and not site.imported_jobs.filter(galaxy_id=number).exists() else ""


def job_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = site.imported_jobs
    if not is_fragment(request) and (found := shortcut(site, request.GET.get("q", "").strip())):
        return found
    named = site.replays.filter(pk=number).first() if (number := id_in(request.GET, "replay")) else None
    slices = {
        name: request.GET[name]
        for name in ("outcome", "destination", "tool", "group", "agreement")
        if named and request.GET.get(name)
    }
    others = request.GET.get("others")
    if not (named and named.revision and others in ("destination", "tool", "group")):
        others = None
    replay = named or _current_replay(site)
    lookups: list[newest.Lookup] = []
    if named:
        if page := waiting(request, named.run, "Replaying the recorded jobs to filter them", site=site):
            return page
        results = named.results.filter(**slices)
        if others:
            results = results.exclude(**{f"{others}__in": ["", *charts.leading(jobs_by(named)[others])]})
        rows = rows.filter(pk__in=results.values("job"))
        if (tool := slices.get("tool")) and len(ids := tools.ids_with_jobs(site, tool)) < tools.MOST_IDS:
            lookups = [("tool_id", name) for name in ids if tool_name(name) == tool]
    filters = JobFilter(request.GET, rows, site=site)
    context = _with_results(_page(request, filters.qs, filters.in_period, filters.lookups or lookups), site, replay)
    return show(
        request,
        "jobs/list.html",
        "rows",
        site=site,
        filters=filters.form,
        hidden=filters.hidden,
        named=named,
        others=others,
        slices=slices,
        caveats=list(job_names.caveats(site, filters.form.cleaned_data.get("q") or "")),
        unknown_job=unknown_job(site, request.GET.get("q", "")),
        **context,
    )


def agreement(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    replay, pending = replays.to_show(site, None)
    if is_fragment(request):  # the page asks whether its check has ended
        return refresh_when_ended(pending)
    context: dict[str, Any] = {"pending": pending, "has_destinations": site.comparable_jobs.exists()}
    if replay:
        counts = replay.document.agreement
        names = {words: name for name, words in AGREEMENT_WORDS.items()}
        values = {words: counts.get(name, 0) for words, name in names.items()}
        decided = sum(counts.values()) - counts.get("undecided", 0) - counts.get("unclear", 0)
        different = site.recorded_jobs.filter(pk__in=replay.results.filter(agreement="different").values("job"))
        context |= _with_results(_page(request, different, site.jobs.all()), site, replay)
        context["bars"] = charts.bars(values, lambda words: jobs_url(replay, "agreement", names[words]))
        context |= {
            "decided": decided,
            "others": max(site.imported_jobs.count() - sum(counts.values()), 0),
            "rate": decided and 1000 * (decided - counts.get("different", 0)) // decided / 10,
        }
    return show(request, "jobs/agreement.html", site=site, **context)
