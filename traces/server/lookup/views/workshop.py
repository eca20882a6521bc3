"""The page on which a list of tools is checked for a workshop."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.config import matching, mentions
from traces.config.possible_ids import plain_job
from traces.documents.job import User, tool_label
from traces.server.configs.actions import contents, tools
from traces.server.explain.actions import tables
from traces.server.jobs.actions.job_names import as_they_ran
from traces.server.lookup.views.tables import destinations_with_a_page
from traces.server.models import Revision
from traces.server.web.fields import ListField, RevisionChoice, SiteForm, SizeField
from traces.server.web.pages import show, site_at
from traces.table import askers
from traces.table.workshop import checks_of, remarks_on_roles, tally

MOST_IN_A_WORKSHOP = 100


class WorkshopForm(SiteForm):
    tools = ListField(
        help_text="Ids or short names, one a line.",
        max_length=MOST_IN_A_WORKSHOP,
        error_messages={"max_length": "Give at most %(limit_value)d tools."},
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
    )
    roles = ListField(label="Role", required=False, widget=forms.TextInput({"list": "role-names"}))
    history_tags = ListField(label="History tag", required=False)
    size = SizeField(label="Largest input in GB", initial=1, min_value=0, max_value=10**9)
    revision = RevisionChoice(required=False, empty_label="whichever is current")


def workshop(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("history", slug)
    form = WorkshopForm(request.GET or None, site=site)
    config = contents.config(site.current)
    roles = dict.fromkeys([*matching.sample_names(config, "roles"), *mentions.everywhere(config).roles()])
    context = _checked(form.cleaned_data["revision"] or site.current, form.cleaned_data) if form.is_valid() else {}
    return show(request, "lookup/workshop.html", site=site, form=form, role_names=roles, **context)


def _checked(revision: Revision, asked: dict[str, Any]) -> dict[str, Any]:
    known, unclear = tools.resolve_all(revision.site, contents.config(revision), asked["tools"])
    context: dict[str, Any] = {
        "revision": revision,
        "unclear": unclear,
        "remarks": list(remarks_on_roles(contents.config(revision), asked["roles"])),
        "with_a_page": destinations_with_a_page(revision),
    }
    if not (known and revision.decider.has_adapter):
        return context
    known = as_they_ran(revision.site, known)
    stored = tables.request_table(revision, known, options=tables.OF_ORDINARY_JOBS | tables.WITH_CONTAINERS)
    asker = plain_job("any", asked["size"]).but(user=User(roles=asked["roles"]), history_tags=asked["history_tags"])
    found = zip(known, (row.document for row in stored.of_tools.all()), strict=True) if stored.run.is_done else ()
    named = [table if tool.version_made_up else table.but(name=tool_label(tool)) for tool, table in found]
    checks = checks_of(named, asker, unclear)
    context["tally"] = tally(checks, sum(map(bool, unclear.values())))
    return context | {"stored": stored, "asker": askers.who(asker), "checks": checks}
