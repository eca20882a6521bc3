"""A draft without what has no effect. It gets its files once the routing tables have proven the deletions."""

from functools import partial

from django.db import transaction

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ImportOptions
from traces.server.configs.actions import contents, drafts, revisions, site_tools
from traces.server.models import Revision, Run
from traces.server.runs import runs
from traces.workflows import cleaning


@transaction.atomic
def request_clean_up(source: Revision, *, by: str) -> Revision:
    if not source.decider.has_adapter:
        raise bad_input(f"TPV {source.decider.label} has no routing table, so nothing can be proven.")
    run = runs.enqueue("deletions")
    return drafts.draft(source, {}, by=by, message="Delete what has no effect", run=run)


def prove(run: Run) -> runs.Step:
    draft = runs.owner(run, Revision)
    source = draft.supersedes or draft.base
    assert source
    options = ImportOptions(**draft.options)
    uploads = contents.uploads(draft)
    assemble = partial(contents.assembled, source, fetched=contents.remote_texts(source))
    texts = cleaning.clean_up(contents.engine(source), uploads, site_tools.facts(source.site), assemble).texts
    if not texts:
        raise InputError(Problem(message=cleaning.NOTHING, code="nothing-to-delete"))

    def store() -> None:
        draft.files.filter(role="upload").delete()
        revisions.create(draft, [upload.edited(texts.get(upload.name, upload.text)) for upload in uploads], options)

    return runs.Step(store)
