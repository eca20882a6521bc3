"""Which revisions have the config that Galaxy had loaded."""

from collections.abc import Callable

from traces.documents.records import LoadedConfig
from traces.documents.tpv import Tpv, pinned
from traces.engine import wheels
from traces.engine.client import Engine
from traces.server.configs.actions import contents, tpv_versions
from traces.server.models import Blob, RecordedConfig, Revision
from traces.server.recorder.actions import records
from traces.sources.config import recorded

AUTHOR = "Galaxy's recorder"
# How far back a match is looked for.
REVISIONS_COMPARED = 100
CONFIGS_COMPARED = 20


def loaded(config: RecordedConfig) -> LoadedConfig:
    return Blob.document(LoadedConfig, config.loaded_id)


def _has(revision: Revision, config: LoadedConfig) -> bool:
    return _has_files(revision, config) and _has_version(revision, config.tpv_version)


def _has_version(revision: Revision, version: str) -> bool:
    """Any will do where Galaxy's cannot be had."""
    return revision.decider.version == version or bool(tpv_versions.of_galaxy(revision.site, version).instead_of)


def _has_files(revision: Revision, config: LoadedConfig) -> bool:
    routing = contents.routing(revision)
    of_other = routing.others.get(config.dispatcher) if routing else None
    return recorded.is_same(config, of_other or contents.config_files(revision))


def revisions_with(config: RecordedConfig) -> list[Revision]:
    """Put the best first: what a person uploaded has template lines and the real job_conf."""
    site = config.site
    document = loaded(config)
    compared = {*site.loaded_revisions[:REVISIONS_COMPARED], *filter(None, [site.current])}
    same = [revision for revision in compared if _has(revision, document)]
    return sorted(same, key=_preference)


def _preference(revision: Revision) -> tuple[object, ...]:
    is_mere_draft = revision.draft and not revision.is_deployed
    return is_mere_draft, revision.author == AUTHOR, not revision.is_deployed, -(revision.number or 0)


def match_upload(revision: Revision) -> Callable[[], None]:
    """Compare a revision that has just loaded with what Galaxy has had. Gives the function that stores the result."""
    recent = revision.site.recorded_configs.select_related("revision").order_by("-id")[:CONFIGS_COMPARED]
    same = [config for config in recent if _has(revision, loaded(config))]

    def store() -> None:
        for config in same:
            config.same_as.add(revision)
            if config.revision and config.revision.author == AUTHOR and not revision.draft:
                _show_on(revision, config)

    return store


def _show_on(revision: Revision, config: RecordedConfig) -> None:
    if config.is_main:
        config.site.deployments.filter(revision=config.revision, by=AUTHOR).update(revision=revision)
    RecordedConfig.objects.filter(pk=config.pk).update(revision=revision)
    config.records.exclude(outcome="scheduled").update(exact=None)  # the places of their causes may differ
    records.request_check(config.site)


def engine_for(config: RecordedConfig, revision: Revision) -> Engine:
    """A replay answers each block from the record, which takes an adapter."""
    tpv = pinned(config.tpv_version, None).model_copy(update={"source": "recorded"})
    if tpv.instead_of or not (tpv.has_adapter and wheels.is_at_hand(tpv)):
        tpv = revision.decider if revision.decider.has_adapter else Tpv(instead_of=config.tpv_version)
    engine = contents.engine(revision, tpv=None if tpv.identity == revision.decider.identity else tpv)
    is_other = engine.routing and config.dispatcher in engine.routing.others
    return (engine.dispatcher(config.dispatcher) if is_other else None) or engine
