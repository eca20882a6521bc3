tools:
  _portable:
    abstract: true
    scheduling:
      accept:
        - remote
    # Spreads these jobs over every place that takes them.
    rank: |
      helpers.weighted_random_sampling(candidate_destinations)
  _on_this_server:
    abstract: true
    mem: 2
    scheduling:
      require:
        - local

  upload1:
    inherits: _on_this_server
  __DATA_FETCH__:
    inherits: _on_this_server
  __SET_METADATA__:
    inherits: _on_this_server
  cat1:
    mem: 1
  sort1:
    mem: max(2, min(input_size * 2, 48))
  join1:
    mem: 6
  plot_summary:
    mem: 2
  plot:
    cores: 2
    mem: 12
  export_to_archive:
    mem: 2
    env:
      ARCHIVE_URL: https://archive.example.org
      ARCHIVE_PASSWORD: not-a-real-password
  interactive_tool_notebook:
    cores: 2
    mem: 8
    scheduling:
      require:
        - interactive
    rules:
      - id: notebooks_need_an_account
        if: user is None
        fail: Please sign in to start a notebook.

  shed.example.org/repos/mapping/quick_align/quick_align/.*:
    inherits: _portable
    rules:
      - id: quick_align_small
        if: input_size < 0.5
        cores: 1
        mem: 4
  shed.example.org/repos/mapping/splice_align/splice_align/.*:
    inherits: _portable
    rules:
      - id: splice_align_builds_index
        if: 'helpers.job_args_match(job, app, {"reference": {"source": "history"}})'
        mem: 60
  shed.example.org/repos/mapping/long_align/long_align/.*:
    inherits: _portable
  shed.example.org/repos/variants/call_variants/call_variants/.*:
    inherits: _portable
    cores: 12
  shed.example.org/repos/trees/build_tree/build_tree/.*:
    inherits: _portable
    context:
      jobs_per_user: 2
  shed.example.org/repos/chemistry/dock_ligands/dock_ligands/.*:
    inherits: _portable
  shed.example.org/repos/proteins/search_domains/search_domains/.*:
    scheduling:
      prefer:
        - fast-disk
  shed.example.org/repos/assembly/assemble_genome/assemble_genome/.*:
    mem: 96
  shed.example.org/repos/assembly/polish/polish/2.1+galaxy0:
    cores: 8
    mem: 48
  shed.example.org/repos/proteins/fold_protein/fold_protein/.*:
    scheduling:
      require:
        - gpu
  shed.example.org/repos/imaging/stitch_tiles/stitch_tiles/.*:
    scheduling:
      require:
        - disk-fast
  shed.example.org/repos/cells/cluster_cells/cluster_cells/.*:
    cores: 4
    mem: 32
    rules:
      - id: cluster_cells_limit
        if: |
          limit_gb = 40
          input_size > limit_gb
        fail: Inputs may total {limit_gb} GB at most.
