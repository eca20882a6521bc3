"""Renders Ansible templates as its template module would."""

import ast
import difflib
import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import jinja2
import yaml
from jinja2.runtime import Context
from jinja2.utils import missing

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import Rendered, Rendering
from traces.engine.child.templates import dialect

_HEADER = "#jinja2:"
_HEADER_OPTIONS = re.compile(
    r"trim_blocks|lstrip_blocks|keep_trailing_newline|(block|variable|comment)_(start|end)_string"
)
_ONE_EXPRESSION = re.compile(r"\{\{((?!\}\}).)*\}\}", re.DOTALL)
MAX_RENDERED = 10 * 1024**2


class _Vaulted:
    pass


class _Unsafe(str):
    """Text that Ansible does not treat as a template."""


class _VariablesLoader(yaml.SafeLoader):
    pass


_VariablesLoader.add_constructor("!vault", lambda loader, node: _Vaulted())
_VariablesLoader.add_constructor("!unsafe", lambda loader, node: _Unsafe(node.value))


class Session:
    def render(
        self,
        wanted: list[str],
        uploads: list[dict[str, str]],
        variable_files: list[dict[str, str]],
        variables: dict[str, str],
    ) -> Iterator[Rendered]:
        try:
            values = {name: value for file in variable_files for name, value in _read_variables(**file).items()}
            for path, typed in variables.items():
                _assign(values, path, typed)
            renderer = _Renderer({upload["name"]: upload["text"] for upload in uploads}, values)
            files = {name: renderer.render(name) for name in wanted}
            yield Rendered(files=files, vaulted=sorted(renderer.vaulted), problems=renderer.problems())
        except InputError as error:
            yield Rendered(problems=error.problems)


