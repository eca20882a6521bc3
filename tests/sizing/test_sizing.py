"""What jobs used: importing it, reviews that heed it, and sizing."""

import json
import random
import subprocess

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.repositories import PLAYBOOK, RULES, write
from tests.server.history.test_following import text
from tests.support import fresh, job, work
from traces.documents.job import RecordedJob
from traces.documents.job_import import TableOptions
from traces.server.home.actions import erasure
from traces.server.jobs.actions import jobs, usage
from traces.server.models import JobUsage, StoredReview, StoredSizing
from traces.server.reviews.actions import reviews
from traces.sizing import peaks, suggesting
from traces.sizing.documents import Point
from traces.sources.jobs.job_rows import RowReader
from traces.workflows import sizing

FOLD = "shed.example.org/repos/lab/fold/fold"
CONFIG = f"""\
tools:
  {FOLD}/.*:
    cores: 2
    mem: 40
    rules:
      - id: big
        if: input_size > 5
        mem: 60
destinations:
  local: {{runner: local, max_accepted_mem: 45}}
  big: {{runner: local, min_accepted_mem: 46}}
"""


def measured(tool=f"{FOLD}/1.0", count=120, peak=lambda size: 4 + 2 * size, **more):
    dice = random.Random(1)
    for number in range(count):
        size = dice.uniform(0, 9)
        used = {"mem_gb": peak(size) * dice.uniform(0.8, 1), "runtime_s": 3600, "cpu_s": 5000} | more
        yield job(tool, size, id=f"{tool[-8:]}-{number}", usage=used, user={"email": f"u{number % 2}@example.org"})


def job_file(folder, rows):
    write(folder, {"jobs.jsonl": "".join(json.dumps(row.as_given()) + "\n" for row in rows)})
    return folder / "jobs.jsonl"


def point(peak, size=1.0, mem=32.0, fate="ok", tool="t"):
    return Point(tool, size, peak, 1, 1, None, fate, mem, 1)


def runtime_in(cell, separator):
    return RowReader(None, separator).from_cells({"tool_id": "a", "runtime_s": cell}).job.usage.runtime_s


@pytest.mark.parametrize(
    ("cell", "separator", "seconds"),
    [("1 200", ";", 1200), ("1.200,5", ";", 1200.5), ("1,200,000", ",", 1_200_000), ("1.200", ",", 1.2)],
)
def test_a_runtime_is_read_as_spreadsheets_write_it(cell, separator, seconds):
    assert runtime_in(cell, separator) == seconds


@pytest.mark.parametrize(("cell", "separator"), [("1.200", ";"), ("1,200", ",")])
def test_a_runtime_that_could_be_thousands_is_refused(cell, separator):
    with pytest.raises(ValueError, match="could be thousands"):
        runtime_in(cell, separator)


def test_a_review_names_who_would_run_out_and_who_would_be_rescued(tmp_path, command):
    flat = "tools: {a: {cores: 1, mem: %d}, b: {cores: 1, mem: %d}}\ndestinations: {d: {runner: local}}\n"
    write(tmp_path, {"old.yml": flat % (32, 4), "new.yml": flat % (16, 8)})
    peaks_of_a = {"fits": 16, "short": 20, "cache": 32, "never fitted": 40}
    rows = [job("a", id=name, usage={"mem_gb": peak, "runtime_s": 3600}) for name, peak in peaks_of_a.items()]
    rows += [job("b", id="killed", usage={"out_of_memory": True}), job("a", id="granted", usage={"granted_mem_gb": 32})]
    arguments = ["diff", tmp_path / "old.yml", tmp_path / "new.yml", "--jobs", job_file(tmp_path, rows)]
    changed = json.loads(command(*arguments, "--format", "json").out)["jobs"]
    assert [row["id"] for row in changed if row["too_small"]] == ["short", "cache"]
    ran = command(*arguments, "--fail-on", "too-small")
    assert ran.status == 1
    for said in ("2 of 4 measured jobs of a", "1 of them merely equals its limit", "128 → 64 GB-hours", "more: killed"):
        assert said in ran.out
    job_file(tmp_path, [job("a")])
    assert "has a recorded peak" in command(*arguments, "--fail-on", "too-small").err


