from collections import Counter

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRefresh

from traces.config.loading import repository_wording
from traces.documents.config import ENTRY_KINDS
from traces.lint import foreign_wording
from traces.server.configs.actions import contents, revisions
from traces.server.configs.actions.findings import findings_of, owners, request_check
from traces.server.configs.views import uploads
from traces.server.models import Commit, Revision, Run
from traces.server.roles import Role, role_of
from traces.server.web.pages import (
    button,
    go_to,
    id_in,
    is_fragment,
    is_polling,
    loaded_revision,
    page_of,
    show,
    username,
    waiting,
)


def revision(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(Revision, pk=pk)
    if revision.run.state == Run.Status.FAILED and not revision.number and not is_fragment(request):
        if role_of(request.user) >= Role.EDITOR:
            return uploads.failed(request, revision)
        raise PermissionDenied("TPV could not load this upload, and only editors can see why.")
    review = revision.reviews_to.select_related("run", "before").defer("packed").order_by("-id").first()
    if revision.draft and review and "review" in request.GET:
        fixing = id_in(request.GET, "fixing")
        return go_to(request, review.get_absolute_url() + (f"?fixing={fixing}" if fixing else ""))
    if not revision.number:
        title = "Proving what can be deleted" if revision.run.kind == "deletions" else "Loading the config with TPV"
        return waiting(request, revision.run, title, site=revision.site) or redirect(revision)
    if is_polling(request):
        return HttpResponseClientRefresh()
    check = request_check(revision)
    if is_fragment(request):  # the page asks whether lint has ended
        return HttpResponse(status=204) if check else HttpResponseClientRefresh()
    found = findings_of(revision)
    findings = [finding for finding in found if not finding.folded]
    kinds = Counter(entry.kind for entry in contents.config(revision).entries)
    files = contents.files(revision, "config")
    return show(
        request,
        "configs/overview.html",
        site=revision.site,
        revision=revision,
        review=review,
        remarks=repository_wording.remarks(contents.checkout(revision)),
        commit=Commit.objects.filter(revision=revision).defer("values").first(),
        check=None if revision.is_checked else check,
        renewal=check if revision.is_checked else None,
        files=files,
        routing=contents.routing(revision),
        has_remote=bool(contents.remote_names(revision)),
        other_uploads=[
            upload
            for upload in contents.files(revision, "upload")
            if upload.name not in {file.upload for file in files}
        ],
        counts={kind: kinds[kind] for kind in ENTRY_KINDS if kinds[kind]},
        findings=[finding for finding in findings if finding.severity != "note"][:8],
        folded_away=[finding for finding in found if finding.folded],
        severities=dict(Counter(finding.severity for finding in findings)),
    )


def findings(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    run = request_check(revision)
    if run and not revision.is_checked:
        return waiting(request, run, "Looking for mistakes", site=revision.site) or redirect(request.path)
    if is_polling(request):
        return HttpResponseClientRefresh()
    found = findings_of(revision)
    code = request.GET.get("code")
    wanted = [finding for finding in found if code in (None, finding.code)]
    context = {
        "page": page_of(request, [finding for finding in wanted if not finding.folded]),
        "folded": [finding for finding in wanted if finding.folded],
        "codes": dict(Counter(finding.code for finding in found if not finding.folded)),
        "code": code,
        "renewal": run,
        "owners": {name: reason and foreign_wording.REASONS[reason] for name, reason in owners(revision).items()},
    }
    return show(request, "configs/findings.html", site=revision.site, revision=revision, **context)


@button(Role.EDITOR)
def use_dispatcher(request: HttpRequest, pk: int) -> HttpResponse:
    dispatcher = request.POST.get("dispatcher", "")
    return redirect(revisions.with_dispatcher(loaded_revision(pk), dispatcher, by=username(request)))
