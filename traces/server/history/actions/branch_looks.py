"""What one of a worker's runs reads of a followed branch."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from traces.documents.base import InputError, bad_input
from traces.documents.files import ImportOptions
from traces.documents.repository import Choice
from traces.server import sites
from traces.server.history.actions import following, mirrors
from traces.server.models import Blob, Commit, FollowedBranch
from traces.server.runs import runs
from traces.sources.config import fetch
from traces.sources.config.repository import remote
from traces.sources.config.repository.git import Git
from traces.workflows.history import Branch, Version
from traces.workflows.repositories import Repository


class Look:
    """What one run reads of a branch. Nothing is stored before `store_copies` or `add`."""

    def __init__(self, row: FollowedBranch) -> None:
        self.row = row
        self.options = ImportOptions(**row.options)
        self.copies: dict[str, str] = {}
        self._fetched_submodules: set[str] = set()

    @cached_property
    def git(self) -> Git:
        if not self.row.is_path:
            return remote.mirror_at(mirrors.of(self.row))
        git = Git.around(Path(self.row.url))
        if not git or git.folder != Path(self.row.url).resolve():
            raise bad_input(f"{self.row.url} is not the top folder of a git repository on the worker's machine.")
        return git

    def fetch(self) -> None:
        row = self.row
        if row.is_path:
            row.name = row.name or self.git.branch or ""
            row.origin = remote.web_address(self.git.origin or "") or ""
            if not row.name:
                raise bad_input("The repository is on no branch. Say which one to follow.")
            return
        token = following.token_of(row)
        row.name = row.name or remote.default_branch(self.git, row.url, token)
        row.origin = remote.web_address(row.url) or ""
        remote.fetch_branch(self.git, row.url, token, row.name)

    @contextmanager
    def opened(self, tip: str) -> Iterator[Branch]:
        row = self.row
        download = fetch.remembering(self._download)
        with Repository(self.options, [], download, row.folder, Choice(**row.choice)) as repository:
            yield Branch(self.git, repository, row.origin, None if row.is_path else self._submodule, tip=tip)

    def _download(self, url: str) -> str:
        if copy := self.row.site.source_copies.filter(url=url).first():
            return Blob.text(copy.blob_id)
        self.copies[url] = fetch.fetch(url)
        return self.copies[url]

    def _submodule(self, path: str, url: str, sha: str) -> Git | None:
        address = remote.submodule_address(self.row.url, url)
        git = remote.mirror_at(mirrors.of(self.row) / "modules" / hashlib.sha256(address.encode()).hexdigest())
        if not git.find(sha) and address not in self._fetched_submodules:
            self._fetched_submodules.add(address)
            token = following.token_of(self.row) if remote.same_host(address, self.row.url) else ""
            with suppress(InputError):  # the commit then says that it lacks the submodule
                remote.fetch_branch(git, address, token, "*")
        return git if git.find(sha) else None

    def store_copies(self) -> None:
        """Lock the site, and store the remote files that were fetched. The branch must still be followed."""
        sites.locked(self.row.site)
        if not FollowedBranch.objects.filter(pk=self.row.pk).exists():
            raise runs.Gone
        for url, text in self.copies.items():
            self.row.site.source_copies.get_or_create(url=url, defaults={"blob_id": Blob.store(text)})

    def commit(self, version: Version) -> Commit:
        facts = self.git.facts(version.sha)
        return Commit(
            site=self.row.site,
            sha=facts.sha,
            author=facts.author,
            time=datetime.fromisoformat(facts.time),
            message=facts.message,
            url=remote.commit_address(self.row.origin, facts.sha) or "",
            failure=version.problems,
        )
