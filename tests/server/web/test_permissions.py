"""Walks every route as each kind of person, on a site whose every name is markup."""

import re
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import URLResolver, get_resolver, reverse

from tests.sources.test_pasted_traces import TEXT
from tests.support import CONFIG, fresh, job, recorded, work
from traces.documents.job import Used
from traces.documents.job_import import TableOptions
from traces.server import roles
from traces.server.accounts.actions import accounts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import access, tables, traces
from traces.server.jobs.actions import jobs, replays
from traces.server.problems.actions import problems
from traces.server.recorder.actions import package
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares
from traces.server.sizing.actions import sizing

pytestmark = pytest.mark.django_db
X = "<img src=x>"
HOSTILE = (
    CONFIG.replace("  align:", f"  align|{X}:")
    .replace("id: large", f"id: {X}")
    .replace("[offline]", f"[offline, {X}]")
    .replace("  small:", f"  {X}:")
    .replace("cores: 4", f"cores: 4\n    {X}: 1\n    params: {{p: '`{X}` `'}}")
    .replace("input_size > 10", f"input_size > 10 and not print('{X}')")
)
NOBODY, VIEWER, EDITOR, ADMIN, RECORDER = range(5)
# The least that each route takes; a pair is for reading and for writing. Any other takes a viewer.
NEEDS = {
    **dict.fromkeys(
        ["healthz", "sign-in", "oidc", "shared", "recorder-requirement", "recorder-wheel", "recorder-source"], NOBODY
    ),
    **dict.fromkeys(["people", "person", "activity", "site-settings", "deploy"], ADMIN),
    **dict.fromkeys(["connect", "connect-new-site", "channels"], ADMIN),
    "api:records": RECORDER,
    **dict.fromkeys(
        [
            "upload",
            "retry-upload",
            "edit",
            "apply",
            "take-offline",
            "check-upstream",
            "clean-up-config",
            "use-dispatcher",
            "change-tpv",
            "draft-size",
            "may-fail",
            "share-sizing",
            "share-tool",
            "api:sizing-draft",
            "api:sizing-shares",
            "patch",
            "uploaded",
            "pin",
            "original",
            "share-trace",
            "share-review",
            "shares",
            "revoke",
            "new-review",
            "cancel-review",
            "cancel-access",
            "review-again",
            "skip-rule",
            "import-jobs",
            "job-import",
            "group-facts",
            "api:revision-patch-file",
            "api:revision-clean-up",
            "api:trace-shares",
            "api:trace-pin",
            "api:review-shares",
            "api:review-cancel",
            "api:share-list",
            "api:share-detail",
            "api:jobimport-list",
            "api:jobimport-detail",
            "api:jobimport-undo",
        ],
        EDITOR,
    ),
    **dict.fromkeys(["follow", "follow-new-site", "answer-branch"], ADMIN),
    **dict.fromkeys(["delete-draft", "check-branch", "review-commit"], EDITOR),
    "remove-person": ADMIN,
    "api:site-test-accounts": ADMIN,
    **dict.fromkeys(["change-tool-lists", "set-owner", "problem-state"], EDITOR),
    **dict.fromkeys(["api:site-tools", "api:site-ownership"], (VIEWER, EDITOR)),
    "api:revision-list": (VIEWER, EDITOR),
    "api:review-list": (VIEWER, EDITOR),
    "api:sizing-list": (VIEWER, EDITOR),
    "api:deployment-list": (VIEWER, ADMIN),
    **dict.fromkeys(["date-deployment", "remove-deployment"], ADMIN),
    "api:deployment-detail": (VIEWER, ADMIN),
}


def routes(patterns=None, prefix="", parameters=()):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        names = (*parameters, *each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, f"{each.namespace}:" if each.namespace else prefix, names)
        else:
            writes = [method for method in getattr(each.callback, "actions", ["post"]) if method not in ("get", "head")]
            yield prefix + each.name, names, writes[:1] if hasattr(each.callback, "actions") or not prefix else []


