"""Whether a killed job is run again with more memory, and how a suggestion keeps that so."""

import ast

from traces.config import reading
from traces.sizing import lines, overriding
from traces.sizing.documents import Reruns
from traces.sizing.lookup import Lookup

# What Galaxy assumes of a handler without a condition covers memory too.
_CAUSES = ("memory_limit_reached", "any_failure")


def of(lookup: Lookup, stretch: lines.Stretch) -> Reruns:
    """Have TPV map the second attempt of the stretch's job."""
    engine = lookup.engine
    found = Reruns(dispatcher=engine.routing.dispatcher) if engine.routing else Reruns()
    first = stretch.outline
    conditions = [str(handler.get("condition") or _CAUSES) for handler in first.resubmit]
    if not any(cause in condition for condition in conditions for cause in _CAUSES):
        return found
    (second,) = engine.outline([stretch.example.but(attempt=2)], lookup.skip_rules)
    found.get_more = None if second.outcome == "undecided" else second.amount("mem") > first.amount("mem")
    old, new = (lines.setter(engine.config, outline) for outline in (first, second))
    if found.get_more and old and old is new and overriding.names_in(old, "mem"):
        found.factor = _factor(str(old.fields["mem"].value))
        found.first_tries_only = not found.factor
    elif found.get_more:
        found.first_tries_only = old is not new
    return found


def _factor(formula: str) -> str:
    match reading.nodes(formula):
        case (ast.Module(body=[ast.Expr(value=expression)]), *_):
            factor = _part_that_reads_the_job(expression)
            return "" if factor == "1" else factor
    return ""


def _part_that_reads_the_job(node: ast.expr) -> str:
    """Return the factors of a product that read the job, or `1` if there are none or it is no product."""
    match node:
        case ast.IfExp(test=test, body=body, orelse=other):
            yes, no = map(_part_that_reads_the_job, (body, other))
            return "1" if yes == no == "1" else f"({yes} if {ast.unparse(test)} else {no})"
        case ast.BinOp(op=ast.Mult(), left=left, right=right):
            return " * ".join(part for part in map(_part_that_reads_the_job, (left, right)) if part != "1") or "1"
        case ast.Call(func=ast.Name(id="int" | "float"), args=[ast.Call()]) | ast.BinOp(op=ast.Pow()):
            return ast.unparse(node) if "job" in reading.free_names(ast.unparse(node)) else "1"
    return "1"
