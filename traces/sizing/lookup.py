"""What jobs get on their first try. The routing table says, and TPV maps only those for which it is not exact."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from traces.documents.answers import Answer, Exploration, Fork, Tree
from traces.documents.base import RESOURCES
from traces.documents.conditions import value_in
from traces.documents.decision import FAILURES, Outline
from traces.documents.job import Job, Tool
from traces.engine import parallel
from traces.engine.client import Engine
from traces.sizing import peaks
from traces.table import building
from traces.table.amounts import at_size
from traces.table.documents import Row

_CHUNK = 500
_TOOLS_WORTH_A_PROCESS = 8
_BYTES = 1024**3


class Given(NamedTuple):
    mem: Any = None
    cores: Any = None
    places: tuple[str, ...] = ()  # where it can land
    fails: bool = False

    @classmethod
    def by(cls, answer: Answer | Row) -> "Given":
        """Take what the job gets or, where its destinations give different amounts, what it asks for."""
        grants = [grant for grant in answer.gets if grant.is_possible and grant.outcome == "scheduled"]
        amounts = {(grant.mem, grant.cores): None for grant in grants if _is_plain(grant.mem, grant.cores)}
        asked = answer.asks.get("mem"), answer.asks.get("cores")
        mem, cores = next(iter(amounts)) if len(amounts) == 1 else asked if _is_plain(*asked) else (None, None)
        return cls(mem, cores, tuple(grant.destination for grant in grants), answer.outcome in FAILURES)


def _is_plain(*amounts: Any) -> bool:
    return all(isinstance(amount, int | float | str | None) for amount in amounts)


class Lookup:
    def __init__(self, engine: Engine, tools: Iterable[Tool], skip_rules: Sequence[str], processes: int = 1) -> None:
        self.engine = engine
        self.skip_rules = skip_rules
        unique = {tool.model_dump_json(): tool for tool in tools} if engine.tpv.has_adapter else {}
        asked = Exploration(tools=list(unique.values()), skip_rules=list(skip_rules))
        count = min(processes, 1 + len(unique) // _TOOLS_WORTH_A_PROCESS)
        trees = building.in_parallel(engine, asked, set(), count, lambda tools: None)
        self._trees = dict(zip(unique, trees, strict=True))
        self._of_answers: dict[int, Given] = {}

    def tree(self, tool: Tool) -> Tree:
        return self._trees.get(tool.model_dump_json())

    def given(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Given]]:
        """Yield each job with its amounts as numbers, or None for those that are not known."""
        for chunk in parallel.chunks(jobs, _CHUNK):
            tries = [job if job.attempt == 1 else job.but(attempt=1, state="new") for job in chunk]
            known = list(map(self._from_table, tries))
            others = [job for job, given in zip(tries, known, strict=True) if given is None]
            mapped = iter(list(self.engine.outline(others, self.skip_rules)) if others else [])
            yield from ((job, given or _mapped(next(mapped))) for job, given in zip(chunk, known, strict=True))

    def _from_table(self, job: Job) -> Given | None:
        """Look the job up in its table. Where it does not tell which branch it takes, both must give the same."""
        if job.facts.context or job.state != "new":
            return None
        size = _size_for_tpv(job)
        found = set()
        pending = [self.tree(job.tool)]
        while pending:
            tree = pending.pop()
            if isinstance(tree, Fork):
                subject = tree.test.subject
                if _is_open(job, subject):
                    pending += filter(None, (tree.yes, tree.no))
                else:
                    value = size if subject == "size" else value_in(job, subject)
                    pending.append(tree.yes if tree.test.passes(value) else tree.no)
            elif tree is None or tree.unfollowed:
                return None
            else:
                found.add(self._of_answer(tree))
        if len(found) != 1:
            return None
        given = found.pop()
        mem, cores = at_size(given.mem, size), at_size(given.cores, size)
        formulas = [number for amount, number in ((given.mem, mem), (given.cores, cores)) if isinstance(amount, str)]
        if formulas and (None in formulas or not job.knows_size):
            return None
        return Given(mem, cores, given.places) if given.places else Given(fails=given.fails)

    def _of_answer(self, answer: Answer) -> Given:
        if id(answer) not in self._of_answers:
            self._of_answers[id(answer)] = Given.by(answer)
        return self._of_answers[id(answer)]


def _size_for_tpv(job: Job) -> float:
    """Return the size from each file's whole number of bytes, which decides its side of a threshold."""
    sizes = {given.dataset_id or -place: int(given.size_gb * _BYTES) for place, given in enumerate(job.inputs)}
    return sum(sizes.values()) / _BYTES


def _is_open(job: Job, subject: str) -> bool:
    kind, _, name = subject.partition(":")
    if kind == "rule":
        return name.rpartition(":")[0] not in job.facts.rules
    if kind in ("param", "input"):  # Galaxy's stored values are not those that a rule sees
        return job.is_from_galaxy or "params" in job.unknown
    return kind == "size" and not job.knows_size


def _mapped(outline: Outline) -> Given:
    if outline.outcome == "undecided" and outline.asked and outline.candidates:  # only the ranking needs Galaxy
        mem, cores = (outline.asked[RESOURCES.index(name)] for name in ("mem", "cores"))
        return Given(at_size(mem, 0), at_size(cores, 0), tuple(outline.candidates))
    mem, cores = (peaks.amount(outline, name) for name in ("mem", "cores"))
    return Given(mem, cores, tuple(outline.possible), outline.outcome in FAILURES)
