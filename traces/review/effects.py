"""Compares one job's two decisions, finds the config changes behind the difference, and keeps count."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from traces.config import tpv_changes
from traces.config.editing import offline
from traces.config.mentions import Groups
from traces.documents.changes import ConfigChange
from traces.documents.config import Config
from traces.documents.decision import Decision, Outline
from traces.documents.job import Job
from traces.documents.loads import Load
from traces.replay import undecided
from traces.replay.undecided import UndecidedFor
from traces.review import candidates, causes, differences, routing_diff
from traces.review.candidates import BothSides
from traces.review.documents import CauseGroup, ChangedJob, Count, Shift, Tally
from traces.review.row_changes import Effect
from traces.review.tool_changes import ToolChange
from traces.sizing import changes as usage
from traces.table.tools import name_of

MOST_TRIED_IN_A_CHUNK = 100
NOT_KNOWN = "(not known)"
_SETTINGS = ("env.", "params.", "resubmit.", "order of env")
_BESIDE_RANKING = ("env.", "resubmit.", "order of env", "max_accepted", "min_accepted")
_SELECTS = ("tags.", "max_accepted", "min_accepted", "abstract", "order of destinations")


@dataclass
class _Chunk:
    tally: Tally
    # For examples of rows: the effect that each job's row has.
    examples: dict[str | None, Effect | None] | None
    ask: causes.Ask | None
    tried: dict[str, causes.Confirmed] = field(default_factory=dict)


class Comparer:
    def __init__(
        self,
        before: Config,
        after: Config,
        changes: list[ConfigChange],
        dispatchers: Sequence[str | None] = (None, None),
        test_accounts: Collection[str] = (),
    ) -> None:
        """`dispatchers` are those whose files the two configs are."""
        self.configs = (before, after)
        self.changes = changes
        self.dispatchers = dispatchers
        self.of_tpv = [change for change in changes if change.kind == "tpv"]
        self.beyond = [change for change in changes if change.is_beyond_config and change.kind != "tpv"]
        changes = [change for change in changes if not change.is_beyond_config]
        self.by_entry: dict[tuple[str, str], list[ConfigChange]] = {}
        for change in changes:
            keys = [change.key]
            if change.kind == "destinations" or change.action == "reordered":
                keys += change.heirs
            for key in keys:
                self.by_entry.setdefault((change.kind, key), []).append(change)
        # Those that would give a job something else, as opposed to taking other jobs.
        self.altered_destinations = {
            key
            for change in changes
            if change.kind == "destinations" and change.action != "reordered" and (change.rule or _sets(change))
            for key in (change.key, *change.heirs)
        }
        self.selecting = {
            (change.kind, change.key)
            for change in changes
            if change.kind == "destinations" and not change.rule and not _sets(change)
        }
        self.test_accounts = {account.lower() for account in test_accounts}
        self.taken_offline = offline(after) - offline(before)
        self.anywhere = [change for change in changes if change.kind in ("global", "pools")]

    @cached_property
    def groups(self) -> Groups:
        return Groups(*self.configs)

    def compare(
        self,
        jobs: Sequence[Job],
        before: Sequence[Outline],
        after: Sequence[Outline],
        ask: causes.Ask,
        examples: dict[str | None, Effect | None] | None = None,
    ) -> tuple[Tally, list[ChangedJob]]:
        """`ask` maps jobs on one side, to try their other candidates and their possible causes."""
        can_try_edits = not any(config.is_as_written for config in self.configs)
        chunk = _Chunk(Tally(), examples, ask if can_try_edits else None)
        every = [BothSides(*sides) for sides in zip(jobs, before, after, strict=True)]
        if can_try_edits:
            candidates.ask_the_others([sides for sides in every if self._may_differ_elsewhere(sides)], ask)
        compared = [self._add(chunk, sides) for sides in every]
        if examples is None:
            telling = [sides.telling for sides in every]
            chunk.tally.used = usage.of_jobs(jobs, [old for old, _ in telling], [new for _, new in telling])
        return chunk.tally, [changed for changed in compared if changed]

    def _may_differ_elsewhere(self, sides: BothSides) -> bool:
        """Whether a candidate that was not drawn could answer otherwise than before."""
        before, after = sides.drawn
        if not (before.ranked_by_chance or after.ranked_by_chance):
            return False
        if differences.differ(before, after) or self.altered_destinations.intersection(before.candidates):
            return True
        return bool(self.of_tpv) or any(change.kind != "destinations" for change in self._touching(before, after))

    def _effect(self, chunk: _Chunk, sides: BothSides) -> Effect | None:
        effect = sides.effect
        if effect is None and chunk.examples:  # one job cannot show another order of a live ranking
            effect = chunk.examples[sides.job.id]
        user = sides.job.user
        is_listed = user and not self.test_accounts.isdisjoint([user.email.lower(), user.effective_username.lower()])
        return "outcome" if effect == "broken" and is_listed else effect

    def _add(self, chunk: _Chunk, sides: BothSides) -> ChangedJob | None:
        tally = chunk.tally
        job = sides.job
        before, after = sides.drawn
        is_example = chunk.examples is not None
        count = tally.probes if is_example else tally.recorded
        count.total += 1
        touching = self._touching(before, after)
        beyond = self._touching_beyond(before, after) if self.beyond else []
        effect = self._effect(chunk, sides)
        count.took_recorded_answers += before.took_recorded_answers or after.took_recorded_answers
        count.order_is_narrowed += after.order_is_narrowed and not before.order_is_narrowed
        if "undecided" in (before.outcome, after.outcome):
            count.undecided += 1
            count.unsized += any(map(undecided.needs_size, (before, after))) and self._could_reach(before, after)
            side = int(after.outcome == "undecided")
            other = (self.configs[0], before) if before.outcome == after.outcome else None
            undecided.note(count, self.configs[side], (before, after)[side], job, other)
        elif why := _order_unknown(before, after, is_touched=bool(touching or beyond or self.of_tpv)):
            effect = _count_apart(count, why, effect, before, after)
        elif not is_example:
            _add_flows(count, sides)
        count.still_on_offline.update(self.taken_offline.intersection(after.possible))
        if not effect:
            return None
        before, after = sides.telling
        is_too_small = usage.is_too_small(job, before, after)
        count.effects["too_small" if is_too_small else effect] += 1
        difference = differences.of_job(before, after)
        # A candidate's own rules are reached only where it is tried.
        touching += [change for change in self._touching(*sides.for_causes) if change not in touching]
        possible = self._all_causes(touching, beyond, *sides.for_causes)
        if effect == "choices" and before.candidates == after.candidates and before.route == after.route:
            possible = sorted(change.number for change in touching if _may_reorder(change, before, after)) or possible
        found = self._narrowed(chunk, possible, sides, effect, difference)
        if self.of_tpv:
            found = self._with_versions(found, job, before, after)
        changed = ChangedJob(
            id=job.id,
            job=job,
            before=before.decision(),
            after=after.decision(),
            on=sides.telling_candidate,
            broken=effect == "broken",
            too_small=is_too_small,
            killed_gets_more=usage.killed_gets_more(job, before, after),
            effect="too_small" if is_too_small else effect,
            probe=is_example,
            causes=found.causes,
        )
        self._count_changed(tally, count, changed, difference, found.is_certain)
        return changed

    def _with_versions(self, found: causes.Confirmed, job: Job, before: Outline, after: Outline) -> causes.Confirmed:
        """The last of TPV's changes stands for any that we do not know of."""
        fitting = tpv_changes.causes(self.of_tpv, job, (before, after), self.configs)
        if not fitting and not found.made_a_difference:
            fitting = [self.of_tpv[-1].number]
        felt = found.causes if any(config.is_as_written for config in self.configs) else found.made_a_difference
        own = [] if fitting and found.none_has_a_part else found.causes
        return causes.Confirmed([*fitting, *own], found.is_certain and not fitting, felt)

    def _narrowed(
        self,
        chunk: _Chunk,
        possible: list[int],
        sides: BothSides,
        effect: Effect,
        difference: ToolChange,
    ) -> causes.Confirmed:
        """Jobs that met the same changes and differ in the same ways are tried once."""
        is_plain = len(possible) < (1 if self.of_tpv else 2)  # beside another TPV, even a lone change is in doubt
        if is_plain or not chunk.ask or effect == "undecided":
            return causes.Confirmed(possible, len(possible) < 2, [])
        ways = (
            *difference.outcomes.items(),
            *difference.resources,
            difference.lost,
            difference.gained,
            difference.fields,
        )
        key = f"{possible} {effect} {ways}"
        if key not in chunk.tried:
            if len(chunk.tried) >= MOST_TRIED_IN_A_CHUNK:
                return causes.Confirmed(possible, False, [])
            changes = [change for change in self.changes if change.number in possible]
            chunk.tried[key] = causes.confirmed(sides.question_for_causes, changes, sides.for_causes, effect, chunk.ask)
        return chunk.tried[key]

    def _count_changed(
        self, tally: Tally, count: Count, changed: ChangedJob, difference: ToolChange, tried_singly: bool
    ) -> None:
        if not (group := tally.causes.get(changed.group_key)):
            group = CauseGroup(effect=changed.effect, causes=changed.causes, example=changed, tried_singly=True)
            tally.causes[changed.group_key] = group
        group.tried_singly &= tried_singly
        group.is_of_tpv = any(change.number in changed.causes for change in self.of_tpv)
        group.probes += changed.probe
        group.jobs += not changed.probe
        name = name_of(changed.job.tool)
        group.tools[name] += 1
        if changed.effect == "undecided":
            return
        difference.effects[changed.effect] = 1
        difference.probes = int(changed.probe)
        difference.jobs = int(not changed.probe)
        if not changed.probe:
            difference.by_effect = {changed.effect: difference.model_copy()}
        tally.tools.setdefault(name, ToolChange()).merge(difference)
        sides = (changed.before, changed.after)
        was, now = (set(side.candidates if side.outcome == "scheduled" else ()) for side in sides)
        if was != now and not changed.probe:
            for shift in (group, count.groups.setdefault(self.groups.of(changed.job), Shift())):
                shift.lost.update(sorted(was - now))
                shift.gained.update(sorted(now - was))

    def _could_reach(self, before: Outline, after: Outline) -> bool:
        """Return whether a job that stopped early might have met a change further on."""
        if self.of_tpv or self.anywhere or self._touching_beyond(before, after):
            return True
        sides = zip(self.configs, (before, after), strict=True)
        used = (config.definitions[index] for config, side in sides for index in side.used)
        keys = {(definition.kind, definition.key) for definition in used}
        return any(kind == "destinations" or (kind, key) in keys for kind, key in self.by_entry)

    def _touching_beyond(self, *sides: Outline) -> list[ConfigChange]:
        pairs = list(zip(sides, self.dispatchers, strict=True))
        return [change for change in self.beyond if any(routing_diff.touches(change, *pair) for pair in pairs)]

    def _all_causes(
        self, touching: list[ConfigChange], beyond: list[ConfigChange], before: Outline, after: Outline
    ) -> list[int]:
        was, now = map(routing_diff.environment_of, (before, after), self.dispatchers)
        if was != now and (rerouting := [change.number for change in beyond if change.kind == "job_conf"]):
            return rerouting
        return _causes(touching, before, after) or [change.number for change in beyond]

    def _touching(self, before: Outline, after: Outline) -> list[ConfigChange]:
        if all(side.route and (side.route.past_tpv or side.route.other_dispatcher) for side in (before, after)):
            return []
        keys = {("destinations", name) for name in (*before.candidates, *after.candidates)}
        if before.request or after.request:  # a destination that turns the job away has been tried with it too
            keys |= self.selecting
        for config, side in zip(self.configs, (before, after), strict=True):
            keys.update(
                (definition.kind, definition.key) for definition in map(config.definitions.__getitem__, side.used)
            )
        changes = {change.number: change for key in keys & self.by_entry.keys() for change in self.by_entry[key]}
        return [
            change
            for change in (*changes.values(), *self.anywhere)
            if not change.rule or change.before_rule in before.reached or change.after_rule in after.reached
        ]


