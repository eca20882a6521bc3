"""`vortexui sizing`: what it suggests, and what TPV gives once the patch is applied."""

import json
import random
import subprocess
from itertools import product

import pytest

from tests import support
from tests.repositories import PLAYBOOK, RULES, write
from tests.sizing.measured import CONFIG, FOLD, job_file, measured
from tests.support import job
from traces.sizing.documents import Sizing
from traces.sizing.lookup import Lookup
from traces.sizing.suggestion_wording import requested
from traces.sizing.writing import lines_for_reruns

TOOL = f"{FOLD}/1.0"
FLAT = f"tools:\n  {FOLD}/.*:\n    cores: 8\n    mem: 32\ndestinations:\n  local: {{runner: local}}\n"
BANDED = f"""\
tools:
  {FOLD}/.*:
    cores: 16
    mem: 200
    rules:
    - id: small
      if: input_size < 3
      cores: 8
      mem: 30.7  # a quarter of a node
    - id: medium
      if: 3 <= input_size < 12
      cores: 8
      mem: 61.4
roles:
  training.*:
    max_mem: 7.6
    scheduling: {{require: [training]}}
destinations:
  cluster: {{runner: slurm, max_accepted_mem: 250}}
  classroom: {{runner: slurm, max_accepted_mem: 8, scheduling: {{require: [training]}}}}
"""
RESUBMIT = """\
    params:
      FACTOR: "{2 * int(job.destination_params.get('FACTOR', 1)) if job.destination_params else 2}"
    resubmit:
      again: {condition: memory_limit_reached and attempt <= 2, destination: tpv_dispatcher}
"""


class Site:
    def __init__(self, tmp_path, command, files, rows, *flags):
        self.folder = write(tmp_path / "config", {"tpv.yml": files} if isinstance(files, str) else files)
        self.jobs = job_file(tmp_path, rows)
        self.command = command
        self.flags = flags

    def sizing(self, *flags):
        return self.command("sizing", self.folder, "--jobs", self.jobs, *self.flags, *flags)

    def tool(self, *flags):
        return Sizing.model_validate_json(self.sizing("--format", "json", *flags).out).tools[0]

    def patch(self, *flags):
        ran = self.sizing("--format", "patch", *flags)
        subprocess.run(["patch", "-sp1"], cwd=self.folder, input=ran.out, text=True, check=True)
        return ran

    def gets(self, *rows, field="mem"):
        ran = self.command("replay", self.folder, "--jobs", job_file(self.folder.parent / "asked", rows))
        return [json.loads(line).get(field) for line in ran.out.splitlines()]


@pytest.fixture
def site(tmp_path, command):
    return lambda *arguments: Site(tmp_path, command, *arguments)


def in_training(row):
    return job(TOOL, row.size_gb, user={"roles": ["training-1"]}, usage={"mem_gb": 7})


@pytest.mark.parametrize("files", [{"tpv.yml": CONFIG}, {"a_shared.yml": CONFIG, "b.yml": "tools:\n  x: {mem: 1}\n"}])
def test_a_patch_beats_the_rules_holds_the_jobs_and_can_be_made_again(site, files):
    flags = ["--foreign", "a_shared.yml"] if len(files) > 1 else []
    for peak in (lambda size: 4 + 2 * size, lambda size: 2 + size / 2):
        rows = list(measured(peak=peak))
        made = site(files, rows, *flags)
        files = {}
        made.patch()
        *given, of_a_large_one = made.gets(*rows, job(TOOL, 50))
        assert sum(mem < row.usage.mem_gb for mem, row in zip(given, rows, strict=True)) <= 0.05 * len(rows)
        assert sum(given) < 1.6 * sum(row.usage.mem_gb for row in rows)
        assert of_a_large_one == 60
    texts = "".join(path.read_text() for path in made.folder.iterdir())
    assert texts.count("id: sized_from_usage") <= 2
    assert not flags or (made.folder / "a_shared.yml").read_text() == CONFIG


def test_a_suggestion_goes_into_the_template_and_skips_a_tool_with_a_longer_name(site):
    rows = list(measured("sort", peak=lambda size: 1))
    made = site(PLAYBOOK, rows)
    assert f"+++ b/{RULES}" in made.patch().out
    assert made.gets(rows[0], job("sorter")) == [2, 4]


