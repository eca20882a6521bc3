import json

import pytest

from tests.support import fresh, job, recorded, work
from traces.documents.base import InputError
from traces.documents.files import ImportOptions, Upload
from traces.server.configs.actions import contents, drafts, revisions
from traces.server.explain.actions import access, traces
from traces.server.home.actions import cleanup
from traces.server.jobs.actions import jobs, replays
from traces.server.models import Revision
from traces.server.reviews.actions import reviews
from traces.workflows.importing import assemble

BWA = "toolshed.example.org/repos/iuc/bwa/bwa_mem/1.0"
CONF = """\
runners: {local: {load: "galaxy.jobs.runners.local:LocalJobRunner"}}
execution:
  default: tpv
  environments:
    tpv: {runner: dynamic_tpv, tpv_config_files: [a.yml]}
    direct: {runner: local, slots: 2, db_password: tiger-lily-42, tags: [pair]}
    spare: {runner: local, tags: [pair]}
    second: {runner: dynamic_tpv, tpv_config_files: [b.yml]}
    own: {runner: dynamic, function: by_weather}
tools:
  - {class: local, environment: direct}
  - {id: BWA_mem, environment: second}
  - {id: odd, environment: own}
  - {id: either, environment: pair}
"""
FILES = {
    "job_conf.yml": CONF,
    "a.yml": "destinations: {from_tpv: {runner: local}}",
    "b.yml": "tools: {.*: {cores: 3, mem: 6, rules: [{if: input_size > 7, mem: 9}]}}\ndestinations: {far: {runner: local}}",
}
XML = """\
<job_conf>
  <macros><import>job_conf_macros.xml</import></macros>
  <destinations default="tpv">
    <expand macro="tpv" files="a.yml"/>
    <destination id="direct" runner="local"><param id="slots">@SLOTS@</param></destination>
  </destinations>
  <tools><tool class="local" destination="direct"/></tools>
</job_conf>
"""
MACROS = """\
<macros>
  <token name="@SLOTS@">2</token>
  <xml name="tpv" tokens="files">
    <destination id="tpv" runner="dynamic">
      <param id="function">map_tool_to_destination</param>
      <param id="rules_module">tpv.rules</param>
      <param id="tpv_config_files">@FILES@</param>
    </destination>
  </xml>
</macros>
"""


@pytest.fixture
def site(tmp_path):
    """Writes the files, with these replacements in their texts, and gives the job_conf's path."""

    def write(*edits, files=FILES):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        for name, text in files.items():
            for old, new in edits:
                text = text.replace(old, new)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder / next(iter(files))

    return write


@pytest.fixture
def explain(command):
    def run(path, tool, *more):
        result = command("explain", path, "--tool", tool, "--format", "json", *more)
        assert result.out, result.err
        return json.loads(result.out)

    return run


def as_uploads(files):
    return [Upload(name=name, text=text) for name, text in files.items()]


def uploaded(files=FILES):
    revision = revisions.upload("lab", as_uploads(files), ImportOptions(), by="ada")
    work()
    return fresh(revision)


def traced(revision, tool):
    trace = traces.request_trace(revision, job(tool), by="ada")
    work()
    return fresh(trace)


def test_a_local_tool_goes_past_tpv(command, site):
    result = command("explain", site(), "--tool", "upload1")
    assert result.status == 0
    assert result.out.startswith("Scheduled on direct by the job_conf, without TPV (job_conf.yml:11)")
    assert "direct (job_conf.yml:6) is a static environment with the runner local" in result.out
    assert "slots: 2" in result.out
    assert command("explain", site(), "--tool", "sort1").out.startswith("Scheduled on from_tpv")


