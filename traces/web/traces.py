from typing import IO, Any, cast

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from traces.analysis import matching, mentions
from traces.documents.access import GroupFacts
from traces.documents.base import InputError
from traces.documents.job import Job
from traces.models import Blob, Trace
from traces.services import contents, hiding, sites, traces
from traces.services.accounts import Role, role_of
from traces.sources import uploads
from traces.web.filters import TraceFilter
from traces.web.forms import PasteForm
from traces.web.job_forms import FactsForm, JobForm
from traces.web.pages import attempt, config_for, page_of, requires, show, site_at, waiting, who
from traces.web.trace_view import TraceView


def trace_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = (
        site.traces.filter(fingerprint="")
        .select_related("revision", "run", "expectation")
        .defer("packed")
        .order_by("-id")
    )
    filters = TraceFilter(request.GET, rows.exclude(expectation=None) if request.GET.get("pinned") else rows)
    return show(
        request,
        "traces/list.html",
        "rows",
        site=site,
        nav="traces",
        filters=filters.form,
        page=page_of(request, filters.qs),
    )


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name) or request.GET.get(name, "")
    return int(text) if text.isdecimal() else 0


def _params_asking_for(params: dict[str, Any], path: str) -> dict[str, Any]:
    name, _, rest = path.partition("|")
    held = params.get(name)
    return params | {name: _params_asking_for(held if isinstance(held, dict) else {}, rest) if rest else held or ""}


def _with_hidden_parts_restored(asked: Job, shown: Job, original: Job) -> Job:
    """A viewer's form holds "[hidden]" for secrets, which must not become the job."""
    unedited = [name for name in ("params", "user", "facts") if getattr(asked, name) == getattr(shown, name)]
    return asked.but(**{name: getattr(original, name) for name in unedited})


def explain(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("revisions", slug)
    earlier = site.traces.filter(pk=_number(request, "from")).first()
    chosen = site.loaded_revisions.filter(pk=_number(request, "revision")).first()
    revision = chosen or (earlier and earlier.revision) or site.current
    job = hiding.for_user(earlier.job, request.user, revision) if earlier else None
    initial = JobForm.initial_for(job) if job else {name: request.GET.get(name) for name in ("tool", "user", "roles")}
    skipped = dict.fromkeys([*site.skip_rules, *(earlier.skip_rules if earlier else [])])
    initial |= {"revision": revision, "skip_rules": list(skipped)}
    if (needed := request.GET.get("needs", "")[:500]) and job:
        initial["params"] = _params_asking_for(job.params, needed)

    config, posted, full_ids = config_for(request, revision), request.POST or None, []
    form = JobForm(posted, site=site, initial=initial)
    facts = FactsForm(
        posted, config=config, given=GroupFacts(facts=job.facts, queue=job.queue) if job else GroupFacts()
    )
    if form.is_valid() and facts.is_valid():
        asked, data = form.job.but(**dict(facts.facts)), form.cleaned_data
        if earlier and job:
            asked = _with_hidden_parts_restored(asked, job, earlier.job)
        if meant := request.POST.get("meant", "").replace("\0", "")[:500]:
            asked.tool.id = meant
        else:
            full_ids = matching.full_ids(config, asked.tool.id)
        if not full_ids:
            options = {"skip_rules": data["skip_rules"], "plain": data["plain"]}
            return redirect(traces.request_trace(data["revision"], asked, by=who(request), **options))
    return show(
        request,
        "traces/explain.html",
        site=site,
        nav="explain",
        form=form,
        facts=facts,
        needed=needed,
        full_ids=full_ids,
        has_facts=bool(job and (job.facts.context or job.facts.pools)),
        tool_ids=matching.sample_names(config, "tools"),
        role_names=dict.fromkeys([*matching.sample_names(config, "roles"), *mentions.everywhere(config).roles()]),
    )


def view_of(request: HttpRequest, trace: Trace, prefix: str = "", parts_at: str | None = None) -> TraceView:
    return TraceView(hiding.for_user(trace.document, request.user, *hiding.revisions_of(trace)), prefix, parts_at)


def trace(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(Trace.objects.select_related("site", "run", "revision"), pk=pk)
    if page := waiting(request, trace.run, "TPV is mapping the job", site=trace.site, nav="traces"):
        return page
    misses = []
    if trace.revision and not any(each.kind == "tools" and each.how == "key" for each in trace.document.entries):
        misses = matching.near_misses(contents.config(trace.revision), trace.tool_id, 3)
    context = {"record": trace, "revision": trace.revision, "view": view_of(request, trace), "misses": misses}
    return show(request, "traces/trace.html", site=trace.site, nav="traces", **context)


@require_POST
def rerun(request: HttpRequest, pk: int) -> HttpResponse:
    """The same job again: without a rule, on plain TPV, or with a change that the trace suggests."""
    trace = get_object_or_404(Trace.objects.exclude(revision=None).exclude(packed=b""), pk=pk)
    assert trace.revision
    job, skipped = trace.job, list(trace.skip_rules)
    if handle := request.POST.get("skip"):
        if handle not in {rule.handle for rule in trace.document.all_rules}:
            raise Http404
        skipped.append(handle)
        if role_of(request.user) >= Role.EDITOR:
            sites.set_skipped_rules(trace.site, [*trace.site.skip_rules, handle], by=who(request))
    for verdict in trace.document.destinations:
        if verdict.id == request.POST.get("towards"):
            job = next((each.job for each in verdict.suggestions if each.job), job)
    return redirect(
        traces.request_trace(trace.revision, job, by=who(request), skip_rules=skipped, plain="plain" in request.POST)
    )


@requires(Role.EDITOR)
@require_POST
def pin(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(Trace, pk=pk)

    def toggle() -> None:
        if "unpin" in request.POST:
            traces.unpin(trace, by=who(request))
        else:
            traces.pin(trace, by=who(request))
            messages.success(request, "Pinned. Every later review checks that this job gets the same answer.")

    return attempt(request, toggle, trace)


def paste(request: HttpRequest, slug: str) -> HttpResponse:
    site, problems = site_at(slug), []
    form = PasteForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            file = form.cleaned_data["file"]
            text = uploads.read(file.name, cast(IO[bytes], file)).text if file else form.cleaned_data["text"]
            made = traces.paste(site, text, by=who(request))
            if len(made) == 1:
                return redirect(made[0])
            messages.success(request, f"The text held {len(made)} traces.")
            return redirect("traces", slug)
        except InputError as error:
            problems = error.problems
    return show(request, "traces/paste.html", site=site, nav="traces", form=form, problems=problems)


@requires(Role.EDITOR)  # a log can hold secrets in forms that nothing would recognise
def original(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(Trace.objects.exclude(original=None), pk=pk)
    return HttpResponse(Blob.text(trace.original_id), "text/plain; charset=utf-8")
