"""One job on both sides of a review, with its answer on each candidate that a draw can give it."""

from collections.abc import Sequence
from functools import cached_property

from traces.documents.answers import Answer, Grant
from traces.documents.base import RESOURCES
from traces.documents.decision import Outline, Question
from traces.documents.job import Job
from traces.engine import parallel
from traces.review import answers, differences
from traces.review.causes import AFTER, BEFORE, Ask, Side
from traces.review.row_changes import Difference, Effect

_OF_A_CANDIDATE = {*differences.COMPARED, "message", "destination_key"} - {"candidates"}


class BothSides:
    def __init__(self, job: Job, before: Outline, after: Outline) -> None:
        self.job = job
        self.drawn = (before, after)
        self.others: tuple[dict[str, Outline], dict[str, Outline]] = ({}, {})  # by candidate, where they were asked

    def _on(self, side: int) -> dict[str, Outline]:
        drawn = self.drawn[side]
        return self.others[side] or dict.fromkeys(drawn.possible, drawn)

    def _answer(self, side: int) -> Answer:
        drawn = self.drawn[side]
        gets = [
            Grant(
                destination=name,
                outcome=on.outcome,
                passes_on=on.outcome in ("unplaced", "deferred"),
                settings=repr((on.destination, sorted(differences.settings(on).items()))),
                **{resource: getattr(on, resource) for resource in RESOURCES},
            )
            for name, on in self._on(side).items()
        ]
        asks = dict(zip(RESOURCES, drawn.asked, strict=False)) if all(one.asked for one in self.drawn) else {}
        return Answer(
            outcome=drawn.outcome, candidates=drawn.candidates, asks=asks, gets=gets, order=repr(drawn.weights)
        )

    def difference(self) -> Difference | None:
        return answers.difference(self._answer(BEFORE), self._answer(AFTER))

    @cached_property
    def effect(self) -> Effect | None:
        before, after = self.drawn
        differs = differences.differ(before, after)
        is_order_known = not (before.order_unknown or after.order_unknown)
        if not (differs or (is_order_known and any(self.others)) or before.asked != after.asked):
            return None
        if "undecided" in (before.outcome, after.outcome):
            return "undecided" if differs else None
        if found := self.difference():
            return found.effect
        return None if not differs else "choices" if before.destination_key != after.destination_key else "settings"

    @cached_property
    def telling_candidate(self) -> str | None:
        """Return the candidate that shows the effect best, unless the draws show it."""
        if not any(self.others) or self.effect in (None, "choices", "moved"):
            return None
        old, new = self._on(BEFORE), self._on(AFTER)
        if self.effect in ("resources", "settings"):
            common = (name for name in new if name in old and old[name].outcome == "scheduled")
            names = [name for name in common if differences.differ_on_one(old[name], new[name], self.effect)]
        else:
            names = [
                name
                for name in old | new
                if (old.get(name) or self.drawn[0]).outcome != (new.get(name) or self.drawn[1]).outcome
            ]
        drawn = {side.destination_key for side in self.drawn}
        best = min(names, key=lambda name: (new.get(name, self.drawn[1]).amount("mem"), {name} != drawn), default=None)
        return None if {best} == drawn else best

    @cached_property
    def telling(self) -> tuple[Outline, Outline]:
        before, after = (
            drawn.model_copy(update={field: getattr(on, field) for field in _OF_A_CANDIDATE})
            if (on := others.get(self.telling_candidate or ""))
            else drawn
            for drawn, others in zip(self.drawn, self.others, strict=True)
        )
        return before, after

    @cached_property
    def _only(self) -> str | None:
        """Return the one candidate on which the causes are tried, where no other bears on the effect."""
        name = self.telling_candidate or self.drawn[AFTER].destination_key
        is_on_one = self.telling_candidate or self.effect in ("resources", "settings")
        return name if is_on_one and all(name in others for others in self.others) else None

    @property
    def for_causes(self) -> tuple[Outline, Outline]:
        return (self.others[BEFORE][self._only], self.others[AFTER][self._only]) if self._only else self.drawn

    @property
    def question_for_causes(self) -> Question:
        return Question(job=self.job, only=self._only)


def ask_the_others(jobs: Sequence[BothSides], ask: Ask) -> None:
    """Fill in what each job would get on each candidate if that one were drawn."""

    def on_side(side: Side) -> None:
        asked = [(sides, name) for sides in jobs for name in _drawn_from(sides.drawn[side])]
        given = ask(side, [Question(job=sides.job, only=name) for sides, name in asked]) if asked else []
        for (sides, name), outline in zip(asked, given, strict=True):
            sides.others[side][name] = outline

    parallel.both(on_side, BEFORE, AFTER)


def _drawn_from(decision: Outline) -> list[str]:
    if not decision.ranked_by_chance or decision.outcome == "undecided":
        return decision.possible
    return [name for name in decision.candidates if not decision.dropped(name)]
