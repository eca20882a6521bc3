"""Reads from routing tables which destinations each group can reach."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from traces.documents.answers import Answer, Exploration, Fork, Tree
from traces.documents.base import RESOURCES
from traces.documents.conditions import value_in
from traces.documents.decision import Decision, Outcome, Question
from traces.documents.job import Job
from traces.engine.client import Engine
from traces.explain.access import Access, AccessRow
from traces.table.trees import trees_of

_BY_OUTCOME: dict[Outcome, Access] = {"scheduled": "reach", "deferred": "waits", "undecided": "unknown"}
_FINAL = ("refused", "error", "undecided")  # after these, TPV tries no other destination
_SAME_FOR_ALL_GROUPS = ["preference", "attempt", "history", "job_id", "tags", "tag_values", "param", "input"]


def access_to(
    destination: str, decision: Decision, answer: Outcome | None, answers: Mapping[str, Outcome | None] | None = None
) -> Access:
    """`answer` is what the destination says when its turn comes, and `answers` what each candidate would say.

    A trace holds the same facts, so the two agree.
    """
    if not decision.candidates:  # stopped before any destination was looked at, or none fits
        return _BY_OUTCOME.get(decision.outcome, "blocked")
    if answer is None or decision.dropped(destination):
        return "blocked"
    own = _BY_OUTCOME.get(answer, "blocked")
    ending = _ending_before(destination, decision, answers or {})
    return _BY_OUTCOME.get(ending, "blocked") if ending and own != "blocked" else own


def _ending_before(destination: str, decision: Decision, answers: Mapping[str, Outcome | None]) -> Outcome | None:
    """Return how mapping ends, if it ends badly before this destination has its turn."""
    if not decision.ranking:  # rank code stopped it
        return None if decision.outcome == "scheduled" else decision.outcome
    if decision.ranked_by_chance:  # another draw can put it first
        return None
    for earlier in takewhile(lambda name: name != destination, decision.ranking):
        if answers.get(earlier) in _FINAL:
            return answers[earlier]
    # A rule that raises JobNotReadyException also ends it, unlike one that only passes the job on.
    return "deferred" if decision.outcome == "deferred" else None


def count_tools(engine: Engine, rows: Sequence[AccessRow], jobs: Sequence[Job], skip_rules: Sequence[str]) -> None:
    """Add the tools of these jobs to each group's row. TPV maps a job only where its table leaves something open."""
    trees: list[Tree] = [None] * len(jobs)
    if engine.tpv.has_adapter:
        tools = [job.tool for job in jobs]
        asked = Exploration(tools=tools, skip_rules=list(skip_rules), fixed=_SAME_FOR_ALL_GROUPS, tries_missing=True)
        trees = trees_of(engine, asked, set())
    has_rank_code = any("rank" in one.fields for config in engine.config.with_others for one in config.definitions)
    for row in rows:
        # A table is that of the config's own context values, and of an empty job table.
        has_other_facts = row.job.facts.context or row.job.facts.destinations
        left_open = []
        for job, tree in zip(map(row.as_group, jobs), trees, strict=True):
            found = [None] if has_other_facts else list(_answers(tree, job, row.live_rules))
            answers = [answer for answer in found if answer and _is_settled(answer, has_rank_code)]
            if len(answers) == len(found):
                row.add(job.tool.id, *_agreed(answers))
            else:
                left_open.append(Question(job=job, ask_every_candidate=True))
        for question, outline in zip(left_open, engine.outline(left_open, skip_rules), strict=True):
            cells = {name: access_to(name, outline, outline.answers.get(name), outline.answers) for name in row.cells}
            row.add(question.job.tool.id, cells, _held(outline))


def _answers(tree: Tree, job: Job, live_rules: list[str]) -> Iterator[Answer | None]:
    """Yield the job's answer for each way that live conditions can go, and add their rules to the list."""
    while isinstance(tree, Fork):
        kind, _, name = tree.test.subject.partition(":")
        if kind == "rule" and (rule := name.rpartition(":")[0]) not in job.facts.rules:
            if rule not in live_rules:
                live_rules.append(rule)
            if tree.test.kind == "true":
                yield from _answers(tree.yes, job, live_rules)
        tree = tree.yes if tree.test.passes(value_in(job, tree.test.subject)) else tree.no
    yield tree


def _is_settled(answer: Answer, has_rank_code: bool) -> bool:
    """A row names the candidate that comes first, but neither the order of the others nor whether they are dropped."""
    if answer.unfollowed or (answer.candidates and not answer.gets):
        return False
    if answer.ranking == "chance":
        return True
    may_be_dropped = has_rank_code and not all(grant.is_possible for grant in answer.gets)
    return not may_be_dropped and all(grant.outcome == "scheduled" for grant in answer.gets)


def _held(answer: Answer | Decision) -> Access | None:
    """Return whether the job waits or is undecided before any destination is looked at."""
    return None if answer.candidates else _BY_OUTCOME.get(answer.outcome)


def _agreed(answers: list[Answer]) -> tuple[dict[str, Access], Access | None]:
    """Return the access to each candidate, and how the job is held. What hangs on a live condition is not known."""
    ways = [
        {
            grant.destination: _BY_OUTCOME.get(grant.outcome, "blocked")
            for grant in answer.gets
            if grant.is_possible or answer.ranking == "fixed"
        }
        for answer in answers
    ]
    cells: dict[str, Access] = {
        name: access if all(other.get(name, "blocked") == access for other in ways) else "unknown"
        for way in ways
        for name, access in way.items()
    }
    held = set(map(_held, answers))
    return cells, held.pop() if len(held) == 1 else None if cells else "unknown"


def add_caps(engine: Engine, row: AccessRow, jobs: Sequence[Job], skip_rules: Sequence[str]) -> None:
    """Tables hold neither caps nor budgets, so they are read from the mapping of these few jobs."""
    questions = [Question(job=row.example(job), ask_every_candidate=True) for job in jobs]
    for outline in engine.outline(questions, skip_rules):
        row.budgets |= outline.budgets
        for name, cap in outline.caps.items():
            if cap not in row.caps.setdefault(name, []):
                row.caps[name].append(cap)
        if row.tools.total() == 1:
            row.caps = outline.caps
            row.outcome = "undecided" if row.tools["unknown"] else outline.outcome
            row.message = outline.message if row.outcome == outline.outcome else None
            if row.outcome == "scheduled" and not outline.ruled_by_chance:
                row.asks = dict(zip(RESOURCES, outline.asked, strict=False))
