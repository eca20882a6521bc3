"""Repositories that Ansible or Helm would take, and messages that lead on where one cannot be read."""

import json

import pytest

from tests.repositories import PLAYBOOK, RULES, VARIABLES, Repo, write
from tests.support import job
from traces.config.loading import choosing
from traces.documents.repository import Choice
from traces.sources.config.repository.git import Git, GitFailed
from traces.workflows.history import Branch
from traces.workflows.repositories import Repository

WITH_SIZES = PLAYBOOK | {"galaxy.yml": PLAYBOOK["galaxy.yml"] + "  vars_files: [sizes/sizes.yml]\n"}
CHART = """
configs:
  job_conf.yml:
    execution:
      default: tpv
      environments:
        tpv: {runner: dynamic_tpv, tpv_config_files: [rules/tpv_rules_local.yml]}
jobs:
  rules:
    tpv_rules_local.yml:
      tools: {sort: {mem: 4}}
      destinations: {k8s: {runner: k8s}}
"""
OVERLAY = """
configs:
  job_conf.yml:
    execution: {environments: {spare: {runner: local}}}
jobs:
  rules:
    tpv_rules_local.yml:
      tools: {sort: {mem: 9}}
"""


@pytest.fixture
def explain(command):
    return lambda *arguments: command("explain", *arguments, "--tool", "sort", "--format", "json")


def mem(result):
    assert result.status == 0, result.err
    return json.loads(result.out)["mem"]


def test_a_list_of_mappings_is_taken_in_vars_files_and_refused_in_group_vars(tmp_path, explain):
    listed = "- sort_mem: 5\n- sort_mem: 12\n- other: 1\n"
    assert mem(explain(write(tmp_path, WITH_SIZES | {"sizes/sizes.yml": listed}))) == 12
    refused = explain(write(tmp_path, {"group_vars/all.yml": listed}), "--playbook", "galaxy.yml")
    assert (refused.status, "group_vars/all.yml:1" in refused.err) == (2, True)


def test_a_variable_file_stands_in_for_a_missing_submodule(tmp_path, explain):
    inner = Repo(tmp_path / "inner", {"sizes.yml": "- sort_mem: 5"})
    repo = Repo(tmp_path / "repo", WITH_SIZES)
    repo.git("submodule", "add", "-q", inner.path, "sizes")
    repo.commit("Pin")
    repo.git("clone", "-q", repo.path, tmp_path / "fresh")
    assert "--vars" in explain(tmp_path / "fresh").err
    assert mem(explain(tmp_path / "fresh", "--vars", inner.path / "sizes.yml")) == 5


def test_values_that_add_to_the_chart_s_job_conf_lead_to_giving_the_chart_s(tmp_path, explain):
    write(tmp_path, {"site/values.yml": OVERLAY, "chart/values.yaml": CHART})
    alone = explain(tmp_path / "site/values.yml")
    assert (alone.status, "values.yaml, and this file with `--vars`" in alone.err) == (2, True)
    assert mem(explain(tmp_path / "chart/values.yaml", "--vars", tmp_path / "site/values.yml")) == 9


def test_a_search_that_reaches_its_limit_says_to_name_the_playbook(tmp_path, explain, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_SEARCHED", 20)
    write(tmp_path, PLAYBOOK | {f"data/{number}.yml": "a: 1" for number in range(25)})
    stopped = explain(tmp_path)
    assert (stopped.status, "Name the playbook with --playbook" in stopped.err) == (2, True)
    assert mem(explain(tmp_path, "--playbook", "galaxy.yml")) == 4


def test_galaxy_s_own_tools_are_known_to_be_converters_or_not(load):
    engine = load("tools: {'.*': {mem: 1 + tool.is_datatype_converter}}\ndestinations: {k8s: {runner: k8s}}")
    tools = ("cat1", "csv_to_tabular", "CONVERTER_gz_to_uncompressed")
    assert [decision.mem for decision in engine.decide([job(tool) for tool in tools])] == [1, 2, 2]


def test_git_trusts_any_owner_by_a_settings_file_and_says_why_it_cannot_read_a_repository(tmp_path):
    git = Git(Repo(tmp_path).path)
    assert git.run("config", "--show-scope", "--get-all", "safe.directory") == b"global\t*\n"
    (tmp_path / ".git/config").write_text("[broken")
    with pytest.raises(GitFailed, match="bad config line"):
        git.commit("main")


def test_commits_that_are_read_in_a_row_give_what_each_gives_alone(tmp_path):
    tasks = """
        - hosts: galaxyservers
          pre_tasks:
            - set_fact: {sizes: [1], extra: "{{ lookup('file', 'extra.txt') }}"}
            - {include_vars: doubtful.yml, when: ansible_os_family == "Debian"}
          roles: [galaxyproject.galaxy]
        """
    files = {"galaxy.yml": tasks, "files/extra.txt": "5", "vars/doubtful.yml": "doubtful: 6", "templates/part.j2": "7"}
    repo = Repo(tmp_path, PLAYBOOK | files)
    edits = [
        (RULES, "mem: 2", "mem: 3"),
        (VARIABLES, "sort_mem: 4", "sort_mem: 8"),
        (RULES, "mem: 3", "mem: {% do sizes.append(2) %}{{ sizes | sum }}"),
        (RULES, "cores: 1", "cores: {{ extra }}"),
        ("files/extra.txt", "5", "4"),
        (RULES, "{{ sort_mem }}", "{{ doubtful }}"),
        (RULES, "{{ doubtful }}", "{{ lookup('template', 'part.j2') }}"),
        ("templates/part.j2", "7", "9"),
    ]
    commits = [repo.first, *(repo.change("Edit", *edit) for edit in edits)]

    def read(shas):
        with Repository(choice=Choice(playbook="galaxy.yml", host="main.example.org", inventory="hosts")) as repository:
            found = map(Branch(Git(repo.path), repository).read, shas)
            return [(imported.all_files, imported.checkout.assumptions) for imported in found]

    alone = [read([sha])[0] for sha in commits]
    assert len({files[0].text for files, _ in alone}) == len(commits) - 1  # the third edit gives the same memory
    assert [bool(assumptions) for _, assumptions in alone].count(True) == 1
    assert read(commits) == alone
    assert read(commits[::-1]) == alone[::-1]
