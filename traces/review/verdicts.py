"""What a review comes to."""

from collections.abc import Sequence

from traces.documents.changes import ConfigChange
from traces.documents.phrases.reviews import Verdict
from traces.replay import undecided
from traces.review.documents import Count, ExpectationResult, Review, Tally
from traces.review.untried import Untried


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
