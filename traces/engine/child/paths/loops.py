"""Tells which loops only ask whether some item passes a test.

One item stands for all of a user's roles or a history's tags. That is exact for such a loop. It is not for one that
counts items, tells several apart, or acts on an item that fails a test.
"""

import ast

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def only_looks_for_an_item(loop: ast.For | Comprehension, consumer: str = "") -> bool:
    """`consumer` is the function to which a comprehension is handed, such as `any`."""
    if isinstance(loop, ast.For):
        return _is_one_test(loop)
    if isinstance(loop, ast.DictComp) or consumer in ("sum", "len", "min", "max"):
        return False
    names = {name for part in loop.generators for name in _names(part.target)}
    if not all(_needs_a_match(test, names) for part in loop.generators for test in part.ifs):
        return False
    if consumer in ("any", "all"):
        return _needs_a_match(loop.elt, names, result=consumer == "any")
    return consumer == "next" or (isinstance(loop.elt, ast.Name | ast.Attribute | ast.Call) and _reads(loop.elt, names))


def _is_one_test(loop: ast.For) -> bool:
    names = _names(loop.target)
    nodes = [node for statement in loop.body for node in ast.walk(statement)]
    made_from_item = [node for node in nodes if isinstance(node, ast.Assign) and _reads(node.value, names)]
    names |= {name for node in made_from_item for target in node.targets for name in _names(target)}
    tests = [node for node in nodes if isinstance(node, ast.If | ast.IfExp) and _reads(node.test, names)]
    guarded = [node for test in tests for node in ast.walk(test)]
    return (
        (len(tests) == 1 or not (tests or made_from_item))
        and all(not test.orelse and _needs_a_match(test.test, names) for test in tests)
        and not any(isinstance(node, ast.AugAssign) for node in nodes)
        and not any(isinstance(node, ast.Continue) for node in guarded)
    )


def _needs_a_match(test: ast.expr, names: set[str], result: bool = True) -> bool:
    """Return whether it takes an item that matches something to give the test this result."""
    if not _reads(test, names):
        return True
    match test:
        case ast.BoolOp(values=parts):
            return all(_needs_a_match(part, names, result) for part in parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _needs_a_match(operand, names, not result)
        case ast.Compare(ops=[ast.NotEq() | ast.NotIn() | ast.Is()]):
            return not result
    return result and not isinstance(test, ast.IfExp)


def _names(target: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}


def _reads(node: ast.AST, names: set[str]) -> bool:
    """Return whether the code reads the item. Whether a role is deleted does not count, since none is."""
    if isinstance(node, ast.Attribute) and node.attr == "deleted":
        return False
    if isinstance(node, ast.Name):
        return node.id in names
    return any(_reads(child, names) for child in ast.iter_child_nodes(node))
