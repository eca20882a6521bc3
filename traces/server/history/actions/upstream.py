"""The daily check of remote files, whose changes reach production with no commit."""

import hashlib
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from traces.documents.base import InputError
from traces.documents.files import ImportOptions
from traces.server import sites
from traces.server.configs.actions import contents, drafts
from traces.server.history.actions import commits, following
from traces.server.models import Blob, Commit, Revision, Run, Site, UpstreamCheck
from traces.server.runs import runs
from traces.sources.config import fetch
from traces.text.wording import listed
from traces.workflows import importing

EVERY = timedelta(days=1)
AUTHOR = "the daily check"


@transaction.atomic
def request_due() -> None:
    now = timezone.now()
    for site in Site.objects.filter(upstream_check=None):  # its files have just been fetched
        UpstreamCheck.objects.get_or_create(site=site, defaults={"due_at": now + EVERY})
    for row in UpstreamCheck.objects.filter(due_at__lte=now):
        if UpstreamCheck.objects.filter(pk=row.pk, due_at__lte=now).update(due_at=now + EVERY):
            runs.enqueue("upstream", priority=-1, about=row.site)


def check(run: Run) -> runs.Step:
    site = runs.subject(run, Site)
    newest = commits.newest_loaded(site) if following.of(site) else None
    head = newest.revision if newest else None
    current = site.current if site.current != head else None
    today: dict[str, str] = {}
    failures = []
    for url in contents.remote_texts(head) | contents.remote_texts(current):
        try:
            today[url] = fetch.fetch(url)
        except InputError as error:
            failures.append(str(error).partition(" Give the file")[0])
    of_head = _Change(head, today)
    of_current = _Change(current, today)
    imported = None
    try:
        imported = contents.assembled(head, contents.uploads(head), of_head.texts) if head and of_head.urls else None
    except InputError as error:
        failures.append(f"{listed(of_head.urls, 2)} has changed, and now cannot be read. {error.problems[0]}")

    def store() -> None:
        sites.locked(site)
        row, _ = UpstreamCheck.objects.get_or_create(site=site, defaults={"due_at": timezone.now() + EVERY})
        for url, text in today.items():
            site.source_copies.filter(url=url).update(blob=Blob.store(text))
        if newest and imported and of_head.digest not in row.reported and not _is_overtaken(newest):
            row.changed = _add_to_history(newest, imported, f"{listed(of_head.urls, 2)} changed", AUTHOR)
            row.reported.append(of_head.digest)
        if current and of_current.urls and of_current.digest not in row.reported:
            row.changed = drafts.check_upstream(current, by=AUTHOR)
            row.reported.append(of_current.digest)
        if not failures:  # a change that is undone and made again is news again
            row.reported = [digest for digest in row.reported if digest in (of_head.digest, of_current.digest)]
        row.checked_at = timezone.now()
        row.failure = " ".join(failures)
        row.save()

    return runs.Step(store)


class _Change:
    """Between what a revision has, and what is there today."""

    def __init__(self, revision: Revision | None, today: dict[str, str]) -> None:
        had = contents.remote_texts(revision)
        self.texts = {url: today.get(url, text) for url, text in had.items()}
        self.urls = [url for url, text in had.items() if self.texts[url].splitlines() != text.splitlines()]
        self.digest = hashlib.sha256(ascii((revision and revision.pk, self.texts)).encode()).hexdigest()


def _is_overtaken(commit: Commit) -> bool:
    """If the commit is overtaken, tomorrow's check compares with the newer one."""
    later = commits.on_branch(commit.site).filter(number__gt=commit.number)
    return any(other.has_loaded or other.is_loading for other in later)


def _add_to_history(newest: Commit, imported: importing.Imported, message: str, by: str) -> Revision | None:
    """Store the change, so that the next commit is not blamed for it."""
    assert newest.revision
    entry = Commit(
        site=newest.site,
        sha=newest.sha,
        number=sites.take_numbers(newest.site, 1),
        author=by,
        time=timezone.now(),
        message=message[:500],
        is_upstream=True,
        wants_review=True,
    )
    options = ImportOptions(**newest.revision.options | {"tpv": imported.tpv})
    return commits.add(entry, imported, options).revision


@transaction.atomic
def note_other_tpv(site: Site, *, by: str) -> None:
    """The site's own version has changed, with no commit either."""
    newest = commits.newest_loaded(site) if following.of(site) else None
    tpv = site.default_tpv
    if not (tpv and newest and newest.revision) or newest.revision.decider.source == "pinned":
        return
    if tpv.identity != newest.revision.decider.identity:
        imported = contents.as_imported(newest.revision)
        imported.tpv = tpv
        _add_to_history(newest, imported, f"The site runs TPV {tpv.label}", by)


def dismiss(site: Site) -> None:
    UpstreamCheck.objects.filter(site=site).update(changed=None)
