"""What Galaxy cannot route with."""

from traces.documents.base import Problem
from traces.documents.findings import Finding
from traces.documents.job_conf import Fault
from traces.documents.phrases.entries import DispatcherNotLoaded, JobConfFault
from traces.documents.routing import Routing


def check(routing: Routing | None) -> list[Finding]:
    return [finding_of(fault) for fault in routing.job_conf.faults] if routing else []


def finding_of(fault: Fault) -> Finding:
    return Finding.of(
        JobConfFault(fault=fault),
        fault,
        code=f"job-conf-{fault.kind}",
        severity="note" if fault.kind in ("decided-on-server", "undefined-variable") else "warning",
        subject=f"{fault.subject} {fault.environment or fault.detail}",
    )


def not_loaded(routing: Routing, dispatcher: str, problems: list[Problem]) -> Finding:
    return Finding.of(
        DispatcherNotLoaded(dispatcher=dispatcher, problems=problems[:3]),
        routing.job_conf.environments[dispatcher],
        code="job-conf-dispatcher-not-loaded",
        subject=dispatcher,
    )
