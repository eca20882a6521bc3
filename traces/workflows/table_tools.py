"""Resolves the short tool names of a job table, as Explain resolves a typed one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from traces.config.installed import Installed
from traces.config.tool_index import ToolIndex, is_from_shed, split_version
from traces.documents.base import InputError, Problem
from traces.documents.config import Config
from traces.documents.installed import SiteFacts
from traces.documents.job import RecordedJob, Tool
from traces.engine import parallel
from traces.explain import tool_names
from traces.sources.jobs.job_tables import Row
from traces.text import marks, wording

MOST_NAMED = 10
_LOOK_AHEAD = 500  # rows
# Gives the configs in which to look, in order, and what is known of the site's tools.
Context = Callable[[], tuple[Sequence[Config], SiteFacts]]
_NO_CONFIG = Config(tpv_version="", files=[], definitions=[], rules=[], entries=[])


class TableTools:
    def __init__(self, context: Context) -> None:
        """`context` is called at the first short name, since most tables have none."""
        self._context = context
        self._known: dict[tuple[str, str | None, str | None], Tool | str] = {}  # a text says why there is no tool
        self._meant: dict[str, str] = {}
        self._unknown: dict[str, None] = {}
        self._has_whole_ids = False

    @cached_property
    def _lookup(self) -> tuple[list[ToolIndex], Installed]:
        configs, site = self._context()
        installed = Installed(site)
        return [ToolIndex(config, installed.stems) for config in configs or [_NO_CONFIG]], installed

    def resolved(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows with whole ids. A row whose name can mean several tools becomes a bad one."""
        for chunk in parallel.chunks(rows, _LOOK_AHEAD):
            self._has_whole_ids |= any(isinstance(row, RecordedJob) and not row.tool_named_at for row in chunk)
            yield from (self._row(row) if isinstance(row, RecordedJob) else row for row in chunk)

    def _row(self, row: RecordedJob) -> Row:
        if not (at := row.tool_named_at):
            return row
        given = row.job.tool
        key = (given.id, given.version, None if "tool_type" in row.job.unknown else given.type)
        if key not in self._known:
            try:
                self._known[key] = self._tool(given, key[2])
            except InputError as error:
                self._known[key] = " ".join(str(error).split())
        if isinstance(found := self._known[key], str):
            message = f"This row cannot be used: {found} Give the whole id, or have tool ids taken as typed."
            return Problem(message=message, code="tool-name", **dict(at))
        row.job.tool = found
        row.tool_named_at = None
        return row

    def _tool(self, given: Tool, tool_type: str | None) -> Tool:
        indexes, installed = self._lookup
        for index in indexes:
            tool = tool_names.resolve(
                index.config, given.id, version=given.version, tool_type=tool_type, installed=installed, index=index
            ).tool
            if tool.id != given.id:
                stem = split_version(tool.id)[0]
                is_spelt_out = stem in given.id or (stem in index.by_stem and index.by_stem[stem].is_spelt_out)
                self._meant[given.id] = stem
                return tool.model_copy(update={"id_is_guessed": is_from_shed(stem) and not is_spelt_out})
        if not any(given.id in index.by_stem for index in indexes):
            self._unknown[given.id] = None
            return given.model_copy(update={"id_is_guessed": not self._has_whole_ids})
        return given

    def remarks(self) -> list[str]:
        """Say how the names were read. Beside whole Tool Shed ids, an unknown name is plainly a whole id too."""
        remarks = []
        if self._meant:
            pairs = (f"{marks.code(name)} as {marks.code(stem)}" for name, stem in self._meant.items())
            remarks.append(
                f"Tool names were read as Explain reads them: {wording.listed(pairs, MOST_NAMED)}. "
                "Where the table gives no version, the newest installed one is taken, or one is made up."
            )
        if self._unknown and not self._has_whole_ids:
            remarks.append(
                "Neither the config nor the site's tools have these names, so they were taken as whole ids: "
                f"{wording.listed(map(marks.code, self._unknown), MOST_NAMED)}. "
                "A Tool Shed tool needs its whole id to match a key."
            )
        return remarks
