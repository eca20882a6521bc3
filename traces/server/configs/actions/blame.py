"""For each value of a revision, the commit that last changed it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import Count, Max, Q

from traces.config import values
from traces.server.configs.actions import contents
from traces.server.models import Commit, Revision


@dataclass(frozen=True)
class Blamed:
    commit: Commit
    is_oldest_known: bool = False  # so the value may be older still
    passed_over: int = 0  # commits just before it that do not load, one of which may have made the change


Blame = dict[tuple[str, int | None], list[tuple[Any, Blamed]]]


@contents.kept_on_the_row
def of(revision: Revision) -> Blame:
    """Return the blame by file and line. A draft has that of the commit that it grew from, but for its own edits."""
    site = revision.site
    start = site.commits.filter(Q(revision=revision) | Q(revision=revision.base_id or 0)).only("site", "number").first()
    if not start:
        return {}
    earlier = site.commits.filter(number__lte=start.number, is_off_branch=False)
    state = earlier.aggregate(Max("pk"), Count("pk"), Count("revision__number"), ended=Max("revision__run__touched_at"))
    return _blame(revision, start.number, *state.values())


@lru_cache(maxsize=8)
def _blame(revision: Revision, start: int, *state: object) -> Blame:
    remote = contents.remote_names(revision)
    written = list(values.of(contents.whole_config(revision), remote))
    blamed = _last_changes(revision, start, {values.number(value) for value in written})
    found: Blame = defaultdict(list)
    for value in written:
        answer = blamed.get(values.number(value))
        if answer and not (value.file in remote and answer.is_oldest_known):  # which had today's copy too
            found[value.file, value.line].append((value.written, answer))
    return dict(found)


def _last_changes(revision: Revision, start: int, unchanged: set[int]) -> dict[int, Blamed]:
    found: dict[int, Blamed] = {}
    newer: Commit | None = None
    passed_over = 0
    line = revision.site.commits.filter(Q(number=start) | Q(number__lt=start, is_off_branch=False))
    for commit in line.select_related("revision__run").iterator(chunk_size=50):
        if commit.is_loading:
            break
        if not commit.has_loaded:
            passed_over += 1
            continue
        changed = unchanged.difference(values.unpacked(bytes(commit.values)))
        unchanged -= changed
        if newer:
            found |= dict.fromkeys(changed, Blamed(newer, passed_over=passed_over))
        commit.values = b""  # the row stays in the cache
        newer = commit
        passed_over = 0
    return found | (dict.fromkeys(unchanged, Blamed(newer, is_oldest_known=True)) if newer else {})
