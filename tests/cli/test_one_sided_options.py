"""What `diff` takes for one side only: a URL's file, and the test accounts."""

import json
import subprocess

import pytest

from tests.support import fresh
from traces.server.configs.actions import site_tools
from vortexui.cli import site_facts

URL = "https://example.org/db/tools.yml"
JOB_CONF = f"""\
runners: {{local: {{load: "galaxy.jobs.runners.local:LocalJobRunner"}}}}
execution:
  default: tpv
  environments:
    tpv:
      runner: dynamic
      type: python
      function: map_tool_to_destination
      rules_module: tpv.rules
      tpv_config_files: [{URL}, own.yml]
"""


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Change"]):
        subprocess.run([*git, *step], check=True)


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "job_conf.yml").write_text(JOB_CONF)
    (folder / "own.yml").write_text("destinations: {local: {runner: local, max_accepted_mem: 100}}")
    for name, mem in (("old", 8), ("new", 350)):
        (tmp_path / f"{name}.yml").write_text(f"tools: {{fold: {{mem: {mem}}}}}")
    return folder


@pytest.mark.parametrize("from_git", [False, True])
def test_a_new_shared_database_is_reviewed_on_a_site(site, command, from_git):
    sides = [site]
    if from_git:
        commit(site)
        sides = ["HEAD..HEAD", "--repo", site]
    old, new = (f"{URL}={site.parent / name}.yml" for name in ("old", "new"))
    done = command("diff", *sides, "--source-before", old, "--source-after", new, "--format=json", "--fail-on=broken")
    assert done.status == 1
    assert {(one["before"]["mem"], one["after"]["outcome"]) for one in json.loads(done.out)["jobs"]} == {
        (8, "unplaced")
    }
    misspelt = command("diff", *sides, "--source", old, "--source-after", new.replace("/db/", "/bd/"))
    assert (misspelt.status, f"It names {URL}" in misspelt.err) == (2, True)


def test_test_accounts_are_those_of_the_new_side(site, command, monkeypatch):
    for name in ("earlier", "later"):
        (site / ".vortexui.yml").write_text(f"test_accounts: [{name}]")
        commit(site)
    (site / ".vortexui.yml").write_text("test_accounts: [uncommitted]")
    made, make = [], site_facts.site_facts
    monkeypatch.setattr(site_facts, "site_facts", lambda *given: made.append(make(*given)) or made[-1])
    source = ["--source", f"{URL}={site.parent / 'old.yml'}"]
    for sides in (["HEAD~..HEAD", "--repo", site], [site, site]):
        assert command("diff", *sides, *source).status == 0
    assert [facts.test_accounts for facts in made] == [["later"], ["uncommitted"]]
    (site / ".vortexui.yml").write_text("test_accounts: {a: b}")
    assert "a list of texts" in command("diff", site, site, *source).err


def test_an_admin_sets_a_sites_test_accounts(upload, signed_in):
    site = upload().site
    client = signed_in("admin")
    client.post("/sites/lab/settings/", {"action": "accounts", "test_accounts": "a@example.org, node1"})
    assert site_tools.facts(fresh(site)).test_accounts == ["a@example.org", "node1"]
    client.put("/api/v1/sites/lab/test-accounts/", {"test_accounts": ["node2"]}, content_type="application/json")
    assert client.get("/api/v1/sites/lab/").json()["test_accounts"] == ["node2"]
