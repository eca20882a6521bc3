import csv
import io
import json
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support import CONFIG, EXAMPLE, SHED, job

MANY = CONFIG.replace("roles:", "".join(f"  t{n:02}: {{cores: {n}, mem: 1}}\n" for n in range(1, 31)) + "roles:")
RANDOM = "tools:\n  t: {rank: helpers.weighted_random_sampling(candidate_destinations), mem: 1}\ndestinations:\n"
RANDOM += "".join(f"  {name}:\n    runner: x\n" for name in "abcd")


@pytest.fixture
def write(tmp_path):
    def to_file(name, text):
        (tmp_path / name).write_bytes(
            (text if isinstance(text, str) else "\n".join(j.model_dump_json() for j in text)).encode()
        )
        return tmp_path / name

    return to_file


@pytest.fixture
def review(command, write):
    def diff(before, after, *options):
        return json.loads(
            command("diff", write("a.yml", before), write("b.yml", after), "--format", "json", *options).out
        )

    return diff


def test_explain_reads_well_and_sets_its_status(command, write):
    config = write("tpv.yml", "\ufeff" + CONFIG.replace("\n", "\r\n"))
    scheduled = command("explain", config, "--tool", "align", "--input-size", 20)
    assert scheduled.status == 0
    assert scheduled.out.startswith(
        "Scheduled on large · 4 cores · 100 GB\nalign · anonymous · 20 GB input · TPV 3.3.0"
    )
    assert "  mem: 100 (tpv.yml:19, the rule large of the tool align)\n" in scheduled.out
    assert "      over cores * 4 (tpv.yml:9, the tool base)\n" in scheduled.out
    assert command("explain", config, "--tool", "align", "--input-size", 600, "--user", "a@b.org").status == 1
    bad = command("explain", write("bad.yml", "tools:\n  a: {mem: [1]}"), "--tool", "a")
    assert (bad.status, bad.out, bad.err[:10]) == (2, "", "bad.yml:2:")


def test_what_admins_type_for_tpv_dry_run_works(command):
    flags = ["--tool", "cat1", "--roles", "a", "training-x", "--history-tags", "b", "--job-state", "new", "--explain"]
    result = command("dry-run", "--job-conf", EXAMPLE / "job_conf.yml", *flags, "--output-format", "yaml")
    assert yaml.safe_load(result.out)["destination"] == "training"


@pytest.mark.slow
def test_commands_without_a_server_import_no_django():
    code = f"import sys; from vortexui.cli.main import main; main(['lint', '{EXAMPLE}']); sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_replay_keeps_the_order_and_reports_bad_rows(command, write):
    jobs = write("jobs.jsonl", [job(size=n % 20, id=str(n)) for n in range(600)])
    jobs.write_text(jobs.read_text() + "\n{broken")
    result = command("replay", write("tpv.yml", CONFIG), "--jobs", jobs, "--processes", 2)
    decisions = [json.loads(line) for line in result.out.splitlines()]
    assert [(d["id"], d["destination"]) for d in decisions] == [
        (str(n), "large" if n % 20 > 10 else "small") for n in range(600)
    ]
    assert (result.status, result.err[:15]) == (2, "jobs.jsonl:601:")


def test_explain_and_replay_give_one_document(command, write):
    config, jobs = write("tpv.yml", CONFIG), write("job.json", [job(size=20)])
    replayed = command("replay", config, "--jobs", jobs, "--format", "traces").out
    assert json.loads(command("explain", config, "--job", jobs, "--format", "json").out) == json.loads(replayed)


def test_metrics_add_up_in_every_form(command, write):
    users = [None, {}, {"roles": ["course", "other"]}]
    jobs = [job(tool, size, user=user) for tool in ("align", "=cmd") for size in (1, 20, 600) for user in users]
    arguments = (
        "replay",
        write("tpv.yml", CONFIG + "users: {nobody: {}}"),
        "--jobs",
        write("jobs.jsonl", jobs),
        "--format",
    )
    metrics = json.loads(command(*arguments, "metrics-json").out)
    assert (
        [sum(metrics[part].values()) for part in ("outcomes", "tools", "groups")] == [metrics["jobs"]] * 3 == [18] * 3
    )
    for figure in ("jobs", "cores", "mem"):
        assert sum(load[figure] for load in metrics["destinations"].values()) == metrics["requested"][figure]
    assert metrics["requested"]["jobs"] == metrics["outcomes"]["scheduled"] == 15
    assert [(rule["name"], rule["reached"], rule["matched"]) for rule in metrics["rules"][:2]] == [
        ("large", 9, 6),
        ("huge", 9, 3),
    ]
    assert [each["key"] for each in metrics["unused_entries"]] == ["nobody"]
    assert all(len(line.split(" = ")) == 2 for line in command(*arguments, "metrics").out.splitlines())
    assert ["tool.jobs", "'=cmd", "9"] in csv.reader(io.StringIO(command(*arguments, "metrics-csv").out))


