"""Writes suggestions into the site's own files: into the entry's own rules where it can, and else as further rules."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import count

from traces.config.inspecting import heirs
from traces.config.repairs import Repairer, replaces_a_rule
from traces.config.yaml_text import NotMechanical, YamlText, inline
from traces.documents.base import InputError, Location, Number
from traces.documents.config import Definition, Entry
from traces.documents.files import ConfigFile
from traces.sizing import lines, overriding
from traces.sizing.documents import RULE, Band, Reruns, ToolSizing
from traces.table.amounts import at_size

_FACTOR = "int((job.destination_params or dict()).get('MEMORY_FACTOR', 1))"


def _mem(band: Band, reruns: Reruns) -> Number | str | None:
    mem = int(band.mem) if isinstance(band.mem, float) and band.mem.is_integer() else band.mem
    if not reruns.factor:
        return mem
    is_one_term = re.fullmatch(r"[\d.]+|int\([^()]*\)", str(mem))
    return f"{mem if is_one_term else f'({mem})'} * {reruns.factor}"


def _condition(band: Band, also: str) -> str:
    least = f"{band.from_gb:.12g}"
    if band.to_gb is None:
        sizes = f"input_size >= {least}" if band.from_gb else ""
    else:
        sizes = f"{least} <= " * bool(band.from_gb) + f"input_size < {band.to_gb:.12g}"
    return " and ".join(filter(None, [sizes, also])) or "true"


def rule_lines(bands: Iterable[Band], reruns: Reruns, taken: Iterable[str | None] = ()) -> Iterator[str]:
    """Write a rule for each band. `taken` are the ids of rules that stay, which a new one must not replace."""
    taken = set(taken)
    names = (name for number in count(1) if (name := f"{RULE}_{number}") not in taken)
    for band, name in zip(bands, names, strict=False):
        yield f"- id: {name}"
        yield f"  if: {_condition(band, 'not job.destination_params' * reruns.first_tries_only)}"
        yield from [f"  cores: {band.cores}"] if band.cores else []
        yield f"  mem: {inline(_mem(band, reruns))}"


def lines_for_reruns(tool: ToolSizing) -> list[str]:
    """Return what the tool's entry needs besides the suggestion, if a killed job is to run with twice the memory.

    The rules match no first try, so they cannot strand a job that would have run.
    """
    assert tool.suggestion
    line = tool.suggestion.checked.line or tool.suggestion.bands
    known = (band for band in line if at_size(band.mem, band.from_gb) is not None)
    found = [
        "params:",
        f'  MEMORY_FACTOR: "{{2 * {_FACTOR}}}"',
        "resubmit:",
        "  with_more_memory:",
        "    condition: memory_limit_reached and attempt <= 3",
        f"    destination: {inline(tool.reruns.dispatcher)}",
        "rules:",
    ]
    for number, band in enumerate(lines.joined(band.but(cores=None, at=None, rule=None) for band in known), 1):
        found += [f"  - id: rerun_{number}", f"    if: {_condition(band, 'job.destination_params')}"]
        found.append(f"    mem: {inline(_mem(band, Reruns(factor=_FACTOR)))}")
    return found


class SizeWriter(Repairer):
    def texts_with(self, tools: Iterable[ToolSizing]) -> dict[str, str]:
        """Return the new text of each upload that changes. A tool that cannot be written is told why."""
        self.edited = {}
        for tool in tools:
            with suppress(InputError, NotMechanical):
                if entry := self._own_entry(tool):
                    self._in_entry(entry, tool)
                    continue
            try:
                self._as_new_entry(tool)
            except InputError as error:
                tool.withheld = "not_writable"
                tool.obstacle = error.problems[0].message
        return self.edited_texts

    def editable(self, tool: ToolSizing) -> list[Band]:
        """Return the bands whose memory stands on a line of the tool's own entry, which sets no other band's."""
        entry = self._own_entry(tool)
        own = [each.at("mem") for each in [entry, *self._rules_in(entry)] if "mem" in each.fields] if entry else []
        places = [band.at for band in tool.line]
        alone = [band for band in tool.line if band.at in own and places.count(band.at) == 1]
        return [band for band in alone if band.at and self._has_own_line(band.at, "mem")]

    def spared(self, tool: ToolSizing) -> list[Definition]:
        """Return the entry's rules for special cases that stand after all its others on memory. They stay the last."""
        entry = self._own_entry(tool)
        special = list(overriding.special_rules(self.config, tool))
        on_memory = [rule for rule in self._rules_in(entry) if "mem" in rule.fields] if entry else []
        last: list[Definition] = []
        while on_memory and on_memory[-1] in special and not replaces_a_rule(self.config, on_memory[-1]):
            last.insert(0, on_memory.pop())
        return last

    def _rules_in(self, entry: Definition) -> list[Definition]:
        place = (entry.kind, entry.file, entry.key)
        return [each for each in self.config.definitions if each.rule and (each.kind, each.file, each.key) == place]

    def _has_own_line(self, at: Location, field: str) -> bool:
        with suppress(InputError):
            text, line = self._place(at)
            return text.holds_just(line, field)
        return False

    def _has_rules(self, entry: Entry) -> bool:
        return any(self.config.last(rule).key != self.config.default for rule in self.config.rules_of(entry))

    def _own_entry(self, tool: ToolSizing) -> Definition | None:
        """Find an entry that is for this tool alone, that nothing inherits, and after which TPV applies no rule."""
        exact = {f"{tool.tool}$"} if tool.ids == [tool.tool] else {f"{tool.tool}/.*", f"{tool.tool}/.+"}
        for entry in reversed(overriding.entries_of(self.config, tool)):
            if entry.key.replace("\\", "").removeprefix("^") in exact:
                return self._own_definition(entry)
            if self._has_rules(entry):
                break
        return None

    def _own_definition(self, entry: Entry) -> Definition | None:
        files = self.config.files
        with_rules = [files.index(self.config.last(rule).file or "") for rule in self.config.rules_of(entry)]
        own = [each for each in self.config.layers(entry) if each.key == entry.key and each.file in self.own]
        late = [definition for definition in own if files.index(definition.file or "") >= max(with_rules, default=0)]
        best = max(late, key=lambda definition: self._sizes_in[definition.file], default=None)
        return best if best and self._sizes_in[best.file] and not heirs(self.config, entry) else None

    def _in_entry(self, entry: Definition, tool: ToolSizing) -> None:
        assert tool.suggestion
        rules = self._rules_in(entry)
        added = [band for band in tool.suggestion.bands if not band.at]
        outdone = [rule for rule in rules if added and self._is_outdone(rule, tool, added)]
        block = list(rule_lines(added, tool.reruns, self._rule_ids(tool) - {rule.rule for rule in outdone}))
        with self._writing(tool, self.own[entry.file or ""]) as text:
            for band in tool.suggestion.bands:
                if band.at:
                    definition = next(rule for rule in rules if rule.rule == band.rule) if band.rule else entry
                    self._change(definition, band, tool)
            if block and (spared := self.spared(tool)):
                text.add_before(self._place(spared[0])[1], block)
            elif block:
                text.append(self._place(entry)[1], "rules", block)
            for rule in outdone:
                text.remove_rule(self._place(rule)[1])

    def _change(self, definition: Definition, band: Band, tool: ToolSizing) -> None:
        text, line = self._place(definition.at("mem"))
        text.set(line, [], _mem(band, tool.reruns))
        if band.cores and "cores" not in definition.fields:
            text.add_after(line, "cores", band.cores)
        elif band.cores:
            if not self._has_own_line(definition.at("cores"), "cores"):
                raise NotMechanical
            text.set(self._place(definition.at("cores"))[1], [], band.cores)

    def _is_outdone(self, rule: Definition, tool: ToolSizing, added: list[Band]) -> bool:
        """Return whether the rule does nothing but set the memory for sizes that the new rules cover."""
        own = [band for band in tool.line if band.rule == rule.rule]
        if rule.fields.keys() - {"id"} != {"if", "mem"} or replaces_a_rule(self.config, rule):
            return False
        covered = lines.joined(Band(from_gb=band.from_gb, to_gb=band.to_gb) for band in added)
        is_by_size = (rule.rule or "").startswith(RULE) or not overriding.names_in(rule, "if")
        inside = (any(new.from_gb <= old.from_gb and old.end <= new.end for new in covered) for old in own)
        return bool(own) and is_by_size and all(inside)

    def _rule_ids(self, tool: ToolSizing) -> set[str | None]:
        return {rule.name for entry in overriding.entries_of(self.config, tool) for rule in self.config.rules_of(entry)}

    def _as_new_entry(self, tool: ToolSizing) -> None:
        assert tool.suggestion
        file = self._file_for_sizes(filter(self._has_rules, overriding.entries_of(self.config, tool)))
        rules = rule_lines(tool.suggestion.bands, tool.reruns, self._rule_ids(tool))
        with self._writing(tool, file):
            self._add_tool(file, tool.tool, tool.ids != [tool.tool], ["  rules:", *(f"    {line}" for line in rules)])

    @contextmanager
    def _writing(self, tool: ToolSizing, file: ConfigFile) -> Iterator[YamlText]:
        """Note in the suggestion which lines go and come. An edit that fails halfway is taken back."""
        assert tool.suggestion
        before = deepcopy(self._text(file))
        try:
            yield self._text(file)
        except (InputError, NotMechanical):
            self.edited[file.upload or ""] = before
            raise
        changed = difflib.unified_diff(before.lines, self._text(file).lines, n=0)
        tool.suggestion.edit = [line for line in changed if not line.startswith(("---", "+++", "@@"))]
        tool.suggestion.file = file.upload
