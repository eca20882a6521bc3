"""The Action's own steps, run as GitHub would run them, with a stand-in for `gh`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.repositories import RULES, VARIABLES, Repo, write
from traces.documents.base import Location
from traces.review import annotations

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/pull-requests.md").read_text(), re.DOTALL)
GH = f"""#!{sys.executable}
import argparse, json, os, pathlib, subprocess, sys
parser = argparse.ArgumentParser()
for name in ("command", "path", "--jq", "--method", "--field"):
    parser.add_argument(name)
for name in ("--paginate", "--silent"):
    parser.add_argument(name, action="store_true")
given = parser.parse_args()
store = pathlib.Path(os.environ["COMMENTS"])
comments = json.loads(store.read_text())
if given.path == "user" or (given.method and os.environ["GH_TOKEN"] == "of-a-fork"):
    print('{{"message": "Resource not accessible by integration"}}')
    sys.exit(1)
if os.environ["GH_TOKEN"] == "in-an-outage":
    sys.exit("gh: Bad Gateway (HTTP 502)")
if not given.method:
    assert given.path == "repos/lab/site/issues/7/comments"
    sys.exit(subprocess.run(["jq", "-r", given.jq], input=json.dumps(comments), text=True).returncode)
body = pathlib.Path(given.field.removeprefix("body=@")).read_text()
if given.method == "POST":
    comments.append({{"id": len(comments), "user": {{"type": "Bot"}}, "body": body}})
else:
    comments[int(given.path.removeprefix("repos/lab/site/issues/comments/"))]["body"] = body
store.write_text(json.dumps(comments))
"""


pytestmark = pytest.mark.slow  # each step is a process of its own


@pytest.fixture
def pull_request(tmp_path):
    """Its `run` checks out GitHub's trial merge without history, and goes through the steps."""
    origin = Repo(tmp_path / "origin")
    origin.git("checkout", "-qb", "topic")
    runner = write(tmp_path / "runner", {"bin/gh": GH, "comments": "[]"})
    (runner / "bin/gh").chmod(0o755)
    (runner / "vortexui").symlink_to(Path(sys.executable).parent.parent)  # as if installed by an earlier use

    def run(token="of-the-repository", **inputs):
        origin.git("checkout", "-qB", "merge", "main")
        origin.git("merge", "-q", "--no-ff", "-m", "Trial", "topic")
        workspace = tmp_path / "workspace"
        shutil.rmtree(workspace, ignore_errors=True)
        shallow_clone(origin, workspace)
        origin.git("checkout", "-q", "topic")
        known = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()}
        known |= {f"inputs.{name.replace('_', '-')}": value for name, value in (inputs | {"token": token}).items()}
        known |= {"steps.python.outputs.python-path": sys.executable, "github.event.pull_request.number": "7"}
        known |= {"github.event.pull_request.base.sha": origin.first}
        known |= {"github.event.pull_request.head.sha": origin.git("rev-parse", "topic")}
        write(runner, {"summary": "", "output": ""})
        env = os.environ | {"PATH": f"{runner}/bin:{os.environ['PATH']}", "RUNNER_TEMP": str(runner)}
        env |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_REPOSITORY": "lab/site", "COMMENTS": f"{runner}/comments"}
        env |= {"GITHUB_STEP_SUMMARY": f"{runner}/summary", "GITHUB_OUTPUT": f"{runner}/output"}
        log = ""
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            own = {name: filled(template, known) for name, template in step["env"].items()}
            ran = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=workspace,
                env=env | own,
                capture_output=True,
                text=True,
            )
            log += ran.stdout + ran.stderr
            if ran.returncode:
                break
            outputs = (line.split("=", 1) for line in (runner / "output").read_text().splitlines())
            known |= {f"steps.review.outputs.{name}": value for name, value in outputs}
        comments = [comment["body"] for comment in json.loads((runner / "comments").read_text())]
        return SimpleNamespace(
            status=ran.returncode, log=log, summary=(runner / "summary").read_text(), comments=comments
        )

    return SimpleNamespace(origin=origin, run=run, store=runner / "comments")


@pytest.mark.skipif(not shutil.which("jq"), reason="Install jq.")
def test_it_keeps_one_comment_and_reports_what_breaks_or_does_not_load(pull_request):
    origin = pull_request.origin
    origin.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    origin.git("checkout", "-q", "main")
    origin.change("Somebody else's", RULES, "mem: 2", "mem: 3")
    first = pull_request.run(arguments="--var 'unused=two words'")
    assert first.status == 0, first.log
    assert "`sort`" in first.summary and "`cut`" not in first.summary
    assert [comment.partition("\n")[2] for comment in first.comments] == [first.summary]

    copy = {"id": 0, "user": {"type": "User"}, "body": first.comments[0]}
    pull_request.store.write_text(json.dumps([copy, copy | {"id": 1, "user": {"type": "Bot"}}]))
    origin.change("Shrink", RULES, "{runner: local}", "{runner: local, max_accepted_mem: 5}")
    broken = pull_request.run()
    assert broken.status == 1 and f"::error file={RULES},line=" in broken.log
    assert broken.comments[0] == first.comments[0] and broken.comments[1].endswith(broken.summary)

    origin.change("Slip", RULES, "max_accepted_mem: 5}", "max_accepted_mem: 5")
    unloadable = pull_request.run(fail_on="")
    assert (unloadable.status, len(unloadable.comments)) == (2, 2)
    assert "The new config does not load" in unloadable.comments[1] and RULES in unloadable.comments[1]


