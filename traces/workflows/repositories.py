"""From a repository to its config, and to the uploads from which a revision can make it again."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from traces.config.loading import choosing
from traces.config.loading.assembly import Download, Imported, assembling
from traces.config.loading.deployed_files import FromAnsible, FromHelm, telling
from traces.config.loading.loose_files import VARIABLE_FILE, LooseFiles, is_template
from traces.documents.base import InputError
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Assumption, Checkout, Choice
from traces.engine.playbooks import Playbooks
from traces.sources.config import fetch, job_conf, uploads
from traces.sources.config.repository import helm
from traces.sources.config.repository.reader import Reader
from traces.sources.config.repository.trees import ArchiveTree, StoredTree, Tree

_NAMED_LIKE_A_JOB_CONF = re.compile(r"job_conf|^galaxy\.ya?ml")


@dataclass
class Repository(AbstractContextManager["Repository"]):
    """How to read one repository, at any of its commits."""

    options: ImportOptions = field(default_factory=ImportOptions)
    given: list[Upload] = field(default_factory=list)  # the files that the options name
    download: Download = fetch.fetch
    folder: str = ""  # in which the config is looked for
    choice: Choice = field(default_factory=Choice)
    playbooks: Playbooks = field(default_factory=Playbooks)
    named_within: list[str] = field(default_factory=list)  # of `given`, those that each commit has its own of

    def __exit__(self, *exception: object) -> None:
        self.playbooks.close()

    def choose(self, tree: Tree, wanted: Choice) -> Choice:
        """What the admin leaves open comes from the repository's own file."""
        wanted = wanted.over(choosing.kept_choice(tree, self.folder))
        if self.options.job_conf and not wanted.playbook:
            self.choice = Choice()
        else:
            self.choice = choosing.choose(self.playbooks, tree, self.folder, wanted, self.given, self.options)
        return self.choice

    def read(self, reader: Reader, forge: str | None = None) -> Imported:
        with assembling(lambda: [*reader.uploads.values(), *self.given]):
            return self._read(reader, forge)

    def _given_in(self, reader: Reader) -> list[Upload]:
        return [(upload.name in self.named_within and reader.read(upload.name)) or upload for upload in self.given]

    def _read(self, reader: Reader, forge: str | None) -> Imported:
        choice = self.choice
        given = self._given_in(reader)
        checkout = Checkout(form=self._form(reader), choice=choice, forge=forge, named_within=self.named_within)
        lacking = [name for name in self.named_within if name not in reader.uploads and not reader.resolve(name)]
        assumptions = [Assumption(kind="untracked", subject=name) for name in lacking]
        if checkout.form == "files":
            files = _once(self._loose_files(reader), given)
            imported = LooseFiles(files, self.options, self.download, self.playbooks).run()
        else:
            form = FromHelm if checkout.form == "helm" else FromAnsible
            assembler = form(given, self.options, self.download, self.playbooks)
            imported = assembler.run(reader, choice)
            imported.uploads = _once(reader.uploads.values(), given)
            assumptions += assembler.assumptions
            _note_paths(reader, checkout)
        checkout.assumptions = telling([*reader.assumptions, *assumptions])
        imported.checkout = checkout
        with suppress(InputError):  # which is reported where the play is chosen, and spoils no commit of the past
            imported.test_accounts = choosing.kept_test_accounts(reader.tree, self.folder)
        return imported

    def _form(self, reader: Reader) -> Literal["ansible", "helm", "files"]:
        if not self.choice.playbook:
            return "files"
        named = reader.read(self.choice.playbook)
        return "helm" if named and helm.is_values(named) else "ansible"

    def holds_more_than_loose_files(self, tree: Tree) -> bool:
        """Call this once the choice is made."""
        paths = [] if self.choice.playbook else Reader(tree).files_below(self.folder)
        return bool(self.choice.playbook) or sum(map(uploads.could_be_config, paths)) > uploads.MAX_FILES

    def collect(self, tree: Tree, forge: str | None = None) -> tuple[list[Upload], ImportOptions]:
        """Collect the files for a revision, whose loading fetches the URLs, and says what is wrong with these files."""
        reader = Reader(tree)
        checkout = Checkout(
            form=self._form(reader), choice=self.choice, forge=forge, submodules=list(tree.submodules())
        )
        checkout.named_within = self.named_within
        if checkout.form == "files":
            found = self._loose_files(reader)
        else:
            with suppress(InputError):
                replace(self, download=lambda url: "{}").read(reader)
            found = list(reader.uploads.values())
            _note_paths(reader, checkout)
        checkout.assumptions = [known for known in reader.assumptions if known.kind.startswith("submodule")]
        read = {"checkout": checkout, "test_accounts": choosing.kept_test_accounts(tree, self.folder)}
        return _once(found, self._given_in(reader)), self.options.model_copy(update=read)

    def _loose_files(self, reader: Reader) -> list[Upload]:
        paths = [path for path in reader.files_below(self.folder) if uploads.could_be_config(path)]
        if len(paths) > uploads.MAX_FILES:
            paths = self._named_by_job_conf(reader, paths) or paths[: uploads.MAX_FILES + 1]
        found = ((path, reader.read(path)) for path in paths)
        return uploads.checked(upload.but(name=path) for path, upload in found if upload)

    def _named_by_job_conf(self, reader: Reader, paths: list[str]) -> list[str]:
        named = [path for path in paths if _NAMED_LIKE_A_JOB_CONF.search(posixpath.basename(path))]
        possible = filter(None, map(reader.read, [self.options.job_conf] if self.options.job_conf else named))
        conf = job_conf.choose(list(possible), self.options.job_conf)
        if not conf:
            return []
        needed = [conf.name, *(path for path in paths if PurePosixPath(path).name.removesuffix(".j2") in conf.text)]
        variable_files = filter(VARIABLE_FILE.search, paths) if any(map(is_template, needed)) else ()
        return list(dict.fromkeys([*needed, *variable_files]))


