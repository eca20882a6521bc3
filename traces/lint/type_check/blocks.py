"""Checks each block of a config, with the names that TPV gives it and what the rules before it have tested."""

import ast
from collections.abc import Iterator
from dataclasses import asdict
from functools import reduce

from traces.config import reading
from traces.documents.base import RESOURCE_FIELDS
from traces.documents.code import Code, running_code
from traces.documents.config import Config, Definition, Entry
from traces.documents.findings import Finding
from traces.lint import places, spelling
from traces.lint.type_check import values
from traces.lint.type_check.mistakes import Fault, TypeMistake
from traces.lint.type_check.statements import Statements
from traces.lint.type_check.values import DICT, FUNCTION, LIST, NUMBER, TEXT, UNKNOWN, Value

_GIVEN = {
    "app": Value("UniverseApplication"),
    "tool": Value("GalaxyTool"),
    "user": Value("User", absent="user"),
    "job": Value("Job"),
    "job_wrapper": Value("JobWrapper", absent="job_wrapper"),
    "resource_params": Value(DICT, absent="resource_params"),
    "workflow_invocation_uuid": Value(TEXT, absent="workflow_invocation_uuid"),
    "mapper": Value("EntityToDestinationMapper"),
    "entity": Value("Entity"),
    "self": Value("Entity"),
    "helpers": Value(values.HELPERS),
    "input_size": Value(NUMBER),
    "candidate_destinations": Value(LIST, Value("Destination")),
}
Present = frozenset[str]


def check(config: Config) -> Iterator[Finding]:
    checker = _Checker(config)
    conditions: dict[int, list[Definition]] = {}
    for rule in config.rules:
        for index in rule.layers:
            conditions.setdefault(index, []).append(config.last(rule))
    for index, present in checker.guards().items():
        definition = config.definitions[index]
        # A later file may have given the rule another condition.
        proofs = [checker.proven_by(last) for last in conditions.get(index, [])]
        proven = frozenset.intersection(*proofs) if proofs else frozenset()
        for code in running_code(definition):
            known = present if code.field == "if" else present | proven
            for mistake in checker.read(code, known)[0]:
                yield _finding(definition, code, mistake)


class _Checker:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.names = _context(config) | _GIVEN
        self.extra_names = {field.name for definition in config.definitions for field in definition.unknown}
        self._read: dict[tuple[str, str, Present], tuple[list[Fault], Value, Present]] = {}

    def guards(self) -> dict[int, Present]:
        """Return, for each definition, what cannot be None where it is used, as after a rule that refuses such jobs."""
        config = self.config
        guards: dict[int, Present] = {}
        for_all = self._after_rules(config.default_of("tools"))[-1]
        for entry in config.of_kind("tools", "roles", "users", "destinations"):
            start = frozenset(["user"] if entry.kind in ("roles", "users") else [])
            start |= for_all if entry.kind != "tools" else frozenset()
            start |= {"tool.dynamic_tool"} if "user_defined" in entry.key else set()
            *before_rules, after = self._after_rules(entry)
            rules = zip((rule.layers for rule in config.rules_of(entry)), before_rules, strict=True)
            for layers, present in [(entry.layers, after), *rules]:
                for index in layers:
                    guards[index] = guards.get(index, start | present) & (start | present)
        return guards

    def _after_rules(self, entry: Entry | None) -> list[Present]:
        """Return what is known before each rule, and after the last."""
        known: list[Present] = [frozenset()]
        if not entry:
            return known
        for rule in self.config.rules_of(entry):
            layers = self.config.layers(rule)
            refuses = any("fail" in layer.fields or _raises(layer) for layer in layers)
            known.append(known[-1] | self._condition(layers[-1])[1].if_false if refuses else known[-1])
        return known

    def _condition(self, rule: Definition) -> tuple[list[Fault], Value, Present]:
        written = rule.fields["if"]
        return self.read(Code("if", str(written.value), written), frozenset())

    def proven_by(self, definition: Definition) -> Present:
        """Return what cannot be None in a rule's other fields, which run only once its condition holds."""
        mistakes, value, present = self._condition(definition)
        text = str(definition.fields["if"].value)
        proven = present | value.proves | {mistake.about for mistake in mistakes}
        if "user_defined" in text:
            proven |= {"tool.dynamic_tool"}
        # Which branch of a longer block made it true is not followed, so whatever it looks at counts as tested.
        if any(isinstance(node, ast.If | ast.Try | ast.For) for node in reading.nodes(text)):
            proven |= {ast.unparse(node) for node in reading.nodes(text) if isinstance(node, ast.Name | ast.Attribute)}
        return proven | {"user"} if "job.user" in proven else proven

    def read(self, code: Code, present: Present) -> tuple[list[Fault], Value, Present]:
        key = (code.python, code.field, present)
        if key not in self._read:
            self._read[key] = self._run(code, present)
        return self._read[key]

    def _run(self, code: Code, present: Present) -> tuple[list[Fault], Value, Present]:
        nodes = reading.nodes(code.python)
        if not (nodes and isinstance(module := nodes[0], ast.Module) and module.body):
            return [], UNKNOWN, present
        asked_for = reading.constants(code.python) if "hasattr" in code.text else set()
        block = Statements(self.names, present, self.extra_names | asked_for)
        try:
            value = block.run(module.body)
        except RecursionError:  # Python's own compiler gives up on such code too, which `invalid-code` says
            return [], UNKNOWN, present
        found = [*block.mistakes, *_wrong_result(code, value, module.body[-1].lineno)]
        first = {(mistake.kind, mistake.about): mistake for mistake in reversed(found)}
        return list(first.values()), value, frozenset(block.present)


def _raises(rule: Definition) -> bool:
    execute = rule.fields.get("execute")
    nodes = reading.nodes(execute.value) if execute else ()
    return bool(nodes) and any(isinstance(statement, ast.Raise) for statement in ast.iter_child_nodes(nodes[0]))


def _context(config: Config) -> dict[str, Value]:
    """Give each context name a kind, if all its values have the same and no code could give it another."""
    executed = (each.fields["execute"].value for each in config.definitions if "execute" in each.fields)
    set_by_code = {text for code in executed for text in reading.constants(code)}
    kinds = {
        name: reduce(values.either, map(values.of_constant, written))
        for name, written in config.context.items()
        if name not in set_by_code and None not in written
    }
    return dict.fromkeys(config.context, UNKNOWN) | kinds | dict.fromkeys(RESOURCE_FIELDS, UNKNOWN)


def _wrong_result(code: Code, value: Value, line: int) -> Iterator[Fault]:
    if code.is_template or code.field == "execute" or not value.kind:
        return
    if value.kind == FUNCTION:
        yield Fault("uncalled", line, value.function)
    elif code.field == "rank" and value.kind != LIST:
        yield Fault("result", line, code.field, value.kind, LIST)
    elif code.field in RESOURCE_FIELDS and value.kind not in (NUMBER, TEXT, values.NONE):
        yield Fault("result", line, code.field, value.kind, NUMBER)


def _finding(definition: Definition, code: Code, mistake: Fault) -> Finding:
    at = definition.on_line(code.line(mistake.line))
    stated = TypeMistake(field=code.field, galaxy=values.table()["galaxy"], **asdict(mistake))
    is_slip = mistake.kind in ("member", "stored") and spelling.is_misspelling(mistake.about, mistake.wanted)
    repair = spelling.respelt(at, mistake.about, mistake.wanted) if is_slip else None
    about = (places.identity(definition), code.field, mistake.kind, mistake.about)
    return stated.finding(at, *about, severity=mistake.severity, repair=repair)
