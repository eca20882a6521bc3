"""Revisions that are made here from another, to try a change before it is in git."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from traces.config import editing, patches
from traces.config.repairs import Repairer, for_suggestion
from traces.documents.base import InputError, bad_input
from traces.documents.files import ImportOptions
from traces.documents.findings import Repair
from traces.documents.tpv import Tpv
from traces.documents.trace import Suggestion
from traces.server import audit, sites
from traces.server.configs.actions import blobs, contents, findings, revisions
from traces.server.models import AccessCheck, Pin, Replay, Revision, Run, Share, Site, StoredReview
from traces.server.runs import runs
from traces.text.wording import listed


def _base_of(source: Revision) -> Revision:
    return source.base if source.draft and source.base and not source.deployments.exists() else source


def draft(
    source: Revision,
    texts: dict[str, str],
    *,
    by: str,
    message: str,
    upstream: bool = False,
    tpv: Tpv | None = None,
    run: Run | None = None,
) -> Revision:
    """Once loaded, a draft is reviewed against the revision that it grew from."""
    options = ImportOptions(**source.options)
    # A revision from before versions were told apart may have a pin that it never went by.
    options.tpv = tpv or (options.tpv if source.tpv else source.decider)
    edited = [upload.edited(texts.get(upload.name, upload.text)) for upload in contents.uploads(source)]
    uploads = revisions.checked(edited, options)
    revision = Revision(
        site=source.site, author=by, message=message[:500], draft=True, base=_base_of(source), checks_upstream=upstream
    )
    if revision.base != source:
        revision.supersedes = source
    return revisions.create(revision, uploads, options, run, fetched_for=None if upstream else source)


def default_message(source: Revision, name: str) -> str:
    return f"{source.message.removesuffix(' (edited)')} (edited)" if source.draft else f"Edit {name}"


def edit(source: Revision, name: str, text: str, *, by: str, message: str = "", tpv: Tpv | None = None) -> Revision:
    return draft(source, {name: text}, by=by, message=message or default_message(source, name), tpv=tpv)


@contents.kept_on_the_row  # since a trace's page tries every suggestion
def _repairer(source: Revision) -> Repairer:
    files = contents.config_files(source)
    return Repairer(contents.config(source), files, contents.uploads(source), findings.foreign_files(source))


def repair_for(suggestion: Suggestion, source: Revision) -> Repair | None:
    """Return the suggestion's repair, unless `apply` would refuse it and it has to be made by hand."""
    repair = for_suggestion(suggestion)
    try:
        return repair if repair and _repairer(source).texts(repair) else None
    except InputError:
        return None


def apply(source: Revision, repair: Repair, *, by: str, message: str) -> Revision:
    texts = _repairer(Revision.objects.get(pk=source.pk)).texts(repair)  # read anew, since ownership can change
    return draft(source, texts, by=by, message=message.replace("`", "").rstrip("."))


def with_new_tool(source: Revision, tool_id: str) -> tuple[str, str, int]:
    return _repairer(source).with_new_tool(tool_id)


def take_offline(source: Revision, destinations: list[str], *, by: str) -> Revision:
    if not destinations:
        raise bad_input("Tick the destinations that would go offline.")
    config = contents.config(source)
    texts = editing.take_offline(config, contents.config_files(source), contents.uploads(source), destinations)
    earlier = editing.offline(config) - editing.offline(contents.config(_base_of(source)))
    names = [*sorted(earlier), *editing.with_heirs(config, destinations)]  # all that the review shows
    return draft(source, texts, by=by, message=f"What if {listed(names, 3)} {'go' if names[1:] else 'goes'} offline?")


def bring_back(source: Revision, destination: str, *, by: str) -> Revision:
    repair = editing.bringing_back(contents.config(source), destination)
    return apply(source, repair, by=by, message=f"What if {destination} comes back?")


def try_tpv(source: Revision, tpv: Tpv, *, by: str) -> Revision:
    if tpv.identity == source.decider.identity:
        raise bad_input(f"TPV {tpv.label} decides on {source} already. Choose another version.")
    return draft(source, {}, by=by, message=f"What if TPV goes to {tpv.label}?", tpv=tpv)


