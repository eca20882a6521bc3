"""What if: edits that make a draft, and the patch that takes it back to git."""

import json
from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from pydantic import ValidationError

from traces.documents.base import InputError, bad_input
from traces.documents.findings import Repair
from traces.server.configs.actions import cleaning, drafts
from traces.server.configs.actions.findings import findings_of
from traces.server.configs.views import tpv_versions
from traces.server.models import Revision
from traces.server.roles import Role
from traces.server.web.pages import button, download, file_of, id_in, loaded_revision, requires, show, typed, username


@requires(Role.EDITOR)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    name = request.GET.get("file", "")
    line = id_in(request.GET, "line")
    if "as_loaded" in request.GET:  # a place as traces name it
        loaded = file_of(revision, "config", name)
        name = loaded.editable
        line = loaded.uploaded_line(line)
    proposed = None
    if tool_id := request.GET.get("add_tool", "")[:500]:
        try:
            name, proposed, line = drafts.with_new_tool(revision, tool_id)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(revision)
    file = file_of(revision, "upload", name)
    problems = []
    text = request.POST.get("text", proposed or file.text)
    message = typed(request, "message")
    if request.method == "POST":
        try:
            tpv = tpv_versions.chosen(request, revision.site)
            made = drafts.edit(revision, file.name, text, by=username(request), message=message, tpv=tpv)
            return redirect(made.next_url)
        except InputError as error:
            problems = error.problems
    context = {"file": file, "line": line, "text": text, "message": message, "problems": problems}
    context["default_message"] = drafts.default_message(revision, file.name)
    context["margin"] = json.dumps(list(_margin(revision, file.name)) if text == file.text else [])
    return show(request, "configs/edit.html", site=revision.site, revision=revision, **context)


def _margin(revision: Revision, upload: str) -> Iterator[dict[str, object]]:
    """Return the upload's findings, as the editor takes them."""
    files = {file.name: file for file in revision.files.filter(role="config") if file.editable == upload}
    for finding in findings_of(revision):
        if finding.file in files and (line := files[finding.file].uploaded_line(finding.line)):
            kind = "info" if finding.severity == "note" else finding.severity
            yield {"row": line - 1, "type": kind, "text": f"{finding.code}: {finding.message} {finding.fix}"}


@button(Role.EDITOR)
def apply(request: HttpRequest, pk: int) -> HttpResponse:
    """The page sends the edit itself, which gives an editor nothing that typing it would not."""
    revision = loaded_revision(pk)
    try:
        repair = Repair.model_validate_json(request.POST.get("repair", ""))
    except ValidationError:
        raise bad_input("The form did not say what to change. Load the page again.") from None
    draft = drafts.apply(revision, repair, by=username(request), message=typed(request, "message"))
    fixing = id_in(request.POST, "fixing")
    return redirect(draft.next_url + (f"&fixing={fixing}" if fixing else ""))


@button(Role.EDITOR)
def take_offline(request: HttpRequest, pk: int) -> HttpResponse:
    if name := typed(request, "bring_back"):
        return redirect(drafts.bring_back(loaded_revision(pk), name, by=username(request)).next_url)
    names = list(dict.fromkeys(request.POST.getlist("destination")))
    return redirect(drafts.take_offline(loaded_revision(pk), names, by=username(request)).next_url)


@button(Role.EDITOR)
def check_upstream(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(drafts.check_upstream(loaded_revision(pk), by=username(request)).next_url)


@button(Role.EDITOR)
def clean_up(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(cleaning.request_clean_up(loaded_revision(pk), by=username(request)).next_url)


@requires(Role.EDITOR)
def patch(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    return download(drafts.patch(revision), f"{revision.site.slug}-{revision.number}.patch", "text/x-diff")


@button(Role.EDITOR)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(Revision, pk=pk)
    drafts.delete(revision, by=username(request))
    messages.success(request, f"{str(revision).capitalize()} is deleted.")
    return redirect("history", revision.site.slug)