def test_a_replay_keeps_its_order_across_environments(command, site, tmp_path):
    tools = ["sort1", "upload1", BWA, "odd"] * 30
    (tmp_path / "jobs.jsonl").write_text(
        "\n".join(job(tool, id=str(number)).model_dump_json() for number, tool in enumerate(tools))
    )
    arguments = ("replay", site(), "--jobs", tmp_path / "jobs.jsonl")
    decisions = [json.loads(line) for line in command(*arguments).out.splitlines()]
    assert [decision["id"] for decision in decisions] == [str(number) for number in range(120)]
    assert [decision["destination"] for decision in decisions] == ["from_tpv", "direct", "far", None] * 30
    assert (decisions[2]["cores"], decisions[3]["outcome"]) == (3, "undecided")
    assert "by_weather" in decisions[3]["message"]
    metrics = json.loads(command(*arguments, "--format", "metrics-json").out)
    assert {name: load["jobs"] for name, load in metrics["destinations"].items()} == dict.fromkeys(
        ["direct", "far", "from_tpv"], 30
    )


@pytest.mark.parametrize(
    "edit",
    [
        ("[b.yml]", "[gone.yml]"),
        ("[b.yml]", "[/srv/other/a.yml]"),
        ("{far: {runner: local}}", "{far: {inherits: gone}}"),
    ],
)
def test_a_dispatcher_without_usable_files_leaves_its_jobs_undecided(command, explain, site, edit):
    path = site(edit, ("[a.yml]", "[/srv/main/a.yml]"))
    trace = explain(path, BWA)
    assert (trace["outcome"], trace["route"]["environment"]) == ("undecided", "second")
    assert explain(path, "sort1")["destination"] == "from_tpv"
    assert "job_conf.yml:8: warning job-conf-dispatcher-not-loaded" in command("lint", path).out


def test_two_dispatchers_files_of_one_name_stay_apart(explain, site):
    files = {"job_conf.yml": CONF, "x/t.yml": FILES["a.yml"], "y/t.yml": FILES["b.yml"]}
    trace = explain(site(("a.yml", "x/t.yml"), ("b.yml", "y/t.yml"), files=files), BWA)
    assert (trace["destination"], trace["files"]) == ("far", ["second-t.yml"])


def test_a_default_that_is_not_tpv_loads(explain, site):
    path = site(("default: tpv", "default: direct"))
    trace = explain(path, "sort1")
    assert (trace["destination"], trace["at"]["line"]) == ("direct", 3)
    assert explain(path, BWA)["destination"] == "far"


def test_a_tag_is_a_draw_among_its_environments(explain, site):
    trace = explain(site(), "either")
    assert (trace["candidates"], set(trace["odds"])) == (["direct", "spare"], {"direct", "spare"})
    mixed = site(("[b.yml]}", "[b.yml], tags: [pair]}"))
    assert set(explain(mixed, "either")["odds"]) == {"direct", "spare", "far"}


def test_a_named_dispatcher_gets_every_job_and_says_so(command, site):
    out = command("explain", site(), "--tool", "upload1", "--dispatcher", "second").out
    assert out.startswith("Scheduled on far")
    assert "Assumed that the job reaches the dispatcher second. The job_conf (job_conf.yml:11) sends" in out


@pytest.mark.parametrize(
    ("edit", "tool", "outcome", "finding"),
    [
        (("[a.yml]", "'a.yml, b.yml'"), "sort1", "scheduled", "5: warning job-conf-space-in-file-list"),
        (("environment: own", "environment: gone"), "odd", "error", "13: warning job-conf-unknown-environment"),
        (("slots: 2", "enabled: no"), "upload1", "error", "11: warning job-conf-unknown-environment"),
        (("id: odd", "class: local"), "upload1", "error", "13: warning job-conf-no-entry-applies"),
        (("id: odd", "class: remote"), "sort1", "scheduled", "13: warning job-conf-bad-tool-entry"),
        (("[a.yml]}", "[a.yml], params: {}}"), "sort1", "scheduled", "5: warning job-conf-dispatcher-incomplete"),
    ],
)
def test_what_galaxy_cannot_route_with_is_warned_of(command, explain, site, edit, tool, outcome, finding):
    path = site(edit)
    assert f"job_conf.yml:{finding}" in command("lint", path).out
    assert explain(path, tool)["outcome"] == outcome
    assert f"Warning (job_conf.yml:{finding.partition(':')[0]})" in command("explain", path, "--tool", tool).out


