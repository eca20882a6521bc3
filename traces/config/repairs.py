"""Writes a finding's repair, or a suggestion, into the files that the site owns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import zip_longest
from typing import Literal

from traces.config.matching import matching
from traces.config.yaml_text import TOP, NotMechanical, YamlText, inline
from traces.documents.base import InputError, Location, bad_input
from traces.documents.config import Config, Definition, Entry
from traces.documents.decision import Edit
from traces.documents.files import ConfigFile, Upload, line_in_upload, with_line_ends_of
from traces.documents.findings import Repair
from traces.documents.job import tool_family
from traces.documents.sentences import Message
from traces.documents.trace import Suggestion

# The sections whose fields are keys of a mapping. `env` may be a list.
_MAPPINGS = ("params", "context")


class EditRefused(Message):
    cause: Literal["no_change", "not_own", "no_own_file", "no_entry", "no_destination", "offline_already"]
    name: str = ""  # of the file, entry or destination

    def words(self) -> str:
        name = self.name
        return {
            "no_change": "That would change nothing in this revision.",
            "not_own": f"{name} is not a file of this site's own, so it cannot be changed here.",
            "no_own_file": f"{name} is not the site's own. Add a file of your own after it, and override it there.",
            "no_entry": f"This revision has no entry {name}.",
            "no_destination": f"There is no destination {name} that takes jobs.",
            "offline_already": f"{name} is offline already.",
        }[self.cause]


class CannotDropInherited(Message):
    key: str
    field: str

    def words(self) -> str:
        return f"{self.key} inherits {self.field}, and TPV has no way to drop that."


class EditByHand(Message):
    cause: Literal["made_by_template", "not_once", "brings_back", "rule_layout", "entry_layout"]
    name: str = ""  # the text to replace, or the entry's key
    edit: Edit | None = None

    def words(self) -> str:
        cause = {
            "made_by_template": "This line is made by a template's loop or expression",
            "not_once": f"The line, as it was uploaded, does not hold {self.name} just once",
            "brings_back": "Taking this rule out would bring back an earlier one of the same id",
            "rule_layout": "The rule is written in a way that cannot be changed for you",
            "entry_layout": f"{self.name} is written in a way that cannot be changed for you",
        }[self.cause]
        return f"{cause}. Edit the file by hand{_how(self.edit)}."


def _how(edit: Edit | None) -> str:
    if not edit or edit.value is None:
        return ""
    section, _, name = edit.field.partition(".")
    if section == "tags":
        return f" and put `{name}` under its `scheduling: {edit.value}:`"
    return f" and set `{edit.field}`"


def for_suggestion(suggestion: Suggestion) -> Repair | None:
    """Return the suggestion as a repair. A rule in a URL's file has no place, and cannot be taken out."""
    if suggestion.without_rule and suggestion.at:
        return Repair(file=suggestion.at.file, line=suggestion.at.line, takes_out_rule=True)
    return Repair(edits=suggestion.edits) if suggestion.edits else None


def replaces_a_rule(config: Config, at: Location) -> bool:
    """Say whether taking out the rule at this place would bring back an earlier one with the same id."""
    return any(layers[1:] and layers[-1].place == at.place for layers in map(config.layers, config.rules))


