"""A second click, Back and an old form, in a real browser and against a real server."""

import re
from concurrent.futures import ThreadPoolExecutor

import requests
from playwright.sync_api import expect

from tests.browser import needs_browser


def sent_at_once(server, session, fields):
    form = fields | {
        "csrfmiddlewaretoken": re.search(
            r'csrfmiddlewaretoken" value="(\w+)', session.get(f"{server.url}/account/").text
        )[1]
    }
    cookies = session.cookies.get_dict()
    with ThreadPoolExecutor() as pool:
        return list(
            pool.map(
                lambda _: requests.post(f"{server.url}/account/", form, cookies=cookies, allow_redirects=False),
                range(3),
            )
        )


def test_clicks_that_reach_the_server_together_make_one_token(server):
    session = server.signed_in()
    answers = sent_at_once(server, session, {"action": "token", "name": "together"})
    assert len({re.search(r"vx_[\w-]+", answer.text)[0] for answer in answers}) == 1
    assert session.get(f"{server.url}/account/").text.count("<td>together</td>") == 1


@needs_browser
def test_a_reload_or_a_double_click_makes_one_token_and_one_link(page, server):
    page.goto("/account/")
    page.get_by_label("What it is for").fill("reloaded")
    page.get_by_role("button", name="Make a token").dblclick()
    token = page.get_by_label("New token").input_value()
    page.reload()
    expect(page.get_by_label("New token")).to_have_value(token)
    expect(page.get_by_role("cell", name="reloaded")).to_have_count(1)
    before = server.api("shares/")["count"]
    page.goto("/traces/5/share/")
    page.get_by_role("button", name="Make the link").dblclick()
    expect(page.get_by_label("Share link", exact=True)).to_be_visible()
    page.wait_for_load_state("networkidle")
    assert server.api("shares/")["count"] == before + 1


@needs_browser
def test_a_link_made_right_after_typing_stays_on_the_page(page):
    page.clock.install()
    page.goto("/traces/4/share/")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.get_by_label("Hide more").fill("cluster")
    page.get_by_role("button", name="Make the link").click()
    expect(page.get_by_label("Share link", exact=True)).to_be_visible()
    page.evaluate("addEventListener('htmx:beforeSend', () => (window.sentAgain = true))")
    page.clock.run_for(2000)
    assert not page.evaluate("window.sentAgain")


@needs_browser
def test_back_from_a_drafts_review_is_the_page_that_made_it(page):
    page.goto("/revisions/3/destinations/")
    page.get_by_label("Take offline: high-memory").click()
    expect(page.locator(".verdict h2")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Take offline: high-memory")).to_be_visible()


@needs_browser
def test_the_form_of_a_failed_upload_works_after_back(page, server):
    page.goto(server.upload("Again", {"tpv.yml.j2": "tools:\n  x: {{ body }}"})["url"])
    page.get_by_label("The variable body").fill("oops")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("What you answered before")).to_be_visible()
    page.go_back()
    page.get_by_label("The variable body").fill("{mem: 4}")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("rendered from tpv.yml.j2")).to_be_visible()


@needs_browser
def test_a_form_for_something_deleted_says_so(page, server):
    address = server.upload("Gone", {"tpv.yml": "tools: ["})["url"]
    page.goto(address)
    other = page.context.new_page()
    other.on("dialog", lambda dialog: dialog.accept())
    other.goto(address)
    other.get_by_role("button", name="Delete this upload").click()
    expect(other.get_by_text("is deleted")).to_be_visible()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#refused")).to_be_visible()


@needs_browser
def test_typing_another_tool_withdraws_the_question(page):
    page.goto("/sites/example/access/")
    page.get_by_label("Tool id").fill("shed.example.org/repos/mapping")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Which did you mean?")).to_be_visible()
    page.get_by_label("Tool id").fill("sort1")
    expect(page.get_by_text("Which did you mean?")).to_have_count(0)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile(r"/access/\d+/"))
    expect(page.get_by_label("Tool id")).to_have_value("sort1")


@needs_browser
def test_a_padlock_takes_a_token_and_the_curl_line_carries_it(page, server):
    page.goto("/api/v1/docs/")
    operation = page.locator("#operations-sites-sites_list")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".curl")).to_contain_text("Authorization: Token YOUR_TOKEN")
    expect(operation.locator(".curl")).not_to_contain_text("CSRF")
    operation.locator(".authorization__btn").click()
    page.locator(".modal-ux input").fill(server.token)
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".curl")).to_contain_text(f"Authorization: Token {server.token}")
    expect(operation.locator(".live-responses-table .response .response-col_status")).to_have_text("200")