@pytest.mark.parametrize("files", [{"tpv.yml": CONFIG}, {"a_shared.yml": CONFIG, "b.yml": "tools:\n  x: {mem: 1}\n"}])
def test_a_patch_beats_the_rules_holds_each_job_and_can_be_made_again(tmp_path, command, files):
    folder = write(tmp_path / "config", files)
    flags = ["--foreign", "a_shared.yml"] if len(files) > 1 else []
    for peak in (lambda size: 4 + 2 * size, lambda size: 2 + size / 2):
        rows = list(measured(peak=peak))
        listed = job_file(tmp_path, rows)
        ran = command("sizing", folder, "--jobs", listed, "--format", "patch", *flags)
        subprocess.run(["patch", "-sp1"], cwd=folder, input=ran.out, text=True, check=True)
        given = [json.loads(line)["mem"] for line in command("replay", folder, "--jobs", listed).out.splitlines()]
        assert all(mem >= 1.2 * row.usage.mem_gb for mem, row in zip(given, rows, strict=True))
        assert sum(given) < 1.7 * sum(row.usage.mem_gb for row in rows)
    assert sum(path.read_text().count("sized_from_usage") for path in folder.iterdir()) == 1
    assert not flags or (folder / "a_shared.yml").read_text() == CONFIG
    assert "60 GB" in command("explain", folder, "--tool", f"{FOLD}/1.0", "--input-size", 50).out


def test_a_suggestion_goes_into_the_template_and_skips_a_tool_with_a_longer_name(tmp_path, command):
    folder = write(tmp_path / "site", PLAYBOOK)
    rows = list(measured("sort", peak=lambda size: 1))
    patch = command("sizing", folder, "--jobs", job_file(tmp_path, rows), "--format", "patch").out
    listed = job_file(tmp_path, [*rows, job("sorter")])
    assert f"+++ b/{RULES}" in patch
    subprocess.run(["patch", "-sp1"], cwd=folder, input=patch, text=True, check=True)
    given = [json.loads(line)["mem"] for line in command("replay", folder, "--jobs", listed).out.splitlines()]
    assert (given[0], given[-1]) == (2, 4)


def test_sizing_tells_of_moves_and_of_a_destination_that_has_the_last_word(tmp_path, command):
    write(tmp_path, {"tpv.yml": CONFIG, "fixed.yml": "destinations: {d: {runner: local, mem: 64}}"})
    listed = job_file(tmp_path, measured())
    assert "big → local" in command("sizing", tmp_path / "tpv.yml", "--jobs", listed).out
    assert "would have no effect" in command("sizing", tmp_path / "fixed.yml", "--jobs", listed).out


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([point(1)] * 29, "too_few"),
        ([point(31.9)] * 40 + [point(2)] * 35, "doubtful"),
        ([point(25)] * 40, "fits"),
        ([point(1, mem=None)._replace(cores=None)] * 40, "undecided"),
    ],
)
def test_nothing_is_suggested_on_poor_data(points, cause):
    tool = suggesting.sized(points, set())
    assert (tool.suggestion, tool.withheld) == (None, cause)


def test_a_killed_job_gets_more_than_it_died_of_and_later_jobs_judge_the_fit():
    tool = suggesting.sized([point(4)] * 39 + [point(7.9, mem=8.0, fate="killed")._replace(granted_gb=8)], set())
    assert tool.suggestion.formula.at(1) == 12
    assert (tool.suggestion.later, tool.suggestion.later_held) == (10, 9)


def test_noise_makes_no_slope_and_rounding_no_shared_cgroup():
    dice = random.Random(2)
    points = [point(dice.lognormvariate(1, 0.3), dice.uniform(0, 50), tool=dice.choice("ab")) for _ in range(2000)]
    assert suggesting.sized(points, set()).suggestion.formula.per_gb == 0
    assert peaks.shared_among((one.tool, round(one.peak_gb, 1)) for one in points) == set()
    assert suggesting.shared_peaks([*points, *(point(2.8, tool=name) for name in "ababab")]) == {2.8}


def imported(site, table, **options):
    upload = jobs.receive(site, "t.csv", SimpleUploadedFile("t", table.encode()), len(table), by="ada")
    jobs.confirm(upload, TableOptions(**options))
    work()
    return fresh(upload)


