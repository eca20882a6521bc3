"""Sentences about what jobs used, and about what a tool should ask for."""

from collections import Counter
from collections.abc import Iterator

from traces.documents.job import Used, tool_name
from traces.sizing.documents import AFTER_A_KILL, FEWEST_JOBS, HEADROOM, Checked, Formula, Suggestion, ToolSizing
from traces.sizing.used_change import UsedChange
from traces.text.marks import code
from traces.text.wording import at, count, listed, number, quoted

MOST_TOOLS = 6
NO_USAGE = (
    "No job says what it used. Galaxy's database has that where the `cgroup` job metrics are on. In a table, head the "
    "peak `peak_gb` or `peak_bytes`: a plain `mem` is as often what was granted, and is not read."
)
_WITHHELD = {
    "doubtful": "Most of its peaks merely equal their limit or repeat across tools, so they do not say what it needs.",
    "dynamic": "It is a dynamic tool, which has no lasting id to write a rule for.",
    "fits": "What it asks for fits what it uses.",
    "overridden": "A cap, role, user or destination sets its memory, so a rule on the tool would have no effect.",
    "sizes_unknown": "Its memory depends on the input's size, which is not known for its jobs.",
    "guessed_id": (
        "Its jobs came with a short name, and nothing spells out its whole id, so no key can be written for it. "
        "Give the whole id, or have tool ids taken as typed."
    ),
    "too_few": f"It has fewer than {FEWEST_JOBS} jobs with a peak of their own, which is too few to go by.",
    "undecided": "TPV gives none of its jobs memory or cores on this config, so nothing can be checked.",
    "version": "A suggestion needs a release of TPV 3.1, 3.2 or 3.3.0.",
}


def gb(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else number(float(f"{amount:.3g}"))


def _by_tool(counts: Counter[str]) -> str:
    return listed((f"{code(tool_name(tool))} ({jobs:,})" for tool, jobs in counts.most_common()), MOST_TOOLS)


def of_review(change: UsedChange) -> Iterator[str]:
    for tool, jobs in change.too_small.most_common(MOST_TOOLS):
        measured = count(change.measured[tool], "measured job")
        yield f"{jobs:,} of {measured} of {code(tool_name(tool))} used more memory than they would now get."
    if rest := change.too_small.most_common()[MOST_TOOLS:]:
        yield f"So did {count(sum(jobs for _, jobs in rest), 'job')} of {count(len(rest), 'other tool')}."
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
    if used.runtime_s is not None:
        is_short = used.runtime_s < 120
        said.append(
            f"It ran for {used.runtime_s:.0f} s." if is_short else f"It ran for {used.runtime_s / 60:,.0f} min."
        )
    if used.out_of_memory and with_ending:
        said.append("It ran out of memory.")
    return " ".join(said)


def requested(tool: ToolSizing) -> str:
    return "–".join(dict.fromkeys(map(gb, tool.mem_gb))) if tool.mem_gb else "none"


def withheld(tool: ToolSizing) -> str:
    return str(tool.obstacle or "") if tool.withheld == "not_writable" else _WITHHELD.get(tool.withheld or "", "")


def withheld_briefly(tool: ToolSizing) -> str:
    words = {"fits": "fits", "too_few": "too few jobs", "doubtful": "peaks in doubt", "sizes_unknown": "sizes unknown"}
    return words.get(tool.withheld or "", "none")


def doubts(tool: ToolSizing) -> Iterator[str]:
    if tool.killed:
        yield f"{count(tool.killed, 'job')} died for lack of memory. Such a peak is only a lower bound."
    if tool.failed:
        yield f"{count(tool.failed, 'job')} failed otherwise, perhaps before reaching the peak."
    if tool.strays:
        yield f"For {count(tool.strays, 'job')}, the peak is far above both its grant and all others, and is unused."
    if tool.at_limit:
        yield f"For {count(tool.at_limit, 'job')}, the peak merely equals the limit, and may be page cache."
    if tool.shared:
        yield f"For {count(tool.shared, 'job')}, the peak repeats across tools like a shared cgroup's, and is unused."


def risks(suggestion: Suggestion) -> Iterator[str]:
    if suggestion.checked.broken:
        yield f"{count(suggestion.checked.broken, 'job')} would no longer run."
    for lost in suggestion.overrides:
        if lost.rule:
            yield f"It overrides the rule {code(lost.rule)}{at(lost)}, which no measured job reached."
        else:
            yield f"Today's memory{at(lost)} also goes by {quoted(lost.names)}, and the suggestion does not."


def of_suggestion(tool: ToolSizing) -> Iterator[str]:
    if not (suggestion := tool.suggestion):
        return
    killed = f", and guesses {AFTER_A_KILL - 1:.0%} more for a killed one" if tool.killed else ""
    yield f"The formula holds each of {count(suggestion.fitted_to, 'job')} with {HEADROOM - 1:.0%} headroom{killed}."
    yield _sizes(suggestion.formula)
    yield _on_later_jobs(suggestion)
    if not tool.withheld:
        yield from _by_tpv(suggestion.checked)


def _sizes(formula: Formula) -> str:
    if formula.most_gb is None:
        return "Input sizes are not known, so it is a constant for all."
    seen = f"from {formula.least_gb:g} to {formula.most_gb:g}" if formula.least_gb else f"up to {formula.most_gb:g}"
    others = "Others keep today's memory"
    if formula.stays_level:
        until = f", up to {formula.level_to_gb:g} GB" if formula.level_to_gb else ""
        others = f"Today's config gives larger ones less, so they get what the largest gets{until}"
    return f"Only inputs {seen} GB were seen. {others}."


def _on_later_jobs(suggestion: Suggestion) -> str:
    if not suggestion.later:
        return "It could not be judged on later jobs: those of the last quarter all lie outside the earlier sizes."
    later = count(suggestion.later, "later job")
    return f"Fitted to the earlier three quarters alone, it would have held {suggestion.later_held:,} of {later}."


def _by_tpv(checked: Checked) -> Iterator[str]:
    before, after = (gb(total / max(checked.jobs, 1)) for total in (checked.before_gb, checked.after_gb))
    yield f"TPV has mapped {count(checked.jobs, 'job')} with it: on average {before} → {after} GB."
    if checked.unknown:
        yield f"{count(checked.unknown, 'job')} would wait, or cannot be decided."
    if others := checked.jobs - checked.as_suggested - checked.broken - checked.unknown:
        yield f"For {count(others, 'job')}, a cap, role, user or destination has the last word."
    if checked.too_small:
        yield f"{count(checked.too_small, 'job')} would still get less than the recorded peak."
    moves = listed((f"{code(move)} ({jobs:,})" for move, jobs in checked.moves.most_common()), 4)
    examples = f" For example {listed(checked.moved_ids[:5])}." if checked.moved_ids else ""
    yield f"Jobs that change destination: {moves}.{examples}" if moves else "No job changes destination."
