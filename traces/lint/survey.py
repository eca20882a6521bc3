"""Says which parts of the routing table lint reads. The whole table of a large site would take too long."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from traces.config.installed import names_tools
from traces.config.matching import matching
from traces.config.mentions import Mentions, definitions_of, entries_for
from traces.config.possible_ids import tool_ids
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, Entry, section
from traces.documents.job import Job, Tool

Fixed = tuple[str, ...]  # as in `Exploration`

# Tools with different tags, which are tried with every role and user.
MOST_REPRESENTATIVES = 6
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
    blocks = (code for definition in definitions for code in code_fields(definition))
    return "\n".join(code.text for code in blocks if not code.is_template or "{" in code.text)


def not_read_by(text: str) -> Fixed:
    return tuple(subject for subject, words in _WORDS.items() if not any(word in text for word in words))


class Survey:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._entries = tool_ids(config)

    def entry_of(self, tool: Tool) -> Entry | None:
        """Return the entry that is meant for this tool, if it has one."""
        if tool.id in self._entries:
            return self._entries[tool.id]
        entries = [entry for entry, _ in matching(self.config, "tools", tool.id) if names_tools(self.config, entry)]
        return entries[-1] if entries else None

    def own_code(self, tool: Tool) -> str:
        """Return the tool's code, with those rules of the default entry that read a context value of the tool."""
        definitions = definitions_of(self.config, entries_for(self.config, Job(tool=tool)))
        own = [definition for definition in definitions if definition.key != self.config.default]
        context = {name for definition in own for name in section(definition.fields, "context")}
        return code_in(own + [rule for rule, names in self._default_rules if names & context])

    @cached_property
    def _default_rules(self) -> list[tuple[Definition, set[str]]]:
        config = self.config
        default = config.default_of("tools")
        layers = [layer for rule in config.rules_of(default) for layer in config.layers(rule)] if default else []
        return [(layer, Mentions([layer], {}).names_read()) for layer in layers]

    def representatives(self, tools: Sequence[Tool]) -> list[Tool]:
        by_tags: dict[str, Tool] = {}
        for tool in tools:
            if len(by_tags) < MOST_REPRESENTATIVES and (entry := self.entry_of(tool)):
                by_tags.setdefault(self.config.tags(entry).model_dump_json(), tool)
        return list(by_tags.values())
