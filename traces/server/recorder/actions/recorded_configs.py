"""Which revisions have the config that Galaxy had loaded."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache

from django.db.models import Q, QuerySet

from traces.documents.records import LoadedConfig
from traces.documents.tpv import Tpv, pinned
from traces.engine import wheels
from traces.engine.client import Engine
from traces.server.configs.actions import contents, tpv_versions
from traces.server.models import Blob, Commit, RecordedConfig, Revision, Site
from traces.server.recorder.actions import records
from traces.sources.config import recorded

AUTHOR = "Galaxy's recorder"
# How far back a match is looked for. All commits are compared.
REVISIONS_COMPARED = 100
CONFIGS_COMPARED = 50


def loaded(config: RecordedConfig) -> LoadedConfig:
    return _loaded(config.loaded_id)


@lru_cache(CONFIGS_COMPARED)
def _loaded(digest: str) -> LoadedConfig:
    return Blob.document(LoadedConfig, digest)


def _has(revision: Revision, config: LoadedConfig) -> bool:
    """Any version of TPV will do where Galaxy's cannot be had."""
    version = config.tpv_version
    return _has_files(revision, config) and (
        revision.decider.version == version or bool(tpv_versions.of_galaxy(revision.site, version).instead_of)
    )


def _has_files(revision: Revision, config: LoadedConfig, *, loosely: bool = False) -> bool:
    routing = contents.routing(revision)
    of_other = routing.others.get(config.dispatcher) if routing else None
    return recorded.is_same(config, of_other or contents.config_files(revision), loosely=loosely)


def revisions_with(config: RecordedConfig) -> list[Revision]:
    site = config.site
    document = loaded(config)
    compared = {*site.loaded_revisions[:REVISIONS_COMPARED], *_commits(site), *filter(None, [site.current])}
    return [revision for revision in compared if _has(revision, document)]


def link(config: RecordedConfig, *same: Revision) -> None:
    """Note that these revisions have the config. That also confirms a version of TPV which they only assumed."""
    config.same_as.add(*same)
    assumed = [each.pk for each in same if each.decider == Tpv(version=config.tpv_version)]
    Revision.objects.filter(pk__in=assumed).update(tpv=Tpv(version=config.tpv_version, source="recorded").model_dump())


def preference(revision: Revision) -> tuple[object, ...]:
    """Sort the best first. What a person uploaded or committed has template lines and the real job_conf."""
    is_mere_draft = revision.draft and not revision.is_deployed
    return is_mere_draft, revision.author == AUTHOR, not revision.is_deployed, -(revision.number or 0)


def _commits(site: Site) -> QuerySet[Revision]:
    """Return those on the branch that have loaded, newest first."""
    return site.revisions.filter(as_commit__is_off_branch=False, number__isnull=False).order_by("-number")


def revision_at(config: RecordedConfig, time: datetime) -> Revision | None:
    """Where several commits have the config's files, the newest before that time is the one that ran."""
    return _commits(config.site).filter(recorded_configs=config, as_commit__time__lte=time).first() or config.revision


def commit_with_files(config: RecordedConfig) -> str:
    """Return the newest commit that differs from the config only in its version of TPV or in a vault's values."""
    return next((each.commit for each in _commits(config.site) if _has_files(each, loaded(config), loosely=True)), "")


def commits_to_deploy(site: Site) -> QuerySet[Commit] | None:
    """Return the commits after the deployed one. Return None if it is not known which one that is."""
    if not site.deployment:
        return None
    deployed = site.deployment.revision
    commits = site.commits.filter(is_off_branch=False)
    same = Q(revision=deployed) | Q(revision__recorded_configs__same_as=deployed)
    newest = commits.filter(same).first() or (None if deployed.draft else commits.filter(sha=deployed.commit).last())
    return commits.filter(number__gt=newest.number, is_upstream=False) if newest else None


def match(revision: Revision) -> Callable[[], None]:
    """Compare a revision that has just loaded with what Galaxy has had. Gives the function that stores the result."""
    recent = revision.site.recorded_configs.order_by("-id")
    is_alike = cache(lambda config: _has_files(revision, loaded(config), loosely=True))
    is_same = cache(lambda config: is_alike(config) and _has(revision, loaded(config)))
    for config in recent[:CONFIGS_COMPARED]:
        is_same(config)  # before the site is locked

    def store() -> None:
        for config in filter(is_alike, recent[:CONFIGS_COMPARED]):  # more may have come meanwhile
            is_on_its_own = config.revision and config.revision.author == AUTHOR
            if is_same(config):
                link(config, revision)
                if is_on_its_own and not revision.draft:
                    _show_on(revision, config)
                _move_deployments(config)
            elif is_on_its_own and revision.followed:
                Revision.objects.filter(pk=config.revision_id or 0).update(commit=commit_with_files(config))

    return store


def _move_deployments(config: RecordedConfig) -> None:
    """The commit that Galaxy ran may be read only after its jobs have come."""
    if config.is_main and config.revision:
        for deployment in config.site.deployments.filter(by=AUTHOR, revision__recorded_configs=config):
            config.site.deployments.filter(pk=deployment.pk).update(revision=revision_at(config, deployment.at))


def _show_on(revision: Revision, config: RecordedConfig) -> None:
    config.revision = revision
    config.save(update_fields=["revision"])
    config.records.exclude(outcome="scheduled").update(exact=None)  # the places of their causes may differ
    records.request_check(config.site)


def engine_for(config: RecordedConfig, revision: Revision) -> Engine:
    """A replay answers each block from the record, which takes an adapter."""
    tpv = pinned(config.tpv_version, None).but(source="recorded")
    if tpv.instead_of or not (tpv.has_adapter and wheels.is_at_hand(tpv)):
        tpv = revision.decider if revision.decider.has_adapter else Tpv(instead_of=config.tpv_version)
    engine = contents.engine(revision, tpv=None if tpv.identity == revision.decider.identity else tpv)
    is_other = engine.routing and config.dispatcher in engine.routing.others
    return (engine.dispatcher(config.dispatcher) if is_other else None) or engine
