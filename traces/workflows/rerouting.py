"""Proposes other destinations for the jobs that are stranded when some go offline."""

from collections.abc import Collection, Sequence

from traces.config.tool_index import tool_spelt_out
from traces.documents.base import Document
from traces.documents.decision import Edit, Question
from traces.documents.findings import Repair
from traces.documents.job import Job
from traces.documents.sentences import Worded
from traces.documents.trace import DestinationVerdict, Trace
from traces.engine.client import Engine
from traces.explain.suggestions import EditEntry
from traces.table.tools import name_of

MOST_STEPS = 12
MOST_TRACES = 100


class Step(Document):
    destination: str
    text: Worded
    edits: list[Edit]
    tools: list[str]  # of the stranded jobs that TPV then placed

    @property
    def is_a_cap(self) -> bool:
        return any(edit.field.startswith("max_") for edit in self.edits)


class Reroute(Document):
    steps: list[Step]
    stranded: list[str]  # the tools with a job that is still without a place after them

    @property
    def repair(self) -> Repair:
        edits = {(edit.kind, edit.key, edit.field): edit for step in self.steps for edit in step.edits}
        return Repair(edits=list(edits.values()))


def propose(engine: Engine, stranded: Sequence[Job], offline: Collection[str], skip_rules: Sequence[str]) -> Reroute:
    """`engine` has the destinations offline. Each step is kept only if TPV places a stranded job with it."""
    reroute = Reroute(steps=[], stranded=[])
    left = list(stranded)
    given_up = []
    of_jobs = (definition for definition in engine.config.definitions if definition.kind != "destinations")
    rejected = {
        name for definition in of_jobs for name, written in definition.fields.items() if written.value == "reject"
    }

    def split(jobs: list[Job], edits: list[Edit]) -> tuple[list[Job], list[Job]]:
        """Return the jobs that TPV places with these edits, and the others."""
        placed: list[Job] = []
        others: list[Job] = []
        decisions = engine.decide([Question(job=job, edits=edits) for job in jobs], skip_rules)
        for job, decision in zip(jobs, decisions, strict=True):
            (placed if decision.outcome == "scheduled" else others).append(job)
        return placed, others

    for _ in range(MOST_TRACES):
        if not left or len(reroute.steps) == MOST_STEPS:
            break
        so_far = reroute.repair.edits
        options = _options(engine.trace(Question(job=left[0], edits=so_far), skip_rules), offline)
        # A destination that offers a tag loses the jobs that reject it.
        harmless = ((name, edits) for name, edits in options if rejected.isdisjoint(edit.field for edit in edits))
        working = ((name, edits) for name, edits in harmless if split(left[:1], so_far + edits)[0])
        if not (option := next(working, None)):
            given_up.append(left.pop(0))
            continue
        destination, edits = option
        placed, left = split(left, so_far + edits)
        reroute.steps.append(
            Step(destination=destination, text=EditEntry(edits=edits), edits=edits, tools=_tools(placed))
        )
    reroute.stranded = _tools(given_up + left)
    return reroute


def _tools(jobs: list[Job]) -> list[str]:
    return sorted({name_of(job.tool) for job in jobs})


def _options(trace: Trace, offline: Collection[str]) -> list[tuple[str, list[Edit]]]:
    """Put first what leaves the job its size, and then the destination that is most like an offline one."""
    lost = {tag for verdict in trace.destinations if verdict.id in offline for tag in verdict.tags.categories.items()}

    def distance(option: tuple[DestinationVerdict, list[Edit]]) -> tuple[object, ...]:
        verdict, edits = option
        resized = [abs(1 - (reason.limit or 0) / (reason.requested or 1)) for reason in verdict.reasons if reason.field]
        return sum(resized), len(edits), len(lost.symmetric_difference(verdict.tags.categories.items()))

    options = [(verdict, edits) for verdict in trace.destinations if (edits := _admitting(trace, verdict))]
    return [(verdict.id, edits) for verdict, edits in sorted(options, key=distance)]


def _admitting(trace: Trace, verdict: DestinationVerdict) -> list[Edit]:
    """Return the edits with which the destination would take the job, if there are any that an admin might make.

    It may offer a tag that the job requires, and the tool may keep to its limits. What it requires, rejects or can hold
    is not questioned, and nor is an account's wish for one destination. A job with GPUs is let in by a tag only where a
    limit shows that there are some.
    """
    gpus = trace.requested.get("gpus")
    has_room = not (gpus and gpus.value) or verdict.limits.get("max_accepted_gpus")
    keys = (entry.key for entry in trace.entries if entry.kind == "tools" and entry.how == "key")
    tools = list(filter(tool_spelt_out, keys))  # a cap on a pattern would hold for other tools too
    edits = []
    for reason in verdict.reasons:
        if reason.is_required_by_job and has_room and not (reason.at and reason.at.kind == "users"):
            edits.append(Edit(kind="destinations", key=verdict.id, field=f"tags.{reason.tag}", value="accept"))
        elif reason.field and tools and not reason.field.endswith("gpus"):
            field = reason.field.replace("_accepted", "")
            edits.append(Edit(kind="tools", key=tools[-1], field=field, value=reason.limit))
        else:
            return []
    return edits
