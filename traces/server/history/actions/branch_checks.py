"""A worker's side of following a branch: fetch it, and take in its new commits."""

from datetime import datetime, timedelta

from django.utils import timezone

from traces.documents.base import InputError, bad_input
from traces.documents.repository import Choice
from traces.server import sites
from traces.server.history.actions import commits, past_commits
from traces.server.history.actions.branch_looks import Look
from traces.server.models import Commit, FollowedBranch, Run
from traces.server.runs import runs
from traces.sources.config.repository.reader import Reader
from traces.workflows.history import Branch, Version


def check(run: Run) -> runs.Step:
    row = runs.subject(run, FollowedBranch)
    look = Look(row)
    news = _News(look)
    row.failure = []
    try:
        look.fetch()
        row.reached_at = timezone.now()
        news.read()
    except InputError as error:
        row.failure = error.problems
    to_retry = commits.worth_another_try(row.site)

    def store() -> None:
        look.store_copies()
        if not row.failure:
            news.store()
        row.checked_at = timezone.now()
        row.save(update_fields=["name", "origin", "choice", "head", "failure", "checked_at", "reached_at"])
        commits.load_again(to_retry)
        commits.review_new(row.site)
        past_commits.request(row)

    return runs.Step(store)


class _News:
    """What has happened to the branch since the last look."""

    def __init__(self, look: Look) -> None:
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
        with self.look.opened(head) as branch:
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
        if versions and any(problem.needs in ("url", "play") for problem in versions[0].problems):
            raise InputError(*versions[0].problems)  # no fault of the commit's, and the next look may have more luck
        choice = branch.choice_at(head, Reader(branch.tree(head)))
        self.row.choice = choice.model_dump()
        return versions

    def store(self) -> None:
        if not self.line:
            return
        row = self.row
        site = row.site
        row.head = self.line[0]
        on_line = set(self.line)
        gone = [number for number, sha in site.commits.values_list("pk", "sha") if sha not in on_line]
        if self.past:  # these are left from an earlier reading, and come again
            site.commits.exclude(pk__in=gone).delete()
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