def test_the_entrys_own_bands_get_new_numbers_and_a_training_cap_stays(site):
    rows = list(measured(peak=lambda size: 10 if size < 3 else 20, cpu_s=3600 * 1.3))
    made = site(BANDED, [*rows, *map(in_training, rows[:40])])
    assert "For 40 jobs, a cap, role" in made.patch().err
    changed = BANDED.replace("30.7", "12").replace("61.4", "24").replace("cores: 8", "cores: 2")
    assert (made.folder / "tpv.yml").read_text() == changed
    assert made.gets(in_training(rows[0])) == [7.6]


def test_a_newest_job_that_is_capped_hides_no_stranded_job(site):
    rows = list(measured(peak=lambda size: 10 if size < 3 else 400))
    made = site(BANDED, [*rows, in_training(rows[0])])
    tool = made.tool()
    assert [band.mem for band in tool.line] == [30.7, 61.4, 200]
    assert 200 < max(band.mem for band in tool.suggestion.bands) <= 250
    assert "With more than 250 GB, some jobs would have nowhere to run" in made.patch().err
    assert made.gets(*(job(TOOL, size) for size in (1, 5, 11, 500)), field="outcome") == ["scheduled"] * 4


@pytest.mark.parametrize(
    ("peak", "limit", "amount"), [(100, "max_accepted_mem: 48", 48), (1, "min_accepted_mem: 16", 16)]
)
def test_a_case_that_no_measured_job_is_in_limits_the_suggestion(site, peak, limit, amount):
    config = f"{FLAT}  remote: {{runner: pulsar, {limit}, scheduling: {{require: [far]}}}}\n"
    config += "roles:\n  abroad: {scheduling: {require: [far]}}\n"
    rows = measured(peak=lambda size: peak if size > 8 else min(peak, 40))
    made = site(config, rows)
    assert "nowhere to run" in (said := made.patch().err)
    assert "with the role abroad" in said
    assert made.gets(job(TOOL, 8.5, user={"roles": ["abroad"]})) == [amount]


def test_an_account_limits_the_suggestion_unless_it_is_listed_as_a_test_account(site):
    config = f"{FLAT}  node: {{runner: pulsar, max_accepted_mem: 48, scheduling: {{require: [node]}}}}\n"
    config += "users:\n  node@example.org: {scheduling: {require: [node]}}\n"
    made = site(config, measured(peak=lambda size: 100 if size > 8 else 40))
    assert "belongs under test_accounts" in made.sizing().out
    write(made.folder, {".vortexui.yml": "test_accounts: [node@example.org]"})
    assert made.tool().suggestion.bands[-1].mem > 100


def test_a_band_with_few_jobs_keeps_its_memory_unless_one_was_killed(site):
    rows = [*measured(peak=lambda size: 10), *(job(TOOL, 15, usage={"mem_gb": 10}) for _ in range(3))]
    made = site(BANDED, rows)
    made.patch()
    assert made.gets(job(TOOL, 11), job(TOOL, 15)) == [12, 200]
    made = site(BANDED, [*rows, job(TOOL, 15, usage={"out_of_memory": True})])
    assert "From 12 GB of input on, this is a guess" in made.patch().err
    assert made.gets(job(TOOL, 11), job(TOOL, 15)) == [12, 250]


def test_no_band_ends_where_a_formula_happens_to_bend(site):
    tool = site(FLAT.replace("mem: 32", "mem: max(32, input_size * 3.7)"), measured(peak=lambda size: 3)).tool()
    assert [(band.from_gb, band.to_gb) for band in tool.suggestion.bands] == [(0, 10)]


def test_sizing_tells_of_moves_and_of_a_destination_that_has_the_last_word(site):
    assert "big → local" in site(CONFIG, measured()).sizing().out
    assert "would have no effect" in site("destinations: {d: {runner: local, mem: 64}}", measured()).sizing().out


def test_a_cap_on_every_job_is_fitted_within(site):
    config = FLAT.replace("runner: local", "runner: local, max_mem: 50")
    tool = site(config, measured(peak=lambda size: 90 if size > 8 else 45)).tool()
    assert max(band.mem for band in tool.suggestion.bands) == 50
    assert tool.suggestion.failing > tool.suggestion.may_fail


