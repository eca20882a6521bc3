"""Sentences about a trace."""

from collections import Counter

from traces.config import version_wording
from traces.documents.trace import Trace
from traces.explain import assumption_wording, misses, record_wording, routes
from traces.explain.assumption_wording import pool_sentence
from traces.text.marks import verbatim
from traces.text.wording import at, capitalized, count, listed, number, owner, quoted, resources, rule_name


def caveats(trace: Trace) -> list[str]:
    return [
        *version_wording.of_trace(trace),
        *routes.caveats(trace),
        *record_wording.caveats(trace),
        *assumption_wording.caveats(trace),
    ]


def headline(trace: Trace) -> str:
    return routes.headline(trace) or _tpv_headline(trace)


def drawn_from(trace: Trace) -> list[str]:
    """Return the destinations that came up over many seeds, if there are several and the job always has one."""
    is_simulated_draw = len(trace.odds) > 1 and not trace.production
    return list(trace.odds) if is_simulated_draw and set(trace.odds) <= set(trace.candidates) else []


def _tpv_headline(trace: Trace) -> str:
    rule = trace.stopping_rule and rule_name(trace.stopping_rule.name)
    pool = next((f"the pool `{step.name}`" for step in trace.pools if step.stops_job), None)
    match trace.outcome:
        case "scheduled" if places := drawn_from(trace):
            return f"One of {len(places)} destinations, by chance"
        case "scheduled":
            return " · ".join(filter(None, [f"Scheduled on `{trace.destination}`", resources(trace)]))
        case "deferred" if trace.production:
            return f"Held back by {pool or rule or 'its destinations'}"
        case "deferred":
            return f"Deferred by {pool or rule or 'its destinations'}: Galaxy would try again later"
        case "refused":
            return f"Refused by {pool or rule or 'TPV'}"
        case "unplaced":
            return "No destination takes this job"
        case "error":
            return f"The config crashed{f' in {rule}' if rule else ''}. This is not a refusal"
        case "undecided" if trace.pasted:
            return "The pasted text does not say what TPV decided"
        case "undecided":
            return f"Undecided: {rule or 'the config'} needs something that was not given"


def summary(trace: Trace) -> list[str]:
    """Return the reason behind the headline."""
    route = [message.sentence for message in routes.taken(trace)]
    return [*route, *filter(None, _tpv_summary(trace))]


def _tpv_summary(trace: Trace) -> list[str]:
    if trace.outcome == "scheduled":
        drawn = " · ".join(filter(None, [f"This draw gave `{trace.destination}`", resources(trace)]))
        fits = f"{_fits(trace)} {ranking(trace)}".strip()
        return [f"{drawn}." if drawn_from(trace) else "", fits, *_passed_over(trace), *_who_sets_resources(trace)]
    if trace.outcome == "unplaced":
        return _unplaced(trace)
    lines = [pool_sentence(pool) for pool in trace.pools if pool.stops_job]
    if trace.outcome == "deferred":
        lines += _passed_over(trace)
    step = trace.stopping_rule
    if step and trace.outcome in ("refused", "deferred"):
        reads = listed(f"`{name}` = {verbatim(value)}" for name, value in list(step.reads.items())[:4])
        lines += [f"It read {reads}." if reads else "", *_assigned_in_galaxy(trace, step.handle)]
    if step and trace.outcome == "refused":
        unreached = (rule for rule in trace.rules if rule.status == "not_reached")
        rivals = [rule for rule in unreached if rule.key == step.key and rule.file != step.file]
        if rivals and step.handle == step.name:
            lines.append(
                f"The rule `{rivals[0].name}`{at(rivals[0])} was never reached, since rules from earlier files run "
                f"first. To replace the refusing rule, reuse its id, `{step.name}`."
            )
    return lines


def _assigned_in_galaxy(trace: Trace, handle: str) -> list[str]:
    live = (block for block in trace.recorded_blocks if block.rule == handle and block.is_live)
    assigned = {name: record_wording.compact(value) for block in live for name, value in block.assigned.items()}
    short = [f"`{name}` = {verbatim(text)}" for name, text in assigned.items() if len(text) < 80]
    return [f"In Galaxy it had {listed(short[:6])}."] if short else []


def _fits(trace: Trace) -> str:
    if not trace.destinations:
        return ""
    fit = len(trace.candidates)
    return f"{fit} of {count(len(trace.destinations), 'destination')} {'fits' if fit == 1 else 'fit'}."


