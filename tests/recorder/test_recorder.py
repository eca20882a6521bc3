"""The recorder, in the real TPV: what it keeps, and that it never gets in Galaxy's way."""

import json
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.pretend_galaxy import RECORDER
from benchmarks.recording import CHECKOUT, record
from tests.recording import CONFIG, START, call, edit, rewrite

pytestmark = pytest.mark.slow

JOBS = [call(1), call(2, user="ada"), call(3, size=900), call(4, "broken"), call(5, "giant"), call(6, user=None)]
POOL = """\
global: {resource_pool_store: {class: tpv.core.resource_pool.InMemoryAllocationStore}}
tools: {align: {cores: 4}, giant: {cores: 64}}
pools: {everyone: {max_concurrent_cores: 8}}
destinations: {north: {runner: slurm}}
"""
STORE_GOES_DOWN = """
from tpv.core.resource_pool import InMemoryAllocationStore, StoreUnavailable
def fail(*arguments, StoreUnavailable=StoreUnavailable):
    raise StoreUnavailable()
InMemoryAllocationStore._key = fail
"""


@pytest.fixture
def replayed(command):
    def run(recording, form="jsonl"):
        ran = command("replay", "--records", recording.folder, "--format", form)
        assert (ran.status, ran.err) == (0, "")
        return [json.loads(line) for line in ran.out.splitlines()]

    return run


@pytest.fixture(scope="module")
def unrecorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "tpv.yml").write_text(CONFIG)
    return record(folder, [START, *JOBS], "--without-recorder").results


def test_it_changes_no_decision_and_each_replays_exactly_without_the_live_world(galaxy, unrecorded, replayed):
    recording = galaxy(*JOBS)
    assert (recording.results, recording.warnings) == (unrecorded, [])
    decisions = replayed(recording)
    assert [(one["outcome"], one["destination"], one["exact"]) for one in decisions] == [
        ("scheduled", "south", True),
        ("scheduled", "south", True),
        ("refused", None, True),
        ("error", None, True),
        ("unplaced", None, True),
        ("scheduled", "south", True),
    ]
    assert [one["params"].get("requirements") for one in decisions[:2]] == ["any", "any or classroom"]


@pytest.mark.parametrize(
    ("trouble", "settings", "said"),
    [
        ("import builtins; builtins.open = lambda file, mode='r', o=open, **k: o('/dev/full' if mode != 'r' else file, mode)", {}, "No space left"),
        ("", {"VORTEXUI_RECORD_DIR": "/dev/null/records"}, "cannot write to /dev/null/records"),
        ("", {"VORTEXUI_RECORD_MAX_MB": "lots"}, "could not be recorded"),
        ("import vortexui_recording.job as job; job._tool = None", {}, "could not be recorded"),
    ],
    ids=["full disk", "missing folder", "bad setting", "a fault of its own"],
)  # fmt: skip
def test_in_trouble_galaxy_routes_as_before_and_one_warning_is_logged(galaxy, unrecorded, trouble, settings, said):
    recording = galaxy({"python": trouble}, *JOBS, **settings)
    assert recording.results == unrecorded
    (warning,) = recording.warnings
    assert said in warning


def test_an_unknown_tpv_is_left_alone(galaxy, unrecorded, tmp_path):
    (tmp_path / "total_perspective_vortex-4.0.0.dist-info").mkdir()
    (tmp_path / "total_perspective_vortex-4.0.0.dist-info/METADATA").write_text(
        "Name: total-perspective-vortex\nVersion: 4.0.0"
    )
    recording = galaxy(*JOBS, PYTHONPATH=f"{tmp_path}:{CHECKOUT}")
    assert recording.results == unrecorded
    (warning,) = recording.warnings
    assert "this is 4.0.0" in warning
    assert not recording.folder.exists()


