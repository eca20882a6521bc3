"""A repository as it is cloned, on the command line."""

import io
import json
import shutil
import sys

import pytest
import yaml

from tests.repositories import PLAYBOOK, RULES, VARIABLES, Link, Repo, write
from traces.sources.config.repository import remote
from vortexui.cli.main import main

TWO_HOSTS = PLAYBOOK | {
    "hosts": "[galaxyservers]\nmain.example.org\ntest.example.org\n[dbservers]\ndb.example.org\n",
    "host_vars/test.example.org.yml": "sort_mem: 1\n",
    "database.yml": "- hosts: dbservers\n  roles: [galaxyproject.postgresql]\n",
}
VAULT = "$ANSIBLE_VAULT;1.1;AES256\n6162636465\n"


def rules_with(params):
    return {
        RULES: "tools:\n  sort:\n    params:\n"
        + "".join(f"      {line}\n" for line in params)
        + "destinations: {local: {runner: local}}\n"
    }


@pytest.fixture
def sort(command):
    def explain(folder, *more):
        result = command("explain", folder, "--tool", "sort", "--format", "json", *more)
        assert result.status == 0, result.err
        return json.loads(result.out) | {"said": result.err}

    return explain


def test_a_large_clone_loads_and_places_are_those_that_the_admin_edits(tmp_path, command):
    write(tmp_path, PLAYBOOK | {f"files/other/{number}.yml": "a: 1" for number in range(300)})
    result = command("explain", tmp_path, "--tool", "sort")
    assert "Read from galaxy.yml for main.example.org." in result.err
    assert "mem: 4 (templates/rules/site.yml.j2:7," in result.out


def test_a_host_is_never_picked_silently(tmp_path, command, sort):
    write(tmp_path, TWO_HOSTS)
    asked = command("explain", tmp_path, "--tool", "sort", "--playbook", "galaxy.yml")
    assert (asked.status, asked.out) == (2, "")
    assert asked.err.splitlines()[1:] == [
        f"  --playbook galaxy.yml --host {name}.example.org" for name in ("main", "test")
    ]
    wrong = command("explain", tmp_path, "--tool", "sort", "--host", "db.example.org")
    assert wrong.status == 2 and "no play deploys" in wrong.err and "--host main.example.org" in wrong.err
    assert sort(tmp_path, "--host", "test.example.org")["mem"] == 1


def test_a_terminal_asks_once_and_flags_beat_the_kept_answer(tmp_path, monkeypatch, sort):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    write(tmp_path, TWO_HOSTS)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "stdin", Terminal("9\n2\n\n"))
        patched.setattr(sys, "stderr", Terminal())
        assert main(["dump", str(tmp_path)]) == 0
    assert yaml.safe_load((tmp_path / ".vortexui.yml").read_text())["host"] == "test.example.org"
    assert sort(tmp_path)["mem"] == 1
    assert sort(tmp_path, "--host", "main.example.org")["mem"] == 4


def test_vars_add_to_the_others_and_are_no_job_conf(tmp_path, sort):
    extra = write(tmp_path, {"extra.yml": "sort_mem: 9\ntpv_config_files: [other.yml]\n"}) / "extra.yml"
    assert sort(write(tmp_path / "play", PLAYBOOK), "--vars", extra)["mem"] == 9
    loose = {
        "tpv.yml.j2": PLAYBOOK[RULES].replace("cores: 1", "cores: {{ cores }}"),
        "group_vars/all.yml": "{sort_mem: 4, cores: 3}",
    }
    found = sort(write(tmp_path / "loose", loose), "--vars", extra)
    assert (found["mem"], found["cores"]) == (9, 3)


def test_without_a_playbook_the_inventory_still_puts_a_child_group_over_its_parent(tmp_path, sort):
    files = {name: text for name, text in PLAYBOOK.items() if name != "galaxy.yml"}
    files |= {"hosts": "[a_child]\nmain\n[galaxyservers:children]\na_child\n", "group_vars/a_child.yml": "sort_mem: 6"}
    found = sort(write(tmp_path, files))
    assert found["mem"] == 6 and "no playbook" in found["said"]


