"""A worker's side of new records: find or make the revision of their config, and then replay them on it."""

from collections.abc import Callable

from traces.documents.base import InputError
from traces.documents.records import Checked
from traces.server import sites
from traces.server.configs.actions import loading, tpv_versions
from traces.server.models import RecordedConfig, Revision, Run, Site, StoredRecord, pack
from traces.server.recorder.actions import recorded_configs, recorded_deployments, recorded_jobs, records
from traces.server.runs import runs
from traces.sources.config import recorded
from traces.workflows import importing
from traces.workflows import records as replaying

BATCH = 200
Store = Callable[[], None]


def check(run: Run) -> runs.Step:
    """Check one config or one batch. The next gets a run of its own, so that other work can come between."""
    site = runs.subject(run, Site)
    store: Store | None = None
    if first := site.records.filter(exact=None).order_by("id").first():
        config = first.config
        store = _replay(config) if config.revision or config.problem else _link(config)

    def store_and_go_on() -> None:
        sites.locked(site)
        if store:
            store()
        records.request_check(site, after=run)

    return runs.Step(store_and_go_on)


def _link(config: RecordedConfig) -> Store:
    if same := recorded_configs.revisions_with(config):
        return lambda: _store_link(config, same)
    try:
        return _new_revision(config)
    except InputError as error:
        config.problem = str(error).replace("\0", "")
        return lambda: config.save(update_fields=["problem"])


def _store_link(config: RecordedConfig, same: list[Revision]) -> None:
    recorded_configs.link(config, *same)
    config.revision = min(config.same_as.all(), key=recorded_configs.preference)  # a commit may have loaded meanwhile
    config.save(update_fields=["revision"])


def _new_revision(config: RecordedConfig) -> Store:
    uploads, options = recorded.as_uploads(recorded_configs.loaded(config))
    imported = importing.assemble(uploads, options)
    imported.tpv = tpv_versions.of_galaxy(config.site, config.tpv_version)
    with imported.engine() as engine:
        loaded = loading.Loaded(engine, uploads, options)
    message = "As Galaxy loaded it" if config.is_main else f"As the dispatcher {config.dispatcher} loaded it"
    commit = recorded_configs.commit_with_files(config)

    def store() -> None:
        revision = Revision(site=config.site, author=recorded_configs.AUTHOR, message=message[:500], commit=commit)
        loaded.store_as_new(revision, imported)
        _store_link(config, [revision])

    return store


def _replay(config: RecordedConfig) -> Store:
    rows = list(config.site.records.filter(exact=None, config=config).order_by("id")[:BATCH])
    if config.revision:
        engine = recorded_configs.engine_for(config, config.revision)
        results = replaying.check(engine, [row.document for row in rows], config.tpv_version)
    else:
        results = [Checked(exact=False) for _ in rows]
    for row, result in zip(rows, results, strict=True):
        row.exact = result.exact
        row.cause = result.cause.key.replace("\0", "")
        row.packed_check = pack(result)

    def store() -> None:
        StoredRecord.objects.bulk_update(rows, ["exact", "cause", "packed_check"])
        recorded_jobs.renew(config.site, {row.job_id for row, result in zip(rows, results, strict=True) if result.live})
        recorded_deployments.note_deployments(config, rows)

    return store
