"""What stands out in an access matrix."""

from traces.documents.job import Job, JobPart
from traces.explain.access import AccessRow, Matrix
from traces.text.wording import count, listed, number, quoted


def caps(cap: object) -> str:
    """A group's cap is a list, since it can differ from tool to tool."""
    return " or ".join(map(number, cap if isinstance(cap, list) else [cap]))


def assumed_usage(job: Job) -> list[str]:
    parts: dict[str, JobPart] = {"queue": job.queue}
    parts |= {f"pool {name}": usage for name, usage in job.facts.pools.items()}
    parts |= job.facts.destinations
    said = []
    for name, part in parts.items():
        given = part.model_dump(exclude_defaults=True)
        if values := ", ".join(f"{field} = {number(value)}" for field, value in given.items()):
            said.append(f"{name}: {values}")
    return said


def _reached(row: AccessRow) -> tuple[str, ...]:
    return tuple(name for name, cell in row.cells.items() if cell.best == "reach")


def _nothing(row: AccessRow) -> str:
    if not row.tools:
        return _nothing_uncounted(row)
    total = row.tools.total()
    undecided = row.tools["unknown"]
    waiting = row.tools["waits"]
    blocked = row.tools["blocked"]
    if blocked == total:
        return "no destination"
    if undecided == total:
        return "no destination for certain; jobs are undecided"
    if waiting == total:
        return "no destination now; jobs wait"
    others = []
    if waiting:
        others.append(f"{count(waiting, 'tool')} {'waits' if waiting == 1 else 'wait'}")
    if undecided:
        others.append(f"{count(undecided, 'tool')} {'is' if undecided == 1 else 'are'} undecided")
    lead = f"no destination with {blocked:,} of {total:,} tools" if blocked else "no destination now"
    return f"{lead}; {' and '.join(others)}"


def _nothing_uncounted(row: AccessRow) -> str:
    """Supply the counts for a matrix that was stored before tools were counted."""
    found = {cell.best for cell in row.cells.values()} | set(row.held.tools)
    if "unknown" in found:
        return "no destination for certain; some jobs are undecided"
    return "no destination now; some jobs wait" if "waits" in found else "no destination"


def _difference(row: AccessRow, usual: tuple[str, ...]) -> str:
    reached = _reached(row)
    if not reached:
        return _nothing(row)
    gains = [name for name in reached if name not in usual]
    if set(usual) <= set(reached):
        return f"also {quoted(gains, 6)}"
    only = f"only {quoted(reached, 6)}"
    return f"{only}; an ordinary user cannot reach {quoted(gains, 6)}" if gains else only


def _standing(row: AccessRow) -> tuple[object, ...]:
    """Groups share a line if this is equal. Those that reach nothing may do so for different reasons."""
    if reached := _reached(row):
        return reached
    return (frozenset(row.tools.items()), frozenset(cell.best for cell in row.cells.values()) - {"blocked"})


def caveats(matrix: Matrix) -> list[str]:
    lines = list(matrix.remarks)
    if rules := dict.fromkeys(rule for row in matrix.rows for rule in row.live_rules):
        lines.append(
            f"Live conditions were tried both ways: {quoted(rules, 4)}. A cell that hangs on one is undecided."
        )
    if any(row.held.tools for row in matrix.rows):
        lines.append(
            "Tools that wait or are undecided before TPV looks at any destination are counted beside their row, and in "
            "no cell. They may yet reach a destination that is shown as blocked."
        )
    return lines


def summary(matrix: Matrix) -> tuple[str, list[str]]:
    """Return a headline, and a line for each set of groups that reach the same, those that reach nothing first."""
    ordinary = next(row for row in matrix.rows if row.group.kind == "ordinary")
    usual = _reached(ordinary)
    alike: dict[tuple[object, ...], list[AccessRow]] = {}
    for row in matrix.rows:
        if _reached(row) != usual:
            alike.setdefault(_standing(row), []).append(row)
    lines = [f"An ordinary user reaches {quoted(usual, 6) or _nothing(ordinary)}."]
    for rows in sorted(alike.values(), key=lambda rows: bool(_reached(rows[0]))):
        groups = [row.group.name for row in rows]
        lines.append(f"{listed(groups, 2)}: {_difference(rows[0], usual)}.")
    differing = sum(map(len, alike.values()))
    if not differing:
        return "Every group reaches the same destinations", lines
    return f"{count(differing, 'group')} {'differs' if differing == 1 else 'differ'} from an ordinary user", lines