def test_what_hangs_on_an_encrypted_vault_is_marked_and_a_fact_of_the_host_is_asked_for(tmp_path, command, sort):
    params = [
        "key: {{ vault_key | b64encode }}",
        "url: {{ url }}",
        "{% if in_vault %}steered: a{% endif %}",
        "other: {{ tuned | default(1) }}",
    ]
    write(
        tmp_path,
        PLAYBOOK
        | rules_with(params).copy()
        | {"group_vars/all/vault.yml": VAULT, "group_vars/all/a.yml": "url: x://{{ db.pw }}@h"},
    )
    (tmp_path / RULES).write_text((tmp_path / RULES).read_text().replace("{% endif %}\n", "{% endif %}\n\n"))
    found = sort(tmp_path)
    assert found["params"] == {
        "key": "VAULT-ENCRYPTED-vault_key",
        "url": "x://VAULT-ENCRYPTED-db@h",
        "steered": "a",
        "other": 1,
    }
    assert "placeholders: 3 values" in found["said"]
    write(tmp_path, rules_with(["host: {{ ansible_fqdn }}"]))
    assert f"{RULES}:4: The variable ansible_fqdn is undefined." in command("dump", tmp_path).err


def test_the_lint_role_stages_files_and_a_job_conf_may_be_a_variable(tmp_path, command):
    variables = """
        galaxy_layout: root-dir
        galaxy_root: /srv
        sort_mem: 4
        tpv_configs: [templates/rules/site.yml.j2]
        galaxy_config: {galaxy: {job_config: "{{ galaxy_job_config }}", brand: "{{ lookup('env', 'X') }}"}}
        galaxy_job_config:
          execution:
            default: tpv
            environments:
              tpv: {runner: dynamic_tpv, tpv_config_files: ["{{ tpv_config_dir }}/site.yml"]}
          tools:
            - {id: cut, environment: nowhere}
        """
    play = "- hosts: all\n  roles: [galaxyproject.galaxy, usegalaxy_eu.tpv_auto_lint]\n"
    result = command("lint", write(tmp_path, PLAYBOOK | {VARIABLES: variables, "galaxy.yml": play}))
    assert f"{VARIABLES}:12: warning job-conf-unknown-environment" in result.out
    assert "No task" not in result.err


def test_a_file_that_no_task_deploys_is_named_as_a_guess(tmp_path, sort):
    write(tmp_path, PLAYBOOK | {"templates/tpv.yml.j2": PLAYBOOK[RULES]})
    (tmp_path / VARIABLES).write_text((tmp_path / VARIABLES).read_text().replace("/tpv.yml", "/unused.yml"))
    assert (
        "No task was found that deploys /srv/galaxy/config/tpv.yml. templates/tpv.yml.j2 is taken"
        in sort(tmp_path)["said"]
    )


def test_lines_from_a_loop_or_a_looked_up_file_have_their_own_places(tmp_path, command):
    rules = """
        tools:
        {% for name in ['cut', 'sort'] %}
          {{ name }}:
            cores: 2
            mem: |
              {{ lookup('file', 'mem.py') | indent(6) }}
        {% endfor %}
        destinations: {local: {runner: local}}
        """
    write(tmp_path, PLAYBOOK | {RULES: rules, "files/mem.py": "a = 1\nb = unknown_name\nb\n"})
    result = command("lint", tmp_path)
    assert "files/mem.py:2: " in result.out
    assert f"({RULES}:4, the tool sort)" in command("explain", tmp_path, "--tool", "sort").out


@pytest.mark.parametrize("lookup", ["../outside.txt", "OUTSIDE", "link", "absolute", ".vault_password", ".git/config"])
def test_nothing_is_read_from_outside_the_repository_or_from_hidden_files(tmp_path, command, lookup):
    outside = write(tmp_path, {"outside.txt": "s3cret"}) / "outside.txt"
    files = {"link": Link("../outside.txt"), "absolute": Link(outside), ".vault_password": "s3cret"}
    path = lookup.replace("OUTSIDE", str(outside))
    repo = Repo(tmp_path / "repo", PLAYBOOK | files | rules_with([f"a: '{{{{ lookup('file', '{path}') }}}}'"]))
    for more in ([], ["--rev", "main"]):
        result = command("dump", repo.path, *more)
        assert (result.status, result.out) == (2, "")
        assert "which is not in the repository" in result.err


def test_an_archive_of_a_repository_loads_with_its_links(tmp_path, sort):
    write(tmp_path / "site-main", PLAYBOOK | {"real.j2": PLAYBOOK[RULES], RULES: Link("../../real.j2")})
    assert sort(shutil.make_archive(tmp_path / "site", "gztar", tmp_path, "site-main"))["mem"] == 4


