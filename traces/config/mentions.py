"""What a config's code tests a job for: sizes, versions, roles, history tags, and live facts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from traces.config import reading
from traces.config.matching import matching, sample_names
from traces.documents.base import Location
from traces.documents.code import Code, running_code
from traces.documents.config import Config, Definition, Entry, section
from traces.documents.groups import UNKNOWN_USER, Group
from traces.documents.job import Job, User

ANONYMOUS = "anonymous"
ORDINARY = "ordinary user"
MOST_VALUES = 12  # of one context name
_DATABASE = re.compile(r"app\.model\b|galaxy\.model\b|sa_session|sqlalchemy|\.query\(")
_BY_NAME = re.compile(r"context|globals|locals|vars")


def definitions_of(config: Config, entries: Iterable[Entry]) -> list[Definition]:
    """Return the definitions of the entries and of their rules."""
    indexes: set[int] = set()
    for entry in entries:
        indexes.update(entry.layers, *(rule.layers for rule in config.rules_of(entry)))
    return [config.definitions[index] for index in sorted(indexes)]


def context_of(config: Config, entries: Iterable[Entry]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for entry in [*config.of_kind("global"), *entries]:
        # Each entry's own values. With the default entry's, a later key would undo what an earlier one sets.
        for layer in config.own_layers(entry):
            values |= {name: written.value for name, written in section(layer.fields, "context").items()}
    return values


def _context_values(definitions: Iterable[Definition], most: int) -> dict[str, list[Any]]:
    """Return the different values that are written for each name of the context."""
    values: dict[str, list[Any]] = {}
    for definition in definitions:
        for name, written in section(definition.fields, "context").items():
            known = values.setdefault(name, [])
            if len(known) < most and written.value not in known:
                known.append(written.value)
    return values


def names_read_by(code: Code) -> set[str]:
    looked_up = reading.constants(code.python) if _BY_NAME.search(code.text) else set()
    return set(reading.free_names(code.python)) | looked_up


def _texts(values: Iterable[Any]) -> list[str]:
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    return [text for text in texts if 0 < len(text) < 200 and text.isprintable()]


class Mentions:
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._code = [code for definition in definitions for code in running_code(definition)]
        self._blocks = list(dict.fromkeys(code.text for code in self._code if not code.is_template))
        self._context = _context_values(definitions, MOST_VALUES)

    @classmethod
    def of(cls, config: Config, entries: list[Entry]) -> "Mentions":
        return cls(definitions_of(config, [*config.of_kind("global"), *entries]))

    def _compared_with(self, *words: str, beside: str = "") -> Iterator[Any]:
        """Yield the constants that these are tested against, for each value that a context name can have."""
        usual = {name: values[0] for name, values in self._context.items()}
        for code in self._blocks:
            if beside in code and any(word in code for word in words):
                others = ({name: value} for name in usual if name in code for value in self._context[name][1:])
                for other in ({}, *others):
                    yield from reading.Block(code, usual | other).compared_with(*words)

    def _numbers(self, *words: str) -> list[float]:
        return [value for value in self._compared_with(*words) if type(value) in (int, float) and value >= 0]

    def sizes(self) -> list[float]:
        # Code that asks a dataset may compare bytes, or turn them into GB first.
        asked = (size / 1024**3 if size > 1e5 else size for size in self._numbers("get_size"))
        return sorted({float(size) for size in (*self._numbers("input_size", "get_input_size"), *asked) if size < 1e6})

    def computes_from_size(self) -> bool:
        amounts = (code.text for code in self._code if code.field != "if" and not code.is_template)
        return any("input_size" in code or "get_size" in code for code in amounts)

    def reads(self, word: str) -> bool:
        return any(word in code for code in self._blocks)

    def roles(self) -> list[str]:
        return _texts(self._compared_with("name", "all_roles", beside="all_roles"))

    def users(self) -> dict[str, User]:
        """Return someone for each address, domain and name that the code singles out."""
        endings = (text for text in _texts(self._compared_with("email", beside=".email")) if "." in text)
        addresses = (re.sub(r"^@|^(?=[^@]*$)\.?", "someone@", ending) for ending in endings)
        users = {address: User(email=address) for address in addresses}
        names = _texts(self._compared_with("username", beside=".username"))
        return users | {f"user {name}": User(username=name) for name in names}

    def history_tags(self) -> list[str]:
        values = (f"name:{value}" for value in _texts(self._compared_with("user_value")))
        return _texts([*self._compared_with("user_tname"), *values])

    def preferences(self) -> list[str]:
        texts = (text for code in self._blocks if "extra_preferences" in code for text in reading.constants(code))
        return sorted(text for text in _texts(texts) if "|" in text and " " not in text)

    def counts_queue(self) -> bool:
        return self.reads("concurrent_job_count_for_tool")

    def queries_database(self) -> bool:
        return any(_DATABASE.search(code.text) for code in self._code)

    def names_read(self) -> set[str]:
        return {name for code in self._code for name in names_read_by(code)}


def everywhere(*configs: Config) -> Mentions:
    return Mentions([definition for config in configs for definition in config.definitions])


def entries_for(config: Config, job: Job) -> list[Entry]:
    """Return every entry that could bear on the job, destinations aside."""
    names = {
        "tools": [job.tool.id],
        "roles": job.user.all_roles if job.user else [],
        "users": [job.user.email] if job.user else [],
    }
    entries = []
    for kind, keys in names.items():
        if default := config.by_key.get((kind, config.default or "")):
            entries.append(default)
        entries += [entry for name in keys for entry, _ in matching(config, kind, name)]
    return entries


class Groups:
    """Anonymous, an ordinary user, each role with an entry, roles that only code mentions, and named users."""

    def __init__(self, *configs: Config) -> None:
        self.configs = configs
        roles = {name: entry for config in configs for name, entry in sample_names(config, "roles").items()}
        users = dict.fromkeys(name for config in configs for name in sample_names(config, "users"))
        in_code = everywhere(*configs)
        self.coded = [name for name in in_code.roles() if name not in roles]
        self._in_code = {name: user for name, user in in_code.users().items() if name not in users}
        self._role_names = {entry.key: name for name, entry in roles.items()}
        self.all = [
            Group(name=ANONYMOUS, kind="anonymous"),
            Group(name=ORDINARY, kind="ordinary", user=User()),
            *(Group(name=f"role {name}", kind="role", user=User(roles=[name])) for name in roles),
            *(Group(name=f"role {name}", kind="code", user=User(roles=[name])) for name in self.coded),
            *(Group(name=name, kind="user", user=User(email=name)) for name in users),
            *(Group(name=name, kind="code", user=user) for name, user in self._in_code.items()),
        ]

    def of(self, job: Job) -> str:
        """Choose one group per job, so that counts add up: the user's own entry first, then the first known role."""
        if not job.user:
            return UNKNOWN_USER if "user" in job.unknown else ANONYMOUS
        if job.user.email in self._in_code or self._keys("users", job.user.email):
            return job.user.email
        for role in job.user.roles:
            if keys := self._keys("roles", role):
                return f"role {self._role_names.get(keys[-1], role)}"
            if coded := [name for name in self.coded if name in role]:
                return f"role {max(coded, key=len)}"
        return ORDINARY

    def _keys(self, kind: str, name: str) -> list[str]:
        return [entry.key for config in self.configs for entry, _ in matching(config, kind, name)]


@dataclass
class ContextFact:
    name: str
    values: list[Any]
    read_at: list[Location] = field(default_factory=list)


def context_facts(config: Config) -> list[ContextFact]:
    """Return the context values that code and templates read."""
    facts = {name: ContextFact(name, values) for name, values in _context_values(config.definitions, 4).items()}
    for definition in config.definitions:
        for code in running_code(definition):
            for name in names_read_by(code) & facts.keys():
                facts[name].read_at.append(definition.at(code.field))
    return [fact for fact in facts.values() if fact.read_at]
