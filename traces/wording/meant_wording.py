"""Sentences about how a typed tool or fact was read, and about keys that an id nearly met."""

import difflib
from collections.abc import Iterable
from typing import Literal

from traces.analysis.config.tool_index import split_version
from traces.documents import galaxy_tools
from traces.documents.decision import Decision
from traces.documents.typed import TypedTool
from traces.wording import quoted, result

Difference = Literal[
    "shed", "owner", "repository", "version", "no_version", "case", "short_id", "short_key", "label", "spelling"
]
GIVE_VERSION = "Give the tool's version."
DIFFERENCES: dict[Difference, str] = {
    "shed": "It names another Tool Shed.",
    "owner": "It names another owner.",
    "repository": "It names another repository.",
    "version": "It is for another version.",
    "no_version": "The id lacks the version that Galaxy's ids end in.",
    "case": "It differs in letter case.",
    "short_id": "It is for a whole Tool Shed id, of which this id is only a part.",
    "short_key": "It has only the tool's short name, and keys match from the start of the whole id.",
    "label": "It has the same name, but the id holds more than the name.",
    "spelling": "The tool's name is spelt a little differently there.",
}


def near_miss(key: str, difference: Difference) -> str:
    return f"The key `{key}` nearly matches this tool's id, and was not applied. {DIFFERENCES[difference]}"


def near_miss_fix(difference: Difference) -> str:
    if difference in ("no_version", "short_id", "label"):
        return "If that tool was meant, give its whole id."
    return "If both mean the same tool, correct the key or the id."


def version_decides(key: str, version: str, matches: bool) -> str:
    result = "matches it, but not every version" if matches else "does not match it, but matches another version"
    return f"The version {version} is made up. The key `{key}` {result}."


def ambiguous(text: str, choices: list[str]) -> str:
    return "\n  ".join([f"`{text}` can mean several tools. Which did you mean?", *choices])


def was_renamed(typed: TypedTool) -> bool:
    return typed.text not in (typed.tool.id, f"{typed.tool.id} {typed.tool.version}")


def how_read(typed: TypedTool) -> list[str]:
    tool, lines = typed.tool, []
    if was_renamed(typed):
        made_up = f" Its version, {tool.effective_version}, is made up." if tool.version_made_up else ""
        lines.append(f"`{typed.text}` was taken to mean `{tool.id}`.{made_up}")
    if typed.is_newest_installed:
        lines.append(f"No version was given, so the newest installed one was taken, {tool.effective_version}.")
    if typed.namesakes:
        lines.append(f"`{tool.id}` was taken as a whole id. It is also the short name of {quoted(typed.namesakes, 3)}.")
    if typed.type_from_id and tool.type != "default":
        lines.append(f"The tool's type, `{tool.type}`, was taken from its id.")
    if typed.python_from_id and tool.requires_galaxy_python_environment:
        by_version = tool.version_made_up and galaxy_tools.own_id(tool.id) in galaxy_tools.IN_GALAXY_PYTHON_BEFORE
        source = "its id and made-up version" if by_version else "its id" if typed.type_from_id else "its id and type"
        lines.append(f"That the tool needs Galaxy's Python environment was taken from {source}.")
    return lines


def version_unknown(typed: TypedTool) -> str:
    stem = split_version(typed.tool.id)[0]
    return f"The answer may depend on the version of `{stem}`, and {typed.tool.effective_version} is made up."


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing."""
    by_lower = {spelling.lower(): spelling for spelling in known}
    close = difflib.get_close_matches(name.lower()[:100], by_lower, 1)
    return f" Did you mean `{by_lower[close[0]]}`?" if close else ""


def unread_fact(name: str, known: Iterable[str]) -> str:
    return f"Nothing in the config reads the fact `{name}`.{nearest(name, known)}"


def fact_for_other_jobs(name: str) -> str:
    return f"Nothing that applies to this job reads the fact `{name}`."


def for_group(group: str, sentence: str) -> str:
    return f"Facts for {group}: {sentence}"


def not_a_fact(name: str) -> str:
    return f"`{name}` is not a context value: TPV sets it for each job."


def unknown_name(noun: str, name: str, known: Iterable[str]) -> str:
    return f"The config has no {noun} `{name}`.{nearest(name, known)}"


def stored_otherwise(key: str, stored: str) -> str:
    return f"Galaxy stores the jobs of `{key}` under `{stored}`. Give the count for that id."


def wrong_type(name: str, text: str, types: Iterable[type]) -> str:
    words = {
        bool: "true or false",
        int: "a number",
        float: "a number",
        str: "text",
        list: "a list, written as JSON",
        dict: "a mapping, written as JSON",
    }
    wanted = " or ".join(dict.fromkeys(word for kind, word in words.items() if kind in types))
    return f"`{name}` takes {wanted}, which `{text}` is not."


def type_unknown(name: str, text: str) -> str:
    return (
        f"The config holds no value for `{name}` that tells how to read `{text}`. "
        'Write it as JSON, such as 12000, false or "text".'
    )


NO_DATABASE = "Nothing in the config queries Galaxy's database, so nothing reads the counts for destinations."
NO_QUEUE = "Nothing in the config counts a tool's jobs, so nothing reads the queue counts."


def two_versions(text: str, version: str) -> str:
    return f"`{text}` names one version, and `{version}` is given as another. Leave one of them out."


def other_version(version: str, decision: Decision) -> str:
    return f"The version decides here: with {version} instead, the job gets {result(decision)}."
