"""A revision's files, line by line, and its merged config as a download."""

from urllib.parse import quote

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from traces.config import dumps
from traces.documents.files import line_in_upload
from traces.documents.findings import Finding
from traces.server.configs.actions import contents
from traces.server.configs.actions.findings import findings_of
from traces.server.configs.views.places import say_plainly
from traces.server.models import Revision, RevisionFile
from traces.server.roles import Role, role_of
from traces.server.web.highlighting import highlighted
from traces.server.web.pages import download, file_of, loaded_revision, requires, show


def _listing(
    text: str, findings: list[Finding], template: str = "", template_lines: list[int] | None = None
) -> SafeString:
    """Render the lines of a file. A template loop over thousands of lines takes ten times as long."""
    beside: dict[int | None, str] = {}
    for finding in findings:
        note = format_html(
            '<p class="finding {}"><b>{}</b> {} {}</p>',
            finding.severity,
            finding.code,
            say_plainly(finding.message),
            say_plainly(finding.fix),
        )
        if finding.folded:
            note = format_html('<details class="folded"><summary>{}</summary>{}</details>', finding.code, note)
        beside[finding.line] = beside.get(finding.line, "") + note
    rows = []
    for number, line in enumerate(highlighted(text), 1):
        origin = line_in_upload(template_lines, number) if template_lines else None
        link = (
            f'<a class="origin" href="{template}#L{origin}" tabindex="-1">template line {origin}</a>' if origin else ""
        )
        anchor = f'<a href="#L{number}" tabindex="-1">{number}</a>'
        rows.append(f'<div id="L{number}">{anchor}<code>{line}</code>{link}</div>{beside.get(number, "")}')
    return mark_safe("".join(rows))


def _show_file(request: HttpRequest, revision: Revision, file: RevisionFile, listing: SafeString) -> HttpResponse:
    context = {"file": file, "listing": listing, "files": contents.files(revision, "config")}
    return show(request, "configs/source.html", site=revision.site, revision=revision, **context)


def _beyond_config(request: HttpRequest, revision: Revision, name: str) -> tuple[RevisionFile, str]:
    """Return the job_conf, or another dispatcher's file. Like uploads, they may hold secrets that we cannot detect."""
    routing = contents.routing(revision)
    files = {file.name: file for file in (*routing.other_files, routing.source)} if routing else {}
    if not (found := files.get(name)):
        raise Http404
    if role_of(request.user) < Role.EDITOR:
        raise PermissionDenied("Only editors can read the job_conf and the files of its other dispatchers.")
    file = RevisionFile(name=name, upload=found.upload or "", url=found.url or "", template_lines=found.template_lines)
    return file, found.text


def source(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    revision = loaded_revision(pk)
    own = revision.files.filter(role="config", name=name).first()
    file, text = (own, own.text) if own else _beyond_config(request, revision, name)
    lines = file.template_lines if role_of(request.user) >= Role.EDITOR else None
    template = f"{revision.get_absolute_url()}uploads/{quote(file.upload)}"
    beside = [finding for finding in findings_of(revision) if finding.file == name]
    return _show_file(request, revision, file, _listing(text, beside, template, lines))


@requires(Role.EDITOR)
def uploaded(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    revision = loaded_revision(pk)
    file = file_of(revision, "upload", name)
    return _show_file(request, revision, file, _listing(file.text, []))


def dump(request: HttpRequest, pk: int, form: str) -> HttpResponse:
    forms = {"txt": "text", "yaml": "yaml", "json": "json"}
    if form not in forms:
        raise Http404
    revision = loaded_revision(pk)
    text = dumps.dump_as(contents.dump(revision), forms[form])
    return download(text, f"{revision.site.slug}-{revision.number}-merged.{form}")