class Repairer:
    def __init__(
        self, config: Config, files: Sequence[ConfigFile], uploads: Sequence[Upload], foreign: Collection[str] = ()
    ) -> None:
        """`foreign` names the files that are uploaded but not the site's own, such as a copy of the shared database."""
        self.config = config
        self.originals = {upload.name: upload.text for upload in uploads}
        uploaded = [file for file in files if file.upload in self.originals and not file.url]
        self.own = {file.name: file for file in uploaded if file.name not in foreign}
        self.edited: dict[str, YamlText] = {}

    def texts(self, repair: Repair) -> dict[str, str]:
        """Return the new text of each upload that changes."""
        self.edited = {}
        if repair.old:
            self._replace(repair)
        elif repair.takes_out_rule:
            self._take_out(repair)
        for at in repair.deletes:
            self._delete(at)
        for edit in repair.edits:
            for definition in self._edited_by(edit, repair.edits):
                self._edit(definition, edit)
        texts = self.edited_texts
        if all(text == self.originals[name] for name, text in texts.items()):
            raise bad_input(EditRefused(cause="no_change"))
        return texts

    @property
    def edited_texts(self) -> dict[str, str]:
        return {name: with_line_ends_of(self.originals[name], str(text)) for name, text in self.edited.items()}

    def with_new_tool(self, tool_id: str) -> tuple[str, str, int]:
        """Add an entry that repeats the tool's cores and memory. Return the upload, its text, and the entry's line."""
        self.edited = {}
        config = self.config
        entries = [entry for entry, _ in matching(config, "tools", tool_id)]
        values = config.values(default) if (default := config.default_of("tools")) else {}
        for entry in entries:
            values |= config.own_values(entry)
        of_versions = [config.own_values(config.by_key["tools", key]) for key in config.version_keys.of(tool_id)]
        # An amount that depends on the version would be changed for some of them.
        names = [name for name in ("cores", "mem") if name in values and not any(name in own for own in of_versions)]
        fields = [f"  {name}: {inline(values[name])}" for name in names]
        family = tool_family(tool_id)
        file = self._file_for_sizes(entries)
        before = list(self._text(file).lines)
        self._add_tool(file, family, family != tool_id, fields or ["  rules: []"])
        lines = zip_longest(before, self._text(file).lines)
        line = next(number for number, (old, new) in enumerate(lines, 1) if old != new)
        return file.upload or "", self.edited_texts[file.upload or ""], line

    def _add_tool(self, file: ConfigFile, family: str, has_versions: bool, fields: Sequence[str]) -> None:
        """Write the entry under a new key. To repeat another file's key would move that entry behind the site's."""
        name = re.sub(r"\\([-. ])", r"\1", re.escape(family))
        keys = [f"{name}/.*", f"{name}/.+", f"^{name}/.+"] if has_versions else [f"{name}$", f"^{name}$"]
        with _or_refused("Its tools cannot be added to mechanically. Add the rule by hand.", Location(file=file.name)):
            if not (key := next((key for key in keys if ("tools", key) not in self.config.by_key), None)):
                raise NotMechanical
            self._text(file).append_to_section("tools", [f"{inline(key)}:", *fields])

    def _own_files_from(self, first: str | None) -> list[ConfigFile]:
        """Return the site's own files that can override this one, with the last one first."""
        files = self.config.files
        if later := [self.own[name] for name in files[files.index(first or "") :] if name in self.own]:
            return later[::-1]
        raise bad_input(EditRefused(cause="no_own_file", name=first))

    def _has_entries(self, file: ConfigFile, kind: str) -> bool:
        return any((each.file, each.kind) == (file.name, kind) for each in self.config.definitions)

    def _file_after(self, definition: Definition) -> ConfigFile:
        """Choose a file for an override: the last that has such entries, since the admin looks there."""
        return max(self._own_files_from(definition.file), key=lambda file: self._has_entries(file, definition.kind))

    def _file_for_sizes(self, overridden: Iterable[Entry]) -> ConfigFile:
        """Choose the file in which the site sizes most of its tools, and not a table of scores."""
        files = self.config.files
        last = max((self.config.last(entry).file or "" for entry in overridden), key=files.index, default=files[0])
        later = self._own_files_from(last)
        return max(later, key=lambda file: (self._sizes_in[file.name], self._has_entries(file, "tools")))

    @cached_property
    def _sizes_in(self) -> Counter[str | None]:
        """Count the tools that each file gives cores or memory."""
        tools = (definition for definition in self.config.definitions if definition.kind == "tools")
        return Counter(definition.file for definition in tools if definition.fields.keys() & {"mem", "cores"})

    def _text(self, file: ConfigFile) -> YamlText:
        upload = file.upload or ""
        if upload not in self.edited:
            self.edited[upload] = YamlText(self.originals[upload])
        return self.edited[upload]

    def _place_if_any(self, at: Location) -> tuple[YamlText, int | None]:
        """Return the place in the upload, which may be a template. A line that an earlier edit removed has none."""
        if not (file := self.own.get(at.file or "")):
            raise bad_input(EditRefused(cause="not_own", name=str(at.file)))
        line = at.line or 0
        if file.template_lines:
            origin = line_in_upload(file.template_lines, line)
            line = origin if origin and file.template_lines.count(origin) == 1 else 0
        if not line:
            raise _refusal(EditByHand(cause="made_by_template"), at)
        text = self._text(file)
        return text, text.moved(line - 1)

    def _place(self, at: Location) -> tuple[YamlText, int]:
        text, line = self._place_if_any(at)
        if line is None:
            raise _refusal(EditByHand(cause="made_by_template"), at)
        return text, line

    def _replace(self, repair: Repair) -> None:
        text, line = self._place(repair)
        if text.lines[line].count(repair.old) != 1:
            raise _refusal(EditByHand(cause="not_once", name=repair.old), repair)
        text.lines[line] = text.lines[line].replace(repair.old, repair.new)

    def _take_out(self, at: Location) -> None:
        if replaces_a_rule(self.config, at):
            raise _refusal(EditByHand(cause="brings_back"), at)
        text, line = self._place(at)
        with _or_refused(EditByHand(cause="rule_layout"), at):
            text.remove_rule(line)

    def _delete(self, at: Location) -> None:
        text, line = self._place_if_any(at)
        if line is None:
            return
        with _or_refused(EditByHand(cause="entry_layout", name="This"), at):
            if text.is_templated(line):  # a variable may have another value on another host, or tomorrow
                raise NotMechanical
            text.remove(line)

    def _edited_by(self, edit: Edit, edits: Sequence[Edit]) -> list[Definition]:
        """Return the entry's last definition or, to remove a field, every one that sets it."""
        if not (entry := self.config.by_key.get((edit.kind, edit.key))):
            raise bad_input(EditRefused(cause="no_entry", name=edit.key))
        layers = self.config.layers(entry)
        if edit.value is not None:
            return layers[-1:]
        keys = {other.key for other in edits if (other.kind, other.field, other.value) == (edit.kind, edit.field, None)}
        setters = [layer for layer in layers if edit.field in layer.fields]
        for setter in setters:
            if setter.file not in self.own or setter.key not in keys:
                raise _refusal(CannotDropInherited(key=edit.key, field=edit.field), setter.at(edit.field))
        return [setter for setter in setters if setter.key == edit.key]

    def _edit(self, last: Definition, edit: Edit) -> None:
        with _or_refused(EditByHand(cause="entry_layout", name=edit.key, edit=edit), last):
            if last.file in self.own:
                text, line = self._place(last)
                _write(text, line, [], edit, last.fields[edit.field].value if edit.field in last.fields else None)
            else:
                _write(self._text(self._file_after(last)), TOP, [edit.kind, edit.key], edit, None)


def _write(text: YamlText, line: int, path: list[str], edit: Edit, written: str | None) -> None:
    section, _, name = edit.field.partition(".")
    if section == "tags":
        if edit.value:
            text.add_item(line, [*path, "scheduling", edit.value], name)
        if written:  # TPV refuses a tag that stands in two categories
            text.remove_item(line, [*path, "scheduling", written], name)
    elif edit.rule is None and section and (section in _MAPPINGS or not name):
        text.set(line, [*path, *filter(None, [section, name])], edit.value)
    else:
        raise NotMechanical


def _refusal(cause: Message | str, at: Location) -> InputError:
    return bad_input(cause, at.file, at.line)


@contextmanager
def _or_refused(cause: Message | str, at: Location) -> Iterator[None]:
    try:
        yield
    except NotMechanical:
        raise _refusal(cause, at) from None
