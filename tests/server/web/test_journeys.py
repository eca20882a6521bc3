"""An admin's week on the example site, in a real browser."""

import shutil
import subprocess

from playwright.sync_api import expect

from benchmarks.server import eventually
from tests.browser import axe_violations, needs_browser
from tests.cli.test_repositories import TWO_HOSTS
from tests.repositories import VARIABLES, Repo
from tests.support import EXAMPLE, SHED


def explain(page, tool, size):
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Explain a job").click()
    page.get_by_label("Tool id").fill(tool)
    page.get_by_label("User", exact=True).fill("grace.hopper@example.org")
    page.get_by_label("Input size").fill(size)
    page.keyboard.press("Enter")
    return page.locator(".verdict")


def shrunk_copy(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "tpv")
    file = folder / "destinations.yml"
    file.write_text(file.read_text().replace("max_accepted_mem: 750", "max_accepted_mem: {{ big_nodes.mem }}"))
    return folder, file


@needs_browser
def test_import_a_site_from_its_ansible_folder(page, tmp_path):
    folder, file = shrunk_copy(tmp_path)
    file.rename(folder / "destinations.yml.j2")
    page.goto("/upload/")
    page.get_by_label("Site", exact=True).fill("Mine")
    page.get_by_label("Choose a folder").set_input_files(folder)
    page.get_by_role("button", name="Upload").click()
    page.get_by_label("The variable big_nodes").fill("{mem: 500}")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("rendered from destinations.yml.j2")).to_be_visible()
    expect(explain(page, "sort1", "6")).to_contain_text("Scheduled on cluster · 1 core · 12 GB")


@needs_browser
def test_follow_a_repository_and_find_when_an_answer_changed(page, server, tmp_path):
    Repo(tmp_path, TWO_HOSTS).change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    page.goto("/repository/")
    page.get_by_label("Name of the site").fill("Followed")
    page.get_by_label("Repository", exact=True).fill(str(tmp_path))
    page.keyboard.press("Enter")
    page.get_by_label("Choose one").select_option(label="galaxy.yml for main.example.org")
    page.get_by_role("button", name="Go on").click()
    page.get_by_text("The oldest that has been read").wait_for()
    eventually(lambda: [row["status"] for row in server.api("revisions/?site=followed")["results"]] == ["done"] * 2)
    assert axe_violations(page) == []
    expect(explain(page, "sort", "1")).to_contain_text("8 GB")
    assert axe_violations(page) == []
    page.get_by_role("button", name="When did this change?").click()
    page.get_by_role("heading", name="More memory").wait_for()
    assert axe_violations(page) == []


@needs_browser
def test_files_load_in_the_order_that_the_admin_gives_them(page):
    page.goto("/upload/?site=Ordered")
    files = [{"name": name, "mimeType": "text/yaml", "buffer": b"tools: {}"} for name in ("a.yml", "b.yml")]
    page.get_by_label("Choose files").set_input_files(files)
    page.get_by_label("Move up: b.yml").press("Enter")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator(".numbered code")).to_have_text(["b.yml", "a.yml"])


@needs_browser
def test_find_the_line_behind_no_destinations_available(page):
    expect(explain(page, f"{SHED}/imaging/stitch_tiles/stitch_tiles/1.2", "1")).to_contain_text(
        "No destination takes this job"
    )
    finding = page.locator(".finding", has_text="tag-never-offered")
    expect(finding).to_contain_text("A destination has fast-disk")
    finding.get_by_role("link").first.click()
    expect(page.locator(".source :target")).to_contain_text("- disk-fast")


@needs_browser
def test_find_why_a_tool_gets_more_memory_than_the_sites_file_says(page):
    expect(explain(page, f"{SHED}/assembly/assemble_genome/assemble_genome/3.1", "25")).to_contain_text("400 GB")
    expect(page.locator(".finding", has_text="later-file-overridden")).to_contain_text("input_size was 25.0")
    page.get_by_role("heading", name="Resources", exact=True).click()
    expect(page.locator("#resources del", has_text="96")).to_be_visible()


