"""A revision's findings for its site. They are worked out on reading, and so follow its tool lists and jobs."""

import hashlib
import threading

from cachetools import LRUCache, cached
from django.db import transaction

from traces.analysis import ownership
from traces.documents.files import ConfigFile
from traces.documents.findings import Finding
from traces.documents.installed import SiteFacts
from traces.documents.routing import Routing
from traces.models import Blob, Revision
from traces.models.stored import as_reader_may_see
from traces.services import contents, site_tools
from traces.workflows import linting, site_findings


def _key(revision: Revision, site: SiteFacts) -> tuple[object, ...]:
    files = tuple(revision.files.filter(role="config").values_list("name", "upload", "url", "blob"))
    facts = hashlib.sha256(site.model_dump_json().encode()).digest()
    return revision.findings_id, revision.config_id, revision.routing_id, files, facts


def _files(revision: Revision) -> list[ConfigFile]:
    """Read past the veil, since what comes of them is remembered for all readers."""
    files = [
        ConfigFile(
            name=row.name,
            text=Blob.text(row.blob_id),
            upload=row.upload or None,
            url=row.url or None,
            template_lines=row.template_lines,
        )
        for row in contents.files(revision, "config")
    ]
    if revision.routing_id:
        files += Routing.model_validate_json(Blob.text(revision.routing_id)).other_files
    return list({file.name: file for file in files}.values())


def owners(revision: Revision) -> dict[str, ownership.Reason | None]:
    """For each file, why it is not the site's own."""
    files = _files(revision)
    foreign = ownership.foreign_files(files, site_tools.stated(revision.site))
    return {file.name: foreign.get(file.name) for file in files}


def _stored(revision: Revision) -> list[Finding]:
    return contents.FINDINGS.validate_json(Blob.text(revision.findings_id))


@cached(LRUCache(8), key=_key, lock=threading.Lock())
def _for_site(revision: Revision, site: SiteFacts) -> list[Finding]:
    config = contents.whole_config(revision)
    return site_findings.for_site(config, _stored(revision), ownership.foreign_files(_files(revision), site), site)


def of(revision: Revision) -> list[Finding]:
    found = _for_site(revision, site_tools.facts(revision.site))
    return as_reader_may_see([finding.model_copy() for finding in found], revision)


def by_todays_checks(revision: Revision) -> list[Finding]:
    """Those that need only the config. For a worker, which checks a revision again if other checks stored them."""
    if revision.checks_digest != site_findings.checks_digest():
        text = contents.FINDINGS.dump_json(linting.findings(contents.engine(revision))).decode()
        with transaction.atomic():
            revision.findings_id, revision.checks_digest = Blob.store(text), site_findings.checks_digest()
            rows = Revision.objects.filter(pk=revision.pk)
            rows.update(findings=revision.findings_id, checks_digest=revision.checks_digest)
    return _stored(revision)
