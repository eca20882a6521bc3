"""Share links and downloads: one document, without secrets, people and the values of its settings."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.datastructures import MultiValueDict
from django.views.decorators.cache import never_cache

from traces.documents.base import InputError
from traces.documents.job import tool_name
from traces.documents.trace import Trace
from traces.explain import record_wording, trace_wording
from traces.explain.report import trace_lines
from traces.review.documents import Review
from traces.server import roles
from traces.server.configs.actions import audience, contents
from traces.server.explain.views.trace_view import TraceView
from traces.server.models import Run, Share, Site, Snapshot, StoredReview, StoredSizing, StoredTable, StoredTrace
from traces.server.models.shares import SharedPage, Subject
from traces.server.reviews.views.review_view import ReviewView
from traces.server.roles import Role
from traces.server.runs import health
from traces.server.sharing.actions import shares, snapshots
from traces.server.sizing.views import sizing
from traces.server.web.pages import button, download, page_of, requires, show, site_at, username, waiting
from traces.text import marks, outline
from traces.text.wording import tool_title


class ShareForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Expires",
        coerce=int,
        initial=30,
        choices=[(1, "after a day"), (7, "after a week"), (30, "after 30 days"), (0, "never")],
    )
    hide = forms.CharField(
        label="Hide more",
        required=False,
        max_length=5000,
        help_text="One text a line, such as a host name.",
        widget=forms.Textarea({"rows": 2}),
    )

    @property
    def hidden(self) -> list[str]:
        return [line.strip() for line in self.data.get("hide", "")[:5000].splitlines() if line.strip()]

    @property
    def ticked(self) -> list[str]:
        """Return the settings whose values are to be shown. Their boxes come from the document, and are no field."""
        names = self.data.getlist("show") if isinstance(self.data, MultiValueDict) else []
        return [name for name in names if "\0" not in name]

    @property
    def expires_at(self) -> datetime | None:
        return timezone.now() + timedelta(days=self.cleaned_data["days"]) if self.cleaned_data["days"] else None


def _site_name(site: Site, hide: Sequence[str]) -> str:
    """It is no part of the document, so redaction does not reach it."""
    is_hidden = any(text.lower() in site.name.lower() for text in hide)
    return "A site" if is_hidden else site.name


def _outside_view(
    subject: Subject, hide: Sequence[str], ticked: Sequence[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the page's context, and the settings that the sharer could tick, each with one of its values.

    No request and no model goes into the context, so the page cannot show more than the one document.
    """
    with audience.lifted():
        whole = subject.document
    withholding = audience.withholding_for(whole, subject, ticked)
    hidden = audience.for_outsiders(whole, subject, hide, withholding)
    return _page_context(hidden, subject, hide), withholding.choices


def _page_context(hidden: Any, subject: Subject, hide: Sequence[str]) -> dict[str, Any]:
    site = _site_name(subject.site, hide)
    if isinstance(subject, Snapshot):
        page = cast(SharedPage, hidden)
        context = sizing.for_a_link(page.sizing, page.points) if page.sizing else {}
        context |= {"is_snapshot": True, "places": contents.places(subject.revision), "made": subject.created_at}
        if tool := page.tool:
            context |= {"tool": tool, "rows": list(enumerate(tool.table.rows)), "title": f"{site}: {tool.table.name}"}
            return context | {"description": f"Where the tool's jobs go on {subject.revision}, and why."}
        name = tool_name(context["figures"].tool) if "figures" in context else "all tools"
        return context | {
            "title": f"{site}: sizing of {name}",
            "description": "What jobs ask for, beside what they use.",
        }
    if isinstance(subject, StoredReview):
        review = cast(Review, hidden)
        about = f"{site}: review of {subject.after} against {subject.before}"
        return {
            "view": ReviewView(review),
            "is_review": True,
            "places": contents.places(subject.after),
            "old_places": contents.places(subject.before),
            "title": about,
            "description": marks.unmarked(review.verdict),
            "made": subject.created_at,
        }
    trace = cast(Trace, hidden)
    headline = trace_wording.headline(trace)
    summary = trace_wording.summary(trace) or [trace.message or ""]
    if trace.production and not trace.exact:  # the preview of a link must not give the replay's result for Galaxy's
        headline = record_wording.decided(trace.production.decided)
        summary = []
    title = f"{tool_title(trace.job.tool)}: {headline} ({site})".replace("`", "")
    description = " ".join(summary).replace("`", "")[:300]
    about = f"{site}, {subject.revision or 'pasted from TPV'}"
    return {
        "view": TraceView(trace),
        "places": contents.places(subject.revision) if subject.revision else None,
        "title": title,
        "description": description,
        "about": about,
        "made": subject.created_at,
    }


