import pytest

from tests.support import EXAMPLE, SHED, fresh, work
from traces.documents.files import ImportOptions
from traces.server.configs.actions import revisions
from traces.server.explain.actions import access, tables
from traces.server.explain.views.trace_view import TraceView
from traces.server.models import StoredTrace
from traces.sources.config import uploads

pytestmark = pytest.mark.django_db


@pytest.fixture
def example():
    revision = revisions.upload("lab", uploads.from_paths([EXAMPLE]), ImportOptions(), by="ada")
    work()
    return fresh(revision)


def checked(revision, tool, size):
    check = access.request_check(revision, tool, size)
    work()
    return fresh(check)


def open_cells(check):
    return {
        row.group.name: {name: cell.best for name, cell in row.cells.items() if cell.best != "blocked"}
        for row in check.document.rows
    }


def test_using_up_one_groups_allocation_stops_only_its_jobs(example, signed_in):
    check = checked(example, f"{SHED}/mapping/long_align/long_align/1", 12)
    cells = open_cells(check)
    assert cells["role ocean-lab"] == cells["role forest-lab"] == {"national": "reach"}
    assert cells["role training"] == {"training": "reach"}
    assert "training" not in cells["ordinary user"]

    client, row = signed_in("editor"), list(cells).index("role ocean-lab")
    url = client.post(f"{check.get_absolute_url()}facts/?row={row}", {"fact.context.allocation_left": "0"}).url
    work()
    check = client.get(url).context["check"]
    assert (open_cells(check)["role ocean-lab"], open_cells(check)["role forest-lab"]) == (
        {"national": "waits"},
        {"national": "reach"},
    )

    for number, row in enumerate(check.document.rows):
        for name, cell in row.cells.items():
            target = client.get(f"{url}why/", {"row": number, "destination": name}).url
            work()
            view = TraceView(StoredTrace.objects.get(pk=target.split("/")[2]).document)
            assert {each.verdict.id: each.access for each in view.destinations}[name] == cell.best


def test_caps_and_budgets_stand_beside_each_group(example):
    rows = {
        row.group.name: row for row in checked(example, f"{SHED}/proteins/fold_protein/fold_protein/1", 1).document.rows
    }
    assert rows["role training"].caps == {"max_cores": 2, "max_mem": 8}
    assert [rows[name].budgets for name in ("anonymous", "ordinary user", "gpu.tester@example.org")] == [
        {},
        {"gpu_share": {"gpus": 2}},
        {"gpu_share": {"gpus": 4}},
    ]


def test_across_all_tools_each_cell_counts_every_tool(example):
    matrix = checked(example, "", 1).document
    assert matrix.tools == 41
    assert {cell.tools.total() for row in matrix.rows for cell in row.cells.values()} == {matrix.tools}


LIVE = """
tools:
  align:
    rules: [{id: busy, if: app.config.is_busy, scheduling: {reject: [far]}}]
destinations:
  near: {runner: x}
  far: {runner: x, scheduling: {accept: [far]}}
"""


def test_only_the_cell_that_hangs_on_a_live_condition_is_undecided(upload, signed_in):
    check, client = checked(upload(LIVE), "align", 1), signed_in()
    assert open_cells(check)["ordinary user"] == {"near": "reach", "far": "unknown"}
    for name, outcome in (("near", "scheduled"), ("far", "undecided")):
        url = client.get(f"{check.get_absolute_url()}why/", {"row": 1, "destination": name}).url
        work()
        assert client.get(url).context["stored"].outcome == outcome


def test_a_destination_that_fixed_rank_code_drops_is_not_reached(upload):
    revision = upload("""
        tools:
          align: {rank: "candidate_destinations[:2]"}
        destinations: {a: {runner: x}, b: {runner: x}, c: {runner: x}}
    """)
    assert open_cells(checked(revision, "align", 1))["ordinary user"] == {"a": "reach", "b": "reach"}


def test_the_parts_of_a_check_of_all_tools_add_up(example, monkeypatch):
    def counts():
        rows = checked(example, "", 1).document.rows
        return [(row.tools, row.held.tools, [cell.tools for cell in row.cells.values()]) for row in rows]

    whole = counts()
    monkeypatch.setattr(tables, "_TOOLS_IN_A_PART", 15)
    assert counts() == whole


DIFFERING = """
tools:
  align: {mem: 8}
  desktop:
    rules: [{if: not user, fail: Sign in.}]
  sort:
    rules: [{if: "user and user.extra_preferences.get('compute|where') == 'far'", scheduling: {require: [far]}}]
roles:
  power: {mem: 100}
destinations:
  near: {runner: x}
  far: {runner: x, scheduling: {require: [far]}}
"""


def test_a_group_differs_by_its_number_of_tools_or_by_its_memory(upload, signed_in):
    revision, client = upload(DIFFERING), signed_in()
    every, one = (client.get(checked(revision, tool, 1).get_absolute_url()) for tool in ("", "align"))
    assert every.context["lines"][1:] == ["anonymous: `near` with 3 tools instead of 4."]
    assert "Cores and memory are compared only" in every.text
    assert "ordinary user on far: not reached" in every.text
    assert "reads the preference <code>compute|where</code>" in every.text
    assert one.context["lines"][1:] == ["role power: asks for 100 GB instead of 8 GB."]
