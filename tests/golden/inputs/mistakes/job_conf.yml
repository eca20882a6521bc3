runners:
  slurm:
    load: galaxy.jobs.runners.slurm:SlurmJobRunner
  local:
    load: galaxy.jobs.runners.local:LocalJobRunner
execution:
  default: tpv
  environments:
    tpv:
      runner: dynamic_tpv
      tpv_config_files: [earlier.yml, later.yml]
    here:
      runner: local
      tags: quick
tools:
  - {id: upload1, environment: here}
  - {id: lost, environment: nowhere}
