global:
  default_inherits: default
  context:
    partition: main
    jobs_per_user: null
    # Core hours that the user's group has left on the national cluster. In production, a script keeps it current.
    allocation_left: 0
  resource_pool_store:
    class: tpv.core.resource_pool.InMemoryAllocationStore

tools:
  default:
    abstract: true
    cores: 1
    mem: cores * 4
    gpus: 0
    env:
      _JAVA_OPTIONS: -Xmx{int(mem)}G
    scheduling:
      reject:
        - offline
    rules:
      - id: wait_for_own_jobs
        if: |
          user and jobs_per_user and helpers.concurrent_job_count_for_tool(app, tool, user) >= jobs_per_user
        execute: |
          from galaxy.jobs.mapper import JobNotReadyException
          raise JobNotReadyException()

pools:
  gpu_share:
    max_concurrent_gpus: 2
    scheduling:
      require:
        - gpu
