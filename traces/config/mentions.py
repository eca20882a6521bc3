"""What a config's code tests a job for: sizes, versions, roles, history tags, and live facts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from traces.config import reading
from traces.config.matching import matching, sample_names
from traces.documents.base import Location
from traces.documents.code import Code, code_fields, is_code
from traces.documents.config import Config, Definition, Entry, section
from traces.documents.groups import Group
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


def _context_values(definitions: Iterable[Definition]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for definition in definitions:
        for name, written in section(definition.fields, "context").items():
            known = values.setdefault(name, [])
            if len(known) < MOST_VALUES and written.value not in known:
                known.append(written.value)
    return values


def _numbers(values: Iterable[Any]) -> list[float]:
    return sorted({value for value in values if type(value) in (int, float) and value >= 0})


def _codes(definitions: Iterable[Definition], *words: str) -> Iterator[str]:
    for definition in definitions:
        for name, written in definition.fields.items():
            if is_code(name) and isinstance(written.value, str) and any(word in written.value for word in words):
                yield written.value


def names_read_by(code: Code) -> set[str]:
    if code.is_template and "{" not in code.text:
        return set()
    looked_up = reading.constants(code.python) if _BY_NAME.search(code.text) else set()
    return set(reading.free_names(code.python)) | looked_up


def _texts(values: Iterable[Any]) -> list[str]:
    return [
        text
        for text in dict.fromkeys(v for v in values if isinstance(v, str))
        if 0 < len(text) < 200 and text.isprintable()
    ]


class Mentions:
    def __init__(
        self, definitions: list[Definition], context: dict[str, Any], others: dict[str, list[Any]] | None = None
    ) -> None:
        """`others` are the values that a context name may have instead, as when a rule or a role sets it."""
        self.definitions = definitions
        self.context = context
        self.others = others or {}

    @classmethod
    def of(cls, config: Config, entries: list[Entry]) -> "Mentions":
        definitions = definitions_of(config, entries)
        return cls(definitions, context_of(config, entries), _context_values(definitions))

    @cached_property
    def _code(self) -> list[str]:
        return list(dict.fromkeys(_codes(self.definitions, "")))

    def _blocks(self, *words: str) -> Iterator[reading.Block]:
        for code in self._code:
            if any(word in code for word in words):
                yield reading.Block(code, self.context)
                for name, values in self.others.items():
                    others = (value for value in values if name in code and value != self.context.get(name))
                    yield from (reading.Block(code, self.context | {name: value}) for value in others)

    def _compared_with(self, *words: str) -> list[Any]:
        return [value for block in self._blocks(*words) for value in block.compared_with(*words)]

    def sizes(self) -> list[float]:
        gigabytes = _numbers(self._compared_with("input_size", "get_input_size"))
        # Code that asks a dataset may compare bytes, or turn them into GB first.
        asked = (size / 1024**3 if size > 1e5 else size for size in _numbers(self._compared_with("get_size")))
        return sorted({float(size) for size in (*gigabytes, *asked) if size < 1e6})

    def computes_from_size(self) -> bool:
        codes = (w.value for d in self.definitions for name, w in d.fields.items() if name != "if" and is_code(name))
        return any("input_size" in str(code) or "get_size" in str(code) for code in codes)

    def reads(self, word: str) -> bool:
        return any(word in code for code in self._code)

    def roles(self) -> list[str]:
        return _texts(
            value for block in self._blocks("all_roles") for value in block.compared_with("name", "all_roles")
        )

    def addresses(self) -> list[str]:
        """Return whole ones, or endings such as a domain."""
        return _texts(value for block in self._blocks(".email") for value in block.compared_with("email"))

    def usernames(self) -> list[str]:
        return _texts(value for block in self._blocks(".username") for value in block.compared_with("username"))

    def users(self) -> dict[str, User]:
        """Return someone for each address and name that the code singles out."""
        addresses = (
            re.sub(r"^@|^(?=[^@]*$)\.?", "someone@", address) for address in self.addresses() if "." in address
        )
        return {address: User(email=address) for address in addresses} | {
            f"user {n}": User(username=n) for n in self.usernames()
        }

    def history_tags(self) -> list[str]:
        values = (f"name:{value}" for value in _texts(self._compared_with("user_value")))
        return _texts([*self._compared_with("user_tname"), *values])

    def preferences(self) -> list[str]:
        texts = (
            constant for code in _codes(self.definitions, "extra_preferences") for constant in reading.constants(code)
        )
        return sorted(text for text in _texts(texts) if "|" in text and " " not in text)

    def counts_queue(self) -> bool:
        return self.reads("concurrent_job_count_for_tool")

    def _python(self) -> Iterator[Code]:
        """Yield all code, including templates."""
        for definition in self.definitions:
            yield from code_fields(definition)

    def queries_database(self) -> bool:
        return any(_DATABASE.search(code.text) for code in self._python())

    def names_read(self) -> set[str]:
        return {name for code in self._python() for name in names_read_by(code)}


def everywhere(config: Config) -> Mentions:
    defaults = [entry for entry in config.entries if config.is_default(entry)]
    return Mentions(config.definitions, context_of(config, defaults), _context_values(config.definitions))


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
        roles = {name: None for config in configs for name in sample_names(config, "roles")}
        self.coded = [name for name in _texts(r for c in configs for r in everywhere(c).roles()) if name not in roles]
        users = {name: None for config in configs for name in sample_names(config, "users")}
        self.all = [Group(name=ANONYMOUS, kind="anonymous"), Group(name=ORDINARY, kind="ordinary", user=User())]
        self.all += [Group(name=f"role {name}", kind="role", user=User(roles=[name])) for name in roles]
        self.all += [Group(name=f"role {name}", kind="code", user=User(roles=[name])) for name in self.coded]
        self.all += [Group(name=name, kind="user", user=User(email=name)) for name in users]
        self._in_code = {
            name: user for c in configs for name, user in everywhere(c).users().items() if name not in users
        }
        self.all += [Group(name=name, kind="code", user=user) for name, user in self._in_code.items()]
        self._role_names = {
            entry.key: name for config in configs for name, entry in sample_names(config, "roles").items()
        }

    def of(self, job: Job) -> str:
        """Choose one group per job, so that counts add up: the user's own entry first, then the first known role."""
        if not job.user:
            return ANONYMOUS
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
    values: list[Any] = field(default_factory=list)
    read_at: list[Location] = field(default_factory=list)


def context_facts(config: Config) -> list[ContextFact]:
    """Return the context values that code and templates read."""
    facts: dict[str, ContextFact] = {}
    for definition in config.definitions:
        for name, written in section(definition.fields, "context").items():
            values = facts.setdefault(name, ContextFact(name)).values
            if len(values) < 4 and written.value not in values:
                values.append(written.value)
    for definition in config.definitions:
        for code in code_fields(definition):
            for name in names_read_by(code) & facts.keys():
                facts[name].read_at.append(definition.at(code.field))
    return [fact for fact in facts.values() if fact.read_at]
