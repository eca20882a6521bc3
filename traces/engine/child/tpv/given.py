"""What a block gets from the config. While that and its code are the same, its recorded answer holds.

It is read off the code's text, since the branch that talks to the live world cannot be run here. Galaxy's own objects
do not count: they are the recorded job's on any config.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from traces.documents.recording import CANDIDATE
from traces.engine.child import fields
from traces.engine.child.tpv import entities
from traces.engine.child.tpv.outcomes import CANDIDATES, ENTITY_NAMES

_GALAXYS = {"app", "tool", "user", "job", "job_wrapper", "workflow_invocation_uuid"}
_KEYED = ("params", "context", "resubmit")
# Attributes by which code reads a field of another name.
_READS = dict.fromkeys(("tpv_tags", "tpv_dest_tags", "score", "tag_values_match"), "tags")
_READS |= {"dest_name": "destination_name_override", "weighted_random_sampling": "params.weight"}
_READS_ANY_FIELD = {"getattr", "setattr", "vars", "__dict__", "model_dump", "matches", "evaluate", "evaluate_resources"}
_KNOWN_MODULES = ("random", "tpv", "itertools", "functools", "sqlalchemy", "math")


@dataclass(frozen=True)
class _Mentions:
    names: tuple[str, ...]
    fields: frozenset[str] | None  # whole sections and single keys; none if it could read any
    reads_clock: bool

    def of(self, entity: Any) -> dict[str, Any]:
        if not entities.is_entity(entity):
            return {}
        # A destination that has been combined with the job has the tags of both.
        flat = entities.flatten(entity) | {"tags.of the job": entities.wanted_tag_pairs(entity)}
        if self.fields is None:
            return flat
        return {name: value for name, value in flat.items() if self.fields & {name, name.partition(".")[0]}}


@lru_cache(maxsize=2000)
def _mentions(code: str, is_template: bool) -> _Mentions:
    try:
        nodes = list(ast.walk(ast.parse(f"f'''{code}'''" if is_template else code)))
    except SyntaxError:
        return _Mentions((), frozenset(), reads_clock=False)
    names = _names(nodes)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    words = names | {node.attr for node in attributes}
    keys = dict(filter(None, map(_constant_key, nodes)))
    read = {_READS.get(node.attr, node.attr) + keys.get(node, "") for node in attributes}
    read |= {_READS[name] for name in names & _READS.keys()}
    is_opaque = bool(words & _READS_ANY_FIELD) or _hands_entities_out(nodes)
    reads_clock = bool(words & {"now", "today", "utcnow", "time"})
    return _Mentions(tuple(sorted(names)), None if is_opaque else frozenset(read), reads_clock)


def _constant_key(node: ast.AST) -> tuple[ast.AST, str] | None:
    """Split `x.params["a"]` or `x.params.get("a")` into the node of `x.params` and ".a"."""
    match node:
        case (
            ast.Subscript(value=ast.Attribute() as attribute, slice=ast.Constant(value=key))
            | ast.Call(
                func=ast.Attribute(value=ast.Attribute() as attribute, attr="get"), args=[ast.Constant(value=key), *_]
            )
        ) if attribute.attr in _KEYED:
            return attribute, f".{key!s}"
    return None


def _hands_entities_out(nodes: list[ast.AST]) -> bool:
    """Return whether the code hands entities to a function of the site's own, whose text we do not have."""
    imported = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                if module.partition(".")[0] not in _KNOWN_MODULES:
                    imported.add(alias.asname or alias.name.partition(".")[0])
    holders = _holders(nodes)
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        # As with `key=`, the site's function may also be an argument.
        is_sites = imported & (_names(ast.walk(call.func)) | _names(arguments))
        if is_sites and holders & _passed_whole([call]):
            return True
    return False


def _holders(nodes: list[ast.AST]) -> set[str]:
    """Return the names that may stand for an entity, or hold some."""
    holders = {*ENTITY_NAMES, CANDIDATES, "mapper"}
    if holders & _passed_whole(nodes[:1]):
        holders |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    flows: list[tuple[list[ast.expr], ast.expr]] = []
    for node in nodes:
        match node:
            case ast.Assign(targets=targets, value=value):
                flows.append((targets, value))
            case ast.NamedExpr(target=target, value=value):
                flows.append(([target], value))
            case ast.For(target=looped, iter=value) | ast.comprehension(target=looped, iter=value):
                flows.append(([looped], value))
    for _ in flows:  # as often as it takes for the longest chain
        for targets, value in flows:
            if holders & _passed_whole([value]):
                holders |= _passed_whole(targets)
    return holders


def _passed_whole(trees: Sequence[ast.AST]) -> set[str]:
    """Return the names that are used for more than one attribute of theirs. That of `mapper` holds entities again."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    only_asked = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr != "destinations"}
    return _names(node for node in nodes if node not in only_asked)


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(fields.plain(value), sort_keys=True).encode()).hexdigest()[:8]


def given_to(code: str, is_template: bool, context: dict[str, Any]) -> dict[str, str]:
    mentions = _mentions(code, is_template)
    given: dict[str, str] = {}
    for name in mentions.names:
        if name in _GALAXYS or name not in context:
            continue
        if name in ENTITY_NAMES:
            sections: dict[str, dict[str, Any]] = {}
            for field, value in mentions.of(context[name]).items():
                sections.setdefault(field.partition(".")[0], {})[field] = value
            given |= {f"{name}.{section}": _digest(section_value) for section, section_value in sections.items()}
        elif name == CANDIDATES:
            given |= {f"{CANDIDATE}{entities.id_or(each, '')}": _digest(mentions.of(each)) for each in context[name]}
        elif name == "mapper":
            destinations = context[name].destinations
            given["mapper.destinations"] = _digest({key: mentions.of(each) for key, each in destinations.items()})
        else:
            given[name] = _digest(context[name])
    return given


def reads_clock(code: str, is_template: bool) -> bool:
    return _mentions(code, is_template).reads_clock
