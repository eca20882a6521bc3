"""Words for amounts, jobs and entries, in pages, terminal and Markdown alike. Backticks mark ids and code."""

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any, Self

from traces.documents import galaxy_tools
from traces.documents.base import RESOURCES, Location
from traces.documents.config import How, Kind, Setting, is_unnamed
from traces.documents.decision import Decision
from traces.documents.groups import UNKNOWN_USER
from traces.documents.job import Job, Tool, User, tool_label, tool_name
from traces.documents.patterns import NEWEST_VERSION, SAMPLE_VERSION
from traces.documents.sentences import Message
from traces.text.marks import code

SINGULAR = {
    "tools": "tool",
    "users": "user",
    "roles": "role",
    "destinations": "destination",
    "pools": "pool",
    "global": "section",
}
_UNKNOWN = {
    "user": "the user's address",
    "roles": "the user's roles",
    "preferences": "the user's preferences",
    "inputs": "input sizes",
    "params": "tool parameters",
    "history_tags": "history tags",
    "tool_type": "the tool's type and requirements",
}
_IN_SIGHT = str.maketrans({"\n": "↵", "\r": "␍", "\t": "⇥", "\xa0": "⍽"})
_LIKE_NO_TEXT = re.compile(r"[-+]?[\d.]+|true|false|null|none|\[.*\]|\{.*\}", re.IGNORECASE | re.DOTALL)


def exactly(value: Any) -> str:
    """Return text as Galaxy gets it, with no escapes. It stands in “ ” where its ends or its type would be in doubt."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    text = value.translate(_IN_SIGHT)
    return f"“{text}”" if not text or text != text.strip() or _LIKE_NO_TEXT.fullmatch(text) else text


def is_env_command(field: str) -> bool:
    """Return whether the field is an item of `env` without a name, which goes by its whole text."""
    return field.removeprefix("env.").startswith(("execute: ", "file: "))


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 0) -> str:
    parts = list(items)
    if most and len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def quoted(items: Iterable[str], most: int = 0) -> str:
    return listed((code(str(item)) for item in items), most)


def number(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return shown(value)
    return f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")


def shown(value: Any) -> str:
    """Return a value as YAML would have it."""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def contrasted(before: Any, after: Any, *, whole: bool = False) -> tuple[str, str]:
    """Return two values so that their difference shows, even if it is only white space or lies deep within them."""
    texts = [shown(value) for value in (before, after)]
    is_hard_to_see = any(isinstance(value, str) and value != " ".join(value.split()) for value in (before, after))
    if is_hard_to_see or texts[0] == texts[1]:
        texts = [with_white_space_in_sight(value) for value in (before, after)]
    if whole or max(map(len, texts)) <= 60:
        return texts[0], texts[1]
    old, new = (text.split(" ") for text in texts)
    start = max(_words_alike(old, new) - 1, 0)
    end = max(_words_alike(old[start:][::-1], new[start:][::-1]) - 1, 0)
    return _excerpt(old, start, end), _excerpt(new, start, end)


def _words_alike(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def _excerpt(parts: list[str], start: int, end: int) -> str:
    kept = " ".join(parts[start : len(parts) - end])
    return f"{'… ' if start else ''}{kept}{' …' if end else ''}"


def amount(resource: str, value: Any) -> str:
    unit = {"cores": "core", "gpus": "GPU"}.get(resource)
    return f"{number(value)} {unit}{'' if value == 1 else 's'}" if unit else f"{number(value)} GB"


def resources(decision: Any) -> str:
    return amounts({name: getattr(decision, name) for name in RESOURCES})


def amounts(values: dict[str, Any]) -> str:
    return " · ".join(amount(name, value) for name, value in values.items() if value or (value == 0 and name != "gpus"))


def size(gigabytes: float) -> str:
    """Format a size in GB, as rules and forms have it, unless that would be mostly zeros or it was given in MB."""
    is_in_mb = gigabytes < 1 and (gigabytes * 1024) % 1 == 0 and round(gigabytes, 2) != gigabytes
    return size_in_own_unit(gigabytes) if is_in_mb or 0 < gigabytes < 0.1 else f"{number(gigabytes)} GB"


def size_in_own_unit(gigabytes: float) -> str:
    value = gigabytes
    for unit in ("GB", "MB", "KB"):
        if value >= 1:
            return f"{number(value)} {unit}"
        value *= 1024
    return count(round(value), "byte")


def tool_in_words(tool_id: str) -> str:
    """Return the tool's short name, or words for an id that was made up to stand for other tools."""
    name = tool_name(tool_id)
    if not name.lstrip("_~").startswith("any_other_"):
        return name
    words = name.replace("built_in", "built-in").replace("galaxy_python", "Galaxy's Python")
    return words.replace("tool_shed", "Tool Shed").replace("_", " ").strip("~ ")