def _once(found: Iterable[Upload], given: list[Upload]) -> list[Upload]:
    return list({upload.name: upload for upload in (*found, *given)}.values())


def _note_paths(reader: Reader, checkout: Checkout) -> None:
    checkout.links = dict(reader.links)
    checkout.unread = {path: kind for path, kind in reader.seen.items() if path and path not in reader.uploads}


def from_upload(
    files: list[uploads.Opened], options: ImportOptions, wanted: Choice
) -> tuple[list[Upload], ImportOptions]:
    """An archive may hold a whole repository, of which only what the config needs is kept."""
    if len(files) == 1 and uploads.is_archive(files[0][0]):
        tree = ArchiveTree(*files[0])
        files[0][1].seek(0)
        with Repository(options) as repository:
            repository.choose(tree, wanted)
            if repository.holds_more_than_loose_files(tree):
                return repository.collect(tree)
        options = options.but(test_accounts=choosing.kept_test_accounts(tree))
    return uploads.collect(files), options


def read_again(kept: list[Upload], options: ImportOptions, download: Download) -> Imported:
    """Read the config from what a revision kept, perhaps with edits."""
    earlier = options.checkout
    assert earlier
    added = {*options.variable_files, *options.added_variable_files, *options.sources.values()}
    given = [upload for upload in kept if upload.name in added]
    from_outside = added - set(earlier.named_within)
    tree = StoredTree([upload for upload in kept if upload.name not in from_outside], earlier)
    tree.assumptions = [known for known in earlier.assumptions if known.kind.startswith("submodule")]
    with Repository(options, given, download, choice=earlier.choice) as repository:
        imported = repository.read(Reader(tree), earlier.forge)
    assert imported.checkout
    imported.checkout = earlier.but(assumptions=imported.checkout.assumptions)
    imported.uploads = kept
    return imported
