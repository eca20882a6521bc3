"""Names, facts and resubmissions can mean something in the job_conf, or in another dispatcher's files."""

import pytest

from tests.support import SHED
from traces.explain import tool_names

JOB_CONF = f"""
execution:
  default: tpv
  environments:
    tpv: {{runner: dynamic_tpv, tpv_config_files: [main.yml]}}
    gpus: {{runner: dynamic_tpv, tpv_config_files: [gpu.yml]}}
    direct: {{runner: local}}
tools:
  - {{id: {SHED}/lab/bwa/bwa, environment: direct}}
  - {{id: {SHED}/lab/old/old/2.0, environment: direct}}
  - {{id: fold, environment: gpus}}
"""
MAIN = f"""
tools:
  {SHED}/lab/by_id/by_id/.*:
    cores: "2 if '/1.' in tool.id else 4"
  leaves: {{resubmit: {{more: {{destination: direct}}}}}}
  returns: {{resubmit: {{more: {{destination: tpv}}}}}}
destinations:
  cluster: {{runner: slurm}}
"""
GPU = f"""
tools:
  {SHED}/lab/fold/fold/.*: {{context: {{most: 32}}, cores: most}}
destinations:
  gpu: {{runner: slurm}}
"""


@pytest.fixture
def explain(command, tmp_path):
    for name, text in {"job_conf.yml": JOB_CONF, "main.yml": MAIN, "gpu.yml": GPU}.items():
        (tmp_path / name).write_text(text)
    return lambda *arguments: command("explain", tmp_path, "--tool", *arguments)


def test_a_short_name_finds_a_tool_that_only_the_job_conf_names(explain):
    assert explain("bwa").out.startswith("Scheduled on direct")


def test_a_short_name_and_a_fact_find_another_dispatchers_entry(explain):
    assert explain("fold", "--fact", "most=8", "--fact", "queued.direct=1").out.startswith("Scheduled on gpu · 8 cores")


@pytest.mark.parametrize(
    ("tool", "remark"), [("old", "with 2.0 instead, the job gets direct"), ("by_id", "gets cluster · 4 cores")]
)
def test_a_made_up_version_that_decides_is_pointed_out_however_it_was_read(explain, tool, remark):
    assert remark in explain(tool).out


def test_two_versions_are_refused(explain):
    refused = explain(f"{SHED}/lab/old/old/2.0", "--tool-version", "1.5")
    assert (refused.status, "Leave one of them out" in refused.err) == (2, True)


def test_a_resubmission_is_followed_only_where_the_job_conf_leads_it_back(explain):
    left, returned = (explain(tool, "--attempt", "2").out for tool in ("leaves", "returns"))
    assert left.startswith("Undecided")
    assert "resubmits it to direct" in left
    assert "This is attempt 2" in returned
    assert "Assumed: each resubmission" not in returned


PATTERNS = rf"""
tools:
  {SHED}/[^/]+/staramr/staramr_search/.*: {{cores: 8}}
  .*/data_manager_.*: {{cores: 7}}
  {SHED}/lab/qiime/qiime_.*: {{cores: 5}}
  {SHED}/lab/macs/.*: {{cores: 2}}
  {SHED}/lab/macs/macs_peaks/.*: {{cores: 3}}
  {SHED}/lab/ver/ver/2\..*: {{cores: 4}}
destinations:
  d: {{runner: local}}
"""


@pytest.mark.parametrize(
    ("name", "tool_id"),
    [
        ("staramr_search", f"{SHED}/any/staramr/staramr_search/1.0.0"),
        ("data_manager_x", "toolshed.g2.bx.psu.edu/repos/any/data_manager_x/data_manager_x/1.0.0"),
        ("qiime_x", f"{SHED}/lab/qiime/qiime_x/1.0.0"),
        ("ver", f"{SHED}/lab/ver/ver/2.0"),
        ("data", "data"),
    ],
)
def test_a_short_name_finds_the_pattern_that_its_whole_id_would_meet(load, name, tool_id):
    assert tool_names.resolve(load(PATTERNS).config, name).tool.id == tool_id


def test_a_repositorys_name_is_not_taken_for_one_of_its_tools(load):
    with pytest.raises(tool_names.AmbiguousTool, match="macs_peaks"):
        tool_names.resolve(load(PATTERNS).config, "macs")
