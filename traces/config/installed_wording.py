"""Words for a site's installed tools."""

from traces.documents.installed import ToolList
from traces.text.wording import count, listed


def is_repository(name: str) -> bool:
    return name.count("/") == 3 and name.split("/")[1] == "repos"


def tools_and_repositories(tools: int, repositories: int) -> str:
    parts = [count(tools, "tool")] if tools else []
    if repositories:
        parts.append(count(repositories, "repository", "repositories"))
    return listed(parts)


def holds(tools: ToolList) -> str:
    source = "Ephemeris list" if tools.form == "ephemeris" else "Galaxy's list"
    return f"{source} of {tools_and_repositories(len(tools.tools), len(tools.repositories))}"