def tool_title(tool: Tool) -> str:
    """Name the tool. A filler version is left out, since it would pass for a fact."""
    is_filler = tool.version_made_up and tool.effective_version in (SAMPLE_VERSION, NEWEST_VERSION)
    title = tool_in_words(tool.id) if is_filler else tool_label(tool)
    if not is_filler and tool.effective_version == NEWEST_VERSION:
        title = f"{tool_name(tool.id)} in a new version"
    is_type_made_up = tool.version_made_up and tool.type != galaxy_tools.type_of(tool.id)
    return f"{title} (of the type {tool.type})" if is_type_made_up else title


def who(job: Job) -> str:
    if not job.user:
        return UNKNOWN_USER if "user" in job.unknown else "anonymous"
    name = "a signed-in user" if job.user.email == User().email else job.user.email
    return f"{name} ({', '.join(job.user.roles)})" if job.user.roles else name


def input_size(job: Job) -> str:
    """Return the size for a table's cell, which stays empty for a job without inputs."""
    if not job.knows_size:
        return "not known"
    return size(job.size_gb) if job.inputs else ""


def job_input(job: Job) -> str:
    if not job.knows_size:
        return "input size not known"
    return f"{size(job.size_gb)} input" if job.inputs else "no input"


def job_title(job: Job) -> str:
    return " · ".join([tool_title(job.tool), who(job), job_input(job)])


def rule_name(name: str) -> str:
    return name if is_unnamed(name) else f"the rule `{name}`"


class Owner(Message):
    """The entry or rule that a setting is in."""

    how: How = "entry"
    kind: Kind | None = None
    key: str | None = None
    rule: str | None = None

    @classmethod
    def of(cls, setting: Setting) -> Self:
        return cls(how=setting.how, kind=setting.kind, key=setting.key, rule=setting.rule)

    def words(self) -> str:
        return owner(self)


def owner(setting: Setting | Owner) -> str:
    fixed = {"tool": "the tool's own requirement", "builtin": "TPV's secure default", "fact": "an assumed fact"}
    if setting.how in fixed or not setting.kind:
        return fixed.get(setting.how, "a side effect of config code")
    noun = f"{SINGULAR[setting.kind]}{' entry' if setting.key == 'default' else ''}"
    entry = f"the {noun} `{tool_name(setting.key or '')}`"
    return f"{rule_name(setting.rule)} of {entry}" if setting.rule else entry


def capitalized(text: str) -> str:
    """Capitalize the first letter. `str.capitalize` would put the ids within the text in lower case."""
    return text[0].upper() + text[1:]


def at(place: Location | None) -> str:
    return f" ({place.place})" if place and place.file else ""


def result(decision: Decision) -> str:
    """Describe a decision in a few words, for lists."""
    if decision.outcome != "scheduled":
        return decision.outcome
    amounts = resources(decision)
    if len(decision.possible) < 2:
        return " · ".join(filter(None, [decision.destination, amounts]))
    # The amounts are those of the candidate that was drawn, and the others may give other amounts.
    return f"one of {', '.join(decision.possible)}" + (f" · {amounts} on {decision.destination_key}" if amounts else "")


def unknown(facts: Iterable[str]) -> str:
    return listed(_UNKNOWN[fact] for fact in facts)


def did_you_mean(name: str) -> str:
    return f"Did you mean `{name}`?"


def with_white_space_in_sight(value: Any) -> str:
    """Return the value as JSON, with runs of spaces marked. Redaction knows a secret in this spelling too."""
    text = json.dumps(value, ensure_ascii=False).replace("\xa0", "\\u00a0")
    return re.sub(" {2,}", lambda spaces: "␣" * len(spaces[0]), text)