def test_a_server_that_hangs_holds_up_no_job_and_loses_no_record(galaxy, unrecorded):
    hurry = "from vortexui_recording import sender; sender.PAUSE = 0.01; sender.TIMEOUT = 0.3"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        pause = {"python": "import time; time.sleep(1.5)"}
        steps = [{"python": hurry}, JOBS[0], pause, *JOBS[1:]]
        recording = galaxy(*steps, VORTEXUI_URL=url, VORTEXUI_RECORD_TOKEN="vxr_x", no_proxy="*")
    assert recording.results == unrecorded
    (warning,) = recording.warnings
    assert "cannot send" in warning
    assert len(recording.lines()) == len(JOBS)


def test_a_disk_that_hangs_holds_up_no_job(galaxy, unrecorded):
    hang = "import time; galaxy.spool.Spool._keep_config = lambda *held, sleep=time.sleep: sleep(3600)"
    assert galaxy({"python": hang}, *JOBS).results == unrecorded


def test_the_spool_is_bounded_and_counts_what_it_drops(galaxy):
    recording = galaxy(*(call(number) for number in range(1, 41)), VORTEXUI_RECORD_MAX_MB="0.02")
    (dropped,) = recording.lines("dropped")
    assert 0 < dropped["count"] == 40 - len(recording.lines())
    assert sum(file.stat().st_size for file in recording.folder.glob("[cr]*")) <= 0.02 * 1024**2
    assert len(recording.warnings) == 1


def test_handlers_share_a_folder(galaxy, tmp_path, replayed):
    def handler(first):
        return galaxy(*(call(first + number) for number in range(30)), VORTEXUI_RECORD_DIR=str(tmp_path / "all"))

    with ThreadPoolExecutor(3) as handlers:
        recording, *_ = handlers.map(handler, (100, 200, 300))
    assert len(recording.lines("config")) == 1
    assert len({one["id"] for one in replayed(recording) if one["exact"]}) == 90


def test_a_restarted_handler_hands_over_the_file_that_it_left_open_and_not_anothers(galaxy, tmp_path):
    folder = {"VORTEXUI_RECORD_DIR": str(tmp_path)}
    killed = {"python": "import os; galaxy.spool.of(galaxy).flush(); os._exit(0)"}
    galaxy({"python": "galaxy.config.server_name = 'other'"}, call(1), killed, **folder)
    galaxy(call(2), killed, **folder)
    galaxy(call(3), **folder)
    files = sorted(tmp_path.glob("*.jsonl"))
    jobs = [(json.loads(file.read_text())["job"]["id"], ".open" in file.name) for file in files]
    assert jobs == [("1", True), ("2", False), ("3", False)]


def test_a_folder_that_is_emptied_meanwhile_gets_its_config_again(galaxy, replayed):
    empty = {"python": "import shutil; galaxy.spool.of(galaxy).flush(); shutil.rmtree('records')"}
    assert [one["id"] for one in replayed(galaxy(call(1), empty, call(2)))] == ["2"]


def test_a_failure_is_one_record(galaxy):
    assert len(galaxy(*[call(3, size=900)] * 4).lines()) == 1


def test_a_waiting_job_is_one_record_until_its_answer_changes(galaxy):
    start = 1_800_000_000
    waits = [
        call(1, "limited", queue={"tool_jobs": 2 + second % 2}, more={"at": start + second}) for second in range(70)
    ]
    recording = galaxy(*waits, call(1, "limited", more={"at": start + 75}))
    waited, ran = recording.lines()
    assert (waited["decided"]["outcome"], waited["time"], ran["decided"]["outcome"]) == ("deferred", start, "scheduled")
    told = [(line["last"] - start, line["count"], line["is_waiting"]) for line in recording.lines("update")]
    assert told == [(10, 11, True), (40, 41, True), (69, 70, False)]


def test_each_resubmission_is_its_own_record(galaxy, replayed):
    config = edit("cores: 4", "cores: 4 * int((job.destination_params or {}).get('times', 1))")
    again = [call(1, more={"attempt": attempt, "earlier_params": {"times": 2}}) for attempt in (2, 3)]
    decisions = replayed(galaxy(call(1), *again, config=config))
    assert [(one["cores"], one["exact"]) for one in decisions] == [(4, True), (8, True), (8, True)]