def _who_sets_resources(trace: Trace) -> list[str]:
    by_owner: dict[str, list[str]] = {}
    for name, word in (("cores", "cores"), ("mem", "memory")):
        evaluation = trace.evaluated.get(name)
        bound = evaluation.bound if evaluation else None
        if evaluation and (setting := trace.decider(name)):
            formula = evaluation.code.strip()
            if bound:
                word += f" by `{bound}`"
            elif evaluation.reads and len(formula) < 40 and "\n" not in formula:
                word += f" as `{formula}`"
            by_owner.setdefault(owner(setting), []).append(f"{word}{at(setting)}")
    sentence = "; ".join(f"{who} sets {listed(what)}" for who, what in by_owner.items())
    return [f"{capitalized(sentence)}."] if sentence else []


def _passed_over(trace: Trace) -> list[str]:
    words = {"passed": "passed the job on", "waits": "told the job to wait"}
    last_attempts = {attempt.destination: attempt for attempt in trace.attempts if attempt.result in words}
    lines = []
    for destination, attempt in last_attempts.items():
        said = f": {verbatim(attempt.message)}" if attempt.message else ""
        lines.append(f"`{destination}` {words[attempt.result]}{said}".rstrip(".") + ".")
    return lines


def _unplaced(trace: Trace) -> list[str]:
    if not trace.candidates and not trace.has_steps:
        return ["To see why each destination turns it away, ask with a TPV that gives steps."]
    if not trace.candidates:
        return [message.sentence for message in misses.why_none_fits(trace)]
    dropped = [] if trace.ranking else ["Rank code returned none of them."]
    return [_fits(trace), *dropped, *_passed_over(trace)]


def ranking(trace: Trace) -> str:
    if not trace.rank or len(trace.candidates) < 2:
        return ""
    if trace.pasted:
        best = max(trace.rank.scores, key=lambda scored: scored.score, default=None)
        by_code = best and trace.rank.scores[0].score < best.score
        return "The order does not follow the tag scores, so rank code set it." if by_code else ""
    if not trace.rank.code:
        top = max(scored.score for scored in trace.rank.scores)
        tied = [scored.id for scored in trace.rank.scores if scored.score == top]
        if len(tied) > 1:
            return f"{quoted(tied, 3)} tie on tag score, so the order in the files decided."
        return f"`{tied[0]}` has the best tag score."
    if as_recorded := record_wording.ranking(trace):
        return as_recorded
    code = f"Rank code{at(trace.rank.code)}"
    if not trace.ranked_by_chance:
        return f"{code} set the order, not the tag scores."
    lacks = {gap.kind for gap in trace.gaps if gap.field == "rank"}
    reads_queue = bool(lacks & {"database", "queue"}) and "live" not in lacks
    set_order = f"{code} set the order{' from the queue as it is assumed here' if reads_queue else ''}"
    if len(trace.odds) == 1:
        return f"{set_order}. It draws random numbers, but all {sum(trace.odds.values())} seeds tried gave this answer."
    if reads_queue:
        return f"{set_order}, and by chance." if trace.odds else f"{set_order}. It also draws random numbers."
    failed = "live" in lacks
    return f"{code} chose at random{': its call to a live system failed here' if failed else ''}."


def ranking_oddities(trace: Trace) -> list[str]:
    repeated = [name for name, times in Counter(trace.ranking).items() if times > 1]
    dropped = [name for name in trace.candidates if trace.dropped(name)]
    undrawn = [name for name in trace.candidates if name not in trace.ranking and name not in dropped]
    lines = []
    if trace.weights:
        weights = listed(f"`{name}` {number(weight)}" for name, weight in trace.weights.items() if weight)
        lines.append(f"The order is a draw by `weight`: {weights}. One destination can come up more than once.")
    elif repeated and trace.ranked_by_chance:
        lines.append(f"The draw gave {quoted(repeated)} more than once.")
    elif repeated:
        lines.append(f"Rank code returned {quoted(repeated)} more than once.")
    if undrawn and any(block.is_partial for block in trace.recorded_blocks):
        lines.append(f"Rank code gave one at a time, and TPV did not get to {quoted(undrawn)}.")
    elif undrawn and trace.ranking:
        lines.append(f"{quoted(undrawn)} did not come up this time, and may for the next job.")
    if dropped and trace.weights:
        lines.append(f"With no weight above 0, {quoted(dropped)} can never be drawn.")
    elif dropped:
        lines.append(f"Rank code dropped {quoted(dropped)}, so TPV never tries {'them' if dropped[1:] else 'it'}.")
    return lines
