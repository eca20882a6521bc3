"""Answers blocks of config code from what the recorder kept.

The `Replayer` explains the past: every block gets its outcome from the recording. It also tries each on the stand-ins,
to find those that only Galaxy could work out. The `Reuser` puts the job to another config, and answers only those.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from traces.documents.decision import Chance, Question
from traces.documents.recording import (
    CANDIDATE,
    Answer,
    BlockOutcome,
    BlockRecording,
    Recording,
    RecordingUse,
    code_digest,
)
from traces.engine.child import chance, gaps
from traces.engine.child.tpv import given, outcomes
from traces.engine.child.tpv.events import Answered, StepListener
from traces.engine.child.tpv.position import CodeRunner, now
from traces.engine.messages import NoRecordedAnswer, OrderRunsOut

_LIVE_WORLD = ("live", "module", "attribute", "database", "queue")
_CONSTANT = re.compile(r"[\d.]+|True|False|None")


@lru_cache(maxsize=20_000)
def _digest(code: str, is_template: bool) -> str | None:
    """Return None for a constant, which the recorder passes over."""
    is_constant = "{" not in code if is_template else _CONSTANT.fullmatch(code)
    return None if is_constant else code_digest(code)


class Unanswered(Exception):
    def __init__(self, why: NoRecordedAnswer, lack: gaps.Lack | None) -> None:
        self.why = why
        self.lack = lack


@dataclass
class _Block:
    code: str
    digest: str
    is_template: bool
    is_ranking: bool
    context: dict[str, Any]
    run: Callable[[dict[str, Any]], Any]

    def given(self) -> dict[str, str]:
        return given.given_to(self.code, self.is_template, self.context)

    def give(self, outcome: BlockOutcome) -> Any:
        return outcomes.value_of(outcome, self.context, self.is_ranking)


class _Trial:
    """One run of a block on the stand-ins."""

    def __init__(self, block: _Block, context: dict[str, Any]) -> None:
        self._lacks_before = len(gaps.noticed)
        self._draws_before = chance.draws()
        self.value: Any = None
        self.error: Exception | None = None
        try:
            self.value = block.run(context)
            if block.is_ranking:
                self.value = list(self.value or ())
        except Exception as error:
            self.error = error
        self.lacks = gaps.noticed[self._lacks_before :]
        if self.error and (lack := gaps.behind(self.error)):
            self.lacks.insert(0, lack)
        self.drew = chance.draws() != self._draws_before
        self.is_by_chance = self.drew or given.reads_clock(block.code, block.is_template)

    @property
    def live_lack(self) -> gaps.Lack | None:
        return next((lack for lack in self.lacks if lack.kind in _LIVE_WORLD), None)

    @property
    def is_own_crash(self) -> bool:
        """Return whether the crash is one that does not come from what the stand-ins lack."""
        return bool(self.error and not gaps.behind(self.error) and not outcomes.is_signal(self.error))

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value

    def void(self) -> None:
        del gaps.noticed[self._lacks_before :]
        chance.forget_draws_after(self._draws_before)


class RecordedCode:
    def __init__(self, attempt: int, steps: StepListener | None) -> None:
        self._attempt = attempt
        self._steps = steps
        self._is_in_block = False

    def in_place_of(self, usual: CodeRunner | None) -> CodeRunner:
        def runner(
            original: Callable[..., Any], loader: Any, code: Any, context: Any, is_template: bool, exec_only: bool
        ) -> Any:
            def run(within: dict[str, Any]) -> Any:
                arguments = (loader, code, within, is_template, exec_only)
                return usual(original, *arguments) if usual else original(*arguments)

            digest = _digest(str(code), is_template)
            if not digest or self._is_in_block:
                return run(context)
            self._is_in_block = True
            try:
                return self._answer(_Block(str(code), digest, is_template, now.stage == "rank", context, run))
            finally:
                self._is_in_block = False

        return runner

    def _answer(self, block: _Block) -> Any:
        raise NotImplementedError

    def facts(self, drew: Chance | None, last_tried: str | None) -> dict[str, Any]:
        raise NotImplementedError

    def _tell(self, outcome: BlockOutcome, how: Answered) -> None:
        if self._steps:
            self._steps.block_answered(outcome, how)


class Replayer(RecordedCode):
    def __init__(self, recording: Recording, steps: StepListener | None) -> None:
        super().__init__(recording.attempt, steps)
        self.tries_blocks = True
        self._left = list(recording.blocks)
        self._used: list[BlockRecording] = []
        self._unanswered = 0
        self._live: list[Answer] = []

    def _take(self, digest: str) -> BlockRecording | None:
        place = next((place for place, recorded in enumerate(self._left) if recorded.code == digest), None)
        return None if place is None else self._left.pop(place)

    def _answer(self, block: _Block) -> Any:
        recorded = self._take(block.digest)
        if not recorded:
            self._unanswered += 1
            return block.run(block.context)
        self._used.append(recorded)
        was_given = block.given()
        copies = outcomes.with_copies(block.code, block.context)
        trial = _Trial(block, copies) if self.tries_blocks else None
        outcomes.alter(recorded, block.code, block.context)
        is_live = not (trial and self._stands_alone(block, trial, copies, recorded))
        if trial:
            trial.void()
        if is_live:
            outcome = {name: getattr(recorded, name) for name in BlockOutcome.model_fields}
            self._live.append(Answer(**outcome, attempt=self._attempt, is_ranking=block.is_ranking, given=was_given))
        is_by_chance = bool(trial and trial.drew and not trial.lacks)
        self._tell(recorded, Answered(is_live, is_by_chance=is_by_chance, is_partial=is_live and recorded.is_partial))
        if trial and recorded.is_partial and not is_live:  # then the trial has the rest of the order
            return block.give(BlockOutcome(code=recorded.code, value=[candidate.id for candidate in trial.value]))
        return block.give(recorded)

    def _stands_alone(self, block: _Block, trial: _Trial, copies: dict[str, Any], recorded: BlockRecording) -> bool:
        if trial.lacks or (trial.is_by_chance and _has_a_choice(block)):
            return False
        is_same = outcomes.is_same(recorded, trial.value, trial.error, block.is_ranking)
        return is_same and outcomes.state(block.code, copies) == outcomes.state(block.code, block.context)

    def facts(self, drew: Chance | None, last_tried: str | None) -> dict[str, Any]:
        repeats = sum(recorded in self._used for recorded in self._left)
        use = RecordingUse(unanswered=self._unanswered, unused=len(self._left), repeats=repeats, live=self._live)
        return {"recording_use": use}


class Reuser(RecordedCode):
    def __init__(self, answers: list[Answer], attempt: int, steps: StepListener | None) -> None:
        super().__init__(attempt, steps)
        self._answers = [answer for answer in answers if answer.attempt == attempt]
        self._ranking = next((answer for answer in self._answers if answer.is_ranking), None)
        self._taken: set[int] = set()
        self.has_answered = False
        self.has_narrowed = False
        self._order_unknown: NoRecordedAnswer | None = None
        self._beyond_the_record: list[str] = []  # candidates that a partial order did not get to

    def _answer(self, block: _Block) -> Any:
        known = [answer for answer in self._answers if answer.code == block.digest]
        given_now = block.given() if known else {}
        if fitting := [answer for answer in known if _is_given_the_same(answer.given, given_now)]:
            # One block may have run several times, with another draw each time.
            untaken = [answer for answer in fitting if id(answer) not in self._taken]
            return self._give(block, untaken[0] if untaken else fitting[-1])
        trial = _Trial(block, block.context)
        had_answer = bool(self._ranking if block.is_ranking else known)
        if trial.is_own_crash or not (trial.live_lack or (trial.is_by_chance and had_answer)):
            return trial.result()
        differing = _differing(known[-1].given, given_now) if known else None
        why = NoRecordedAnswer(is_ranking=block.is_ranking, differing=differing)
        if not block.is_ranking:
            raise Unanswered(why, trial.live_lack)
        return self._rank(block, trial, why, has_only_lost=bool(known) and not differing)

    def _rank(self, block: _Block, trial: _Trial, why: NoRecordedAnswer, *, has_only_lost: bool) -> Any:
        """Rank when live rank code has no answer. `has_only_lost` means that it is given the same, but for fewer
        candidates.
        """
        candidates = {candidate.id: candidate for candidate in block.context[outcomes.CANDIDATES]}
        recorded = outcomes.ranked_ids(self._ranking) if self._ranking else []
        if not (trial.error or _has_a_choice(block)):
            trial.void()  # one candidate has one order
            return trial.value
        if self._ranking and not recorded:  # it gave no destination, so it may well give none now
            raise Unanswered(why, trial.live_lack)
        trial.void()
        kept = [name for name in recorded if name in candidates]
        if self._ranking and has_only_lost and kept:
            self.has_narrowed = True
            return self._give(block, self._ranking.model_copy(update={"value": kept}), is_narrowed=True)
        self._order_unknown = why
        # Where it ran comes first, so that the two sides of a review differ only by the change.
        return [candidates[name] for name in dict.fromkeys([*kept, *candidates])]

    def _give(self, block: _Block, answer: Answer, *, is_narrowed: bool = False) -> Any:
        self._taken.add(id(answer))
        self.has_answered = True
        outcomes.alter(answer, block.code, block.context)
        self._tell(answer, Answered(is_live=True, is_narrowed=is_narrowed))
        value = block.give(answer)
        if not (answer.is_partial and block.is_ranking):
            return value
        rest = [each for each in block.context[outcomes.CANDIDATES] if each.id not in outcomes.ranked_ids(answer)]
        self._beyond_the_record = [candidate.id for candidate in rest]
        return value + rest

    def facts(self, drew: Chance | None, last_tried: str | None) -> dict[str, Any]:
        why = self._order_unknown or (OrderRunsOut() if last_tried in self._beyond_the_record else None)
        return {"order_unknown": why.sentence, "chance": "both" if drew else "rank", "weights": {}} if why else {}


def _has_a_choice(block: _Block) -> bool:
    return not block.is_ranking or len(block.context[outcomes.CANDIDATES]) > 1


def _is_given_the_same(recorded: dict[str, str], given_now: dict[str, str]) -> bool:
    return list(recorded.items()) == list(given_now.items())


def _differing(recorded: dict[str, str], given_now: dict[str, str]) -> list[str]:
    """A candidate that the job has lost does not count, but another order among the rest does."""
    still = {name: digest for name, digest in recorded.items() if name in given_now or not name.startswith(CANDIDATE)}
    names = [name for name in still | given_now if still.get(name) != given_now.get(name)]
    return names or [name for name, other in zip(still, given_now, strict=True) if name != other]


def for_question(question: Question, attempt: int, steps: StepListener | None) -> RecordedCode | None:
    if question.recording:
        return Replayer(question.recording, steps)
    live = question.job.usable_live()
    return Reuser(live.blocks, attempt, steps) if live else None
