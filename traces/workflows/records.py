"""Replays what the recorder kept, on the config that Galaxy had loaded."""

from collections.abc import Sequence
from typing import TypeVar

from traces.documents.decision import Decision, Question
from traces.documents.installed import SiteFacts
from traces.documents.recording import Answer, RecordingUse
from traces.documents.records import Cause, Checked, LoadedConfig, Production, Record
from traces.documents.tpv import Tpv, is_before, pinned
from traces.documents.trace import Trace
from traces.engine import wheels
from traces.engine.client import Engine
from traces.replay import exactness
from traces.sources.config import recorded
from traces.workflows import explaining, importing

A = TypeVar("A", bound=Decision)
# Those before it work out a job's resources anew for each destination.
_EVALUATE_ONCE = "3.2.0"


def tpv_of(version: str) -> Tpv:
    """Return Galaxy's TPV, or else the bundled one, since records must be explained either way."""
    tpv = pinned(version, None)
    if tpv.instead_of or not wheels.can_obtain(tpv):
        return Tpv(instead_of=version)
    return tpv.but(source="recorded")


def replaying_tpv(version: str) -> Tpv:
    """Return the TPV for a replay, which answers each block from the record and so needs an adapter."""
    tpv = tpv_of(version)
    return tpv if tpv.has_adapter else Tpv(instead_of=version)


def assemble(config: LoadedConfig) -> importing.Imported:
    imported = importing.assemble(*recorded.as_uploads(config))
    imported.tpv = replaying_tpv(config.tpv_version)
    return imported


def _replayed(
    engine: Engine, shape: type[A], records: Sequence[Record], tpv_version: str
) -> list[tuple[A, RecordingUse]]:
    questions = [Question(job=record.as_job(), recording=record.recording) for record in records]
    replayed = []
    for record, decision in zip(records, list(engine.replay(shape, questions)), strict=True):
        engine_was_lost = RecordingUse(unanswered=0, unused=len(record.blocks), live=[])
        use = decision.recording_use or engine_was_lost
        decision.recording_use = None
        if is_before(tpv_version, _EVALUATE_ONCE) and not is_before(engine.tpv.version, _EVALUATE_ONCE):
            use.unused -= use.repeats
        decision.exact = not (use.unanswered or use.unused or exactness.differing(record.decided, decision))
        if not decision.exact:
            use.live = []  # what they were given here is not what they were given in Galaxy
        replayed.append((decision, use))
    return replayed


def decisions(engine: Engine, records: Sequence[Record], tpv_version: str) -> list[Decision]:
    return [decision for decision, _ in _replayed(engine, Decision, records, tpv_version)]


def check(engine: Engine, records: Sequence[Record], tpv_version: str) -> list[Checked]:
    """Replay the records. Only those of stopped jobs get a trace, which has the rule and line that stopped them."""
    checked = {}
    for shape in (Decision, Trace):
        some = [record for record in records if (record.decided.outcome == "scheduled") == (shape is Decision)]
        for record, (answer, use) in zip(some, _replayed(engine, shape, some, tpv_version), strict=True):
            cause = exactness.cause_in(answer, engine.config) if isinstance(answer, Trace) and answer.exact else Cause()
            checked[record.id] = Checked(exact=answer.exact, live=use.live, cause=cause)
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
    trace.tpv = None if engine.tpv.instead_of else engine.tpv  # the page names both versions then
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
