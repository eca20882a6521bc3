"""Why a destination does not take a job."""

from traces.documents.trace import DestinationVerdict, Reason
from traces.text.wording import amount, at, capitalized, owner


def reason(reason: Reason) -> str:
    if reason.kind == "limit":
        return _limit(reason)
    tag = f"`{reason.tag}`{at(reason.at)}"
    if reason.by == "destination":
        if reason.kind == "missing_tag":
            return f"It requires {tag}, which this job does not carry."
        default = " by TPV's secure default" if reason.at and reason.at.how == "builtin" else ""
        return f"It rejects {tag}{default}, which this job has{at(reason.against)}."
    demander = capitalized(owner(reason.at)) if reason.at else "The job"
    if reason.kind == "missing_tag":
        return f"{demander} requires {tag}, which this destination does not offer."
    return f"{demander} rejects {tag}, which this destination has{at(reason.against)}."


def briefly(reason: Reason) -> tuple[str, str | None, str]:
    """Return a few words about the destination, and the tag that follows them with its category."""
    if reason.kind == "limit":
        side, _, resource = (reason.field or "").split("_")
        return f"takes {'at most' if side == 'max' else 'at least'} {amount(resource, reason.limit)}", None, ""
    is_missing = reason.kind == "missing_tag"
    verbs = ("requires", "rejects") if reason.by == "destination" else ("lacks", "has")
    return (verbs[0], reason.tag, "require") if is_missing else (verbs[1], reason.tag, "reject")


def shared_reasons(verdict: DestinationVerdict) -> list[str]:
    """Word the reasons without amounts and lines, so that they read the same for every destination."""
    return list(dict.fromkeys(map(_shared_reason, verdict.reasons))) or ["The text gives no reason that we can read"]


def _shared_reason(reason: Reason) -> str:
    if reason.kind == "limit":
        side, _, resource = (reason.field or "").split("_")
        beyond = "above the maximum" if side == "max" else "below the minimum"
        return f"{amount(resource, reason.requested)} is {beyond}"
    if reason.by == "destination" and reason.kind == "missing_tag":
        return f"The job lacks `{reason.tag}`, which is required"
    if reason.by == "destination":
        return f"The job has `{reason.tag}`, which is rejected"
    return f"The job {'requires' if reason.kind == 'missing_tag' else 'rejects'} `{reason.tag}`"


def _limit(reason: Reason) -> str:
    side, _, resource = (reason.field or "").split("_")
    miss = abs((reason.requested or 0) - (reason.limit or 0))
    bound, off = ("at most", "over") if side == "max" else ("at least", "under")
    return (
        f"The job needs {amount(resource, reason.requested)}{at(reason.against)}; this destination takes {bound} "
        f"{amount(resource, reason.limit)}{at(reason.at)}, so the job is {amount(resource, miss)} {off}."
    )
