from collections import Counter
from urllib.parse import quote

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_POST

from traces.analysis import reports
from traces.documents.base import InputError
from traces.documents.config import ENTRY_KINDS
from traces.documents.findings import Finding
from traces.models import Revision, RevisionFile, Run
from traces.services import contents, hiding, revisions
from traces.services.accounts import Role, role_of
from traces.web import uploads
from traces.web.highlighting import highlighted
from traces.web.markup import say_plainly
from traces.web.pages import (
    attempt,
    download,
    go_to,
    is_fragment,
    loaded_revision,
    page_of,
    requires,
    show,
    site_at,
    waiting,
    who,
)


def revision_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = site.revisions.select_related("run").order_by("-id").exclude(checks_upstream=True, number=None)
    deployments = site.deployments.select_related("revision")[:20]
    return show(
        request, "revisions/list.html", site=site, nav="revisions", page=page_of(request, rows), deployments=deployments
    )


def _findings(request: HttpRequest, revision: Revision) -> list[Finding]:
    return hiding.for_user(contents.findings(revision), request.user, revision)


def revision(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(Revision, pk=pk)
    if revision.run.state == Run.Status.FAILED and not is_fragment(request):
        if role_of(request.user) >= Role.EDITOR:
            return uploads.failed(request, revision)
        raise PermissionDenied("TPV could not load this upload, and only editors can see why.")
    review = revision.reviews_to.select_related("run", "before").defer("packed").order_by("-id").first()
    if revision.draft and review and "review" in request.GET:
        return go_to(request, review.get_absolute_url())
    if page := waiting(request, revision.run, "Loading the config with TPV", site=revision.site, nav="revisions"):
        return page
    findings, kinds = _findings(request, revision), Counter(entry.kind for entry in contents.config(revision).entries)
    files = contents.files(revision, "config")
    return show(
        request,
        "revisions/overview.html",
        site=revision.site,
        nav="config",
        tab="overview",
        revision=revision,
        review=review,
        files=files,
        has_remote=any(file.url for file in files),
        other_uploads=[
            each for each in contents.files(revision, "upload") if each.name not in {file.upload for file in files}
        ],
        counts={kind: kinds[kind] for kind in ENTRY_KINDS if kinds[kind]},
        findings=[each for each in findings if each.severity != "note"][:8],
        severities=dict(Counter(each.severity for each in findings)),
    )


def findings(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    found, code = _findings(request, revision), request.GET.get("code")
    page = page_of(request, [each for each in found if code in (None, each.code)])
    context = {"page": page, "codes": dict(Counter(each.code for each in found)), "code": code}
    return show(
        request,
        "revisions/findings.html",
        site=revision.site,
        nav="config",
        tab="findings",
        revision=revision,
        **context,
    )


def _file(revision: Revision, role: str, name: str) -> RevisionFile:
    return get_object_or_404(RevisionFile, revision=revision, role=role, name=name)


def _listing(
    text: str, findings: list[Finding], template: str = "", template_lines: list[int] | None = None
) -> SafeString:
    """Built here, since a template loop over thousands of lines takes ten times as long."""
    beside: dict[int | None, str] = {}
    for each in findings:
        note = format_html(
            '<p class="finding {}"><b>{}</b> {} {}</p>',
            each.severity,
            each.code,
            say_plainly(each.message),
            say_plainly(each.fix),
        )
        beside[each.line] = beside.get(each.line, "") + note
    rows = []
    for number, line in enumerate(highlighted(text), 1):
        origin = template_lines[number - 1] if template_lines and number <= len(template_lines) else 0
        link = (
            f'<a class="origin" href="{template}#L{origin}" tabindex="-1">template line {origin}</a>' if origin else ""
        )
        anchor = f'<a href="#L{number}" tabindex="-1">{number}</a>'
        rows.append(f'<div id="L{number}">{anchor}<code>{line}</code>{link}</div>{beside.get(number, "")}')
    return mark_safe("".join(rows))


def source(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    revision = loaded_revision(pk)
    file = _file(revision, "config", name)
    lines = file.template_lines if role_of(request.user) >= Role.EDITOR else None
    template = f"{revision.get_absolute_url()}uploads/{quote(file.upload)}"
    text, beside = (
        hiding.for_user(file.text, request.user, revision),
        [f for f in _findings(request, revision) if f.file == name],
    )
    context = {
        "file": file,
        "listing": _listing(text, beside, template, lines),
        "files": contents.files(revision, "config"),
    }
    return show(
        request, "revisions/source.html", site=revision.site, nav="config", tab="files", revision=revision, **context
    )


@requires(Role.EDITOR)
def uploaded(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    revision = loaded_revision(pk)
    file = _file(revision, "upload", name)
    context = {
        "file": file,
        "listing": _listing(file.text, []),
        "files": contents.files(revision, "config"),
    }
    return show(
        request, "revisions/source.html", site=revision.site, nav="config", tab="files", revision=revision, **context
    )


def dump(request: HttpRequest, pk: int, form: str) -> HttpResponse:
    forms = {"txt": "text", "yaml": "yaml", "json": "json"}
    if form not in forms:
        raise Http404
    revision = loaded_revision(pk)
    text = reports.dump_as(hiding.for_user(contents.dump(revision), request.user, revision), forms[form])
    return download(text, f"{revision.site.slug}-{revision.number}-merged.{form}")


@requires(Role.EDITOR)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    file, problems = _file(revision, "upload", request.GET.get("file", "")), []
    text, message = request.POST.get("text", file.text), request.POST.get("message", "").replace("\0", "")
    if request.method == "POST":
        try:
            return redirect(revisions.edit(revision, file.name, text, by=who(request), message=message).next_url)
        except InputError as error:
            problems = error.problems
    context = {"file": file, "text": text, "message": message, "problems": problems}
    return show(request, "revisions/edit.html", site=revision.site, nav="config", revision=revision, **context)


@requires(Role.EDITOR)
@require_POST
def take_offline(request: HttpRequest, pk: int) -> HttpResponse:
    revision, destination = loaded_revision(pk), request.POST.get("destination", "")
    return attempt(request, lambda: revisions.take_offline(revision, destination, by=who(request)).next_url, revision)


@requires(Role.EDITOR)
@require_POST
def check_upstream(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    return attempt(request, lambda: revisions.check_upstream(revision, by=who(request)).next_url, revision)


@requires(Role.EDITOR)
def patch(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    return download(revisions.patch(revision), f"{revision.site.slug}-{revision.number}.patch", "text/x-diff")


@requires(Role.ADMIN)
@require_POST
def deploy(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    revisions.deploy(revision, by=who(request))
    messages.success(request, f"{str(revision).capitalize()} is marked as deployed.")
    return redirect("revisions", revision.site.slug)


@requires(Role.EDITOR)
@require_POST
def use_dispatcher(request: HttpRequest, pk: int) -> HttpResponse:
    revision, dispatcher = loaded_revision(pk), request.POST.get("dispatcher", "")
    return attempt(request, lambda: revisions.with_dispatcher(revision, dispatcher, by=who(request)), revision)
