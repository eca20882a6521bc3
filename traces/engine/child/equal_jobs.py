"""Answers from memory for a job that differs from an earlier one only in an id or a seed that went unused."""

from traces.documents.decision import Decision, Question
from traces.engine.child.caches import make_room

KEPT = 1000


class EqualJobs:
    def __init__(self) -> None:
        self._answers: dict[tuple[object, int | None], Decision] = {}

    def key(self, question: Question, *circumstances: object) -> object:
        return (question.model_dump_json(exclude={"job": {"id", "seed"}}), *circumstances)

    def recall(self, key: object, seed: int) -> Decision | None:
        return self._answers.get((key, None)) or self._answers.get((key, seed))

    def keep(self, key: object, seed: int | None, answer: Decision) -> None:
        make_room(self._answers, KEPT)
        self._answers[key, seed] = answer
