"""A site that follows a branch."""

import re
import shutil
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.cli.test_repositories import TWO_HOSTS
from tests.repositories import PLAYBOOK, RULES, VARIABLES, Repo, forge, write
from tests.support import fresh, job, work
from traces.server import sites
from traces.server.configs.actions import drafts
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import traces
from traces.server.history.actions import following, mirrors, past_commits, upstream
from traces.server.home.actions import erasure
from traces.server.models import Blob, Commit, FollowedBranch, PastAnswer, Revision, Site, UpstreamCheck
from traces.server.sharing.actions import shares

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


@pytest.fixture
def served(tmp_path, monkeypatch):
    with forge(tmp_path) as server:
        monkeypatch.setenv("VORTEXUI_FETCH_HOSTS", server.host)
        yield server


def follow(url, **more):
    site = sites.named("lab")
    following.follow(site, following.Settings(url=str(url), **more), by="ada")
    work()
    return fresh(site)


def look_again(site):
    following.request_check(following.of(site))
    work()
    return fresh(site)


def text(response):
    return " ".join(re.sub(r"<[^>]*>", "", response.content.decode()).split())


def messages(site):
    return [commit.message for commit in site.commits.all()]


def with_shared_database(served):
    served.texts["/db.yml"] = "tools: {sort: {gpus: 1}}\n"
    name = "templates/job_conf.yml.j2"
    return PLAYBOOK | {name: PLAYBOOK[name].replace("tpv_config_files: [", f"tpv_config_files: [{served.url}/db.yml, ")}


def test_from_a_url_to_a_review_of_each_new_commit(tmp_path, served, signed_in):
    repo = Repo(tmp_path / "site", TWO_HOSTS)
    served.token = "read-0nly"
    client = signed_in()
    form = {"site": "lab", "url": f"{served.url}/site", "past_days": 365}
    client.post("/repository/", form)
    work()
    assert "is private or does not exist" in text(client.get("/sites/lab/history/"))
    client.post("/sites/lab/repository/", form | {"token": "read-0nly"})
    work()
    assert "galaxy.yml for test.example.org" in text(client.get("/sites/lab/history/"))
    client.post("/sites/lab/repository/answers/", {"answer-1": "--playbook galaxy.yml --host main.example.org"})
    work()
    site = Site.objects.get()
    assert (messages(site), site.reviews.count()) == (["Start"], 0)
    assert (
        "read-0nly" not in str(FollowedBranch.objects.values()) + client.get("/sites/lab/repository/").content.decode()
    )

    repo.change("For the other host", "host_vars/test.example.org.yml", "1", "2")
    repo.change("Unused", VARIABLES, "sort_mem", "unused: 1\nsort_mem")
    repo.change("Break <b>it</b>", RULES, "tools:", "tools: [")
    repo.edit(RULES, "tools: [", "tools:")
    sha = repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    site = look_again(site)
    assert messages(site) == ["More memory", "Break <b>it</b>", "Start"]
    (review,) = site.reviews.all()
    assert (review.before.commit, review.after.commit, review.author, site.current) == (
        repo.first,
        sha,
        "Ada",
        review.after,
    )
    page = client.get("/sites/lab/history/")
    assert "does not load" in text(page) and f"{RULES}:" in text(page) and "<code>sort</code>: 4 → 8 GB" in page.text
    assert b"<b>it" not in page.content
    assert f"{RULES}:" not in text(signed_in("viewer").get("/sites/lab/history/"))


def test_the_past_comes_in_steps_and_tells_when_a_value_and_an_answer_changed(tmp_path, signed_in, monkeypatch):
    monkeypatch.setattr(past_commits, "PAST_SECONDS", 0)
    repo = Repo(tmp_path)
    repo.git("remote", "add", "origin", "git@github.com:lab/site.git")
    memory = repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    cores = repo.change("More cores for all", RULES, "cores: 1", "cores: 2")
    head = repo.change("Move lines", RULES, "tools:", "\n\ntools:")
    site = follow(tmp_path)
    assert messages(site) == ["Move lines", "More cores for all", "More memory", "Start"]
    assert [revision.is_checked for revision in site.loaded_revisions] == [True, False, False, False]

    client = signed_in("viewer")
    trace = traces.request_trace(site.current, job("sort", user={"email": "grace@example.org"}), by="ada")
    work()
    page = client.get(trace.get_absolute_url())
    assert re.search(rf"{RULES}:9↗ {memory[:8]}", text(page)) and re.search(rf"{RULES}:7↗ {cores[:8]}", text(page))
    link = f"https://github.com/lab/site/blob/{head}/{RULES}#L9".encode()
    assert link in page.content and link in client.get(shares.share(fresh(trace), by="ada").get_absolute_url()).content
    assert " or earlier" in text(client.get(f"{site.current.get_absolute_url()}entry/?kind=tools&key=cut", follow=True))

    client.post(f"/traces/{trace.pk}/history/")
    work()
    found = text(client.get(f"/traces/{trace.pk}/history/"))
    assert "2 of 4 commits changed" in found and "Move lines" not in found
    assert re.search(r"More cores for all.*1 core · 8 GB.*2 cores · 8 GB.*More memory.*4 GB.*8 GB", found)
    erasure.erase_user(site, "grace@example.org", by="ada")
    assert not PastAnswer.objects.exists()

    oldest = site.loaded_revisions.last()
    assert "Looking for mistakes" in text(client.get(f"/revisions/{oldest.pk}/findings/"))
    work()
    assert fresh(oldest).is_checked

    draft = drafts.edit(
        site.current, VARIABLES, (tmp_path / VARIABLES).read_text().replace("mem: 8", "mem: 16"), by="ada"
    )
    work()
    assert [change.key for change in draft.reviews_to.get().document.config] == ["sort"]
    assert drafts.patch(draft).startswith(f"--- a/{VARIABLES}")


