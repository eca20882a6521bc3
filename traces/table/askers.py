"""Reads routing tables for one kind of user, and for one destination."""

from collections.abc import Sequence

from traces.documents.job import Job
from traces.table.documents import Row, ToolTable

EVERYONE = "everyone"
EVERY_ORDINARY_JOB = "every ordinary job"
_IN_A_TRAINING = "in a training"  # whether by role or by history tag
_WHO_ASKS = ("signed_in", "email", "username", "user_id", "roles", "tags", "tag_values")
Numbered = list[tuple[int, Row]]


def rows_for(rows: Sequence[Row], asker: Job, up_to_its_size: bool = False) -> Numbered:
    """Return the rows that some job of this user gets, in a history with these tags."""

    def is_for(row: Row) -> bool:
        subjects = (*_WHO_ASKS, "size") if up_to_its_size and row.from_gb >= asker.size_gb else _WHO_ASKS
        tests = ((clause for clause in clauses if clause.subject in subjects) for clauses in row.conditions)
        return any(all(clause.is_met_by(asker) for clause in clauses) for clauses in tests)

    return [(number, row) for number, row in enumerate(rows) if is_for(row)]


def who(job: Job) -> str:
    roles = [f"role {role}" for role in job.user.roles] if job.user else ["anonymous"]
    return ", ".join([*roles, *(f"history tag {tag}" for tag in job.history_tags)]) or "an ordinary user"


def by_asker(rows: Sequence[Row]) -> dict[str, Numbered]:
    """Return the rows for each kind of user that the table tells apart."""
    examples: dict[str, Job] = {}
    for row in rows:
        if not row.is_folded:
            is_any_training = row.when.endswith(_IN_A_TRAINING) and "," not in who(row.example)
            examples.setdefault(_IN_A_TRAINING if is_any_training else who(row.example), row.example)
    distinct: dict[tuple[int, ...], tuple[str, Numbered]] = {}
    for name, found in (
        *((name, rows_for(rows, job)) for name, job in examples.items()),
        (EVERYONE, [*enumerate(rows)]),
    ):
        distinct.setdefault(tuple(number for number, _ in found), (name, found))
    return {name: found for name, found in distinct.values() if found or name == EVERYONE}


def sole_takers(table: ToolTable) -> dict[str, str]:
    """Return the destinations that some of the tool's jobs cannot do without, each with words for those jobs."""
    placed = [row for row in table.rows if row.outcome == "scheduled" and not row.is_folded]
    needing: dict[str, list[Row]] = {}
    for row in placed:
        takers = [grant for grant in row.gets if grant.outcome in ("scheduled", "deferred") and not grant.passes_on]
        if len(takers) == 1:
            needing.setdefault(takers[0].destination, []).append(row)
    ordinary_rows = sum(row.kind == "ordinary" for row in placed)
    return {name: _in_words(rows, ordinary_rows) for name, rows in needing.items()}


def _in_words(rows: list[Row], ordinary_rows: int) -> str:
    ordinary = [row.when for row in rows if row.kind == "ordinary"]
    if ordinary and len(ordinary) == ordinary_rows:
        return EVERY_ORDINARY_JOB
    cases = dict.fromkeys(row.without_size for row in rows if row.kind != "ordinary")
    return "; ".join([*ordinary, *([f"some jobs {'; '.join(cases)}"] if cases else [])])
