"""Tokens that can only add records to one site."""

import secrets

from traces.server import audit, sent_forms
from traces.server.accounts.actions import accounts
from traces.server.models import RecorderToken, Site
from traces.server.recorder.actions import records

REVOKED = "A handler sends with a token that has been revoked. Give it a new one."


def issue(site: Site, *, by: str) -> str:
    token = f"vxr_{secrets.token_urlsafe(32)}"
    made = RecorderToken.objects.create(site=site, sha256=accounts.digest(token), by=by)
    audit.record(by, "added", made, site)
    return token


def revoke(token: RecorderToken, *, by: str) -> None:
    audit.record(by, "deleted", token, token.site)
    token.is_revoked = True
    token.save(update_fields=["is_revoked"])
    sent_forms.outdate_answers(token.by)


def site_of(token: str) -> Site | None:
    found = RecorderToken.objects.select_related("site").filter(sha256=accounts.digest(token)).first()
    if not found:
        return None
    if found.is_revoked:
        records.note_refusal(found.site, REVOKED)
        return None
    accounts.note_use(found)
    return found.site
