"""What stands out in an access matrix."""

from collections.abc import Iterator

from traces.documents.job import Job, JobPart
from traces.explain.access import AccessRow, Matrix
from traces.text.marks import code
from traces.text.wording import amounts, count, listed, number, quoted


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


def _reached(row: AccessRow) -> dict[str, int]:
    """Return the destinations that the group reaches, each with the number of tools that do."""
    return {name: cell.tools["reach"] for name, cell in row.cells.items() if cell.best == "reach"}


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
    counts = [(waiting, "tool waits", "tools wait"), (undecided, "tool is undecided", "tools are undecided")]
    lead = f"no destination with {blocked:,} of {total:,} tools" if blocked else "no destination now"
    return f"{lead}; {listed(count(*counted) for counted in counts if counted[0])}"


def _nothing_uncounted(row: AccessRow) -> str:
    """Supply the counts for a matrix that was stored before tools were counted."""
    found = {cell.best for cell in row.cells.values()} | set(row.held.tools)
    if "unknown" in found:
        return "no destination for certain; some jobs are undecided"
    return "no destination now; some jobs wait" if "waits" in found else "no destination"


def _differences(row: AccessRow, ordinary: AccessRow) -> Iterator[str]:
    reached, usual = _reached(row), _reached(ordinary)
    if not reached:
        if usual or _nothing(row) != _nothing(ordinary):
            yield _nothing(row)
        return
    if lost := usual.keys() - reached.keys():
        yield f"only {quoted(reached, 6)}"
    if gains := [name for name in reached if name not in usual]:
        yield f"an ordinary user does not reach {quoted(gains, 6)}" if lost else f"also {quoted(gains, 6)}"
    others = [name for name in reached if name in usual and reached[name] != usual[name]]
    if counts := [f"{code(name)} with {count(reached[name], 'tool')} instead of {usual[name]:,}" for name in others]:
        yield listed(counts, 3)
    if row.tools["unknown"] != ordinary.tools["unknown"]:
        yield f"{count(row.tools['unknown'], 'tool')} undecided instead of {ordinary.tools['unknown']:,}"
    if row.asks and ordinary.asks and amounts(row.asks) != amounts(ordinary.asks):
        yield f"asks for {amounts(row.asks)} instead of {amounts(ordinary.asks)}"


def caveats(matrix: Matrix) -> list[str]:
    lines = list(matrix.remarks)
    if rules := dict.fromkeys(rule for row in matrix.rows for rule in row.live_rules):
        lines.append(
            f"Live conditions were tried both ways: {quoted(rules, 4)}. A cell that hangs on one is undecided. "
            "Amounts and caps hold where none of them matches."
        )
    if any(_reached(row) and not row.asks for row in matrix.rows):
        lines.append("Cores and memory are compared only where a row shows them, which takes a check of a single tool.")
    if any(row.held.tools for row in matrix.rows):
        lines.append(
            "Tools that wait or are undecided before TPV looks at any destination are counted beside their row, and in "
            "no cell. They may yet reach a destination that is shown as not reached."
        )
    return lines


def summary(matrix: Matrix) -> tuple[str, list[str]]:
    """Return a headline, and a line for each set of groups that differ alike, those that reach nothing first."""
    ordinary = next(row for row in matrix.rows if row.group.kind == "ordinary")
    alike: dict[str, list[str]] = {}
    for row in sorted(matrix.rows, key=lambda row: bool(_reached(row))):
        if difference := "; ".join(_differences(row, ordinary)):
            alike.setdefault(difference, []).append(row.group.name)
    lines = [f"An ordinary user reaches {quoted(_reached(ordinary), 6) or _nothing(ordinary)}."]
    lines += [f"{listed(groups, 2)}: {difference}." for difference, groups in alike.items()]
    differing = sum(map(len, alike.values()))
    if not differing:
        return "Every group reaches the same destinations", lines
    return f"{count(differing, 'group')} {'differs' if differing == 1 else 'differ'} from an ordinary user", lines
