"""Git, read only. Only plumbing is run, and so no hook, filter, pager or signature check of a repository's."""

import io
import os
import posixpath
import re
import subprocess
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

from cachetools import LRUCache, cached

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.repository import Assumption, CommitFacts
from traces.sources.config import uploads
from traces.sources.config.repository.trees import FolderTree, Kind, ListedTree, Tree

SECONDS = 120
_KINDS: dict[bytes, Kind] = {b"040000": "folder", b"160000": "folder", b"120000": "link"}
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",
    "i18n.logOutputEncoding": "UTF-8",
}
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",  # or a partial clone would fetch what it lacks, by a command of its choice
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
    # It stands in for the user's settings. Git before 2.38 takes `safe.directory` only from such a file.
    "XDG_CONFIG_HOME": str(Path(__file__).parent / "settings"),
}
_PROXIES = ("http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY")
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "GIT_SSL_CAINFO", "SSL_CERT_FILE", *_PROXIES)
# Objects by their id. Neighbouring commits share nearly all.
_KNOWN = LRUCache[str, bytes](32 * 1024**2, getsizeof=len)
_LOCK = threading.Lock()


class GitFailed(InputError):
    def __init__(self, message: str) -> None:
        super().__init__(Problem(message=message))


@dataclass(frozen=True)
class Git:
    folder: Path

    @classmethod
    def around(cls, path: Path) -> "Git | None":
        """Return the repository that this folder lies in."""
        folders = (path.resolve(), *path.resolve().parents)
        with_work_tree = (folder for folder in folders if (folder / ".git").exists())
        # Last, since anyone can commit a folder that looks like one.
        bare = (folder for folder in folders if (folder / "HEAD").is_file() and (folder / "objects").is_dir())
        return next(map(cls, chain(with_work_tree, bare)), None)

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
            raise GitFailed("Git is not installed.") from error
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"Git took more than {seconds:g} s.") from error
        if ran.returncode:
            said = re.findall(r"^(?:fatal|error): (.+?)\.?$", ran.stderr.decode(errors="replace"), re.MULTILINE)
            raise GitFailed(f"Git says: {'; '.join(said[:3])[:500] or 'it failed'}.")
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
        self.run("rev-parse", "--git-dir")  # if git cannot read the repository at all, this says why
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
        """Return what the branch has been, newest first: a merge counts as one commit."""
        limit = [f"--max-age={int(since.timestamp())}"] if since else []
        return self._text("rev-list", "--first-parent", *limit, sha, "--").split()

    def last_to_touch(self, sha: str, paths: Iterable[str]) -> str | None:
        listed = sorted(path or "." for path in paths)
        return self._text("rev-list", "--first-parent", "--max-count=1", sha, "--", *listed) or None

    def name_at(self, path: str, sha: str, tip: str) -> str | None:
        """Return the name of a file that `sha` lacks, if git can tell that it was renamed before, or on the way to
        `tip`.
        """
        later = self._text("rev-list", "--first-parent", f"{sha}..{tip}", "--", path).split()
        if later and (older := {new: old for old, new in self._renames(later[-1])}.get(path)):
            return older if self.has(sha, older) else self.name_at(older, sha, f"{later[-1]}^")
        removal = self.last_to_touch(sha, [path])
        if removal and (newer := dict(self._renames(removal)).get(path)):
            return newer if self.has(sha, newer) else self.name_at(newer, sha, sha)
        return None

    def has(self, sha: str, path: str) -> bool:
        return bool(self._if_any("rev-parse", "--verify", "--quiet", f"{sha}:{path}"))

    def pin(self, sha: str, submodule: str) -> str | None:
        """Return the commit that `sha` pins for a submodule, or for the one that holds a nested submodule."""
        for path in (submodule, *map(str, PurePosixPath(submodule).parents[:-1])):
            if (entry := self._if_any("ls-tree", "--full-tree", sha, "--", path) or "").startswith("160000"):
                return entry.split()[2]
        return None

    def _renames(self, sha: str) -> list[tuple[str, str]]:
        listed = self._if_any("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", f"{sha}^", sha)
        parts = (listed or "").split("\0")
        return list(zip(parts[1::3], parts[2::3], strict=True))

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
    def __init__(
        self, git: Git, sha: str, find_submodule: SubmoduleFinder | None = None, untracked: Collection[str] = ()
    ) -> None:
        """Where the commit lacks one of the `untracked` paths, the work tree's is read."""
        super().__init__()
        self.failure: InputError | None = None  # of git's, and so no fault of the commit's
        self.git = git
        self.sha = sha
        self._find_submodule = find_submodule or self._checked_out
        self._untracked = untracked
        self._work_tree = FolderTree(git.folder)
        self._borrowed: set[str] = set()
        self._folders: dict[str, dict[str, Kind]] = {}
        self._objects = {"": sha}
        self._submodules: dict[str, Tree | None] = {}  # by path; each is opened on first use

    def _checked_out(self, path: str, url: str, sha: str) -> Git | None:
        folder = self.git.folder / path
        is_within = folder.resolve() == self.git.folder.resolve() / path
        return Git(folder) if is_within and (folder / ".git").exists() and Git(folder).find(sha) else None

    def _open_submodule(self, path: str) -> Tree:
        sha = self._objects[path]
        if git := self._find_submodule(path, self.submodules().get(path, ""), sha):
            return CommitTree(git, sha)
        folder = self.git.folder.resolve() / path
        if folder.resolve() == folder and folder.is_dir() and any(folder.iterdir()):
            self.assumptions.append(Assumption(kind="submodule-as-it-is", subject=path, detail=sha))
            return FolderTree(folder)
        self.assumptions.append(Assumption(kind="submodule-missing", subject=path))
        return ListedTree({})

    def submodule_of(self, path: str) -> str | None:
        return _above(path, self._submodules)

    def _holder(self, path: str) -> tuple[Tree, str] | None:
        """Return the other tree that holds this path, if the commit does not, and the path within that tree."""
        if _above(path, self._borrowed):
            return self._work_tree, path
        if top := self.submodule_of(path):
            inner = self._submodules[top] = self._submodules[top] or self._open_submodule(top)
            return inner, path.removeprefix(top).lstrip("/")
        return None

    def children(self, folder: str) -> Mapping[str, Kind]:
        if not (held := self._holder(folder)):
            if folder not in self._folders:
                self._folders[folder] = self._listed(folder)
            return self._folders[folder]
        tree, within = held
        found = tree.children(within)
        while tree.assumptions:  # about its own submodules
            nested = tree.assumptions.pop()
            nested.subject = posixpath.join(self.submodule_of(folder) or "", nested.subject)
            self.assumptions.append(nested)
        return found

    def _listed(self, folder: str) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for row in filter(None, self._object(_listing, folder).split(b"\0")):
            about, _, written = row.partition(b"\t")
            mode, _, sha = about.split()
            name = os.fsdecode(written)
            path = posixpath.join(folder, name)
            kinds[name] = _KINDS.get(mode, "file")
            self._objects[path] = sha.decode()
            if mode == b"160000":
                self._submodules[path] = None
        for path in self._untracked:
            above, name = posixpath.split(path)
            if above == folder and name not in kinds:
                kinds[name] = self._work_tree.children(folder)[name]
                self._borrowed.add(path)
                self.assumptions.append(Assumption(kind="untracked", subject=path))
        return kinds

    def target(self, link: str) -> str:
        held = self._holder(link)
        return held[0].target(held[1]) if held else super().target(link)

    def open(self, path: str) -> IO[bytes]:
        held = self._holder(path)
        return held[0].open(held[1]) if held else io.BytesIO(self._object(_content, path))

    def _object(self, read: Callable[[Git, str, str], bytes], path: str) -> bytes:
        try:
            return read(self.git, self._objects[path], path)
        except GitFailed as error:
            self.failure = error
            raise


def _above(path: str, folders: Iterable[str]) -> str | None:
    """Return the one of the folders that is this path, or holds it."""
    return next((top for top in folders if f"{path}/".startswith(f"{top}/")), None)


@cached(_KNOWN, key=lambda git, sha, path: sha, lock=_LOCK)
def _content(git: Git, sha: str, path: str) -> bytes:
    if int(git.run("cat-file", "-s", sha)) > uploads.MAX_FILE_BYTES:
        raise uploads.too_large(path)
    return git.run("cat-file", "blob", sha)


@cached(_KNOWN, key=lambda git, sha, path: sha, lock=_LOCK)
def _listing(git: Git, sha: str, path: str) -> bytes:
    return git.run("ls-tree", "-z", "--full-tree", sha)
