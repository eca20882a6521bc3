"""Sentences about installed tools. Each says no more than its source can tell."""

from collections.abc import Sequence
from typing import Literal

from traces.documents.installed import ToolList
from traces.wording import count, listed, quoted

Evidence = Literal["galaxy", "ephemeris", "jobs"]
REMOVE_OR_INSTALL = "Remove the entry, unless the tool is installed in another way or will be."
SEE_ALL_WITHOUT_ENTRY = "`vortexui lint --without-entry` and the site's Tools page list them all."
_NO_MATCH: dict[Evidence, str] = {
    "galaxy": "matches no tool in Galaxy's list, which leaves out hidden tools",
    "ephemeris": "names no repository in the site's tool lists",
    "jobs": "matches no recorded job",
}


def is_repository(name: str) -> bool:
    return name.count("/") == 3 and name.split("/")[1] == "repos"


def mistyped(key: str, nearest: str, evidence: Evidence) -> str:
    if evidence == "jobs":
        return (
            f"The key `{key}` {_NO_MATCH[evidence]}, while `{nearest}` is installed and has no entry in the site's "
            "files. Recorded jobs cannot show that the key's own tool is not installed too."
        )
    noun = "repository" if is_repository(nearest) else "tool"
    return f"The key `{key}` {_NO_MATCH[evidence]}. The nearest installed {noun} is `{nearest}`."


def respell(respelt: str | None, evidence: Evidence) -> str:
    if not respelt:
        return "If that is the one meant, spell the key like it."
    return f"If that is the one meant, write `{respelt}`." if evidence == "jobs" else f"Write `{respelt}`."


def dead(key: str, evidence: Evidence, versions: Sequence[str]) -> str:
    others = f" The tool is installed as {quoted(reversed(versions), 4)}." if versions else ""
    return f"The key `{key}` {_NO_MATCH[evidence]}.{others}"


def _tools_and_repositories(tools: int, repositories: int) -> str:
    parts = [count(tools, "tool")] if tools else []
    if repositories:
        parts.append(count(repositories, "repository", "repositories"))
    return listed(parts)


def without_entry(names: Sequence[str]) -> str:
    repositories = sum(map(is_repository, names))
    short = (name.rpartition("/")[2] for name in names)
    return (
        f"Installed without an entry, and so left to the defaults: "
        f"{_tools_and_repositories(len(names) - repositories, repositories)}, namely {quoted(short, 5)}."
    )


def holds(tools: ToolList) -> str:
    source = "Ephemeris list" if tools.form == "ephemeris" else "Galaxy's list"
    return f"{source} of {_tools_and_repositories(len(tools.tools), len(tools.repositories))}"
