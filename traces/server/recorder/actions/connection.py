"""Whether a site's records arrive."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Max, Sum
from django.utils import timezone

from traces.explain import record_wording
from traces.server.models import Recorder, Site
from traces.server.recorder.actions.recorder_tokens import REVOKED

QUIET_AFTER = timedelta(hours=6)
REFUSAL_TOLD_FOR = timedelta(days=1)
RETRIED_WITHIN = timedelta(minutes=3)  # a handler with a revoked token tries again every minute
DROPS_TOLD_FOR = timedelta(days=7)
_TROUBLES = {
    "is_quiet": "The recorder has gone silent",
    "is_refusing": "The recorder sends what cannot be stored",
    "is_dropping": "The recorder has had to drop records",
}


def status(site: Site) -> dict[str, Any]:
    now = timezone.now()
    recorder = Recorder.objects.filter(site=site).first() or Recorder()
    heard_at = recorder.heard_at or now
    dropped = site.dropped_records.filter(at__gte=now - DROPS_TOLD_FOR).aggregate(count=Sum("count"), at=Max("at"))
    return {
        "heard_at": heard_at,
        "silence": record_wording.duration(now - heard_at),
        "dropped": dropped,
        "is_quiet": now - heard_at > QUIET_AFTER and not site.made_up,
        "is_refusing": _is_refusing(recorder, now),
        "is_dropping": bool(dropped["count"]),
    }


def _is_refusing(recorder: Recorder, now: datetime) -> bool:
    if not recorder.refused_at:
        return False
    has_sent_since = recorder.heard_at and recorder.heard_at > recorder.refused_at
    has_new_token = recorder.refused_why == REVOKED and has_sent_since
    return now - recorder.refused_at < (RETRIED_WITHIN if has_new_token else REFUSAL_TOLD_FOR)


def troubles(site: Site) -> list[str]:
    found = status(site)
    return [words for name, words in _TROUBLES.items() if found[name]]
