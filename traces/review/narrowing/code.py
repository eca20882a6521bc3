"""What can be told of config code from its text."""

import ast
import re
from collections.abc import Collection, Iterable
from typing import Any

_MAKES_TAGS = re.compile(r"add_tag|SchedulingTags|\bTag\(")
_HOLDS_TAGS = re.compile(r"tpv_tags(?!\.filter\(|\.tags\b)")
_SEES_WHOLE_DESTINATIONS = re.compile(r"\.(score|matches|rank|dict|json)\b|model_dump|__dict__|\b(vars|eval|exec)\(")
_AS_TEXT_OR_BY_NAME = re.compile(r"""\b(getattr|attrgetter|str|repr|format|dict|evaluate\w*)\(|\bf['"]|%""")
_ALL_TAGS = {"require", "prefer", "accept", "reject", "tags", "all_tag_values", "match", "inherit", "combine"}


def may_read(blocks: Iterable[str], fields: Collection[str]) -> bool:
    """Return whether code that holds destinations could notice these fields of theirs."""
    names = ["dest_name" if field == "destination_name_override" else field for field in fields]
    sees_all = (_SEES_WHOLE_DESTINATIONS, _AS_TEXT_OR_BY_NAME)
    return any(any(name in code for name in names) or any(one.search(code) for one in sees_all) for code in blocks)


def may_give_tags(code: str) -> bool:
    return bool(_MAKES_TAGS.search(code) or (_HOLDS_TAGS.search(code) and not _only_reads_tags(code)))


def _only_reads_tags(code: str) -> bool:
    """Follow a job's tags into variables and into the block's own functions."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        return False
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    uses: list[ast.expr] = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr == "tpv_tags"]
    if len(uses) != code.count("tpv_tags"):  # such as in a text for `getattr`
        return False
    followed = set[str]()
    while uses:
        use = uses.pop()
        match parents[use]:
            case ast.Attribute(_, "filter" | "tags", ast.Load()):
                continue
            case ast.Assign([ast.Name(name)]):
                pass
            case ast.Call() as call if name := _parameter_for(use, call, nodes):
                pass
            case _:
                return False
        if name not in followed:
            followed.add(name)
            uses += (node for node in _named(name, nodes) if isinstance(node.ctx, ast.Load))
    return True


def _named(name: str, nodes: list[ast.AST]) -> list[ast.Name]:
    return [node for node in nodes if isinstance(node, ast.Name) and node.id == name]


def _parameter_for(argument: ast.expr, call: ast.Call, nodes: list[ast.AST]) -> str:
    """The name is empty unless the block has one plain function of that name, and nothing else."""
    called = getattr(call.func, "id", "")
    defined = [node for node in nodes if called in (getattr(node, field, None) for field in ("name", "arg", "asname"))]
    is_rebound = any(not isinstance(node.ctx, ast.Load) for node in _named(called, nodes))
    if is_rebound or any(isinstance(given, ast.Starred) for given in call.args):
        return ""
    match defined:
        case [ast.FunctionDef(args=ast.arguments(posonlyargs=[], args=parameters), decorator_list=[])]:
            return next((each.arg for given, each in zip(call.args, parameters, strict=False) if given is argument), "")
    return ""


def may_see_other_tags(code: str, categories: Collection[str]) -> bool:
    """Return whether it could notice a destination's tag in one of these categories, without asking for it by name."""
    if _SEES_WHOLE_DESTINATIONS.search(code):
        return True
    if "dest_tags" not in code:
        return False
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        return True
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "filter"]
    is_only_filtered = bool(calls) and not names & _ALL_TAGS and "getattr" not in code
    return not (is_only_filtered and all(_passes_over(call, categories) for call in calls))


def _passes_over(call: ast.Call, categories: Collection[str]) -> bool:
    """Check a call of `filter(tag_type, tag_value)`. Before TPV 3.2, ACCEPT alone lets every tag through."""
    given = dict(zip(("tag_type", "tag_value"), call.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    if getattr(given.get("tag_value"), "attr", "") == "value":
        return True
    wanted = given.get("tag_type")
    named = [getattr(item, "attr", "") for item in (wanted.elts if isinstance(wanted, ast.List) else [wanted])]
    return bool(named) and all(name.lower() in {"require", "prefer", "reject"} - set(categories) for name in named)


class _Unknown(Exception):
    pass


def is_false_for(condition: Any, tool_id: str) -> bool:
    """Evaluate the conditions by which a destination's rule picks its tools, such as `'bakta' in tool.id`."""
    try:
        return not _value(ast.parse(str(condition).strip(), mode="eval").body, tool_id)
    except (_Unknown, SyntaxError, ValueError, TypeError, RecursionError):
        return False


def _value(node: ast.expr, tool_id: str) -> Any:
    match node:
        case ast.Attribute(ast.Name("tool"), "id"):
            return tool_id
        case ast.Constant() | ast.List() | ast.Tuple() | ast.Set():
            return ast.literal_eval(node)
        case ast.BoolOp(ast.And(), values):
            return all(_value(value, tool_id) for value in values)
        case ast.BoolOp(ast.Or(), values):
            return any(_value(value, tool_id) for value in values)
        case ast.Compare(left, [ast.In() | ast.Eq() as operator], [right]) if not _has_logic(left, right):
            one = _value(left, tool_id)
            other = _value(right, tool_id)
            return one in other if isinstance(operator, ast.In) else one == other
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("tool"), "id"), "startswith"), [ast.Constant(start)], []):
            return tool_id.startswith(start)  # type: ignore[arg-type]
    raise _Unknown


def _has_logic(*nodes: ast.expr) -> bool:
    """`and` and `or` are read here only for their truth."""
    return any(isinstance(node, ast.BoolOp) for node in nodes)