def _rule_matched(change: ConfigChange, before: Outline, after: Outline) -> bool:
    return change.before_rule in before.matched or change.after_rule in after.matched


def _sets(change: ConfigChange) -> bool:
    return any(not written.field.startswith(_SELECTS) for written in change.fields)


def _only_settings(change: ConfigChange) -> bool:
    return change.action == "changed" and all(written.field.startswith(_SETTINGS) for written in change.fields)


def _may_reorder(change: ConfigChange, before: Outline, after: Outline) -> bool:
    """Return whether the change bears on the ranking, which also goes by the candidates that were not drawn."""
    if change.kind == "destinations" and (change.rule or {change.key, *change.heirs}.isdisjoint(after.candidates)):
        return False
    if change.rule and not _rule_matched(change, before, after):
        return False
    return change.action != "changed" or any(not one.field.startswith(_BESIDE_RANKING) for one in change.fields)


def _causes(touching: list[ConfigChange], before: Outline, after: Outline) -> list[int]:
    """Return those changes that the job met and that can account for what differs."""
    shifted = set(before.candidates) ^ set(after.candidates) if before.request and after.request else set()
    chosen = {before.destination_key, after.destination_key}
    only_destinations = bool(shifted) and before.request == after.request
    asks_otherwise = before.request != after.request or before.outcome != after.outcome

    def explains(change: ConfigChange) -> bool:
        if change.rule and not _rule_matched(change, before, after):
            # A condition that crashes neither matches nor is got past.
            return "error" in (before.outcome, after.outcome) and (
                before.reached[-1:] == [change.before_rule] or after.reached[-1:] == [change.after_rule]
            )
        if change.kind != "destinations":
            return not only_destinations and not (asks_otherwise and _only_settings(change))
        keys = {change.key, *change.heirs}
        if change.rule or change.action == "reordered":
            return not only_destinations
        selects = change.action != "changed" or any(written.field.startswith(_SELECTS) for written in change.fields)
        return bool((selects and keys & shifted) or (_sets(change) and keys & chosen and not only_destinations))

    found = [change for change in touching if explains(change)] or touching
    # An entry that a later file defines too moves to that file's place in the order. The edit is the cause of that.
    edited = {(change.kind, change.key) for change in found if not change.is_order_of_entries}
    return sorted(one.number for one in found if not (one.is_order_of_entries and (one.kind, one.key) in edited))


