"""Each page on a desk and on a phone, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import axe_violations, needs_browser

pytestmark = needs_browser

PAGES = {
    "/": "account/ activity/ connect/ people/ people/1/ repository/ upload/",
    "/sites/example/": """
        agreement/ access/ connect/ explain/ history/ links/ repository/ reviews/ search/?q=sort reviews/new/ settings/
        jobs/ jobs/?q=5063 jobs/?q=5064 jobs/import/ sizing/ tool/?tool=sort1 tools/ traces/ traces/paste/
        waiting/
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
    page.goto("/reviews/1/")
    return [
        page.get_by_role("link", name="Both traces side by side").first.get_attribute("href"),
        check,
        f"{check}facts/?row=0",
        server.upload("Broken", {"tpv.yml": "tools: ["})["url"],
        server.api("traces/7/shares/", {})["url"],
        server.api("reviews/1/shares/", {})["url"],
        server.api("replays/")["results"][0]["url"],
        server.api("job-imports/")["results"][0]["url"],
    ]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 400)])
def test_pages_fit_the_screen_and_axe_finds_nothing(page, server, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    faults = []

    def look_at(path, status=200):
        assert page.goto(path).status == status, path
        expect(page.locator("#progress")).to_have_count(0)
        page.wait_for_load_state()
        page.evaluate("document.querySelectorAll('.step').forEach((step) => { step.open = true; })")
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append((path, "too wide"))
        faults.extend((path, violation) for violation in axe_violations(page))

    for start, ends in PAGES.items():
        for end in ["", *ends.split()]:
            look_at(start + end)
    for path in made_pages(server, page):
        look_at(path)
    look_at("/nowhere/", 404)
    page.context.clear_cookies()
    look_at("/sign-in/")
    assert faults == []
