"""What an id alone tells of a tool in Galaxy 26.1. The tests against a real Galaxy hold this equal to its own."""

from packaging.version import InvalidVersion, Version

_ALWAYS_IN_GALAXY_PYTHON = """
    upload1 send_to_cloud __DATA_FETCH__ directory_uri export_remote laj_1 gff2bed1 gff_filter_by_feature_count
    Interval_Maf_Merged_Fasta2 GeneBed_Maf_Fasta2 maf_stats1 Interval2Maf_pairwise1 MAF_To_Interval1 MAF_filter
    MAF_To_Fasta1 MAF_Reverse_Complement_1 MAF_split_blocks_by_species1 MAF_Limit_To_Species1 maf_by_block_number1
    CONVERTER_bed_to_fli_0 CONVERTER_gff_to_fli_0 CONVERTER_gff_to_interval_index_0 CONVERTER_maf_to_fasta_0
    CONVERTER_maf_to_interval_0 qualityFilter pileup_interval count_gff_features lastz_paired_reads_wrapper subRate1
    find_diag_hits column_join gd_coverage_distributions gd_dpmix gd_pca gd_phylogenetic_tree gd_population_structure
    gd_prepare_population_structure
"""
ALWAYS_IN_GALAXY_PYTHON = _ALWAYS_IN_GALAXY_PYTHON.split()
IN_GALAXY_PYTHON_BEFORE = {
    "meme_fimo": "5.0.5",
    "Extract genomic DNA 1": "3.0.0",
    "fetchflank": "1.0.1",
    "gops_intersect_1": "1.0.0",
    "lastz_wrapper_2": "1.3",
    "PEsortedSAM2readprofile": "1.1.1",
    "sam_to_bam": "1.1.3",
    "sam_pileup": "1.1.3",
    "vcf_to_maf_customtrack1": "1.0.1",
    "secure_hash_message_digest": "0.0.2",
    "join1": "2.1.3",
    "wiggle2simple1": "1.0.1",
    "CONVERTER_wiggle_to_interval_0": "1.0.1",
    "aggregate_scores_in_intervals2": "1.1.4",
    "CONVERTER_fastq_to_fqtoc0": "1.0.1",
    "CONVERTER_tar_to_directory": "1.0.1",
    "tabular_to_dbnsfp": "1.0.1",
    "cufflinks": "2.2.1.3",
    "Convert characters1": "1.0.1",
    "substitutions1": "1.0.1",
    "winSplitter": "1.0.1",
    "Interval2Maf1": "1.0.1+galaxy0",
}
_DATA_SOURCES = """
    biomart biomart_test cbi_rice_mart diced_database ebi_sra_main eupathdb flymine flymine_test gramenemart
    hapmapmart hbvar intermine metabolicmine modENCODEfly modENCODEworm modmine mousemine ncbi_datasets_source ratmine
    sra_source ucsc_table_direct1 ucsc_table_direct_archaea1 ucsc_table_direct_test1 wormbase wormbase_test yeastmine
    zebrafishmine
"""
BUNDLED_TYPES = dict.fromkeys(_DATA_SOURCES.split(), "data_source") | {
    "__EXPORT_HISTORY__": "export_history",
    "__EXPORT_HISTORY_TO_URI__": "export_history",
    "__IMPORT_HISTORY__": "import_history",
    "__SET_METADATA__": "set_metadata",
    "param_value_from_file": "expression",
    "pick_value": "expression",
}
# The datatype converters whose ids do not start with CONVERTER_.
_OTHER_CONVERTERS = """
    bigwigtowig csv_to_tabular lped2fpedconvert lped2pbedconvert pbed2ldindepconvert pbed2lpedconvert tabular_to_csv
    tabular_to_dbnsfp ucsc_bigbedtobed
"""
OTHER_CONVERTERS = frozenset(_OTHER_CONVERTERS.split())
# Some of the tools that come with Galaxy. Their ids are short, so a key may catch one by accident.
BUILT_IN = ["interactive_tool_jupyter_notebook", "cat1", "sort1", "Cut1", "Filter1", "Grep1", "join1", "upload1"]
_TYPES_WITH_OWN_PYTHON = {"default", "manage_data", "interactive", "data_source", "data_source_async", "user_defined"}


def own_id(tool_id: str) -> str:
    """Return the id in the tool's own file, which Galaxy calls `old_id`."""
    return tool_id.split("/")[-2] if tool_id.count("/") >= 5 else tool_id


def type_of(tool_id: str) -> str:
    if own_id(tool_id).startswith("interactive_tool_"):
        return "interactive"
    return BUNDLED_TYPES.get(tool_id, "default")


def is_converter(tool_id: str) -> bool:
    """Return whether Galaxy's own datatypes_conf.xml has this tool as a converter."""
    return tool_id.startswith("CONVERTER_") or tool_id in OTHER_CONVERTERS


def needs_galaxy_python(tool_id: str, version: str | None, tool_type: str) -> bool:
    """Decide as with Galaxy's default `preserve_python_environment`."""
    name = own_id(tool_id)
    if tool_type not in _TYPES_WITH_OWN_PYTHON or name in ALWAYS_IN_GALAXY_PYTHON:
        return True
    if not version or name not in IN_GALAXY_PYTHON_BEFORE:
        return False
    try:
        return Version(version) < Version(IN_GALAXY_PYTHON_BEFORE[name])
    except InvalidVersion:
        return True  # Galaxy sorts such a version before all others
