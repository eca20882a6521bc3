"""An admin's side of following a branch. A worker looks at it; see `branch_checks`."""

from dataclasses import dataclass, field
from datetime import timedelta

from cryptography.fernet import InvalidToken
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from traces.documents.base import Problem, bad_input
from traces.documents.files import ImportOptions
from traces.documents.repository import Choice
from traces.server import audit, sites
from traces.server.ciphers import cipher
from traces.server.configs.actions import revisions
from traces.server.history.actions import commits, mirrors
from traces.server.models import Blob, FollowedBranch, Run, Site
from traces.server.runs import runs
from traces.sources.config.repository import remote

EVERY = timedelta(minutes=5)
_TOKEN = b"git token"


@dataclass
class Settings:
    url: str
    branch: str = ""
    token: str | None = None  # none keeps the one that is stored
    folder: str = ""
    choice: Choice = field(default_factory=Choice)
    past_days: int = 365


def of(site: Site) -> FollowedBranch | None:
    return FollowedBranch.objects.filter(site=site).select_related("check_run").first()


def token_of(branch: FollowedBranch) -> str:
    try:
        return cipher(_TOKEN).decrypt(branch.sealed_token).decode() if branch.sealed_token else ""
    except InvalidToken as error:
        raise bad_input("The token was stored under another secret key. Give it again.") from error


@transaction.atomic
def follow(site: Site, wanted: Settings, *, by: str) -> FollowedBranch:
    """Another branch, play or span is another history, which is read anew."""
    if not wanted.url.startswith("/"):
        remote.check_allowed(wanted.url, wanted.token or "")
    branch = FollowedBranch(
        site=site,
        url=wanted.url,
        name=wanted.branch,
        folder=wanted.folder,
        choice=wanted.choice.model_dump(),
        past_days=wanted.past_days,
    )
    old = of(site)
    if not (old and _same_history(old, branch)):
        commits.stop_loading(site, by=by)
    sites.locked(site)
    old = of(site)
    if old and remote.same_host(old.url, wanted.url):  # a token is for one host
        branch.sealed_token = old.sealed_token
    if wanted.token is not None:
        branch.sealed_token = cipher(_TOKEN).encrypt(wanted.token.encode()).decode() if wanted.token else ""
    if old and _same_history(old, branch):
        old.url = branch.url
        old.sealed_token = branch.sealed_token
        old.save(update_fields=["url", "sealed_token"])
        branch = old
    else:
        branch.options = old.options if old else {}
        _start_anew(branch, old, by)
    audit.record(by, "followed", str(branch), site)
    request_check(branch)
    return branch


def _same_history(old: FollowedBranch, new: FollowedBranch) -> bool:
    """A repository that has moved keeps its history. One that is another shows as a force push."""
    is_alike = all(getattr(old, name) == getattr(new, name) for name in ("name", "folder", "past_days"))
    return is_alike and Choice(**old.choice) == Choice(**new.choice)


def _start_anew(branch: FollowedBranch, old: FollowedBranch | None, by: str) -> None:
    """Start the branch again as a new row, so that a worker which is still busy with the old one stores nothing."""
    commits.forget(branch.site, by=by)
    if old:
        old.delete()
    branch.save()


@transaction.atomic
def answer(
    old: FollowedBranch, *, by: str, choice: Choice | None = None, options: ImportOptions, files: dict[str, str]
) -> None:
    """Answer what the last look asked for. `files` stand for URLs that cannot be fetched. The history is read anew."""
    commits.stop_loading(old.site, by=by)
    site = sites.locked(old.site)
    for url, text in files.items():
        site.source_copies.update_or_create(url=url, defaults={"blob_id": Blob.store(text)})
    kept = {name: getattr(old, name) for name in ("url", "name", "sealed_token", "folder", "past_days")}
    chosen = choice.model_dump() if choice else old.choice
    branch = FollowedBranch(site=site, choice=chosen, options=options.model_dump(), **kept)
    _start_anew(branch, old, by)
    audit.record(by, "changed", f"how {branch} is read", site)
    request_check(branch)


@transaction.atomic
def stop(branch: FollowedBranch, *, by: str) -> None:
    """Stop following the branch. Its commits stay."""
    audit.record(by, "stopped following", str(branch), branch.site)
    branch.site.source_copies.all().delete()
    branch.delete()
    transaction.on_commit(mirrors.remove_unused)


def questions(branch: FollowedBranch) -> list[Problem]:
    """Return what the last look asked, or else the remote files for want of which past commits do not load."""
    if asked := [problem for problem in branch.problems if problem.needs]:
        return asked
    failures = branch.site.commits.filter(revision=None).values_list("failure", flat=True)
    problems = (Problem(**fields) for failure in failures for fields in failure)
    return list({problem.subject: problem for problem in problems if problem.needs == "url"}.values())


def dismiss_force_push(branch: FollowedBranch) -> None:
    FollowedBranch.objects.filter(pk=branch.pk).update(force_pushed_at=None)


@transaction.atomic
def request_check(branch: FollowedBranch) -> None:
    sites.locked(branch.site)
    idle = FollowedBranch.objects.filter(pk=branch.pk).exclude(check_run__state__in=Run.UNFINISHED)
    if idle.exists():
        idle.update(check_run=runs.enqueue("branch", priority=revisions.LOAD_PRIORITY, about=branch))


def schedule() -> None:
    recent = Q(check_run__touched_at__gt=timezone.now() - EVERY)
    for branch in FollowedBranch.objects.exclude(recent).select_related("site"):
        request_check(branch)
