global:
  default_inherits: default
  context: {max_hours: 4}
tools:
  default:
    cores: 1
    mem: 4
    rules:
      - id: large_jobs_prefer_north
        if: entity.mem == 64
        scheduling: {prefer: [big-mem-north]}
  assemble:
    cores: 4
    mem: 24
  laddered:
    rules:
      - {id: first, if: input_size > 1, mem: 12}
  plot_summary: {mem: 2}
  plot: {mem: 12}
  https://shed.example.org/repos/lab/tiler/tiler/.*: {mem: 64}
  toolshed.g2.bx.pus.edu/repos/lab/cut/cut/.*: {mem: 64}
  misspelt:
    memory: 8
    context: {max_huors: 9}
    scheduling:
      prefer: [big-mem-suoth]
      require: [gpus]
  twice:
    rules:
      - {id: medium, if: 10 <= input_size < 50, mem: 12}
      - {id: medium, if: input_size >= 50, mem: 48}
  gapped:
    cores: 8
    mem: 32
    rules:
      - {id: small, if: input_size < 0.1, cores: 1}
      - {id: medium, if: 1 <= input_size < 2, cores: 4}
  unnamed:
    rules:
      - {if: input_size > limit, mem: 8}
  unfinished:
    rules:
      - {if: input_size >, mem: 8}
  tagged:
    rules:
      - {if: job.history.tags, execute: entity.memory = 4, cores: 2}
  divides:
    rules:
      - {if: input_size > 10, mem: 8 / 0}
  huge: {mem: 900}
  huge_too: {inherits: huge}
  grows:
    rules:
      - {if: input_size > 50, mem: 900}
  reversed:
    scheduling: {prefer: [big-mem-north]}
    rank: |
      sorted(candidate_destinations, key=lambda d: d.id, reverse=True)
roles:
  course: {max_mem: 8}
  staff: {max_mem: 200}
destinations:
  _cloud:
    runner: slurm
    max_accepted_mem: 240
    params: {tmp_dir: true, request: "cpus={cores} hours={max_hours}"}
  north:
    inherits: _cloud
    params: {tpm_dir: false}
    scheduling: {accept: [big-mem-north, big-mem-south]}
  small:
    runner: slrum
    mem: 8
    min_accepted_cores: 4
    max_accepted_cores: 2
  gpu:
    scheduling: {require: [gpu]}
