"""Answers from memory for a job that differs from an earlier one only in what nobody looked at.

Until code reads a job's inputs or parameters, it runs the same whatever they are. So if it never did for one job, it
would not for the next.
"""

from typing import NamedTuple

from traces.documents.decision import Decision, Question
from traces.engine.child.caches import make_room
from traces.engine.child.galaxy.world import READ_BY_GALAXY

KEPT = 1000
_DATA = {"inputs", "params"}


class Key(NamedTuple):
    asked: object
    data: str
    seed: int


class EqualJobs:
    def __init__(self) -> None:
        # Apart, so that the many answers for one job do not crowd out those for all jobs of a user and tool.
        self._for_any_data: dict[object, Decision] = {}
        self._for_its_data: dict[object, Decision] = {}

    def key(self, question: Question, *circumstances: object) -> Key:
        job = question.job
        rest = question.model_dump_json(exclude={"job": {"id", "seed", "usage", *_DATA}})
        read_ahead = repr([job.params.get(name, ...) for name in READ_BY_GALAXY])
        return Key((rest, read_ahead, *circumstances), job.model_dump_json(include=_DATA), job.seed)

    def recall(self, key: Key) -> Decision | None:
        for seed in (None, key.seed):
            if known := self._for_any_data.get((key.asked, seed)):
                return known
            if known := self._for_its_data.get((key.asked, key.data, seed)):
                return known
        return None

    def keep(self, key: Key, answer: Decision, *, drew: bool, read_data: bool) -> None:
        seed = key.seed if drew else None
        if read_data:
            make_room(self._for_its_data, KEPT)
            self._for_its_data[key.asked, key.data, seed] = answer
        else:
            make_room(self._for_any_data, KEPT)
            self._for_any_data[key.asked, seed] = answer