def _read_variables(name: str, text: str) -> dict[str, Any]:
    if text.startswith("$ANSIBLE_VAULT"):
        return {}  # what it holds comes up as undefined, for the admin to fill in
    try:
        values = yaml.load(text, _VariablesLoader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise bad_input(f"Not valid YAML: {getattr(error, 'problem', error)}.", name, mark and mark.line + 1) from error
    if not isinstance(values, dict):
        raise bad_input("A variable file must be a mapping of names to values.", name, 1)
    return values


def _assign(values: dict[str, Any], path: str, typed: str) -> None:
    """Takes what the admin typed as text, unless it is plainly a list, a mapping, a number or a truth value."""
    try:
        value = yaml.safe_load(typed) if re.fullmatch(r"\[.*\]|\{[^{].*\}|true|false|-?[1-9]\d*|0", typed) else typed
    except yaml.YAMLError:
        value = typed
    *parents, name = path.split(".")
    for parent in parents:
        if not isinstance(values.get(parent), dict):
            values[parent] = {}
        values = values[parent]
    values[name] = value


class _Renderer:
    def __init__(self, texts: dict[str, str], values: dict[str, Any]) -> None:
        self.texts = texts
        self.values = {"ansible_managed": "Ansible managed"} | values
        self.resolved: dict[str, Any] = {}
        self.resolving: list[str] = []
        self.paths: dict[int, str] = {}  # of the mappings within variables, to name what they lack
        self.undefined: dict[str, tuple[str | None, int | None]] = {}
        self.vaulted: set[str] = set()
        self.environment = self._environment()

    def _environment(self) -> jinja2.Environment:
        renderer = self

        class Variables(Context):
            def resolve_or_missing(self, key: str) -> Any:
                found = super().resolve_or_missing(key)
                return renderer.variable(key) if found is missing and key in renderer.values else found

            def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
                result = super().call(function, *args, **kwargs)
                return dialect.as_list(result) if isinstance(result, dialect.VIEWS) else result

        class Noted(jinja2.ChainableUndefined):
            """Carries on, so that one pass finds every undefined variable."""

            def _note(self) -> None:
                path = renderer.paths.get(id(self._undefined_obj))
                name = f"{path}.{self._undefined_name}" if path else str(self._undefined_name)
                if self._undefined_name is not None:  # not the result of `x if y` without an else
                    renderer.undefined.setdefault(name, renderer.position())

            def __str__(self) -> str:
                self._note()
                return ""

            def __iter__(self) -> Iterator[Any]:
                return iter(str(self))

            def __len__(self) -> int:
                return len(str(self))

            def __bool__(self) -> bool:
                return bool(str(self))

            def __eq__(self, other: object) -> bool:
                return bool(self)

            def _carry_on(self, *args: Any, **kwargs: Any) -> Any:
                self._note()
                return self

            __repr__ = __str__  # as part of a list that is printed
            __hash__ = jinja2.ChainableUndefined.__hash__
            __int__ = __len__  # type: ignore[assignment]
            __call__ = __add__ = __radd__ = __sub__ = __mul__ = __rmul__ = __truediv__ = _carry_on
            __lt__ = __le__ = __gt__ = __ge__ = _carry_on

        environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(self._included),
            undefined=Noted,
            trim_blocks=True,
            keep_trailing_newline=True,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            finalize=dialect.as_printed,
        )
        environment.context_class = Variables
        dialect.install(environment)
        environment.globals.update(dict.fromkeys(("lookup", "query", "q"), _no_lookups))
        return environment

    def _included(self, name: str) -> tuple[str, str, None] | None:
        found = [path for path in self.texts if f"/{path}".endswith(f"/{PurePosixPath(name)}")]
        return (self.texts[found[0]], found[0], None) if len(found) == 1 else None

    def variable(self, name: str) -> Any:
        if name in self.resolving:
            raise ValueError(f"the variables {' and '.join(self.resolving)} refer to each other in a circle")
        if name not in self.resolved:
            self.resolving.append(name)
            self.resolved[name] = self._expand(self.values[name], name)
            self.resolving.pop()
        return self.resolved[name]

    def _expand(self, value: Any, path: str) -> Any:
        if isinstance(value, _Vaulted):
            self.vaulted.add(path)
            return f"VAULT-ENCRYPTED-{re.sub(r'[^A-Za-z0-9_.]', '_', path)}"
        if isinstance(value, dict):
            expanded = {key: self._expand(item, f"{path}.{key}") for key, item in value.items()}
            self.paths[id(expanded)] = path
            return expanded
        if isinstance(value, list):
            return [self._expand(item, path) for item in value]
        if type(value) is not str or not re.search(r"\{[{%#]", value):
            return value
        value = dialect.with_literal_backslashes(self.environment, value)
        if _ONE_EXPRESSION.fullmatch(value):  # keeps its type, as a list stays a list
            expression = self.environment.compile_expression(value[2:-2].strip("-"), undefined_to_none=False)
            return dialect.as_list(expression())
        return self.environment.from_string(value).render()

    def position(self) -> tuple[str | None, int | None]:
        frame: Any = sys._getframe()
        while frame:
            template = frame.f_globals.get("__jinja_template__")
            if template and template.filename in self.texts:
                line = template.get_corresponding_lineno(frame.f_lineno)
                return template.filename, line + self._offset(template.filename)
            frame = frame.f_back
        return None, None

    def _offset(self, name: str) -> int:
        return int(self.texts[name].startswith(_HEADER))

    def render(self, name: str) -> Rendering:
        source = self.texts[name]
        environment = self.environment
        try:
            if self._offset(name):
                header, _, source = source.partition("\n")
                environment = environment.overlay(**_header_options(header, name))
            code = environment.compile(source, name, name)
            text = environment.template_class.from_code(environment, code, environment.make_globals(None)).render()
        except InputError:
            raise
        except Exception as error:
            if self.undefined:  # the likelier cause
                return Rendering(text="", template_lines=[])
            raise self._failure(name, error) from error
        if len(text) > MAX_RENDERED:
            raise bad_input(f"It renders to more than {MAX_RENDERED // 1024**2} MB.", name)
        return Rendering(text=text, template_lines=_template_lines(self.texts[name], text))

    def _failure(self, name: str, error: Exception) -> InputError:
        file = name
        line = None
        entry = error.__traceback__
        while entry:  # Jinja rewrites tracebacks to point into templates
            if entry.tb_frame.f_code.co_filename in self.texts:
                file = entry.tb_frame.f_code.co_filename
                line = entry.tb_lineno + self._offset(file)
            entry = entry.tb_next
        cause = "it ran out of memory" if isinstance(error, MemoryError) else getattr(error, "message", None) or error
        if isinstance(error, jinja2.TemplateNotFound):
            cause = f"it includes {error.name}, which is not among the files"
        within = f" (in the variable {self.resolving[-1]})" if self.resolving else ""
        return bad_input(f"The template cannot be rendered{within}: {str(cause).rstrip('.')}.", file, line)

    def problems(self) -> list[Problem]:
        return [
            Problem(file=file, line=line, message=f"The variable {name} is undefined.", needs="variable", subject=name)
            for name, (file, line) in self.undefined.items()
        ]


def _no_lookups(*args: Any, **kwargs: Any) -> None:
    raise ValueError("lookups read from the Ansible controller, which is not here. Use a variable in its place")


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


def _template_lines(template: str, rendered: str) -> list[int]:
    """Lines that came through unchanged, or one for one, are known. What a loop or a macro wrote is not."""
    before = template.splitlines()
    after = rendered.splitlines()
    lines = [0] * len(after)
    for change, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change == "equal" or (end - start == last - first and "{%" not in "".join(before[start:end])):
            lines[first:last] = range(start + 1, end + 1)
    return lines
