"""A site's installed tools, and whose its files are."""

from typing import IO, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.config.installed import Installed, described
from traces.server.configs.actions import contents, findings, site_tools
from traces.server.roles import Role
from traces.server.web.pages import button, loaded_revision, page_of, show, site_at, typed, username


def tools(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    facts = site_tools.facts(site)
    installed = Installed(facts)
    word = request.GET.get("q", "").strip().lower()
    lacking = installed.without_entry(contents.config(site.current)) if site.current else []
    only_lacking = request.GET.get("only") == "without-entry"
    names = lacking if only_lacking else sorted([*installed.stems, *installed.bare_repositories])
    page = page_of(request, [name for name in names if word in name.lower()])
    has_none = set(lacking)
    rows = [
        {
            "name": name,
            "is_repository": name in installed.repositories,
            "only_ran": name not in installed.repositories and name not in installed.from_galaxy,
            "versions": installed.versions(name)[::-1],
            "lacks_entry": name in has_none,
        }
        for name in page
    ]
    return show(
        request,
        "configs/tools/tools.html",
        site=site,
        lists=[(row, described(site_tools.document(row))) for row in site.tool_lists.all()],
        has_tools=bool(installed),
        has_jobs=bool(facts.ran),
        lacking=len(lacking),
        only_lacking=only_lacking,
        page=page,
        rows=rows,
    )


@button(Role.EDITOR)
def change_lists(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    by = username(request)
    if "remove" in request.POST:
        site_tools.remove(site, typed(request, "remove"), by=by)
    elif "remove_all" in request.POST:
        site_tools.remove(site, by=by)
    else:
        files = ((file.name or "", cast(IO[bytes], file)) for file in request.FILES.getlist("files"))
        site_tools.give(site, files, by=by, replace_all="replace_all" in request.POST)
    messages.success(request, "Saved. The findings of every revision follow the lists.")
    return redirect("site-tools", slug)


@button(Role.EDITOR)
def set_owner(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    site = revision.site
    is_own = "own" in request.POST
    name = typed(request, "own" if is_own else "foreign")
    if name in findings.owners(revision):
        foreign = set(site.foreign_files) - {name}
        own = set(site.own_files) - {name}
        (own if is_own else foreign).add(name)
        site_tools.set_ownership(site, foreign=list(foreign), own=list(own), by=username(request))
    else:
        messages.error(request, f"{str(revision).capitalize()} has no such file.")
    return redirect(f"{revision.get_absolute_url()}findings/#owners")
