"""The one way into a tree. It follows links within it, holds the limits, and remembers what was looked at."""

import posixpath
from collections.abc import Iterator, Mapping
from itertools import islice

from traces.documents.base import bad_input
from traces.documents.files import Upload
from traces.documents.repository import VAULT_HEADER, Assumption, PathAnswer, PathKind, PathQuestion
from traces.sources.config import uploads
from traces.sources.config.repository.trees import Kind, Tree

CHOICE_FILE = ".vortexui.yml"
MOST_LINKS = 40
MOST_SEARCHED = 5000  # files that are opened in search of the plays
MOST_PATHS = 200_000


class Reader:
    def __init__(self, tree: Tree, most_files: int = uploads.MAX_REPOSITORY_FILES) -> None:
        self.tree = tree
        self.most_files = most_files
        self.uploads: dict[str, Upload] = {}
        self.links: dict[str, str] = {}
        self.seen: dict[str, PathKind] = {}
        # A commit that changes nothing at or below these cannot change what was read.
        self.watched: set[str] = set()
        self._outside: set[str] = set()
        self._children: dict[str, Mapping[str, Kind]] = {}
        self._bytes = 0
        self.is_exhausted = False  # a limit has kept a file from being read

    @property
    def assumptions(self) -> list[Assumption]:
        outside = [Assumption(kind="link-outside", subject=path) for path in sorted(self._outside)]
        looked_at = self._children.keys() | self.uploads.keys()
        touched = (known for known in self.tree.assumptions if known.subject in looked_at)
        return [*touched, *outside]

    def _in(self, folder: str) -> Mapping[str, Kind]:
        """Hidden files hold vault passwords and git's tokens, and no config."""
        if folder not in self._children:
            found = self.tree.children(folder).items()
            self._children[folder] = {name: kind for name, kind in found if name == CHOICE_FILE or name[0] != "."}
        return self._children[folder]

    def resolve(self, path: str) -> tuple[str, PathKind] | None:
        if path.startswith("/"):
            return None
        pending = path.split("/")
        real = ""
        kind: Kind | None = "folder"
        links: list[str] = []
        while pending:
            name = pending.pop(0)
            if name in ("", "."):
                continue
            if kind != "folder" or len(links) > MOST_LINKS:
                self.watched.add(real)
                return None
            if name == "..":
                if not real:
                    self._outside.update(links[-1:])
                    return None
                real = posixpath.dirname(real)
                continue
            kind = self._in(real).get(name)
            inner = posixpath.join(real, name)
            if kind != "link":
                real = inner
                continue
            links.append(inner)
            self.watched.add(inner)
            target = self.links[inner] = self.tree.target(inner)
            if target.startswith("/"):
                self._outside.add(inner)
                return None
            pending[:0] = target.split("/")
            kind = "folder"
        if kind != "folder":
            self.watched.add(real)
        if kind is None or kind == "link":
            return None
        self.seen[real] = kind
        return real, kind

    def names(self, folder: str) -> list[str]:
        found = self.resolve(folder)
        if not found or found[1] != "folder":
            return []
        self.watched.add(found[0])
        return sorted(self._in(found[0]))

    def read(self, path: str) -> Upload | None:
        found = self.resolve(path)
        if not found or found[1] != "file":
            return None
        real = found[0]
        if real not in self.uploads:
            self.uploads[real] = self._counted(self.tree.upload(real))
        return self.uploads[real]

    def _counted(self, upload: Upload) -> Upload:
        self._bytes += len(upload.text)
        if len(self.uploads) == self.most_files:
            self.is_exhausted = True
            raise bad_input(f"It would take more than {self.most_files:,} files of the repository.", upload.name)
        if self._bytes > uploads.MAX_TOTAL_BYTES * self.most_files / uploads.MAX_REPOSITORY_FILES:
            self.is_exhausted = True
            raise bad_input("The files that were read up to this one are too large together.", upload.name)
        if upload.text.startswith(VAULT_HEADER):
            upload.text = f"{VAULT_HEADER}\n"  # the rest is of no use to us, and nothing to keep
        return uploads.checked([upload])[0]

    def files_below(self, folder: str) -> list[str]:
        """Links to files are among them, and links to folders are not entered."""
        self.watched.add(folder)
        found = list(islice(self._walk(folder), MOST_PATHS + 1))
        if len(found) > MOST_PATHS:
            raise bad_input(f"There are more than {MOST_PATHS:,} files to search. Name the playbook.")
        return found

    def _walk(self, folder: str) -> Iterator[str]:
        for name, kind in sorted(self._in(folder).items()):
            path = posixpath.join(folder, name)
            if kind == "folder":
                yield from self._walk(path)
            else:
                yield path

    def answer(self, question: PathQuestion) -> PathAnswer:
        for path in question.paths:
            if found := self.resolve(path):
                upload = self.read(path) if question.about in ("text", "source") else None
                names = self.names(path) if question.about == "names" else []
                text = upload.text if upload else ""
                return PathAnswer(asked=path, path=found[0], kind=found[1], names=names, text=text)
        return PathAnswer()
