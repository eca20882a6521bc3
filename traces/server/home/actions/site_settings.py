"""Changes how long a site keeps things and which accounts test it, and deletes a site."""

from django.db import transaction

from traces.engine import parallel
from traces.server import audit
from traces.server.configs.actions import blobs
from traces.server.history.actions import mirrors
from traces.server.models import Run, Site
from traces.server.models.results import run_owners
from traces.server.runs import runs


@transaction.atomic
def set_retention(site: Site, days: dict[str, int | None], *, by: str) -> None:
    Site.objects.filter(pk=site.pk).update(**days)
    kept = ", ".join(
        f"{name.split('_')[1]} {f'{number} days' if number else 'for ever'}" for name, number in days.items()
    )
    audit.record(by, "changed", f"how long things are kept: {kept}", site)


@transaction.atomic
def set_test_accounts(site: Site, accounts: list[str], *, by: str) -> None:
    site.test_accounts = list(dict.fromkeys(accounts))
    site.save(update_fields=["test_accounts"])
    audit.record(by, "changed", "the test accounts", site)


@transaction.atomic
def delete(site: Site, *, by: str) -> None:
    own_runs = runs.of_site(site, run_owners())
    for run in own_runs:
        if not run.has_ended:
            runs.cancel(run, by=by)
    files = blobs.of_site(site)
    audit.record(by, "deleted", f"the site {site}", site)
    site.delete()
    transaction.on_commit(mirrors.remove_unused)
    blobs.delete_if_unused(files)
    for chunk in parallel.chunks(own_runs, 500):  # a failed one quotes the line at fault
        Run.objects.filter(pk__in=[run.pk for run in chunk]).only("id").delete()
