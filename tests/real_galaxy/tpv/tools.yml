tools:
  sized:
    rules:
      - {id: medium, if: 0.001 <= input_size < 0.004, cores: 2}
      - {id: large, if: 0.004 <= input_size < 0.008, cores: 4, mem: 32}
      - {id: too_large, if: input_size >= 0.008, fail: "{round(input_size * 1024)} MB is too much"}
  shed.example.org/repos/lab/align/align/.*:
    rules:
      - id: select
        if: "helpers.job_args_match(job, app, {'mode': {'kind': 'deep'}})"
        cores: 2
      - id: integer
        if: "helpers.job_args_match(job, app, {'kmer': 31})"
        mem: 24
      - id: boolean
        if: job.get_param_values(app)["sensitive"]
        cores: 3
      - id: nested_integer
        if: job.get_param_values(app)["mode"]["kind"] == "deep" and job.get_param_values(app)["mode"]["passes"] > 5
        mem: 40
      - id: job_resource
        if: job.get_param_values(app).get("__job_resource", {}).get("__job_resource__select") == "yes"
        gpus: int(job.get_param_values(app)["__job_resource"]["gpu"])
  merge:
    cores: len(job.get_param_values(app)["parts"])
  repeats:
    cores: sum(1 for each in job.get_param_values(app)["queries"] if each["input"].get_size() > 0)
  assemble:
    rules:
      - id: many_sequences
        if: |
          options = job.get_param_values(app)  # keep it: metadata holds its dataset only weakly
          options["input"].metadata.get("sequences") > 10
        mem: 64
  wide:
    rules:
      - id: many_columns
        if: len(job.input_datasets[0].dataset.metadata.column_types or []) > 50
        mem: 48
  limited:
    context: {most_at_once: 1}
  rationed:
    rules:
      - id: third_run
        if: |
          from galaxy import model
          query = app.model.context.query(model.Job).filter(model.Job.tool_id == tool.id, model.Job.id < job.id)
          query.filter(model.Job.user_id == user.id).count() >= 2
        mem: 20
  lookup:
    mem: |
      import os
      try:
          with open(os.path.join(app.config.data_dir, "reference_gb.txt")) as file:
              gigabytes = int(file.read())
      except Exception:
          gigabytes = 3
      gigabytes
  clocked:
    rules:
      - id: odd_second
        if: |
          from datetime import datetime
          datetime.now().second % 2
        params: {queue: odd}
      - id: canary
        if: "True"
        execute: |
          from random import SystemRandom
          if SystemRandom().random() < 0.5:
              entity.mem = 3
  hungry:
    cores: 2  # if mapping a resubmitted job raises, Galaxy 26.1.1 dispatches no more jobs at all
    mem: 4 * int(job.destination_params.get("scale", 1) if job.destination_params else 1)
    params:
      scale: "{3 * int(job.destination_params.get('scale', 1) if job.destination_params else 1)}"
    resubmit:
      more_memory: {condition: memory_limit_reached and attempt <= 2, destination: tpv_dispatcher}
  fold:
    gpus: 1
    rules:
      - id: members_only
        if: not user or "gpu-users" not in [role.name for role in user.all_roles() if not role.deleted]
        fail: Ask for access to the GPUs
  broken:
    cores: 1 // len(job.input_datasets)
  huge:
    mem: 1000
