"""Revisions that are made here from another, to try a change before it is in git."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from traces.analysis import editing
from traces.analysis.wording import listed
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.models import Review, Revision, Run, Site
from traces.services import contents, revisions


def _base_of(source: Revision) -> Revision:
    return source.base if source.draft and source.base and not source.deployments.exists() else source


def draft(source: Revision, texts: dict[str, str], *, by: str, message: str, upstream: bool = False) -> Revision:
    """Once loaded, a draft is reviewed against the revision that it grew from."""
    uploads = revisions.checked(
        [Upload(name=each.name, text=texts.get(each.name, each.text)) for each in contents.uploads(source)]
    )
    revision = Revision(
        site=source.site, author=by, message=message[:500], draft=True, base=_base_of(source), checks_upstream=upstream
    )
    with transaction.atomic():
        revisions.create(revision, uploads, ImportOptions(**source.options))
        if not upstream:
            revisions.keep_fetched(source, revision)
    return revision


def default_message(source: Revision, name: str) -> str:
    return f"{source.message.removesuffix(' (edited)')} (edited)" if source.draft else f"Edit {name}"


def edit(source: Revision, name: str, text: str, *, by: str, message: str = "") -> Revision:
    original = source.files.get(role="upload", name=name).text
    texts = {name: editing.with_line_ends_of(original, text)}
    return draft(source, texts, by=by, message=message or default_message(source, name))


def take_offline(source: Revision, destinations: list[str], *, by: str) -> Revision:
    if not destinations:
        raise bad_input("Tick the destinations that would go offline.")
    texts = editing.take_offline(
        contents.config(source), contents.config_files(source), contents.uploads(source), destinations
    )
    earlier = editing.offline(contents.config(source)) - editing.offline(contents.config(_base_of(source)))
    names = [*sorted(earlier), *destinations]  # the review will show the effect of all of them
    return draft(source, texts, by=by, message=f"What if {listed(names, 3)} {'go' if names[1:] else 'goes'} offline?")


def check_upstream(source: Revision, *, by: str) -> Revision:
    routing = contents.routing(source)
    if not source.files.exclude(url="").exists() and not (routing and any(file.url for file in routing.other_files)):
        raise bad_input("This revision has no file from a URL.")
    return draft(source, {}, by=by, message="Upstream changes", upstream=True)


def patch(revision: Revision) -> str:
    return editing.patch(contents.uploads(revision.base) if revision.base else [], contents.uploads(revision))


def open_reviews(site: Site) -> QuerySet[Review]:
    """The latest review of each revision that still awaits a decision, newest first."""
    usable = site.reviews.exclude(run__state=Run.Status.FAILED).exclude(before=F("after"))
    return (
        usable.filter(after__in=_undecided(site))
        .exclude(Exists(usable.filter(after=OuterRef("after"), pk__gt=OuterRef("pk"))))
        .select_related("before", "after", "run")
        .defer("packed")
        .order_by("-id")
    )


def _undecided(site: Site) -> QuerySet[Revision]:
    """Those that were never deployed, and that nothing has overtaken."""
    revisions, current = site.loaded_revisions.filter(deployments=None), site.current
    if not current:
        return revisions
    if site.deployment:
        revisions = revisions.exclude(draft=False, number__lt=current.number)
    left_behind = site.loaded_revisions.filter(Q(number__lt=current.number) | Q(deployments__isnull=False))
    later_checks = site.loaded_revisions.filter(checks_upstream=True, base=OuterRef("base"), pk__gt=OuterRef("pk"))
    revisions = revisions.exclude(draft=True, base__in=left_behind.exclude(pk=current.pk))
    return revisions.exclude(Q(checks_upstream=True) & Exists(later_checks))
