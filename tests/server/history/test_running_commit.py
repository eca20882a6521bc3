"""A recorded config is tied to its commit, in whichever order Galaxy is connected and the repository followed."""

import pytest

from tests.recording import CONFIG, call, edit, rewrite
from tests.repositories import Repo
from tests.server.history.test_following import follow, look_again
from tests.support import fresh
from traces.server.deployments.actions import deployments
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
