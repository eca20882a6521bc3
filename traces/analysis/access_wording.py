"""What stands out in an access matrix."""

from traces.analysis.wording import count, listed, quoted
from traces.documents.access import AccessRow, Matrix


def _reached(row: AccessRow) -> tuple[str, ...]:
    return tuple(name for name, cell in row.cells.items() if cell.best == "reach")


def _nothing(rows: list[AccessRow]) -> str:
    found = {cell.best for row in rows for cell in row.cells.values()}
    found.update(access for row in rows for access in row.held.tools)
    if "unknown" in found:
        return "no destination for certain; jobs are undecided"
    return "no destination now; jobs wait" if "waits" in found else "no destination"


def caveats(matrix: Matrix) -> list[str]:
    if not any(row.held.tools for row in matrix.rows):
        return matrix.remarks
    held = (
        "Tools that wait or are undecided before TPV looks at any destination are counted beside their row, and in "
        "no cell. They may yet reach a destination that is shown as blocked."
    )
    return [*matrix.remarks, held]


def summary(matrix: Matrix) -> tuple[str, list[str]]:
    """A headline, and a line for each set of groups that reach the same, those that reach nothing first."""
    ordinary = next(row for row in matrix.rows if row.group.kind == "ordinary")
    usual = _reached(ordinary)
    alike: dict[tuple[str, ...], list[str]] = {}
    for row in matrix.rows:
        if _reached(row) != usual:
            alike.setdefault(_reached(row), []).append(row.group.name)
    lines = [f"An ordinary user reaches {quoted(usual, 6) or _nothing([ordinary])}."]
    for reached, groups in sorted(alike.items(), key=lambda item: bool(item[0])):
        gains = [name for name in reached if name not in usual]
        if not reached:
            what = _nothing([row for row in matrix.rows if row.group.name in groups])
        elif set(usual) <= set(reached):
            what = f"also {quoted(gains, 6)}"
        else:
            what = f"only {quoted(reached, 6)}" + (
                f"; an ordinary user cannot reach {quoted(gains, 6)}" if gains else ""
            )
        lines.append(f"{listed(groups, 2)}: {what}.")
    differing = sum(map(len, alike.values()))
    if not differing:
        return "Every group reaches the same destinations", lines
    return f"{count(differing, 'group')} {'differs' if differing == 1 else 'differ'} from an ordinary user", lines
