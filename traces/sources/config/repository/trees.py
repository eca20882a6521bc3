"""The few things that a repository must offer, and the sources that offer them but for git."""

import configparser
import io
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

from traces.documents.base import bad_input
from traces.documents.files import Upload
from traces.documents.repository import Assumption, Checkout
from traces.sources.config import uploads

Kind = Literal["file", "folder", "link"]


class Tree:
    """Paths count from the top, and pass through no link."""

    def __init__(self) -> None:
        self.assumptions: list[Assumption] = []

    def children(self, folder: str) -> Mapping[str, Kind]:
        raise NotImplementedError

    def open(self, path: str) -> IO[bytes]:
        raise NotImplementedError

    def target(self, link: str) -> str:
        with self.open(link) as file:
            return os.fsdecode(file.read(4096))

    def upload(self, path: str) -> Upload:
        with self.open(path) as file:
            return uploads.read(path, file)

    def submodules(self) -> dict[str, str]:
        """Return the URL of each, by its path."""
        if self.children("").get(".gitmodules") != "file":
            return {}
        listed = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error):
            listed.read_file(line.strip() for line in self.upload(".gitmodules").text.splitlines())
        return {part["path"]: part.get("url", "") for part in listed.values() if "path" in part}


class FolderTree(Tree):
    def __init__(self, top: Path) -> None:
        super().__init__()
        self.top = top

    def children(self, folder: str) -> Mapping[str, Kind]:
        try:
            entries = list(os.scandir(self.top / folder))
        except OSError as error:
            raise bad_input(f"{error.strerror}.", str(self.top / folder)) from error
        if not entries and folder and folder in self.submodules():
            self.assumptions.append(Assumption(kind="submodule-missing", subject=folder))
        kinds = {entry.name: _kind(entry) for entry in entries}
        return {name: kind for name, kind in kinds.items() if kind}

    def open(self, path: str) -> IO[bytes]:
        try:
            return (self.top / path).open("rb")
        except OSError as error:
            raise bad_input(f"{error.strerror}.", path) from error

    def target(self, link: str) -> str:
        return str((self.top / link).readlink())

    def upload(self, path: str) -> Upload:
        upload = super().upload(path)
        upload.path = str(self.top / path)
        return upload


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_symlink():
        return "link"
    if entry.is_dir():
        return "folder"
    return "file" if entry.is_file() else None


class ListedTree(Tree):
    """One whose paths are all known beforehand."""

    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        super().__init__()
        self._folders: dict[str, dict[str, Kind]] = defaultdict(dict)
        for path, kind in kinds.items():
            while path:
                path, name = posixpath.split(path)
                self._folders[path][name] = kind
                kind = "folder"
                path = path.strip("/")

    def children(self, folder: str) -> Mapping[str, Kind]:
        return self._folders.get(folder, {})


class StoredTree(ListedTree):
    """As much of a repository as a revision keeps."""

    def __init__(self, kept: Iterable[Upload], checkout: Checkout) -> None:
        self._uploads = {upload.name: upload for upload in kept}
        self._links = checkout.links
        kinds: dict[str, Kind] = dict(checkout.unread)
        kinds |= dict.fromkeys(self._links, "link")
        kinds |= dict.fromkeys(self._uploads, "file")
        super().__init__(kinds)

    def target(self, link: str) -> str:
        return self._links[link]

    def upload(self, path: str) -> Upload:
        if path not in self._uploads:
            raise bad_input("The config now needs this file of the repository, which the revision did not keep.", path)
        return self._uploads[path]


class ArchiveTree(ListedTree):
    def __init__(self, name: str, file: IO[bytes]) -> None:
        listed = uploads.members(name, file, lambda path: ".git" not in path.split("/"))
        members = {path: (is_link, content) for path, is_link, content in listed if content is not None}
        tops = uploads.top_folders(members)
        is_in_a_folder = len(tops) == 1 and not tops & set(members)
        prefix = f"{tops.pop()}/" if is_in_a_folder else ""
        self._members = {path.removeprefix(prefix): each for path, each in members.items() if path.startswith(prefix)}
        super().__init__({path: "link" if is_link else "file" for path, (is_link, _) in self._members.items()})

    def open(self, path: str) -> IO[bytes]:
        return io.BytesIO(self._members[path][1])