def test_each_job_names_the_config_that_tpv_had_loaded_and_not_the_one_on_disk(galaxy, replayed):
    recording = galaxy(call(1), rewrite(edit("cores: 4", "cores: 8")), call(2), {"reload": True}, call(3))
    assert [(one["cores"], one["exact"]) for one in replayed(recording)] == [(4, True), (4, True), (8, True)]
    assert len(recording.lines("config")) == 2


RELOAD = """
import importlib, sys
for package in {}:
    for name, module in list(sys.modules.items()):
        if name == package or name.startswith(package + "."):
            importlib.reload(module)
"""


@pytest.mark.parametrize("packages", [["vortexui_recorder", "tpv.rules"], ["tpv.rules", "vortexui_recorder"]])
def test_galaxy_may_reload_its_rules_modules_in_any_order(galaxy, replayed, packages):
    two_files = {
        "python": "open('more.yml', 'w').write('tools: {align: {cores: 6}}')",
        "files": ["tpv.yml", "more.yml"],
    }
    reload = {"python": RELOAD.format(packages)}
    recording = galaxy(two_files, call(1), reload, call(2), reload, {"reload": True}, call(3))
    assert [(one["id"], one["cores"], one["exact"]) for one in replayed(recording)] == [(n, 6, True) for n in "123"]
    assert (len(recording.lines("config")), recording.warnings) == (1, [])


def test_a_trouble_is_told_again_after_an_hour_and_another_cause_at_once(galaxy):
    warn = "from vortexui_recording.safety import warn; from urllib.error import HTTPError; warn('it cannot send', {})"
    down, revoked = (warn.format(error) for error in ("OSError()", "HTTPError('', 401, '', None, None)"))
    steps = [(0, down), (60, down), (61, revoked), (62, revoked), (4000, revoked)]
    recording = galaxy(*({"at": 1_800_000_000 + second, "python": code} for second, code in steps))
    assert ["401" in warning for warning in recording.warnings] == [False, True, True]


@pytest.mark.parametrize(
    ("statuses", "stored"),
    [([500, 500], ["first", "second"]), ([500, 200], ["second", "first"])],
    ids=["the server is down, so the order is kept", "the file is at fault, so others go ahead"],
)
def test_a_file_that_met_an_error_is_sent_with_the_next_try(statuses, stored, tmp_path):
    code = f"""
import contextlib, pathlib, sys, time
from urllib.error import HTTPError
from vortexui_recording.sender import Sender
time.time = lambda now=time.time(): now
statuses = {statuses}
def post(lines):
    if statuses and statuses.pop(0) == 500:
        raise HTTPError('', 500, '', None, None)
    print(lines.decode())
    return dict(unknown_configs=[], problems=[])
sender = Sender(pathlib.Path(sys.argv[1]), bool, "", "")
sender._post = post
with contextlib.suppress(HTTPError):
    sender.send()
sender.send()
"""
    for name in stored:
        (tmp_path / f"records-{name}.jsonl").write_text(name)
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=RECORDER, text=True).split() == stored
    assert not list(tmp_path.iterdir())


def test_a_config_within_the_job_conf_survives_a_reload(galaxy, replayed):
    inline = {"tools": {"align": {"rules": [{"if": "True", "cores": 6}]}}}
    recording = galaxy({"files": ["tpv.yml", inline]}, call(1), {"reload": True}, call(2))
    assert [(one["cores"], one["exact"]) for one in replayed(recording)] == [(6, True), (6, True)]


def test_pools_replay_with_what_was_in_use(galaxy, replayed):
    steps = [call(1), call(2), call(3), call(4, "giant"), {"python": STORE_GOES_DOWN}, call(5)]
    traces = replayed(galaxy(*steps, config=POOL), "traces")
    assert [(one["outcome"], one["pools"][0]["result"], one["exact"]) for one in traces] == [
        ("scheduled", "fits", True),
        ("scheduled", "fits", True),
        ("deferred", "full", True),
        ("refused", "too_large", True),
        ("deferred", "unavailable", True),
    ]
    assert traces[2]["pools"][0]["in_use"]["cores"] == 8


