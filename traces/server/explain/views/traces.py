from typing import IO, Any, cast

import django_filters as filters
from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.documents.base import InputError
from traces.documents.decision import OUTCOMES
from traces.explain.facts import KnownFacts
from traces.server.configs.actions import audience, contents
from traces.server.explain.actions import traces
from traces.server.explain.views.trace_view import TraceView
from traces.server.jobs.actions import replays
from traces.server.models import Blob, Site, StoredTrace
from traces.server.roles import Role, role_of
from traces.server.web.pages import button, page_of, requires, show, site_at, username, waiting
from traces.sources.config import uploads


class PasteForm(forms.Form):
    text = forms.CharField(
        label="TPV's output, or a Galaxy log",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 16, "spellcheck": "false"}),
    )
    file = forms.FileField(label="A file, instead or as well", required=False)


class TraceFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(
        label="Search", method="search", widget=forms.SearchInput({"placeholder": "Tool, user or destination"})
    )
    outcome = filters.ChoiceFilter(choices=[(outcome, outcome) for outcome in OUTCOMES], empty_label="any")
    revision = filters.NumberFilter("revision__number", label="Revision", max_value=10**9)

    def search(self, traces: QuerySet[StoredTrace], name: str, text: str) -> QuerySet[StoredTrace]:
        for word in text.split():
            fields = ("tool_id", "email", "username", "destination")
            traces = traces.filter(Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR))
        return traces


def listed_traces(site: Site) -> QuerySet[StoredTrace]:
    rows = site.traces.exclude(fingerprint__gt="", pin=None)
    return rows.select_related("revision", "run", "pin").defer("packed").order_by("-id")


def trace_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = listed_traces(site)
    chosen = TraceFilter(request.GET, rows.exclude(pin=None) if request.GET.get("pinned") else rows)
    return show(request, "explain/list.html", "rows", site=site, filters=chosen.form, page=page_of(request, chosen.qs))


def trace(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(StoredTrace.objects.select_related("site", "run", "revision"), pk=pk)
    if page := waiting(request, trace.run, "TPV is mapping the job", site=trace.site):
        return page
    context = {"stored": trace, "revision": trace.revision, "view": TraceView(trace.document)}
    return show(request, "explain/trace.html", site=trace.site, **context)


@button(Role.VIEWER)
def rerun(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask again, with a rule skipped or assumed, on plain TPV, or with a change that the trace suggests."""
    trace = get_object_or_404(StoredTrace.objects.exclude(revision=None).exclude(packed=b""), pk=pk)
    assert trace.revision
    with audience.lifted():
        job = trace.job
        verdicts = trace.document.destinations
    skipped = list(trace.skip_rules)
    if handle := request.POST.get("skip"):
        if handle not in contents.config(trace.revision).rule_handles:
            raise Http404
        skipped.append(handle)
        if role_of(request.user) >= Role.EDITOR:
            replays.skip_rule(trace.revision, handle, by=username(request))
    if assumed := request.POST.get("assume"):
        name, _, result = assumed.rpartition("=")
        try:
            job = KnownFacts(contents.config(trace.revision)).assume(job, [(f"rule.{name}", result)])
        except InputError as error:
            raise Http404 from error
    for verdict in verdicts:
        if verdict.id == request.POST.get("towards"):
            job = next((suggestion.job for suggestion in verdict.suggestions if suggestion.job), job)
    typed = trace.typed if trace.typed and trace.typed.tool.id == job.tool.id else None
    options: dict[str, Any] = {"skip_rules": skipped, "plain": "plain" in request.POST, "typed": typed}
    return redirect(traces.request_trace(trace.revision, job, by=username(request), **options))


@button(Role.EDITOR)
def pin(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(StoredTrace, pk=pk)
    if "unpin" in request.POST:
        traces.unpin(trace, by=username(request))
    else:
        traces.pin(trace, by=username(request))
        messages.success(request, "Pinned. Every later review checks that this job gets the same answer.")
    return redirect(trace)


@transaction.atomic
def _paste_all(site: Site, form: PasteForm, *, by: str) -> list[StoredTrace]:
    """Both the text and the file, or neither."""
    text = form.cleaned_data["text"]
    file = form.cleaned_data["file"]
    made = traces.paste(site, text, by=by) if text.strip() or not file else []
    if file:
        upload = uploads.read(file.name, cast(IO[bytes], file))
        made += traces.paste(site, upload.text, by=by, name=upload.name)
    return made


def paste(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    problems = []
    form = PasteForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            made = _paste_all(site, form, by=username(request))
            if len(made) == 1:
                return redirect(made[0])
            messages.success(request, f"The text has {len(made)} traces.")
            return redirect("traces", slug)
        except InputError as error:
            problems = error.problems
    return show(request, "explain/paste.html", site=site, form=form, problems=problems)


@requires(Role.EDITOR)  # a log can hold secrets in forms that nothing would recognise
def original(request: HttpRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(StoredTrace.objects.exclude(original=None), pk=pk)
    return HttpResponse(Blob.text(trace.original_id), "text/plain; charset=utf-8")
