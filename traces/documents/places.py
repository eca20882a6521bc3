"""From a place in a file that TPV read to the place that the admin would edit."""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from traces.documents.base import Location
from traces.documents.files import ConfigFile, Upload, line_in_upload
from traces.documents.repository import Checkout

L = TypeVar("L", bound=Location)


class Edited(NamedTuple):
    path: str
    line: int | None
    url: str | None = None  # on the forge

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Places:
    def __init__(self, files: Iterable[ConfigFile] = (), forge: str | None = None, outside: Iterable[str] = ()) -> None:
        """The files need no text. `outside` are paths, and folders, that the forge does not have."""
        self._files = {file.name: file for file in files}
        self._forge = forge if re.fullmatch(r"https?://[\w./:~-]+", forge or "") else None
        self._outside = tuple(f"{path}/" for path in outside)

    @classmethod
    def of_config(cls, files: Iterable[ConfigFile], uploads: Iterable[Upload], checkout: Checkout | None) -> "Places":
        """Make the places of a config. The folder that was zipped is no part of a path."""
        paths = {upload.name: upload.name.removeprefix(f"{upload.saved.folder}/") for upload in uploads}
        files = (file.but(upload=paths.get(file.upload or "", file.upload)) for file in files)
        return cls(files, checkout.forge, checkout.submodules) if checkout else cls(files)

    def of(self, name: str, line: int | None) -> Edited:
        """Return the place that the admin edits. A file from a URL keeps its name, and a line may be unknown."""
        file = self._files.get(name)
        if not file or file.url or not file.upload:
            return Edited(name, line)
        edited = file.borrowed.get(line or 0) or Location(
            file=file.upload, line=line_in_upload(file.template_lines, line)
        )
        path = edited.file or name
        if not self._forge or f"{path}/".startswith(self._outside):
            return Edited(path, edited.line)
        return Edited(path, edited.line, f"{self._forge}/{quote(path)}" + (f"#L{edited.line}" if edited.line else ""))

    @property
    def folders(self) -> set[str]:
        return {file.upload.rpartition("/")[0] for file in self._files.values() if file.upload and not file.url}

    def at(self, location: Location) -> Edited:
        return self.of(location.file or "", location.line)

    def moved(self, located: L) -> L:
        if not located.file:
            return located
        edited = self.at(located)
        return located.but(file=edited.path, line=edited.line)
