"""The facts that can be assumed on a config, and checks on those that were."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

from traces.config import mentions
from traces.documents.base import bad_input
from traces.documents.config import Config
from traces.documents.job import DestinationLoad, Job, PoolUsage, Queue
from traces.documents.sentences import Message
from traces.explain import fact_values, tool_names
from traces.lint import spelling
from traces.lint.names import SET_BY_TPV
from traces.text.wording import SINGULAR, did_you_mean

Path = tuple[str, ...]  # of a fact within a job


class FactUnread(Message):
    name: str
    nearest: str | None

    def words(self) -> str:
        return _with_guess(f"Nothing in the config reads the fact `{self.name}`.", self.nearest)


class FactForOtherJobs(Message):
    name: str

    def words(self) -> str:
        return f"Nothing that applies to this job reads the fact `{self.name}`."


class CountsUnread(Message):
    of: Literal["destinations", "queue"]

    def words(self) -> str:
        if self.of == "queue":
            return "Nothing in the config counts a tool's jobs, so nothing reads the queue counts."
        return "Nothing in the config queries Galaxy's database, so nothing reads the counts for destinations."


class NotAFact(Message):
    name: str

    def words(self) -> str:
        return f"`{self.name}` is not a context value: TPV sets it for each job."


class NoRuleToSkip(Message):
    name: str
    nearest: str | None

    def words(self) -> str:
        return _with_guess(f"The config has no rule `{self.name}`, so it was not skipped.", self.nearest)


class NoRuleToAssume(Message):
    name: str
    nearest: str | None

    def words(self) -> str:
        return _with_guess(f"The config has no rule `{self.name}`.", self.nearest)


class NotInConfig(Message):
    kind: Literal["destinations", "pools"]
    name: str
    nearest: str | None

    def words(self) -> str:
        return _with_guess(f"The config has no {SINGULAR[self.kind]} `{self.name}`.", self.nearest)


class StoredUnderOtherId(Message):
    key: str
    stored: str

    def words(self) -> str:
        return f"Galaxy stores the jobs of `{self.key}` under `{self.stored}`. Give the count for that id."


def _with_guess(sentence: str, nearest: str | None) -> str:
    return f"{sentence} {did_you_mean(nearest)}" if nearest else sentence


def path_of(name: str) -> Path:
    """Return the path from the name that `--fact` takes."""
    first, _, rest = name.partition(".")
    if rest and first in DestinationLoad.model_fields:
        return "facts", "destinations", rest, first
    if rest and first in ("pool", "pools"):
        pool, _, resource = rest.rpartition(".")
        return ("facts", "pools", pool, resource) if pool else ("facts", "pools", rest, "")
    if rest and first in ("rule", "rules"):
        return "facts", "rules", rest
    if rest and first == "queue":
        return "queue", rest
    return "facts", "context", rest if rest and first == "context" else name


def put(data: dict[str, Any], path: Path, value: Any) -> None:
    for parent in path[:-1]:
        data = data.setdefault(parent, {})
    data[path[-1]] = value


def _nearest(name: str, known: Iterable[str]) -> str | None:
    return spelling.nearest(name, known, 0.6)


def _read_for(config: Config, job: Job) -> set[str]:
    entries = [*mentions.entries_for(config, job), *config.of_kind("destinations", "pools")]
    return mentions.Mentions.of(config, entries).names_read()


class KnownFacts:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._configs = config.with_others
        self.pools = [entry.key for each in self._configs for entry in each.of_kind("pools") if not entry.abstract]

    @cached_property
    def _code(self) -> mentions.Mentions:
        return mentions.everywhere(*self._configs)

    @cached_property
    def types(self) -> dict[str, set[type]]:
        """Return the types of each context value, in all the places that set it."""
        contexts = [config.context for config in self._configs]
        names = (name for context in contexts for name in context)
        return {name: {type(value) for context in contexts for value in context.get(name, ())} for name in names}

    @cached_property
    def read(self) -> set[str]:
        return self._code.names_read()

    @cached_property
    def counts_queue(self) -> bool:
        return self._code.counts_queue()

    @cached_property
    def queries_database(self) -> bool:
        return self._code.queries_database()

    @cached_property
    def stored_ids(self) -> dict[str, str]:
        """Return, for each destination, the id in Galaxy's job table or the template that makes it."""
        own = {
            entry.key: str(config.values(entry).get("destination_name_override") or entry.key)
            for config in self._configs
            for entry in config.destinations
        }
        return {name: name for name in self.config.static_environments} | own

    @cached_property
    def rules(self) -> list[str]:
        """Return the names of all rules. One without an id goes by its place, and also by `KEY:rule N`."""
        rules = [definition for config in self._configs for definition in config.definitions if definition.rule]
        return [rule.handle for rule in rules] + [f"{rule.key}:{rule.rule}" for rule in rules if not rule.named]

    def _spellings(self) -> list[str]:
        names = [name for name in self.types if name in self.read]
        names += [f"queue.{count}" for count in Queue.model_fields]
        names += [f"pool.{pool}.{resource}" for pool in self.pools for resource in PoolUsage.model_fields]
        names += [f"rule.{name}" for name in self.rules]
        for stored in self.stored_ids.values():
            names += [f"{state}.{stored}" for state in DestinationLoad.model_fields]
        return names

    def _read_by_nothing(self, name: str) -> Message:
        return FactUnread(name=name, nearest=_nearest(name, self._spellings()))

    def _no_such_pool(self, name: str) -> Message:
        return NotInConfig(kind="pools", name=name, nearest=_nearest(name, self.pools))

    def _no_such_destination(self, name: str) -> Message | None:
        stored_ids = self.stored_ids.values()
        made = (re.sub(r"\{[^{}]*\}", "*", stored) for stored in stored_ids if "{" in stored)
        if name in stored_ids or any(fnmatchcase(name, pattern) for pattern in made):
            return None
        if name in self.stored_ids:
            return StoredUnderOtherId(key=name, stored=self.stored_ids[name])
        return NotInConfig(kind="destinations", name=name, nearest=_nearest(name, stored_ids))

    def _objection(self, path: Path) -> Message | None:
        match path:
            # Code may work a name out as it runs, so a value that the config holds is let through.
            case ("facts", "context", name) if name not in self.types:
                if name in SET_BY_TPV:
                    return NotAFact(name=name)
                return None if name in self.read else self._read_by_nothing(name)
            case ("facts", "destinations", name, *_):
                return self._no_such_destination(name)
            case ("facts", "pools", name, *_) if name not in self.pools:
                return self._no_such_pool(name)
            case ("facts", "pools", name, resource) if resource not in PoolUsage.model_fields:
                return self._read_by_nothing(f"pool.{name}.{resource}")
            case ("facts", "rules", name) if name not in self.rules:
                return NoRuleToAssume(name=name, nearest=_nearest(name, self.rules))
            case ("queue", count) if count not in Queue.model_fields:
                return self._read_by_nothing(f"queue.{count}")
        return None

    def check_name(self, path: Path) -> None:
        if objection := self._objection(path):
            raise bad_input(objection)

    def value(self, path: Path, text: str) -> Any:
        """Parse what was typed for a fact. Raises `InputError` for a name or a value that cannot be used."""
        self.check_name(path)
        if path[1] == "rules":
            return fact_values.from_text(f"rule.{path[2]}", text, {bool})
        types = self.types.get(path[-1], set()) if path[:2] == ("facts", "context") else {int}
        return fact_values.from_text(path[-1], text, types)

    def checked(self, job: Job) -> Job:
        """Check a job that came as JSON."""
        for part in ("destinations", "pools", "rules"):
            for name in getattr(job.facts, part):
                self.check_name(("facts", part, name))
        context = {
            name: fact_values.from_json(name, value, self.types.get(name, set()))
            for name, value in job.facts.context.items()
        }
        return job.but(facts=job.facts.but(context=context))

    def assume(self, job: Job, typed: Iterable[tuple[str, str]]) -> Job:
        data = job.as_given()
        for name, text in typed:
            put(data, path_of(name), self.value(path_of(name), text))
        with tool_names.validating("job"):
            return Job.model_validate(data)

    def unknown_rules(self, handles: Iterable[str]) -> list[str]:
        """Return a sentence for each rule to skip that the config does not have."""
        known = [handle for config in self._configs for handle in config.rule_handles]
        unknown = [handle for handle in dict.fromkeys(handles) if handle not in known]
        return [NoRuleToSkip(name=handle, nearest=_nearest(handle, known)).sentence for handle in unknown]

    def unread(self, job: Job) -> list[str]:
        """Return a sentence for each assumed fact that can have no effect on this job."""
        return [remark.sentence for remark in self._unread(job)]

    def _unread(self, job: Job) -> Iterator[Message]:
        if job.facts.context:
            read_here = {name for config in self._configs for name in _read_for(config, job)}
            for name in job.facts.context:
                if name not in self.read:
                    yield self._read_by_nothing(name)
                elif name not in read_here:
                    yield FactForOtherJobs(name=name)
        yield from (self._no_such_pool(pool) for pool in job.facts.pools if pool not in self.pools)
        if job.facts.destinations and not self.queries_database:
            yield CountsUnread(of="destinations")
        if job.queue != Queue() and not (self.counts_queue or self.queries_database):
            yield CountsUnread(of="queue")
