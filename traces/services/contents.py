"""What a revision holds, as documents. Revisions never change, so each process may remember them."""

from collections.abc import Sequence
from functools import lru_cache

from cachetools import LRUCache
from pydantic import TypeAdapter

from traces.analysis import redaction, secrets
from traces.documents.config import Config, Dump
from traces.documents.files import ConfigFile, Upload
from traces.documents.findings import Finding
from traces.engine.client import Engine
from traces.models import Blob, Revision, RevisionFile

FINDINGS = TypeAdapter(list[Finding])
# Enough for both sides of a review, and for the revisions that people are asking about.
ENGINES_KEPT = 4


def files(revision: Revision, role: str) -> list[RevisionFile]:
    return list(revision.files.filter(role=role))


def uploads(revision: Revision) -> list[Upload]:
    return [Upload(name=each.name, text=each.text) for each in files(revision, "upload")]


def config_files(revision: Revision) -> list[ConfigFile]:
    return [
        ConfigFile(
            name=each.name,
            text=each.text,
            upload=each.upload or None,
            url=each.url or None,
            template_lines=each.template_lines,
        )
        for each in files(revision, "config")
    ]


def config(revision: Revision) -> Config:
    return _config(revision.config_id)


@lru_cache(maxsize=6)
def _config(digest: str) -> Config:
    return Config.model_validate_json(Blob.text(digest))


def findings(revision: Revision) -> list[Finding]:
    return FINDINGS.validate_json(Blob.text(revision.findings_id))


def dump(revision: Revision) -> Dump:
    return Dump.model_validate_json(Blob.text(revision.dump_id))


def secrets_of(revision: Revision) -> frozenset[str]:
    """Variable files count too: a name there can tell that a value is secret when the config's name for it does not."""
    digests = tuple(sorted(set(revision.files.values_list("blob", flat=True))))
    return _secrets(revision.config_id, digests) | set(secrets.in_data(revision.options.get("variables", {})))


@lru_cache(maxsize=32)
def _secrets(config_digest: str | None, digests: Sequence[str]) -> frozenset[str]:
    written = secrets.in_texts(map(Blob.text, digests))
    return frozenset(written | secrets.in_config(_config(config_digest)) if config_digest else written)


def config_without_secrets(revision: Revision) -> Config:
    return _without_secrets(revision.config_id, secrets_of(revision))


@lru_cache(maxsize=4)
def _without_secrets(digest: str, hidden: frozenset[str]) -> Config:
    return redaction.Redactor(hidden).apply(_config(digest))


class _Engines(LRUCache[object, Engine]):
    def popitem(self) -> tuple[object, Engine]:
        key, engine = super().popitem()
        engine.close()
        return key, engine


_engines = _Engines(ENGINES_KEPT)


def engine(revision: Revision, *, plain: bool = False) -> Engine:
    key = (tuple(revision.files.filter(role="config").values_list("name", "blob", "url")), plain)
    if key not in _engines:
        _engines[key] = Engine(config_files(revision), plain=plain)
    return _engines[key]
