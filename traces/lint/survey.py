"""Says which parts of the routing table lint reads. The whole table of a large site would take too long."""

from collections.abc import Iterable

from traces.config.installed import names_tools
from traces.config.matching import matching
from traces.config.mentions import Mentions, definitions_of, entries_for
from traces.config.possible_ids import tool_ids
from traces.documents.code import running_code
from traces.documents.config import Config, Definition, Entry, section
from traces.documents.job import Job, Tool

Fixed = tuple[str, ...]  # as in `Exploration`

# Sizes, versions and parameters always vary. Each other subject does where code has one of its words.
_WORDS = {
    "signed_in": ("user",),
    "roles": ("role",),
    "email": ("email",),
    "username": ("username",),
    "user_id": ("user.id",),
    "history": ("history",),
    "tags": ("history",),
    "tag_values": ("history",),
    "attempt": ("job.destination_", "job.state"),
    "queue": ("concurrent_job_count",),
    "job_id": ("job.id",),
    # The config does not say which preferences a user can choose, and a full pool only makes a job wait.
    "preference": (),
    "pool": (),
}
NEVER_VARIED = ("preference", "pool")
ALL_BUT_THE_USER = tuple(subject for subject in _WORDS if subject not in ("signed_in", "roles", "email"))


def code_in(definitions: Iterable[Definition]) -> str:
    return "\n".join(code.text for definition in definitions for code in running_code(definition))


def not_read_by(text: str) -> Fixed:
    return tuple(subject for subject, words in _WORDS.items() if not any(word in text for word in words))


def own_entries(config: Config, tools: Iterable[Tool]) -> dict[str, Entry]:
    """Return the entry that is meant for each tool that has one, by the tool's id."""
    sampled = tool_ids(config)
    found = {}
    for tool in tools:
        naming = (entry for entry, _ in reversed(matching(config, "tools", tool.id)) if names_tools(config, entry))
        if entry := sampled.get(tool.id) or next(naming, None):
            found[tool.id] = entry
    return found


def own_code(config: Config, tools: Iterable[Tool]) -> dict[str, str]:
    """Return each tool's code, with those rules of the default entry that read a context value of the tool."""
    of_default = definitions_of(config, filter(None, [config.default_of("tools")]))
    default_rules = [(rule, Mentions([rule]).names_read()) for rule in of_default if rule.rule]
    found = {}
    for tool in tools:
        definitions = definitions_of(config, entries_for(config, Job(tool=tool)))
        own = [definition for definition in definitions if definition.key != config.default]
        context = {name for definition in own for name in section(definition.fields, "context")}
        found[tool.id] = code_in(own + [rule for rule, names in default_rules if names & context])
    return found
