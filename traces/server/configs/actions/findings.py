"""A revision's findings for its site. Lint's are stored; what follows from the site is worked out on reading."""

import hashlib
import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from traces.config import ownership
from traces.documents.files import ConfigFile
from traces.documents.findings import Finding, Findings
from traces.documents.installed import SiteFacts
from traces.lint import site_findings
from traces.server.configs.actions import audience, contents, site_tools
from traces.server.models import Blob, Revision, Run
from traces.server.models.stored import as_reader_may_see
from traces.server.runs import runs
from traces.workflows import linting


def _key(revision: Revision, site: SiteFacts) -> tuple[object, ...]:
    files = tuple(revision.files.filter(role="config").values_list("name", "upload", "url", "blob"))
    facts = hashlib.sha256(site.model_dump_json().encode()).digest()
    return revision.findings_id, revision.config_id, revision.routing_id, files, facts


def _files(revision: Revision) -> list[ConfigFile]:
    """Read them without redaction, since what comes of them is remembered for all readers."""
    with audience.lifted():
        files = contents.config_files(revision)
        if routing := contents.routing(revision):
            files += routing.other_files
    return list({file.name: file for file in files}.values())


def owners(revision: Revision) -> dict[str, ownership.Reason | None]:
    """Return, for each file, why it is not the site's own."""
    files = _files(revision)
    foreign = ownership.foreign_files(files, site_tools.stated(revision.site))
    return {file.name: foreign.get(file.name) for file in files}


def foreign_files(revision: Revision) -> list[str]:
    return [name for name, reason in owners(revision).items() if reason]


def _stored(revision: Revision) -> list[Finding]:
    return Blob.document(Findings, revision.findings_id).findings if revision.findings_id else []


@cached(LRUCache(8), key=_key, lock=threading.Lock())
def _for_site(revision: Revision, site: SiteFacts) -> list[Finding]:
    config = contents.whole_config(revision)
    return site_findings.for_site(config, _stored(revision), ownership.foreign_files(_files(revision), site), site)


def findings_of(revision: Revision) -> list[Finding]:
    found = _for_site(revision, site_tools.facts(revision.site))
    return as_reader_may_see([finding.model_copy() for finding in found], revision)


def by_todays_checks(revision: Revision, installed: Sequence[str]) -> list[Finding]:
    """Return lint's own. For a worker, which checks a revision again if they came from other checks or other tools."""
    digest = site_findings.checks_digest(installed)
    if revision.checks_digest != digest:
        found = Findings(findings=linting.findings(contents.engine(revision), installed))
        with transaction.atomic():
            revision.findings_id = Blob.store_document(found)
            revision.checks_digest = digest
            Revision.objects.filter(pk=revision.pk).update(findings=revision.findings_id, checks_digest=digest)
    return _stored(revision)


def request_check(revision: Revision) -> Run | None:
    """Have a revision linted, unless today's checks have made its findings. A commit waits until someone asks."""
    if revision.checks_digest == site_findings.checks_digest(site_tools.ids(revision.site)):
        return None
    if not (revision.followed or revision.run.has_ended):  # an upload's last step is the check
        return revision.run
    recent = Q(state__in=Run.UNFINISHED) | Q(touched_at__gt=timezone.now() - runs.FAILURE_STANDS)
    asked = Run.objects.filter(recent, kind="check-again", arguments=runs.arguments_for(revision))
    return asked.last() or runs.enqueue("check-again", priority=1, about=revision)


def check_again(run: Run) -> runs.Step:
    revision = runs.subject(run, Revision)
    by_todays_checks(revision, site_tools.ids(revision.site))
    return runs.Step()
