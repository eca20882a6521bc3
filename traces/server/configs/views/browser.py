"""The merged config browser."""

from collections import Counter
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from traces.config import inspecting
from traces.config.editing import offline
from traces.config.tool_index import sample_to_type, tool_spelt_out
from traces.documents import patterns
from traces.documents.base import CATEGORIES, RESOURCES, Tags
from traces.documents.config import ENTRY_KINDS, Config, Entry
from traces.documents.trace import Snippet
from traces.server.configs.actions import contents
from traces.server.configs.actions.findings import findings_of, owners
from traces.server.models import Revision
from traces.server.web.pages import loaded_revision, page_of, show, site_at
from traces.text import wording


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


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    config, context = _open(pk)
    revision = context["revision"]
    if not (entry := config.by_key.get((request.GET.get("kind", ""), request.GET.get("key", "")))):
        raise Http404
    sample = None if entry.abstract else patterns.sample_name(entry.key)
    if sample and entry.kind == "tools" and tool_spelt_out(entry.key) and not config.is_default(entry):
        query = urlencode({"tool": sample_to_type(sample), "revision": pk})
        return redirect(f"{reverse('tool', args=[revision.site.slug])}?{query}")
    return show(
        request,
        "configs/browser/entry.html",
        shown=described(revision, config, entry),
        sample={entry.kind: sample and sample_to_type(sample)},
        takes_jobs=entry in config.destinations,
        is_offline=entry.key in offline(config),
        limits=_limits(config.values(entry)),
        **context,
    )


def _edit_url(revision: Revision, config: Config, entry: Entry) -> str | None:
    """Lead to the entry's lines in the site's own files. Of several places, that with the most to say is taken."""
    foreign = owners(revision)
    own = [layer for layer in config.own_layers(entry) if layer.key == entry.key and not foreign.get(layer.file or "")]
    if not (best := max(reversed(own), key=lambda layer: ("cores" in layer.fields, len(layer.fields)), default=None)):
        return None
    return f"{reverse('edit', args=[revision.pk])}?{urlencode({'file': best.file, 'line': best.line, 'as_loaded': 1})}"


def described(revision: Revision, config: Config, entry: Entry) -> dict[str, Any]:
    files = {file.name: file for file in contents.files(revision, "config")}
    needed = {layer.file for rule in config.rules_of(entry) for layer in config.layers(rule)}
    lines = {name: files[name].text.split("\n") for name in needed if name in files}
    sources = [
        [Snippet.of(lines, layer.file, layer.line) for layer in config.layers(rule)] for rule in config.rules_of(entry)
    ]
    rules = zip(config.rules_of(entry), sources, strict=True)
    own = [layer for layer in config.own_layers(entry) if layer.key == entry.key]
    own += [config.last(rule) for rule in config.rules_of(entry) if config.last(rule).key == entry.key]
    spots = {
        (layer.file, line)
        for layer in own
        for line in (layer.line, *(w.line for w in layer.fields.values()), *(u.line for u in layer.unknown))
    }
    own_values, inherited = inspecting.split(inspecting.values(config, entry), entry.key)
    return {
        "entry": entry,
        "tags": config.tags(entry),
        "own": own_values,
        "inherited": inherited,
        "chain": [(layer, inspecting.via(config, entry, layer)) for layer in reversed(config.layers(entry))],
        "heirs": inspecting.heirs(config, entry),
        "rules": [{"rule": rule, "last": config.last(rule), "source": source} for rule, source in rules],
        "findings": [finding for finding in findings_of(revision) if (finding.file, finding.line) in spots],
        "edit_url": _edit_url(revision, config, entry),
    }


def _limit(resource: str, values: dict[str, Any]) -> str | None:
    low, high = (values.get(f"{side}_accepted_{resource}") for side in ("min", "max"))
    if high is None:
        return None if low is None else f"≥ {wording.amount(resource, low)}"
    if high in (low, 0):
        return wording.amount(resource, high)
    return f"{'≤ ' if low is None else wording.number(low) + '–'}{wording.amount(resource, high)}"


def _limits(values: dict[str, Any]) -> list[str]:
    return list(filter(None, (_limit(name, values) for name in RESOURCES)))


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
        row["limits"] = _limits(row["values"])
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
