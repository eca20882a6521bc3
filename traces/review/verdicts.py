"""What a review comes to."""

from collections.abc import Sequence

from traces.documents.base import optional
from traces.documents.changes import ConfigChange
from traces.documents.sentences import Message
from traces.replay import undecided
from traces.review import trial_wording
from traces.review.documents import EFFECTS, Count, ExpectationResult, Review, Tally
from traces.review.untried import Untried
from traces.text.marks import BETWEEN_PARTS
from traces.text.wording import count, listed

EFFECT_WORDS = {
    "broken": "would no longer run",
    "too_small": "would run out of memory",
    "outcome": "would have another outcome",
    "moved": "would move",
    "resources": "would get other resources",
    "choices": "would have other destinations to choose from",
    "settings": "would get other params or env",
    "fixed": "would run again",
    "undecided": "cannot be decided on one side",
}


class Verdict(Message):
    tally: Tally  # only the totals
    failed_expectations: int
    config_changes: bool
    job_conf_changes: bool
    untried: list[Untried]
    undecided_expectations: int = optional(0)

    def words(self) -> str:
        tally = self.tally
        recorded = tally.recorded
        probes = tally.probes
        failed = self.failed_expectations
        untried = [trial_wording.places(self.untried)] if self.untried else []
        parts = []
        if recorded.changed and probes.effects["broken"] and not recorded.effects["broken"]:
            parts.append(f"No recorded job breaks, but {count(probes.effects['broken'], 'probe')} would no longer run")
        if failed:
            parts.append(f"{count(failed, 'expectation')} {'fails' if failed == 1 else 'fail'}")
        if self.undecided_expectations:
            parts.append(f"{count(self.undecided_expectations, 'expectation')} cannot be checked")
        if self.config_changes and mostly_undecided(tally):
            undecided, total = what_counts(tally)
            among = f"the {total:,} jobs and probes that were mapped" if recorded.proven else f"{total:,}"
            parts.append(f"Most jobs cannot be decided ({undecided:,} of {among}), so this review is incomplete")
        if recorded.changed:
            parts += [counts(recorded, "recorded job"), *untried]
        elif recorded.effects["undecided"] and not mostly_undecided(tally):
            parts += [
                counts(recorded, "recorded job"),
                *([counts(probes, "probe")] if probes.changed else []),
                *untried,
            ]
        elif probes.changed:
            opening = "No recorded job changes, but " if recorded.total else ""
            parts += [opening + counts(probes, "probe"), *untried]
        elif untried and not mostly_undecided(tally):
            parts += [*untried, _same_answers(tally)]
        else:
            parts += [*_nothing_changed(self), *untried]
        return BETWEEN_PARTS.join(parts)


def counts(tally: Count, noun: str) -> str:
    parts = [(tally.effects[effect], EFFECT_WORDS[effect]) for effect in EFFECTS if effect != "undecided"]
    parts += [(tally.unchanged, "unchanged"), (tally.undecided, "undecided")]
    said: list[str] = []
    for number, fate in parts:
        if number:
            said.append(f"{number:,} {fate}" if said else f"{count(number, noun)} {fate}")
    return BETWEEN_PARTS.join(said)


def _nothing_changed(verdict: Verdict) -> list[str]:
    tally = verdict.tally
    if not verdict.config_changes:
        return ["The merged config is the same"]
    if mostly_undecided(tally):
        decided = tally.total - tally.undecided
        return [f"the other {decided:,} unchanged"] if decided else []
    if not tally.total:
        return ["No job was tried"]
    opening = "The job_conf changes, but the answers are the same for" if verdict.job_conf_changes else "No change in"
    undecided = f", of which {tally.undecided:,} undecided" if tally.undecided else ""
    return [f"{opening} {_tried(tally)}{undecided}"]


def _same_answers(tally: Tally) -> str:
    if not tally.total:
        return "no job was tried"
    decided = jobs_and_probes(*(counted.total - counted.undecided for counted in (tally.recorded, tally.probes)))
    return f"{decided} got the same answers" + (f", and {tally.undecided:,} are undecided" if tally.undecided else "")


def _tried(tally: Tally) -> str:
    return jobs_and_probes(tally.recorded.total, tally.probes.total)


def verdict(
    changes: list[ConfigChange], tally: Tally, expectations: list[ExpectationResult], untried: Sequence[Untried] = ()
) -> str:
    return Verdict(
        tally=Tally(recorded=_totals(tally.recorded), probes=_totals(tally.probes)),
        failed_expectations=sum(bool(result.failures) and not result.undecided for result in expectations),
        undecided_expectations=sum(result.undecided for result in expectations),
        config_changes=bool(changes),
        job_conf_changes=any(change.kind == "job_conf" for change in changes),
        untried=untried,
    ).sentence


def _totals(counted: Count) -> Count:
    totals = ("total", "proven", "undecided", "effects", "took_recorded_answers")
    return Count(**{name: getattr(counted, name) for name in totals})


def what_counts(tally: Tally) -> tuple[int, int]:
    """The undecided jobs, and all. Live code that the record answers leaves probes undecided whatever the change.

    Proven jobs are left out, since nobody has seen whether they are decided.
    """
    counted = tally.recorded if tally.recorded.took_recorded_answers else tally
    return counted.undecided, counted.total - tally.recorded.proven


def mostly_undecided(tally: Tally) -> bool:
    undecided_jobs, total = what_counts(tally)
    return 2 * undecided_jobs > total


def worth_skipping(tally: Tally) -> str | None:
    counts = (tally.recorded, tally.probes)
    return undecided.worth_skipping((counted, counted.total - counted.proven) for counted in counts)


def tone(review: Review) -> str:
    if review.count("broken") or review.count("too_small") or any(result.failures for result in review.expectations):
        return "bad"
    is_calm = all(group.effect == "fixed" for group in review.tally.causes.values())
    return "good" if is_calm and not review.untried and not mostly_undecided(review.tally) else "warn"


def jobs_and_probes(jobs: int, probes: int) -> str:
    return listed(count(number, noun) for number, noun in ((jobs, "recorded job"), (probes, "probe")) if number)