def test_helm_values_load_with_the_lines_of_each_file(tmp_path, command):
    chart = """
        configs:
          job_conf.yml:
            execution: {environments: {tpv: {runner: dynamic_tpv, tpv_config_files: [rules/tpv_local.yml]}}}
        jobs:
          rules:
            tpv_local.yml:
              tools:
                sort:
                  mem: 4
                  cores: 2
              destinations: {k8s: {runner: k8s}}
        """
    write(
        tmp_path,
        {
            "values.yaml": chart,
            "own.yml": "jobs:\n  rules:\n    tpv_local.yml:\n      tools:\n        sort: {mem: 8}\n",
        },
    )
    result = command("explain", tmp_path / "values.yaml", tmp_path / "own.yml", "--tool", "sort")
    assert "cores: 2 (values.yaml:10," in result.out and "own.yml:5," in result.out and "8 GB" in result.out
    assert "keep the chart in the same repository" in command("dump", tmp_path / "own.yml").err


def test_diff_takes_refs_and_the_work_tree_and_links_to_the_forge(tmp_path, command, monkeypatch):
    repo = Repo(tmp_path)
    repo.git("remote", "add", "origin", "https://bot:t0ken@github.com/lab/site.git")
    repo.git("checkout", "-qb", "topic")
    sha = repo.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    repo.edit(RULES, "mem: 2", "mem: 3")
    monkeypatch.chdir(tmp_path)
    comment = command("diff", "main..HEAD", "--format", "markdown").out
    assert f"(https://github.com/lab/site/blob/{sha}/{RULES}#L7)" in comment, comment
    assert "`cut`" not in comment and "t0ken" not in comment
    changed = json.loads(command("diff", "main", "--format", "json").out)["config"]
    assert {change["key"] for change in changed} == {"sort", "cut"}
    assert "no branch, tag or commit --output=x" in command("diff", "--", "--output=x").err


def test_a_side_that_cannot_be_rendered_is_reported_for_the_pull_request(tmp_path, command):
    repo = Repo(tmp_path / "repo")
    repo.edit(RULES, "{{ sort_mem }}", "{{ sort_mem | }}")
    result = command("diff", "main", "--repo", repo.path, "--format", "github", "--summary", tmp_path / "review.md")
    assert result.status == 2 and result.out.startswith(f"::error file={RULES},line=7,")
    assert "The new config does not load" in (tmp_path / "review.md").read_text()


def test_a_submodule_is_read_at_its_commit_and_one_that_is_missing_is_named(tmp_path, command, sort):
    inner = Repo(tmp_path / "inner", {"sizes.yml": "sort_mem: 5"})
    repo = Repo(
        tmp_path / "repo", PLAYBOOK | {"galaxy.yml": PLAYBOOK["galaxy.yml"] + "  vars_files: [sizes/sizes.yml]\n"}
    )
    repo.git("submodule", "add", "-q", inner.path, "sizes")
    repo.commit("Pin")
    (repo.path / "sizes/sizes.yml").write_text("sort_mem: 6")
    assert (sort(repo.path, "--rev", "main")["mem"], sort(repo.path)["mem"]) == (5, 6)
    repo.git("clone", "-q", repo.path, tmp_path / "fresh")
    result = command("dump", tmp_path / "fresh")
    assert result.status == 2 and "git submodule update --init" in result.err


