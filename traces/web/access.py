"""Who can run where."""

from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.analysis import access_wording, matching, mentions, probes
from traces.documents.access import AccessRow, GroupFacts
from traces.models import AccessCheck, Run
from traces.services import access, contents, hiding, traces
from traces.services.accounts import Role
from traces.web.forms import AccessForm
from traces.web.job_forms import FactsForm
from traces.web.pages import config_for, requires, show, site_at, username, waiting
from traces.workflows.access import as_group


def new_check(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("revisions", slug)
    form = AccessForm(request.POST or None, site=site, initial={"revision": site.current} | request.GET.dict())
    if form.is_valid():
        return redirect(access.request_check(*(form.cleaned_data[name] for name in ("revision", "tool", "size"))))
    config = config_for(request, site.current)
    return show(
        request,
        "access/new.html",
        site=site,
        nav="access",
        form=form,
        revision=site.current,
        tool_ids=matching.sample_names(config, "tools"),
        facts=mentions.context_facts(config),
        counts_queue=mentions.everywhere(config).counts_queue(),
        pools=[each.key for each in config.of_kind("pools") if not each.abstract],
        earlier=AccessCheck.objects.filter(revision__site=site)
        .select_related("revision")
        .defer("packed")
        .order_by("-id")[:8],
    )


def check(request: HttpRequest, pk: int) -> HttpResponse:
    check = get_object_or_404(AccessCheck, pk=pk)
    revision, site = check.revision, check.revision.site
    if page := waiting(request, check.run, "Trying every group on every destination", site=site, nav="access"):
        return page
    matrix = hiding.for_user(check.document, request.user, revision)
    headline, lines = access_wording.summary(matrix)
    rows = [{"row": row, "number": number, "assumed": row.job.as_given()} for number, row in enumerate(matrix.rows)]
    initial = {"revision": revision, "tool": check.tool_id, "size": f"{check.size_gb:g}"}
    return show(
        request,
        "access/matrix.html",
        site=site,
        nav="access",
        check=check,
        revision=revision,
        matrix=matrix,
        rows=rows,
        headline=headline,
        lines=lines,
        form=AccessForm(site=site, initial=initial),
        tool_ids=matching.sample_names(contents.config(revision), "tools"),
    )


def _row(request: HttpRequest, pk: int) -> tuple[AccessCheck, AccessRow]:
    check, number = get_object_or_404(AccessCheck, pk=pk, run__state=Run.Status.DONE), request.GET.get("row", "")
    if not number.isdecimal() or int(number) >= len(check.document.rows):
        raise Http404
    return check, check.document.rows[int(number)]


def why(request: HttpRequest, pk: int) -> HttpResponse:
    (check, row), destination = _row(request, pk), request.GET.get("destination", "")
    if not (cell := row.cells.get(destination)):
        raise Http404
    facts = GroupFacts(facts=row.job.facts, queue=row.job.queue)
    job = as_group(probes.probe(cell.examples[cell.best], check.size_gb), row.group, facts)
    trace = traces.trace_for(check.revision, job, check.skip_rules, by=username(request))
    return redirect(f"{trace.get_absolute_url()}#destination-{quote(destination)}")


@requires(Role.EDITOR)
def group_facts(request: HttpRequest, pk: int) -> HttpResponse:
    check, row = _row(request, pk)
    site, name = check.revision.site, row.group.name
    given = GroupFacts(**site.assumptions.filter(group=name).values_list("facts", flat=True).first() or {})
    form = FactsForm(request.POST or None, config=contents.config(check.revision), given=given)
    if form.is_valid():
        access.assume(site, name, form.facts, by=username(request))
        return redirect(access.request_check(check.revision, check.tool_id, check.size_gb))
    return show(request, "access/facts.html", site=site, nav="access", check=check, group=row.group, form=form)