def test_a_formula_does_not_promise_to_save_jobs_that_a_cap_kills(site):
    config = FLAT.replace("runner: local", "runner: local, max_mem: 32")
    rows = list(measured(peak=lambda size: 2 + 4 * size))
    suggestion = site(config, rows).tool().suggestion
    later = rows[-suggestion.trade.jobs :]
    assert suggestion.trade.killed[1] >= sum(row.usage.mem_gb > 32 for row in later) > 0
    assert suggestion.checked.as_suggested == suggestion.checked.jobs


def spread(count=600):
    dice = random.Random(4)
    return [job(TOOL, 1, usage={"mem_gb": dice.lognormvariate(2, 0.2)}) for _ in range(count)]


def test_the_share_is_stricter_without_reruns_unless_it_is_set(site):
    made = site(FLAT, spread())
    strict, loose = made.tool().suggestion, made.tool("--may-fail", "20").suggestion
    assert (strict.may_fail, loose.may_fail) == (0.02, 0.2)
    assert strict.bands[0].mem > loose.bands[0].mem
    assert (loose.trade.jobs, loose.trade.unit, loose.trade.killed[0]) == (150, "GB", 0)
    assert 0 < loose.trade.killed[1] <= 30
    assert loose.trade.change < -0.5
    with pytest.raises(SystemExit):
        made.sizing("--may-fail", "80")


def test_the_offered_lines_turn_reruns_on_for_all_sizes_and_leave_first_tries_alone(site):
    made = site(FLAT, spread())
    tool = made.tool()
    assert "does not rerun a killed job" in made.sizing().out
    made.patch()
    patched = (made.folder / "tpv.yml").read_text()
    settings, rules = "".join(f"    {line}\n" for line in lines_for_reruns(tool)).split("    rules:\n")
    made = site(patched.replace("destinations:", f"{rules}{settings}destinations:"), spread())
    first = tool.suggestion.bands[0].mem
    assert made.gets(*(job(TOOL, 1, attempt=attempt) for attempt in (1, 2, 3))) == [first, 2 * first, 4 * first]
    assert made.gets(job(TOOL, 500), job(TOOL, 500, attempt=2)) == [32, 64]
    assert made.tool().reruns.get_more


@pytest.mark.parametrize(
    ("memory", "second"),
    [
        ("mem: 32 * int(job.destination_params.get('FACTOR', 1)) if job.destination_params else 32", 2),
        ("mem: cores * 4 * int((job.destination_params or {}).get('FACTOR', 1))", 2),
        ("mem: 64 if job.destination_params else 32", None),
        ("mem: 32\n    rules:\n      - {id: again, if: job.destination_params, mem: 64}", None),
    ],
)
def test_a_rerun_still_gets_more_memory(site, memory, second):
    made = site(FLAT.replace("    mem: 32\n", f"    {memory}\n{RESUBMIT}"), spread())
    assert "at most 5% of first tries" in made.patch().err
    first, again = made.gets(job(TOOL, 1), job(TOOL, 1, attempt=2))
    assert first < 16
    assert again == (first * second if second else 64)


def test_recent_jobs_and_the_newest_version_count_more(site):
    def amount(*groups):
        rows = [job(f"{FOLD}/{version}", 1, usage={"mem_gb": peak}) for version, peak, n in groups for _ in range(n)]
        return site(FLAT, rows, "--may-fail", "10").tool().suggestion.bands[0].mem

    assert amount((1, 12, 30), (1, 3, 170)) == 4
    assert amount((1, 3, 170), (1, 12, 30)) == 14
    assert amount((1, 12, 80), (1, 3, 120)) == 14
    assert amount((1, 12, 80), (2, 3, 120)) == 4


@pytest.mark.parametrize(
    ("usages", "cause"),
    [
        ([{"mem_gb": 1}] * 29, "too_few"),
        ([{"mem_gb": 31.9}] * 40 + [{"mem_gb": 2}] * 35, "doubtful"),
        ([{"mem_gb": 25}] * 40, "fits"),
        ([{"mem_gb": 25}] * 40 + [{"mem_gb": 900, "granted_mem_gb": 32}] * 10, "fits"),
        ([{"mem_gb": 3}] * 5 + [{"out_of_memory": True, "granted_mem_gb": 8}], "too_few"),
    ],
)
def test_nothing_is_suggested_on_poor_data(site, usages, cause):
    tool = site(FLAT, [job(TOOL, 1, usage=used) for used in usages]).tool()
    assert (tool.suggestion, tool.withheld) == (None, cause)
    assert tool.strays == sum(used.get("mem_gb") == 900 for used in usages)


