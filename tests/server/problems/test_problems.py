"""Home lists what needs attention, by cause."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.recording import call, edit, rewrite, words
from tests.support import CONFIG, fresh, job, work
from traces.documents.job import RecordedJob, Used
from traces.documents.recorded import Fate
from traces.documents.records import End
from traces.server import sites
from traces.server.accounts.actions import accounts
from traces.server.deployments.actions import deployments
from traces.server.home.actions import erasure
from traces.server.jobs.actions import jobs, placements
from traces.server.models import ProblemSearch, SiteProblem
from traces.server.problems.actions import problems
from traces.server.recorder.actions import records
from traces.sources.jobs.records import read_all


def ago(seconds):
    return {"at": timezone.now().timestamp() - seconds}


def look(site):
    ProblemSearch.objects.update(asked_at=None)
    problems.request_search(fresh(site))
    work()
    return {problem.kind: problem for problem in site.problems.filter(is_present=True)}


def killed(site, number, hours_ago, tool="align"):
    ran = job(tool, id=str(number)).but(usage=Used(out_of_memory=True))
    time = timezone.now() - timedelta(hours=hours_ago)
    jobs.import_now(site, [RecordedJob(job=ran, time=time, destination="small", fate=Fate(state="error"))], by="ada")


def test_each_problem_has_its_line_counts_and_jobs_and_says_if_it_came_with_a_deployment(galaxy, take_in, signed_in):
    before = [ago(3 * 86400), call(1), call(2, size=900), ago(7200), call(3, size=901, user="ada"), call(4, "giant")]
    broken = [rewrite(edit("    cores: 4\n", "    cores: 4 // 0\n")) | ago(600), {"reload": True}, ago(500), call(5)]
    site = take_in(galaxy(*before, *broken))
    found = look(site)
    assert {kind: (problem.jobs, problem.users) for kind, problem in found.items() if problem.jobs} == {
        "refused": (2, 2),
        "unplaced": (1, 1),
        "error": (1, 1),
    }
    assert (sum(found["refused"].trend), found["refused"].trend[-4]) == (2, 1)
    client = signed_in("viewer")
    home = client.get("/sites/lab/")
    assert "crashed align The code crashes tpv.yml:31 new since the last deployment 1 job · 1 user" in words(home)
    assert "refused align The rule huge refuses jobs tpv.yml:33 2 jobs · 2 users" in words(home)
    rows = {row.problem.kind: row for row in home.context["problems"] if row.problem.jobs}
    listed = {kind: sorted(one.galaxy_id for one, _ in client.get(row.jobs_url).context["rows"]) for kind, row in rows.items()}  # fmt: skip
    assert listed == {"refused": ["2", "3"], "unplaced": ["4"], "error": ["5"]}


def test_the_chart_counts_a_job_that_is_older_than_all_that_were_counted(upload):
    site = upload().site
    for number, days_ago in enumerate((3, 20), 1):
        killed(site, number, hours_ago=24 * days_ago)
        look(site)
        assert sum(placements.during(site, placements.period(site, "30 days")).destinations["small"].values()) == number
    assert site.day_counts.count() == 20


def test_a_long_wait_and_a_silent_recorder_are_problems(galaxy, take_in):
    waits = [call(1, "limited", queue={"tool_jobs": 2}, more=ago(seconds)) for seconds in range(4000, -1, -200)]
    site = take_in(galaxy(*waits))
    assert look(site)["waiting"].title == "The rule `at_once` holds jobs back for over an hour"
    site.recorder.heard_at -= timedelta(days=1)
    site.recorder.save()
    assert look(site)["recorder"].title == "The recorder has gone silent"


def test_a_resolved_problem_that_returns_says_so_and_a_muted_one_stays_away(upload, signed_in):
    site = upload().site
    killed(site, 1, hours_ago=30 * 24)
    killed(site, 2, hours_ago=2)
    problem = look(site)["killed"]
    assert (problem.jobs, (timezone.now() - problem.first_at).days) == (1, 30)
    client = signed_in("editor")
    client.post(f"/problems/{problem.pk}/", {"state": "resolved"})
    killed(site, 3, hours_ago=1)  # which ran before it was resolved
    assert look(site)["killed"].state == "resolved"
    killed(site, 4, hours_ago=0)
    look(site)
    assert "back after it was resolved" in client.get("/sites/lab/").text
    client.post(f"/problems/{problem.pk}/", {"state": "muted"})
    killed(site, 5, hours_ago=0)
    look(site)
    assert client.get("/sites/lab/").context["problems"] == []
    assert "4 jobs" in words(client.get("/sites/lab/?problems=muted"))


def test_a_lint_error_goes_with_its_fix_and_returns_with_it(upload):
    faulty = CONFIG.replace("cores: 4", "cores: no_such_name")
    site = upload(faulty).site
    assert "no_such_name" in look(site)["lint"].title
    upload()
    assert look(site) == {}
    upload(f"# with its line moved\n{faulty}")
    assert (look(site)["lint"].has_returned, SiteProblem.objects.count()) == (True, 1)


@pytest.mark.parametrize("accept", ["*/*", "application/openmetrics-text;version=1.0.0"])
def test_prometheus_gets_the_figures_with_a_token(upload, client, signed_in, accept):
    site = upload().site
    killed(site, 1, hours_ago=1)
    look(site)
    assert client.get("/api/v1/metrics/").status_code == 401
    signed_in("viewer").logout()
    headers = {"Authorization": f"Token {accounts.issue_token(accounts.named('viewer'), 'mine')}", "Accept": accept}
    text = client.get("/api/v1/metrics/", headers=headers).text
    assert 'vortexui_problem_jobs{kind="killed",site="lab"} 1.0' in text
    assert "vortexui_waiting_jobs{" not in text


def test_erasing_a_user_takes_a_problem_that_names_them(upload):
    site = upload().site
    killed(site, 1, hours_ago=1)
    look(site)
    SiteProblem.objects.update(title="The entry of ada.lovelace@example.org refuses jobs")
    erasure.erase_user(site, "ada.lovelace@example.org", by="grace")
    assert not SiteProblem.objects.exists()


def test_an_error_is_new_only_if_it_is_known_to_have_come_with_the_deployment(upload, signed_in):
    faulty = CONFIG.replace("cores: 4", "cores: no_such_name")
    for text in (faulty, f"# the same\n{faulty}"):
        deployments.deploy(revision := upload(text), by="ada")
    look(revision.site)
    deployments.deploy(upload(f"{faulty}users:\n  ada@example.org: {{mem: other_name}}\n"), by="ada")
    look(revision.site)
    rows = signed_in().get("/sites/lab/").context["problems"]
    assert [("other_name" in row.problem.title, row.is_new) for row in rows] == [(True, True), (False, False)]


def search_at_once(site):
    """As a second worker does, while the first has yet to replay the newest records."""
    ProblemSearch.objects.update(asked_at=None)
    problems.search(problems.request_search(fresh(site)).run).store()


def test_a_record_that_is_still_being_replayed_makes_no_second_problem(galaxy, take_in):
    site = take_in(galaxy(ago(60), call(1, size=900)))
    problems.set_state(look(site)["refused"], problems.State.MUTED, by="ada")
    records.receive(site, read_all(galaxy(ago(30), call(2, size=900)).folder))
    search_at_once(site)
    assert list(site.problems.filter(kind="refused").values_list("state", "jobs")) == [("muted", 1)]
    work()
    assert look(site)["refused"].jobs == 2


@pytest.mark.parametrize("doubt", ["silence", "replay"])
def test_a_long_wait_is_not_resolved_while_nothing_is_known_of_it(galaxy, take_in, doubt):
    waits = [call(1, "limited", queue={"tool_jobs": 2}, more=ago(seconds)) for seconds in range(5000, -1, -200)]
    site = take_in(galaxy(*waits))
    look(site)
    if doubt == "silence":
        site.records.update(last_at=timezone.now() - timedelta(minutes=10))
    else:
        site.records.update(exact=None, cause="", packed_check=b"")
    search_at_once(site)
    assert list(site.problems.filter(kind="waiting").values_list("state", "is_present")) == [("open", True)]


@pytest.mark.parametrize(("ended_days_ago", "is_news"), [(0, True), (2, False)])
def test_a_kill_is_news_by_when_the_job_ended(galaxy, take_in, ended_days_ago, is_news):
    site = take_in(galaxy(ago(3 * 86400), call(1)))
    time = timezone.now() - timedelta(days=ended_days_ago)
    records.receive(site, [End(kind="end", id="1", time=time, state="error", tool_ran_out=True)])
    assert bool(look(site)["killed"].news_at) == is_news


def test_jobs_that_name_nobody_count_as_no_user(upload, signed_in):
    site = upload().site
    ran = job("align", id="1").but(user=None, usage=Used(out_of_memory=True))
    jobs.import_now(site, [RecordedJob(job=ran, time=timezone.now(), fate=Fate(state="error"))], by="ada")
    look(site)
    assert "1 job · first seen" in words(signed_in().get("/sites/lab/"))


def test_a_tool_s_problem_leaves_out_the_jobs_that_a_rule_s_problem_has(galaxy, take_in, signed_in):
    site = take_in(galaxy(ago(3 * 86400), call(1, size=900)))
    imported = RecordedJob(job=job(site.jobs.get().tool_id, id="2"), time=timezone.now(), fate=Fate(failure="refused"))
    jobs.import_now(site, [imported], by="ada")
    look(site)
    client = signed_in()
    rows = [row for row in client.get("/sites/lab/").context["problems"] if row.problem.jobs]
    assert {
        (timezone.now() - row.problem.first_at).days: [
            one.galaxy_id for one, _ in client.get(row.jobs_url).context["rows"]
        ]
        for row in rows
    } == {3: ["1"], 0: ["2"]}


def test_killed_jobs_point_to_the_line_of_their_memory_only_if_no_rule_may_have_set_it(upload):
    config = "tools:\n  sort:\n    mem: 4\n  align:\n    mem: 4\n    rules: [{if: input_size < 9, mem: 2}]\n"
    site = upload(config + "destinations:\n  small: {runner: slurm}\n").site
    killed(site, 1, 1, "sort")
    killed(site, 2, 1, "align")
    look(site)
    assert {problem.tool: problem.at["line"] for problem in site.problems.filter(kind="killed")} == {
        "sort": 3,
        "align": 4,
    }


def test_the_page_of_an_imported_job_says_first_that_it_was_killed(upload, signed_in):
    site, client = upload().site, signed_in()
    killed(site, 1, 1)
    client.get(site.jobs.get().get_absolute_url())
    work()
    page = client.get(site.jobs.get().get_absolute_url())
    assert words(page).index("It ran out of memory on small") < words(page).index("The replay gives the same")
    assert 'class="went-wrong"' in page.text
    assert "notice good" not in page.text


def test_imported_jobs_that_were_never_placed_are_problems_and_crowd_out_no_other_kind(upload, signed_in):
    site = upload().site
    fates = [Fate(state="error", failure=failure) for failure in ["unplaced"] * 9 + ["unclear"]]
    ran = [RecordedJob(job=job(f"tool{n}", id=str(n)), time=timezone.now(), fate=fate) for n, fate in enumerate(fates)]
    jobs.import_now(site, ran, by="ada")
    look(site)
    client = signed_in("viewer")
    rows = client.get("/sites/lab/").context["problems"]
    assert [row.problem.kind for row in rows] == ["unplaced"] * 7 + ["unclear"]
    assert [one.galaxy_id for one, _ in client.get(rows[-1].jobs_url).context["rows"]] == ["9"]


def test_the_lint_errors_of_a_first_deployment_are_not_new_and_lead_to_their_findings(galaxy, take_in, signed_in):
    look(sites.named("lab"))
    look(take_in(galaxy(call(1), config=edit("if: user is not None", "if: user.email"))))
    home = signed_in("viewer").get("/sites/lab/")
    assert "crashed example jobs of any other tool" in words(home)
    assert "any_other_" not in words(home)
    assert "new since" not in words(home)
    assert "/findings/?code=T103" in home.text


def test_asking_whether_a_look_is_due_does_not_work_out_drift(galaxy, take_in):
    site = take_in(galaxy(call(1)))
    look(site)
    with CaptureQueriesContext(connection) as queries:
        assert problems.request_search(fresh(site)).run.is_done
    assert not any("traces_recordedconfig" in query["sql"] for query in queries)
