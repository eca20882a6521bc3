"""The values of Galaxy's Helm chart, uploaded alone."""

from tests.support import fresh, job, work
from traces.server.configs.actions import contents, drafts

VALUES = """\
configs:
  job_conf.yml:
    runners: {k8s: {load: "galaxy.jobs.runners.kubernetes:KubernetesJobRunner"}}
    execution:
      default: tpv_dispatcher
      environments:
        tpv_dispatcher:
          runner: dynamic
          type: python
          function: map_tool_to_destination
          rules_module: tpv.rules
          tpv_config_files: [lib/galaxy/jobs/rules/tpv_rules_local.yml]
jobs:
  rules:
    tpv_rules_local.yml:
      tools:
        align:
          mem: 6
      destinations:
        k8s:
          runner: k8s
"""


def test_a_values_file_is_read_as_the_command_reads_it(upload):
    revision = upload(VALUES, name="my-values.yml")
    trace = contents.engine(revision).trace(job("align"))
    assert (trace.destination, trace.mem) == ("k8s", 6)

    draft = drafts.take_offline(revision, ["k8s"], by="ada")
    work()
    assert contents.engine(fresh(draft)).trace(job("align")).outcome == "unplaced"
    assert "+++ b/my-values.yml" in drafts.patch(fresh(draft))
