"""A program that was written against a release keeps working."""

import inspect
from functools import reduce
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from traces import released


def offered():
    for names in sorted(Path(__file__).parent.glob("releases/*/names.txt")):
        for line in names.read_text().splitlines():
            if not line.startswith("#"):
                module, _, held = line.partition(": ")
                yield from ((module, name) for name in held.split())


def fault(module, call):
    name, has_arguments, arguments = call.removesuffix(")").partition("(")
    try:
        thing = reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError):
        return "is gone"
    if not has_arguments:
        return None
    may_be_left_out = {argument.rstrip("="): argument.endswith("=") for argument in arguments.split(",") if argument}
    parameters = [held for held in inspect.signature(thing).parameters.values() if held.name != "self"]
    named = [held for held in parameters if held.kind not in (held.VAR_POSITIONAL, held.VAR_KEYWORD)]
    if [held.name for held in named if held.name in may_be_left_out] != list(may_be_left_out):
        return "takes other arguments"
    if any(held.default is held.empty and may_be_left_out.get(held.name, True) for held in named):
        return "needs more arguments"
    return None


def test_every_released_name_imports_and_takes_its_old_arguments():
    faults = [f"{module}:{call} {cause}" for module, call in offered() if (cause := fault(module, call))]
    assert faults == []


@pytest.mark.parametrize("old", [old for old in released.MOVED if ":" in old])
def test_no_newer_name_stands_in_an_old_ones_way(old):
    assert resolve_name(old) is resolve_name(released.MOVED[old])


def test_an_old_name_is_the_very_thing_that_has_moved():
    from traces.analysis.redaction import Redactor

    from traces.analysis import wording
    from traces.hiding import redactor
    from traces.models import Job, StoredJob

    assert (Redactor, Job) == (redactor.Redactor, StoredJob)
    assert wording.count(2, "job") == "2 jobs"
    starred = {}
    exec("from traces.analysis.redaction import *", starred)
    assert starred["Redactor"] is Redactor


@pytest.mark.parametrize("module", ["traces.models", "traces.analysis.redaction"])
def test_a_name_that_was_never_offered_is_still_missing(module):
    assert not hasattr(import_module(module), "Unheard")


def test_the_table_holds_only_what_a_release_offered():
    names = {f"{module}:{call.partition('(')[0]}" for module, call in offered()}
    assert set(released.MOVED) - names - {module for module, _ in offered()} == set()
