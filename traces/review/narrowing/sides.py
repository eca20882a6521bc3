"""A config's entries in a form that is equal only where TPV does the same with them."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import groupby

from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, Entry, Rule
from traces.documents.files import ConfigFile
from traces.documents.yaml_lines import block_end


class Side:
    def __init__(self, config: Config, files: Sequence[ConfigFile], skip_rules: Collection[str]) -> None:
        self.config = config
        self._texts = {file.name: file.text for file in files}
        self._skipped = set(skip_rules)
        self.fingerprint = cache(self._fingerprint)
        self._of_definition = cache(self._definition)
        self._code = cache(lambda index: [code.text for code in code_fields(config.definitions[index])])

    def _definition(self, index: int) -> str:
        definition = self.config.definitions[index]
        values = [(name, written.value) for name, written in definition.fields.items()]
        return repr(
            (
                definition.key,
                definition.rule if definition.named else None,
                values,
                self._is_skipped(definition),
                list(self.unknown(definition)),
            )
        )

    def _is_skipped(self, definition: Definition) -> bool:
        """A handle may be a line number, and so name another rule on the other side."""
        return bool(self._skipped & {definition.handle if definition.rule else "", *definition.rank_handles})

    def unknown(self, definition: Definition) -> Iterator[str]:
        """TPV heeds some fields that it does not know, such as `runner` on a tool."""
        whole = self._texts.get(definition.file or "", "")
        if definition.has_unlisted_fields:
            yield sha256(whole.encode()).hexdigest()
        for field in definition.unknown:
            lines = whole.split("\n")
            text = "\n".join(lines[field.line - 1 : block_end(lines, field.line)]) if field.line <= len(lines) else "*"
            yield whole if "*" in text else text  # an alias may lead anywhere

    def of_layers(self, holder: Entry | Rule) -> str:
        """Which file or parent gives a tool a value does not matter, unless it is the default entry.

        TPV applies that once, beneath all entries that match, so an entry which repeats it beats more than it does.
        """
        parts: list[str] = []
        for is_plain, run in groupby(holder.layers, self._is_plain):
            indexes = list(run)
            parts += [self._merged(indexes)] if is_plain else map(self._of_definition, indexes)
        return "".join(parts)

    def _is_plain(self, index: int) -> bool:
        definition = self.config.definitions[index]
        is_own = definition.kind == "tools" and bool(definition.file) and definition.key != self.config.default
        return is_own and not (definition.unknown or definition.has_unlisted_fields or self._is_skipped(definition))

    def _merged(self, indexes: list[int]) -> str:
        layers = [self.config.definitions[index] for index in indexes]
        values = {name: written.value for layer in layers for name, written in layer.fields.items()}
        # The order counts within a section, such as `env`, and not between sections.
        ordered = sorted(values.items(), key=lambda item: item[0].partition(".")[0])
        parents = sorted({str(layer.fields["inherits"].value) for layer in layers if "inherits" in layer.fields})
        return repr((layers[-1].rule if layers[-1].named else None, ordered, parents))

    def _fingerprint(self, kind: str, key: str | None) -> str:
        entry = self.config.by_key.get((kind, key or ""))
        if not entry:
            return ""
        return "\n".join([key or "", str(entry.abstract), *map(self.of_layers, self.config.with_rules(entry))])

    def code_of(self, entry: Entry) -> list[str]:
        layers = (index for holder in self.config.with_rules(entry) for index in holder.layers)
        return [text for index in layers for text in self._code(index)]

    def may_require(self, entry: Entry, tag: str) -> bool:
        """Judge by what is written on it or on its rules, code aside."""
        definitions = [each for holder in self.config.with_rules(entry) for each in self.config.layers(holder)]
        written = (definition.fields.get(f"tags.{tag}") for definition in definitions)
        if any(field and field.value == "require" for field in written):
            return True
        return any(each.has_unlisted_fields or tag in "".join(self.unknown(each)) for each in definitions)

    def always_ranks_by_code(self) -> bool:
        """If not, tag scores set the order, and every tag of a destination counts towards them."""
        default = self.config.by_key.get(("tools", self.config.default or ""))
        if not (default and self.config.values(default).get("rank")):
            return False
        ranks = (definition for definition in self.config.definitions if "rank" in definition.fields)
        return all(each.fields["rank"].value and not self._skipped & set(each.rank_handles) for each in ranks)
