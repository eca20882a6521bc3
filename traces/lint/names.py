"""Code that reads a name which will not be there."""

import builtins
from collections.abc import Iterable, Iterator

from traces.config import reading
from traces.documents.base import RESOURCE_FIELDS
from traces.documents.code import Code, code_fields, running_code
from traces.documents.config import Config, Definition
from traces.documents.findings import Explanation, Finding, Mistake
from traces.lint import places, spelling
from traces.text.wording import did_you_mean

_GIVEN = {"app", "tool", "user", "job", "job_wrapper", "resource_params", "workflow_invocation_uuid", "mapper"}
_GIVEN |= {"entity", "self", "helpers", "input_size"}
# What TPV adds to the context as it goes, in order.
_LATER = (*RESOURCE_FIELDS, "candidate_destinations", "env", "params", "resubmit", "dest_name")
SET_BY_TPV = {*_GIVEN, *_LATER, "log"}


class NameUndefined(Mistake, code="undefined-name", severity="error"):
    field: str
    name: str
    is_template: bool
    set_in_block: str | None = None
    is_too_early: bool = False  # TPV defines it later
    nearest: str | None = None

    def explain(self) -> Explanation:
        cause = "which nothing defines"
        fix = "Import it, or define it under `context`."
        if self.set_in_block:
            cause = f"which exists only in the `{self.set_in_block}` block"
            fix = "Define it under `context`, where every block sees it."
        elif self.is_too_early:
            cause = "which TPV has not worked out at that point"
            fix = _instead(self.name)
        elif self.nearest:
            fix = did_you_mean(self.nearest)
        elif self.is_template:
            fix += f" For a literal brace, as in a shell variable, write `{{{{{self.name}}}}}`."
        return Explanation(
            f"`{self.field}` reads `{self.name}`, {cause}. A job that gets that far crashes with a NameError.", fix
        )


def _instead(name: str) -> str:
    if name in RESOURCE_FIELDS:
        return f"Read `entity.{name}`, which may still be an expression."
    if name == "candidate_destinations":
        return "Only `rank` code has it. Elsewhere, read `mapper.destinations`."
    return "Put the value under `context`, with a default in the default entry, and read it by that name."


def _available(definition: Definition, code: Code) -> tuple[str, ...]:
    name = code.field.partition(".")[0]
    if name in ("if", "execute", "fail"):
        return _LATER[: len(RESOURCE_FIELDS) + 1] if definition.kind == "destinations" else ()
    if name in RESOURCE_FIELDS:
        # A destination evaluates resources a second time, when all have a value.
        return RESOURCE_FIELDS if definition.kind == "destinations" else RESOURCE_FIELDS[: RESOURCE_FIELDS.index(name)]
    return _LATER[: _LATER.index(name)] if name in _LATER else _LATER


def _defined_names(config: Config) -> set[str]:
    """Return the names that every block may have. An `execute` can put any text that it holds into the context."""
    executed = (each.fields["execute"].value for each in config.definitions if "execute" in each.fields)
    set_by_code = (name for code in executed if "context" in code for name in reading.constants(code))
    return {*_GIVEN, *dir(builtins), *config.code_names, *config.context, *set_by_code}


def words_in_code(config: Config) -> set[str]:
    """Return names that code reads, and texts by which it may look one up."""
    texts = {code.python for definition in config.definitions for code in running_code(definition)}
    return {word for text in texts for word in (*reading.free_names(text), *reading.constants(text))}


def check(config: Config, definitions: Iterable[Definition]) -> Iterator[Finding]:
    known = _defined_names(config)
    for definition in definitions:
        for code in running_code(definition):
            for name, line in reading.free_names(code.python).items():
                if name not in known and name not in _available(definition, code):
                    yield _finding(definition, code, name, line, known)


def _finding(definition: Definition, code: Code, name: str, line: int, known: set[str]) -> Finding:
    spellings = known - set(dir(builtins)) | set(_available(definition, code))
    mistake = NameUndefined(
        field=code.field,
        name=name,
        is_template=code.is_template,
        set_in_block=_block_that_sets(name, definition, code),
        is_too_early=name in _LATER,
        nearest=spelling.nearest(name, spellings),
    )
    at = definition.on_line(code.line(line))
    meant = None if mistake.is_too_early or mistake.set_in_block else spelling.surely_meant(name, spellings)
    return mistake.finding(at, places.identity(definition), code.field, name, repair=spelling.respelt(at, name, meant))


def _block_that_sets(name: str, definition: Definition, code: Code) -> str | None:
    others = (other for other in code_fields(definition) if other.field != code.field)
    return next((other.field for other in others if name in reading.Block(other.python, {}).assigned), None)
