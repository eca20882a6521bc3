from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils import timezone

from traces.engine.spawning import sandboxed
from traces.server.models import Run, Worker
from traces.server.runs import broker, disk, runs


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - runs.STALE)


def sandbox_is_off() -> bool:
    return not sandboxed() or live_workers().filter(sandboxed=False).exists()


def report() -> dict[str, str]:
    return {**_from_database(), "broker": broker.state(), "disk": disk.state()}


def _from_database() -> dict[str, str]:
    try:
        workers = list(live_workers())
    except DatabaseError:
        return {"database": "failing", "workers": "unknown", "sandbox": "unknown"}
    missing = sorted(set(Run.Queue.values) - {worker.queue for worker in workers})
    return {
        "database": "ok",
        "workers": f"none for {' or '.join(missing)}" if missing else "ok",
        "sandbox": _sandbox(workers) if workers else "unknown",
    }


def _sandbox(workers: list[Worker]) -> str:
    if any(worker.sandbox_fault for worker in workers):
        return "failing"
    return "ok" if all(worker.sandboxed for worker in workers) else "off"
