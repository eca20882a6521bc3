"""Git, read only. Only plumbing is run, and so no hook, filter, pager or signature check of a repository's."""

import io
import os
import posixpath
import re
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from cachetools import LRUCache, cached

from traces.documents.base import InputError, bad_input
from traces.documents.repository import Assumption, CommitFacts
from traces.sources.config import uploads
from traces.sources.config.repository.trees import FolderTree, Kind, Tree

SECONDS = 120
_KINDS: dict[bytes, Kind] = {b"040000": "folder", b"160000": "folder", b"120000": "link"}
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "safe.directory": "*",  # the owner does not matter, since nothing of the repository's is run
}
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",  # or a partial clone would fetch what it lacks, by a command of its choice
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_PASSED_ON = ("PATH", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy")
# Objects by their id. Neighbouring commits share nearly all.
_KNOWN = LRUCache[str, bytes](32 * 1024**2, getsizeof=len)
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Git:
    folder: Path

    @classmethod
    def around(cls, path: Path) -> "Git | None":
        """The repository that this folder lies in."""
        for folder in (path.resolve(), *path.resolve().parents):
            if (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir()):
                return cls(folder)
        return None

    def run(self, *arguments: str, more: Mapping[str, str] | None = None, seconds: float = SECONDS) -> bytes:
        settings = [part for name, value in _SETTINGS.items() for part in ("-c", f"{name}={value}")]
        passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        try:
            ran = subprocess.run(
                ["git", "-C", str(self.folder), *settings, *arguments],
                env=passed_on | _ENVIRONMENT | dict(more or {}),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
            )
        except FileNotFoundError as error:
            raise bad_input("Git is not installed.") from error
        except subprocess.TimeoutExpired as error:
            raise bad_input(f"Git took more than {seconds:g} s.") from error
        if ran.returncode:
            said = re.findall(r"^(?:fatal|error): (.+?)\.?$", ran.stderr.decode(errors="replace"), re.MULTILINE)
            raise bad_input(f"Git says: {'; '.join(said[:3])[:500] or 'it failed'}.")
        return ran.stdout

    def _text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def _if_any(self, *arguments: str) -> str | None:
        try:
            return self._text(*arguments) or None
        except InputError:
            return None

    def find(self, ref: str) -> str | None:
        return self._if_any("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if sha := self.find(ref):
            return sha
        if self.find(f"refs/remotes/origin/{ref}"):
            raise bad_input(f"The repository has no {ref}, but it has origin/{ref}.")
        advice = " It is a shallow clone, so fetch more of it." if self.is_shallow else ""
        raise bad_input(f"The repository has no branch, tag or commit {ref}.{advice}")

    @property
    def is_shallow(self) -> bool:
        return self._if_any("rev-parse", "--is-shallow-repository") == "true"

    @property
    def origin(self) -> str | None:
        return self._if_any("config", "--get", "remote.origin.url")

    @property
    def branch(self) -> str | None:
        return self._if_any("symbolic-ref", "--short", "HEAD")

    def parent(self, sha: str) -> str | None:
        return self.find(f"{sha}^")

    def merge_base(self, one: str, other: str) -> str | None:
        return self._if_any("merge-base", one, other)

    def line(self, sha: str, since: datetime | None = None) -> list[str]:
        """What the branch has been, newest first: a merge counts as one commit."""
        limit = [f"--max-age={int(since.timestamp())}"] if since else []
        return self._text("rev-list", "--first-parent", *limit, sha, "--").split()

    def last_to_touch(self, sha: str, paths: Iterable[str]) -> str | None:
        listed = sorted(path or "." for path in paths)
        return self._text("rev-list", "--first-parent", "--max-count=1", sha, "--", *listed) or None

    def facts(self, sha: str) -> CommitFacts:
        written = self._text("rev-list", "--max-count=1", "--format=%an%x00%cI%x00%s%x00%b", sha, "--")
        author, time, subject, body = written.partition("\n")[2].split("\0", 3)
        if subject.startswith(("Merge pull request", "Merge branch")) and body.strip():  # a forge puts the title below
            number = next((word for word in subject.split() if word.startswith("#")), "")
            subject = body.strip().splitlines()[0] + (f" ({number})" if number else "")
            merged = self._if_any("rev-list", "--max-count=1", "--no-merges", "--format=%an", f"{sha}^..{sha}^2", "--")
            author = merged.partition("\n")[2] if merged else author
        return CommitFacts(sha=sha, author=author[:200], time=time, message=subject[:500])


# Takes a submodule's path, URL and commit, and gives a repository that has that commit.
SubmoduleFinder = Callable[[str, str, str], Git | None]


class CommitTree(Tree):
    def __init__(self, git: Git, sha: str, find_submodule: SubmoduleFinder | None = None) -> None:
        super().__init__()
        self.git = git
        self.sha = sha
        self._find_submodule = find_submodule or self._checked_out
        self._folders: dict[str, dict[str, Kind]] = {}
        self._objects = {"": sha}
        self._inner: dict[str, Tree | None] = {}  # by the path of each submodule

    def _checked_out(self, path: str, url: str, sha: str) -> Git | None:
        folder = self.git.folder / path
        is_within = folder.resolve() == self.git.folder.resolve() / path
        return Git(folder) if is_within and (folder / ".git").exists() and Git(folder).find(sha) else None

    def _submodule(self, path: str) -> Tree | None:
        sha = self._objects[path]
        if git := self._find_submodule(path, self.submodules().get(path, ""), sha):
            return CommitTree(git, sha)
        folder = self.git.folder.resolve() / path
        if folder.resolve() == folder and folder.is_dir() and any(folder.iterdir()):
            self.assumptions.append(Assumption(kind="submodule-as-it-is", subject=path, detail=sha))
            return FolderTree(folder)
        self.assumptions.append(Assumption(kind="submodule-missing", subject=path))
        return None

    def submodule_of(self, path: str) -> str | None:
        return next((top for top in self._inner if f"{path}/".startswith(f"{top}/")), None)

    def children(self, folder: str) -> Mapping[str, Kind]:
        if top := self.submodule_of(folder):
            inner = self._inner[top] = self._inner[top] or self._submodule(top)
            return inner.children(folder.removeprefix(top).lstrip("/")) if inner else {}
        if folder not in self._folders:
            self._folders[folder] = self._listed(folder)
        return self._folders[folder]

    def _listed(self, folder: str) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for row in filter(None, _listing(self.git, self._objects[folder]).split(b"\0")):
            about, _, written = row.partition(b"\t")
            mode, _, sha = about.split()
            name = os.fsdecode(written)
            path = posixpath.join(folder, name)
            kinds[name] = _KINDS.get(mode, "file")
            self._objects[path] = sha.decode()
            if mode == b"160000":
                self._inner[path] = None
        return kinds

    def _within(self, path: str) -> tuple[Tree, str] | None:
        top = self.submodule_of(path)
        inner = self._inner[top] if top else None
        return (inner, path.removeprefix(f"{top}/")) if inner else None

    def target(self, link: str) -> str:
        within = self._within(link)
        return within[0].target(within[1]) if within else super().target(link)

    def open(self, path: str) -> IO[bytes]:
        if within := self._within(path):
            return within[0].open(within[1])
        return io.BytesIO(_content(self.git, self._objects[path], path))


@cached(_KNOWN, key=lambda git, sha, path: sha, lock=_LOCK)
def _content(git: Git, sha: str, path: str) -> bytes:
    if int(git.run("cat-file", "-s", sha)) > uploads.MAX_FILE_BYTES:
        raise uploads.too_large(path)
    return git.run("cat-file", "blob", sha)


@cached(_KNOWN, key=lambda git, sha: sha, lock=_LOCK)
def _listing(git: Git, sha: str) -> bytes:
    return git.run("ls-tree", "-z", "--full-tree", sha)
