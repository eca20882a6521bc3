"""A worker's side of following a branch: fetch it, take in its new commits, and go on into its past."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from django.utils import timezone

from traces.documents.base import InputError, bad_input
from traces.documents.files import ImportOptions
from traces.documents.repository import Choice
from traces.models import Blob, Commit, FollowedBranch, Run, unpack
from traces.services import commits, following, runs, sites
from traces.sources.config import fetch
from traces.sources.config.repository import remote
from traces.sources.config.repository.git import Git
from traces.workflows.history import Branch, Version
from traces.workflows.repositories import Repository

# One step into the past takes about this long, after which other work gets its turn.
PAST_SECONDS = 5.0


class _Look:
    """What one run reads of a branch. Nothing is stored before `store_copies` or `add`."""

    def __init__(self, row: FollowedBranch) -> None:
        self.row = row
        self.options = ImportOptions(**row.options)
        self.copies: dict[str, str] = {}
        self._fetched_submodules: set[str] = set()

    @cached_property
    def git(self) -> Git:
        if not self.row.is_path:
            return remote.mirror_at(following.mirror_of(self.row))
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
    def opened(self) -> Iterator[Branch]:
        row = self.row
        download = fetch.remembering(self._download)
        with Repository(self.options, [], download, row.folder, Choice(**row.choice)) as repository:
            yield Branch(self.git, repository, row.origin, None if row.is_path else self._submodule)

    def _download(self, url: str) -> str:
        if copy := self.row.site.source_copies.filter(url=url).first():
            return Blob.text(copy.blob_id)
        self.copies[url] = fetch.fetch(url)
        return self.copies[url]

    def _submodule(self, path: str, url: str, sha: str) -> Git | None:
        address = remote.submodule_address(self.row.url, url)
        git = remote.mirror_at(following.mirror_of(self.row) / "modules" / hashlib.sha256(address.encode()).hexdigest())
        if not git.find(sha) and address not in self._fetched_submodules:
            self._fetched_submodules.add(address)
            token = following.token_of(self.row) if remote.same_host(address, self.row.url) else ""
            with suppress(InputError):  # the commit then says that it lacks the submodule
                remote.fetch_branch(git, address, token, "*")
        return git if git.find(sha) else None

    def store_copies(self) -> None:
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


def _row(run: Run) -> FollowedBranch | None:
    return FollowedBranch.objects.filter(pk=unpack(following.OfBranch, run.arguments).branch).first()


def _is_still_followed(row: FollowedBranch) -> bool:
    sites.locked(row.site)
    return FollowedBranch.objects.filter(pk=row.pk).exists()


def check(run: Run) -> runs.Step:
    if not (row := _row(run)):
        return runs.Step()
    look = _Look(row)
    news = _News(look)
    row.failure = []
    try:
        look.fetch()
        row.reached_at = timezone.now()
        news.read()
    except InputError as error:
        row.failure = error.problems

    def store() -> None:
        if not _is_still_followed(row):
            return
        look.store_copies()
        if not row.failure:
            news.store()
        row.checked_at = timezone.now()
        row.save(update_fields=["name", "origin", "choice", "head", "failure", "checked_at", "reached_at"])
        commits.review_new(row.site)
        _request_past(row.pk)

    return runs.Step(store)


class _News:
    """What has happened to the branch since the last look."""

    def __init__(self, look: _Look) -> None:
        self.look = look
        self.row = look.row
        self.line: list[str] = []
        self.new: list[tuple[Commit, Version]] = []  # oldest first
        self.is_force_push = False
        self.past: tuple[str, int, datetime] | None = None  # where it starts, its most commits, and its first day

    def read(self) -> None:
        git = self.look.git
        head = git.find(f"refs/heads/{self.row.name}")
        if not head:
            raise bad_input(f"The repository has no branch {self.row.name}.")
        if head == self.row.head:
            return
        line = git.line(head)
        known = {self.row.head, *self.row.site.commits.values_list("sha", flat=True)} if self.row.head else set()
        unseen = next((line[:place] for place, sha in enumerate(line) if sha in known), None)
        with self.look.opened() as branch:
            versions = self._first(branch, head) if unseen is None else self._since(branch, head, set(unseen))
        self.new = [(self.look.commit(version), version) for version in reversed(versions)]
        self.is_force_push = bool(self.row.head) and git.merge_base(self.row.head, head) != self.row.head
        self.line = line

    def _first(self, branch: Branch, head: str) -> list[Version]:
        if not self.row.head:
            self.row.choice = branch.repository.choose(branch.tree(head), Choice(**self.row.choice)).model_dump()
        since = timezone.now() - timedelta(days=self.row.past_days)
        span = set(branch.git.line(head, since))
        version = next(branch.versions(head, span))
        if version.problems:
            raise InputError(*version.problems)
        parent = branch.git.parent(version.sha) if version.sha in span else None
        self.past = parent or "", len(span), since
        return [version]

    def _since(self, branch: Branch, head: str, unseen: set[str]) -> list[Version]:
        versions = [version for version in branch.versions(head, unseen) if version.sha in unseen]
        if versions and any(problem.needs == "url" for problem in versions[0].problems):
            raise InputError(*versions[0].problems)  # no fault of the commit's, and the next look may have more luck
        return versions

    def store(self) -> None:
        if not self.line:
            return
        row = self.row
        site = row.site
        row.head = self.line[0]
        on_line = set(self.line)
        gone = [number for number, sha in site.commits.values_list("pk", "sha") if sha not in on_line]
        site.commits.update(is_off_branch=False)
        site.commits.filter(pk__in=gone).update(is_off_branch=True)
        changes: dict[str, object] = {"force_pushed_at": timezone.now()} if self.is_force_push else {}
        if self.past:
            start, count, since = self.past
            changes |= {"past_from": start, "past_number": sites.take_numbers(site, count), "past_since": since}
        FollowedBranch.objects.filter(pk=row.pk).update(**changes)
        for commit, version in self.new:
            commit.number = sites.take_numbers(site, 1)
            commit.is_past = bool(self.past)
            commit.wants_review = not self.past
            commits.add(commit, version.imported, self.look.options)


def _request_past(number: int) -> None:
    idle = FollowedBranch.objects.filter(pk=number).exclude(past_from="").exclude(past_run__state__in=Run.UNFINISHED)
    if idle.exists():
        arguments = following.OfBranch(branch=number)
        idle.update(past_run=runs.enqueue("past", Run.Queue.BULK, priority=commits.PAST_PRIORITY, arguments=arguments))


def read_past(run: Run) -> runs.Step:
    row = _row(run)
    if not row or not row.past_from:
        return runs.Step()
    look = _Look(row)
    git = look.git
    if not git.find(row.past_from):  # another machine's worker has fetched it so far
        look.fetch()
    found: list[tuple[Commit, Version]] = []
    goes_on_from = ""
    if git.find(row.past_from):
        span = set(git.line(row.past_from, row.past_since))
        deadline = time.monotonic() + PAST_SECONDS
        with look.opened() as branch:
            for version in branch.versions(row.past_from, span):
                if not version.predates_the_config:
                    found.append((look.commit(version), version))
                if time.monotonic() > deadline and version.sha in span:
                    goes_on_from = git.parent(version.sha) or ""
                    break
    on_line = set(git.line(row.head)) if git.find(row.head) else None

    def store() -> None:
        if not _is_still_followed(row):
            return
        look.store_copies()
        rest = {"past_from": goes_on_from, "past_number": row.past_number - len(found), "past_run": None}
        if not FollowedBranch.objects.filter(pk=row.pk, past_from=row.past_from).update(**rest):
            return
        _request_past(row.pk)  # before these are loaded, so that one worker reads on while the others load
        for place, (commit, version) in enumerate(found):
            commit.number = row.past_number - place
            commit.is_past = True
            commit.is_off_branch = on_line is not None and commit.sha not in on_line
            commits.add(commit, version.imported, look.options, is_urgent=False)

    return runs.Step(store)
