"""The versions of TPV that a site can choose from, and the one that it takes where nothing else says."""

from django.db import transaction
from django.db.models import QuerySet

from traces.documents.tpv import RELEASES, Tpv, pinned
from traces.engine import wheels
from traces.server import audit
from traces.server.models import Revision, Site, TpvWheel
from traces.workflows import records


def offered(site: Site | None) -> list[Tpv]:
    given = [wheel.tpv for wheel in site.wheels.exclude(digest="").defer("data")] if site else []
    return [*given, *map(Tpv.named, reversed(RELEASES))]


def named(site: Site | None, typed: str) -> Tpv:
    """Any release may be typed, also one that came out after ours."""
    return next((tpv for tpv in offered(site) if tpv.label == typed.strip()), None) or Tpv.as_typed(typed)


@transaction.atomic
def add_wheel(site: Site, name: str, data: bytes, *, by: str) -> Tpv:
    tpv = wheels.identify(name, data)
    _, is_new = site.wheels.get_or_create(version=tpv.version, digest=tpv.wheel or "", defaults={"data": data})
    if is_new:
        audit.record(by, "uploaded", f"the wheel of TPV {tpv.label}", site)
    return tpv


@transaction.atomic
def set_default(site: Site, tpv: Tpv | None, *, by: str) -> None:
    site.tpv = tpv.but(source="site").model_dump() if tpv else {}
    site.save(update_fields=["tpv"])
    audit.record(by, "changed", f"the site's TPV to {tpv.label if tpv else 'none'}", site)


def bring_wheel(site: Site, tpv: Tpv) -> None:
    """Bring the wheel to this machine, if the site was given it."""
    if not wheels.is_at_hand(tpv) and (
        given := site.wheels.filter(version=tpv.version, digest=tpv.wheel or "").first()
    ):
        wheels.keep(tpv, bytes(given.data))


def of_galaxy(site: Site, version: str) -> Tpv:
    """Only a worker should call this, since it may download."""
    tpv = _as_given_to(site, pinned(version, None))
    bring_wheel(site, tpv)
    return tpv.but(source="recorded") if tpv.wheel else records.tpv_of(version)


def settled(revision: Revision, found: Tpv) -> Tpv:
    """Settle the version in a worker. `found` is what the revision's own files and options say."""
    site = revision.site
    if found.source != "assumed":
        return _as_given_to(site, found)
    if revision.options.get("tpv"):
        return found
    source = revision.supersedes or revision.base
    if source and source.decider.source != "pinned":
        return source.decider
    if site.default_tpv:
        return site.default_tpv
    newest = site.records.filter(config__is_main=True).select_related("config").order_by("-last_at").first()
    return of_galaxy(site, newest.config.tpv_version) if newest else found


def _as_given_to(site: Site, tpv: Tpv) -> Tpv:
    """A release that came after ours has no known hash, so the wheel that the site was given stands for it."""
    if tpv.wheel or tpv.version in RELEASES:
        return tpv
    given = site.wheels.filter(version=tpv.version).defer("data").order_by("-id").first()
    return tpv.but(wheel=given.digest) if given else tpv


def unused_wheels() -> QuerySet[TpvWheel]:
    """Return the unused wheels that are no known release."""
    in_use = [*Site.objects.values_list("tpv", flat=True), *Revision.objects.values_list("tpv", flat=True)]
    wanted = Revision.objects.filter(number=None).values_list("options", flat=True)
    in_use += [options.get("tpv") or {} for options in wanted]
    return TpvWheel.objects.exclude(digest__in={"", *(tpv.get("wheel") or "" for tpv in in_use)})
