"""A list of tools with a role, checked on one page."""

import pytest

from tests.server.lookup.test_tool_page import opened, words
from tests.support import CONFIG, SHED, work
from traces.server.configs.actions import drafts
from traces.server.models import Revision
from traces.server.runs import runs

pytestmark = pytest.mark.django_db
WORKSHOP = "/sites/lab/workshop/"
MORE_TOOLS = f"""\
  sort: {{}}
  blast: {{scheduling: {{require: [database]}}}}
  odd: {{cores: len(user.email)}}
  {SHED}/one/trim/trim/.*: {{}}
  {SHED}/two/trim/trim/.*: {{}}
roles:"""


@pytest.fixture
def check(upload, signed_in):
    upload(CONFIG.replace("roles:", MORE_TOOLS))
    client = signed_in("viewer")
    return lambda tools, **asked: opened(client, WORKSHOP, tools=tools, **{"roles": "course", "size": 1} | asked)


def verdicts(page):
    return [(check.table.name, check.words) for check in page.context["checks"]]


def test_the_worst_come_first_and_only_what_is_known_to_run_counts(check):
    page = check("sort\r\nalign, odd\n\nblast\nsrot\ntrim")
    assert verdicts(page) == [
        ("blast", "does not run"),
        ("odd", "not fully known"),
        ("srot", "no such name is known"),
        ("sort", "runs"),
        ("align", "runs"),
    ]
    assert "1 tool has jobs that do not run, 2 tools run and 3 tools may or may not run for role course" in words(page)
    assert check("odd").context["tally"] == "1 tool may or may not run"
    assert f"trim was not checked, since it can mean several tools. Give one of these: {SHED}/one" in words(page)


def test_the_role_and_the_size_choose_the_rows(check):
    def places(**asked):
        return [row.candidates for _, row in check("align", **asked).context["checks"][0].rows]

    assert places() == places(size=10) == [["classroom"]]
    assert places(roles="", size="11 GB") == [["small"], ["large"]]
    assert verdicts(check("align, blast", size=600)) == [("blast", "does not run"), ("align", "some jobs do not run")]


def test_a_row_opens_the_trace_of_its_own_tool(check, signed_in):
    page = check("sort\nblast")
    first = page.context["checks"][0]
    address = f"/tables/{page.context['stored'].pk}/example/?position={first.position}&row={first.rows[0][0]}"
    assert address.replace("&", "&amp;") in page.text
    trace = signed_in("viewer").get(address).url
    work()
    stored = signed_in("viewer").get(trace).context["stored"]
    assert (stored.tool_id, stored.outcome) == ("blast", "unplaced")


def test_too_many_tools_are_refused(check):
    assert "Give at most 100 tools" in check("\n".join(f"tool{number}" for number in range(101))).text


def test_a_kept_address_asks_the_current_revision_and_not_the_newest_draft(check):
    first = Revision.objects.get()
    drafts.edit(first, "tpv.yml", CONFIG.replace("[training]", "[training, closed]", 1), by="ada")
    page = check("align", revision="")
    assert (page.context["revision"], verdicts(page)) == (first, [("align", "runs")])
    assert "selected>whichever is current" in page.text
    assert verdicts(check("align", revision=Revision.objects.get(draft=True).pk)) == [("align", "does not run")]


def test_it_does_not_wait_for_the_tables_of_all_tools(upload, signed_in):
    revision = upload(CONFIG.replace("roles:", MORE_TOOLS))
    client = signed_in("viewer")
    client.get(f"/revisions/{revision.pk}/entry/", {"kind": "destinations", "key": "small"})
    asked = client.get(WORKSHOP, {"tools": "sort, align", "size": 1}).context["stored"]
    assert runs.claim("bulk") == asked.run


def test_an_ignored_role_and_a_misspelt_one_are_named(upload, signed_in):
    config = CONFIG.replace("input_size > 500", "user and 'staff' in [role.name for role in user.all_roles()]")
    upload(config.replace("roles:\n", "roles:\n  lab.*: {cores: 2}\n"))
    page = opened(signed_in("viewer"), WORKSHOP, tools="align", size=1, roles="corse, staff, lab-1, course")
    assert "applies the entry for lab-1 and ignores that for course" in words(page)
    assert "No entry matches the role corse" in words(page)
    assert len(page.context["remarks"]) == 2
