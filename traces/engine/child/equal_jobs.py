"""Answers from memory for a job that differs from an earlier one only in what nobody looked at.

Until code reads a job's inputs or parameters, it runs the same whatever they are. So if it never did for one job, it
would not for the next. The same goes for two input sizes that pass the same conditions.
"""

from typing import NamedTuple

from traces.documents.decision import Decision, Question
from traces.documents.job import Job
from traces.engine.child.galaxy.world import READ_BY_GALAXY
from traces.engine.child.tpv.speedups.evaluating import SizeTests

KEPT = 5000
KEPT_FOR_A_KEY = 12
_DATA = {"inputs", "params"}


class _Known(NamedTuple):
    """An answer, with what it rests on. None stands for what nothing has read."""

    answer: Decision
    seed: int | None
    data: str | None
    size_results: dict[str, object]


class EqualJobs:
    def __init__(self) -> None:
        self._known: dict[object, list[_Known]] = {}
        self._count = 0

    def key(self, question: Question, *circumstances: object) -> object:
        rest = question.model_dump_json(exclude={"job": {"id", "seed", "usage", *_DATA}})
        return rest, repr([question.job.params.get(name, ...) for name in READ_BY_GALAXY]), *circumstances

    def recall(self, key: object, job: Job) -> Decision | None:
        size = SizeTests(job)
        data = None
        for known in self._known.get(key, ()):
            if known.seed not in (None, job.seed):
                continue
            if known.data is not None:
                if known.data == (data := data or job.model_dump_json(include=_DATA)):
                    return known.answer
            elif all(size.result(code) == result for code, result in known.size_results.items()):
                return known.answer
        return None

    def keep(self, key: object, size: SizeTests, answer: Decision, *, drew: bool, read_data: bool) -> None:
        self._count += 1
        if self._count % KEPT == 0:
            self._known.clear()
        data = size.job.model_dump_json(include=_DATA) if read_data else None
        newest = _Known(answer, size.job.seed if drew else None, data, size.results)
        self._known[key] = [newest, *self._known.get(key, ())][:KEPT_FOR_A_KEY]
