"""Says when two runs of TPV are in the same state, so that what follows need be explored only once."""

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

from traces.documents.base import RESOURCES
from traces.documents.code import Code, code_fields, only_reads, running_code, strings
from traces.documents.config import Definition, section
from traces.documents.job import Tool
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.texts import OfTool
from traces.engine.child.tpv import origins
from traces.engine.child.tpv.mapper import Mapper
from traces.engine.child.tpv.speedups import merging

_WORD = re.compile(r"[A-Za-z_]\w*")
_STAND_INS = {"app", "tool", "user", "job", "job_wrapper", "mapper", "resource_params", "workflow_invocation_uuid"}
_NO_STATE = {"evaluator", "rules", "id", "inherits", "no_qa_codes", "tpv_tags", "context", origins.KEY}
_SETTINGS = re.compile(r"\b(params|env)\b")
_SETTING_BY_NAME = re.compile(r"""\bparams(\[|\.get\()\s*['"]""")
_PARAM_WRITTEN = re.compile(r"""\bparams\[['"]([^'"]+)['"]\]\s*\+?=(?!=)""")
_PARAM_NEEDED = re.compile(r"""\bparams\[['"]([^'"]+)['"]\](?!\s*=[^=])""")
_QUOTED = re.compile(r"""(?=['"]([^'"]+)['"])""")
_RUNS_TEXT = re.compile(r"\b(eval|exec|compile|format|format_map|Template|eval_code_block)\b")
_LOOKS_AT_TAGS = re.compile(r"tpv_tags|tag_values_match")
_QUOTED_WORD = re.compile(r"'([\w.-]+)'")
_IS_SET = re.compile(r"entity\.params\.get\('\w+'\)")
_MANY_ENTRIES = 20


class States:
    def __init__(self, mapper: Mapper) -> None:
        definitions = mapper.loaded.definitions
        blocks = [(definition.kind, code) for definition in definitions for code in code_fields(definition)]
        every = "\n".join(
            dict.fromkeys(_python_in(code.python) for _, code in blocks if "{" in code.text or not code.is_template)
        )
        conditions = (code.text for _, code in blocks if code.field == "if")
        # Whether an entity's fields and context are all that one block of code leaves for the next.
        self.are_known = mapper.shares_objects and all(map(only_reads, conditions))
        self.are_known &= not re.search(r"\bself\b|\bentity\.(id|inherits)\b", every)
        self.can_meet = self.are_known and not re.search(r"\b(job|get_job\(\))\.(state|destination_)", every)
        self.reads_workflow = "workflow_invocation_uuid" in every
        self._settings_are_apart = _settings_are_apart(mapper)
        self.cannot_move_a_job = cache(self._cannot_move_a_job)
        self.is_relied_on = cache(self._is_relied_on)
        self._blocks = {code.text for _, code in blocks if "params" in code.text}
        self._reads_any_setting = bool(_SETTINGS.search(_SETTING_BY_NAME.sub("", every)))
        self._watched: set[str] | None = None
        self._code = every
        self.resources_set_by = {code.text: _resources_set_by(code) for _, code in blocks if not code.is_template}
        counts = Counter(name for definition in definitions for name in definition.fields)
        self._scores = [name[8:] for name, count in counts.items() if name[:8] == "context." and count > _MANY_ENTRIES]
        self._contexts: dict[tuple[str, str], dict[str, Any]] = {}

    @staticmethod
    @cache
    def _of(mapper: Mapper) -> "States":
        return States(mapper)

    @classmethod
    def watching(cls, mapper: Mapper, watched: list[str] | None) -> "States":
        """`watched` is as in `Exploration`. A config's code is read once, however often it is explored."""
        states = cls._of(mapper)
        states._watched = None if watched is None or states._reads_any_setting else set(watched)
        return states

    def reduced(self, entry: Any, is_tool: bool) -> Any:
        """Return a merged entry without what makes it differ from others for no reason.

        Params and variables that are constants, and that no code reads, are left out. A number in the context that
        many tools set, such as a score, becomes a symbol, of which only what code asks about it counts.
        """
        if not self.are_known:
            return entry
        entry = merging.deepcopy(entry)
        if self._watched is not None:
            entry.params = {
                name: value for name, value in (entry.params or {}).items() if self._counts("params", name, value)
            }
            entry.env = [item for item in entry.env or [] if self._counts("env", item.get("name"), item)]
        if not is_tool:
            return entry
        own = self._contexts[path.tool.id, path.tool.type] = dict(entry.context or {})
        for name in self._scores:
            if isinstance(own.get(name), int | float) and not isinstance(own[name], bool):
                entry.context[name] = OfTool(f"context.{name}", partial(self._score, name))
        return entry

    def _cannot_move_a_job(self, layers: tuple[origins.Layer, ...]) -> bool:
        """Whether it is a rule of jobs that only sets constant params or variables, and does not look at the user."""
        definitions = [layer.definition for layer in layers]
        blocks = [code for definition in definitions for code in code_fields(definition)]
        if not (self._settings_are_apart and definitions and all(at.kind != "destinations" for at in definitions)):
            return False
        is_plain = not any(
            re.search("[{}]" if code.is_template else r"\b(user|entity)\b", code.text) for code in blocks
        )
        return is_plain and all(map(_only_sets_settings, definitions))

    def _is_relied_on(self, code: str, can_run: bool) -> bool:
        """Return whether other code reads a param that this block may write.

        If the block cannot run here, code that allows for a missing param does not count, or nothing would be decided.
        """
        others = "\n".join(self._blocks - {code})
        computes_a_name = may_write(code, [])
        if computes_a_name and params_needed(others):
            return True
        read = _QUOTED.findall(_PARAM_WRITTEN.sub("", others)) if can_run else params_needed(others)
        return not set(read).isdisjoint(_PARAM_WRITTEN.findall(code))

    def _score(self, name: str, tool: Tool) -> Any:
        return self._contexts[tool.id, tool.type][name]

    def _counts(self, section: str, name: Any, value: Any) -> bool:
        assert self._watched is not None
        is_read = section == "params" and (" " in str(name) or repr(str(name)) in self._code)
        is_constant = not any(re.search(r"[{}\\']", text) for text in strings(value))
        return name is None or is_read or not is_constant or f"{section}.{name}" in self._watched


