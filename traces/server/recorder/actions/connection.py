"""Whether a site's records arrive."""

from datetime import timedelta
from typing import Any

from django.db.models import Max, Sum
from django.utils import timezone

from traces.explain import record_wording
from traces.server.models import Recorder, Site

QUIET_AFTER = timedelta(hours=6)
REFUSAL_TOLD_FOR = timedelta(days=1)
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
        "is_refusing": bool(recorder.refused_at and now - recorder.refused_at < REFUSAL_TOLD_FOR),
        "is_dropping": bool(dropped["count"]),
    }


def troubles(site: Site) -> list[str]:
    found = status(site)
    return [words for name, words in _TROUBLES.items() if found[name]]
