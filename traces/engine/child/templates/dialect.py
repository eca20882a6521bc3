"""Where Jinja behaves otherwise in Ansible 2.19 than on its own."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from functools import wraps
from typing import Any

import jinja2

from traces.engine.child.templates import lacks
from traces.engine.child.templates.filters import FILTERS, TESTS

VIEWS = (KeysView, ValuesView, ItemsView)


def install(environment: jinja2.Environment) -> None:
    filters = {name: _as_in_ansible(function) for name, function in (environment.filters | FILTERS).items()}
    filters |= dict.fromkeys(("default", "d"), environment.filters["default"])
    environment.filters.update(_with_full_names(filters))
    environment.tests.update(_with_full_names(environment.tests | TESTS))


def _with_full_names(functions: dict[str, Any]) -> dict[str, Any]:
    return functions | {f"ansible.builtin.{name}": function for name, function in functions.items()}


def _as_in_ansible(function: Callable[..., Any]) -> Callable[..., Any]:
    subject = int(hasattr(function, "jinja_pass_arg"))  # such a filter gets Jinja's context first

    @wraps(function)  # which keeps Jinja's marks for what to pass
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = [lacks.for_use(argument) for argument in args]
        if isinstance(given[subject], lacks.Placeholder):
            return given[subject]  # so that whatever is made of a secret stays marked
        return as_list(function(*given, **kwargs))

    return wrapper


def as_list(value: Any) -> Any:
    """A lazy result would be true even when empty, and have no length."""
    return list(value) if isinstance(value, (Iterator, *VIEWS)) else value


def as_printed(value: Any) -> Any:
    return "" if value is None else _without_tuples(as_list(value))


def _without_tuples(value: Any) -> Any:
    if type(value) in (list, tuple):
        return [_without_tuples(item) for item in value]
    return {key: _without_tuples(item) for key, item in value.items()} if type(value) is dict else value


def with_literal_backslashes(environment: jinja2.Environment, source: str) -> str:
    r"""Keep backslashes literal for a variable's value, in whose expressions `'\1'` is a backslash and a digit. Its
    statements are as usual.
    """
    if "\\" not in source:
        return source
    parts = []
    is_in_expression = False
    for _, kind, text in environment.lex(source):
        if kind in ("variable_begin", "variable_end"):
            is_in_expression = kind == "variable_begin"
        parts.append(text.replace("\\", "\\\\") if kind == "string" and is_in_expression else text)
    return "".join(parts)
