"""Other versions of TPV. The first run downloads their wheels with pip."""

import io
import json
import zipfile

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.engine.test_speedups import generated
from tests.repositories import PLAYBOOK, VARIABLES, Repo, write
from tests.server.history.test_following import follow, look_again, text
from tests.support import CONFIG, EXAMPLE, fresh, job, unwatched_tpv, work
from traces.documents.base import InputError
from traces.documents.files import ConfigFile
from traces.documents.tpv import Tpv
from traces.engine import wheels
from traces.engine.client import Engine
from traces.server.configs.actions import drafts, tpv_versions
from traces.server.explain.actions import traces
from traces.server.models import Revision, StoredReview
from traces.server.sharing.actions import shares

pytestmark = pytest.mark.slow

SCORED = """
tools:
  t: {scheduling: {accept: [fast]}}
destinations:
  plain: {runner: local}
  fast: {runner: local, scheduling: {accept: [fast]}}
"""
SMALL = "tools: {t: {cores: 1}}\ndestinations: {local: {runner: local, max_accepted_mem: 64}}\n"


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("VORTEXUI_TPV_WHEELS", str(tmp_path / "wheels"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    yield tmp_path
    wheels._failures.clear()


@pytest.fixture(scope="module")
def release():
    return wheels.obtain(Tpv.named("3.2.1"))


def rebuilt(data, version, addition=""):
    made = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(made, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith("/METADATA"):
                content = content.replace(b"Version: 3.2.1", f"Version: {version}".encode())
            if name == "tpv/rules/gateway.py":
                content += addition.encode()
            new.writestr(name.replace("3.2.1", version), content)
    return made.getvalue()


def example():
    names = yaml.safe_load((EXAMPLE / "job_conf.yml").read_text())["execution"]["environments"]
    paths = next(environment["tpv_config_files"] for environment in names.values() if "tpv_config_files" in environment)
    texts = [(EXAMPLE / path.rpartition("/")[2]).read_text() for path in paths]
    keys = [key for source in texts for key in yaml.safe_load(source).get("tools") or {}]
    users = [None, {"email": "ada@example.org", "roles": ["training-course"]}]
    tools = [key.replace(".*", "1.0").replace("\\", "") for key in keys]
    return texts, [job(tool, size, user=user) for tool in tools for size in (0.1, 30) for user in users]


@pytest.mark.parametrize("version", ["3.1.0", "3.1.3", "3.2.1"])
@pytest.mark.parametrize("seed", ["example", 1, 2])
def test_each_series_answers_as_that_version_does_when_run_plainly(tmp_path, version, seed):
    texts, jobs = example() if seed == "example" else generated(seed)
    tpv = Tpv.named(version)
    files = [ConfigFile(name=f"{number}.yml", text=source) for number, source in enumerate(texts)]
    with Engine(files, tpv=tpv) as engine:
        decisions = list(engine.decide(jobs))
        for sample, decision in zip(jobs[:10], decisions, strict=False):
            trace = engine.trace(sample)
            assert trace.model_dump(include=set(dict(decision))) == decision.model_dump()
            assert trace.tpv_version == version
        assert engine.dump().data["tools"]

    write(tmp_path, {file.name: file.text for file in files})
    (tmp_path / "tpv.whl").write_bytes(wheels.obtain(tpv))
    with unwatched_tpv(TPV_WHEEL=str(tmp_path / "tpv.whl")) as ask:
        theirs = ask([tmp_path / file.name for file in files], jobs)
    ours = [[d.destination, d.runner, d.params, d.env] if d.outcome == "scheduled" else None for d in decisions]
    assert ours == theirs
    assert any(ours)


@pytest.mark.parametrize("version", ["3.1.3", "3.2.1"])
def test_a_config_with_a_block_of_text_is_dumped(version):
    text = "destinations:\n  d:\n    runner: slurm\n    params:\n      script: >-\n        one\n        two\n"
    with Engine([ConfigFile(name="tpv.yml", text=text)], tpv=Tpv.named(version)) as engine:
        assert "one two" in engine.dump().text


@pytest.mark.parametrize("before", ["3.1.3", "2.5.0"])
def test_an_upgrade_is_reviewed_with_its_cause(tmp_path, command, before):
    write(tmp_path, {"tpv.yml": SCORED})
    ran = command("diff", tmp_path / "tpv.yml", "--tpv-before", before, "--tpv-after", "3.3.0", "--format", "markdown")
    assert f"TPV {before} → TPV 3.3.0" in ran.out
    assert "`accept` counts" in ran.out.partition("fast")[2]


def test_the_repository_s_pin_decides_unless_a_flag_beats_it(tmp_path, command):
    write(tmp_path, PLAYBOOK | {VARIABLES: PLAYBOOK[VARIABLES] + "tpv_version: 3.0.1\n"})
    pinned = command("explain", tmp_path, "--tool", "sort")
    assert f"TPV 3.0.1, as the repository pins it in {VARIABLES}:7" in pinned.err
    assert "gave only its decision" in pinned.out
    assert "TPV 3.3.0" in command("explain", tmp_path, "--tool", "sort", "--tpv", "3.3.0").out


def test_offline_the_bundled_version_works_and_another_says_what_to_do(offline, command):
    write(offline, {"tpv.yml": SMALL})
    assert command("explain", offline / "tpv.yml", "--tool", "t", "--tpv", "3.3.0").status == 0
    ran = command("explain", offline / "tpv.yml", "--tool", "t", "--tpv", "3.2.1")
    assert ran.status == 2
    assert "offline" in ran.err
    assert "Give its wheel" in ran.err


def test_a_download_that_is_not_the_known_release_is_refused(release, offline):
    (offline / "total_perspective_vortex-3.2.1-py3-none-any.whl").write_bytes(rebuilt(release, "3.2.1", "# more"))
    with pytest.raises(InputError, match="its hash differs"):
        wheels.obtain(Tpv.named("3.2.1"))


def test_a_wheel_of_a_later_version_decides_and_runs_only_in_the_sandbox(release, offline, command):
    escape = f"\ntry:\n    open({str(offline / 'escaped')!r}, 'w')\nexcept OSError:\n    pass\n"
    (offline / "main.whl").write_bytes(rebuilt(release, "4.0.0.dev1", escape))
    write(offline, {"tpv.yml": SMALL})
    ran = command("explain", offline / "tpv.yml", "--tool", "t", "--tpv", offline / "main.whl", "--format", "json")
    trace = json.loads(ran.out)
    assert (trace["destination"], trace["cores"], trace["tpv_version"]) == ("local", 1, "4.0.0.dev1")
    assert not (offline / "escaped").exists()


def test_what_if_tpv_is_upgraded_from_the_page_to_a_link(upload, signed_in):
    client = signed_in()
    assumed = upload(SCORED)
    assert "TPV 3.3.0 is assumed" in text(client.get(assumed.get_absolute_url()))
    client.post("/sites/lab/settings/", {"action": "tpv", "tpv": "3.1.3"})
    revision = upload(SCORED)
    assert (fresh(assumed).tpv_version, revision.tpv_version) == ("3.3.0", "3.1.3")
    trace = traces.request_trace(revision, job("t"), by="ada")
    work()
    page = text(client.get(trace.get_absolute_url()))
    assert "TPV 3.1.3" in page
    assert "Require counts 2" in page

    client.post(f"/revisions/{revision.pk}/tpv/", {"tpv": "3.3.0"})
    work()
    review = StoredReview.objects.get()
    for address in (review.get_absolute_url(), shares.share(review, by="ada").get_absolute_url()):
        page = text(client.get(address))
        assert "TPV 3.1.3 → TPV 3.3.0" in page
        assert "accept counts in the ranking" in page
    further = drafts.edit(review.after, "tpv.yml", SCORED + "# more\n", by="ada")
    work()
    assert fresh(further).tpv_version == "3.3.0"


def test_a_config_that_the_new_version_refuses_is_shown_with_every_line(upload, signed_in):
    client = signed_in()
    upload()
    client.post("/sites/lab/settings/", {"action": "tpv", "tpv": "2.5.0"})
    old = upload("tools:\n  a:\n    rules: [{match: true, cores: 1}]\n  b:\n    rules: [{match: true, mem: 1}]\n")
    made = client.post(f"/revisions/{old.pk}/tpv/", {"tpv": "3.3.0"})
    work()
    page = text(client.get(made.url))
    assert all(said in page for said in ("cannot be loaded by TPV 3.3.0", "tpv.yml:3", "tpv.yml:5"))


def test_an_offline_server_asks_for_the_wheel(release, offline, upload, signed_in):
    client = signed_in()
    files = [SimpleUploadedFile("tpv.yml", CONFIG.encode())]
    made = client.post("/upload/", {"site": "lab", "tpv": "3.2.1", "files": files})
    work()
    assert "Give its wheel" in text(client.get(made.url))
    wheel = SimpleUploadedFile("any.whl", release)
    client.post(f"{made.url}retry/", {"keep": "0", "wheel": wheel})
    work()
    assert Revision.objects.get(number=1).tpv_version == "3.2.1"


def test_a_draft_of_a_revision_from_an_earlier_release_keeps_its_version(upload):
    revision = upload()
    Revision.objects.update(tpv={})
    revision.site.tpv = Tpv.named("3.1.3", "site").model_dump()
    revision.site.save()
    draft = drafts.edit(fresh(revision), "tpv.yml", CONFIG + "# more\n", by="ada")
    work()
    assert fresh(draft).tpv_version == "3.3.0"


def test_without_steps_nothing_is_made_up_and_no_job_leaves_anything_to_the_next(tmp_path, command):
    config = """
        global: {context: {seen: []}}
        tools:
          t: {cores: 9, rules: [{if: true, execute: seen.append(1)}], params: {jobs: "{len(seen)}"}}
        destinations: {d: {runner: local, max_accepted_cores: 9}}
    """
    write(tmp_path, {"tpv.yml": config, "small.yml": config.replace("accepted_cores: 9", "accepted_cores: 8")})
    write(tmp_path, {"jobs.csv": "tool\nt\nt\n"})
    ran = command("replay", tmp_path / "tpv.yml", "--jobs", tmp_path / "jobs.csv", "--tpv", "3.0.1")
    assert [json.loads(line)["params"] for line in ran.out.splitlines()] == [{"jobs": "1"}] * 2
    assert "abstract" not in command("explain", tmp_path / "small.yml", "--tool", "t", "--tpv", "3.0.1").out


def test_an_edit_beside_an_upgrade_counts_as_tried(tmp_path, command):
    write(
        tmp_path,
        {"a.yml": SCORED.replace(" t: {", " t: {cores: 4, "), "b.yml": SCORED.replace(" t: {", " t: {cores: 6, ")},
    )
    versions = ["--tpv-before", "3.1.3", "--tpv-after", "3.3.0"]
    assert command("diff", tmp_path / "a.yml", tmp_path / "b.yml", *versions, "--fail-on", "untried").status == 0


def test_a_commit_that_lacked_its_tpv_loads_once_the_wheel_is_there(release, offline, db):
    repo = Repo(offline / "site")
    site = follow(repo.path)
    repo.change("Pin", VARIABLES, "sort_mem: 4", "sort_mem: 4\ntpv_version: 3.2.1")
    assert not look_again(site).commits.first().has_loaded
    tpv_versions.add_wheel(site, "tpv.whl", release, by="ada")
    assert look_again(site).reviews.get().after.tpv_version == "3.2.1"
