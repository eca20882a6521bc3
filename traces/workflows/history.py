"""The versions that a config has had along a branch, and those that changed one job's answer."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from traces.config.loading.assembly import Imported
from traces.config.loading.choosing import Undecided
from traces.documents.base import InputError, Problem
from traces.documents.decision import Decision
from traces.documents.job import Job
from traces.documents.repository import Choice
from traces.engine import one_job
from traces.sources.config.repository import remote
from traces.sources.config.repository.git import CommitTree, Git, SubmoduleFinder
from traces.sources.config.repository.reader import Reader
from traces.workflows.repositories import Repository


@dataclass
class Version:
    """A config, with the commit that brought it."""

    sha: str
    imported: Imported | None = None
    problems: list[Problem] = field(default_factory=list)
    predates_the_config: bool = False
    is_last_known: bool = False  # what came before it cannot be told

    @property
    def content(self) -> object:
        files = self.imported.all_files if self.imported else []
        texts = [(file.name, file.upload, file.text, file.template_lines) for file in files]
        return texts, self.imported and self.imported.tpv.identity


class _Lost(InputError):
    pass


def _paths(choice: Choice) -> list[str]:
    return list(filter(None, [choice.playbook, *(choice.inventory or "").split(",")]))


@dataclass
class Branch:
    git: Git
    repository: Repository
    url: str | None = None  # for links to its forge
    find_submodule: SubmoduleFinder | None = None
    tip: str = "HEAD"  # the newest commit in which the playbook may have the name that was chosen
    untracked: Collection[str] = ()
    # The commits that `versions` came by and could not compare with their parents, each with the reason.
    unseen: dict[str, str] = field(default_factory=dict)
    _stand_in: Choice | None = None

    def tree(self, sha: str) -> CommitTree:
        return CommitTree(self.git, sha, self.find_submodule, self.untracked)

    def read(self, sha: str) -> Imported:
        return self._read(sha, Reader(self.tree(sha)))

    def unreadable_submodule(self, *sides: tuple[str | None, Imported | None]) -> str | None:
        """Say which submodule changes and cannot be read at its commit. The side without a commit is the work tree."""
        for commit, imported in sides:
            for known in imported.checkout.assumptions if commit and imported and imported.checkout else ():
                if known.kind not in ("submodule-as-it-is", "submodule-missing"):
                    continue
                path = known.subject
                pins = {self.git.pin(sha or "HEAD", path) for sha, _ in sides} - {None}
                is_checked_out = (self.git.folder / path / ".git").exists()
                if len(pins) > 1 or (is_checked_out and any(sha is None for sha, _ in sides)):
                    fetch = shlex.join(["git", "-C", path, "fetch", "origin", known.detail])
                    remedy = fetch if is_checked_out else "git submodule update --init --recursive"
                    return f"The submodule {path} changes, and one of its commits is not here. Run `{remedy}`."
        return None

    def choice_at(self, sha: str, reader: Reader) -> Choice:
        """Return the chosen playbook and inventory, by the names that they have in this commit."""

        def named(path: str) -> str:
            return path if reader.resolve(path) else self.git.name_at(path, sha, self.tip) or path

        chosen = self.repository.choice
        if not chosen.playbook:
            return chosen
        inventory = chosen.inventory and ",".join(map(named, chosen.inventory.split(",")))
        choice = Choice(playbook=named(chosen.playbook), host=chosen.host, inventory=inventory)
        if all(map(reader.resolve, _paths(choice))):
            return choice
        return self._for_the_same_host(sha, reader) or choice

    def _for_the_same_host(self, sha: str, reader: Reader) -> Choice | None:
        """Where git sees no rename, another play may have served the host."""
        host = self.repository.choice.host
        if self._stand_in and all(map(reader.resolve, _paths(self._stand_in))):
            return self._stand_in
        if not host:
            return None
        try:
            self._stand_in = replace(self.repository).choose(self.tree(sha), Choice(host=host))
        except Undecided as error:
            reader.watched.update(str(choice.playbook) for choice in error.choices)
            gone = Problem(message=f"{self.repository.choice.playbook} is not in this commit.")
            raise _Lost(gone, *error.problems) from error
        except InputError:
            return None
        return self._stand_in

    def _read(self, sha: str, reader: Reader) -> Imported:
        repository = replace(self.repository, choice=self.choice_at(sha, reader))
        imported = repository.read(reader, remote.files_address(self.url, sha))
        assert imported.checkout
        imported.checkout.submodules = list(reader.tree.submodules())
        return imported

    def _version_at(self, sha: str) -> Version:
        """The version is dated back to the last commit that touched anything that was looked at."""
        tree = self.tree(sha)
        reader = Reader(tree)
        version = Version(sha)
        try:
            version.imported = self._read(sha, reader)
        except InputError as error:
            version.problems = error.problems
            version.is_last_known = isinstance(error, _Lost)
        if tree.failure:
            raise tree.failure
        watched = {tree.submodule_of(path) or path for path in reader.watched}
        earliest = self.git.last_to_touch(sha, watched)
        version.predates_the_config = earliest is None
        version.sha = earliest or sha
        if version.imported and version.imported.checkout:
            version.imported.checkout.forge = remote.files_address(self.url, version.sha)
        return version

    def versions(self, sha: str, within: Collection[str] | None = None) -> Iterator[Version]:
        """Yield the versions, newest first. With `within`, the last is the one that those commits started from."""
        version: Version | None = self._version_at(sha)
        while version:
            if not version.imported:  # nothing tells whether it changed the config, so it counts
                yield version
            older = self._before(version) if within is None or version.sha in within else None
            if older and (lack := self.unreadable_submodule(*((one.sha, one.imported) for one in (older, version)))):
                self.unseen[version.sha] = lack
            if version.imported and (older is None or older.content != version.content):
                yield version
            version = older

    def _before(self, version: Version) -> Version | None:
        parent = None if version.predates_the_config or version.is_last_known else self.git.parent(version.sha)
        older = self._version_at(parent) if parent else None
        return older if older and not older.predates_the_config else None


def decision(imported: Imported, job: Job, skip_rules: Sequence[str], *, plain: bool = False) -> Decision:
    try:
        return one_job.decision(imported.files, imported.routing, imported.tpv, job, skip_rules, plain=plain)
    except InputError as error:
        raise InputError(*map(imported.places.moved, error.problems)) from error
