"""A config's entries in a form that is equal only where TPV does the same with them."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from hashlib import sha256

from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, Entry, Rule
from traces.documents.files import ConfigFile
from traces.documents.yaml_lines import block_end


class Side:
    def __init__(self, config: Config, files: Sequence[ConfigFile], skip_rules: Collection[str]) -> None:
        self.config = config
        self._texts = {file.name: file.text for file in files}
        self._skipped = set(skip_rules)
        self.gist = cache(self._gist)
        self._of_definition = cache(self._definition)

    def _definition(self, index: int) -> str:
        held = self.config.definitions[index]
        values = [(name, written.value) for name, written in held.fields.items()]
        # A handle may be a line number, and so name another rule on the other side.
        is_skipped = bool(self._skipped & {held.handle if held.rule else "", *held.rank_handles})
        return repr((held.key, held.rule if held.named else None, values, is_skipped, list(self.unknown(held))))

    def unknown(self, held: Definition) -> Iterator[str]:
        """TPV heeds some fields that it does not know, such as `runner` on a tool."""
        whole = self._texts.get(held.file or "", "")
        if held.has_unlisted_fields:
            yield sha256(whole.encode()).hexdigest()
        for field in held.unknown:
            lines = whole.split("\n")
            text = "\n".join(lines[field.line - 1 : block_end(lines, field.line)]) if field.line <= len(lines) else "*"
            yield whole if "*" in text else text  # an alias may lead anywhere

    def of_layers(self, holder: Entry | Rule) -> str:
        return "".join(map(self._of_definition, holder.layers))

    def _gist(self, kind: str, key: str | None) -> str:
        entry = self.config.by_key.get((kind, key or ""))
        if not entry:
            return ""
        return "\n".join([key or "", str(entry.abstract), *map(self.of_layers, self.config.with_rules(entry))])

    def code_of(self, entry: Entry) -> Iterator[str]:
        for holder in self.config.with_rules(entry):
            for definition in self.config.layers(holder):
                yield from (code.text for code in code_fields(definition))

    def may_require(self, entry: Entry, tag: str) -> bool:
        """By what is written on it or on its rules, code aside."""
        definitions = [held for holder in self.config.with_rules(entry) for held in self.config.layers(holder)]
        written = (held.fields.get(f"tags.{tag}") for held in definitions)
        if any(field and field.value == "require" for field in written):
            return True
        return any(held.has_unlisted_fields or tag in "".join(self.unknown(held)) for held in definitions)

    def always_ranks_by_code(self) -> bool:
        """If not, tag scores set the order, and every tag of a destination counts towards them."""
        default = self.config.by_key.get(("tools", self.config.default or ""))
        if not (default and self.config.values(default).get("rank")):
            return False
        ranks = (held for held in self.config.definitions if "rank" in held.fields)
        return all(held.fields["rank"].value and not self._skipped & set(held.rank_handles) for held in ranks)
