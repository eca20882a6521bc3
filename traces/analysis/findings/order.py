"""Surprises that come from the order in which TPV applies things."""

import re
from collections.abc import Iterator
from functools import cache

from traces.analysis.config import reading
from traces.analysis.config.mentions import context_of
from traces.analysis.findings import places, size_rules, structure
from traces.documents.base import RESOURCE_FIELDS, RESOURCES, Location
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, Setting
from traces.documents.findings import Finding
from traces.wording import quoted, shown


def overridden(field: str, later: Setting, rules: list[Setting], when: str) -> Finding:
    """`rules` all set the field, and the last is the one that wins."""
    rule, ids = rules[-1], list(dict.fromkeys(each.rule or "" for each in rules))
    if any(re.fullmatch(r"rule \d+", each) for each in ids):
        fix = f"A rule without an id cannot be replaced. In {later.file}, add a rule that sets `{field}` again."
    else:
        replacements = ", ".join(f"{{id: {each}, if: false}}" for each in ids)
        fix = f"In {later.file}, switch off each such rule by using the same id: `rules: [{replacements}]`."
    return Finding(
        code="later-file-overridden",
        subject=f"{later.kind} {later.key} {field}",
        message=f"`{field}: {shown(later.value)}` in {later.file} loses to `{shown(rule.value)}` from the rule "
        f"`{rule.rule}` in the earlier file ({rule.place}) {when}. Rules run after all files are merged.",
        fix=fix,
        **dict(later.location),
    )


def read_before_set(reader: str, at: Location, field: str, seen: str, writer: str) -> Finding:
    return Finding(
        code="read-before-set",
        subject=f"{reader} {field}",
        message=f"The rule `{reader}` reads `entity.{field}`{seen} before {writer} changes it, "
        f"so it decides on a value "
        "that the job does not end up with.",
        fix="Inherited rules run first. Move the test into a rule that runs later, or set the value outside a rule.",
        **dict(at.location),
    )


def check(config: Config) -> Iterator[Finding]:
    early: dict[int, list[tuple[str, Setting]]] = {}
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract:
            continue
        yield from _as_one(list(_overridden(config, entry)))
        yield from _rules_overridden(config, entry)
        readers: list[tuple[int, set[str]]] = []
        for index, rule in zip(entry.rules, config.rules_of(entry), strict=True):
            setters = config.setters(rule)
            if "fail" not in setters and "execute" not in setters:
                for reader, read in readers:
                    for field in sorted(read & setters.keys()):
                        early.setdefault(reader, []).append((field, setters[field].setting(field)))
            codes = [str(setters[name].fields[name].value) for name in ("if", "execute") if name in setters]
            if codes[0].strip() != "False" and any("entity" in code or "self" in code for code in codes):
                readers.append(
                    (index, {name for code in codes for name in reading.entity_reads(code)} & set(RESOURCES))
                )
    for index, written in early.items():
        early_rule = config.last(config.rules[index])
        first, others = written[0][1], len({(setting.key, setting.rule) for _, setting in written}) - 1
        writer = f"`{first.rule}` ({first.place})" + (f" or one of {others} other rules" if others else "")
        fields = "` and `entity.".join(sorted({field for field, _ in written}))
        finding = read_before_set(early_rule.rule or "", early_rule, fields, "", writer)
        yield finding.model_copy(update={"subject": places.identity(early_rule)})
    yield from _roles(config)
    yield from _ranks(config)


def _as_one(losses: list[tuple[str, Finding]]) -> Iterator[Finding]:
    """Fields that lose to the same rules have one cause."""
    by_fix: dict[str, list[tuple[str, Finding]]] = {}
    for field, finding in losses:
        by_fix.setdefault(finding.fix, []).append((field, finding))
    for (_, first), *others in by_fix.values():
        more = f" The same goes for {quoted(field for field, _ in others)}." if others else ""
        yield first.model_copy(update={"message": first.message + more})