@pytest.mark.skipif(not shutil.which("jq"), reason="Install jq.")
def test_from_a_fork_it_passes_with_a_summary_and_bad_arguments_leave_no_empty_report(pull_request):
    pull_request.origin.change("More memory", VARIABLES, "sort_mem: 4", "sort_mem: 8")
    result = pull_request.run(token="of-a-fork")
    assert (result.status, result.comments) == (0, [])
    assert "`sort`" in result.summary and "::notice title=No comment::This token may not" in result.log
    result = pull_request.run(token="in-an-outage", arguments="--no-such-flag")
    assert "The comment failed: gh: Bad Gateway (HTTP 502)" in result.log and "fork" not in result.log
    result = pull_request.run(arguments="--no-such-flag")
    assert result.status == 2 and "could not be reviewed" in result.comments[0]


@pytest.mark.skipif(
    not (shutil.which("actionlint") and shutil.which("shellcheck")), reason="Install actionlint and shellcheck."
)
def test_actionlint_accepts_the_action_s_steps_and_the_documented_workflow(tmp_path):
    # actionlint reads the steps only of workflows, so the action's are put into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    files = {
        "steps.yml": yaml.safe_dump(steps).replace("'on':", "on:"),
        "tpv.yml": EXAMPLES[0].replace("OWNER/vortexui@main", "./"),
    }
    Repo(
        tmp_path,
        {f".github/workflows/{name}": text for name, text in files.items()}
        | {"action.yml": (ROOT / "action.yml").read_text()},
    )
    for command in (["actionlint"], ["shellcheck", *ROOT.glob("action/*.sh")]):
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


def shallow_clone(origin, folder):
    origin.git(
        "clone", "-q", "--depth=1", "--recurse-submodules", "--shallow-submodules", f"file://{origin.path}", folder
    )


def add_submodule(origin, tmp_path):
    inner = Repo(tmp_path / "inner", {"sizes.yml": "sort_mem: 5"})
    origin.git("submodule", "add", "-q", f"file://{inner.path}", "sizes")
    origin.change("Pin", "galaxy.yml", "  roles:", "  vars_files: [sizes/sizes.yml]\n  roles:")
    return inner


def bump_submodule(origin, inner):
    inner.change("More memory", "sizes.yml", "5", "50")
    origin.git("-C", "sizes", "pull", "-q", "origin", "main")
    origin.commit("Bump")


def test_a_bumped_submodule_is_compared_with_its_old_commit_or_refused(pull_request, tmp_path, command):
    origin = pull_request.origin
    inner = add_submodule(origin, tmp_path)
    base = origin.git("rev-parse", "HEAD")
    origin.git("branch", "-f", "main")
    bump_submodule(origin, inner)
    result = pull_request.run(fail_on="changed", comment="false")
    assert (result.status, "`sort`" in result.summary) == (1, True), result.log

    shallow_clone(origin, tmp_path / "clone")
    origin.git("-C", tmp_path / "clone", "fetch", "-q", "--no-recurse-submodules", "--depth=1", "origin", base)
    for sides in (base, f"{base}..HEAD"):
        refused = command("diff", sides, "--repo", tmp_path / "clone", "--fail-on", "changed")
        assert (refused.status, f"git -C sizes fetch origin {inner.first}" in refused.err) == (2, True)


@pytest.mark.parametrize("is_merged_result", [False, True])
def test_the_documented_gitlab_lines_review_only_the_merge_request(tmp_path, is_merged_result):
    origin = Repo(tmp_path / "origin")
    inner = add_submodule(origin, tmp_path)
    shas = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": origin.git("rev-parse", "HEAD"), "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}
    if is_merged_result:
        shas["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = origin.change("Somebody else's", RULES, "mem: 2", "mem: 3")
    bump_submodule(origin, inner)
    shallow_clone(origin, tmp_path / "clone")
    _, *script = yaml.safe_load(EXAMPLES[1])["tpv-review"]["script"]
    env = (
        os.environ
        | shas
        | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "GIT_ALLOW_PROTOCOL": "file"}
    )
    subprocess.run(["bash", "-ec", "\n".join(script)], cwd=tmp_path / "clone", env=env, check=True, capture_output=True)
    review = (tmp_path / "clone/review.md").read_text()
    assert ("`sort`" in review, "`cut`" in review) == (True, False)


def filled(text, known):
    return re.sub(r"\$\{\{ (\S+) }}", lambda found: known[found[1]], text)


@pytest.mark.parametrize("number", [10, 11])
def test_it_says_when_github_will_drop_annotations(number):
    marks = [annotations.Annotation("error", Location(), "title", "message")] * number
    first = annotations.commands(marks, marks, {}).splitlines()[0]
    assert ("There are 11 errors. GitHub marks only 10" in first) == (number > 10)