@pytest.mark.parametrize(
    "rank",
    [
        "(held for held in reversed(candidate_destinations))",
        "candidate_destinations[1].params = {'lucky': str(__import__('site_db').queued)}; candidate_destinations[1:]",
        "import random; random.SystemRandom().sample(candidate_destinations, 3)",
        "[]",
    ],
)
def test_odd_rank_code_decides_the_same_and_replays(galaxy, replayed, rank):
    config = CONFIG.replace("  align:\n", f"  align:\n    rank: |\n      {rank}\n")
    recording = galaxy(call(1), config=config)
    (decision,) = replayed(recording)
    (answer,) = recording.answers
    assert (decision["exact"], decision["destination"]) == (True, answer.get("id"))
    assert decision["params"] == answer.get("params", {})


def test_it_keeps_what_code_assigned_and_logged_up_to_a_size(galaxy):
    config = edit("      import site_db\n      queued", "      import site_db\n      every = list(range(5000))\n      db_password = 'made-up'\n      [log.debug(n) for n in range(99)]\n      queued")  # fmt: skip
    (kept,) = galaxy(call(1), config=config).lines()
    (rank,) = (block for block in kept["blocks"] if "queued" in block.get("assigned", ()))
    assert rank["assigned"] == {
        "every": "[too large to keep]",
        "db_password": "[left out at import]",
        "queued": {"north": 30, "south": 7, "west": 12},
    }
    assert (len(rank["log"]), rank["lines_left_out"]) == (60, 42)


def test_nothing_that_a_user_pasted_or_keeps_secret_leaves_even_if_rules_handle_it(galaxy, replayed):
    rules = """\
      - if: |
          options = job.get_param_values(app)
          start = options["text"][:12]
          lines = options["text"].count("\\n")
          log.info(f"it starts with {start}")
          options["text"]
        env: {LOGIN: "{job.get_param_values(app)['login']['password'].upper()}"}
      - if: |
          names = job.input_datasets[0].dataset.metadata.column_names
          names
"""
    params = {"text": ">private-gene\nGATTACA\n", "login": {"password": "made-up-secret"}, "mode": "quick"}
    inputs = [{"name": "in", "metadata": {"columns": 2, "column_names": ["patient-x"]}}]
    user = {"email": "ada@example.org", "username": "ada", "preferences": {"s3|api_key": "made-up-key", "site": "far"}}
    step = call(1, params=params, inputs=inputs)
    step["job"]["user"] = user
    recording = galaxy(step, config=edit("      - {id: huge", f"{rules}      - {{id: huge"))
    assert recording.answers[0]["env"] == [{"name": "LOGIN", "value": "MADE-UP-SECRET"}]
    text = json.dumps(recording.lines())
    assert [word for word in ("private-", "GATTACA", "made-up", "MADE-UP", "patient") if word in text] == []
    assert all(word in text for word in ('"lines": 2', '"columns": 2', '"site": "far"'))
    assert replayed(recording)[0]["exact"]


def test_a_free_text_parameter_leaves_only_if_the_config_names_it(galaxy, replayed):
    rule = "      - {if: \"job.get_param_values(app)['options']['mode'] == 'quick'\", mem: 2}\n"
    params = {"options": {"mode": "quick", "sample": "patient 17"}, "title": "my grant", "kmer": 21, "dbkey": "hg38"}
    recording = galaxy(call(1, params=params), config=edit("      - {id: huge", f"{rule}      - {{id: huge"))
    (record,) = (line for line in recording.lines() if line["kind"] == "record")
    left_out = "[left out at import]"
    sent = record["job"]["params"]
    assert (sent["options"], sent["title"]) == ({"mode": "quick", "sample": left_out}, left_out)
    assert (int(sent["kmer"]), sent["dbkey"], sent["in"]["values"][0]["src"]) == (21, "hg38", "hda")
    assert record["decided"]["mem"] == 2