def _subject(request: HttpRequest, row: Subject | StoredSizing | StoredTable) -> Subject:
    if isinstance(row, StoredTable):
        return snapshots.of_tool(row)
    try:
        return snapshots.of_sizing(row, request.GET.get("tool", "")) if isinstance(row, StoredSizing) else row
    except InputError as error:
        raise Http404 from error


@requires(Role.EDITOR)
def new_share(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    model: Any = {"trace": StoredTrace, "review": StoredReview, "sizing": StoredSizing, "tool": StoredTable}[kind]
    row = get_object_or_404(model, pk=pk)
    if page := waiting(request, row.run, f"The {kind} can be shared in a moment"):
        return page
    subject = _subject(request, row)
    form = ShareForm(request.POST or None)
    link = None
    if "create" in request.POST and form.is_valid():
        made = shares.share(
            subject, by=username(request), expires_at=form.expires_at, hide=form.hidden, show=form.ticked
        )
        link = request.build_absolute_uri(made.get_absolute_url())
    context, choices = _outside_view(subject, form.hidden, form.ticked)
    context |= {"choices": sorted(choices.items()), "kind": kind}
    return show(
        request, "sharing/new.html", "preview", site=subject.site, subject=subject, form=form, link=link, **context
    )


@login_not_required
@never_cache
def shared(request: HttpRequest, key: str) -> HttpResponse:
    if link := Share.live().filter(key=key).first():
        context = _outside_view(link.subject, link.hide, link.show)[0] | {"sandbox_off": health.sandbox_is_off()}
        response = HttpResponse(render_to_string("sharing/shared.html", context))
    else:
        response = render(request, "sharing/gone.html", status=410 if Share.objects.filter(key=key).exists() else 404)
    response["X-Robots-Tag"] = "noindex, nofollow, noarchive"
    response["Referrer-Policy"] = "no-referrer"
    return response


def _whole_stylesheet() -> str:
    """A download is opened without the server, so it cannot import the parts."""
    static = settings.ASSETS / "static"
    parts = re.findall(r'@import "(.+)";', (static / "vortexui.css").read_text())
    return "\n".join((static / part).read_text() for part in parts)


def download_trace(request: HttpRequest, pk: int, form: str) -> HttpResponse:
    trace = get_object_or_404(StoredTrace, pk=pk, run__state=Run.Status.DONE)
    asked = ShareForm(request.POST or request.GET)
    may_tick = roles.role_of(request.user) >= Role.EDITOR
    context, _ = _outside_view(trace, asked.hidden, asked.ticked if may_tick else [])
    if form == "md":
        text = outline.as_markdown(trace_lines(context["view"].trace), places=context["places"])
        return download(text, f"trace-{pk}.md", "text/markdown")
    if form != "html":
        raise Http404
    styles = _whole_stylesheet()
    return download(
        render_to_string("sharing/shared.html", context | {"styles": styles}), f"trace-{pk}.html", "text/html"
    )


@requires(Role.EDITOR)
def share_list(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    rows = site.shares.select_related("trace", "review").defer("trace__packed", "review__packed")
    return show(request, "sharing/list.html", site=site, page=page_of(request, rows))


@button(Role.EDITOR)
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    link = get_object_or_404(Share, pk=pk)
    shares.revoke(link, by=username(request))
    return redirect("shares", link.site.slug)
