"""What a review comes to."""

from collections.abc import Sequence

from traces.documents.base import optional
from traces.documents.changes import ConfigChange
from traces.documents.sentences import Message
from traces.replay import undecided
from traces.review import row_wording
from traces.review.documents import Count, PinResult, Review, Tally
from traces.review.row_changes import EFFECTS, ChangedTools, Effect
from traces.review.row_wording import EFFECT_WORDS
from traces.review.untried import Untried
from traces.text.marks import BETWEEN_PARTS
from traces.text.wording import count, listed


class Verdict(Message):
    tally: Tally  # only the totals
    failed_expectations: int
    config_changes: bool
    job_conf_changes: bool
    untried: list[Untried]
    undecided_expectations: int = optional(0)

    # With tables: the group that leads, and the number of tools with each effect.
    worst: ChangedTools | None = optional(None)
    tools: dict[Effect, int] | None = optional(None)
    of_any_other_tool: list[Effect] = optional([])  # it stands for many tools, though it is counted there as one
    broken_accounts: int = optional(0)  # the named ones, unless they lead
    new_errors: int = optional(0)  # among the findings
    limits_change: bool = optional(False)  # which a tool's own requirements can meet in ways that no table tries

    def words(self) -> str:
        tally = self.tally
        failed = self.failed_expectations
        parts = []
        if failed:
            parts.append(f"{count(failed, 'pinned trace')} {'fails' if failed == 1 else 'fail'}")
        if self.undecided_expectations:
            parts.append(f"{count(self.undecided_expectations, 'pinned trace')} cannot be checked")
        if self.config_changes and mostly_undecided(tally):
            undecided, total = what_counts(tally)
            mapped = tally.recorded.total - tally.recorded.proven
            among = jobs_and_examples(mapped, total - mapped) + (" that TPV mapped" if tally.recorded.proven else "")
            parts.append(f"Most jobs cannot be decided ({undecided:,} of the {among}), so this review is incomplete")
        parts += self._of_changes() or _nothing_changed(self)
        if self.new_errors:
            parts.append(f"lint finds {count(self.new_errors, 'new error')}")
        if self.untried:
            parts.append(row_wording.untried_in_short(self.untried))
        return BETWEEN_PARTS.join(parts)

    def _of_changes(self) -> list[str]:
        recorded = self.tally.recorded
        is_undecided = recorded.effects["undecided"] and not mostly_undecided(self.tally)
        of_jobs = [counts(recorded, "recorded job")] if recorded.changed or is_undecided else []
        of_tools = [counts(self.tally.probes, "example")] if self.tally.probes.changed else []
        if self.worst:
            of_tools = row_wording.headline(self.worst, self.tools or {}, self.of_any_other_tool)
        if self.broken_accounts:
            of_tools.insert(1, f"jobs of {count(self.broken_accounts, 'named account')} {EFFECT_WORDS['broken']}")
        if not (of_jobs and of_tools):
            return [*of_jobs, *of_tools, *(["no recorded job changes"] if of_tools and recorded.total else [])]
        breaks_unseen = self.tally.probes.effects["broken"] and not recorded.effects["broken"]
        return [of_tools[0], *of_jobs] if breaks_unseen else of_jobs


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
    if verdict.tools is not None:
        unless = ", unless its tool's own requirements meet the changed limits" if verdict.limits_change else ""
        return ["No row that was compared changes" if verdict.untried else f"No job can change{unless}"]
    if not tally.total:
        return ["No job was tried"]
    opening = "The job_conf changes, but the answers are the same for" if verdict.job_conf_changes else "No change in"
    undecided = f", of which {tally.undecided:,} undecided" if tally.undecided else ""
    return [f"{opening} {jobs_and_examples(tally.recorded.total, tally.probes.total)}{undecided}"]


def verdict(
    changes: list[ConfigChange],
    tally: Tally,
    pins: list[PinResult],
    untried: Sequence[Untried],
    rows: list[ChangedTools] | None,
    new_errors: int = 0,
) -> str:
    """`rows` is None where no tables were compared."""
    groups = rows or []
    # What happens to named accounts says nothing of a tool's other jobs, so the two are not counted together.
    accounts_lead = bool(groups and groups[0].accounts)
    counted = [group for group in groups if not group.accounts or (accounts_lead and group.effect == groups[0].effect)]
    names = {effect: {name for one in counted if one.effect == effect for name in one.tools} for effect in EFFECTS}
    worst = (
        rows[0].model_copy(update={"rows": [row.model_copy(update={"conditions": []}) for row in rows[0].rows]})
        if rows
        else None
    )
    edited = (one.field for change in changes if change.action != "added" for one in change.fields)
    return Verdict(
        tally=Tally(recorded=_totals(tally.recorded), probes=_totals(tally.probes)),
        failed_expectations=sum(bool(result.failures) and not result.undecided for result in pins),
        undecided_expectations=sum(result.undecided for result in pins),
        config_changes=bool(changes),
        job_conf_changes=any(change.kind == "job_conf" for change in changes),
        untried=[one.model_copy(update={"tools": []}) for one in untried],
        worst=worst,
        new_errors=new_errors,
        limits_change=any(field.startswith(("min_", "max_")) for field in edited),
        tools=None if rows is None else {effect: len(tools) for effect, tools in names.items() if tools},
        of_any_other_tool=[effect for effect, tools in names.items() if row_wording.ANY_OTHER_TOOL in tools],
        broken_accounts=0 if accounts_lead else len(row_wording.broken_accounts(groups)),
    ).sentence


def _totals(counted: Count) -> Count:
    totals = ("total", "proven", "undecided", "effects", "took_recorded_answers")
    return Count(**{name: getattr(counted, name) for name in totals})


def what_counts(tally: Tally) -> tuple[int, int]:
    """The undecided jobs, and all. Live code that the record answers leaves examples undecided whatever the change.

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
    fails = any(result.failures for result in review.expectations)
    has_new_error = any(finding.severity == "error" for finding in review.new_findings)
    if review.count("broken") or review.count("too_small") or fails or has_new_error:
        return "bad"
    is_calm = all(group.effect == "fixed" for group in review.tally.causes.values())
    return "good" if is_calm and not review.untried and not mostly_undecided(review.tally) else "warn"


def jobs_and_examples(jobs: int, examples: int) -> str:
    return listed(count(number, noun) for number, noun in ((jobs, "recorded job"), (examples, "example")) if number)