@needs_browser
def test_take_a_cluster_offline_fix_what_breaks_and_export_the_patch(page, tmp_path):
    page.get_by_label("Site").get_by_text("Config", exact=True).click()
    page.get_by_role("link", name="Merged config").click()
    page.get_by_role("link", name="Destinations").first.click()
    page.get_by_label("Take offline: high-memory").click()
    expect(page.locator(".verdict h2")).to_contain_text("would no longer run")
    expect(page.locator(".cause").first).to_contain_text("high-memory now requires offline")
    page.get_by_role("link", name="Both traces side by side").first.click()
    expect(page.locator(".step[open]:has(#after-destinations)")).to_contain_text("first difference")
    page.get_by_role("link", name="Back to the review").click()

    page.get_by_text("Edit further").click()
    page.get_by_role("link", name="destinations.yml", exact=True).click()

    def retype(old, new):
        page.locator(".ace_editor").evaluate("(box, old) => { ace.edit(box).find(old); ace.edit(box).focus() }", old)
        page.keyboard.insert_text(new)

    text = page.locator(".editor > textarea").input_value()
    retype("max_accepted_mem: 120", "max_accepted_mem: lots")
    page.get_by_role("button", name="Save as a draft").click()
    expect(page.locator(".problems")).to_contain_text("destinations.yml:27")
    retype("max_accepted_mem: lots", "max_accepted_mem: 750")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".verdict h2")).to_contain_text("would move")
    expect(page.locator(".verdict")).not_to_contain_text("no longer run")
    page.get_by_role("link", name="Files:").click()
    expect(page.locator(".added:has-text('750') + .finding")).to_contain_text("would")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download patch").click()
    folder = shutil.copytree(EXAMPLE, tmp_path / "tpv")
    subprocess.run(["git", "apply", download.value.path()], cwd=folder, check=True)
    assert (folder / "destinations.yml").read_text() == text.replace("max_accepted_mem: 120", "max_accepted_mem: 750")


@needs_browser
def test_send_a_trace_to_someone_without_an_account(page, browser):
    explain(page, "export_to_archive", "1")
    expect(page.locator("#result")).to_contain_text("not-a-real-password")
    page.goto(f"{page.url}#destinations")
    expect(page.locator("#destinations")).to_be_visible()
    page.get_by_role("link", name="Share", exact=True).click()
    page.get_by_label("Hide more").fill("archive.example.org")
    expect(page.locator(".framed")).not_to_contain_text("archive.example.org")
    page.get_by_role("button", name="Make the link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.endswith("#destinations")
    with browser.new_context() as stranger:
        (theirs := stranger.new_page()).goto(link)
        expect(theirs.locator(".verdict")).to_contain_text("Scheduled on cluster")
        for private in ("not-a-real-password", "hopper", "archive.example.org"):
            assert private not in theirs.content()


def test_gate_a_pull_request_from_the_command_line(command, tmp_path):
    folder, file = shrunk_copy(tmp_path)
    file.write_text(file.read_text().replace("{{ big_nodes.mem }}", "250"))
    result = command("diff", EXAMPLE, folder, "--format", "markdown", "--fail-on", "broken")
    assert result.status == 1
    assert "Destination `high-memory` changes `max_accepted_mem` from `750` to `250`" in result.out


@needs_browser
def test_a_cell_of_the_access_matrix_opens_on_its_destination(page, server):
    page.goto(server.make("access-checks", revision=3, tool="sort1", size_gb=2.5)["url"])
    page.locator("a.cell.is-blocked").last.click()
    expect(page.locator(".destinations :target")).to_be_in_viewport()


@needs_browser
def test_the_api_page_works_offline(page):
    page.goto("/api/v1/docs/")
    expect(page.get_by_text("/api/v1/traces/pasted/")).to_be_visible()


@needs_browser
def test_enter_explains_the_tool_that_was_typed_after_a_question(page):
    explain(page, "shed.example.org/repos/mapping", "1")
    expect(page.get_by_text("Which did you mean?")).to_be_visible()
    page.get_by_label("Tool id", exact=True).fill("sort1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("sort1")


@needs_browser
def test_a_download_right_after_typing_hides_what_was_typed(page):
    explain(page, "sort1", "1").wait_for()
    page.get_by_role("link", name="Share", exact=True).click()
    expect(page.locator("#preview")).to_contain_text("cluster-ssd")
    page.get_by_label("Hide more").fill("cluster-ssd")
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").click()
    text = download.value.path().read_text()
    assert "hidden" in text
    assert "cluster-ssd" not in text
