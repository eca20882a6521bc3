"""A pull request whose old side does not load."""

import pytest

from tests.repositories import Repo

SOUND = """\
global: {default_inherits: base}
tools:
  base: {abstract: true, cores: 2, mem: 8}
  fold: {cores: 4, env: {DB_PASSWORD: hunter2hunter2}}
destinations:
  cluster: {runner: local, max_accepted_mem: 64}
"""


@pytest.fixture
def review(tmp_path, command):
    repo = Repo(tmp_path / "repo", {"tpv.yml": SOUND + "  cluster: {runner: local}\n"})

    def run(text, *options):
        repo.commit("Fix", {"tpv.yml": text})
        return command("diff", f"{repo.first}..HEAD", "--repo", repo.path, "--fail-on", "broken", *options)

    return run


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("", "", 0, "2 scheduled"),
        ("cores: 4", "rules: [{if: tool.version.startswith('2'), mem: 4}]", 0, "2 scheduled"),
        ("mem: 8", "mem: '{cores * 3}'", 1, "tpv.yml:3"),
        ("cores: 4", "mem: 100", 1, "unplaced"),
        ("cores: 4", "scheduling: {require: [gpu]}", 1, "unplaced"),
        ("mem: 8", "mem: app.job_manager.free_memory", 2, "2 undecided"),
    ],
)
def test_the_new_side_is_linted_and_its_jobs_are_mapped(review, old, new, status, said):
    result = review(SOUND.replace(old, new))
    assert (result.status, said in result.out) == (status, True), result.out
    assert "Duplicate key" in result.out


def test_recorded_jobs_are_mapped_and_the_comment_names_nobody(review, tmp_path):
    (tmp_path / "jobs.csv").write_text("tool_id,email,params\nfold,grace@lab.org,\n")
    rule = "rules: [{if: user.email.startswith('gr') and 1 / 0, mem: 1}]"
    options = ("--jobs", tmp_path / "jobs.csv", "--format", "github", "--summary", tmp_path / "review.md")
    result = review(SOUND.replace("cores: 4", rule), *options)
    summary = (tmp_path / "review.md").read_text()
    assert (result.status, "ZeroDivisionError" in summary) == (1, True)
    assert not any(private in summary + result.out for private in ("grace", "hunter2"))


@pytest.mark.parametrize("fault", ["{% if %}", "# {{ nowhere }}"])
def test_the_new_side_is_checked_if_the_old_template_does_not_render(tmp_path, command, fault):
    repo = Repo(tmp_path / "repo", {"tpv.yml.j2": f"{SOUND}{fault}\n"})
    for text, status, said in (
        (SOUND, 0, "2 scheduled"),
        (SOUND.replace("mem: 8", "mem: cors * 3"), 1, "cors"),
        (f"{SOUND}users: [\n", 2, "The new config does not load"),
    ):
        repo.commit("Fix", {"tpv.yml.j2": text})
        options = ("--repo", repo.path, "--fail-on", "broken", "--format", "markdown")
        result = command("diff", f"{repo.first}..HEAD", *options)
        assert (result.status, said in result.out, "hunter2" in result.out) == (status, True, False), result
        assert status == 2 or "tpv.yml.j2:7" in result.out
