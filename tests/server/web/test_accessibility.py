"""Each page on a desk and on a phone, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import SCREENS, faults_of, needs_browser

pytestmark = needs_browser

PAGES = {
    "/": "account/ activity/ connect/ people/ people/1/ repository/ upload/",
    "/sites/example/": """
        agreement/ access/ connect/ explain/ history/ links/ repository/ reviews/ search/?q=sort reviews/new/ settings/
        jobs/ jobs/?q=5063 jobs/?q=5064 jobs/import/ sizing/ tool/?tool=sort1 tools/ traces/ traces/paste/
        waiting/ tool/?tool=long_align workshop/ workshop/?tools=sort1,long_align,stitch_tiles&roles=training-x&size=50
    """,
    "/revisions/3/": """
        destinations/ edit/?file=tools.yml entries/ entry/?kind=tools&key=plot files/tools.yml findings/
        entry/?kind=destinations&key=cluster tag/?name=offline tags/ jobs/
    """,
    "/reviews/1/": "?tab=files jobs/ share/",
    "/traces/7/": "share/",
    "/traces/5/": "",
    "/jobs/1/": "",
}


def made_pages(server, page):
    """Those that have an address only once something was made."""
    check = server.make("access-checks", revision=3, tool="sort1")["url"]
    page.goto("/sites/example/tool/?tool=long_align")
    expect(page.locator("#routing .answers").first).to_be_visible()
    tool_share = page.get_by_role("link", name="Share", exact=True).get_attribute("href")
    page.goto("/revisions/3/entry/?kind=destinations&key=high-memory")
    page.get_by_role("button", name="Take offline").click()
    expect(page.locator("#reroute")).to_be_visible()
    rerouting = page.url
    page.goto("/reviews/1/")
    return [
        tool_share,
        rerouting,
        page.get_by_role("link", name="Both traces side by side").first.get_attribute("href"),
        check,
        f"{check}facts/?row=0",
        server.upload("Broken", {"tpv.yml": "tools: ["})["url"],
        server.api("traces/7/shares/", {})["url"],
        server.api("reviews/1/shares/", {})["url"],
        server.api("replays/")["results"][0]["url"],
        server.api("job-imports/")["results"][0]["url"],
    ]


@pytest.mark.parametrize(("scheme", "width"), SCREENS)
def test_pages_fit_the_screen_and_axe_finds_nothing(page, server, scheme, width):
    paths = [start + end for start, ends in PAGES.items() for end in ["", *ends.split()]]
    faults = [fault for path in (*paths, *made_pages(server, page)) for fault in faults_of(page, path, scheme, width)]
    faults += faults_of(page, "/nowhere/", scheme, width, 404)
    page.context.clear_cookies()
    assert faults + faults_of(page, "/sign-in/", scheme, width) == []
