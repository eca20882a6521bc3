"""What stands out in an access matrix."""

from traces.analysis.wording import count, listed, quoted
from traces.documents.access import AccessRow, Matrix


def _reached(row: AccessRow) -> tuple[str, ...]:
    return tuple(name for name, cell in row.cells.items() if cell.best == "reach")


def summary(matrix: Matrix) -> tuple[str, list[str]]:
    """A headline, and a line for each set of groups that reach the same, those that reach nothing first."""
    usual = _reached(next(row for row in matrix.rows if row.group.kind == "ordinary"))
    alike: dict[tuple[str, ...], list[str]] = {}
    for row in matrix.rows:
        if _reached(row) != usual:
            alike.setdefault(_reached(row), []).append(row.group.name)
    lines = [f"An ordinary user reaches {quoted(usual, 6) or 'no destination'}."]
    for reached, groups in sorted(alike.items(), key=lambda item: bool(item[0])):
        gains = [name for name in reached if name not in usual]
        if not reached:
            cells = (cell for row in matrix.rows if row.group.name in groups for cell in row.cells.values())
            what = "no destination" + (" now; jobs wait" if any(cell.best == "waits" for cell in cells) else "")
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