def test_a_damaged_line_is_named_and_the_rest_are_replayed(galaxy, command):
    recording = galaxy(call(1), call(2))
    (file,) = recording.folder.glob("records-*")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n")[:-30])
    ran = command("replay", "--records", recording.folder)
    assert (ran.status, len(ran.out.splitlines())) == (2, 1)
    assert ran.err.startswith(f"{file.name}:3: This is not whole JSON.")


def test_records_without_their_config_say_which_file_is_missing(galaxy, command, tmp_path):
    recording = galaxy(call(1))
    shutil.copy(*recording.folder.glob("records-*"), tmp_path)
    ran = command("replay", "--records", tmp_path)
    assert (ran.status, ran.out) == (2, "")
    assert next(recording.folder.glob("config-*")).name in ran.err


def test_a_record_that_does_not_fit_its_config_is_not_exact(galaxy, replayed):
    recording = galaxy(call(1), call(2), call(3))
    (file,) = recording.folder.glob("records-*")
    other_result, block_too_many, block_lacking = recording.lines()
    other_result["decided"]["params"]["queue"] = "long"
    block_too_many["blocks"].append({"code": "0" * 10})
    del block_lacking["blocks"][0]
    file.write_text("\n".join(map(json.dumps, (other_result, block_too_many, block_lacking))))
    assert [one["exact"] for one in replayed(recording)] == [False, False, False]


def test_other_resources_than_galaxys_are_not_exact_even_if_the_params_come_from_the_recording(galaxy, replayed):
    config = edit(
        "          is_trainee =",
        "          mapper.destinations['south'].max_cores = len(site_db.queued)\n          is_trainee =",
    )
    (decision,) = replayed(galaxy(call(1), config=config))
    assert (decision["cores"], decision["exact"]) == (4, False)


def test_a_datasets_content_does_not_leave_in_a_refusal_nor_a_long_text_in_a_param(galaxy, replayed):
    config = edit("fail: Too large.", 'fail: "Bad header: {job.input_datasets[0].dataset.metadata.header}"')
    config = edit(
        "    cores: 4\n", "    cores: 4\n    params: {text: \"{job.get_param_values(app).get('text')}\"}\n", config
    )
    refused = call(1, inputs=[{"name": "in", "size_gb": 900, "metadata": {"header": "patient-x"}}])
    recording = galaxy(refused, call(2, params={"text": "GATTACA" * 9000}), config=config)
    assert "patient-x" in recording.answers[0]["message"]
    assert not re.search("patient|GATTACA", json.dumps(recording.lines()))
    assert [one["exact"] for one in replayed(recording)] == [True, True]


def test_a_waiting_job_whose_record_was_dropped_gets_another(galaxy):
    def waits(second):
        return call(1, "limited", queue={"tool_jobs": 2}, more={"at": 1_800_000_000 + second})

    room = {"python": "galaxy.spool.of(galaxy).max_bytes = 10**6"}
    assert len(galaxy(waits(0), room, waits(1), waits(40), waits(41), VORTEXUI_RECORD_MAX_MB="0.0001").lines()) == 1


def test_the_sender_keeps_what_the_server_refuses_and_goes_on(galaxy, server):
    folder = galaxy(call(1)).folder
    (good,) = folder.glob("records-*")
    (folder / "records-0.jsonl").write_text(good.read_text().replace('"format":1', '"format":2'))
    (folder / "records-1.jsonl").write_text(re.sub(r'"(id|config)":"\w{32}"', rf'"\1":"{"0" * 32}"', good.read_text()))
    send = f"import pathlib, vortexui_recording.sender as s; s.Sender(pathlib.Path('{folder}'), bool, '{server.url}', '{server.run('token', '--recorder', 'lab').strip()}').send()"  # fmt: skip
    (warning,) = galaxy({"python": send}, no_proxy="*").warnings
    assert "A newer recorder wrote this" in warning
    assert sorted(file.name for file in folder.glob("records-*")) == [
        "records-0.jsonl.refused",
        "records-1.jsonl.refused",
    ]
    assert server.api("jobs/?site=lab")["count"] == 1
    assert "sent something that was not stored" in server.signed_in().get(f"{server.url}/sites/lab/").text
