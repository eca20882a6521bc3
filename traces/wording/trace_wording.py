"""Sentences about a trace."""

from collections import Counter
from collections.abc import Iterator

from traces.documents.trace import DestinationVerdict, Reason, Suggestion, Trace
from traces.wording import (
    amount,
    assumption_wording,
    at,
    capitalized,
    count,
    listed,
    number,
    owner,
    quoted,
    resources,
    route_wording,
    rule_name,
)
from traces.wording.assumption_wording import gap as gap
from traces.wording.assumption_wording import pool_sentence as pool_sentence


def caveats(trace: Trace) -> list[str]:
    return [*route_wording.caveats(trace), *assumption_wording.caveats(trace)]


def headline(trace: Trace) -> str:
    return route_wording.headline(trace) or _tpv_headline(trace)


def _tpv_headline(trace: Trace) -> str:
    rule = next((rule_name(step.name) for step in trace.all_rules if step.handle == trace.stopped_by), None)
    pool = next((f"the pool `{step.name}`" for step in trace.pools if step.result in ("full", "too_large")), None)
    match trace.outcome:
        case "scheduled":
            return " · ".join(filter(None, [f"Scheduled on `{trace.destination}`", resources(trace)]))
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
    """The reason behind the headline."""
    return [*route_wording.summary(trace), *filter(None, _tpv_summary(trace))]


def _tpv_summary(trace: Trace) -> list[str]:
    if trace.outcome == "scheduled":
        return [f"{_fits(trace)} {ranking(trace)}".strip(), *_passed_over(trace), *_who_sets_resources(trace)]
    if trace.outcome == "unplaced":
        return _unplaced(trace)
    lines = [pool_sentence(pool) for pool in trace.pools if pool.result in ("full", "too_large")]
    if trace.outcome == "deferred":
        lines += _passed_over(trace)
    step = next((step for step in trace.all_rules if step.handle == trace.stopped_by), None)
    if step and step.reads and trace.outcome in ("refused", "deferred"):
        lines.append(f"It read {listed(f'`{name}` = {value}' for name, value in list(step.reads.items())[:4])}.")
    if step and trace.outcome == "refused":
        rivals = [
            each
            for each in trace.rules
            if each.status == "not_reached" and each.key == step.key and each.file != step.file
        ]
        if rivals and step.handle == step.name:
            lines.append(
                f"The rule `{rivals[0].name}`{at(rivals[0])} was never reached, since rules from earlier files run "
                f"first. To replace the refusing rule, reuse its id, `{step.name}`."
            )
    return lines


def _fits(trace: Trace) -> str:
    fit = len(trace.candidates)
    return (
        f"{fit} of {count(len(trace.destinations), 'destination')} {'fits' if fit == 1 else 'fit'}."
        if trace.destinations
        else ""
    )


def _who_sets_resources(trace: Trace) -> list[str]:
    by_owner: dict[str, list[str]] = {}
    for name, word in (("cores", "cores"), ("mem", "memory")):
        evaluation = trace.evaluated.get(name)
        bound = evaluation.bound if evaluation else None
        if evaluation and (setting := trace.decider(name)):
            formula = evaluation.code.strip()
            how = f" as `{formula}`" if evaluation.reads and len(formula) < 40 and "\n" not in formula else ""
            by_owner.setdefault(owner(setting), []).append(f"{word}{f' by `{bound}`' if bound else how}{at(setting)}")
    sentence = "; ".join(f"{who} sets {listed(what)}" for who, what in by_owner.items())
    return [f"{capitalized(sentence)}."] if sentence else []


def _passed_over(trace: Trace) -> list[str]:
    words = {"passed": "passed the job on", "waits": "told the job to wait"}
    attempts = {each.destination: each for each in trace.attempts if each.result in words}.values()
    return [
        f"`{each.destination}` {words[each.result]}{f': {each.message}' if each.message else ''}".rstrip(".") + "."
        for each in attempts
    ]


def nearest_miss(trace: Trace) -> DestinationVerdict | None:
    def distance(verdict: DestinationVerdict) -> tuple[int, int, float]:
        gaps = (
            abs(each.requested - each.limit) / max(each.requested, each.limit, 1)
            for each in verdict.reasons
            if each.limit is not None and each.requested is not None
        )
        # A tag that the job requires says where it was meant to go, however many limits it breaks there.
        lacking = sum((reason.kind, reason.by) == ("missing_tag", "job") for reason in verdict.reasons)
        return lacking, len(verdict.reasons), sum(gaps) + sum(each.kind != "limit" for each in verdict.reasons)

    return min((each for each in trace.destinations if each.reasons), key=distance, default=None)