def test_a_default_that_names_nothing_is_an_error_and_a_missing_one_an_assumption(command, explain, site):
    alone = (", tpv_config_files: [b.yml]", "")
    path = site(alone, ("default: tpv", "default: gone"))
    assert "job_conf.yml:3: warning job-conf-unknown-default" in command("lint", path).out
    assert explain(path, "sort1")["outcome"] == "error"
    trace = explain(site(alone, ("  default: tpv\n", "")), "sort1")
    assert (trace["destination"], trace["route"]["assumed"]) == ("from_tpv", "tpv")


def test_tools_as_a_mapping_are_followed_with_a_warning(explain, site):
    conf = CONF.partition("tools:")[0] + "tools:\n  cat1: {environment: direct}"
    trace = explain(site(files=FILES | {"job_conf.yml": conf}), "cat1")
    assert (trace["destination"], trace["route"]["faults"][0]["kind"]) == ("direct", "tools-not-a-list")


def test_xml_macros_are_expanded_from_a_file_and_from_a_folder(explain, site):
    path = site(files={"job_conf.xml": XML, "job_conf_macros.xml": MACROS, "a.yml": FILES["a.yml"]})
    for given in (path, path.parent):
        trace = explain(given, "upload1")
        assert (trace["params"]["slots"], trace["at"]) == ("2", {"file": "job_conf.xml", "line": 7})
        assert explain(given, "sort1")["destination"] == "from_tpv"


@pytest.mark.parametrize(
    ("macros", "cause"),
    [
        ("<macros/>", "job_conf.xml:4: There is no macro named 'tpv'"),
        ('<macros><xml name="tpv"><expand macro="tpv"/></xml></macros>', "in a circle"),
        ("<macros><import>job_conf_macros.xml</import></macros>", "in a circle"),
        ('<macros><xml name="tpv" tokens="size"/></macros>', "needs a value for 'size'"),
        ("<macros><import>gone.xml</import></macros>", "gone.xml, which is not among the files"),
        (
            "<macros>" + "".join(f'<token name="@{n}@">{f"@{n + 1}@" * 9}</token>' for n in range(20)) + "</macros>",
            "more than 50 MB",
        ),
    ],
)
def test_macros_that_do_not_expand_say_why(macros, cause):
    with pytest.raises(InputError, match=cause):
        assemble(as_uploads({"job_conf.xml": XML, "job_conf_macros.xml": macros, "a.yml": ""}), ImportOptions())


@pytest.mark.parametrize(
    ("edit", "effect", "cause"),
    [
        (("local, environment: direct", "local, environment: spare"), "would move", "entry for the class local"),
        (("tools:\n", "tools:\n  - {id: cat1, environment: direct}\n"), "would move", "entry for cat1 is added"),
        (("default: tpv", "default: direct"), "would move", "default changes environment from tpv to direct"),
        (("slots: 2", "slots: 4"), "would get other params", "environment direct changes params.slots"),
        (("mem: 9", "mem: 10"), "with input over 7 GB: 9 → 10 GB", "of the dispatcher second changes mem"),
        (("local:LocalJobRunner", "slurm:SlurmJobRunner"), "not all could be tried", "runner local changes load"),
        (("by_weather", "by_tide"), "not all could be tried", "environment own changes params.function"),
    ],
)
def test_a_review_notices_a_change_in_routing(command, site, edit, effect, cause):
    out = command("diff", site(), site(edit)).out
    assert effect in out.splitlines()[0]
    assert cause in out


def test_a_review_ignores_a_job_confs_layout_and_hides_its_secrets(command, site):
    assert command("diff", site(), site(("tools:\n", "# note\ntools:\n"))).out.startswith(
        "The merged config is the same"
    )
    out = command("diff", site(), site(("lily", "moth")), "--format", "markdown").out
    assert "db_password" in out
    assert "tiger" not in out