def may_write(code: str, names: list[str]) -> bool:
    """Return whether the block may set one of these params. A name that is not spelt out could be any."""
    spelt_out = re.findall(r"""entity\.params\[(?:['"]([^'"]*)['"]\])?""", code)
    return any(name in ("", *names) for name in spelt_out)


def params_needed(code: str) -> list[str]:
    return _PARAM_NEEDED.findall(code)


def _resources_set_by(code: Code) -> list[str]:
    if code.field == "execute":
        return [name for name in RESOURCES if re.search(rf"{name}\s*[-+*/]?=[^=]|setattr", code.text)]
    return [name for name in RESOURCES if code.field.endswith(name)]


def _only_sets_settings(definition: Definition) -> bool:
    return all(name == "if" or name.startswith(("params.", "env.")) for name in definition.fields)


def _settings_are_apart(mapper: Mapper) -> bool:
    """Whether code reads params only to ask if one is set, and then only to set others in a way that cannot crash."""
    default = mapper.tpv.config.tools.get(mapper.default_key)
    always_set = {*(default.context or ()), *(name for name in RESOURCES if getattr(default, name))} if default else ()
    for definition in mapper.loaded.definitions:
        blocks = [
            (code.is_template, _python_in(code.python))
            for code in code_fields(definition)
            if "{" in code.text or not code.is_template
        ]
        if any(_SETTINGS.search(text) for _, text in blocks):
            parts = ((is_template, part) for is_template, text in blocks for part in text.splitlines())
            is_safe = all(part in always_set if is_template else _IS_SET.fullmatch(part) for is_template, part in parts)
            if not (is_safe and _only_sets_settings(definition)):
                return False
    return True


@lru_cache(maxsize=20_000)
def _python_in(code: str) -> str:
    """Return the code without its comments and prose, and a template without the text around its expressions."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return code
    for node in ast.walk(tree) if not _RUNS_TEXT.search(code) else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value:
            node.value = " "
    if code.startswith("f'''"):
        return "\n".join(ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.FormattedValue))
    return ast.unparse(tree)


def state_of(entity: Any) -> Hashable:
    known = [value for name, value in vars(entity).items() if name not in _NO_STATE]
    tags = repr(vars(entity.tpv_tags))
    return as_key(known), tags, repr(entity.__pydantic_extra__), context_of(entity)


def context_of(entity: Any) -> Hashable:
    context = entity.context or {}
    return tuple(context), as_key(context.values())


def as_key(values: Iterable[Any]) -> Hashable:
    """Long texts are quicker to compare as they are than to print. Other values are printed, since 1 equals 1.0."""
    return tuple([value if value is None or isinstance(value, str) else (repr(value),) for value in values])


@lru_cache(maxsize=20_000)
def names_in(code: str) -> list[str]:
    return sorted(set(_WORD.findall(_python_in(code))) - _STAND_INS - {"entity", "self"})


def read_by(code: str, context: dict[str, Any]) -> list[Any]:
    """Return the values that the code may read, other than the job's."""
    read: list[Any] = [(name, context[name]) for name in names_in(code) if name in context]
    if "entity" in code:
        entity = context["entity"]
        fields = _fields_read(code)
        read.append(state_of(entity) if fields is None else [getattr(entity, name, None) for name in fields])
        read.append([*vars(entity.tpv_tags).values()])
    return read


@lru_cache(maxsize=20_000)
def _fields_read(code: str) -> list[str] | None:
    """Return None if the code hands the entity to anything but TPV's helper for tags, or calls one of its methods."""
    text = re.sub(r"tag_values_match\(\s*entity\b", "", _python_in(code))
    if re.search(r"\bentity\b(?!\.\w+\b(?!\())", text):
        return None
    return sorted(set(re.findall(r"\bentity\.(\w+)", text)) - {"tpv_tags"})


@lru_cache(maxsize=20_000)
def reads_only_the_tool(code: str) -> bool:
    """Return whether it reads the tool's id or type, and nothing else that it has not assigned itself."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError:
        return False
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {name.id for name in names} - {name.id for name in names if isinstance(name.ctx, ast.Store)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return read <= {"tool", "any", "all"} and attributes <= {"id", "tool_type", "startswith", "endswith"}


@lru_cache(maxsize=20_000)
def tags_named_by(layer: origins.Layer) -> set[str]:
    """Return the tags that a definition writes, and the words in quotes where its code looks at tags."""
    blocks = (_python_in(code.python) for code in running_code(layer.definition))
    in_code = (word for text in blocks if _LOOKS_AT_TAGS.search(text) for word in _QUOTED_WORD.findall(text))
    return {*section(layer.definition.fields, "tags"), *in_code}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]
