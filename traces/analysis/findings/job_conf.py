"""What Galaxy cannot route with."""

from traces.documents.base import Problem
from traces.documents.findings import Finding
from traces.documents.job_conf import Fault
from traces.documents.routing import Routing
from traces.wording import route_wording


def check(routing: Routing | None) -> list[Finding]:
    return [finding_of(fault) for fault in routing.job_conf.faults] if routing else []


def finding_of(fault: Fault) -> Finding:
    message, fix = route_wording.fault_sentences(fault)
    return Finding(
        code=f"job-conf-{fault.kind}",
        severity="note" if fault.kind in ("decided-on-server", "undefined-variable") else "warning",
        subject=f"{fault.subject} {fault.environment or fault.detail}",
        message=message,
        fix=fix,
        **dict(fault.location),
    )


def not_loaded(routing: Routing, dispatcher: str, problems: list[Problem]) -> Finding:
    return Finding(
        code="job-conf-dispatcher-not-loaded",
        subject=dispatcher,
        message=f"The files of the TPV dispatcher `{dispatcher}` could not be loaded, so its jobs are undecided. "
        + " ".join(map(str, problems[:3])),
        fix="Add or mend its files.",
        **dict(routing.job_conf.environments[dispatcher].location),
    )
