"""Checks whether a list of tools is ready for a workshop's users."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from traces.config import mentions
from traces.config.matching import matching
from traces.documents.config import Config
from traces.documents.decision import FAILURES
from traces.documents.job import PRIVATE_ROLE, Job
from traces.table.askers import Numbered, rows_for
from traces.table.documents import Row, ToolTable
from traces.text.marks import code
from traces.text.wording import count, listed, quoted

_DOES_NOT_RUN = "does not run"


class Check(NamedTuple):
    """Whether one tool is ready for a workshop."""

    tone: str
    words: str
    position: int
    table: ToolTable
    rows: Numbered

    @property
    def runs(self) -> bool:
        return self.words.startswith("runs")


def checks_of(tables: Sequence[ToolTable], asker: Job, unknown: Collection[str]) -> list[Check]:
    """Check each tool up to the asker's input size, and put the worst first. `unknown` are ids that may be slips."""
    checks = []
    for position, table in enumerate(tables):
        rows = rows_for(table.rows, asker, up_to_its_size=True)
        outcomes = {outcome for _, row in rows for outcome in _outcomes(row)}
        tone, words = _verdict(outcomes, table.complete, table.id in unknown)
        checks.append(Check(tone, words, position, table, rows))
    tones = ("bad", "warn", "good")
    return sorted(checks, key=lambda check: (tones.index(check.tone), check.runs, check.words != _DOES_NOT_RUN))


def tally(checks: Sequence[Check], unchecked: int) -> str:
    """Count the tools by their verdict, so that one which is not known is never taken for one that fails."""
    running = sum(check.runs for check in checks)
    failing = sum(check.tone == "bad" for check in checks)
    waiting = sum(check.words == "waits" for check in checks)
    counts = [
        (failing, "tool has jobs that do not run", "tools have jobs that do not run"),
        (running, "tool runs", "tools run"),
        (waiting, "tool waits", "tools wait"),
        (len(checks) + unchecked - failing - running - waiting, "tool may or may not run", "tools may or may not run"),
    ]
    return listed(count(*counted) for counted in counts if counted[0])


def remarks_on_roles(config: Config, roles: Sequence[str]) -> Iterator[str]:
    """Say which roles' entries TPV ignores, and which roles may be slips."""
    with_entry = [role for role in dict.fromkeys(roles) if matching(config, "roles", role)]
    if with_entry and (config.default_of("roles") or matching(config, "roles", PRIVATE_ROLE)):
        yield f"TPV ignores the entry for {quoted(with_entry)}, since one applies to every user's private role first."
    elif len(with_entry) > 1:
        yield (
            f"TPV applies the entry for {code(with_entry[0])} and ignores that for {quoted(with_entry[1:])}, since it "
            "takes only the first role that has one. Galaxy may list a user's roles in another order, so try that too."
        )
    in_code = mentions.everywhere(*config.with_others).roles()
    for role in dict.fromkeys(roles):
        has_entry = any(matching(one, "roles", role) for one in config.with_others)
        if not (has_entry or any(name in role for name in in_code)):
            yield f"No entry matches the role {code(role)}, and no rule is known to test for it. It may be misspelt."


def _outcomes(row: Row) -> set[str]:
    """Return how the row's jobs can end, whichever candidate comes first."""
    return {grant.outcome for grant in row.gets if grant.is_possible and not grant.passes_on} or {row.outcome}


def _verdict(outcomes: set[str], is_complete: bool, is_unknown: bool) -> tuple[str, str]:
    if outcomes & set(FAILURES):
        return "bad", "some jobs do not run" if "scheduled" in outcomes else _DOES_NOT_RUN
    if "undecided" in outcomes or not (outcomes and is_complete):
        return "warn", "not fully known"
    if is_unknown:
        return "warn", "no such name is known"
    if "deferred" in outcomes:
        return "warn", "runs, but may wait" if "scheduled" in outcomes else "waits"
    return "good", "runs"