def test_a_later_import_adds_usage_and_undoing_it_takes_that_back(upload):
    site = upload().site
    imported(site, "id,tool,size_gb,mem,Peak MB\n7,align,3,64,\n")
    assert not JobUsage.objects.exists()  # `mem` may be what it was granted
    imported(site, "id,tool,cpu_s\n7,align,1:00:00\n")
    row = "7\talign\tok\t99\t1\t60.0000000\t4.0000000\t2147483648.0000000\t2026-03-01 10:00:00\n"
    later = imported(site, row, columns=["job-metrics"])
    (measure,) = usage.of_tool(site, "align")
    assert (measure.size_gb, measure.mem_gb, measure.cpu_s, measure.granted_cores) == (3, 2, 3600, 4)
    jobs.undo(later, by="ada")
    assert usage.of_job(site.jobs.get()).mem_gb is None


def test_from_the_list_to_a_draft_and_its_review_with_both_lines(upload, signed_in):
    revision = upload(CONFIG)
    site = revision.site
    client = signed_in()
    assert "Nothing to size yet" in text(client.get("/sites/lab/sizing/"))
    jobs.import_now(site, [RecordedJob(job=row) for row in measured()], by="ada")
    address = f"/sites/lab/sizing/tool/?tool={FOLD}"
    client.get(address)
    work()
    assert "* input_size" in text(client.get("/sites/lab/sizing/"))
    page = client.get(address)
    assert all(said in text(page) for said in ("60 from about 5", "by big tpv.yml:8", "later jobs", "big → local"))
    assert f'href="{site.jobs.first().get_absolute_url()}"' in page.content.decode()

    client.post(f"/sizings/{StoredSizing.objects.get().pk}/draft/", {"tool": FOLD})
    work()
    review = StoredReview.objects.get()
    assert "none would newly lack it" in text(client.get(review.get_absolute_url()))
    client.get(f"{address}&review={review.pk}")
    work()
    assert all(said in text(client.get(f"{address}&review={review.pk}")) for said in ("Before: 40", "sized_from_usage"))

    smaller = reviews.request_review(revision, upload(CONFIG.replace("mem: 40", "mem: 8")), by="ada")
    work()
    short = [row for row in measured() if row.size_gb <= 5 and row.usage.mem_gb > 8]
    assert fresh(smaller).tone == "bad"
    assert len(client.get(f"/reviews/{smaller.pk}/jobs/?kind=too-small").context["jobs"]) == len(short)

    erasure.erase_user(site, "u0@example.org", by="ada")
    assert (StoredSizing.objects.count(), JobUsage.objects.count()) == (0, 60)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("input_size > 5", "user is None", "overrides the rule big"),
        ("mem: 40", "mem: 20 * factor\n    context: {factor: 2}", "also goes by factor"),
    ],
)
def test_a_patch_leaves_out_what_the_measured_jobs_tell_nothing_of(tmp_path, command, old, new, said):
    folder = write(tmp_path / "config", {"tpv.yml": CONFIG.replace(old, new)})
    arguments = ["sizing", folder, "--jobs", job_file(tmp_path, measured()), "--format", "patch"]
    ran = command(*arguments)
    assert (ran.out, said in ran.err) == ("", True)
    assert "sized_from_usage" in command(*arguments, "--tool", "fold").out


def test_neither_an_unsized_job_nor_a_kill_with_a_low_peak_gets_less_than_it_needs():
    small = [point(2, size) for size in range(40)]
    assert suggesting.sized([*small, point(20, None)], set()).suggestion.formula.at(0) == 24
    assert suggesting.sized([*small, point(0.4, fate="killed")], set()).withheld == "fits"
    assert suggesting.sized([*small, point(900)._replace(granted_gb=32)], set()).strays == 1


def test_a_plotted_line_shows_a_band_that_lies_between_two_of_its_points(load):
    engine = load(
        "tools: {t: {mem: 4, rules: [{id: narrow, if: 3 < input_size < 3.1, mem: 32}]}}\ndestinations: {d: {runner: x}}"
    )
    stretches = sizing.plotted_lines(engine, job("t", 1), [1, 10], []).mem
    assert [(stretch.rule, round(stretch.amounts[0][0], 2), stretch.amounts[0][1]) for stretch in stretches] == [
        (None, 1, 4),
        ("narrow", 3, 32),
        (None, 3.1, 4),
    ]
