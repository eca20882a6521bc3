"""A recorded config is tied to its commit, in whichever order Galaxy is connected and the repository followed."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.recording import CONFIG, call, edit, rewrite
from tests.repositories import PLAYBOOK, RULES, VARIABLES, Repo
from tests.server.history.test_following import follow, look_again
from tests.support import fresh
from traces.server.deployments.actions import deployments
from traces.server.models import ProblemSearch
from traces.server.recorder.actions import recorded_deployments

START = 1_780_000_000
HOUR = 3600
VERSIONS = [CONFIG, edit("cores: 4", "cores: 8"), CONFIG, edit("cores: 4", "cores: 2")]  # the third is a revert
JOB_CONF = "execution: {default: tpv_dispatcher, environments: {tpv_dispatcher: {runner: dynamic_tpv, tpv_config_files: [tpv.yml]}}}"  # fmt: skip


@pytest.fixture
def history(tmp_path, monkeypatch, galaxy):
    """Gives a repository with a commit each hour, their ids, and the records of a Galaxy that ran all but the last."""
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{START} +0000")
    repo = Repo(tmp_path / "site", {"tpv.yml": CONFIG, "job_conf.yml": JOB_CONF})
    commits = [repo.first]
    for hours, text in enumerate(VERSIONS[1:], 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{START + hours * HOUR} +0000")
        commits.append(repo.commit(f"Change {hours}", {"tpv.yml": text}))
    steps = []
    for hours, text in enumerate(VERSIONS[:3]):
        time = {"at": START + hours * HOUR + 600}
        steps += [rewrite(text) | time, {"reload": True}, call(hours + 1, more=time)]
    return repo.path, commits, galaxy(*steps)


@pytest.mark.parametrize("is_followed_first", [True, False])
def test_each_job_and_deployment_has_the_newest_equal_commit_before_it(history, take_in, read, is_followed_first):
    path, commits, recording = history
    if is_followed_first:
        follow(path, past_days=3650)
    site = take_in(recording)
    site = look_again(site) if is_followed_first else follow(path, past_days=3650)

    def check():
        assert [deployment.revision.commit for deployment in fresh(site).deployments.reverse()] == commits[:3]
        for job in site.jobs.all():
            assert f"commit {commits[int(job.galaxy_id) - 1][:8]}" in read(job.get_absolute_url())
        assert "1 commit is not yet deployed" in read("/sites/lab/")
        assert [commit.revision.commit for commit in site.commits.all()] == commits[::-1]
        assert site.revisions.filter(followed=True).count() == 4

    check()
    follow(path, past_days=3000)  # which reads the history anew
    check()
    deployments.deploy(site.revisions.get(followed=True, commit=commits[0]), by="ada")
    assert recorded_deployments.drift(fresh(site)) is None


def test_a_config_that_no_commit_has_is_a_problem_until_it_is_committed(tmp_path, galaxy, take_in, read):
    repo = Repo(tmp_path / "site", {"tpv.yml": CONFIG, "job_conf.yml": JOB_CONF})
    follow(repo.path)
    site = take_in(galaxy(call(1), rewrite(VERSIONS[1]), {"reload": True}, call(2)))
    assert recorded_deployments.drift(site) is None  # its commit may not have been fetched yet
    assert "no commit" not in read("/sites/lab/")
    ProblemSearch.objects.update(asked_at=timezone.now() - timedelta(minutes=1))
    repo.commit("Something else", {"tpv.yml": VERSIONS[3]})
    site = look_again(site)
    assert recorded_deployments.drift(fresh(site)).expected.commit == repo.first
    assert "drift Production runs a config that matches no commit" in read("/sites/lab/")
    repo.commit("Keep the edit", {"tpv.yml": VERSIONS[1]})
    assert recorded_deployments.drift(fresh(look_again(site))) is None


def test_a_record_confirms_the_version_of_tpv_that_a_commit_assumed(tmp_path, galaxy, take_in):
    site = follow(Repo(tmp_path / "site", {"tpv.yml": CONFIG, "job_conf.yml": JOB_CONF}).path)
    assert fresh(site).current.decider.source == "assumed"
    assert take_in(galaxy(call(1))).current.decider.source == "recorded"


@pytest.mark.parametrize("is_followed_first", [True, False])
def test_a_commit_with_a_value_from_the_vault_is_known_to_be_deployed(
    tmp_path, galaxy, take_in, read, is_followed_first
):
    template = edit("queue: short", "queue: 'key={{ key }} [x]'")
    variables = PLAYBOOK[VARIABLES] + "key: !vault $ANSIBLE_VAULT;1.1;AES256 00\n"
    repo = Repo(tmp_path / "site", PLAYBOOK | {RULES: template, VARIABLES: variables})
    repo.change("More cores", RULES, "cores: 4", "cores: 8")
    if is_followed_first:
        follow(repo.path)
    site = take_in(galaxy(call(1), config=template.replace("{{ key }}", "s3cret")))
    site = look_again(site) if is_followed_first else follow(repo.path)
    assert "1 commit is not yet deployed" in read("/sites/lab/")
    assert recorded_deployments.drift(fresh(site)) is None
    assert site.records.get().exact
