"""Which destinations one group can reach."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from traces.documents.decision import Decision, Outcome, Question
from traces.documents.groups import Group
from traces.documents.job import Job
from traces.engine.client import Engine
from traces.explain.access import Access, AccessRow, Cell, GroupFacts

_BY_OUTCOME: dict[Outcome, Access] = {"scheduled": "reach", "deferred": "waits", "undecided": "unknown"}
_FINAL = ("refused", "error", "undecided")  # after these, TPV tries no other destination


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


def _is_held(decision: Decision) -> bool:
    """Return whether it waits or is undecided before any destination is looked at."""
    return not decision.candidates and decision.outcome in _BY_OUTCOME


def as_group(job: Job, group: Group, facts: GroupFacts) -> Job:
    return job.but(user=group.user, facts=facts.facts, queue=facts.queue)


def row(engine: Engine, group: Group, facts: GroupFacts, jobs: Sequence[Job], skip_rules: Sequence[str]) -> AccessRow:
    questions = [Question(job=as_group(job, group, facts), ask_every_candidate=True) for job in jobs]
    result = AccessRow(group=group, job=questions[0].job, cells={name: Cell() for name in engine.destination_names})
    outlines = list(engine.outline(questions, skip_rules))
    are_all_held = all(map(_is_held, outlines))
    for job, outline in zip(jobs, outlines, strict=True):
        # Such a tool says nothing about any one destination, so it stands beside the row.
        is_set_apart = _is_held(outline) and not are_all_held
        if is_set_apart:
            result.held.add(_BY_OUTCOME[outline.outcome], job.tool.id)
        anywhere = Cell()
        for name, cell in result.cells.items():
            access = access_to(name, outline, outline.answers.get(name), outline.answers)
            cell.add("held" if is_set_apart else access, job.tool.id)
            anywhere.add(access, job.tool.id)
        result.tools[anywhere.best] += 1
        result.budgets |= outline.budgets
        if len(jobs) == 1:
            result.outcome = outline.outcome
            result.message = outline.message
            result.caps = outline.caps
        else:
            for name, cap in outline.caps.items():
                if cap not in result.caps.setdefault(name, []) and len(result.caps[name]) < 4:
                    result.caps[name].append(cap)
    return result