def check_upstream(source: Revision, *, by: str) -> Revision:
    if not contents.remote_names(source):
        raise bad_input("This revision has no file from a URL.")
    return draft(source, {}, by=by, message="Upstream changes", upstream=True)


def patch(revision: Revision) -> str:
    before = contents.uploads(revision.base) if revision.base else []
    return patches.for_folder(before, contents.uploads(revision))


@transaction.atomic
def delete(revision: Revision, *, by: str) -> None:
    """A draft or a failed upload, with the reviews, traces, replays and access checks that were made on it."""
    site = sites.locked(revision.site)
    reviews = site.reviews.filter(Q(before=revision) | Q(after=revision))
    _check_unneeded(revision, reviews)
    made_on_it: list[QuerySet[Any]] = [
        reviews,
        revision.traces.all(),
        Replay.objects.filter(revision=revision),
        AccessCheck.objects.filter(revision=revision),
        revision.tables.all(),
    ]
    own_runs = [revision.run_id, *(run for rows in made_on_it for run in rows.values_list("run", flat=True))]
    for run in Run.objects.filter(pk__in=own_runs, state__in=Run.UNFINISHED):
        runs.cancel(run, by=by)
    files = blobs.of_site(site)
    audit.record(by, "deleted", revision if revision.number else "a failed upload", site)
    for rows in made_on_it:
        rows.delete()
    revision.superseded_by.update(supersedes=revision.supersedes)
    revision.delete()
    Run.objects.filter(pk__in=own_runs).delete()
    blobs.delete_if_unused(files)


def _check_unneeded(revision: Revision, reviews: QuerySet[StoredReview]) -> None:
    if not revision.is_disposable or revision.drafts.exists():
        raise bad_input("Only a failed upload, or a draft that was never deployed, can be deleted.")
    if Pin.objects.filter(trace__revision=revision).exists():
        raise bad_input(f"A trace on {revision} is pinned. Unpin it first.")
    shows_it = Q(review__in=reviews) | Q(trace__revision=revision) | Q(snapshot__revision=revision)
    if Share.live().filter(shows_it).exists():
        raise bad_input(
            f"A link to a review, trace, tool or sizing of {revision} is live. Revoke it under Share links first."
        )


def open_reviews(site: Site) -> QuerySet[StoredReview]:
    """Return the latest review of each revision that still awaits a decision, newest first."""
    usable = site.reviews.exclude(run__state=Run.Status.FAILED).exclude(before=F("after"))
    return (
        usable.filter(after__in=_undecided(site))
        .exclude(Exists(usable.filter(after=OuterRef("after"), pk__gt=OuterRef("pk"))))
        .select_related("before", "after", "run")
        .defer("packed")
        .order_by("-id")
    )


def _undecided(site: Site) -> QuerySet[Revision]:
    """Return the drafts that were never deployed, and that nothing has overtaken."""
    current = site.current
    revisions = site.loaded_revisions.filter(deployments=None).exclude(as_commit__is_off_branch=True)
    revisions = revisions.exclude(Exists(site.loaded_revisions.filter(supersedes=OuterRef("pk"))))
    if not current:
        return revisions
    if site.deployment:
        revisions = revisions.exclude(draft=False, number__lt=current.number)
    left_behind = site.loaded_revisions.filter(Q(number__lt=current.number) | Q(deployments__isnull=False))
    later_checks = site.loaded_revisions.filter(checks_upstream=True, base=OuterRef("base"), pk__gt=OuterRef("pk"))
    revisions = revisions.exclude(draft=True, base__in=left_behind.exclude(pk=current.pk))
    return revisions.exclude(Q(checks_upstream=True) & Exists(later_checks))


def missed_by(draft: Revision) -> Revision | None:
    """Return the deployed revision if it came after the draft's base, so that the draft lacks its changes."""
    deployment = draft.site.deployment
    if not (draft.draft and draft.base and deployment) or draft.deployments.exists():
        return None
    deployed = deployment.revision
    if (draft.base.number or 0) > (deployed.number or 0) and not draft.base.deployments.exists():
        return None
    sources = [draft.base, draft]
    while earlier := sources[-1].supersedes:
        sources.append(earlier)
    files = deployed.uploaded_files
    return None if any(source.uploaded_files == files for source in sources) else deployed