def rule_overridden(config: Config, field: str, later: Definition, winner: Setting, when: str) -> Finding:
    """A rule that a later file redefines keeps its old place in the order."""
    return Finding(
        code="later-file-overridden",
        subject=places.identity(later),
        message=f"`{field}: {shown(later.fields[field].value)}` in the rule `{later.rule}` of {later.file} loses to "
        f"`{shown(winner.value)}` from the rule `{winner.rule}` in the earlier file ({winner.place}) {when}. "
        "A rule that reuses an id keeps that id's place in the order.",
        fix=f"In {later.file}, give the rule an id of its own, so that it runs last.",
        repair=structure.renamed(config, later),
        **dict(later.at(field)),
    )


def _rules_overridden(config: Config, entry: Entry) -> Iterator[Finding]:
    """Only where both conditions go by size alone, and so are known to hold together."""
    place, rules = config.files.index, config.rules_of(entry)
    for position, rule in enumerate(rules):
        later = config.last(rule)
        if len(rule.layers) < 2 or later.key != entry.key or config.setters(rule).keys() & {"fail", "execute"}:
            continue
        context = context_of(config, [entry])
        span = size_rules.span_of(later.fields["if"].value, context)
        for rival in rules[position + 1 :]:
            last, values = config.last(rival), config.values(rival)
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
                yield rule_overridden(config, field, later, winner, f"when `{shown(later.fields['if'].value)}`")
                break


def _overridden(config: Config, entry: Entry) -> Iterator[tuple[str, Finding]]:
    place, setters = config.files.index, config.setters(entry)
    rules = [config.setters(rule) for rule in config.rules_of(entry)]
    for field in RESOURCE_FIELDS:
        later = setters.get(field)
        if not later or not later.file or later.key != entry.key or config.is_default(entry):
            continue
        setting = [rule for rule in rules if field in rule and "fail" not in rule and "execute" not in rule]
        # A site that has rules of its own for the field, or has redefined this one, knows of it.
        if any(place(layer.file) >= place(later.file) for rule in setting for layer in rule.values() if layer.file):
            continue
        if rivals := [rule for rule in setting if rule[field].fields[field].value != later.fields[field].value]:
            condition = str(rivals[-1]["if"].fields["if"].value).strip()
            when = f"when `{condition}`" if len(condition) < 60 and "\n" not in condition else "when that rule matches"
            settings = [rule[field].setting(field) for rule in rivals]
            yield field, overridden(field, later.setting(field), settings, when)


def _roles(config: Config) -> Iterator[Finding]:
    roles = [entry for entry in config.of_kind("roles") if not entry.abstract and not config.is_default(entry)]
    default = config.by_key.get(("roles", config.default or ""))
    if default and roles:
        yield Finding(
            code="role-ignored",
            subject="default",
            message="With a default entry for roles, every role matches. TPV applies only a user's first role, so an "
            f"entry such as `{roles[0].key}` counts only for users who have that role first.",
            fix="Move the defaults to the default entry of `users`.",
            **dict(config.last(default).location),
        )
    elif len(roles) > 1:
        yield Finding(
            code="role-ignored",
            severity="note",
            subject="several",
            message=f"{len(roles)} roles have entries, and TPV applies only the first of a user's roles that has one. "
            f"Someone with both `{roles[0].key}` and `{roles[1].key}` gets just one of the two.",
            fix="Nothing, if no one holds two. Otherwise test `user.all_roles()` in a rule of the default user.",
            **dict(config.last(roles[1]).location),
        )


def _ranks(config: Config) -> Iterator[Finding]:
    looks_at_tags = cache(re.compile(r"(?i)score|tags|prefer").search)  # every tool may inherit one long block
    for entry in config.of_kind(*MATCHED_KINDS):
        setters = config.setters(entry)
        if entry.abstract or "rank" not in setters or looks_at_tags(setters["rank"].fields["rank"].value):
            continue
        if preferred := config.tags(entry).prefer:
            rank = setters["rank"]
            yield Finding(
                code="rank-ignores-tags",
                subject=f"{rank.kind} {rank.key}",
                message="This rank code replaces TPV's tag scores and never looks at tags, so `prefer` has no effect "
                f"where it applies, as with `{preferred[0]}` on `{entry.key}`.",
                fix="Sort by `d.score(entity)` first, or use `require`.",
                **dict(rank.at("rank")),
            )
            return
