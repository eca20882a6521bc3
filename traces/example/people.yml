users:
  default:
    abstract: true
    rules:
      - id: training_jobs_stay_small
        if: |
          in_course = any(role.name.startswith("training") for role in user.all_roles())
          in_course and not helpers.tag_values_match(entity, ["local"]) and not helpers.tag_values_match(entity, ["interactive"])
        max_cores: 2
        max_mem: 8
        context:
          partition: training
        scheduling:
          require:
            - training
  gpu.tester@example.org:
    max_concurrent_gpus: 4
    scheduling:
      accept:
        - offline

roles:
  _national_member:
    abstract: true
    scheduling:
      accept:
        - national
    rules:
      - id: large_jobs_go_national
        if: input_size > 5 and helpers.tag_values_match(entity, ["remote"])
        scheduling:
          require:
            - national
  ocean-lab:
    inherits: _national_member
    context:
      account: ocean
      allocation_left: 12000
  forest-lab:
    inherits: _national_member
    context:
      account: forest
      allocation_left: 30000
