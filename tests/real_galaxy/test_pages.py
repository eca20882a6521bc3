"""The pages that an admin keeps open, in a real browser, on the jobs of a real Galaxy."""

import pytest
from playwright.sync_api import expect

from tests.browser import SCREENS, faults_of, needs_browser, signed_in_page

pytestmark = needs_browser
SITE = "/sites/lab/"


@pytest.fixture
def page(galaxy_run, vortex, browser):
    with signed_in_page(vortex, browser, SITE) as page:
        yield page


def test_home_leads_from_each_problem_to_its_job_or_its_tool(page):
    problems = page.locator(".problems > li")
    for kind, tool in {"out of memory": "hungry", "crashed": "broken", "no destination": "huge"}.items():
        expect(problems.filter(has_text=kind).filter(has_text=tool)).to_have_count(1)
    problems.filter(has_text="out of memory").get_by_role("link", name="Size it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("hungry")
    page.locator("section", has_text="Recent failures").get_by_role("link", name="Job").first.click()
    expect(page.locator(".verdict").first).to_contain_text("ran out of memory")


def test_a_tools_table_has_the_destination_on_which_each_of_its_jobs_ran(page, job_table):
    page.goto(f"{SITE}tool/?tool=sized")
    for label in ("size tiny", "size 2mb", "size 5mb", "size 9mb"):
        if destination := job_table[label].destination_id:
            expect(page.locator("#routing .answers").first).to_contain_text(destination)


@pytest.mark.parametrize(("scheme", "width"), SCREENS)
def test_pages_fit_the_screen_and_axe_finds_nothing(page, vortex, job_table, scheme, width):
    (revision, *_) = reversed(vortex.api("revisions/?site=lab")["results"])
    jobs = ("resubmitted, then out of memory", "rule crashes", "no destination", "history tag")
    paths = [
        *(SITE + end for end in ("", "jobs/", "search/?q=hungry", "tool/?tool=hungry", "tool/?tool=sized")),
        f"{SITE}workshop/?tools=sized,fold,huge&roles=course-1&size=1",
        f"/revisions/{revision['id']}/entry/?kind=destinations&key={job_table['history tag'].destination_id}",
        *(f"{SITE}jobs/?q={job_table[label].id}" for label in jobs),
    ]
    assert [fault for path in paths for fault in faults_of(page, path, scheme, width)] == []
