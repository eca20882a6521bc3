"""The one place that turns what an admin types for a tool into the tool that Galaxy would hand to TPV."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from traces.config import mentions
from traces.config.installed import Installed
from traces.config.tool_index import KnownTool, ToolIndex, is_from_shed, split_version, with_version
from traces.documents import galaxy_tools
from traces.documents.base import InputError, Problem, bad_input, complaints
from traces.documents.config import Config
from traces.documents.job import Job, Tool, tool_name
from traces.documents.patterns import NEWEST_VERSION, SAMPLE_VERSION
from traces.documents.sentences import Message
from traces.explain.typed import TypedTool
from traces.text.wording import quoted

_LABEL = re.compile(r"(.*\S)[ /]v?(\d[^\s/]*)")


class TakenToMean(Message):
    text: str
    tool_id: str
    made_up_version: str | None

    def words(self) -> str:
        made_up = f" Its version, {self.made_up_version}, is made up." if self.made_up_version else ""
        return f"`{self.text}` was taken to mean `{self.tool_id}`.{made_up}"


class RequirementsAsRecorded(Message):
    def words(self) -> str:
        return "The tool's own resource requirements are those of its newest recorded job."


class NewestVersionTaken(Message):
    version: str

    def words(self) -> str:
        return f"No version was given, so the newest installed one was taken, {self.version}."


class TakenAsWholeId(Message):
    tool_id: str
    namesakes: list[str]

    def words(self) -> str:
        return f"`{self.tool_id}` was taken as a whole id. It is also the short name of {quoted(self.namesakes, 3)}."


class TypeFromId(Message):
    type: str

    def words(self) -> str:
        return f"The tool's type, `{self.type}`, was taken from its id."


class PythonFromId(Message):
    by: Literal["id", "id_and_type", "id_and_version"]

    def words(self) -> str:
        sources = {"id": "its id", "id_and_type": "its id and type", "id_and_version": "its id and made-up version"}
        return f"That the tool needs Galaxy's Python environment was taken from {sources[self.by]}."


class Ambiguous(Message):
    text: str
    choices: list[str]

    def words(self) -> str:
        return "\n  ".join([f"`{self.text}` can mean several tools. Which did you mean?", *self.choices])


class TwoVersions(Message):
    text: str
    version: str

    def words(self) -> str:
        return f"`{self.text}` names one version, and `{self.version}` is given as another. Leave one of them out."


class Unusable(Message):
    what: Literal["job", "tool"]
    complaints: str

    def words(self) -> str:
        return f"The {self.what} cannot be used: {self.complaints}."


class AmbiguousTool(InputError):
    def __init__(self, text: str, choices: list[str]) -> None:
        super().__init__(Problem(message=Ambiguous(text=text, choices=choices), subject=text, choices=choices))
        self.choices = choices


@contextmanager
def validating(what: Literal["job", "tool"]) -> Iterator[None]:
    """Report what is wrong with a job or tool that was typed."""
    try:
        yield
    except ValidationError as error:
        raise bad_input(Unusable(what=what, complaints=complaints(error))) from error


@dataclass(frozen=True)
class Meaning:
    stem: str
    version: str = ""

    @property
    def text(self) -> str:
        """Return what to type for this and nothing else."""
        if not self.version:
            return self.stem
        return f"{self.stem}{'/' if is_from_shed(self.stem) else ' '}{self.version}"


def _tidied(text: str) -> str:
    """Return the text without what comes along when an id is copied from a key or an address."""
    text = re.sub(r"^https?://", "", text.strip())
    text = re.sub(r"/(\.?\*)?$", "", text)
    return re.sub(r"\\(\W)", r"\1", text) or text


def search_word(text: str) -> str:
    """Return a part that every id has which the text may mean."""
    text = _tidied(text)
    if is_from_shed(text):
        return tool_name(text)
    label = _LABEL.fullmatch(text)
    return label[1] if label else text


def _called(index: ToolIndex, name: str) -> list[KnownTool]:
    """Return the tools of which this is the id, the short name, or several parts of the id in a row."""
    exact = index.by_stem.get(name)
    if exact and (exact.is_spelt_out or is_from_shed(name)):
        return [exact]
    if "/" in name:
        found = [tool for tool in index.by_stem.values() if f"/{name.lower()}/" in f"/{tool.stem.lower()}/"]
    else:
        found = index.by_name.get(name.lower(), [])
    found = [tool for tool in found if tool.is_spelt_out] or found
    if not exact:
        return _with_siblings(index, found) or index.caught_by_pattern(name)
    return [tool for tool in found if tool.is_spelt_out] or [exact]


def _with_siblings(index: ToolIndex, found: list[KnownTool]) -> list[KnownTool]:
    """Add the known tools of a repository whose key does not say that any tool has the repository's name."""
    repositories = {tool.stem.rpartition("/")[0] for tool in found if is_from_shed(tool.stem) and not tool.is_spelt_out}
    siblings = [tool for tool in index.by_stem.values() if tool.stem.rpartition("/")[0] in repositories]
    return [*found, *(tool for tool in siblings if tool.is_spelt_out)]


