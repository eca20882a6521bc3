"""Writes suggestions into the site's own files, each as the last of its tool's rules, so that it beats the others."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from traces.analysis.config.matching import match_end, matching
from traces.analysis.config.repairs import Repairer
from traces.analysis.config.yaml_text import NotMechanical, inline
from traces.documents.base import InputError, bad_input
from traces.documents.config import Definition, Entry
from traces.documents.files import ConfigFile
from traces.documents.phrases.edits import EditRefused
from traces.documents.sizing import RULE, ToolSizing


def rule_lines(tool: ToolSizing) -> list[str]:
    assert tool.suggestion
    formula = tool.suggestion.formula
    return [f"- id: {RULE}", f"  if: {inline(formula.condition)}", f"  mem: {formula.mem}"]


class SizeWriter(Repairer):
    def write(self, tools: Iterable[ToolSizing], other_ids: Collection[str] = ()) -> dict[str, InputError]:
        """Gives why each that could not be written was not. `other_ids` are of tools that must stay as they are."""
        refused = {}
        own_entries = [(self._own_entry(tool, other_ids), tool) for tool in tools]
        # From the bottom up, so that earlier lines stay in place.
        own_entries.sort(key=lambda pair: (pair[0].line or 0) if pair[0] else 0, reverse=True)
        for entry, tool in own_entries:
            with suppress(InputError, NotMechanical):
                if entry:
                    self._in_entry(entry, tool)
                    continue
            try:
                self._as_new_entry(tool)
            except InputError as error:
                refused[tool.tool] = error
        return refused

    def _matching(self, tool: ToolSizing) -> list[Entry]:
        found = {entry.key for tool_id in tool.ids for entry, _ in matching(self.config, "tools", tool_id)}
        return [entry for entry in self.config.of_kind("tools") if entry.key in found]

    def _own_entry(self, tool: ToolSizing, other_ids: Collection[str]) -> Definition | None:
        """One that is for this tool alone, that nothing inherits, and that TPV applies last."""
        if not (entries := self._matching(tool)):
            return None
        entry = entries[-1]
        last = self.config.last(entry)
        is_for_all = all(match_end(entry.key, tool_id) is not None for tool_id in tool.ids)
        is_named = entry.key.replace("\\", "").removeprefix("^").startswith(tool.tool)
        takes_others = any(match_end(entry.key, other) is not None for other in set(other_ids) - set(tool.ids))
        has_heirs = any(entry.layers[-1] in other.layers for other in self.config.entries if other is not entry)
        return last if last.file in self.own and is_for_all and is_named and not (takes_others or has_heirs) else None

    def _in_entry(self, entry: Definition, tool: ToolSizing) -> None:
        text, line = self._place(entry)
        before = list(text.lines)
        rules = (held for held in self.config.definitions if held.rule == RULE)
        try:
            if earlier := next((rule for rule in rules if (rule.file, rule.key) == (entry.file, entry.key)), None):
                text.remove_block(self._place(earlier)[1])
            text.append(line, "rules", rule_lines(tool))
        except NotMechanical:
            text.lines = before
            raise

    def _as_new_entry(self, tool: ToolSizing) -> None:
        """Under a key of its own. To define another file's key again would move that entry behind the site's."""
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

    def _last_file(self, tool: ToolSizing) -> ConfigFile:
        files = self.config.files
        first = max((files.index(self.config.last(entry).file or "") for entry in self._matching(tool)), default=0)
        later = [self.own[name] for name in files[first:] if name in self.own]
        if not later:
            raise bad_input(EditRefused(cause="no_own_file", name=files[first]))
        with_tools = {definition.file for definition in self.config.definitions if definition.kind == "tools"}
        return next((file for file in reversed(later) if file.name in with_tools), later[-1])
