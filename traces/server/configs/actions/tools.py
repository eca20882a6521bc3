"""Reads a typed tool with the help of a site's tool lists and recorded jobs."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Max, Q

from traces.config.installed import Installed
from traces.config.tool_index import ToolIndex, is_from_shed, split_version
from traces.documents.base import InputError
from traces.documents.config import Config
from traces.documents.installed import SiteFacts
from traces.documents.job import Tool
from traces.explain import tool_names
from traces.explain.typed import TypedTool
from traces.server.configs.actions import contents, site_tools
from traces.server.models import Site
from traces.workflows.table_tools import TableTools

MOST_IDS = 500
MOST_VERSIONS = 8
# The version of a tool outside the Tool Shed is only in each job's document.
JOBS_OPENED = 50


def recorded_ids(site: Site, text: str) -> list[str]:
    """Return the ids that the text may mean, the most recently used first."""
    jobs = site.imported_jobs.filter(tool_id__in=ids_with_jobs(site, tool_names.search_word(text)))
    rows = jobs.values("tool_id").annotate(last=Max("time")).order_by("-last")
    return [row["tool_id"] for row in rows]


def ids_with_jobs(site: Site, word: str) -> list[str]:
    """Return the ids that hold the word, without reading the jobs."""
    names = site.job_names.filter(field="tool_id", name__icontains=word.replace("\0", ""))
    return list(names.order_by("name").values_list("name", flat=True)[:MOST_IDS])


def _listed(site: Site) -> Installed:
    return Installed(site_tools.stated(site))


def ids_to_offer(site: Site, config: Config) -> list[str]:
    return list(dict.fromkeys([*tool_names.ids_to_offer(config), *_listed(site).stems]))


def known_versions(site: Site, tool_id: str) -> list[str]:
    """Return the versions that Galaxy lists, the newest first, and then others that ran."""
    listed = _listed(site).versions(split_version(tool_id)[0])
    return list(dict.fromkeys([*reversed(listed), *recorded_versions(site, tool_id)]))


def resolve(site: Site, config: Config, text: str, **given: Any) -> TypedTool:
    ran = ids_with_jobs(site, tool_names.search_word(text))
    return tool_names.resolve(config, text, recorded_ids=ran, installed=_listed(site), **given)


def resolve_all(site: Site, config: Config, names: Iterable[str]) -> tuple[list[Tool], dict[str, list[str]]]:
    """Return the tools that the names mean, and each name that is unknown or ambiguous, with what it could mean."""
    installed = Installed(site_tools.facts(site))
    index = ToolIndex(config, installed.stems)
    found: dict[str, Tool] = {}
    unclear: dict[str, list[str]] = {}
    for name in names:
        try:
            tool = tool_names.resolve(config, name, installed=installed, index=index).tool
        except InputError as error:
            unclear[name] = error.choices if isinstance(error, tool_names.AmbiguousTool) else []
            continue
        found[tool.id] = tool
        if not (is_from_shed(tool.id) or tool.id in index.by_stem):
            unclear[name] = []
    return list(found.values()), unclear


def recorded_versions(site: Site, tool_id: str) -> list[str]:
    """Put the most recently used first."""
    stem = split_version(tool_id)[0]
    if is_from_shed(stem):
        split_ids = map(split_version, recorded_ids(site, stem))
        versions = [version for other, version in split_ids if other == stem]
    else:
        jobs = site.imported_jobs.filter(tool_id=stem).order_by("-time")[:JOBS_OPENED]
        tools = (job.document.job.tool for job in jobs)
        versions = [tool.version or "" for tool in tools if not tool.version_made_up]
    return list(dict.fromkeys(filter(None, versions)))[:MOST_VERSIONS]


def for_tables(site: Site) -> TableTools:
    def context() -> tuple[list[Config], SiteFacts]:
        # A short id counts as whole only if it came from Galaxy itself, and not from another table.
        is_whole = Q(tool_id__contains="/repos/") | Q(settled=True) | Q(source=None)
        ran = site.jobs.filter(is_whole, arriving=None).order_by().values_list("tool_id", flat=True).distinct()
        facts = site_tools.stated(site).but(ran=list(ran))
        return [contents.config(site.current)] if site.current else [], facts

    return TableTools(context)