def _order_unknown(before: Outline, after: Outline, *, is_touched: bool) -> str | None:
    """Return why it cannot be told whether the change moves a recorded job."""
    if before.order_unknown == after.order_unknown and not is_touched:
        return None
    return after.order_unknown or before.order_unknown


def _count_apart(count: Count, why: str, effect: Effect | None, before: Outline, after: Outline) -> Effect:
    """All else about the job is known. If that is the same, it is undecided, and not unchanged."""
    if not effect:
        count.undecided += 1
        count.undecided_why[UndecidedFor(lack=why, rule=None).sentence] += 1
        return "undecided"
    count.order_unknown[why] += 1
    if effect == "moved" or before.outcome != after.outcome:
        count.flow(_known_place(before), _known_place(after), 1)
    return effect


def _known_place(side: Outline) -> str:
    if side.outcome != "scheduled":
        return f"({side.outcome})"
    return side.possible[0] if len(side.possible) == 1 else NOT_KNOWN


def _shares(decision: Decision) -> dict[str, float]:
    """A job that is placed at random counts in parts on the destinations that it could get."""
    weights = {name: decision.weights.get(name, 1) for name in decision.possible or [f"({decision.outcome})"]}
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def _add_flows(count: Count, sides: BothSides) -> None:
    before, after = sides.drawn
    was = _shares(before)
    now = _shares(after)
    for loads, decision, others, shares in zip(
        (count.before, count.after), sides.drawn, sides.others, (was, now), strict=True
    ):
        for name in decision.possible:
            if name not in loads:
                loads[name] = Load()
            loads[name].add(others.get(name, decision), shares[name])
    if was == now:
        return
    count.random += len(was) > 1 or len(now) > 1
    gains = {name: share - was.get(name, 0) for name, share in now.items() if share > was.get(name, 0)}
    for source, share in was.items():
        if (loss := share - now.get(source, 0)) > 0:
            for target, gain in gains.items():
                count.flow(source, target, loss * gain / sum(gains.values()))
