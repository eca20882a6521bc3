"""The run that loads an upload. It stands above the features because it starts work in several of them."""

from contextlib import suppress

from traces.documents.base import InputError
from traces.documents.files import ImportOptions
from traces.engine.process import SandboxError
from traces.server.configs.actions import contents, findings, site_tools
from traces.server.configs.actions.loading import Loaded
from traces.server.jobs.actions import replays
from traces.server.models import Run
from traces.server.recorder.actions import recorded_configs
from traces.server.reviews.actions import reviews
from traces.server.runs import runs
from traces.workflows import refusals


def load(run: Run) -> runs.Step:
    """Load the revision in two turns.
    It can be used after the first, while lint, which takes longer, is still at work.
    """
    revision = run.revision
    if revision.number:
        with suppress(InputError, SandboxError):  # it stays unchecked, and its findings page then says why
            findings.by_todays_checks(revision, site_tools.ids(revision.site))
        return runs.Step()
    engine = contents.engine(revision)
    with refusals.naming_the_version(engine.files, engine.tpv):
        loaded = Loaded(engine, contents.uploads(revision), ImportOptions(**revision.options))
    store_matches = recorded_configs.match(revision)

    def store() -> None:
        loaded.store(revision)
        store_matches()
        if revision.draft and revision.base:
            reviews.request_review(revision.base, revision, by=revision.author)
        elif not revision.site.deployment:
            replays.refresh(revision.site)

    return runs.Step(store, parts=[])
