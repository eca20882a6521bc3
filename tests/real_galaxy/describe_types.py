"""Prints the members of what config code can reach. Galaxy's own Python runs it, to renew type_check/members.json."""

import ast
import functools
import inspect
import json
import textwrap

from galaxy import model
from galaxy.app import UniverseApplication
from galaxy.jobs import JobWrapper
from galaxy.tools import Tool
from galaxy.version import VERSION_MAJOR
from tpv.core import entities, helpers
from tpv.core.mapper import EntityToDestinationMapper

MODEL = """
    Job JobParameter JobToInputDatasetAssociation User Role History HistoryTagAssociation Dataset
    HistoryDatasetAssociation DynamicTool
"""
CLASSES = {name: [getattr(model, name)] for name in MODEL.split()} | {
    "UniverseApplication": [UniverseApplication],
    "JobWrapper": [JobWrapper],
    "GalaxyTool": [Tool],
    "EntityToDestinationMapper": [EntityToDestinationMapper],
    "SchedulingTags": [entities.SchedulingTags],
    "Destination": [entities.Destination],
    # What `entity` is changes as TPV goes.
    "Entity": [entities.Destination, entities.Rule],
}


@functools.cache
def parsed(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing)))


def signature(function, *, bound):
    arguments = ast.parse(f"def f({ast.unparse(function.args)}): ...").body[0].args
    arguments.args = arguments.args[bound:]
    arguments.defaults = [ast.Constant(...) for _ in arguments.defaults]
    return f"({ast.unparse(arguments)})" + (f" -> {ast.unparse(function.returns)}" if function.returns else "")


def declared(body, *, bound):
    """An annotation for each attribute, and a signature for each function."""
    for node in body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id, ast.unparse(node.annotation)
        elif isinstance(node, ast.FunctionDef):
            decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
            if not decorators:
                yield node.name, signature(node, bound=bound)
            elif not decorators[0].endswith(".setter"):
                yield node.name, ast.unparse(node.returns) if decorators == ["property"] and node.returns else ""


def assigned(tree):
    for node in ast.walk(tree):
        target = node.target if isinstance(node, ast.AnnAssign) else node
        if (
            isinstance(target, ast.Attribute)
            and isinstance(target.ctx, ast.Store)
            and ast.unparse(target.value) == "self"
        ):
            yield target.attr, ast.unparse(node.annotation) if node is not target else ""


def described(members):
    public = {name: members[name] for name in sorted(members) if not name.startswith("__")}
    return {
        "names": " ".join(public),
        "types": {name: type_name for name, type_name in public.items() if type_name and name[0] != "_"},
    }


def describe_class(classes):
    members = {}
    for klass in classes:
        members = dict.fromkeys(dir(klass), "") | members
        for base in reversed(klass.__mro__):
            if base.__module__.startswith(("galaxy.", "tpv.")):
                for name, annotation in assigned(parsed(base)):
                    members[name] = members.get(name) or annotation
                members |= dict(declared(parsed(base).body[0].body, bound=True))
    return described(members)


def describe_module(module):
    return described(dict.fromkeys(dir(module), "") | dict(declared(parsed(module).body, bound=False)))


if __name__ == "__main__":
    members = {name: describe_class(classes) for name, classes in CLASSES.items()}
    members |= {module.__name__: describe_module(module) for module in (helpers, entities)}
    print(json.dumps({"galaxy": VERSION_MAJOR, "members": members}, indent=1))