def _unplaced(trace: Trace) -> list[str]:
    if trace.candidates:
        dropped = [] if trace.ranking else ["Rank code returned none of them."]
        return [_fits(trace), *dropped, *_passed_over(trace)]
    if not (nearest := nearest_miss(trace)):
        return [] if trace.destinations else ["The config has no destinations that are not abstract."]
    return [*_narrowed_by(trace), f"The nearest miss is `{nearest.id}`. " + " ".join(map(reason, nearest.reasons))]


def _narrowed_by(trace: Trace) -> Iterator[str]:
    """A requirement that alone keeps the job from a destination is as much the cause as the nearest miss is."""
    sole = {
        v.reasons[0].tag: v.reasons[0] for v in trace.destinations if len(v.reasons) == 1 and v.reasons[0].by == "job"
    }
    for tag in trace.tags.require:
        offering = [each.id for each in trace.destinations if tag in each.tags.offered]
        if offering and tag in sole and (setting := sole[tag].at):
            who = capitalized(owner(setting))
            yield f"{who} requires `{tag}`{at(setting)}, which leaves only {quoted(offering, 3)}."


def ways_out(trace: Trace) -> list[tuple[str, Suggestion]]:
    """For an unplaced job, with where each leads: those to the nearest miss, then lifting what holds the job back."""
    if trace.outcome != "unplaced" or not (nearest := nearest_miss(trace)):
        return []
    ways = {each.text: (nearest.id, each) for each in nearest.suggestions}
    for verdict in trace.destinations:
        if all(each.by == "job" for each in verdict.reasons):
            for each in verdict.suggestions:
                if len(ways) < 6 and not any(edit.kind == "destinations" for edit in each.edits):
                    ways.setdefault(each.text, (verdict.id, each))
    # Where a required tag is all that a destination lacks, as when the only one with a database goes offline.
    near = (v for v in trace.destinations if [(each.kind, each.by) for each in v.reasons] == [("missing_tag", "job")])
    others = [
        (v.id, each)
        for v in near
        for each in v.suggestions
        if each.text not in ways and each.edits[:1] and each.edits[0].key == v.id
    ]
    return [*ways.values(), *others[:2]]


def ranking(trace: Trace) -> str:
    if not trace.rank or len(trace.candidates) < 2:
        return ""
    if trace.pasted:
        best = max(trace.rank.scores, key=lambda each: each.score, default=None)
        by_code = best and trace.rank.scores[0].score < best.score
        return "The order does not follow the tag scores, so rank code set it." if by_code else ""
    if not trace.rank.code:
        top = max(each.score for each in trace.rank.scores)
        tied = [each.id for each in trace.rank.scores if each.score == top]
        if len(tied) > 1:
            return f"{quoted(tied, 3)} tie on tag score, so the order in the files decided."
        return f"`{tied[0]}` has the best tag score."
    code = f"Rank code{at(trace.rank.code)}"
    if not trace.ranked_by_chance:
        return f"{code} set the order, not the tag scores."
    if len(trace.odds) == 1:
        seeds = sum(trace.odds.values())
        return f"{code} set the order. It draws random numbers, but all {seeds} seeds tried gave this answer."
    lacks = {gap.kind for gap in trace.gaps if gap.field == "rank"}
    if "database" in lacks and "live" not in lacks:
        return f"{code} set the order from the queue as it is assumed here, and by chance."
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
    if undrawn and trace.ranking:
        lines.append(f"{quoted(undrawn)} did not come up this time, and may for the next job.")
    if dropped and trace.weights:
        lines.append(f"With no weight above 0, {quoted(dropped)} can never be drawn.")
    elif dropped:
        lines.append(f"Rank code dropped {quoted(dropped)}, so TPV never tries {'them' if dropped[1:] else 'it'}.")
    return lines


def reason(reason: Reason) -> str:
    if reason.kind == "limit":
        side, _, resource = (reason.field or "").split("_")
        miss = abs((reason.requested or 0) - (reason.limit or 0))
        bound, off = ("at most", "over") if side == "max" else ("at least", "under")
        return (
            f"The job needs {amount(resource, reason.requested)}{at(reason.against)}; this destination takes {bound} "
            f"{amount(resource, reason.limit)}{at(reason.at)}, so the job is {amount(resource, miss)} {off}."
        )
    tag = f"`{reason.tag}`{at(reason.at)}"
    if reason.by == "destination":
        if reason.kind == "missing_tag":
            return f"It requires {tag}, which this job does not carry."
        default = " by TPV's secure default" if reason.at and reason.at.how == "builtin" else ""
        return f"It rejects {tag}{default}, which this job has{at(reason.against)}."
    demander = capitalized(owner(reason.at)) if reason.at else "The job"
    if reason.kind == "missing_tag":
        return f"{demander} requires {tag}, which this destination does not offer."
    return f"{demander} rejects {tag}, which this destination has{at(reason.against)}."
