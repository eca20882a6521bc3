"""A table may name a tool as people do."""

import io
import json

import pytest

from tests.repositories import write
from tests.support import SHED, fresh, work
from traces.documents.job_import import TableOptions
from traces.server.jobs.actions import jobs

FOLD = f"{SHED}/lab/fold/fold"
CONFIG = f"""
tools:
  {FOLD}/.*: {{cores: 1, mem: 32}}
  {SHED}/lab/trim/trim/.*: {{mem: 2}}
  {SHED}/other/trim/trim/.*: {{mem: 3}}
  .*/data_manager_.*: {{mem: 64}}
destinations:
  cluster: {{runner: slurm}}
"""


@pytest.fixture
def run(tmp_path, command):
    def with_table(name, table, *options):
        write(tmp_path, {"config/tpv.yml": CONFIG, "jobs.csv": table})
        return command(name, tmp_path / "config", "--jobs", tmp_path / "jobs.csv", *options)

    return with_table


def memory(result):
    return [json.loads(line)["mem"] for line in result.out.splitlines()]


def test_a_name_gets_the_answer_that_explain_gives_or_a_message(run):
    result = run("replay", f"tool\nfold\nlab/fold/fold/2.0\n{FOLD}\ntrim\ncat1\n")
    assert (result.status, memory(result)) == (2, [32, 32, 32, None])
    assert all(said in result.err for said in (f"`fold` as `{FOLD}`", "jobs.csv:5", "other/trim", "whole ids: `cat1`"))


def test_ids_can_be_taken_as_typed_and_those_of_described_jobs_always_are(run):
    assert memory(run("replay", "tool\nfold\ntrim\n", "--as-typed")) == [None, None]
    assert memory(run("replay", '{"tool": {"id": "fold"}}\n{"tool_id": "fold"}\n')) == [None, 32]


def test_a_review_finds_the_jobs_of_an_entry_that_only_one_side_has(tmp_path, command):
    other = CONFIG.replace("fold/fold", "wrap/wrap")
    write(tmp_path, {"a.yml": CONFIG, "b.yml": other, "jobs.csv": "tool\nfold\nwrap\n"})
    result = command("diff", tmp_path / "a.yml", tmp_path / "b.yml", "--jobs", tmp_path / "jobs.csv")
    assert "2 recorded jobs would get other resources" in result.out


def test_sizing_writes_to_the_real_key_and_never_to_a_guessed_one(run):
    rows = "".join(f"{tool},1,{4 + n / 100}\n" for tool in ("fold", "data_manager_bwa") for n in range(40))
    table = f"tool,size_gb,peak_gb\n{rows}"
    tools = json.loads(run("sizing", table, "--format", "json").out)["tools"]
    withheld = {tool["tool"].rpartition("/")[2]: tool["withheld"] for tool in tools}
    assert withheld == {"fold": None, "data_manager_bwa": "guessed_id"}
    patch = run("sizing", table, "--format", "patch").out
    assert ("sized_from_usage" in patch, "+  fold" in patch) == (True, False)


@pytest.mark.parametrize(
    ("more", "options", "is_written"), [("", (), False), ("", ("--as-typed",), True), (f"{FOLD}/2.0,1,4\n", (), True)]
)
def test_sizing_writes_no_key_for_a_name_that_nothing_shows_to_be_a_whole_id(
    tmp_path, command, more, options, is_written
):
    rows = "".join(f"bowtie2,1,{4 + n / 100}\n" for n in range(40))
    config = f"global: {{default_inherits: base}}\n{CONFIG}".replace("tools:", "tools:\n  base: {mem: 30}")
    write(tmp_path, {"tpv.yml": config, "jobs.csv": f"tool,size_gb,peak_gb\n{rows}{more}"})
    result = command("sizing", tmp_path / "tpv.yml", "--jobs", tmp_path / "jobs.csv", "--format", "patch", *options)
    assert ("+  bowtie2$:" in result.out) == is_written


def test_an_import_stores_whole_ids_and_a_second_one_adds_nothing(upload, signed_in):
    site = upload(CONFIG).site
    data = b"tool,tool_version\nfold,2.1\ntrim,\n"
    for as_typed, counts in ((False, (1, 0, 1)), (True, (1, 1, 0))):
        received = jobs.receive(site, "jobs.csv", io.BytesIO(data), len(data), by="ada")
        assert FOLD.encode() in signed_in().get(received.get_absolute_url()).content
        jobs.confirm(received, TableOptions(as_typed=as_typed))
        work()
        assert tuple(fresh(received).report[name] for name in ("added", "known", "bad")) == counts
    assert sorted(site.jobs.values_list("tool_id", flat=True)) == [f"{FOLD}/2.1", "trim"]
