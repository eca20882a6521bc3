"""Whether a replay sends a job where production did, and if not, why that may be."""

from traces.analysis import wording
from traces.documents.config import Config
from traces.documents.decision import Decision
from traces.documents.metrics import Agreement
from traces.documents.trace import Trace


def agreement_with(recorded: str, decision: Decision) -> Agreement:
    if decision.outcome == "undecided":
        return "undecided"
    return (
        "same" if recorded == decision.destination else "candidate" if recorded in decision.candidates else "different"
    )


def likely_causes(recorded: str, trace: Trace, config: Config, deployed_then: bool) -> list[str]:
    """Why a replay may have come out otherwise than production did. Guesses, most likely first."""
    causes = []
    verdict = next((each for each in trace.destinations if each.id == recorded), None)
    if not deployed_then:
        causes.append("Another revision: none is marked as deployed at the job's time.")
    if ("destinations", recorded) not in config.by_key:
        causes.append(f"Another revision, or a resubmission: this one has no destination `{recorded}`.")
    if verdict and verdict.fits:
        if any(gap.kind in ("live", "database") for gap in trace.gaps):
            causes.append("Live load: the config asks a live system, which gave production an answer that we lack.")
        elif trace.chance:
            causes.append("Chance: the config picks among the candidates at random.")
    lacking = [
        f"`{gap.name}`" for gap in trace.gaps if gap.kind in ("parameter", "untyped", "queue", "attribute", "module")
    ]
    if not (verdict and verdict.fits and causes):
        if lacking or trace.job.unknown:
            causes.append(
                f"Facts that we lack: {wording.listed(filter(None, [*lacking, wording.unknown(trace.job.unknown)]))}."
            )
        causes.append("Roles, history tags and preferences are recorded as they were at import, not when the job ran.")
        causes.append(
            "A resubmission, which overwrites the destination in Galaxy's record, or a deploy that was not marked."
        )
    return causes
