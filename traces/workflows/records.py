"""Replays what the recorder kept, on the config that Galaxy had loaded."""

from collections.abc import Sequence
from typing import TypeVar

from traces.analysis.jobs import exactness
from traces.documents.decision import Decision, Question
from traces.documents.installed import SiteFacts
from traces.documents.records import Checked, LoadedConfig, Production, Record
from traces.documents.tape import Answer, TapeUse
from traces.documents.trace import Trace
from traces.engine.client import Engine
from traces.sources.config import recorded
from traces.workflows import explaining, importing

A = TypeVar("A", bound=Decision)
# These work out a job's resources once more than the TPV that replays them.
_EVALUATE_TWICE = ("3.0.", "3.1.")


def assemble(config: LoadedConfig) -> importing.Imported:
    return importing.assemble(*recorded.as_uploads(config))


def _replayed(engine: Engine, shape: type[A], records: Sequence[Record], tpv_version: str) -> list[tuple[A, TapeUse]]:
    questions = [Question(job=record.as_job(), tape=record.tape) for record in records]
    replayed = []
    for record, decision in zip(records, list(engine.replay(shape, questions)), strict=True):
        use = decision.tape_use or TapeUse(unanswered=0, unused=len(record.blocks), live=[])  # the engine was lost
        decision.tape_use = None
        if tpv_version.startswith(_EVALUATE_TWICE):
            use.unused -= use.repeats
        decision.exact = not (use.unanswered or use.unused or exactness.differing(record.decided, decision))
        if not decision.exact:
            use.live = []  # what they were given here is not what they were given in Galaxy
        replayed.append((decision, use))
    return replayed


def decisions(engine: Engine, records: Sequence[Record], tpv_version: str) -> list[Decision]:
    return [decision for decision, _ in _replayed(engine, Decision, records, tpv_version)]


def check(engine: Engine, records: Sequence[Record], tpv_version: str) -> list[Checked]:
    """Only a trace has the rule and line that stopped a job, and most jobs are not stopped."""
    scheduled = [record for record in records if record.decided.outcome == "scheduled"]
    stopped = [record for record in records if record.decided.outcome != "scheduled"]
    checked = {}
    for record, (decision, use) in zip(scheduled, _replayed(engine, Decision, scheduled, tpv_version), strict=True):
        checked[record.id] = Checked(exact=decision.exact, live=use.live)
    for record, (trace, use) in zip(stopped, _replayed(engine, Trace, stopped, tpv_version), strict=True):
        checked[record.id] = Checked(exact=trace.exact, live=use.live)
        if trace.exact:
            checked[record.id].cause = exactness.cause_in(trace)
    return [checked[record.id] for record in records]


def explain(
    engine: Engine,
    record: Record,
    tpv_version: str,
    earlier: Sequence[Answer] = (),
    dispatcher: str | None = None,
    site: SiteFacts | None = None,
) -> Trace:
    """`tpv_version` is Galaxy's, and `earlier` are the answers of the job's earlier attempts.

    `dispatcher` is the one that took the job, if that is not the site's main one.
    """
    ((trace, use),) = _replayed(engine, Trace, [record], tpv_version)
    trace.job = record.as_job([*earlier, *use.live], dispatcher)
    trace.production = Production(
        time=record.time,
        attempt=record.attempt,
        handler=record.handler,
        tpv_version=tpv_version,
        decided=record.decided,
    )
    if trace.exact:
        explaining.add_to_recorded(engine, trace, site or SiteFacts())
    else:
        trace.production.differing = exactness.differing(record.decided, trace)
        trace.production.unanswered = use.unanswered
        trace.production.unused = use.unused
        trace.production.blocks = record.blocks
    return trace
