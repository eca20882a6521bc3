destinations:
  _slurm:
    abstract: true
    runner: slurm
    params:
      native_specification: --ntasks={cores} --mem={round(mem * 1024)} --partition={partition}
  _pulsar:
    abstract: true
    runner: pulsar
    params:
      submit_native_specification: --ntasks={cores} --mem={round(mem * 1024)}
      dependency_resolution: remote
    scheduling:
      require:
        - remote

  local:
    runner: local
    max_accepted_cores: 2
    max_accepted_mem: 8
    scheduling:
      require:
        - local
  cluster:
    inherits: _slurm
    max_accepted_cores: 32
    max_accepted_mem: 120
    max_accepted_gpus: 0
    scheduling:
      accept:
        - remote
  cluster-ssd:
    inherits: _slurm
    max_accepted_cores: 16
    max_accepted_mem: 60
    max_accepted_gpus: 0
    context:
      partition: ssd
    scheduling:
      accept:
        - fast-disk
  high-memory:
    inherits: _slurm
    min_accepted_mem: 100
    max_accepted_mem: 750
    context:
      partition: highmem
  gpu:
    inherits: _slurm
    max_accepted_gpus: 2
    max_acceptable_mem: 180
    params:
      native_specification: --ntasks={cores} --mem={round(mem * 1024)} --gres=gpu:{gpus}
    scheduling:
      require:
        - gpu
  training:
    inherits: _slurm
    max_accepted_cores: 4
    max_accepted_mem: 16
    scheduling:
      require:
        - training
  notebooks:
    runner: pulsar_embedded
    params:
      docker_enabled: true
      docker_memory: "{mem}G"
    scheduling:
      require:
        - interactive
  pulsar-north:
    inherits: _pulsar
    max_accepted_cores: 16
    max_accepted_mem: 62
  pulsar-south:
    inherits: _pulsar
    max_accepted_cores: 8
    max_accepted_mem: 31
  national:
    inherits: _pulsar
    max_accepted_cores: 128
    max_accepted_mem: 500
    params:
      submit_native_specification: --ntasks={cores} --mem={round(mem * 1024)} --account={account}
    scheduling:
      require:
        - national
    rules:
      - id: wait_for_allocation
        if: allocation_left <= 0
        execute: |
          from tpv.core.entities import TryNextDestinationOrWait
          raise TryNextDestinationOrWait(f"the {account} allocation is used up")
