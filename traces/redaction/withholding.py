"""What links and downloads withhold: the values of env, params, context and variables, whatever their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from traces.documents.changes import FileDiff
from traces.documents.job import LEFT_OUT, Job
from traces.documents.trace import Snippet
from traces.redaction import secrets, spellings, walk
from traces.redaction.spans import Span, any_of, as_word, matches
from traces.redaction.walk import Place

_ATOM = r"""['"]?(?:-?\d{1,15}(?:\.\d{1,20})?|true|false|yes|no|none|null|\{ ?[\w.]+ ?\})?['"]?"""
_PLAIN = re.compile(rf"{_ATOM}|[\[(]{_ATOM}(?:, {_ATOM})*,?[\])]|\{{\}}|{re.escape(LEFT_OUT)}", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_RESOURCE = re.compile(r"\b(?:cores|mem|gpus)\b")
_LETTERS = re.compile(r"[^\W\d_]+")
# TPV knows an `execute` or `file` item of env by its whole text, so its name holds its value.
_UNNAMED_ITEM = re.compile(r"(?:env\.)?(execute|file): (.+)", re.DOTALL)
# Code reads these from the job, which the page shows anyway.
_READ_FROM_JOB = re.compile(r"context\.(?:(?:tool|user)\.\w+|job\.state|job\.history\.tags|user's roles)")
# These fields say what the document is about. They stay, even if some setting has the same text.
_IDS = {"id", "key", "destination", "destination_key", "runner", "file", "files", "candidates", "handle", "rule"}
_IDS |= {"tag", "require", "prefer", "accept", "reject", "roles", "heirs", "version", "abstract_destinations"}


class Value(NamedTuple):
    setting: str
    text: str


@dataclass
class ConfigValues:
    """The settings in a config's files, which a document alone cannot tell from other text."""

    values: list[Value] = field(default_factory=list)
    # For the text of each line, the columns in which a value stands.
    lines: dict[str, set[tuple[int, int, Value]]] = field(default_factory=lambda: defaultdict(set))


class Withholding:
    """A rule for the redactor, made for one document. `shown` names the settings that the sharer has ticked."""

    def __init__(self, document: Any, config: ConfigValues, shown: Collection[str] = ()) -> None:
        self._lines = config.lines
        self._shown = shown
        # Each setting that the document has a text for, with one such text. These are what the sharer can tick.
        self.choices: dict[str, str] = {}
        texts = [(str(node), place) for node, place in walk.nodes(document) if isinstance(node, str | bool)]
        values = {*config.values, *(Value(at.setting, text) for text, at in texts if at.setting and _is_configs(at))}
        self._templates: dict[str, list[str]] = defaultdict(list)
        for value in values:
            if any(map(_RESOURCE.search, _PLACEHOLDER.findall(value.text))):
                self._templates[value.setting].append(value.text)
        self._ticked_words = {
            word for value in values if value.setting in shown for word in _LETTERS.findall(value.text)
        }
        self._elsewhere = self._standing_elsewhere(values, texts)
        common = set(filter(spellings.is_common, self._elsewhere))
        quoted = (rf"""(?<=["']){re.escape(word)}(?=\\?["'])""" for word in common)
        self._anywhere = any_of([*map(as_word, self._elsewhere.keys() - common), *quoted])
        self._in_outputs = any_of(map(as_word, common))

    def _standing_elsewhere(self, values: set[Value], texts: list[tuple[str, Place]]) -> dict[str, Value]:
        """Find the values that code or a template has copied into other texts, such as a message, by their spelling."""
        ids = "\n".join({*(text for text, at in texts if at.field in _IDS), *(value.setting for value in values)})
        others = "\n".join({text for text, at in texts if not at.setting})
        ticked = {line for value in values if value.setting in self._shown for line in secrets.with_lines(value.text)}
        found: dict[str, Value] = {}
        for value in sorted(values):
            if _PLAIN.fullmatch(value.text.strip()) or self._template_words(value):
                continue
            for line in secrets.with_lines(value.text):
                if line not in ids and (line not in ticked or value.setting in self._shown):
                    found |= {spelling: value for spelling in spellings.of_secret(line) if spelling in others}
        return found

    def _template_words(self, value: Value) -> set[str]:
        """Return the words of the templates that use cores, memory or GPUs and could have made this value."""
        return {
            word
            for template in self._templates.get(value.setting, ())
            if all(literal.strip() in value.text for literal in _PLACEHOLDER.split(template))
            for word in _LETTERS.findall(template)
        }

    def __call__(self, text: str, place: Place) -> Iterator[Span]:
        if place.setting:
            if not _READ_FROM_JOB.fullmatch(place.setting):
                yield from self._in_value(Value(place.setting, text), text, 0, len(text))
            return
        if item := _UNNAMED_ITEM.fullmatch(text):
            yield from self._in_value(Value(f"env.{item[1]}", item[2]), text, *item.span(2))
        if isinstance(place.owner, Snippet | FileDiff):
            yield from self._in_source(text, margin=int(isinstance(place.owner, FileDiff)))
        for pattern in (self._anywhere, self._in_outputs if place.is_output else None):
            for start, end, _ in matches(pattern, text):
                yield from self._in_value(self._elsewhere[text[start:end]], text, start, end)

    def _in_source(self, text: str, margin: int) -> Iterator[Span]:
        offset = margin
        for line in text.split("\n"):
            for start, end, value in self._lines.get(line[margin:].rstrip(), ()):
                yield from self._in_value(value, text, offset + start, offset + end)
            offset += len(line) + 1

    def _in_value(self, value: Value, text: str, start: int, end: int) -> Iterator[Span]:
        """Yield what is withheld of a value that stands in this part of the text."""
        if _PLAIN.fullmatch(value.text.strip()):
            return
        spans = [Span(start, end)]
        if known := self._template_words(value):
            known |= self._ticked_words
            words = re.compile(r"\w+(?:\.\d+\.[\d.]+)?").finditer(text, start, end)
            spans = [Span(*word.span()) for word in words if not _is_made_of(word[0], known)]
        if spans:
            self.choices.setdefault(value.setting, value.text)
        if value.setting not in self._shown:
            yield from spans


def _is_configs(place: Place) -> bool:
    """Return whether the value is the config's. A job's own, or one that code read, is withheld only in place."""
    return place.field != "reads" and not isinstance(place.owner, Job)


def _is_made_of(word: str, known: set[str]) -> bool:
    """Return whether it has only numbers and known words, as in `Xmx8G`. A host's address is no number."""
    return "." not in word and known.issuperset(_LETTERS.findall(word))