def meanings(index: ToolIndex, text: str) -> list[Meaning]:
    """Return at least one meaning. A name that resembles nothing means itself."""
    text = _tidied(text) or text
    label = _LABEL.fullmatch(text)
    if is_from_shed(text):
        stem, version = split_version(text)
        if label and not version and stem not in index.by_stem and "." in label[2]:
            stem = label[1]
            version = label[2]
        if version and index.has_own_entry(with_version(stem, version)):
            return [Meaning(stem, version)]
        return [Meaning(tool.stem, version) for tool in _called(index, stem)] or [Meaning(stem, version)]
    if found := _called(index, text):
        return [Meaning(tool.stem) for tool in found]
    if label and (found := _called(index, label[1])):
        return [Meaning(tool.stem, label[2]) for tool in found]
    if label and "." in label[2] and "/" not in text:  # ids such as "Extract genomic DNA 1" end in a number too
        return [Meaning(label[1], label[2])]
    return [Meaning(text)]


def _made_up_version(index: ToolIndex, stem: str) -> str:
    """Avoid a version that a key for old versions catches, if the tool has a key for new ones."""
    if not (known := index.by_stem.get(stem)) or not known.keys:
        return SAMPLE_VERSION
    of_sample, of_newest = map(known.keys_matching, (SAMPLE_VERSION, NEWEST_VERSION))
    if of_sample:
        return NEWEST_VERSION if of_newest and of_sample - of_newest else SAMPLE_VERSION
    version = known.keys[-1][1] or SAMPLE_VERSION
    return f"{version}0" if version.endswith(".") else version


def _id_and_version(index: ToolIndex, meaning: Meaning, version: str | None) -> tuple[str, str | None, bool]:
    """Return the id, the version, and whether that version is made up."""
    if version and meaning.version and version != meaning.version:
        raise bad_input(TwoVersions(text=meaning.text, version=version))
    if is_from_shed(meaning.stem):
        in_id = meaning.version or version or _made_up_version(index, meaning.stem)
        return with_version(meaning.stem, in_id), version, not (meaning.version or version)
    return _as_it_stands(meaning.stem, version or meaning.version)


def _as_it_stands(tool_id: str, version: str | None) -> tuple[str, str | None, bool]:
    if version or "/" in tool_id:
        return tool_id, version or None, False
    return tool_id, SAMPLE_VERSION, True


def resolve(
    config: Config,
    text: str,
    *,
    version: str | None = None,
    tool_type: str | None = None,
    needs_galaxy: bool | None = None,
    as_typed: bool = False,
    recorded_ids: Iterable[str] = (),
    installed: Installed | None = None,
    index: ToolIndex | None = None,
) -> TypedTool:
    """Find the tool that a text means, in its newest installed version, or raise `AmbiguousTool`.

    A caller with many names passes the `index` of the config and the site's ids, which is slow to build.
    """
    namesakes = []
    newest = None
    if as_typed:
        tool_id, version, made_up = _as_it_stands(text, version)
    else:
        index = index or ToolIndex(config, [*recorded_ids, *(installed.stems if installed else ())])
        found = meanings(index, text)
        if installed and len(found) > 1 and installed.from_galaxy:
            found = [meaning for meaning in found if meaning.stem in installed.stems] or found
        if len(found) > 1:
            raise AmbiguousTool(text, sorted(meaning.text for meaning in found))
        tool_id, version, made_up = _id_and_version(index, found[0], version)
        if made_up and installed and (versions := installed.versions(found[0].stem)):
            newest = versions[-1]
            tool_id, version, made_up = _id_and_version(index, Meaning(found[0].stem, newest), None)
        namesakes = [tool.stem for tool in index.by_name.get(tool_id.lower(), []) if is_from_shed(tool.stem)]
    with validating("tool"):
        tool = Tool.by_id(tool_id, version, tool_type, version_made_up=made_up)
    if needs_galaxy is not None:
        tool.requires_galaxy_python_environment = needs_galaxy
    return TypedTool(
        text=text,
        tool=tool,
        type_from_id=not tool_type,
        python_from_id=needs_galaxy is None,
        namesakes=namesakes,
        is_newest_installed=bool(newest),
    )


def how_read(typed: TypedTool) -> list[str]:
    return [remark.sentence for remark in _assumptions(typed)]


def _assumptions(typed: TypedTool) -> Iterator[Message]:
    tool = typed.tool
    if typed.was_renamed:
        made_up = tool.effective_version if tool.version_made_up else None
        yield TakenToMean(text=typed.text, tool_id=tool.id, made_up_version=made_up)
    if typed.is_newest_installed:
        yield NewestVersionTaken(version=tool.effective_version)
    if typed.has_recorded_requirements:
        yield RequirementsAsRecorded()
    if typed.namesakes:
        yield TakenAsWholeId(tool_id=tool.id, namesakes=typed.namesakes)
    if typed.type_from_id and tool.type != "default":
        yield TypeFromId(type=tool.type)
    if typed.python_from_id and tool.requires_galaxy_python_environment:
        if tool.version_made_up and galaxy_tools.own_id(tool.id) in galaxy_tools.IN_GALAXY_PYTHON_BEFORE:
            yield PythonFromId(by="id_and_version")
        else:
            yield PythonFromId(by="id" if typed.type_from_id else "id_and_type")


def version_may_matter(config: Config, tool: Tool) -> bool:
    stem = split_version(tool.id)[0]
    for each in config.with_others:
        index = ToolIndex(each)
        entries = [*mentions.entries_for(each, Job(tool=tool)), *each.of_kind("roles", "users", "destinations")]
        is_read = map(mentions.Mentions.of(each, entries).reads, ("tool_version", "tool.version"))
        if index.keys_for_some_versions(stem) or index.mapped_versions(stem) or any(is_read):
            return True
    return False


def ids_to_offer(config: Config) -> list[str]:
    return list(ToolIndex(config).by_stem)
