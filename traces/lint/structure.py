"""Entries and rules that do not fit together as their author meant."""

import re
from collections.abc import Iterator

from traces.documents.base import LIMITS, RESOURCES, Number
from traces.documents.config import ENTRY_KINDS, Config, Definition, Entry, setters
from traces.documents.decision import Edit
from traces.documents.findings import Explanation, Finding, Mistake, Repair
from traces.lint import places, spelling
from traces.text.wording import did_you_mean, listed, quoted, shown

_NAMED_AS_A_PARENT = re.compile(r"(?i)^_(?!_)|(^|[\W_])(base|template|abstract|common|parent|defaults)($|[\W_])")
_SET_BY_A_RULE = {
    *(f"{bound}{resource}" for bound in ("", "min_", "max_") for resource in RESOURCES),
    *("params", "env", "tags", "context", "resubmit", "rank"),
}
MAKE_ABSTRACT = "Add `abstract: true`."


class DefaultNamesNothing(Mistake, code="default-names-nothing"):
    default: str
    meant: str | None
    without_heirs: list[str]

    def explain(self) -> Explanation:
        fix = "Add that entry, or name another."
        if self.meant:
            fix = did_you_mean(self.meant)
        elif self.without_heirs:
            fix += f" Nothing inherits from {quoted(self.without_heirs, 3)}."
        return Explanation(
            f"`default_inherits` names `{self.default}`, but no entry has that key, so nothing gets defaults.", fix
        )


class RuleIdTwice(Mistake, code="rule-id-twice", severity="error"):
    rule: str
    other_lines: list[int]
    file: str = ""

    def explain(self) -> Explanation:
        lines = listed(f"{self.file}:{line}" if self.file else f"line {line}" for line in self.other_lines)
        return Explanation(
            f"The rule id `{self.rule}` is also used in the same entry, at {lines}. "
            "TPV keeps only the last rule with an id, so the earlier one never runs.",
            "Give each rule an id of its own.",
        )


class IgnoredBesideExecute(Mistake, code="ignored-beside-execute"):
    ignored: list[str]

    def explain(self) -> Explanation:
        return Explanation(
            f"TPV ignores what else a rule with `execute` sets: here {quoted(self.ignored, 3)}.",
            "Move `execute` into a rule of its own, with the same condition.",
        )


class ResourceWithoutLimit(Mistake, code="resource-without-limit", severity="error"):
    key: str
    resource: str
    amount: Number | None  # none for an expression

    def explain(self) -> Explanation:
        limit = f"max_accepted_{self.resource}"
        setting = self.resource if self.amount is None else f"{self.resource}: {shown(self.amount)}"
        return Explanation(
            f"`{self.key}` sets `{setting}` but no `{limit}`. It takes jobs of any size, and replaces what "
            "they ask for with that. `tpv lint` fails on it.",
            f"If it is meant as a limit, rename it to `{limit}`. Otherwise add `{limit}` beside it.",
        )


class ParentNotAbstract(Mistake, code="parent-not-abstract"):
    key: str
    heirs: list[str]

    def explain(self) -> Explanation:
        return Explanation(
            f"`{self.key}` looks like a mere parent of {quoted(self.heirs, 3)}, "
            "but it is not abstract, so jobs can be sent to it, without what its heirs add.",
            MAKE_ABSTRACT,
        )


def check(config: Config) -> Iterator[Finding]:
    yield from missing_default(config)
    yield from _parents(config)
    for entry in config.of_kind("destinations"):
        yield from without_limits(config, entry)
    for definition in config.definitions:
        if definition.replaced_lines:
            mistake = RuleIdTwice(
                rule=definition.rule, other_lines=definition.replaced_lines, file=definition.file or ""
            )
            yield mistake.finding(definition, places.identity(definition), repair=renamed(config, definition))
        yield from _beside_execute(definition)


def made_abstract(config: Config, entry: Entry) -> Repair:
    edit = Edit(kind=entry.kind, key=entry.key, field="abstract", value=True)
    return Repair(edits=[edit], **dict(config.last(entry).location))


