# Stands in for a shared tool database: loaded first, and not this site's to edit.
tools:
  shed.example.org/repos/mapping/quick_align/quick_align/.*:
    cores: 4
    mem: 15
  shed.example.org/repos/mapping/splice_align/splice_align/.*:
    cores: 8
    mem: 32
  shed.example.org/repos/mapping/long_align/long_align/.*:
    cores: 8
    mem: 24
  shed.example.org/repos/mapping/sort_reads/sort_reads/.*:
    cores: 2
    mem: 8
  shed.example.org/repos/mapping/mark_duplicates/mark_duplicates/.*:
    cores: 2
    mem: 12
  shed.example.org/repos/qc/read_quality/read_quality/.*:
    cores: 1
    mem: 4
  shed.example.org/repos/qc/trim_reads/trim_reads/.*:
    cores: 4
    mem: 8
  shed.example.org/repos/qc/quality_report/quality_report/.*:
    cores: 1
    mem: 2
  shed.example.org/repos/variants/call_variants/call_variants/.*:
    cores: 8
    mem: 30
  shed.example.org/repos/variants/filter_variants/filter_variants/.*:
    cores: 1
    mem: 6
  shed.example.org/repos/variants/annotate_variants/annotate_variants/.*:
    cores: 2
    mem: 16
  shed.example.org/repos/rna/count_features/count_features/.*:
    cores: 2
    mem: 8
  shed.example.org/repos/rna/test_expression/test_expression/.*:
    cores: 2
    mem: 14
  shed.example.org/repos/rna/quantify_transcripts/quantify_transcripts/.*:
    cores: 6
    mem: 20
  shed.example.org/repos/microbes/annotate_genome/annotate_genome/.*:
    cores: 8
    mem: 28
  shed.example.org/repos/microbes/find_resistance/find_resistance/.*:
    cores: 2
    mem: 6
  shed.example.org/repos/microbes/bin_contigs/bin_contigs/.*:
    cores: 12
    mem: 48
  shed.example.org/repos/trees/align_sequences/align_sequences/.*:
    cores: 6
    mem: 18
  shed.example.org/repos/trees/build_tree/build_tree/.*:
    cores: 16
    mem: 40
  shed.example.org/repos/proteins/search_domains/search_domains/.*:
    cores: 10
    mem: 36
  shed.example.org/repos/proteins/identify_peptides/identify_peptides/.*:
    cores: 8
    mem: 30
  shed.example.org/repos/imaging/segment_cells/segment_cells/.*:
    cores: 4
    mem: 24
  shed.example.org/repos/imaging/stitch_tiles/stitch_tiles/.*:
    cores: 2
    mem: 56
  shed.example.org/repos/chemistry/dock_ligands/dock_ligands/.*:
    cores: 12
    mem: 10
  shed.example.org/repos/assembly/assemble_genome/assemble_genome/.*:
    cores: 16
    mem: 64
    rules:
      - id: community_large_assembly
        if: input_size > 20
        mem: 400
  shed.example.org/repos/assembly/assemble_transcripts/assemble_transcripts/.*:
    cores: 12
    mem: min(20 + input_size * 8, 900)
    rules:
      - id: community_transcript_limit
        if: input_size > 150
        fail: "{input_size:.0f} GB is too much to assemble. Normalise the reads first."
  shed.example.org/repos/microbes/classify_reads/classify_reads/.*:
    cores: 8
    mem: |
      database = job.get_param_values(app)["database"]
      {"viral": 8, "standard": 72}.get(database, 180)
  shed.example.org/repos/proteins/fold_protein/fold_protein/.*:
    cores: 8
    mem: 60
    gpus: 1
