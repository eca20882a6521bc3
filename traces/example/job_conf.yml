# A made-up site, written to show what Vortex UI does. Some of its mistakes are on purpose.
runners:
  local:
    load: galaxy.jobs.runners.local:LocalJobRunner
  slurm:
    load: galaxy.jobs.runners.slurm:SlurmJobRunner
  pulsar:
    load: galaxy.jobs.runners.pulsar:PulsarMQJobRunner
  pulsar_embedded:
    load: galaxy.jobs.runners.pulsar:PulsarEmbeddedJobRunner
execution:
  default: tpv_dispatcher
  environments:
    tpv_dispatcher:
      runner: dynamic
      type: python
      function: map_tool_to_destination
      rules_module: tpv.rules
      tpv_config_files:
        - community.yml
        - defaults.yml
        - tools.yml
        - people.yml
        - destinations.yml
