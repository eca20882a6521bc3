"""Which revision production runs, as its records tell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Min
from django.utils import timezone

from traces.documents.records import LoadedConfig
from traces.engine.client import Engine
from traces.models import Blob, Deployment, RecordedConfig, Revision, Site, StoredRecord
from traces.services import contents, deployments, records
from traces.sources.config import recorded

AUTHOR = "Galaxy's recorder"
# How far back a match is looked for.
REVISIONS_COMPARED = 100
CONFIGS_COMPARED = 20
RECORDS_COMPARED = 200
TOLD_FOR = timedelta(days=7)


def loaded(config: RecordedConfig) -> LoadedConfig:
    return Blob.document(LoadedConfig, config.loaded_id)


def _has(revision: Revision, config: LoadedConfig) -> bool:
    routing = contents.routing(revision)
    of_other = routing.others.get(config.dispatcher) if routing else None
    return recorded.is_same(config, of_other or contents.config_files(revision))


def revisions_with(config: RecordedConfig) -> list[Revision]:
    """The best first: what a person uploaded has template lines and the real job_conf."""
    site = config.site
    document = loaded(config)
    compared = {*site.loaded_revisions[:REVISIONS_COMPARED], *filter(None, [site.current])}
    same = [revision for revision in compared if _has(revision, document)]
    return sorted(same, key=lambda one: (one.author == AUTHOR, not one.is_deployed, one.draft, -(one.number or 0)))


def match_upload(revision: Revision) -> Callable[[], None]:
    """Compares a revision that has just loaded with what Galaxy has had. Gives the function that stores the result."""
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
    engine = contents.engine(revision)
    is_other = engine.routing and config.dispatcher in engine.routing.others
    return (engine.dispatcher(config.dispatcher) if is_other else None) or engine


def note_deployments(config: RecordedConfig, new: Iterable[StoredRecord]) -> None:
    """Each load of a config is dated by its first job."""
    first_jobs: dict[datetime, datetime] = {}  # by the time of the load
    for record in sorted(new, key=lambda record: record.first_at):
        first_jobs.setdefault(record.loaded_at, record.first_at)
    deployed = [first_at for loaded_at, first_at in first_jobs.items() if _note_load(config, loaded_at, first_at)]
    if deployed:
        # Records come in any order. A later load may have passed for no change, and now be a rollback.
        later = config.site.records.filter(last_at__gt=deployed[0], loaded_at__gt=deployed[0]).exclude(exact=None)
        loads = later.values_list("config", "loaded_at").annotate(start=Min("first_at")).order_by("start")
        for number, loaded_at, first_at in loads:
            _note_load(RecordedConfig.objects.get(pk=number), loaded_at, first_at)


def _note_load(config: RecordedConfig, loaded_at: datetime, first_at: datetime) -> bool:
    """Whether it made a deployment. A handler that loaded before the one in effect is behind, and takes none back."""
    if not (config.is_main and config.revision):
        return False
    first_at = min(first_at, timezone.now())
    in_effect = config.site.deployments.filter(at__lte=first_at).first()
    is_known = in_effect and config.same_as.filter(pk=in_effect.revision_id).exists()
    is_behind = in_effect and config.is_dated and loaded_at < in_effect.at
    if not config.is_dated:
        config.is_dated = True
        config.save(update_fields=["is_dated"])
    if is_known or is_behind:
        return False
    deployments.deploy(config.revision, by=AUTHOR, at=first_at)
    return True


@dataclass
class Drift:
    """Production runs another config than the one that is, or was, marked as deployed."""

    marked: Deployment
    running: Revision | None  # none for one that does not load here
    handlers: list[str]  # those that run it; none if the deployment has followed it


def drift(site: Site) -> Drift | None:
    if not (deployment := site.deployment):
        return None
    # A handler's word counts once it has mapped a job since the deployment.
    newest = site.records.filter(config__is_main=True).order_by("-last_at")
    seen = newest.values_list("handler", "config", "first_at")[:RECORDS_COMPARED]
    configs = {handler: config for handler, config, at in sorted(seen, key=lambda row: row[2]) if at > deployment.at}
    others = site.recorded_configs.filter(pk__in=configs.values()).exclude(same_as=deployment.revision)
    if other := others.exclude(revision=None, problem="").order_by("-id").first():
        return Drift(deployment, other.revision, sorted(name for name, held in configs.items() if held == other.pk))
    before = site.deployments.filter(at__lt=deployment.at).first()
    is_news = deployment.by == AUTHOR and timezone.now() - deployment.at < TOLD_FOR
    if is_news and before and before.by != AUTHOR and before.revision_id != deployment.revision_id:
        return Drift(before, deployment.revision, [])
    return None
