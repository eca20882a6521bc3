"""Holds a suggestion against the tool's whole routing table, and says within which memory it would strand no job."""

import math
from collections.abc import Iterator, Sequence

from traces.documents.answers import Answer, Tree
from traces.documents.base import Number
from traces.documents.config import Config
from traces.documents.decision import FAILURES
from traces.engine.regions import Region
from traces.sizing import lines
from traces.sizing.documents import Band, Limit, band_at, mem_at
from traces.table import cases, words
from traces.table.amounts import at_size

Range = tuple[Number | None, Number | None]


def _can_fail(answer: Answer) -> bool:
    """Return whether the job fails, or a draw can send it to a destination that refuses it."""
    grants = (grant for grant in answer.gets if grant.is_possible and not grant.passes_on)
    return answer.outcome in FAILURES or any(grant.outcome in FAILURES for grant in grants)


def limits(config: Config, line: Sequence[Band], old: Tree, new: Tree, test_accounts: Sequence[str]) -> Iterator[Limit]:
    """Yield a limit for each case that runs on the old tree, and has nowhere to run on the new one."""
    paths: list[tuple[Region, Range | None]] = []
    for region, before, after in cases.pairs(old, new):
        if before and after and before.outcome == "scheduled" and not _can_fail(before):
            is_stranded = _can_fail(after) and not words.is_of_accounts(region, test_accounts)
            paths.append((region, _safe_range(config, line, region, before, after) if is_stranded else None))
    for (least, most), case, _ in cases.merged(paths) if any(label for _, label in paths) else ():
        # The next fit may have other edges, so the limit holds for all sizes that get the same today.
        same = band_at(line, case.from_gb)
        sizes = same if same and not isinstance(same.mem, str) and (case.to_gb or math.inf) <= same.end else case
        yield Limit(
            from_gb=sizes.from_gb,
            to_gb=sizes.to_gb,
            when=case.when,
            is_of_accounts=bool(case.accounts),
            least_gb=least,
            most_gb=most,
        )


def taken_from(line: Sequence[Band], new_line: Sequence[Band], old: Tree, new: Tree) -> list[str]:
    """Return the cases in which a user or role would lose its extra memory, since any rule beats an entry's `mem`."""
    paths = []
    for region, *answers in cases.pairs(old, new):
        size = _size_in(region)
        before, after = (at_size(answer and answer.asks.get("mem"), size) or 0 for answer in answers)
        is_named = any(not region[subject].is_usual for subject in region.keys() & {"email", "roles"})
        loses = is_named and after == mem_at(new_line, size) and before > max(after, mem_at(line, size) or 0)
        paths.append((region, loses or None))
    return [case.when for _, case, _ in cases.merged(paths)] if any(label for _, label in paths) else []


def ceilings(config: Config, line: Sequence[Band], today: Tree, test_accounts: Sequence[str]) -> list[Limit]:
    """Return the limits that today's table shows by itself, which spares a fit that would only find them.

    It shows none if some job asks for another amount than an ordinary one, if a cap may hold one down, or if more
    memory may open another destination.
    """
    for definition in config.definitions:
        if ("min_accepted_mem" if definition.kind == "destinations" else "max_mem") in definition.fields:
            return []
    for region, answer in cases.leaves(today, {}):
        size = _size_in(region)
        if answer.outcome == "scheduled" and at_size(answer.asks.get("mem"), size) != mem_at(line, size):
            return []
    too_much = Answer(outcome="unplaced", asks={"mem": 1e9})
    return [limit for limit in limits(config, line, today, too_much, test_accounts) if limit.most_gb]


def _safe_range(config: Config, line: Sequence[Band], region: Region, before: Answer, after: Answer) -> Range:
    """Return what today's destinations accept.

    If that is not why the job is stranded, go no further than today, or set no range if its cores may be to blame.
    """
    size = _size_in(region)
    old, new = (at_size(answer.asks.get("mem"), size) or 0 for answer in (before, after))
    ordinary = mem_at(line, size) or old
    entries = (config.by_key.get(("destinations", name)) for name in before.candidates)
    places = [config.values(entry) for entry in entries if entry]
    least = min((place.get("min_accepted_mem") or 0 for place in places), default=0)
    most = max((place.get("max_accepted_mem") or math.inf for place in places), default=math.inf)
    if least <= new <= most and before.asks.get("cores") != after.asks.get("cores"):
        return None, None
    if new > old:
        # A rerun asks for a multiple of what an ordinary job does.
        return None, round(most * min(ordinary / old, 1) if new > most and old else ordinary, 6)
    return round(least if new < least else ordinary, 6) if new < old else None, None


def _size_in(region: Region) -> float:
    sizes = lines.sizes_of(region)
    return (sizes.from_gb + sizes.end) / 2 if sizes.to_gb else sizes.from_gb


def tightest(limits: Sequence[Limit]) -> list[Limit]:
    """Leave out each limit that another one implies."""
    kept: list[Limit] = []
    for limit in sorted(limits, key=lambda limit: (limit.most_gb or math.inf, -(limit.least_gb or 0))):
        wider = (other for other in kept if other.from_gb <= limit.from_gb and limit.end <= other.end)
        if not any(limit.allows(other.least_gb or 0) and limit.allows(other.most_gb or math.inf) for other in wider):
            kept.append(limit)
    return kept


def caps(suggested: Sequence[Band], line: Sequence[Band]) -> Iterator[Limit]:
    """Yield a limit wherever an ordinary job does not get what was written, as `line` shows."""
    for given in line:
        for band in filter(given.meets, suggested):
            # A formula equals a cap where it reaches it, so both ends are compared.
            for size in sorted({max(band.from_gb, given.from_gb), min(band.end, given.end)} - {math.inf}):
                wanted = at_size(band.mem, size) or 0
                if isinstance(given.mem, int | float) and not math.isclose(given.mem, wanted, rel_tol=0.01):
                    bound = {"most_gb" if given.mem < wanted else "least_gb": round(given.mem, 6)}
                    yield Limit.model_validate({"from_gb": given.from_gb, "to_gb": given.to_gb} | bound)
