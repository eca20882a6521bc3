"""`vortexui log` finds the commits that changed a job's answer."""

import json

from tests.repositories import PLAYBOOK, RULES, VARIABLES, Repo


def test_log_finds_a_change_by_a_variable_or_a_default_and_passes_over_what_does_not_load(tmp_path, command):
    repo = Repo(tmp_path)
    by_variable = repo.change("By a variable", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    repo.change("Another tool", RULES, "mem: 2", "mem: 3")
    broken = repo.change("Break it", RULES, "tools:", "tools: [")
    repo.change("Fix it", RULES, "tools: [", "tools:")
    repo.git("checkout", "-qb", "topic")
    repo.change("On a branch", RULES, "cores: 1", "cores: 2")
    repo.git("checkout", "-q", "main")
    repo.commit("Nothing of TPV", {"README.md": "Hello"})
    repo.git("merge", "-q", "--no-ff", "topic", "-m", "Merge pull request #7 from lab/topic\n\nMore cores")
    merge = repo.git("rev-parse", "HEAD")
    result = command("log", tmp_path, "--tool", "sort", "--format", "jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["commit"], row["message"]) for row in rows] == [
        (merge, "More cores (#7)"),
        (by_variable, "By a variable"),
    ]
    assert (rows[1]["before"]["mem"], rows[1]["after"]["mem"]) == (4, 8)
    assert f"{broken} does not load" in result.err


def test_log_names_a_submodule_s_change_that_it_cannot_read(tmp_path, command):
    inner = Repo(tmp_path / "inner", {"sizes.yml": "sort_mem: 5"})
    inner.commit("More", {"sizes.yml": "sort_mem: 6"})
    play = PLAYBOOK["galaxy.yml"] + "  vars_files: [sizes/sizes.yml]\n"
    repo = Repo(tmp_path / "repo", PLAYBOOK | {"galaxy.yml": play})
    repo.git("submodule", "add", "-q", "--depth=1", f"file://{inner.path}", "sizes")
    repo.git("update-index", "--cacheinfo", f"160000,{inner.first},sizes")
    repo.git("commit", "-qm", "Pin")
    bump = repo.commit("Bump")
    result = command("log", repo.path, "--tool", "sort1")
    assert f"What {bump[:8]} did to this job's answer is not known" in result.err
    assert f"git -C sizes fetch origin {inner.first}" in result.err


def test_history_goes_on_across_a_renamed_or_rewritten_playbook(tmp_path, command):
    repo = Repo(tmp_path)
    repo.change("Five", VARIABLES, "sort_mem: 4", "sort_mem: 5")
    repo.commit("Rewrite", {"galaxy.yml": None, "a.yml": "-\n  roles:\n    - galaxyproject.galaxy\n  hosts: all\n"})
    repo.change("Six", VARIABLES, "sort_mem: 5", "sort_mem: 6")
    repo.git("mv", "a.yml", "site.yml")
    repo.commit("Rename", {"other.yml": PLAYBOOK["galaxy.yml"]})
    ran = command("log", tmp_path, "--tool", "sort", "--playbook", "site.yml", "--format", "jsonl")
    assert [json.loads(line)["message"] for line in ran.out.splitlines()] == ["Six", "Five"]
    ran = command("diff", f"{repo.first}..HEAD", "--repo", tmp_path, "--playbook", "site.yml")
    assert "4 → 6" in ran.out


def test_log_does_not_call_an_undecided_job_unchanged(tmp_path, command):
    repo = Repo(tmp_path)
    repo.change("Ask Galaxy", RULES, "cores: 1", "cores: app.quota_agent.cores")
    repo.git("checkout", "-q", "--orphan", "later")
    repo.commit("Start anew")
    repo.change("More", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    said = command("log", tmp_path, "--tool", "sort").err
    assert all(part in said for part in ("not known which commits", "undecided on 2 commits", "quota_agent"))
    assert "No commit changed" not in said
