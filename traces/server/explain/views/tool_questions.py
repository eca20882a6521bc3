"""Asks which tool, or which version of it, was meant. Explain and Access share this."""

from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest

from traces.config.tool_index import split_version
from traces.documents.config import Config
from traces.explain import tool_names
from traces.explain.typed import TypedTool
from traces.server.configs.actions import tools
from traces.server.jobs.actions.job_names import typed_tool
from traces.server.models import Site
from traces.server.web.pages import typed


@dataclass
class ToolQuestion:
    text: str
    ids: list[str] = field(default_factory=list)
    versions: list[tool_names.Meaning] = field(default_factory=list)
    are_listed: bool = False  # Galaxy's list has the versions, and not only recorded jobs


def tool_or_question(
    request: HttpRequest, site: Site, config: Config, text: str, **given: Any
) -> TypedTool | ToolQuestion:
    """Take account of the button with which an earlier question was answered."""
    meant = typed(request, "meant")
    any_version = typed(request, "any_version")
    as_typed = bool(typed(request, "as_typed")) or meant == text
    text = any_version or meant or text
    try:
        found = typed_tool(site, config, text, as_typed=as_typed, **given)
    except tool_names.AmbiguousTool as error:
        return ToolQuestion(text, ids=error.choices)
    if (found.tool.version_made_up or found.is_newest_installed) and not (any_version or as_typed):
        stem = split_version(found.tool.id)[0]
        versions = tools.known_versions(site, stem)
        if versions and tool_names.version_may_matter(config, found.tool):
            meanings = [tool_names.Meaning(stem, version) for version in versions]
            return ToolQuestion(stem, versions=meanings, are_listed=found.is_newest_installed)
    return found
