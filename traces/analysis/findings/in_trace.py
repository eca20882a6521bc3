"""The findings that bear on one job."""

import re
from collections.abc import Iterator
from functools import cached_property

from traces.analysis.config.matching import escaped, match_end
from traces.analysis.findings import (
    keys,
    lint,
    loose_names,
    names,
    order,
    places,
    size_rules,
    soft_tags,
    structure,
    tags,
)
from traces.analysis.findings.near_misses import NearMisses
from traces.documents.base import RESOURCE_FIELDS, RESOURCES
from traces.documents.config import Config, Definition
from traces.documents.findings import SEVERITIES, Finding
from traces.documents.job import PRIVATE_ROLE
from traces.documents.trace import Trace
from traces.wording import owner
from traces.wording.trace_wording import nearest_miss


class TraceFindings:
    """Works out once what all traces on a config have in common."""

    def __init__(self, config: Config) -> None:
        self.config = config
        entries = config.of_kind("tools", "roles", "users")
        self.missing = [(entry, found) for entry in entries if (found := keys.misses_itself(config, entry))]
        self.with_unknown = [each for each in config.definitions if each.unknown]
        self.near_misses = NearMisses(config)

    def of(self, trace: Trace) -> list[Finding]:
        checks = (
            self._keys,
            self._near_misses,
            self._fields,
            self._names,
            self._tags,
            self._overridden,
            self._rules_overridden,
            self._structure,
            _early_reads,
            _roles,
            _rank,
            _float_cores,
        )
        findings = lint.settled(self.config, [finding for check in checks for finding in check(trace)])
        # Such a rule may well have decided the same, so this is the least likely answer to the admin's question.
        return sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.code == "read-before-set"))

    def _keys(self, trace: Trace) -> Iterator[Finding]:
        user = trace.job.user
        held = {
            "tools": [trace.job.tool.id],
            "roles": user.roles if user else [],
            "users": [user.email] if user else [],
        }
        for entry, finding in self.missing:
            if any(match_end(escaped(entry.key), name) is not None for name in held[entry.kind]):
                yield finding
        for kind, name in {(match.kind, match.name) for match in trace.entries if match.applied}:
            yield from keys.catches_longer(self.config, name, kind)

    def _near_misses(self, trace: Trace) -> Iterator[Finding]:
        if not trace.job.tool.uuid:  # TPV does not match a dynamic tool by its id
            yield from self.near_misses.of(trace.job.tool)

    def _fields(self, trace: Trace) -> Iterator[Finding]:
        config = self.config
        entries = [config.by_key.get((m.kind, m.key)) for m in trace.entries if m.applied]
        entries += [config.by_key.get(("destinations", name)) for name in trace.candidates]
        # A misspelt field could be why the nearest miss missed.
        nearest = None if trace.candidates else nearest_miss(trace)
        rejected = [config.by_key.get(("destinations", nearest.id))] if nearest else []
        involved = {(layer.kind, layer.key) for entry in entries + rejected if entry for layer in config.layers(entry)}
        yield from lint.unknown_fields(
            each for each in self.with_unknown if (each.kind, each.key) in involved or each.kind == "global"
        )
        mem = trace.history.get("mem", [])
        for entry in filter(None, entries):
            for finding in lint.entry_findings(config, entry):
                if finding.code == "T102":
                    bears = bool(mem) and "cores" in str(mem[-1].value) and trace.history["cores"][-1].key == entry.key
                elif entry.kind == "destinations":
                    bears = finding.code == "T101" or entry.key == trace.destination_key
                else:
                    bears = trace.job.tool.id.startswith(entry.key)
                if bears:
                    yield finding

    def _names(self, trace: Trace) -> Iterator[Finding]:
        crashed = re.match(r"NameError: name '(\w+)'", trace.message or "")
        if not (crashed and trace.at):
            return
        holders = [
            each
            for each in self.config.definitions
            if each.file == trace.at.file and any(w.line == trace.at.line for w in each.fields.values())
        ]
        found = [each for each in names.check(self.config, holders) if each.subject.endswith(f" {crashed[1]}")]
        yield from found or [
            Finding(
                code="undefined-name",
                severity="error",
                subject=crashed[1],
                message=f"The code reads `{crashed[1]}`, which nothing defines for this job.",
                fix="Give it a value under `context` in `global` or in the default entry.",
                **dict(trace.at),
            )
        ]

    def _tags(self, trace: Trace) -> Iterator[Finding]:
        offered = {tag for each in trace.destinations for tag in each.tags.offered}
        for tag in trace.tags.require if trace.destinations else ():
            if tag not in offered:
                setting = trace.history[f"tags.{tag}"][-1]
                yield tags.never_offered(
                    tag, owner(setting), setting, offered, places.identity_at(self.config, setting)
                )

    @cached_property
    def _misspelt(self) -> list[Finding]:
        found = (*soft_tags.check(self.config), *loose_names.check(self.config))
        return [finding for finding in found if finding.severity != "note"]

    @cached_property
    def _structural(self) -> list[tuple[Finding, Definition | None]]:
        return [(finding, places.holder(self.config, finding)) for finding in structure.check(self.config)]

    def _structure(self, trace: Trace) -> Iterator[Finding]:
        config = self.config
        applied = [config.by_key.get((match.kind, match.key)) for match in trace.entries if match.applied]
        for entry in filter(None, applied):
            yield from size_rules.gaps(config, entry, trace.job.size_gb)
        taker = config.by_key.get(("destinations", trace.destination_key or ""))
        involved = {(layer.kind, layer.key) for entry in [*applied, taker] if entry for layer in config.layers(entry)}
        for finding, holder in self._structural:
            if finding.code == "parent-not-abstract":
                bears = bool(holder and holder.key in trace.candidates)
            else:
                bears = bool(holder and (holder.kind == "global" or (holder.kind, holder.key) in involved))
            if bears:
                yield finding
        settings = {setting.place for history in trace.history.values() for setting in history}
        yield from (finding for finding in self._misspelt if finding.place in settings)

    def _rules_overridden(self, trace: Trace) -> Iterator[Finding]:
        place = self.config.files.index
        for field, (*beaten, winner) in trace.history.items():
            later = beaten[-1] if beaten else None
            if not (later and later.rule and later.file and winner.rule and winner.file):
                continue
            step = next((s for s in trace.all_rules if (s.kind, s.name) == (winner.kind, winner.rule)), None)
            is_earlier = place((step and step.file) or winner.file) < place(later.file)
            if is_earlier and (later.kind, later.key) == (winner.kind, winner.key) and later.value != winner.value:
                rule = places.holder(self.config, later)
                if rule and field in rule.fields:
                    yield order.rule_overridden(self.config, field, rule, winner, "because that rule matched too")

    def _overridden(self, trace: Trace) -> Iterator[Finding]:
        place = self.config.files.index
        for field, (*beaten, winner) in trace.history.items():
            entries = [each for each in beaten if each.how == "entry" and each.key != self.config.default]
            if not (entries and winner.rule and winner.file and (later := entries[-1]).file):
                continue
            # A default rule that adjusts params is site policy, and no surprise.
            bears = field in RESOURCE_FIELDS or (
                winner.key != self.config.default and field.startswith(("params.", "env."))
            )
            step = next((s for s in trace.all_rules if (s.kind, s.name) == (winner.kind, winner.rule)), None)
            redefined = step and step.file and place(step.file) >= place(later.file)
            if (
                bears
                and later.kind == winner.kind
                and place(later.file) > place(winner.file)
                and later.value != winner.value
                and not redefined
            ):
                read = (
                    ", ".join(f"`{name}` was {value}" for name, value in list(step.reads.items())[:3]) if step else ""
                )
                rivals = [each for each in beaten if each.rule and each.file and place(each.file) < place(later.file)]
                yield order.overridden(
                    field, later, [*rivals, winner], f"because {read}" if read else "because that rule matched"
                )