def test_a_killed_job_counts_with_more_than_it_died_of(site):
    killed = [{"mem_gb": 0.4, "granted_mem_gb": 8, "out_of_memory": True}] * 8
    tool = site(FLAT, [job(TOOL, 1, usage=used) for used in [{"mem_gb": 4}] * 40 + killed]).tool()
    assert 12 <= tool.suggestion.bands[0].mem <= 16


def test_few_jobs_and_a_kill_give_the_next_step_up_as_a_guess(site):
    made = site(BANDED, [job(TOOL, 1, usage={"mem_gb": 9}), job(TOOL, 4, usage={"out_of_memory": True})])
    assert "This is a guess: 1 job died" in made.patch().err
    assert (made.folder / "tpv.yml").read_text() == BANDED.replace("61.4", "122.8")
    made = site(BANDED, [job(TOOL, 40, usage={"out_of_memory": True})])
    made.patch()
    assert made.gets(job(TOOL, 40)) == [250]
    assert made.tool().withheld == "strands"


@pytest.mark.parametrize(
    ("today", "most", "guess"),
    [("30.7", 31.25, None), ("30.7", 47.1, 47), ("10 + 4 * input_size", 45, 45), ("10 + 4 * input_size", 99, 52)],
)
def test_a_guess_under_a_limit_is_a_real_step_and_a_round_number(site, today, most, guess):
    config = FLAT.replace("32", today).replace("runner: local", f"runner: local, max_accepted_mem: {most}")
    made = site(config, [job(TOOL, 4, usage={"out_of_memory": True})])
    said = made.patch().err
    assert made.gets(job(TOOL, 4)) == [guess or 30.7]
    assert ("This is a guess" in said, "would run out of memory" in said) == (bool(guess), False)


@pytest.mark.parametrize(("kind", "key"), [("users", "big@example.org"), ("roles", "assembly")])
def test_a_rule_that_takes_a_users_or_roles_own_memory_needs_a_look(site, kind, key):
    made = site(f"{FLAT}{kind}:\n  {key}: {{mem: 500}}\n  small: {{mem: 2}}\n", spread(40))
    ran = made.patch()
    (said,) = (line for line in ran.err.splitlines() if "would lose that" in line)
    assert (ran.out, key in said, "small" in said) == ("", True, False)


def test_cores_stay_if_their_rule_would_strand_an_account_with_its_own_memory(site):
    config = FLAT.replace("32", "400").replace(
        "destinations:", "    rules:\n    - {id: huge, if: input_size > 10, fail: Too large}\ndestinations:"
    )
    config += "  node: {runner: pulsar, max_accepted_mem: 48, scheduling: {require: [node]}}\n"
    config += "users:\n  node@example.org: {mem: 4, scheduling: {require: [node]}}\n"
    made = site(config, measured(peak=lambda size: 200, cpu_s=3500))
    made.patch()
    assert made.gets(job(TOOL, 1), job(TOOL, 1, user={"email": "node@example.org"})) == [256, 4]


def test_neighbours_that_get_the_same_share_one_new_rule(site):
    own = f"tools:\n  {FOLD}/.*:\n    cores: 8\n    mem: 90\n"
    shared = FLAT.replace("destinations:", "    rules:\n    - {id: small, if: input_size < 3, mem: 40}\ndestinations:")
    shared = shared.replace("mem: 40}", "mem: 40}\n    - {id: huge, if: input_size >= 10, mem: 99}")
    rows = measured(peak=lambda size: 10, cpu_s=3500)
    tool = site({"a.yml": shared, "b.yml": own}, rows, "--foreign", "a.yml").tool()
    assert [(band.from_gb, band.mem, band.cores) for band in tool.suggestion.bands] == [(0, 12, 1)]


@pytest.mark.parametrize("peak", [None, 31.9])
def test_idle_cores_go_where_the_peaks_tell_nothing(site, peak):
    made = site(FLAT, measured(mem_gb=peak, cpu_s=3500))
    made.patch()
    assert [made.gets(job(TOOL, 1), field=field) for field in ("cores", "mem")] == [[1], [32]]


