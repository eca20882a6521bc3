"""Goes back along a followed branch, a few commits at a time."""

import time

from traces.server.history.actions import commits
from traces.server.history.actions.branch_looks import Look
from traces.server.models import Commit, FollowedBranch, Run
from traces.server.runs import runs
from traces.workflows.history import Version

# One step takes about this long, after which other work gets its turn.
PAST_SECONDS = 5.0


def request(row: FollowedBranch) -> None:
    idle = FollowedBranch.objects.filter(pk=row.pk).exclude(past_from="").exclude(past_run__state__in=Run.UNFINISHED)
    if idle.exists():
        idle.update(past_run=runs.enqueue("past", priority=commits.PAST_PRIORITY, about=row))


def read(run: Run) -> runs.Step:
    row = runs.subject(run, FollowedBranch)
    if not row.past_from:
        return runs.Step()
    look = Look(row)
    git = look.git
    if not git.find(row.past_from):  # another machine's worker has fetched it so far
        look.fetch()
    found: list[tuple[Commit, Version]] = []
    goes_on_from = ""
    if git.find(row.past_from):
        span = set(git.line(row.past_from, row.past_since))
        deadline = time.monotonic() + PAST_SECONDS
        with look.opened(row.head if git.find(row.head) else row.past_from) as branch:
            for version in branch.versions(row.past_from, span):
                if not version.predates_the_config:
                    found.append((look.commit(version), version))
                if time.monotonic() > deadline and version.sha in span:
                    goes_on_from = git.parent(version.sha) or ""
                    break
    on_line = set(git.line(row.head)) if git.find(row.head) else None

    def store() -> None:
        look.store_copies()
        rest = {"past_from": goes_on_from, "past_number": row.past_number - len(found), "past_run": None}
        if not FollowedBranch.objects.filter(pk=row.pk, past_from=row.past_from).update(**rest):
            return
        request(row)  # before these are loaded, so that one worker reads on while the others load
        for place, (commit, version) in enumerate(found):
            commit.number = row.past_number - place
            commit.is_past = True
            commit.is_off_branch = on_line is not None and commit.sha not in on_line
            commits.add(commit, version.imported, look.options, is_urgent=False)

    return runs.Step(store)
