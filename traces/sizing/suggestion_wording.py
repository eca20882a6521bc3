"""Sentences about what a tool should ask for."""

from collections.abc import Iterator

from traces.sizing.documents import FEWEST_JOBS, MAY_FAIL, Band, Checked, Limit, Sizes, Suggestion, ToolSizing, Trade
from traces.sizing.usage_wording import gb
from traces.table import words
from traces.table.amounts import at_size
from traces.table.report import amount_in_words, why_incomplete
from traces.text.marks import code
from traces.text.wording import at, count, listed, quoted, size

MOST_CASES = 3
_WITHHELD = {
    "doubtful": (
        "Most of its peaks merely equal their limit, lie far above it, or repeat across tools, so they do not say "
        "what it needs."
    ),
    "dynamic": "It is a dynamic tool, which has no lasting id to write a rule for.",
    "fits": "What it asks for fits what it uses.",
    "no_better": "Too many of its jobs lack memory, but no amount that it can be given would rescue many of them.",
    "overridden": "A cap, role, user or destination sets its memory, so a rule on the tool would have no effect.",
    "sizes_unknown": "Its memory depends on the input's size, which is not known for its jobs.",
    "guessed_id": (
        "Its jobs came with a short name, and nothing spells out its whole id, so no key can be written for it. "
        "Give the whole id, or have tool ids taken as typed."
    ),
    "strands": "Each size that was tried would leave some jobs nowhere to run.",
    "too_few": f"It has fewer than {FEWEST_JOBS} jobs with a peak of their own, which is too few to go by.",
    "undecided": "An ordinary job of it does not run, or only a running Galaxy can tell what it gets.",
    "version": "A suggestion needs a release of TPV 3.1, 3.2 or 3.3.0.",
}
_BRIEFLY = {
    "fits": "fits",
    "too_few": "too few jobs",
    "doubtful": "peaks in doubt",
    "sizes_unknown": "sizes unknown",
    "strands": "would strand jobs",
}


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def requested(tool: ToolSizing) -> str:
    return "–".join(dict.fromkeys(map(gb, tool.mem_gb))) if tool.mem_gb else "not set" if tool.line else "not known"


def withheld(tool: ToolSizing) -> str:
    return str(tool.obstacle or "") if tool.withheld == "not_writable" else _WITHHELD.get(tool.withheld or "", "")


def withheld_briefly(tool: ToolSizing) -> str:
    return _BRIEFLY.get(tool.withheld or "", "none")


def sizes(band: Sizes) -> str:
    return words.band_in_words(((band.from_gb, 0), (band.end, 0))) or "any input"


def amounts(band: Band) -> str:
    return ", ".join(amount_in_words(name, value) for name in ("cores", "mem") if (value := getattr(band, name)))


def memory_change(before: float, after: float) -> str:
    return f"{after / before - 1:+.0%}".replace("-", "−")


def trade_rows(trade: Trade) -> list[tuple[str, str, str]]:
    """Return each measure, with its figure today and with the suggestion."""
    before, after = (f"{killed:,} ({percent(killed / trade.jobs)})" for killed in trade.killed)
    asked = gb(trade.asked[0]), f"{gb(trade.asked[1])} ({memory_change(*trade.asked)})"
    return [
        (f"{trade.unit} asked for, if killed jobs were rerun with twice as much", *asked),
        ("Killed on the first try", before, after),
    ]


def doubts(tool: ToolSizing) -> Iterator[str]:
    if tool.killed:
        yield f"{count(tool.killed, 'job')} died for lack of memory. Such a peak is only a lower bound."
    if tool.failed:
        yield f"{count(tool.failed, 'job')} failed otherwise, perhaps before reaching the peak, and are not fitted."
    if tool.strays:
        yield (
            f"{count(tool.strays, 'job')} finished with a peak far above the grant, so the limit is not enforced or "
            "the peak is cache. The grant counts in its place."
        )
    if tool.at_limit:
        yield f"For {count(tool.at_limit, 'job')}, the peak merely equals the limit, and may be page cache."
    if tool.shared:
        yield f"For {count(tool.shared, 'job')}, the peak repeats across tools like a shared cgroup's, and is unused."
    if own := _places_that_tell(tool, is_for_all=False):
        yield f"It is told its memory by {own}, so it may use whatever it gets, and need less than its peaks."
    elif common := _places_that_tell(tool, is_for_all=True):
        yield f"The site tells tools their memory by {common}. One that heeds this uses whatever it gets."
    for limit in [limit for limit in tool.limits if _binds(limit, tool)][:MOST_CASES]:
        side, amount = ("more", limit.most_gb) if limit.most_gb else ("less", limit.least_gb)
        if amount and limit.when:
            hint = " An account that only tests a node belongs under `test_accounts`." * limit.is_of_accounts
            yield f"With {side} than {gb(amount)} GB, some jobs would have nowhere to run: {limit.when}.{hint}"
        elif amount:
            yield f"The config gives it no {side} than {gb(amount)} GB for {sizes(limit)}, whatever it asks for."


