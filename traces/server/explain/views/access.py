"""Who can run where."""

from urllib.parse import quote

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from traces.config import mentions
from traces.explain import access_wording
from traces.explain.access import AccessRow, GroupFacts
from traces.server.configs.actions import audience, contents, tools
from traces.server.explain.actions import access, traces
from traces.server.explain.views.fact_forms import FactsForm
from traces.server.explain.views.tool_questions import ToolQuestion, tool_or_question
from traces.server.models import AccessCheck, Run
from traces.server.roles import Role
from traces.server.runs import runs
from traces.server.web.fields import RevisionChoice, SiteForm, SizeField, errors_on
from traces.server.web.pages import button, id_in, requires, show, site_at, username, waiting


class AccessForm(SiteForm):
    tool = forms.CharField(
        label="Tool id",
        required=False,
        max_length=500,
        help_text="Empty tries every tool that the config names, which takes longer.",
        widget=forms.TextInput({"list": "tool-ids", "autocomplete": "off"}),
    )
    size = SizeField(label="Input size in GB", initial=1, min_value=0, max_value=10**9)
    revision = RevisionChoice()


def new_check(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("history", slug)
    form = AccessForm(request.POST or None, site=site, initial={"revision": site.current} | request.GET.dict())
    question = None
    if form.is_valid():
        revision, text, size = (form.cleaned_data[name] for name in ("revision", "tool", "size"))
        with errors_on(form, "tool"):
            found = tool_or_question(request, site, contents.config(revision), text) if text else None
            if not isinstance(found, ToolQuestion):
                return redirect(access.request_check(revision, text, size, typed=found))
            question = found
    config = contents.config(site.current)
    earlier = AccessCheck.objects.filter(revision__site=site).select_related("revision").defer("packed")
    return show(
        request,
        "explain/access/new.html",
        site=site,
        form=form,
        revision=site.current,
        question=question,
        tool_ids=tools.ids_to_offer(site, config),
        facts=mentions.context_facts(config),
        counts_queue=mentions.everywhere(config).counts_queue(),
        queries_database=mentions.everywhere(config).queries_database(),
        pools=[pool.key for pool in config.of_kind("pools") if not pool.abstract],
        earlier=earlier.order_by("-id")[:8],
    )


def check(request: HttpRequest, pk: int) -> HttpResponse:
    check = get_object_or_404(AccessCheck, pk=pk)
    revision = check.revision
    site = check.revision.site
    title = "Reading the routing tables for every group"
    if page := waiting(request, check.run, title, site=site, cancel_url=reverse("cancel-access", args=[pk])):
        return page
    matrix = check.document
    headline, lines = access_wording.summary(matrix)
    rows = [
        {"row": row, "number": number, "assumed": access_wording.assumed_usage(row.job)}
        for number, row in enumerate(matrix.rows)
    ]
    text = check.typed.text if check.typed else check.tool_id
    initial = {"revision": revision, "tool": text, "size": f"{check.size_gb:g}"}
    return show(
        request,
        "explain/access/matrix.html",
        site=site,
        check=check,
        revision=revision,
        matrix=matrix,
        rows=rows,
        headline=headline,
        lines=lines,
        form=AccessForm(site=site, initial=initial),
        caveats=access_wording.caveats(matrix),
        preferences=mentions.everywhere(contents.config(revision)).preferences(),
        was_renamed=check.typed and check.typed.was_renamed,
        tool_ids=tools.ids_to_offer(revision.site, contents.config(revision)),
    )


@button(Role.EDITOR)
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    check = get_object_or_404(AccessCheck, pk=pk)
    runs.cancel(check.run, by=username(request))
    return redirect(check)


def _row(request: HttpRequest, pk: int) -> tuple[AccessCheck, AccessRow]:
    check = get_object_or_404(AccessCheck, pk=pk, run__state=Run.Status.DONE)
    number = id_in(request.GET, "row")
    if number is None or number >= len(check.document.rows):
        raise Http404
    return check, check.document.rows[number]


def why(request: HttpRequest, pk: int) -> HttpResponse:
    destination = request.GET.get("destination", "")
    with audience.lifted():
        check, row = _row(request, pk)
    cell = row.cells.get(destination)
    tool_id = cell.examples[cell.best] if cell else row.held.examples.get(request.GET.get("held", ""))
    if tool_id is None:
        raise Http404
    (job,) = access.jobs_for(check, [tool_id])
    job = row.as_group(job) if (cell.best if cell else request.GET["held"]) == "unknown" else row.example(job)
    trace = traces.trace_for(check.revision, job, check.skip_rules, by=username(request), typed=check.typed)
    return redirect(f"{trace.get_absolute_url()}#destination-{quote(destination)}" if cell else trace)


@requires(Role.EDITOR)
def group_facts(request: HttpRequest, pk: int) -> HttpResponse:
    check, row = _row(request, pk)
    site = check.revision.site
    name = row.group.name
    given = GroupFacts(**site.assumptions.filter(group=name).values_list("facts", flat=True).first() or {})
    form = FactsForm(request.POST or None, config=contents.config(check.revision), given=given)
    if form.is_valid():
        access.assume(site, name, form.facts, by=username(request))
        return redirect(access.request_check(check.revision, check.tool_id, check.size_gb, typed=check.typed))
    return show(request, "explain/access/facts.html", site=site, check=check, group=row.group, form=form)
