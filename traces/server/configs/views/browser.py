"""The merged config browser."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.config import inspecting
from traces.config.editing import offline
from traces.documents.base import CATEGORIES, Tags
from traces.documents.config import ENTRY_KINDS, Config, Entry
from traces.server.configs.actions import contents
from traces.server.web.pages import loaded_revision, page_of, show, site_at


def current(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    return redirect(site.current) if site.current else redirect("history", slug)


def _open(pk: int) -> tuple[Config, dict[str, Any]]:
    revision = loaded_revision(pk)
    return contents.config(revision), {"site": revision.site, "revision": revision}


def _summary(config: Config, entry: Entry) -> dict[str, Any]:
    own = [layer for layer in config.layers(entry) if layer.key == entry.key]
    return {"entry": entry, "values": config.values(entry), "tags": config.tags(entry), "places": own}


def _tag_names(config: Config) -> list[str]:
    return sorted(
        {field[5:] for definition in config.definitions for field in definition.fields if field.startswith("tags.")}
    )


def entries(request: HttpRequest, pk: int) -> HttpResponse:
    config, context = _open(pk)
    page = page_of(
        request, inspecting.search(config, *(request.GET.get(name, "") for name in ("kind", "q", "file", "tag")))
    )
    choices = {"kind": [*ENTRY_KINDS, "global"], "file": config.files, "tag": _tag_names(config)}
    return show(
        request,
        "configs/browser/entries.html",
        "rows",
        page=page,
        rows=[_summary(config, entry) for entry in page],
        choices=choices,
        **context,
    )


def destinations(request: HttpRequest, pk: int) -> HttpResponse:
    config, context = _open(pk)
    rows = [_summary(config, entry) for entry in config.destinations]
    tag_lists = [row["tags"].categories.items() for row in rows]
    common = (
        {tag: name for tag, name in tag_lists[0] if all((tag, name) in uses for uses in tag_lists)}
        if len(rows) > 1
        else {}
    )
    for row in rows:
        row["own_tags"] = Tags.of({tag: name for tag, name in row["tags"].categories.items() if tag not in common})
        row["limits"] = inspecting.limits(config, row["entry"])
    abstract = [entry for entry in config.of_kind("destinations") if entry.abstract]
    return show(
        request,
        "configs/browser/destinations.html",
        rows=rows,
        abstract=abstract,
        offline=offline(config),
        common=Tags.of(common),
        categories=CATEGORIES,
        **context,
    )


def tags(request: HttpRequest, pk: int) -> HttpResponse:
    config, context = _open(pk)
    rows = []
    for name, uses in inspecting.tag_uses(config).items():
        counts = Counter((use.setting.kind == "destinations", use.setting.value) for use in uses)
        rows.append((name, [(counts[False, category], counts[True, category]) for category in CATEGORIES]))
    return show(request, "configs/browser/tags.html", rows=rows, **context)


def tag(request: HttpRequest, pk: int) -> HttpResponse:
    config, context = _open(pk)
    name = request.GET.get("name", "")
    uses = inspecting.tag_uses(config).get(name, [])
    sides = {
        title: {
            category: [
                use
                for use in uses
                if use.setting.value == category and (use.setting.kind == "destinations") == is_destination
            ]
            for category in CATEGORIES
        }
        for title, is_destination in (("Destinations", True), ("Tools, roles, users, pools and their rules", False))
    }
    return show(request, "configs/browser/tag.html", name=name, sides=sides, is_used=bool(uses), **context)