def test_dump_has_the_structure_of_tpv_dump(command):
    dumped = yaml.safe_load(command("dump", EXAMPLE, "--format", "yaml").out)
    assert list(dumped) == ["global_config", "tools", "users", "roles", "destinations", "pools", "_sources"]
    assert dumped["tools"][f"{SHED}/assembly/assemble_genome/assemble_genome/.*"]["mem"] == 96
    assert "TPV MERGED CONFIGURATION" in command("dump", EXAMPLE).out


def test_lint_fails_only_on_an_error(command, write):
    assert command("lint", write("tpv.yml", CONFIG + "typo: 1")).status == 0
    result = command("lint", EXAMPLE, "--format", "json")
    assert result.status == 1
    assert {"key-misses-itself", "tag-never-offered", "undefined-name", "T104"} <= {
        each["code"] for each in json.loads(result.out)
    }


def test_lowering_a_memory_limit_breaks_large_jobs(review, write):
    jobs = write("jobs.jsonl", [job(size=size, id=str(size)) for size in (1, 20, 30)])
    after = CONFIG.replace("max_accepted_mem: 500", "max_accepted_mem: 64") + "users: {nobody: {mem: 1}}"
    result = review(CONFIG, after, "--jobs", jobs)
    assert result["verdict"] == "2 recorded jobs would no longer run · 1 unchanged"
    assert [(each["id"], each["broken"], each["causes"]) for each in result["jobs"]] == [
        ("20", True, [1]),
        ("30", True, [1]),
    ]
    assert len(result["config"]) == 2
    assert result["tally"]["recorded"]["flows"] == {"large": {"(unplaced)": 2}}
    assert result["tally"]["recorded"]["groups"] == {"anonymous": {"lost": {"large": 2}, "gained": {}}}


def test_a_destination_with_no_weight_is_drained(review, write):
    before = RANDOM.replace("  a:\n", "  a:\n    params: {weight: 3}\n")
    result = review(before, before.replace("weight: 3", "weight: 0"), "--jobs", write("jobs.jsonl", [job("t")] * 6))
    recorded = result["tally"]["recorded"]
    assert recorded["before"]["a"]["jobs"] == pytest.approx(3)
    assert "a" not in recorded["after"]


def test_a_change_of_env_is_not_blamed_for_a_job_that_breaks(review, write):
    after = CONFIG.replace("mem: 100", "mem: 900").replace("    cores: 1\n", "    cores: 1\n    env: {TMP: /scratch}\n")
    result = review(CONFIG, after, "--jobs", write("jobs.jsonl", [job(size=20)]))
    assert [each["rule"] for each in result["config"] if each["number"] in result["jobs"][0]["causes"]] == ["large"]


def test_a_job_list_that_misses_a_change_does_not_say_that_no_job_can_change(review, write):
    result = review(CONFIG, CONFIG.replace("mem: 100", "mem: 90"), "--jobs", write("jobs.jsonl", [job(size=1)]))
    assert (len(result["config"]), result["verdict"]) == (1, "No change in 1 recorded job")


def test_a_gate_does_not_pass_on_an_empty_job_list(command, write):
    result = command("diff", EXAMPLE, EXAMPLE, "--jobs", write("jobs.json", "[]"), "--fail-on", "broken")
    assert (result.status, result.err) == (2, "jobs.json: The file holds no jobs.\n")


def test_a_random_pick_is_reported_by_its_candidates(review, write):
    jobs = write("jobs.jsonl", [job("t", seed=seed) for seed in range(12)])
    result = review(RANDOM, RANDOM + "    scheduling: {require: [offline]}", "--jobs", jobs)
    assert result["tally"]["recorded"]["effects"] == {"choices": 12}
    assert result["tally"]["recorded"]["flows"]["d"] == pytest.approx({"a": 1, "b": 1, "c": 1})


