"""Commits as revisions: storing them, loading them, and reviewing each new one against its parent."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet, RestrictedError

from traces.config import values
from traces.config.loading.assembly import Imported
from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ImportOptions
from traces.engine import wheels
from traces.server import sites
from traces.server.configs.actions import contents, findings, loading, revisions, tpv_versions
from traces.server.jobs.actions import replays
from traces.server.models import Commit, Revision, Run, Site, StoredReview
from traces.server.recorder.actions import recorded_configs
from traces.server.reviews.actions import reviews
from traces.server.runs import runs

# Behind reviews and replays, which someone may be waiting for.
PAST_PRIORITY = -5


def on_branch(site: Site) -> QuerySet[Commit]:
    """Return the commits, newest first."""
    return site.commits.filter(is_off_branch=False).select_related("revision__run").defer("values")


def newest_loaded(site: Site) -> Commit | None:
    return on_branch(site).filter(revision__number__isnull=False).first()


def add(commit: Commit, imported: Imported | None, options: ImportOptions, *, is_urgent: bool = True) -> Commit:
    if imported and (kept := _read_before(commit, imported)):
        Revision.objects.filter(pk=kept.pk).update(number=commit.number)
        commit.revision = kept
        commit.values = values.packed(values.of(contents.whole_config(kept), contents.remote_names(kept)))
    elif imported:
        revision = Revision(
            site=commit.site,
            author=commit.author,
            message=commit.message,
            commit=commit.sha,
            created_at=commit.time,
            followed=True,
            checks_upstream=commit.is_upstream,
        )
        run = runs.enqueue("commit", priority=revisions.LOAD_PRIORITY if is_urgent else PAST_PRIORITY)
        read = {"checkout": imported.checkout, "test_accounts": imported.test_accounts}
        revisions.create(revision, imported.uploads, options.model_copy(update=read), run)
        loading.store_files(revision, imported)
        commit.revision = revision
    commit.save()
    return commit


def _read_before(commit: Commit, imported: Imported) -> Revision | None:
    """Return the revision that an earlier reading of the history has left of the same files."""
    left = commit.site.revisions.filter(followed=True, commit=commit.sha, as_commit=None, number__isnull=False)
    wanted = ([file.text for file in imported.files], {upload.text for upload in imported.uploads})
    for revision in left:
        texts = [file.text for file in contents.config_files(revision)]
        if (texts, {upload.text for upload in contents.uploads(revision)}) == wanted:
            return revision
    return None


def load(run: Run) -> runs.Step:
    """Load the commit without lint, which takes most of the time and waits until someone asks."""
    revision = run.revision
    revision.tpv = tpv_versions.settled(revision, revision.decider).model_dump()
    try:
        with contents.new_engine(revision) as engine:
            loaded = loading.Loaded(engine, contents.uploads(revision), ImportOptions(**revision.options))
            digests = values.packed(values.of(engine.config, contents.remote_names(revision)))
    except InputError as error:
        runs.fail(run, error.problems)
        review_new(revision.site)
        return runs.Step()
    store_matches = recorded_configs.match(revision)

    def store() -> None:
        site = sites.locked(revision.site)
        if not (commit := site.commits.filter(revision=revision).first()):
            raise bad_input("The site no longer follows this commit.")
        loaded.store(revision, commit.number)
        site.commits.filter(pk=commit.pk).update(values=digests)
        store_matches()
        review_new(site)
        if site.current == revision:
            loading.request_warm_up(revision)
            findings.request_check(revision)
            replays.refresh(site)

    return runs.Step(store)


def worth_another_try(site: Site) -> list[Commit]:
    """Return the commits whose run broke down, or lacked a TPV that can now be had. This may download one."""
    failed = site.commits.filter(revision__run__state=Run.Status.FAILED).select_related("revision__run")
    ready = []
    for commit in failed.defer("values"):
        assert commit.revision
        if commit.was_interrupted:
            ready.append(commit)
        elif any(problem.needs == "tpv" for problem in commit.revision.run.problems):
            tpv = tpv_versions.settled(commit.revision, commit.revision.decider)
            tpv_versions.bring_wheel(site, tpv)
            ready += [commit] if wheels.can_obtain(tpv) else []
    return ready


def load_again(failed: list[Commit]) -> None:
    Run.objects.filter(revision__as_commit__in=failed).update(state=Run.Status.QUEUED, failure=[], attempts=0)
    Commit.objects.filter(pk__in=[commit.pk for commit in failed], is_past=False).update(wants_review=True)
    runs.nudge_after_commit(Run.Queue.BULK, len(failed))


def parent_of(commit: Commit) -> Commit | None:
    """Return the last before it that loads, or that still may."""
    earlier = on_branch(commit.site).filter(number__lt=commit.number).exclude(revision=None)
    return earlier.exclude(revision__run__state=Run.Status.FAILED).first()


@transaction.atomic
def review_new(site: Site) -> None:
    sites.locked(site)
    for commit in on_branch(site).filter(wants_review=True).reverse():
        parent = parent_of(commit)
        if commit.is_loading or (parent and parent.is_loading):
            continue
        if commit.has_loaded and parent:
            review(commit, by=commit.author)
        site.commits.filter(pk=commit.pk).update(wants_review=False)


def review(commit: Commit, *, by: str) -> StoredReview:
    """Review the commit against its parent. One that was made before is given again."""
    parent = parent_of(commit)
    if not (commit.revision and parent and parent.has_loaded):
        raise bad_input("No earlier commit has loaded, so there is nothing to review it against.")
    made = commit.revision.reviews_to.filter(before=parent.revision).exclude(run__state=Run.Status.FAILED)
    return made.order_by("-id").first() or reviews.request_review(parent.revision, commit.revision, by=by)


def problems_of(commit: Commit) -> list[Problem]:
    if not commit.revision:
        return [Problem(**fields) for fields in commit.failure]
    return list(map(contents.places(commit.revision).moved, commit.revision.run.problems))


def stop_loading(site: Site, *, by: str) -> None:
    """Call this before the site is locked, since a worker locks its run first and then the site."""
    for run in Run.objects.filter(revision__as_commit__site=site, state__in=Run.UNFINISHED).order_by("id"):
        runs.cancel(run, by=by)


@transaction.atomic
def forget(site: Site, *, by: str) -> None:
    """Commits that left the branch stay, since they cannot be read again. So does a revision that something cites."""
    for revision in site.revisions.filter(as_commit__is_off_branch=False).select_related("run").order_by("-id"):
        runs.cancel(revision.run, by=by)
        with suppress(RestrictedError), transaction.atomic():
            if not revision.recorded_configs.exists():
                revision.delete()
    site.commits.filter(is_off_branch=False).delete()