def _binds(limit: Limit, tool: ToolSizing) -> bool:
    """Return whether the suggestion comes near the limit, which is only then worth telling of."""
    if not tool.suggestion:
        return tool.withheld in ("strands", "no_better")
    bands = filter(limit.meets, tool.suggestion.bands)
    amounts = (at_size(band.mem, min(band.end, limit.end, 1e6)) or 0 for band in bands)
    return any(not (limit.allows(mem * 1.3) and limit.allows(mem / 1.3)) for mem in amounts)


def _places_that_tell(tool: ToolSizing, *, is_for_all: bool) -> str:
    places = {told.name: told for told in tool.told if told.is_for_all == is_for_all}
    return listed(f"{code(name)}{at(told)}" for name, told in places.items()) if places else ""


def risks(suggestion: Suggestion) -> Iterator[str]:
    if suggestion.basis == "guess":
        killed = count(suggestion.fitted_to, "job")
        yield f"This is a guess: {killed} died with today's memory, and too few peaks tell how much is needed."
    if suggestion.guessed_from_gb:
        start = size(suggestion.guessed_from_gb)
        yield f"From {start} of input on, this is a guess: jobs died there, and too few peaks tell how much is needed."
    if suggestion.failing > suggestion.may_fail:
        aim, failing = percent(suggestion.may_fail), percent(suggestion.failing)
        yield f"The aim of {aim} is out of reach within what it can be given: about {failing} of first tries fail."
    elif (trade := suggestion.trade) and trade.killed[1] > 2 * suggestion.may_fail * trade.jobs:
        yield "Its later jobs needed more than the earlier ones foretold, so more may fail than was aimed at."
    for lost in suggestion.overrides:
        if lost.rule:
            yield f"It overrides the rule {code(lost.rule)}{at(lost)}, which sets the memory for a special case."
        else:
            yield f"Today's memory{at(lost)} also goes by {quoted(lost.names)}, and the suggestion does not."
    for case in suggestion.takes_from[:MOST_CASES]:
        yield f"Some jobs get more memory than others today, and would lose that: {case}."
    if suggestion.loses_reruns:
        yield "A killed job is rerun with more memory today, and would no longer be."
    for unfollowed in suggestion.checked.unfollowed:
        yield f"Not every case could be checked. {why_incomplete(unfollowed)}"


def reasons(tool: ToolSizing) -> Iterator[str]:
    if not (suggestion := tool.suggestion):
        return
    if suggestion.basis == "fit":
        aim = f"at most {percent(suggestion.may_fail)} of first tries fail"
        yield f"It is fitted to {count(suggestion.fitted_to, 'job')}, recent ones most, with the aim that {aim}."
        yield _reruns(tool, suggestion)
    if any(band.cores for band in suggestion.bands):
        yield "Where it has fewer cores, 19 jobs in 20 left more than half of today's idle on average."
    if suggestion.largest_gb is not None:
        end = suggestion.bands[-1].to_gb
        others = f" From {size(end)} on, jobs keep what they get today." if end else ""
        yield f"The largest input seen was {size(suggestion.largest_gb)}.{others}"
    if not tool.withheld:
        yield from _by_tpv(suggestion.checked)


def _reruns(tool: ToolSizing, suggestion: Suggestion) -> str:
    if tool.reruns.get_more:
        kept = " Reruns keep what they get today." if tool.reruns.first_tries_only else ""
        return f"The site reruns a killed job with more memory.{kept}"
    lack = "It is not known whether the site reruns" if tool.reruns.get_more is None else "The site does not rerun"
    if suggestion.share_is_set or suggestion.failing > suggestion.may_fail:
        return f"{lack} a killed job with more memory, so its user may see it fail."
    if suggestion.may_fail < MAY_FAIL:
        return f"{lack} a killed job with more memory, so the share is stricter than {percent(MAY_FAIL)}."
    return f"{lack} a killed job with more memory, but a stricter share would take far more of it."


def _by_tpv(checked: Checked) -> Iterator[str]:
    if not checked.unfollowed:
        yield "On the tool's whole routing table, no job that runs today is left with nowhere to run."
    if not checked.jobs:
        return
    means = " → ".join(gb(total / checked.jobs) for total in (checked.before_gb, checked.after_gb) if total)
    yield f"TPV gives {count(checked.jobs, 'measured job')} on average {means} GB."
    if others := checked.jobs - checked.as_suggested:
        yield f"For {count(others, 'job')}, a cap, role, user, destination or later rule has the last word."
    moves = listed((f"{code(move)} ({jobs:,})" for move, jobs in checked.moves.most_common()), 4)
    yield f"Jobs that change destination: {moves}." if checked.moves else "No job changes destination."
