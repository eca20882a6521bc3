"""The versions of TPV that a site can choose from, and the one that it takes where nothing else says."""

from django.db import transaction

from traces.documents.tpv import RELEASES, Tpv, pinned
from traces.engine import wheels
from traces.models import Site
from traces.services import audit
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
    site.tpv = tpv.model_copy(update={"source": "site"}).model_dump() if tpv else {}
    site.save(update_fields=["tpv"])
    audit.record(by, "changed", f"the site's TPV to {tpv.label if tpv else 'none'}", site)


def bring_wheel(site: Site, tpv: Tpv) -> None:
    """To this machine, if the site was given it."""
    if not wheels.is_at_hand(tpv) and (
        given := site.wheels.filter(version=tpv.version, digest=tpv.wheel or "").first()
    ):
        wheels.keep(tpv, bytes(given.data))


def of_galaxy(site: Site, version: str) -> Tpv:
    """For a worker, since it may download."""
    bring_wheel(site, pinned(version, None))
    return records.tpv_of(version)


def or_default(site: Site, found: Tpv) -> Tpv:
    """For a worker. `found` is what the revision's own files and options say."""
    if found.source != "assumed":
        return found
    if site.default_tpv:
        return site.default_tpv
    recorded = site.recorded_configs.filter(is_main=True).order_by("-id").first()
    return of_galaxy(site, recorded.tpv_version) if recorded else found