def _early_reads(trace: Trace) -> Iterator[Finding]:
    for place, rule in enumerate(trace.rules):
        for field in RESOURCES:
            seen = rule.reads.get(f"entity.{field}") or rule.reads.get(f"self.{field}")
            writers = [
                later for later in trace.rules[place + 1 :] if any(change.field == field for change in later.changes)
            ]
            if seen and writers:
                yield order.read_before_set(
                    rule.name, rule, field, f" as {seen}", f"`{writers[-1].name}` ({writers[-1].place})"
                )


def _roles(trace: Trace) -> Iterator[Finding]:
    applied = [match for match in trace.entries if match.kind == "roles" and match.applied]
    for match in trace.entries:
        if not match.applied and match.key not in {each.key for each in applied}:
            fix = "Take one role away, give the user an entry, or test `user.all_roles()` in a rule."
            if applied[0].name == PRIVATE_ROLE:
                fix = f"Every user has that role first, and `{applied[0].key}` applies to it. Remove that entry."
            yield Finding(
                code="role-ignored",
                subject=match.key,
                message=f"The user's role `{match.name}` has this entry, but it was passed over: TPV applies only the "
                f"first role that matches, here `{applied[0].name}`.",
                fix=fix,
                **dict(match.location),
            )


def _rank(trace: Trace) -> Iterator[Finding]:
    if not (trace.rank and trace.rank.code):
        return
    scores = {each.id: each.score for each in trace.rank.scores}
    ranked = [name for name in dict.fromkeys(trace.ranking) if name in scores]
    for place, name in enumerate(ranked):
        best = max(ranked[place:], key=scores.__getitem__)
        if scores[best] > scores[name]:
            offers = {each.id: each.tags.offered for each in trace.destinations}
            passed = [tag for tag in trace.tags.prefer if tag in offers[best] - offers[name]]
            lost = f" The job prefers `{passed[0]}`, which only the latter offers." if passed else ""
            yield Finding(
                code="rank-ignores-tags",
                # Without a preference at stake, the scores differ only in tags that the job does not care about.
                severity="warning" if passed and not trace.chance else "note",
                subject="rank",
                message=f"Rank code put `{name}` (tag score {scores[name]}) above `{best}` ({scores[best]})"
                f"{', by chance' if trace.chance else ''}. Tag scores alone would have picked "
                f"`{max(scores, key=scores.__getitem__)}`.{lost}",
                fix="If tags should decide, sort by `d.score(entity)` first, or use `require`.",
                **dict(trace.rank.code.location),
            )
            return


def _float_cores(trace: Trace) -> Iterator[Finding]:
    if not isinstance(trace.cores, float) or not trace.history.get("cores"):
        return
    using = [each for field, each in trace.evaluated.items() if "." in field and "cores" in each.reads]
    if not using or any(str(trace.cores) in str(each.value) for each in using):
        bound = trace.evaluated["cores"].bound if "cores" in trace.evaluated else None
        setting = (trace.history.get(bound or "") or trace.history["cores"])[-1]
        yield lint.float_cores(trace.cores, setting, setting.key or "")
