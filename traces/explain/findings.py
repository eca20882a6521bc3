"""The findings that bear on one job."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from traces.config.matching import escaped
from traces.documents.base import RESOURCE_FIELDS, RESOURCES
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job import PRIVATE_ROLE
from traces.documents.job_conf import JobConf
from traces.documents.patterns import match_end
from traces.documents.sentences import Message
from traces.documents.trace import Trace
from traces.explain.misses import nearest_miss
from traces.lint import keys, lint, loose_names, names, order, places, size_rules, structure, tags
from traces.lint.names import NameUndefined
from traces.lint.near_misses import NearMisses
from traces.lint.order import LaterRule, ReadBeforeSet
from traces.lint.sent import findings as sent
from traces.text.wording import Owner


class NameUndefinedForJob(Mistake, code="undefined-name", severity="error"):
    name: str

    def explain(self) -> Explanation:
        return Explanation(
            f"The code reads `{self.name}`, which nothing defines for this job.",
            "Give it a value under `context` in `global` or in the default entry.",
        )


class BecauseItMatched(Message):
    reads: dict[str, str] = {}
    too: bool = False

    def words(self) -> str:
        if self.reads:
            return "because " + ", ".join(f"`{name}` was {value}" for name, value in self.reads.items())
        return "because that rule matched too" if self.too else "because that rule matched"


class ReadAs(Message):
    value: str

    def words(self) -> str:
        return f" as {self.value}"


class RolePassedOver(Mistake, code="role-ignored"):
    role: str
    applied_role: str
    applied_key: str

    def explain(self) -> Explanation:
        fix = "Take one role away, give the user an entry, or test `user.all_roles()` in a rule."
        if self.applied_role == PRIVATE_ROLE:
            fix = f"Every user has that role first, and `{self.applied_key}` applies to it. Remove that entry."
        return Explanation(
            f"The user's role `{self.role}` has this entry, but it was passed over: TPV applies only the "
            f"first role that matches, here `{self.applied_role}`.",
            fix,
        )


class RankedAgainstScores(Mistake, code="rank-ignores-tags"):
    above: str
    below: str
    scores: dict[str, int]
    by_chance: bool
    preferred: str | None  # a tag that only the one below offers

    def explain(self) -> Explanation:
        scores = self.scores
        best = max(scores, key=scores.__getitem__)
        how = ", by chance" if self.by_chance else ""
        message = (
            f"Rank code put `{self.above}` (tag score {scores[self.above]}) above "
            f"`{self.below}` ({scores[self.below]}){how}. Tag scores alone would have picked `{best}`."
        )
        if self.preferred:
            message += f" The job prefers `{self.preferred}`, which only the latter offers."
        return Explanation(message, "If tags should decide, sort by `d.score(entity)` first, or use `require`.")


class TraceFindings:
    """Works out once what all traces on a config have in common."""

    def __init__(self, config: Config, job_conf: JobConf | None = None) -> None:
        self.config = config
        self.job_conf = job_conf
        entries = config.of_kind(*MATCHED_KINDS)
        self.missing = [(entry, found) for entry in entries if (found := keys.misses_itself(config, entry))]
        self.near_misses = NearMisses(config)
        loose = (*tags.soft_tags(config), *loose_names.check(config))
        self._misspelt = [finding for finding in loose if finding.severity != "note"]
        self._structural = [(finding, places.holder(config, finding)) for finding in structure.check(config)]
        self._unusable = list(sent.check(config, job_conf))

    def of(self, trace: Trace) -> list[Finding]:
        in_entries = (self._keys, self._fields, self._names, self._tags, self._overridden, self._structure, self._sent)
        in_steps = (_early_reads, _roles, _rank, float_cores)
        return lint.settled(self.config, [finding for check in (*in_entries, *in_steps) for finding in check(trace)])

    def _applied(self, trace: Trace, *destinations: str | None) -> list[Entry]:
        """Return the entries that applied to the job, and those of these destinations."""
        wanted: list[tuple[str, str]] = [(match.kind, match.key) for match in trace.entries if match.applied]
        wanted += [("destinations", name) for name in destinations if name]
        return [self.config.by_key[key] for key in wanted if key in self.config.by_key]

    def _within(self, entries: list[Entry]) -> Callable[[Definition], bool]:
        """Return a test for the definitions that these entries are made of, and for the global ones."""
        involved = {(layer.kind, layer.key) for entry in entries for layer in self.config.layers(entry)}
        return lambda definition: definition.kind == "global" or (definition.kind, definition.key) in involved

    def _keys(self, trace: Trace) -> Iterator[Finding]:
        tool, user = trace.job.tool, trace.job.user
        given = {"tools": [tool.id], "roles": user.roles if user else [], "users": [user.email] if user else []}
        for entry, finding in self.missing:
            if any(match_end(escaped(entry.key), name) is not None for name in given[entry.kind]):
                yield finding
        for kind, name in {(match.kind, match.name) for match in trace.entries if match.applied}:
            yield from keys.catches_longer(self.config, name, kind)
        if not tool.uuid:  # TPV does not match a dynamic tool by its id
            yield from self.near_misses.of(tool)

    def _fields(self, trace: Trace) -> Iterator[Finding]:
        entries = self._applied(trace, *trace.candidates)
        # A misspelt field could be why the nearest miss missed.
        nearest = None if trace.candidates else nearest_miss(trace)
        is_involved = self._within(self._applied(trace, nearest.id) if nearest else entries)
        yield from lint.unknown_fields(each for each in self.config.definitions if each.unknown and is_involved(each))
        mem = trace.history.get("mem", [])
        for entry in entries:
            for finding in lint.entry_findings(self.config, entry):
                if finding.code == "T102":
                    bears = bool(mem) and "cores" in str(mem[-1].value) and trace.history["cores"][-1].key == entry.key
                elif entry.kind == "destinations":
                    bears = finding.code == "T101" or entry.key == trace.destination_key
                else:
                    bears = trace.job.tool.id.startswith(entry.key)
                if bears:
                    yield finding

    def _names(self, trace: Trace) -> list[Finding]:
        """Explain a NameError by lint's finding, if lint foretold it."""
        crashed = re.match(r"NameError: name '(\w+)'", trace.message or "")
        if not (crashed and trace.at):
            return []
        holder = places.holder(self.config, trace.at)
        found = names.check(self.config, [holder] if holder else [])
        foretold = [
            each for each in found if isinstance(each.mistake, NameUndefined) and each.mistake.name == crashed[1]
        ]
        return foretold or [NameUndefinedForJob(name=crashed[1]).finding(trace.at, crashed[1])]

    def _tags(self, trace: Trace) -> Iterator[Finding]:
        if not trace.destinations:
            return
        offered = {tag for verdict in trace.destinations for tag in verdict.tags.offered}
        for tag in trace.tags.require:
            if tag not in offered:
                setting = trace.history[f"tags.{tag}"][-1]
                holder = places.identity_at(self.config, setting)
                yield tags.never_offered(tag, Owner.of(setting), setting, offered, holder)

    def _structure(self, trace: Trace) -> Iterator[Finding]:
        for entry in self._applied(trace) if trace.job.knows_size else ():
            yield from size_rules.gaps(self.config, entry, trace.job.size_gb)
        is_involved = self._within(self._applied(trace, trace.destination_key))
        for finding, holder in self._structural:
            is_of_a_parent = finding.code == "parent-not-abstract"
            if holder and (holder.key in trace.candidates if is_of_a_parent else is_involved(holder)):
                yield finding
        settings = {setting.place for history in trace.history.values() for setting in history}
        yield from (finding for finding in self._misspelt if finding.place in settings)

    def _sent(self, trace: Trace) -> Iterator[Finding]:
        """Check what the job is sent. A param that is never read counts only for the job's own destination."""
        winners = {history[-1].place for history in trace.history.values() if history} if trace.attempts else set()
        of_job = list(sent.in_trace(self.config, trace, self.job_conf))
        yield from of_job
        for finding in self._unusable:
            is_elsewhere = finding.code == "param-never-read" and f"`{trace.destination_key}`" not in finding.message
            if finding.place in winners - {each.place for each in of_job} and not is_elsewhere:
                yield finding

    def _overridden(self, trace: Trace) -> Iterator[Finding]:
        """Find the values of later files that lost to a rule from an earlier one."""
        for field, (*beaten, winner) in trace.history.items():
            if not (beaten and winner.rule and winner.file):
                continue
            step = next((one for one in trace.all_rules if (one.kind, one.name) == (winner.kind, winner.rule)), None)
            # A site that has redefined the rule knows of it, so the file that counts is that of its last definition.
            files = self.config.files
            later_files = files[files.index((step and step.file) or winner.file) + 1 :]
            lost = [each for each in beaten if each.file in later_files and each.value != winner.value]
            lost = [each for each in lost if each.kind == winner.kind]

            if (last := beaten[-1]) in lost and last.rule and last.key == winner.key:
                rule = places.holder(self.config, last)
                if rule and field in rule.fields:
                    yield order.rule_overridden(self.config, field, rule, winner, BecauseItMatched(too=True))

            entries = [each for each in beaten if each.how == "entry" and each.key != self.config.default]
            # A default rule that adjusts params is site policy, and no surprise.
            is_own_param = winner.key != self.config.default and field.startswith(("params.", "env."))
            if entries and (entry := entries[-1]) in lost and (field in RESOURCE_FIELDS or is_own_param):
                rivals = [each for each in beaten if each.rule and each.file in files[: files.index(entry.file or "")]]
                reads = dict(islice(step.reads.items(), 3)) if step else {}
                yield order.overridden(field, entry, [*rivals, winner], BecauseItMatched(reads=reads))


