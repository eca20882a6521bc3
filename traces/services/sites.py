import hashlib
import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from django.db import transaction
from django.utils.text import slugify

from traces.documents.base import bad_input
from traces.models import Revision, Run, Site
from traces.models.results import run_owners
from traces.services import audit, blobs, contents, mirrors, replays, runs
from traces.workflows import parallel


def _folded(name: str) -> str:
    """Letter case, spacing and hyphens make no other name."""
    return "-".join(unicodedata.normalize("NFC", name).casefold().replace("-", " ").split())


def _has_foreign_letters(name: str) -> bool:
    return any(letter.isalpha() and not letter.isascii() for letter in unicodedata.normalize("NFKD", name))


def _slugs(name: str) -> Iterator[str]:
    """A slug drops all but ASCII letters and digits, so another name may have taken the first."""
    stem = slugify(name)[:60] or f"site-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    if not (slugify(name) and _has_foreign_letters(name)):  # or "Galaxy 银河" would answer to "Galaxy"
        yield stem
    for number in itertools.count(2):
        yield f"{stem[:54]}-{hashlib.sha256(f'{_folded(name)} {number}'.encode()).hexdigest()[:5]}"


def find(name: str) -> Site | None:
    known = list(Site.objects.order_by("id"))
    exact = [site for site in known if site.name == name]
    by_slug = [site for site in known if site.slug == _folded(name)]
    alike = [site for site in known if _folded(site.name) == _folded(name)]
    return next(iter(exact + by_slug + alike), None)


def named(name: str) -> Site:
    """By its name or its slug. An unknown site is created."""
    slugs = _slugs(name)
    while not (site := find(name)):
        Site.objects.get_or_create(slug=next(slugs), defaults={"name": name})
    return site


def existing(name: str) -> Site:
    if site := find(name):
        return site
    known = ", ".join(Site.objects.values_list("slug", flat=True)) or "none"
    raise bad_input(f"There is no site {name}. Uploading a config makes one. Known sites: {known}.")


def locked(site: Site) -> Site:
    """Serialises whatever gives out a site's numbers or changes what it has deployed."""
    return Site.objects.select_for_update(no_key=True).get(pk=site.pk)


def take_numbers(site: Site, count: int) -> int:
    """For revisions. Gives the highest of them."""
    held = locked(site)
    held.last_number += count
    held.save(update_fields=["last_number"])
    return held.last_number


@transaction.atomic
def set_skipped_rules(site: Site, handles: Iterable[str], *, by: str) -> None:
    if (handles := list(dict.fromkeys(handles))) != site.skip_rules:
        site.skip_rules = handles
        site.save(update_fields=["skip_rules"])
        audit.record(by, "changed", f"the skipped rules to {', '.join(handles) or 'none'}", site)
        replays.refresh(site)


def skip_rule(revision: Revision, handle: str, *, by: str) -> None:
    if handle not in contents.config(revision).rule_handles:
        raise bad_input(f"{str(revision).capitalize()} has no such rule.")
    set_skipped_rules(revision.site, [*revision.site.skip_rules, handle], by=by)


@transaction.atomic
def set_retention(site: Site, days: dict[str, int | None], *, by: str) -> None:
    Site.objects.filter(pk=site.pk).update(**days)
    kept = ", ".join(
        f"{name.split('_')[1]} {f'{number} days' if number else 'for ever'}" for name, number in days.items()
    )
    audit.record(by, "changed", f"how long things are kept: {kept}", site)


@transaction.atomic
def delete(site: Site, *, by: str) -> None:
    own_runs = runs.of_site(site, run_owners())
    for run in own_runs:
        if not run.has_ended:
            runs.cancel(run, by=by)
    files = blobs.of_site(site)
    audit.record(by, "deleted", f"the site {site}", site)
    site.delete()
    transaction.on_commit(mirrors.remove_unused)
    blobs.delete_if_unused(files)
    for chunk in parallel.chunks(own_runs, 500):  # a failed one quotes the line at fault
        Run.objects.filter(pk__in=[run.pk for run in chunk]).only("id").delete()