def test_none_of_a_repository_s_own_programs_is_run(tmp_path, command):
    repo = Repo(tmp_path / "repo", PLAYBOOK | {".gitattributes": "* filter=own diff=own\n"})
    repo.change("More", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    program = write(tmp_path, {"program": f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"}) / "program"
    program.chmod(0o755)
    for name in (
        "filter.own.smudge",
        "filter.own.clean",
        "diff.own.textconv",
        "diff.external",
        "core.fsmonitor",
        "core.pager",
        "gpg.program",
    ):
        repo.git("config", name, program)
    repo.git("config", "log.showSignature", "true")
    assert "4 GB → " in command("log", repo.path, "--tool", "sort").out
    assert command("diff", "HEAD~", "--repo", repo.path).status == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("git@github.com:lab/site.git", "https://github.com/lab/site/blob/1a"),
        ("ssh://git@gitlab.example.org:2222/a/b/site.git", "https://gitlab.example.org/a/b/site/-/blob/1a"),
        ("https://codeberg.org/lab/site/", "https://codeberg.org/lab/site/src/commit/1a"),
        ("https://git.example.org/lab/site", None),
        ("/srv/github/site", None),
    ],
)
def test_a_forge_is_known_by_its_host(url, address):
    assert remote.files_address(url, "1a") == address


def test_a_tracked_vars_file_is_read_at_each_commit_and_an_untracked_inventory_is_named(tmp_path, command, monkeypatch):
    repo = Repo(tmp_path, PLAYBOOK | {".gitignore": "hosts\n", "prod/extra.yml": "sort_mem: 10\n"})
    repo.change("More", "prod/extra.yml", "10", "20")
    monkeypatch.chdir(tmp_path)
    ran = command("diff", "HEAD~1", "--vars", "prod/extra.yml", "--fail-on", "changed")
    assert ran.status == 1
    assert "10 → 20" in ran.out
    assert "hosts is not in this commit" in ran.err


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("copy: {content: '{}', dest: /srv/galaxy/config/tpv.yml, force: false}", None),
        ("{copy: {content: '{}', dest: /srv/galaxy/config/tpv.yml}, delegate_to: other}", None),
        ("lineinfile: path=/srv/galaxy/config/tpv.yml line=it's", "edits /srv/galaxy/config/tpv.yml on the server"),
        ("group_by: key=big", "in the group big"),
        ("include_tasks: '{{ ansible_os_family }}.yml'", "its tasks are left out"),
    ],
)
def test_a_later_task_that_may_change_the_file_is_heeded_or_named(tmp_path, command, task, said):
    write(tmp_path, PLAYBOOK | {"galaxy.yml": PLAYBOOK["galaxy.yml"] + f"  tasks:\n    - {task}\n"})
    ran = command("explain", tmp_path, "--tool", "sort")
    assert "4 GB" in ran.out
    assert said in ran.err if said else ran.err.count("\n") == 1


@pytest.mark.parametrize("name", ["sort_mem", "unrelated"])
@pytest.mark.parametrize(
    "task", ["include_vars: '{{ ansible_os_family }}.yml'", "{include_vars: Debian.yml, when: fact}"]
)
def test_variables_that_may_be_included_are_named_only_if_they_matter(tmp_path, command, task, name):
    playbook = PLAYBOOK["galaxy.yml"] + f"  pre_tasks:\n    - {task}\n"
    write(tmp_path, PLAYBOOK | {"galaxy.yml": playbook, "vars/Debian.yml": f"{name}: 9\n"})
    ran = command("explain", tmp_path, "--tool", "sort")
    assert ("not found" in ran.err or "taken to hold" in ran.err) == (name == "sort_mem")


def test_an_unknown_host_is_refused_and_another_environment_is_offered(tmp_path, command):
    files = {name: text for name, text in PLAYBOOK.items() if name != "hosts"}
    files["ansible.cfg"] = "[defaults]\ninventory = envs/staging\n"
    files |= {f"envs/{name}/hosts": f"[galaxyservers]\n{name}1\n" for name in ("staging", "prod")}
    write(tmp_path, files | {"common/ansible.cfg": "", "common/tpv.yml": PLAYBOOK["galaxy.yml"]})
    ran = command("explain", tmp_path, "--tool", "sort", "--host", "prod")
    assert ran.status == 2
    assert "--host prod1" in ran.err


def test_the_pull_request_that_fixes_a_config_passes(tmp_path, command):
    repo = Repo(tmp_path)
    repo.change("Break", RULES, "cut:", "cut:\n    inherits: nothing")
    repo.change("Fix", RULES, "inherits: nothing", "inherits: base")
    ran = command("diff", "HEAD~1..HEAD", "--repo", tmp_path, "--format", "markdown", "--fail-on", "broken")
    assert (ran.status, "The new config loads" in ran.out) == (0, True)
    assert command("diff", "HEAD~1..HEAD", "--repo", tmp_path, "--fail-on", "changed").status == 2


def test_a_secret_in_the_error_of_a_template_stays_out_of_the_comment(tmp_path, command):
    repo = Repo(tmp_path)
    repo.edit(VARIABLES, "sort_mem: 4", "sort_mem: 4\ndb_password: hunter2hunter2")
    repo.change("Break", RULES, "{{ sort_mem }}", "{{ lookup('file', db_password) }}")
    ran = command("diff", "HEAD~1..HEAD", "--repo", tmp_path, "--format", "markdown")
    assert (ran.status, "hunter2" in ran.err, "hunter2" in ran.out) == (2, True, False)