def test_a_force_push_and_an_unreachable_remote_lose_nothing_and_are_shown(
    tmp_path, served, signed_in, django_capture_on_commit_callbacks
):
    repo = Repo(tmp_path / "site")
    repo.change("Soon gone", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    site = follow(f"{served.url}/site")
    repo.git("reset", "-q", "--hard", repo.first)
    site = look_again(site)
    assert [(commit.is_off_branch, commit.has_loaded) for commit in site.commits.all()] == [(True, True), (False, True)]
    assert site.current.commit == repo.first
    client = signed_in()
    assert "force-pushed" in text(client.get("/sites/lab/"))

    served.is_down = True
    repo.change("Meanwhile", VARIABLES, "sort_mem: 4", "sort_mem: 6")
    assert len(messages(look_again(site))) == 2
    assert "The repository cannot be read" in text(client.get("/sites/lab/"))
    served.is_down = False
    shutil.rmtree(mirrors.of(following.of(site)))  # as on another worker's machine
    site = look_again(site)
    assert site.reviews.get().before.commit == repo.first
    assert "cannot be read" not in text(client.get("/sites/lab/"))

    mirror = mirrors.of(following.of(site))
    with django_capture_on_commit_callbacks(execute=True):
        client.post("/sites/lab/settings/", {"action": "delete", "name": "lab"})
    assert not (mirror.exists() or Commit.objects.exists())
    assert not any("sort" in Blob.text(blob.pk) for blob in Blob.objects.all())


def test_fetching_keeps_to_the_allowed_hosts(tmp_path, served, signed_in):
    client = signed_in()
    with forge(tmp_path) as other:
        refusals = {
            f"{other.url}/site": "is not in VORTEXUI_FETCH_HOSTS",
            f"http://ada:pw@{served.host}/site": "holds a user or a password",
            "git@forge.invalid:lab/site.git": "Give https://forge.invalid/lab/site",
            "ext::true": "starts with https://",
        }
        for url, refusal in refusals.items():
            assert refusal in text(client.post("/repository/", {"site": "lab", "url": url, "past_days": 1}))
        assert not Site.objects.exists()

        inner = Repo(tmp_path / "inner", {"sizes.yml": "sort_mem: 5"})
        repo = Repo(
            tmp_path / "site", PLAYBOOK | {"galaxy.yml": PLAYBOOK["galaxy.yml"] + "  vars_files: [sizes/sizes.yml]\n"}
        )
        repo.git("submodule", "add", "-q", inner.path, "sizes")
        repo.change("Pin", ".gitmodules", str(inner.path), f"{other.url}/inner")
        site = follow(f"{served.url}/moved/site")
        assert "has moved" in str(following.of(site).problems[0])
        site = follow(f"{served.url}/site", past_days=0)
        assert "submodule" in str(following.of(site).problems[0])
        assert other.asked == []
    repo.change("Beside its parent", ".gitmodules", f"{other.url}/inner", "../inner")
    assert "mem: 5" in look_again(site).current.files.get(role="config").text


def test_a_remote_file_that_changes_gets_one_review_and_the_next_commit_is_not_blamed(tmp_path, served, signed_in):
    repo = Repo(tmp_path / "site", with_shared_database(served))
    site = follow(repo.path)
    deployments.deploy(site.current, by="ada")
    client = signed_in()
    assert "today’s copy" in text(client.get(site.current.get_absolute_url()))

    def a_day_later():
        upstream.request_due()
        UpstreamCheck.objects.update(due_at=timezone.now() - timedelta(seconds=1))
        upstream.request_due()
        work()
        return text(client.get("/sites/lab/"))

    assert "A remote file" not in a_day_later()
    served.texts["/db.yml"] = "tools: {sort: {gpus: 2}}\n"
    assert "A remote file has changed" in a_day_later()
    assert [field.field for field in site.reviews.get().document.config[0].fields] == ["gpus"]

    repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    latest = look_again(site).reviews.order_by("id").last()
    assert [field.field for change in latest.document.config for field in change.fields] == ["mem"]
    client.post("/sites/lab/history/check/", {"seen-upstream": ""})
    assert "A remote file" not in a_day_later()
    assert site.reviews.count() == 2
    served.is_down = True
    assert "could not be checked" in a_day_later()


def test_an_uploaded_archive_asks_for_the_host_and_its_remote_files_are_checked_too(tmp_path, served, signed_in):
    files = with_shared_database(served) | {
        name: TWO_HOSTS[name] for name in TWO_HOSTS.keys() - {"templates/job_conf.yml.j2"}
    }
    write(tmp_path / "site", files | {f"files/{number}.yml": "a: 1" for number in range(300)})
    packed = (tmp_path / shutil.make_archive(tmp_path / "site", "zip", tmp_path, "site")).read_bytes()
    client = signed_in()

    def send(**more):
        return client.post("/upload/", {"site": "lab", "files": SimpleUploadedFile("site.zip", packed)} | more)

    assert "galaxy.yml for test.example.org" in text(send())
    send(play="--playbook galaxy.yml --host test.example.org")
    work()
    revision = Revision.objects.get()
    assert "mem: 1" in revision.files.get(role="config", name="tpv.yml").text
    served.texts["/db.yml"] = "tools: ["
    UpstreamCheck.objects.create(site=revision.site, due_at=timezone.now())
    upstream.request_due()
    work()
    assert "The config does not load with it" in text(client.get("/sites/lab/"))


def test_another_host_is_another_history_and_what_was_cited_stays(tmp_path):
    from traces.documents.repository import Choice

    repo = Repo(tmp_path, TWO_HOSTS)
    repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    site = follow(tmp_path, choice=Choice(host="main.example.org"))
    deployed = deployments.deploy(site.current, by="ada").revision
    site = follow(tmp_path, choice=Choice(host="test.example.org"))
    assert messages(site) == ["Start"]
    assert set(site.revisions.all()) == {deployed, site.commits.get().revision}


def test_a_site_follows_its_playbook_through_a_rename_and_keeps_what_left_the_branch(tmp_path):
    repo = Repo(tmp_path)
    repo.change("Lost", VARIABLES, "sort_mem: 4", "sort_mem: 7")
    site = follow(repo.path)
    repo.git("reset", "-q", "--hard", repo.first)
    repo.git("mv", "galaxy.yml", "site.yml")
    repo.commit("Rename")
    repo.change("Five", VARIABLES, "sort_mem: 4", "sort_mem: 5")
    site = look_again(site)
    assert messages(site) == ["Five", "Lost", "Start"]
    assert following.of(site).choice["playbook"] == "site.yml"
    site = follow(repo.path, past_days=30)
    assert messages(site) == ["Five", "Start", "Lost"]
    assert all(commit.has_loaded for commit in site.commits.all())


def test_a_review_honours_the_test_accounts_of_its_commit(tmp_path):
    config = "destinations: {d: {runner: x}}\n"
    repo = Repo(tmp_path / "site", {"tpv.yml": config, ".vortexui.yml": "test_accounts: [node@example.org]"})
    site = follow(tmp_path / "site")
    repo.commit("Strand it", {"tpv.yml": config + "users: {node@example.org: {scheduling: {require: [gone]}}}"})
    (group,) = look_again(site).reviews.get().document.rows
    assert (group.accounts, group.are_test_accounts) == (["node@example.org"], True)


def test_a_job_that_is_undecided_on_every_commit_is_not_called_unchanged(tmp_path, signed_in):
    rule = "cores: 1, rules: [{id: quota, if: app.quota_agent, mem: 1}]"
    repo = Repo(tmp_path, PLAYBOOK | {RULES: PLAYBOOK[RULES].replace("cores: 1", rule)})
    repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    trace = traces.request_trace(follow(tmp_path).current, job("sort"), by="ada")
    work()
    client = signed_in("viewer")
    client.post(f"/traces/{trace.pk}/history/")
    work()
    page = client.get(f"/traces/{trace.pk}/history/")
    assert all(said in text(page) for said in ("not known which commits", "undecided on 2 of 2", "quota_agent"))
    assert 'name="skip" value="quota"' in page.text
