"""Routing tables by the API and as pages."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import CONFIG, work
from traces.server import worker
from traces.server.explain import api
from traces.server.explain.actions import tables
from traces.server.home.actions import cleanup
from traces.server.models import Run, StoredTable, StoredToolTable

pytestmark = pytest.mark.django_db
LEAKING = CONFIG.replace("Too large for {user.email}.", "Ask with hunter2-secret.")


def requested(client, revision, **body):
    made = client.post("/api/v1/tables/", {"revision": revision.pk} | body, content_type="application/json")
    assert (made.status_code, made.json()["status"], made.json()["table"]) == (202, "queued", None)
    work()
    return f"/api/v1/tables/{made.json()['id']}/"


def test_one_tools_table_comes_from_the_quick_queue_and_viewers_get_no_secret(upload, signed_in):
    revision = upload(LEAKING)
    address = requested(signed_in("viewer"), revision, tools=["align"])
    assert Run.objects.get(kind="table").queue == "quick"
    for role in ("viewer", "editor"):
        client = signed_in(role)
        answer = client.get(address).json()
        (table,) = answer["table"]["tools"]
        assert (table["id"], table["complete"]) == ("align", True)
        assert [row["candidates"] for row in table["rows"] if row["kind"] == "ordinary"] == [["small"], ["large"], []]
        for text in (str(answer), client.get(answer["url"]).text):
            assert "Ask with" in text
            assert ("hunter2-secret" in text) == (role == "editor")


def test_all_tools_come_in_pages_or_by_name(upload, signed_in, monkeypatch):
    monkeypatch.setattr(api, "TOOLS_ON_A_PAGE", 4)
    client = signed_in("viewer")
    first = address = requested(client, upload())
    ids = []
    while address:
        answer = client.get(address).json()
        ids += [table["id"] for table in answer["table"]["tools"]]
        address = answer["next"]
    assert ids == list(StoredTable.objects.get().of_tools.values_list("tool_id", flat=True))
    assert len(ids) > 4
    assert [table["id"] for table in client.get(first, {"tool": "align"}).json()["table"]["tools"]] == ["align"]
    assert client.get(first, {"page": "99"}).status_code == 404
    assert "any other tool" in client.get(answer["url"]).text


def test_each_row_opens_a_trace_with_its_answer_and_the_trace_leads_back(upload, signed_in):
    upload()
    client = signed_in("viewer")
    page = client.get("/sites/lab/tool/", {"tool": "align"}).context["stored"].get_absolute_url()
    work()
    for number, row in enumerate(client.get(page).context["table"].rows):
        address = client.get(f"{page}example/", {"row": number}).url
        work()
        stored = client.get(address).context["stored"]
        assert (stored.outcome, stored.document.candidates) == (row.outcome, row.candidates)
    assert client.get(f"/traces/{stored.pk}/tool/").url == page


def test_an_incomplete_table_names_its_line_and_goes_after_a_week(upload, signed_in):
    revision = upload(CONFIG.replace("cores: 4", "cores: len(user.email)"))
    client = signed_in("viewer")
    text = client.get(client.get(requested(client, revision, tools=["align"])).json()["url"]).text
    assert "Not complete" in text
    assert "tpv.yml:13" in text
    StoredTable.objects.update(created_at=timezone.now() - timedelta(days=8))
    cleanup.schedule()
    work()
    assert not StoredToolTable.objects.exists()


def test_the_tables_of_all_tools_show_their_progress(upload, signed_in, monkeypatch):
    monkeypatch.setattr(tables, "_TOOLS_IN_A_PART", 4)
    table = tables.request_table(upload(), [])
    worker.work_through("bulk", should_stop=table.of_tools.exists)
    assert table.run.progress["done"] == 1
    assert f'<progress max="{table.run.parts.count()}" value="1"' in signed_in().get(table.get_absolute_url()).text


def test_the_notice_of_an_incomplete_table_names_only_the_rows_that_it_bears_on(upload, signed_in):
    rule = "{if: input_size > 5, mem: len(str(input_size))}"
    revision = upload(f"tools: {{align: {{mem: 4, rules: [{rule}]}}}}\ndestinations: {{cluster: {{runner: slurm}}}}")
    client = signed_in("viewer")
    page = client.get(client.get(requested(client, revision, tools=["align"])).json()["url"]).text
    notice = page.partition("Not complete:")[2].partition("</div>")[0]
    assert ("input over 5 GB" in notice, "input up to 5 GB" in notice) == (True, False)
