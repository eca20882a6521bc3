"""What a revision holds, as documents. Revisions never change, so each process may remember them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from cachetools import LRUCache
from django.db import transaction

from traces.documents.base import InputError, bad_input
from traces.documents.config import Config, Dump
from traces.documents.files import ConfigFile, ImportOptions, Saved, Upload
from traces.documents.places import Places
from traces.documents.repository import Checkout
from traces.documents.routing import Routing
from traces.documents.tpv import Tpv
from traces.engine.client import Engine
from traces.redaction import redactor
from traces.server.configs.actions import private_texts, tpv_versions
from traces.server.models import Blob, Revision, RevisionFile
from traces.server.models.stored import as_reader_may_see, current_redaction
from traces.sources.config import job_conf
from traces.workflows import importing

T = TypeVar("T")

# Enough for both sides of a review, and for the revisions that people are asking about.
ENGINES_KEPT = 4


def kept_on_the_row(work_out: Callable[[Revision], T]) -> Callable[[Revision], T]:
    """Work something out once for a row in memory, and so for one page, which may ask hundreds of times."""

    def kept(revision: Revision) -> T:
        results: dict[object, T] = vars(revision).setdefault("_kept", {})
        if work_out not in results:
            results[work_out] = work_out(revision)
        return results[work_out]

    return kept


def files(revision: Revision, role: str) -> list[RevisionFile]:
    return list(revision.files.filter(role=role))


def uploads(revision: Revision) -> list[Upload]:
    return [file.as_upload() for file in files(revision, "upload")]


def config_files(revision: Revision) -> list[ConfigFile]:
    return [_as_config_file(file, file.text) for file in files(revision, "config")]


def _as_config_file(file: RevisionFile, text: str) -> ConfigFile:
    return ConfigFile(
        name=file.name,
        text=text,
        upload=file.upload or None,
        url=file.url or None,
        template_lines=file.template_lines,
        borrowed=file.borrowed,
    )


def all_files(revision: Revision) -> list[ConfigFile]:
    """Return the revision's files, with those of its other dispatchers."""
    found = routing(revision)
    return [*(found.other_files if found else ()), *config_files(revision)]


def remote_texts(revision: Revision | None) -> dict[str, str]:
    return {file.url: file.text for file in all_files(revision) if file.url} if revision else {}


def remote_names(revision: Revision) -> set[str]:
    others = _routing(revision.routing_id).other_files if revision.routing_id else []
    own = revision.files.filter(role="config").exclude(url="").values_list("name", flat=True)
    return {*own, *(file.name for file in others if file.url)}


def checkout(revision: Revision) -> Checkout | None:
    """A draft is on no forge."""
    checkout = ImportOptions(**revision.options).checkout
    return checkout.but(forge=None) if checkout and not revision.commit else checkout


@kept_on_the_row
def places(revision: Revision) -> Places:
    rows = list(revision.files.all())
    stored_routing = _routing(revision.routing_id) if revision.routing_id else None
    read = [stored_routing.source, *stored_routing.other_files] if stored_routing else []
    read += [_as_config_file(file, "") for file in rows if file.role == "config"]
    given = [Upload(name=file.name, text="", saved=Saved(**file.saved)) for file in rows if file.role == "upload"]
    return Places.of_config(read, given, checkout(revision))


def config(revision: Revision) -> Config:
    """Return the config as it was described on loading. An outline points into its engine's own, and not into this."""
    if not current_redaction():
        return _config(revision.config_id)
    secrets = private_texts.telltale_secrets(revision.site_id) | private_texts.of([revision]).secrets
    return _without_secrets(revision.config_id, secrets)


def whole_config(revision: Revision) -> Config:
    """Return the config with its secrets, whoever is being served. Redact whatever is made of it."""
    return _config(revision.config_id)


@lru_cache(maxsize=6)
def _config(digest: str) -> Config:
    return Blob.document(Config, digest)


def routing(revision: Revision) -> Routing | None:
    return as_reader_may_see(_routing(revision.routing_id), revision) if revision.routing_id else None


@lru_cache(maxsize=6)
def _routing(digest: str) -> Routing:
    found = Blob.document(Routing, digest)
    if found.job_conf.settings is None:  # an earlier release stored it
        with suppress(InputError):  # macros that it imports are not kept with it
            found.job_conf.settings = job_conf.read(found.job_conf.file, found.source.text).job_conf.settings
    return found


@transaction.atomic
def store_routing(revision: Revision, found: Routing | None) -> None:
    revision.routing_id = Blob.store_document(found) if found else None
    Revision.objects.filter(pk=revision.pk).update(routing=revision.routing_id)


def _read_job_conf_if_missing(revision: Revision) -> None:
    """A revision from before job_confs were followed has its own among its uploads. A worker reads it on first use."""
    if revision.dispatcher and not revision.routing_id:
        options = ImportOptions(**revision.options)
        found = importing.routing_of(uploads(revision), options, revision.dispatcher, config_files(revision))
        store_routing(revision, found)


def as_imported(revision: Revision) -> importing.Imported:
    return importing.Imported(
        files=config_files(revision),
        dispatcher=revision.dispatcher or None,
        dispatchers=revision.dispatchers,
        vaulted=revision.vaulted,
        routing=routing(revision),
        uploads=uploads(revision),
        checkout=ImportOptions(**revision.options).checkout,
        tpv=revision.decider,
    )


def assembled(revision: Revision, edited: list[Upload], fetched: Mapping[str, str]) -> importing.Imported:
    """Read other uploads as the revision's were read, with these texts in place of what is at their URLs."""

    def download(url: str) -> str:
        if url not in fetched:
            raise bad_input(f"{url} was not fetched for {revision}.")
        return fetched[url]

    imported = importing.assemble(edited, ImportOptions(**revision.options), download)
    imported.tpv = revision.decider
    return imported


def dump(revision: Revision) -> Dump:
    return as_reader_may_see(Blob.document(Dump, revision.dump_id), revision)


@lru_cache(maxsize=4)
def _without_secrets(digest: str, hidden: frozenset[str]) -> Config:
    return redactor.Redactor(hidden).apply(_config(digest))


class _Engines(LRUCache[object, Engine]):
    def popitem(self) -> tuple[object, Engine]:
        key, engine = super().popitem()
        engine.close()
        return key, engine


_engines = _Engines(ENGINES_KEPT)


def engine(revision: Revision, *, plain: bool = False, tpv: Tpv | None = None) -> Engine:
    """Return an engine that stays loaded."""
    _read_job_conf_if_missing(revision)
    tpv = tpv or revision.decider
    texts = tuple(revision.files.filter(role="config").values_list("name", "blob", "url"))
    key = (texts, revision.routing_id, plain, tpv.model_dump_json())
    tpv_versions.bring_wheel(revision.site, tpv)  # also for one that has lacked it so far
    if key not in _engines:
        _engines[key] = new_engine(revision, plain=plain, tpv=tpv)
    return _engines[key]


def new_engine(revision: Revision, *, plain: bool = False, tpv: Tpv | None = None) -> Engine:
    """Start an engine, which the caller must close."""
    tpv = tpv or revision.decider
    tpv_versions.bring_wheel(revision.site, tpv)
    return Engine(config_files(revision), plain=plain, routing=routing(revision), tpv=tpv)
