"""Turns command-line arguments into a repository to read, and asks which of its servers is meant."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath

import yaml

from traces.config.loading import choosing
from traces.config.loading.assembly import Imported
from traces.config.loading.loose_files import is_template
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Choice
from traces.sources.config import fetch, uploads
from traces.sources.config.repository import helm, playbooks, remote
from traces.sources.config.repository.git import CommitTree, Git
from traces.sources.config.repository.reader import CHOICE_FILE, Reader
from traces.sources.config.repository.trees import ArchiveTree, FolderTree, Tree
from traces.workflows.history import Branch
from traces.workflows.repositories import Repository
from vortexui.cli.added_files import added_files


class Clone:
    """A folder on this machine, with the git repository that it may lie in."""

    def __init__(self, path: Path, options: Namespace, *, overlays: Sequence[Path] = ()) -> None:
        if not path.exists():
            raise bad_input("No such file or directory.", str(path))
        self.is_archive = path.is_file() and uploads.is_archive(path.name)
        self.path = path
        self.folder = (path if path.is_dir() else path.parent).resolve()
        self.git = None if self.is_archive else Git.around(self.folder)
        self.top = self.git.folder if self.git else self.folder
        given, settings = added_files(options, overlays=overlays, top=self.top if self.git else None)
        if options.job_conf:
            settings.job_conf = self._within(options.job_conf)
        below_top = "" if self.folder == self.top else self._within(self.folder)
        self.repository = Repository(settings, given, fetch.remembering(), below_top)
        self.repository.named_within = [upload.name for upload in given if (self.top / upload.name).is_file()]
        named = path.name if path.is_file() and not self.is_archive else None
        self.wanted = Choice(
            playbook=self._typed_path(options.playbook or named),
            host=options.host,
            inventory=self._typed_path(options.inventory),
        )

    def _within(self, path: Path) -> str:
        absolute = path.parent.resolve() / path.name
        return absolute.relative_to(self.top).as_posix() if absolute.is_relative_to(self.top) else path.as_posix()

    def _typed_path(self, typed: str | None) -> str | None:
        """Resolve the path from the folder that was given, or else from the current one, as a shell completes it."""
        if not typed or self.is_archive:
            return typed
        if not (self.folder / typed).exists() or Path(typed).is_absolute():
            typed = os.path.relpath(self._from_here(typed), self.folder) if Path(typed).exists() else typed
        return choosing.below(self.repository.folder, Choice(playbook=typed)).playbook

    @staticmethod
    def _from_here(typed: str) -> Path:
        return Path(typed).parent.resolve() / Path(typed).name

    def work_tree(self) -> Tree:
        if not self.is_archive:
            return FolderTree(self.top)
        with self.path.open("rb") as file:
            return ArchiveTree(self.path.name, file)

    @property
    def branch(self) -> Branch:
        if not self.git:
            raise bad_input("This is not in a git repository, so it has no commits.", str(self.path))
        return Branch(self.git, self.repository, self.git.origin, untracked=list(self._untracked(self.git)))

    def _untracked(self, git: Git) -> Iterator[str]:
        """An inventory is often kept out of git."""
        for path in filter(None, (self.repository.choice.inventory or "").split(",")):
            if (self.top / path).exists():
                steps = [*reversed(PurePosixPath(path).parents[:-1]), path]
                yield from islice((str(step) for step in steps if not git.has("HEAD", str(step))), 1)

    def widen_if_only_templates(self, tree: Tree) -> None:
        """Templates in the current folder have their playbook further up."""
        repository = self.repository
        if repository.choice.playbook or not repository.folder or repository.given:
            return
        if any(map(is_template, Reader(tree).files_below(repository.folder))):
            self.folder = self.top
            repository.folder = ""
            self.choose(tree)

    def choose(self, tree: Tree) -> Choice:
        """A past commit is read with the choice that is kept today."""
        wanted = self.wanted.model_copy()
        if not self.is_archive:
            wanted = wanted.over(choosing.kept_choice(FolderTree(self.top), self.repository.folder))
        if isinstance(tree, CommitTree) and wanted.playbook and not Reader(tree).resolve(wanted.playbook):
            wanted.playbook = tree.git.name_at(wanted.playbook, tree.sha, "HEAD") or wanted.playbook
        try:
            return self.repository.choose(tree, wanted)
        except choosing.Undecided as undecided:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            self.repository.choice = _asked(undecided)
        if not self.is_archive and _answer(f"Keep this in {CHOICE_FILE}? [Y/n] ").lower() in ("", "y", "yes"):
            self._keep(self.repository.choice)
        return self.repository.choice

    def _keep(self, choice: Choice) -> None:
        kept = choice.model_dump(exclude_none=True)
        for name in kept.keys() - {"host"}:
            kept[name] = kept[name].removeprefix(f"{self.repository.folder}/")
        if accounts := choosing.kept_test_accounts(FolderTree(self.folder)):
            kept["test_accounts"] = accounts
        file = self.folder / CHOICE_FILE
        try:
            file.unlink(missing_ok=True)  # it may be a link
            file.write_text(yaml.safe_dump(kept, sort_keys=False), encoding="utf-8")
        except OSError as error:
            print(f"{file}: {error.strerror}, so the choice is not kept.", file=sys.stderr)

    def tree_to_read(self, rev: str | None) -> Tree | None:
        """Return None for a folder or archive of a few loose files, whose names then count from that folder."""
        tree = self.branch.tree(self.branch.git.commit(rev)) if rev else self.work_tree()
        self.choose(tree)
        is_whole_repository = self.git and self.folder == self.top
        return tree if rev or is_whole_repository or self.repository.holds_more_than_loose_files(tree) else None

    def read(self, tree: Tree) -> Imported:
        return self.branch.read(tree.sha) if isinstance(tree, CommitTree) else self.repository.read(Reader(tree))

    def collect(self, tree: Tree, commit: str) -> tuple[list[Upload], ImportOptions]:
        """`commit` is the one that the admin says these files are."""
        sha = self.git.find(commit) if self.git and commit else None
        return self.repository.collect(tree, remote.files_address(self.git.origin, sha) if self.git and sha else None)


@contextmanager
def clone_at(path: Path, options: Namespace, *, overlays: Sequence[Path] = ()) -> Iterator[Clone]:
    clone = Clone(path, options, overlays=overlays)
    with clone.repository:
        yield clone


@contextmanager
def opened(paths: Sequence[str], options: Namespace) -> Iterator[tuple[Clone, Tree] | None]:
    """Return None where the paths are loose files."""
    rev = options.rev
    has_choice = any(getattr(options, name) for name in Choice.model_fields)
    given = [Path(path) for path in paths or (["."] if rev or has_choice else [])]
    is_one = len(given) == 1 and (given[0].is_dir() or uploads.is_archive(given[0].name) or _is_play(given[0]))
    is_chart = len(given) > 1 and _is_play(given[0]) and helm.is_values(uploads.from_paths(given[:1])[0])
    if not (is_one or is_chart):
        if rev or has_choice:
            raise bad_input("--rev, --playbook, --host and --inventory need one folder, in a repository.")
        yield None
        return
    with clone_at(given[0], options, overlays=given[1:]) as clone:
        tree = clone.tree_to_read(rev)
        yield (clone, tree) if tree else None


def _is_play(path: Path) -> bool:
    if not (path.is_file() and path.suffix in (".yml", ".yaml")):
        return False
    (upload,) = uploads.from_paths([path])
    return playbooks.is_playbook(upload.text) or helm.is_values(upload)


def _asked(undecided: choosing.Undecided) -> Choice:
    (problem,) = undecided.problems
    print(problem.message, file=sys.stderr)
    for number, flags in enumerate(problem.choices, 1):
        print(f"{number:>4}  {flags}", file=sys.stderr)
    by_number = {str(number): choice for number, choice in enumerate(undecided.choices, 1)}
    while (answer := _answer(f"Which one? [1-{len(by_number)}] ")) not in by_number:
        pass
    return by_number[answer]


def _answer(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise bad_input("Nothing was chosen.")
    return line.strip()
