"""Which destinations one group can reach."""

from collections.abc import Sequence

from traces.documents.access import Access, AccessRow, Cell, Group, GroupFacts
from traces.documents.decision import Decision, Outcome, Question
from traces.documents.job import Job
from traces.engine.client import Engine

_BY_OUTCOME: dict[Outcome, Access] = {"scheduled": "reach", "deferred": "waits", "undecided": "unknown"}


def access_to(destination: str, decision: Decision, answer: Outcome | None) -> Access:
    """`answer` is what the destination says when its turn comes. A trace holds the same facts, so the two agree."""
    if not decision.candidates:  # stopped before any destination was looked at, or none fits
        return _BY_OUTCOME.get(decision.outcome, "blocked")
    if answer is None or decision.dropped(destination):
        return "blocked"
    return _BY_OUTCOME.get(answer, "blocked")


def as_group(job: Job, group: Group, facts: GroupFacts) -> Job:
    return job.but(user=group.user, facts=facts.facts, queue=facts.queue)


def row(engine: Engine, group: Group, facts: GroupFacts, jobs: Sequence[Job], skip_rules: Sequence[str]) -> AccessRow:
    questions = [Question(job=as_group(job, group, facts), ask_every_candidate=True) for job in jobs]
    result = AccessRow(group=group, job=questions[0].job, cells={name: Cell() for name in engine.destination_names})
    for job, outline in zip(jobs, list(engine.outline(questions, skip_rules)), strict=True):
        for name, cell in result.cells.items():
            access = access_to(name, outline, outline.answers.get(name))
            cell.tools[access] += 1
            cell.examples.setdefault(access, job.tool.id)
        result.budgets |= outline.budgets
        if len(jobs) == 1:
            result.outcome, result.message, result.caps = outline.outcome, outline.message, outline.caps
        else:
            for name, cap in outline.caps.items():
                if cap not in result.caps.setdefault(name, []) and len(result.caps[name]) < 4:
                    result.caps[name].append(cap)
    return result
