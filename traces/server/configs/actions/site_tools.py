"""What a site has said of its installed tools, and of the files that it does not own."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import IO

from django.db import transaction

from traces.config.installed import Installed
from traces.documents.base import bad_input
from traces.documents.installed import SiteFacts, ToolList
from traces.server import audit, sites
from traces.server.models import Site, SiteToolList, pack, unpack
from traces.server.runs import runs
from traces.sources import tool_lists
from traces.text.wording import listed

MOST_LISTS = 500


@lru_cache(maxsize=2 * MOST_LISTS)
def _opened(packed: bytes) -> ToolList:
    return unpack(ToolList, packed)


def document(row: SiteToolList) -> ToolList:
    return _opened(bytes(row.packed))


def stated(site: Site) -> SiteFacts:
    """Return the installed tools without the recorded jobs."""
    lists = list(map(document, site.tool_lists.all()))
    return SiteFacts(
        lists=lists, foreign_files=site.foreign_files, own_files=site.own_files, test_accounts=site.test_accounts
    )


def facts(site: Site) -> SiteFacts:
    found = stated(site)
    found.ran = sites.tool_ids(site)
    return found


def ids(site: Site) -> list[str]:
    return Installed(facts(site)).ids


def _check_again(site: Site) -> None:
    """Lint's probes use the lists, and only a worker can run them."""
    if current := site.current:
        runs.enqueue("check-again", about=current)


def give(site: Site, files: Iterable[tuple[str, IO[bytes]]], *, by: str, replace_all: bool = False) -> None:
    """Each takes the place of the list of its name. If one cannot be read, none is stored."""
    lists: dict[str, ToolList] = {}
    for name, file in files:
        found = tool_lists.read(name, file)
        if lists.setdefault(name, found) != found:
            raise bad_input("Two different files have this name. Rename one.", name)
    if not lists:
        raise bad_input("Choose at least one file.")
    with transaction.atomic():
        sites.locked(site)
        replaced = site.tool_lists.all() if replace_all else site.tool_lists.filter(name__in=lists)
        replaced.delete()
        if site.tool_lists.count() + len(lists) > MOST_LISTS:
            raise bad_input(f"A site can have {MOST_LISTS} tool lists. Join some, or remove some first.")
        rows = [SiteToolList(site=site, name=name, author=by, packed=pack(found)) for name, found in lists.items()]
        SiteToolList.objects.bulk_create(rows)
        what = f"the tool lists {listed(lists, 3)}{' in place of all others' if replace_all else ''}"
        audit.record(by, "uploaded", what, site)
        _check_again(site)


@transaction.atomic
def remove(site: Site, name: str | None = None, *, by: str) -> None:
    """Remove the named list, or all lists if no name is given."""
    rows = site.tool_lists.all() if name is None else site.tool_lists.filter(name=name)
    if rows.delete()[0]:
        audit.record(by, "removed", "all tool lists" if name is None else f"the tool list {name}", site)
        _check_again(site)


@transaction.atomic
def set_ownership(site: Site, *, foreign: Sequence[str], own: Sequence[str], by: str) -> None:
    if both := set(foreign) & set(own):
        raise bad_input(f"{listed(sorted(both))} cannot be both the site's own and not.")
    site.foreign_files = sorted(set(foreign))
    site.own_files = sorted(set(own))
    site.save(update_fields=["foreign_files", "own_files"])
    said = f"not its own: {listed(site.foreign_files, 5) or 'none'}; its own: {listed(site.own_files, 5) or 'none'}"
    audit.record(by, "changed", f"whose the site's files are ({said})", site)
