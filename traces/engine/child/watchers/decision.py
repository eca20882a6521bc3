"""Keeps the few facts that a decision needs, and passes over the rules that the admin wants skipped."""

from collections.abc import Callable
from typing import Any

from traces.documents.config import Definition
from traces.documents.decision import Chance, Question
from traces.engine.child import chance, fields
from traces.engine.child.tpv import entities, origins
from traces.engine.child.tpv.events import Draw, Entity, Lookup, Ranking


class DecisionWatcher:
    """A `Listener`."""

    def __init__(self, question: Question, skip_rules: frozenset[str]) -> None:
        self.question = question
        self.skip_rules = skip_rules | {question.without_rule} if question.without_rule else skip_rules
        self.lookups: list[Lookup] = []
        self.before_rules: Entity | None = None  # tool, role and user
        self.after_rules: Entity | None = None
        self.reached: list[Entity] = []
        self.matched: list[Entity] = []
        self.request: dict[str, Any] = {}
        self.candidates: list[Entity] = []
        self.skipped_rank: Definition | None = None
        self.ranking: list[Any] = []  # whatever rank code gave
        self.rank_again: Callable[[], list[str]] | None = None
        self.weights: dict[str, float] = {}
        self.last_tried: str | None = None
        self.final: Entity | None = None
        self.drew_in_rank = False
        self.drew_elsewhere = False
        self._draws = 0
        self._last_draw: Draw | None = None

    def looked_up(self, lookup: Lookup) -> None:
        self.lookups.append(lookup)

    def combined(self, job: Entity) -> None:
        self.before_rules = job

    def test_rule(self, rule: Entity, run: Callable[[], bool]) -> bool:
        self.reached.append(rule)
        assumed = self.question.job.facts.rules
        names = (
            (origins.handle(rule), origins.lasting_name(rule), origins.marked_name(rule, assumed)) if assumed else ()
        )
        matched = next((assumed[name] for name in names if name in assumed), None)
        if matched is None and self.skip_rules and origins.handle(rule) in self.skip_rules:
            return False
        matched = run() if matched is None else matched
        if matched:
            self.matched.append(rule)
        return matched

    def matching_started(self, job: Entity) -> None:
        self.after_rules = job

    def candidates_found(self, candidates: list[Entity], request: dict[str, Any]) -> None:
        self.candidates = candidates
        self.request = request

    def skips_rank_code(self, job: Entity) -> bool:
        code = origins.definition_of(job, "rank") if self.skip_rules else None
        if code and self.skip_rules.intersection(code.rank_handles):
            self.skipped_rank = code
            return True
        return False

    def rank(self, ranking: Ranking) -> list[Any]:
        self.rank_again = ranking.run_again
        if ranking.by_code:
            self.drew_elsewhere |= self.drew()
        ranked = ranking.run()
        if ranking.by_code:
            self.drew_in_rank = self.drew()
        # Rank code may return a generator, which TPV would find truthy even when empty.
        self.ranking = list(ranked or [])
        self.weights = self._weights()
        return self.ranking

    def weighted_draw(self, draw: Draw) -> None:
        self._last_draw = draw

    def trying(self, destination: str) -> None:
        self.last_tried = destination

    def finished(self, destination: Entity) -> None:
        self.final = destination

    def last_code(self) -> set[str]:
        """Return the handles of the rank code or rule that TPV was last in."""
        if self.rank_again and not self.ranking and (code := origins.definition_of(self.after_rules, "rank")):
            return set(code.rank_handles)
        return {origins.handle(rule) for rule in self.reached[-1:]}

    def drew(self) -> bool:
        """Return whether random numbers were drawn since this was last asked."""
        before = self._draws
        self._draws = chance.draws()
        return before != self._draws

    @property
    def chance(self) -> Chance | None:
        if self.drew_in_rank and len(self.candidates) > 1:
            return "both" if self.drew_elsewhere else "rank"
        return "rule" if self.drew_elsewhere else None

    def _weights(self) -> dict[str, float]:
        """Return the weights, but only if rank code returned the draw as it was."""
        draw = self._last_draw
        if not draw or draw.is_even or list(map(id, draw.drawn)) != list(map(id, self.ranking)):
            return {}
        pairs = zip(draw.items, draw.weights, strict=False)
        return {fields.text(entities.id_or(item, "")): float(max(weight, 0)) for item, weight in pairs}