def renamed(config: Config, rule: Definition) -> Repair:
    """Rename the rule with an id that no rule has."""
    taken = config.rule_ids
    name = next(name for number in range(2, len(taken) + 3) if (name := f"{rule.rule}_{number}") not in taken)
    return Repair(file=rule.file, line=rule.id_line, old=rule.rule or "", new=name)


def missing_default(config: Config) -> Iterator[Finding]:
    entries = config.of_kind(*ENTRY_KINDS)
    if not config.default or any(map(config.is_default, entries)):
        return
    at = setters(config.definitions)["default_inherits"].at("default_inherits")
    unused = {entry.key for entry in entries if entry.abstract and entry.key not in config.parents}
    meant = spelling.nearest(config.default, (entry.key for entry in entries), 0.75)
    mistake = DefaultNamesNothing(default=config.default, meant=meant, without_heirs=sorted(unused))
    severity = "error" if meant or unused else "warning"
    yield mistake.finding(at, config.default, severity=severity, repair=spelling.respelt(at, config.default, meant))


def _beside_execute(rule: Definition) -> Iterator[Finding]:
    """Find fields that TPV ignores, since after `execute` its `Rule.evaluate` returns the job's entity."""
    if not rule.rule or "execute" not in rule.fields or "fail" in rule.fields:
        return
    if ignored := [field for field in rule.fields if field.partition(".")[0] in _SET_BY_A_RULE]:
        mistake = IgnoredBesideExecute(ignored=ignored)
        yield mistake.finding(rule.at(ignored[0]), places.identity(rule))


def without_limits(config: Config, entry: Entry) -> Iterator[Finding]:
    """Check as in `tpv lint`, which looks at abstract destinations too, and before the default entry is applied."""
    own = setters(config.own_layers(entry))
    values = config.own_values(entry)
    for resource in RESOURCES:
        limit = f"max_accepted_{resource}"
        if values.get(resource) and not values.get(limit):
            setter = own[resource]
            amount = values[resource] if isinstance(values[resource], int | float) else None
            repair = Repair.replacing(setter.at(resource), resource, limit) if amount else None
            mistake = ResourceWithoutLimit(key=setter.key, resource=resource, amount=amount)
            yield mistake.finding(setter.at(resource), "destinations", setter.key, resource, repair=repair)


def _parents(config: Config) -> Iterator[Finding]:
    heirs: dict[str, list[Entry]] = {}
    for entry in config.of_kind("destinations"):
        if written := config.last(entry).fields.get("inherits"):
            heirs.setdefault(written.value, []).append(entry)
    for entry in config.destinations:
        is_told = config.is_default(entry) or "runner" not in config.setters(entry)  # by T101 or no-runner
        if entry.key in heirs and not is_told and _is_only_a_parent(config, entry, heirs[entry.key]):
            mistake = ParentNotAbstract(key=entry.key, heirs=[heir.key for heir in heirs[entry.key]])
            yield mistake.finding(config.last(entry), f"destinations {entry.key}", repair=made_abstract(config, entry))


def _is_only_a_parent(config: Config, entry: Entry, heirs: list[Entry]) -> bool:
    """Judge by its name, or by limits that only its heirs have. Sites also inherit from destinations that take jobs."""

    def is_selective(destination: Entry) -> bool:
        return not config.own_values(destination).keys().isdisjoint(LIMITS) or bool(config.tags(destination).require)

    def adds_params(heir: Entry) -> bool:
        return any(field.startswith("params.") for field in config.setters(heir).keys() - config.setters(entry).keys())

    if _NAMED_AS_A_PARENT.search(entry.key):
        return True
    is_like_heirs = all(config.tags(heir).require == config.tags(entry).require for heir in heirs)
    heirs_add_all = all(is_selective(heir) and adds_params(heir) for heir in heirs)
    return is_like_heirs and heirs_add_all and not is_selective(entry)