def _early_reads(trace: Trace) -> Iterator[Finding]:
    for place, rule in enumerate(trace.rules):
        for field in RESOURCES:
            seen = rule.reads.get(f"entity.{field}") or rule.reads.get(f"self.{field}")
            writers = [later for later in trace.rules[place + 1 :] if field in (each.field for each in later.changes)]
            if seen and writers:
                writer = LaterRule(name=writers[-1].name, at=writers[-1].location)
                mistake = ReadBeforeSet(reader=rule.name, resources=[field], seen=ReadAs(value=seen), writer=writer)
                yield mistake.finding(rule, rule.name, field)


def _roles(trace: Trace) -> Iterator[Finding]:
    applied = [match for match in trace.entries if match.kind == "roles" and match.applied]
    applied_keys = {match.key for match in applied}
    for match in trace.entries:
        if not match.applied and match.key not in applied_keys:
            mistake = RolePassedOver(role=match.name, applied_role=applied[0].name, applied_key=applied[0].key)
            yield mistake.finding(match, match.key)


def _rank(trace: Trace) -> Iterator[Finding]:
    if not (trace.rank and trace.rank.code):
        return
    scores = {score.id: score.score for score in trace.rank.scores}
    ranked = [name for name in trace.ranking if name in scores]
    if not ranked or scores[best := max(ranked, key=scores.__getitem__)] <= scores[first := ranked[0]]:
        return
    offers = {verdict.id: verdict.tags.offered for verdict in trace.destinations}
    preferred = next((tag for tag in trace.tags.prefer if tag in offers[best] - offers[first]), None)
    by_chance = trace.chance_set_the_order or trace.ruled_by_chance
    mistake = RankedAgainstScores(above=first, below=best, scores=scores, by_chance=by_chance, preferred=preferred)
    # Without a preference at stake, the scores differ only in tags that the job does not care about.
    yield mistake.finding(trace.rank.code, "rank", severity="warning" if preferred and not by_chance else "note")


def float_cores(trace: Trace) -> Iterator[Finding]:
    if not isinstance(trace.cores, float) or not trace.history.get("cores"):
        return
    using = [made.value for field, made in trace.evaluated.items() if "." in field and "cores" in made.reads]
    if not using or any(str(trace.cores) in str(value) for value in using):
        bound = trace.evaluated["cores"].bound if "cores" in trace.evaluated else None
        setting = (trace.history.get(bound or "") or trace.history["cores"])[-1]
        yield lint.float_cores(trace.cores, setting, setting.key or "")
