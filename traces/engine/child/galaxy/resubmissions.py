"""What Galaxy does around TPV: it maps a resubmitted job anew, and drops a user's resource request that fails."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from traces.documents.decision import FAILURES
from traces.documents.job import Job
from traces.documents.trace import EarlierAttempt
from traces.engine.child.galaxy.world import resource_request


@dataclass(frozen=True)
class Call:
    """The circumstances of one call to TPV."""

    earlier: tuple[EarlierAttempt, ...] = ()
    earlier_params: dict[str, Any] | None = None
    leaves_to: tuple[str, ...] = ()  # environments to which this attempt is resubmitted, and TPV cannot follow
    dropped_request: str | None = None  # what TPV said to the user's resource request


class Mapped(Protocol):
    outcome: Any
    message: str | None
    timed_out: bool

    def decision(self) -> dict[str, Any]: ...


M = TypeVar("M", bound=Mapped)


def last_call(job: Job, run: Callable[[Call], Mapped], own_targets: list[str] | None) -> Call:
    """Map the earlier attempts, up to one that ends the job or after which Galaxy would not ask TPV again.

    `own_targets` are the job_conf's names for this dispatcher. Without a job_conf, any name is taken for it.
    """
    call = Call()
    for _ in range(1, job.attempt):
        decision = with_second_try(job, call, run).decision()
        targets = [handler["environment"] for handler in decision.get("resubmit", []) if handler.get("environment")]
        if not targets:
            break
        if own_targets is not None and (foreign := [str(name) for name in targets if name not in own_targets]):
            return replace(call, leaves_to=tuple(foreign))
        resources = {name: decision[name] for name in ("destination", "cores", "mem", "gpus")}
        attempt = EarlierAttempt(**resources, resubmitted_to=list(dict.fromkeys(map(str, targets))))
        attempt.return_is_assumed = own_targets is None
        call = Call((*call.earlier, attempt), decision["params"])
    return call


def with_second_try(job: Job, call: Call, run: Callable[[Call], M]) -> M:
    first = run(call)
    if first.outcome not in FAILURES or first.timed_out or not resource_request(job):
        return first
    said = "" if first.message is None else first.message
    second = run(replace(call, dropped_request=said))
    return second if second.outcome in ("scheduled", "undecided") else first
