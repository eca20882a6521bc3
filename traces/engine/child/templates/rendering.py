"""Renders Ansible templates as its template module would."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from types import CodeType
from typing import Any

import jinja2

from traces.documents.base import InputError, bad_input
from traces.documents.files import ConfigFile, Upload
from traces.engine.child.templates import lacks, lines
from traces.engine.child.templates.scope import ENVIRONMENT, Scope, VariableError

_HEADER = "#jinja2:"
_HEADER_OPTIONS = re.compile(
    r"trim_blocks|lstrip_blocks|keep_trailing_newline|(block|variable|comment)_(start|end)_string"
)
MAX_RENDERED = 10 * 1024**2
# Takes the name in an `include` or `import`.
Finder = Callable[[str], Upload | None]


def render(template: Upload, scope: Scope, find: Finder) -> ConfigFile:
    """Render a template into a file of the same name. What is undefined goes to the current notes."""
    notes = lacks.notes.get()
    file = ConfigFile(name=template.name, upload=template.name, text="", template_lines=[])
    try:
        file.text = text_of(template, scope, find)
    except InputError:
        raise
    except Exception as error:
        if notes.undefined:  # the likelier cause
            return file
        raise failure(template.name, error) from error
    if len(file.text) > MAX_RENDERED:
        raise bad_input(f"It renders to more than {MAX_RENDERED // 1024**2} MB.", template.name)
    with suppress(Exception), lacks.noting():  # marks can upset a filter, and likeness is then good enough
        file.template_lines = lines.from_marks(text_of(template, scope, find, marked=True), file.text)
    file.template_lines = file.template_lines or lines.by_likeness(template.text, file.text)
    file.borrowed = lines.borrowed(file.text, notes.texts)
    return file


def text_of(template: Upload, scope: Scope, find: Finder, *, marked: bool = False) -> str:
    def included(name: str) -> tuple[str, str, None] | None:
        if not (found := find(name)):
            return None
        lacks.header_lines.setdefault(found.name, 0)
        lacks.notes.get().texts[found.name] = found.text
        return found.text, found.name, None

    lacks.header_lines[template.name] = int(template.text.startswith(_HEADER))
    options, plain, with_marks = _compiled(template.name, template.text)
    environment = ENVIRONMENT.overlay(loader=jinja2.FunctionLoader(included), **options)
    code = with_marks if marked else plain
    with replace(scope).in_force():  # a copy, since a template can change the lists that it reads
        return environment.template_class.from_code(environment, code, environment.make_globals(None)).render()


@lru_cache(maxsize=32)  # neighbouring commits share nearly all their templates
def _compiled(name: str, source: str) -> tuple[dict[str, Any], CodeType, CodeType]:
    """Return the options in a template's header, its code, and its code with marks for the lines."""
    options = {}
    if source.startswith(_HEADER):
        header, _, source = source.partition("\n")
        options = _header_options(header, name)
    environment = ENVIRONMENT.overlay(**options)
    tree = environment.parse(source, name, name)
    plain = environment.compile(tree, name, name)
    marked_tree = lines.Marker(lacks.header_lines[name]).visit(tree).set_environment(environment)
    return options, plain, environment.compile(marked_tree, name, name)


def failure(name: str, error: Exception) -> InputError:
    file = name
    line = None
    entry = error.__traceback__
    while entry:  # Jinja rewrites tracebacks to point into templates
        if entry.tb_frame.f_code.co_filename in lacks.header_lines:
            file = entry.tb_frame.f_code.co_filename
            line = entry.tb_lineno + lacks.header_lines[file]
        entry = entry.tb_next
    if isinstance(error, jinja2.TemplateSyntaxError) and error.filename in lacks.header_lines:
        file = error.filename
        line = error.lineno + lacks.header_lines[file]
    within = ""
    if isinstance(error, VariableError):
        within = f" (in the variable {error.name})"
        error = error.cause
    cause = "it ran out of memory" if isinstance(error, MemoryError) else getattr(error, "message", None) or error
    if isinstance(error, jinja2.TemplateNotFound):
        cause = f"it includes {error.name}, which is not among the files"
    return bad_input(f"The template cannot be rendered{within}: {str(cause).rstrip('.')}.", file, line)


def _header_options(header: str, name: str) -> dict[str, Any]:
    options = {}
    for pair in header.removeprefix(_HEADER).split(","):
        option, _, value = (part.strip() for part in pair.partition(":"))
        try:
            if not _HEADER_OPTIONS.fullmatch(option):
                raise ValueError(option)
            options[option] = ast.literal_eval(value)
        except (ValueError, SyntaxError) as error:
            raise bad_input(f"The #jinja2 header has an option that cannot be used: {pair.strip()}", name, 1) from error
    return options
