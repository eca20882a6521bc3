"""Surprises that come from the order in which TPV applies things."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from traces.config import reading
from traces.config.mentions import context_of
from traces.documents.base import RESOURCE_FIELDS, RESOURCES, Location
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, Rule, Setting, is_unnamed
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.sentences import Message, Worded
from traces.lint import places, size_rules, structure
from traces.text.wording import quoted, shown


class SameGoesFor(Message):
    names: list[str]
    most: int = 0

    def words(self) -> str:
        return f"The same goes for {quoted(self.names, self.most)}."


class WhenItHolds(Message):
    condition: str | None  # none if it is too long to quote

    def words(self) -> str:
        return "when that rule matches" if self.condition is None else f"when `{self.condition}`"


class EntryOverridden(Mistake, code="later-file-overridden"):
    field: str
    later: Setting
    winner: Setting
    rules: list[str]  # all that set the field
    when: Worded

    def explain(self) -> Explanation:
        later = self.later
        if any(map(is_unnamed, self.rules)):
            fix = (
                f"A rule without an id cannot be replaced. In {later.file}, add a rule that sets `{self.field}` again."
            )
        else:
            replacements = ", ".join(f"{{id: {rule}, if: false}}" for rule in self.rules)
            fix = f"In {later.file}, switch off each such rule by using the same id: `rules: [{replacements}]`."
        return Explanation(
            f"`{self.field}: {shown(later.value)}` in {later.file} {_loses_to(self.winner)} {self.when}. "
            "Rules run after all files are merged.",
            fix,
        )


class RuleOverridden(Mistake, code="later-file-overridden"):
    field: str
    later: Setting
    winner: Setting
    when: Worded

    def explain(self) -> Explanation:
        later = self.later
        return Explanation(
            f"`{self.field}: {shown(later.value)}` in the rule `{later.rule}` of {later.file} "
            f"{_loses_to(self.winner)} {self.when}. A rule that reuses an id keeps that id's place in the order.",
            f"In {later.file}, give the rule an id of its own, so that it runs last.",
        )


class LaterRule(Message):
    name: str
    at: Location
    others: int = 0

    def words(self) -> str:
        others = f" or one of {self.others} other rules" if self.others else ""
        return f"`{self.name}` ({self.at.place}){others}"


class ReadBeforeSet(Mistake, code="read-before-set"):
    reader: str
    resources: list[str]
    seen: Worded
    writer: Worded

    def explain(self) -> Explanation:
        read = " and ".join(f"`entity.{resource}`" for resource in self.resources)
        return Explanation(
            f"The rule `{self.reader}` reads {read}{self.seen} before {self.writer} changes it, "
            "so it decides on a value that the job does not end up with.",
            "Inherited rules run first. Move the test into a rule that runs later, or set the value outside a rule.",
        )


class DefaultRoleMatchesAll(Mistake, code="role-ignored"):
    example: str

    def explain(self) -> Explanation:
        return Explanation(
            "With a default entry for roles, every role matches. TPV applies only a user's first role, so an "
            f"entry such as `{self.example}` counts only for users who have that role first.",
            "Move the defaults to the default entry of `users`.",
        )


class OnlyOneRoleApplies(Mistake, code="role-ignored", severity="note"):
    roles: list[str]

    def explain(self) -> Explanation:
        first, second, *_ = self.roles
        return Explanation(
            f"{len(self.roles)} roles have entries, and TPV applies only the first of a user's roles that has one. "
            f"Someone with both `{first}` and `{second}` gets just one of the two.",
            "Nothing, if no one holds two. Otherwise test `user.all_roles()` in a rule of the default user.",
        )


class RankNeverReadsTags(Mistake, code="rank-ignores-tags"):
    preferred: str
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            "This rank code replaces TPV's tag scores and never looks at tags, so `prefer` has no effect "
            f"where it applies, as with `{self.preferred}` on `{self.key}`.",
            "Sort by `d.score(entity)` first, or use `require`.",
        )


def _loses_to(winner: Setting) -> str:
    return f"loses to `{shown(winner.value)}` from the rule `{winner.rule}` in the earlier file ({winner.place})"


def overridden(field: str, later: Setting, rules: list[Setting], when: Message | str) -> Finding:
    """Report a setting that loses to rules from earlier files. All `rules` set the field, and the last one wins."""
    ids = list(dict.fromkeys(setting.rule or "" for setting in rules))
    mistake = EntryOverridden(field=field, later=later, winner=rules[-1], rules=ids, when=when)
    return mistake.finding(later, later.kind, later.key, field)


def rule_overridden(config: Config, field: str, later: Definition, winner: Setting, when: Message) -> Finding:
    """Report a rule that loses because a rule that a later file redefines keeps its old place in the order."""
    mistake = RuleOverridden(field=field, later=later.setting(field), winner=winner, when=when)
    return mistake.finding(later.at(field), places.identity(later), repair=structure.renamed(config, later))


def check(config: Config) -> Iterator[Finding]:
    early: dict[int, list[tuple[str, Setting]]] = {}
    set_after_reading = cache(lambda rules: list(_set_after_reading(config, rules)))  # most have just the default's
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract:
            continue
        yield from _overridden(config, entry)
        yield from _rules_overridden(config, entry)
        for reader, field, setting in set_after_reading(tuple(entry.rules)):
            early.setdefault(reader, []).append((field, setting))
    for reader, written in early.items():
        yield _early_read(config.last(config.rules[reader]), written)
    yield from _roles(config)
    yield from _ranks(config)


def _set_after_reading(config: Config, rules: tuple[int, ...]) -> Iterator[tuple[int, str, Setting]]:
    """Return the index of a rule, a resource that it reads, and what a later rule sets that to."""
    readers: list[tuple[int, set[str]]] = []
    for index in rules:
        rule = config.rules[index]
        setters = config.setters(rule)
        if "fail" not in setters and "execute" not in setters:
            for reader, read in readers:
                for field in sorted(read & setters.keys()):
                    yield reader, field, setters[field].setting(field)
        readers.append((index, _resources_read(config, rule)))


def _resources_read(config: Config, rule: Rule) -> set[str]:
    values = config.values(rule)
    codes = [str(values[name]) for name in ("if", "execute") if name in values]
    if codes[0].strip() == "False" or not any("entity" in code or "self" in code for code in codes):
        return set()
    return {name for code in codes for name in reading.entity_reads(code)} & set(RESOURCES)


def _early_read(reader: Definition, written: list[tuple[str, Setting]]) -> Finding:
    _, first = written[0]
    writers = {(setting.key, setting.rule) for _, setting in written}
    writer = LaterRule(name=first.rule, at=first.location, others=len(writers) - 1)
    mistake = ReadBeforeSet(reader=reader.rule, resources=sorted(dict(written)), seen="", writer=writer)
    return mistake.finding(reader, places.identity(reader))


def _rules_overridden(config: Config, entry: Entry) -> Iterator[Finding]:
    """Find redefined rules that lose to earlier ones, where both go by size alone and so surely hold together."""
    place = config.files.index
    rules = config.rules_of(entry)
    for position, rule in enumerate(rules):
        later = config.last(rule)
        if len(rule.layers) < 2 or later.key != entry.key or config.setters(rule).keys() & {"fail", "execute"}:
            continue
        context = context_of(config, [entry])
        span = size_rules.span_of(later.fields["if"].value, context)
        for rival in rules[position + 1 :]:
            last = config.last(rival)
            values = config.values(rival)
            is_earlier = later.file and last.file and place(last.file) < place(later.file)
            theirs = size_rules.span_of(values["if"], context)
            if not (is_earlier and span and theirs and span & theirs) or values.keys() & {"fail", "execute"}:
                continue
            # A rule for a part of the sizes is a step in a ladder, and is meant to win there.
            if span & theirs != span:
                continue
            shared = (field for field in later.fields if field in values and field != "if")
            if field := next((name for name in shared if values[name] != later.fields[name].value), None):
                winner = config.setters(rival)[field].setting(field)
                condition = later.fields["if"].value
                written = str(condition).lower() if isinstance(condition, bool) else condition.strip()
                yield rule_overridden(config, field, later, winner, WhenItHolds(condition=written))
                break


def _overridden(config: Config, entry: Entry) -> Iterator[Finding]:
    """Find resources that lose to earlier rules. Those that one fix would rescue together share a finding."""
    by_cause: dict[tuple[str, ...], dict[str, Finding]] = defaultdict(dict)
    place = config.files.index
    setters = config.setters(entry)
    own = [field for field in RESOURCE_FIELDS if field in setters and setters[field].key == entry.key]
    if not own or config.is_default(entry):
        return
    rules = [config.setters(rule) for rule in config.rules_of(entry)]
    for field in own:
        later = setters[field]
        if not later.file:
            continue
        setting = [rule for rule in rules if field in rule and "fail" not in rule and "execute" not in rule]
        # A site that has rules of its own for the field, or has redefined this one, knows of it.
        if any(place(layer.file) >= place(later.file) for rule in setting for layer in rule.values() if layer.file):
            continue
        if rivals := [rule for rule in setting if rule[field].fields[field].value != later.fields[field].value]:
            condition = str(rivals[-1]["if"].fields["if"].value).strip()
            is_short = len(condition) < 60 and "\n" not in condition
            when = WhenItHolds(condition=condition if is_short else None)
            settings = [rule[field].setting(field) for rule in rivals]
            ids = [setting.rule or "" for setting in settings]
            cause = (later.file, field) if any(map(is_unnamed, ids)) else (later.file, *ids)
            by_cause[cause][field] = overridden(field, later.setting(field), settings, when)
    for losses in by_cause.values():
        first, *others = losses
        yield losses[first].adding(SameGoesFor(names=others)) if others else losses[first]


def _roles(config: Config) -> Iterator[Finding]:
    roles = config.concrete("roles")
    default = config.default_of("roles")
    if default and roles:
        yield DefaultRoleMatchesAll(example=roles[0].key).finding(config.last(default), "default")
    elif len(roles) > 1:
        yield OnlyOneRoleApplies(roles=[entry.key for entry in roles]).finding(config.last(roles[1]), "several")


def _ranks(config: Config) -> Iterator[Finding]:
    looks_at_tags = cache(re.compile(r"(?i)score|tags|prefer").search)  # every tool may inherit one long block
    for entry in config.of_kind(*MATCHED_KINDS):
        setters = config.setters(entry)
        if entry.abstract or "rank" not in setters or looks_at_tags(setters["rank"].fields["rank"].value):
            continue
        if preferred := config.tags(entry).prefer:
            rank = setters["rank"]
            mistake = RankNeverReadsTags(preferred=preferred[0], key=entry.key)
            yield mistake.finding(rank.at("rank"), f"{rank.kind} {rank.key}")
            return
