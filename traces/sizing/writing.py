"""Writes suggestions into the site's own files, each as the last of its tool's rules, so that it beats the others."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from traces.config.matching import matching
from traces.config.repairs import EditRefused, Repairer
from traces.config.yaml_text import NotMechanical, inline
from traces.documents.base import InputError, bad_input
from traces.documents.config import Definition, Entry
from traces.documents.files import ConfigFile
from traces.sizing.documents import RULE, ToolSizing


def rule_lines(tool: ToolSizing) -> list[str]:
    assert tool.suggestion
    formula = tool.suggestion.formula
    return [f"- id: {RULE}", f"  if: {inline(formula.condition)}", f"  mem: {formula.mem}"]


class SizeWriter(Repairer):
    def write(self, tools: Iterable[ToolSizing]) -> dict[str, InputError]:
        """Return why each that could not be written was not."""
        refused = {}
        own_entries = [(self._own_entry(tool), tool) for tool in tools]
        # From the bottom up, so that earlier lines stay in place.
        own_entries.sort(key=lambda pair: (pair[0].line or 0) if pair[0] else 0, reverse=True)
        for entry, tool in own_entries:
            with suppress(InputError, NotMechanical):
                if entry:
                    self._in_entry(entry, tool)
                    self._note_file(tool, self.own[entry.file or ""])
                    continue
            try:
                self._as_new_entry(tool)
            except InputError as error:
                refused[tool.tool] = error
        return refused

    def _matching(self, tool: ToolSizing) -> list[Entry]:
        found = {entry.key for tool_id in tool.ids for entry, _ in matching(self.config, "tools", tool_id)}
        return [entry for entry in self.config.of_kind("tools") if entry.key in found]

    def _has_rules(self, entry: Entry) -> bool:
        return any(self.config.last(rule).key != self.config.default for rule in self.config.rules_of(entry))

    def _own_entry(self, tool: ToolSizing) -> Definition | None:
        """Find an entry that is for this tool alone, that nothing inherits, and after which TPV applies no rule."""
        exact = {f"{tool.tool}$"} if tool.ids == [tool.tool] else {f"{tool.tool}/.*", f"{tool.tool}/.+"}
        for entry in reversed(self._matching(tool)):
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
        others = (other for other in self.config.entries if other is not entry)
        if not best or not self._sizes_in[best.file] or any(self._inherits(other, entry) for other in others):
            return None
        return best

    def _inherits(self, heir: Entry, entry: Entry) -> bool:
        return heir.kind == entry.kind and any(definition.key == entry.key for definition in self.config.layers(heir))

    @cached_property
    def _sizes_in(self) -> Counter[str | None]:
        """The admin looks for it where other tools are sized, and not in a table of scores."""
        tools = (definition for definition in self.config.definitions if definition.kind == "tools")
        return Counter(definition.file for definition in tools if definition.fields.keys() & {"mem", "cores"})

    def _in_entry(self, entry: Definition, tool: ToolSizing) -> None:
        text, line = self._place(entry)
        before = list(text.lines)
        rules = (definition for definition in self.config.definitions if definition.rule == RULE)
        try:
            if earlier := next((rule for rule in rules if (rule.file, rule.key) == (entry.file, entry.key)), None):
                text.remove_block(self._place(earlier)[1])
            text.append(line, "rules", rule_lines(tool))
        except NotMechanical:
            text.lines = before
            raise

    def _as_new_entry(self, tool: ToolSizing) -> None:
        """Write the entry under a key of its own. To define another file's key again would move that entry behind the
        site's.
        """
        name = re.sub(r"\\([-. ])", r"\1", re.escape(tool.tool))
        keys = [f"{name}$", f"^{name}$"] if tool.ids == [tool.tool] else [f"{name}/.*", f"{name}/.+", f"^{name}/.+"]
        key = next((key for key in keys if ("tools", key) not in self.config.by_key), None)
        file = self._last_file(tool)
        lines = [f"{inline(key)}:", "  rules:", *(f"    {line}" for line in rule_lines(tool))]
        try:
            if not key:
                raise NotMechanical
            self._text(file).append_to_section("tools", lines)
        except NotMechanical:
            raise bad_input("Its tools cannot be added to mechanically. Add the rule by hand.", file.name) from None
        self._note_file(tool, file)

    def _note_file(self, tool: ToolSizing, file: ConfigFile) -> None:
        assert tool.suggestion
        tool.suggestion.file = file.upload

    def _last_file(self, tool: ToolSizing) -> ConfigFile:
        files = self.config.files
        with_rules = filter(self._has_rules, self._matching(tool))
        first = max((files.index(self.config.last(entry).file or "") for entry in with_rules), default=0)
        later = [self.own[name] for name in files[first:] if name in self.own]
        if not later:
            raise bad_input(EditRefused(cause="no_own_file", name=files[first]))
        with_tools = {definition.file for definition in self.config.definitions if definition.kind == "tools"}
        return max(reversed(later), key=lambda file: (self._sizes_in[file.name], file.name in with_tools))