def test_memory_that_is_not_set_today_is_not_called_zero(site):
    assert "jobs on average 4 GB." in site(FLAT.replace("    mem: 32\n", ""), measured(mem_gb=3)).sizing().out


def test_memory_that_only_galaxy_can_tell_is_not_known(site):
    live = site(FLAT.replace("32", "app.tool_data_tables.get('index').size"), measured(count=1)).tool()
    unset = site(FLAT.replace("    mem: 32\n", ""), measured(count=1)).tool()
    assert (live.withheld, requested(live), requested(unset)) == ("undecided", "not known", "not set")


def test_a_doubled_formula_has_no_needless_brackets(site):
    made = site(FLAT.replace("32", "4 + 2 * input_size"), [job(TOOL, 4, usage={"out_of_memory": True})])
    assert "mem: 2 * (2 * input_size + 4)\n" in made.patch().out


def test_idle_cores_go_and_the_memory_that_hung_on_them_stays(site):
    rows = list(measured(peak=lambda size: 28, cpu_s=3500))
    made = site(FLAT.replace("32", "cores * 4.0"), rows)
    made.patch()
    assert [made.gets(rows[0], field=field) for field in ("cores", "mem")] == [[1], [32]]
    assert "mem: 32\n" in (made.folder / "tpv.yml").read_text()
    assert site(FLAT, measured(peak=lambda size: 28, cpu_s=3600 * 3)).tool().withheld == "fits"


@pytest.mark.parametrize(("limit", "cores"), [("max_accepted_mem: 40", 1), ("min_accepted_cores: 4", 8)])
def test_cores_stay_only_if_fewer_would_strand_a_job(site, limit, cores):
    rows = list(measured(peak=lambda size: 4 if size < 5 else 44, cpu_s=3500))
    made = site(FLAT.replace("runner: local", f"runner: local, {limit}"), rows)
    made.patch()
    assert made.gets(job(TOOL, 1), field="cores") == [cores]


def test_a_tool_that_is_told_its_memory_is_marked(site):
    config = FLAT.replace("    mem: 32\n", "    mem: 32\n    env: {_JAVA_OPTIONS: '-Xmx{int(mem)}G'}\n")
    assert "It is told its memory by -Xmx (tpv.yml:5)" in site(config, measured()).sizing().out


def test_the_entrys_rule_for_a_special_case_keeps_the_last_word(site):
    made = site(CONFIG.replace("input_size > 5", "user is None"), measured())
    made.patch()
    signed_in, anonymous = made.gets(job(TOOL, 1, user={}), job(TOOL, 1))
    assert (signed_in < 12, anonymous) == (True, 60)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("input_size > 5", "user is None", "overrides the rule big"),
        ("mem: 40", "mem: 20 * factor\n    context: {factor: 2}", "also goes by factor"),
    ],
)
def test_a_patch_leaves_out_what_the_measured_jobs_tell_nothing_of(site, old, new, said):
    files = {"a.yml": CONFIG.replace(old, new), "b.yml": "tools:\n  x: {mem: 1}\n"}
    made = site(files, measured(), "--foreign", "a.yml", "--format", "patch")
    ran = made.sizing()
    assert (ran.out, said in ran.err) == ("", True)
    assert "sized_from_usage" in made.sizing("--tool", "fold").out


def test_a_line_shows_a_narrow_band_with_its_rule(site):
    tool = site(CONFIG.replace("input_size > 5", "3 < input_size < 3.1"), measured(count=1)).tool()
    assert [(band.from_gb, band.mem, band.rule, band.at.line) for band in tool.line] == [
        (0, 40, None, 4),
        (3, 60, "big", 8),
        (3.1, 40, None, 4),
    ]


def test_the_table_gives_each_job_what_mapping_it_does(load):
    engine = load(support.CONFIG.replace("mem: 100", "mem: 30 + input_size").replace("> 10", ">= 10.1"))
    users = [None, {}, {"roles": ["course"]}]
    rows = [job(tool, size, user=user) for tool, size, user in product(("align", "x"), (0, 10.1, 11, 490, 600), users)]
    looked_up = [given for _, given in Lookup(engine, [row.tool for row in rows], []).given(rows)]
    assert [(given.mem, given.cores, list(given.places)) for given in looked_up] == [
        (decision.mem, decision.cores, decision.possible) for decision in engine.decide(rows)
    ]