@pytest.fixture
def world(upload):
    before, after = (upload(text, name=f"{X}.yml") for text in (HOSTILE, HOSTILE.replace("mem: 100", "mem: 900")))
    deployments.deploy(before, by=X)
    site = fresh(before.site)
    ran = recorded(X, 20, destination=X, destination_params={"DB_PASSWORD": "hunter2-secret"})
    ran.job.tool.id = X
    ran.job.usage = Used(mem_gb=3, runtime_s=60, cpu_s=50, out_of_memory=True)
    jobs.import_now(site, [ran], by=X)
    table = jobs.receive(site, f"{X}.csv", SimpleUploadedFile("t", f"tool\n{X}".encode()), 10, by=X)
    jobs.confirm(table, TableOptions())
    made = {
        "trace": traces.request_trace(
            before, job(X, 20, user={"email": "grace.hopper@example.org", "roles": [X]}), by=X
        ),
        "review": reviews.request_review(before, after, by=X),
        "replay": replays.request_replay(site, before),
        "access": access.request_check(before, X, 1),
        "table": tables.request_table(before, [job(X).tool]),
        "job": site.jobs.get(),
        "sizing": sizing.to_show(site)[1],
    }
    replays.request_replay(site, None)
    problems.request_search(fresh(site))
    work()
    made = {name: fresh(row) for name, row in made.items()}
    link = shares.share(made["trace"], by=X)
    pasted = traces.paste(site, TEXT.replace("large", X), by=X)[0]
    rows = made | {"revision": before, "link": link, "share": link, "job-import": table, "deployment": site.deployment}
    rows |= {"access-check": made["access"], "people": accounts.create("other", "x", 1, by=X), "original": pasted}
    rows |= {"remove-deployment": site.deployment, "problem": site.problems.first()}
    return SimpleNamespace(rows=rows, link=link, pasted=pasted, review_link=shares.share(made["review"], by=X))


def addresses(world):
    forms = {"download-trace": ["html", "md"], "dump": ["txt", "yaml", "json"], "metrics": ["txt", "csv"]}
    queries = {
        "entry": [f"kind=tools&key=align|{X}", f"kind=destinations&key={X}", "kind=global&key=global"],
        "review": ["", "tab=config", "tab=files", "tab=findings"],
        "tool": [f"tool={X}", f"tool={X}&review={world.rows['review'].pk}", "tool=align&who=everyone"],
        "workshop": ["", f"tools={X},align&roles={X}&size=20"],
        "search": [f"q={X}", "q=a"],
        "share-sizing": ["", f"tool={X}"],
        "explain": [f"from={world.rows['trace'].pk}"],
    }
    usual = f"name={X}&id={X}&file={X}.yml&row=0&destination={X}"
    for name, parameters, writes in routes():
        values = {"slug": "lab", "key": world.link.key, "name": f"{X}.yml", "position": 0, "pk": 0, "form": "x"}
        values["wheel"] = package.wheel_name()
        kind = reverse(name, kwargs={each: values[each] for each in parameters}).removeprefix("/api/v1").split("/")[1]
        if "pk" in parameters:
            own = world.rows[name] if name in ("original", "remove-deployment") else None
            values["pk"] = (own or world.rows.get(kind) or world.rows[kind[:-1]]).pk
        for values["form"] in forms.get(name, ["x"]):
            for query in queries.get(name, [usual]):
                yield name, reverse(name, kwargs={each: values[each] for each in parameters}) + "?" + query, writes
    yield "trace", world.pasted.get_absolute_url(), []
    yield "shared", world.review_link.get_absolute_url(), []


def is_turned_away(response):
    return response.status_code in (401, 403) or response.get("Location", "").startswith("/sign-in/?next")


@pytest.mark.parametrize("role", [NOBODY, VIEWER, EDITOR, ADMIN])
@pytest.mark.slow
def test_every_route_lets_in_just_whom_it_should_and_keeps_text_as_text(world, client, signed_in, role):
    if role:
        signed_in(roles.Role(role).name.lower())
    walked = [each for each in addresses(world) if each[0] != "sign-out"]
    assert {name for name, _, _ in walked} >= NEEDS.keys()
    needs = {
        name: each if isinstance(each := NEEDS.get(name, VIEWER), tuple) else (each, each) for name, _, _ in walked
    }
    pages = ""
    for name, url, _ in walked:
        response = client.get(url)
        if work():
            response = client.get(url)
        assert response.status_code == 405 or is_turned_away(response) == (role < needs[name][0]), url
        assert response.status_code in (200, 302, 401, 403, 405) or name == "healthz", url
        text = response.getvalue().decode(errors="replace")  # the recorder's package is no text
        assert "<img" not in text or "html" not in response["Content-Type"], url
        pages += text
    assert "&lt;img src=x&gt;" in pages
    assert ("hunter2-secret" in re.sub(r"<[^>]*>", "", pages)) == (role >= EDITOR)
    assert ("grace.hopper" in pages) == (role >= VIEWER)
    for name, url, writes in walked:
        for method in writes:
            assert is_turned_away(getattr(client, method)(url)) == (role < needs[name][1]), url