@pytest.mark.parametrize(
    ("before", "old", "new", "shows"),
    [
        (CONFIG, "input_size > 10", "input_size >= 10", lambda job: job["inputs"][0]["size_gb"] == 10),
        (CONFIG, "  course:\n", "  course:\n    max_mem: 2\n", lambda job: job["user"]["roles"] == ["course"]),
        (CONFIG.replace("input_size > 10", "job.get_param_values(app).get('a', {}).get('b') == 'c'"), "mem: 100", "mem: 90", lambda job: job["params"] == {"a": {"b": "c"}}),
        (CONFIG.replace("cores * 4", "input_size * 7"), "max_accepted_mem: 32", "max_accepted_mem: 31", lambda job: 31 < job["inputs"][0]["size_gb"] * 7 <= 32),
        (CONFIG.replace("input_size > 500", "user and user.email in ['a@x.org']"), "'a@x.org'", "'a@x.org', 'b@x.org'", lambda job: job["user"]["email"] == "b@x.org"),
        (CONFIG.replace("roles:", "  al.{1,2}g{1}n{1}|other: {}\nroles:"), "other: {}", "other: {max_cores: 2}", lambda job: job["tool"]["id"] == "align"),
        (CONFIG, "    cores: 4\n", "    cores: 4\n    resubmit: {again: {condition: any_failure}}\n", lambda job: job["tool"]["id"] == "align"),
        (CONFIG.replace("  align:", "  (ab|cd)x:"), "(ab|cd)", "(ab|cd|ef)", lambda job: job["tool"]["id"] == "efx"),
        (CONFIG, "  small:\n", "  small:\n    scheduling: {accept: [tool_type_user_defined]}\n", lambda job: job["tool"]["type"] == "user_defined"),
        (CONFIG.replace("    cores: 1\n", "    cores: 1\n    rules: [{if: tool.requires_galaxy_python_environment, mem: 7}]\n"), "mem: 7", "mem: 9", lambda job: job["tool"]["requires_galaxy_python_environment"]),
        (CONFIG.replace("input_size > 10", "helpers.job_args_match(job, app, dict_) and input_size > 10").replace("balance: 10", "balance: 10\n    dict_: {a: b}"), "mem: 100", "mem: 90", lambda job: job["params"] and job["inputs"][0]["size_gb"] > 10),
        (CONFIG.replace("input_size > 10", "helpers.get_input_size(job, 'reads') > 10"), "mem: 100", "mem: 90", lambda job: job["inputs"][0]["name"] == "reads"),
        (MANY, "  course:\n", "  course:\n    max_cores: 29\n", lambda job: job["tool"]["id"] == "t30"),
        (MANY.replace("  classroom:\n", "  classroom:\n    max_accepted_cores: 9\n"), "max_accepted_cores: 9", "max_accepted_cores: 8", lambda job: job["tool"]["id"] == "t09"),
        *((RANDOM, f"  {name}:\n", f"  {name}:\n    rules: [{{if: tool.id == 't', mem: 9}}]\n", lambda job: job["tool"]["id"] == "t") for name in "ab"),
    ],
)  # fmt: skip
def test_the_tables_find_a_change_that_no_job_list_shows(review, before, old, new, shows):
    changed = review(before, before.replace(old, new))["jobs"]
    assert changed
    assert all(each["probe"] and shows(each["job"]) for each in changed)


def test_a_pull_request_is_gated_with_a_comment_that_keeps_text_as_text(command, write):
    before = write("a.yml", CONFIG)
    hostile = CONFIG.replace("hunter2-secret", "hunter3-secret") + 'users: {"`<img src=x>`[a](b) @team": {mem: 1}}'
    after = write("b.yml", hostile)
    result = command("diff", before, after, "--format", "markdown", "--fail-on", "broken")
    assert (result.status, result.out[:3]) == (0, "## ")
    assert "hunter" not in result.out
    assert "<img" not in MarkdownIt().render(result.out)
    assert "href" not in MarkdownIt().render(result.out)
    assert command("diff", before, after, "--fail-on", "changed").status == 1
    assert command("diff", before, before, "--fail-on", "changed").status == 0


def test_a_review_of_undecided_jobs_does_not_pass_for_no_change(command, write):
    before = CONFIG.replace("if: input_size > 500", "if: app.quota_agent")
    arguments = ("diff", write("a.yml", before), write("b.yml", before.replace("mem: 100", "mem: 900")))
    arguments += ("--jobs", write("jobs.jsonl", [job(size=20)]))
    result = command(*arguments, "--fail-on", "broken", "--fail-on", "undecided")
    assert (result.status, result.out[:27]) == (1, "Most jobs cannot be decided")
    assert "Skip the rule huge" in result.out
    assert "--skip-rule huge" in result.err
    assert command(*arguments, "--fail-on", "broken").status == 2
    assert "no longer run" in command(*arguments, "--skip-rule", "huge").out


def test_a_review_says_when_jobs_still_land_on_an_offline_destination(command, write):
    before = CONFIG + "users: {tester: {scheduling: {accept: [offline]}}}"
    before = before.replace("scheduling: {accept: [offline]}", "rules: [{if: true, scheduling: {accept: [offline]}}]")
    after = before.replace("  large:\n", "  large:\n    scheduling: {require: [offline]}\n")
    jobs = write("jobs.jsonl", [job(size=20, user={"email": "tester"})])
    assert (
        "Some jobs can still land on large (1 recorded)"
        in command("diff", write("a.yml", before), write("b.yml", after), "--jobs", jobs).out
    )


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_change_neither_the_answer_nor_its_lines(command, tmp_path, line_end):
    (tmp_path / "tpv.yml").write_bytes(CONFIG.replace("\n", line_end).encode())
    out = command("explain", tmp_path / "tpv.yml", "--tool", "align", "--input-size", 20).out
    assert "mem: 100 (tpv.yml:19," in out
