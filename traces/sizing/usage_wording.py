"""Sentences about what jobs used."""

from collections import Counter
from collections.abc import Iterator

from traces.documents.job import Used, tool_name
from traces.sizing import peaks
from traces.sizing.changes import UsedChange
from traces.text.marks import code
from traces.text.wording import count, listed, number

MOST_TOOLS = 6
NO_USAGE = (
    "No job says what it used. Galaxy's database has that where the `cgroup` job metrics are on. In a table, head the "
    "peak `peak_gb` or `peak_bytes`: a plain `mem` is as often what was granted, and is not read."
)


def gb(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else number(float(f"{amount:.3g}"))


def _by_tool(counts: Counter[str]) -> str:
    return listed((f"{code(tool_name(tool))} ({jobs:,})" for tool, jobs in counts.most_common()), MOST_TOOLS)


def of_review(change: UsedChange) -> Iterator[str]:
    for tool, jobs in change.too_small.most_common(MOST_TOOLS):
        measured = count(change.measured[tool], "measured job")
        yield f"{jobs:,} of {measured} of {code(tool_name(tool))} had enough memory before, and would now lack it."
    if rest := change.too_small.most_common()[MOST_TOOLS:]:
        yield f"So would {count(sum(jobs for _, jobs in rest), 'job')} of {count(len(rest), 'other tool')}."
    if change.at_limit:
        yield f"The peak of {change.at_limit:,} of them merely equals its limit, and may be page cache."
    if change.shared:
        yield f"The peak of {change.shared:,} of them repeats across tools, and is likely that of a shared cgroup."
    if change.resized and not change.too_small:
        yield f"Of {count(change.resized.total(), 'measured job')} whose memory changes, none would newly lack it."
    if change.shrunk_unmeasured and change.measured:
        yield f"{count(change.shrunk_unmeasured, 'job')} without a recorded peak would get less memory."
    if change.killed_get_less:
        yield f"{count(change.killed_get_less, 'job')} that died for lack of memory would get even less."
    if killed := change.killed_get_more:
        died = count(killed.total(), "job")
        yield f"{died} that died for lack of memory would get more: {_by_tool(killed)}. Nothing tells if it is enough."
    if change.timed:
        amounts = [_from_to(change.gb_hours, "GB-hours"), _from_to(change.core_hours, "core-hours")]
        timed = count(change.timed, "changed job")
        yield f"Requests of the {timed} with a runtime: {listed(amounts)}, if each ran as long as it did."


def _from_to(sides: tuple[float, float], unit: str) -> str:
    before, after = map(gb, sides)
    if before == after:
        return f"{before} {unit} as before"
    share = f" ({sides[1] / sides[0] - 1:+.0%})" if sides[0] else ""
    return f"{before} → {after} {unit}{share}"


def of_job(used: Used, with_ending: bool = True) -> str:
    parts = []
    if used.mem_gb is not None:
        granted = f" of the {gb(used.granted_mem_gb)} granted" if used.granted_mem_gb else ""
        parts.append(f"{'at least ' if used.out_of_memory else ''}{gb(used.mem_gb)} GB at its peak{granted}")
    if used.cpu_s is not None and used.runtime_s:
        parts.append(f"{number(round(used.cpu_s / used.runtime_s, 1))} cores on average")
    said = [f"It used {listed(parts)}."] if parts else []
    if peaks.kind_of(used) == "above_grant":
        said.append("A peak so far above the grant may be page cache, or that of a cgroup which jobs share.")
    if used.runtime_s is not None:
        runtime = f"{used.runtime_s:.0f} s" if used.runtime_s < 120 else f"{used.runtime_s / 60:,.0f} min"
        said.append(f"It ran for {runtime}.")
    if used.out_of_memory and with_ending:
        said.append("It ran out of memory.")
    return " ".join(said)
