import hashlib
import itertools
import unicodedata
from collections.abc import Iterator

from django.db.models import Exists, OuterRef
from django.utils.text import slugify

from traces.documents.base import bad_input
from traces.server.models import Site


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
    """Find a site by its name or its slug. An unknown site is created."""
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
    """Serialise whatever gives out a site's numbers or changes what it has deployed."""
    return Site.objects.select_for_update(no_key=True).get(pk=site.pk)


def take_numbers(site: Site, count: int) -> int:
    """Reserve numbers for revisions, and return the highest."""
    locked_site = locked(site)
    locked_site.last_number += count
    locked_site.save(update_fields=["last_number"])
    return locked_site.last_number


def tool_ids(site: Site) -> list[str]:
    ran = site.job_names.filter(Exists(site.imported_jobs.filter(tool_id=OuterRef("name"))), field="tool_id")
    return sorted(ran.values_list("name", flat=True))
