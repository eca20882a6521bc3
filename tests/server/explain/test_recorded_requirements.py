"""All pages take a tool's own requirements from its newest job."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.server.explain.test_rerunning import run_again
from tests.server.lookup.test_tool_page import TOOL, opened, where
from tests.support import fresh, job, work
from traces.documents.job import RecordedJob, Tool
from traces.server.explain.actions import access
from traces.server.jobs.actions import job_names, jobs
from traces.server.models import StoredTrace

CONFIG = """\
tools:
  fold: {env: {A: b}}
destinations:
  small: {runner: slurm, max_accepted_cores: 4}
  large: {runner: slurm}
"""


@pytest.fixture
def site(upload):
    site = upload(CONFIG).site
    tools = [{"id": "fold", "resources": {"cores_min": 16}}, {"id": "cut", "type": "expression"}]
    jobs.import_now(site, [RecordedJob(job=job(tool, id=tool["id"])) for tool in tools], by="ada")
    return fresh(site)


def explained(client, **fields):
    site = client.get("/sites/lab/explain/").context["site"]
    assert client.post("/sites/lab/explain/", {"revision": site.current.pk} | fields).status_code == 302
    work()
    return StoredTrace.objects.latest("pk")


def test_explain_agrees_with_the_table(site, signed_in):
    client = signed_in("viewer")
    trace = explained(client, tool="fold").document
    assert (trace.cores, trace.candidates) == (16, ["large"])
    assert where(opened(client, TOOL, tool="fold")) == [["large"]]


@pytest.mark.parametrize(("given", "cores"), [('{"cores_min": 2}', 2), ("{}", None)])
def test_requirements_in_the_form_beat_the_recorded_ones_also_on_a_rerun(site, signed_in, given, cores):
    trace = explained(signed_in(), tool="fold", resources=given)
    assert (trace.document.cores, run_again(signed_in(), trace, size=5).cores) == (cores, cores)


@pytest.mark.parametrize(("given", "is_said"), [("", True), ('{"cores_min": 2}', False), ("{}", False)])
def test_a_trace_says_when_the_requirements_are_recorded_ones(site, signed_in, given, is_said):
    remarks = explained(signed_in(), tool="fold", resources=given).document.remarks
    assert any("newest recorded job" in remark for remark in remarks) == is_said


def test_a_rerun_can_do_without_the_recorded_requirements(site, signed_in):
    trace = explained(signed_in(), tool="fold")
    assert [run_again(signed_in(), trace, **change).cores for change in ({}, {"resources": ""})] == [16, None]


@pytest.mark.parametrize(("given", "taken"), [("", "expression"), ("interactive", "interactive")])
def test_the_recorded_type_holds_unless_another_is_given(site, signed_in, given, taken):
    trace = explained(signed_in(), tool="cut", type=given).document
    assert trace.job.tool.type == taken
    assert not any("taken from its id." in remark and "type, `" in remark for remark in trace.remarks)


@pytest.mark.parametrize("tool", ["fold", ""])
def test_access_agrees_with_the_table(site, signed_in, tool):
    check = access.request_check(site.current, tool, 1)
    work()
    matrix = fresh(check).document
    cell = matrix.rows[-1].cells["small"]
    assert [name for kind, name in cell.examples.items() if kind != "reach"] == ["fold"]


def test_one_tool_is_looked_up_without_reading_the_ids_of_others(site):
    with CaptureQueriesContext(connection) as queries:
        (tool,) = job_names.as_they_ran(site, [Tool.by_id("fold")])
    with connection.cursor() as cursor:
        cursor.execute(queries[0]["sql"])
        assert (tool.resources, cursor.fetchall()) == ({"cores_min": 16}, [("tool_id", "fold")])