def test_the_server_follows_the_job_conf(signed_in):
    revision = uploaded()
    assert [runner.id for runner in contents.routing(revision).job_conf.runners] == ["local"]
    trace, editor = traced(revision, "upload1"), signed_in("editor")
    page = editor.get(trace.get_absolute_url()).text
    assert all(part in page for part in ("without TPV", "files/job_conf.yml#L11", "slots"))
    assert "by_weather" in editor.get(f"{revision.get_absolute_url()}files/job_conf.yml").text
    assert "The job_conf decides first" in editor.get(revision.get_absolute_url()).text
    page = editor.get(traced(revision, BWA).get_absolute_url()).text
    assert "another TPV dispatcher" in page
    assert "entry/?" not in page
    viewer = signed_in("viewer")
    assert "tiger" not in viewer.get(trace.get_absolute_url()).text
    assert viewer.get(f"{revision.get_absolute_url()}files/job_conf.yml").status_code == 403


def test_a_recorded_job_that_went_past_tpv_agrees(db):
    revision, record = uploaded(), recorded(1, destination="direct")
    record.job.tool.id = "upload1"
    jobs.import_now(revision.site, [record], by="ada")
    replay = replays.request_replay(revision.site, revision)
    work()
    assert fresh(replay).document.agreement == {"same": 1}


def test_a_draft_of_the_job_conf_is_reviewed(signed_in):
    revision = uploaded()
    draft = drafts.edit(revision, "job_conf.yml", CONF.replace("t: direct", "t: gone"), by="ada")
    work()
    review = draft.reviews_to.get()
    assert "`upload1` and 3 more tools would crash" in review.verdict
    assert "entry for the class" in signed_in().get(review.get_absolute_url()).text


def test_a_revision_stored_without_its_routing_catches_up(db):
    old, new = uploaded(), uploaded()
    Revision.objects.filter(pk=old.pk).update(routing=None)
    assert traced(fresh(old), "upload1").destination == "direct"
    Revision.objects.filter(pk=old.pk).update(routing=None)
    review = reviews.request_review(fresh(old), new, by="ada")
    work()
    assert fresh(review).verdict == "The merged config is the same"


def test_an_old_revision_whose_macros_were_never_uploaded_says_what_it_assumes(db):
    revision = uploaded({"job_conf.xml": XML, "job_conf_macros.xml": MACROS, "a.yml": FILES["a.yml"]})
    revision.files.filter(name="job_conf_macros.xml").delete()
    Revision.objects.update(routing=None)
    route = traced(fresh(revision), "upload1").document.route
    assert (route.assumed, route.faults[0].kind) == ("tpv", "unreadable")


def test_clean_up_keeps_a_revisions_routing(db, monkeypatch):
    revision = uploaded()
    monkeypatch.setattr(cleanup, "GRACE", -cleanup.GRACE)
    assert not cleanup.unused_blobs([]).filter(pk=revision.routing_id).exists()


@pytest.mark.parametrize(("tool", "reached"), [("upload1", ["direct"]), (BWA, ["far"]), ("sort1", ["from_tpv"])])
def test_access_shows_where_the_job_conf_sends_a_tool(db, tool, reached):
    check = access.request_check(uploaded(), tool, 1)
    work()
    cells = fresh(check).document.rows[0].cells
    assert [name for name, cell in cells.items() if cell.best == "reach"] == reached


def test_a_trace_has_the_findings_of_the_dispatcher_that_decided(explain, site):
    path = site(("destinations: {from", "global: {ours: 1}\ndestinations: {from"), ("cores: 3", "cores: 3, theirs: 1"))
    assert [finding["file"] for finding in explain(path, BWA)["findings"]] == ["b.yml"]
    assert explain(path, "upload1")["findings"] == []
