"""A tighter compression for records."""

import zlib

# A record is too short to repeat much of itself, and a site stores millions. So zlib is told beforehand what most
# of them say. Stored records cannot be read without these very bytes: never change them.
_RECORD_WORDS = (
    b'"nativeSpecification":"--nodes=1 --ntasks=1 --ntasks-per-node=1 --cpus-per-task= --mem= --time= --partition='
    b'"native_specification":"submit_native_specification":"request_cpus":"request_memory":"requirements":'
    b'"docker_enabled":true,"singularity_enabled":true,"require_container":true,"outputs_to_working_directory":false,'
    b'"singularity_volumes":"$job_directory:rw,$galaxy_root:ro,$tool_directory:ro,$working_directory:rw,/tmp:rw'
    b'"singularity_default_container_id":"/cvmfs/singularity.galaxyproject.org/all//cvmfs/data.galaxyproject.org:ro'
    b'"jobs_directory":"transport":"curl","remote_metadata":false,"default_file_action":"remote_transfer",'
    b'"dependency_resolution":"remote","rewrite_parameters":true,"persistence_directory":"metadata_strategy":"extended"'
    b'{"name":"SINGULARITYENV__JAVA_OPTIONS","value":"-Xmx -Xms -Djava.io.tmpdir=$_GALAXY_JOB_TMP_DIR"},{"execute":"'
    b'{"stored_version":2,"kind":"record","format":1,"id":"","config":"","loaded_at":"20","handler":"handler_","time":'
    b'"20","attempt":1,"job":{"id":"","tool":{"id":"toolshed.g2.bx.psu.edu/repos/iuc/+galaxy0","version":"","type":'
    b'"default","requires_galaxy_python_environment":false,"resources":{},"uuid":null,"version_made_up":false},'
    b'"user":{"id":,"email":"","username":"","roles":[],"preferences":{}},"inputs":[{"name":"input","size_gb":0.,'
    b'"extension":"fastqsanger.gz","metadata":{},"dataset_id":,"hda_id":,"multiple":false,"dataset_name":null,'
    b'"object_store_id":null}],"params":{"input":{"values":[{"id":,"src":"hda"}]},"__current_case__":0,"__index__":0,'
    b'"__input_ext":"chromInfo":"dbkey":"?"},"history_tags":[],"has_history":true,"state":"new","attempt":1,"queue":'
    b'{"tool_jobs":0,"user_tool_jobs":0},"seed":0,"facts":{"context":{},"pools":{},"destinations":{}},"unknown":[],'
    b'"untyped_params":false},"resubmitted":null,"has_resource_request":false,"queue":{},"pools":{},"pools_down":[],'
    b'"blocks":[{"code":"","value":true,"log":[{"level":"info","text":"","line":}],'
    b'"withheld":false}],"decided":{"outcome":"scheduled","destination":"","runner":"","cores":1,"mem":,"gpus":0,'
    b'"params":{},"env":[{"name":"","value":""}],"resubmit":[],"tags":[],"type":"","message":""}}'
    b'"value":false,"is_partial":false,"raised":null,"changes":[],"assigned":{},"log":[],"lines_left_out":0,'
    b'"withheld":false},{"code":"'
)


def compress_record(data: bytes) -> bytes:
    compressor = zlib.compressobj(zdict=_RECORD_WORDS)
    return compressor.compress(data) + compressor.flush()


def decompress(packed: bytes | memoryview) -> bytes:
    """Decompress any stored text. zlib notes in each one whether it needs the dictionary."""
    decompressor = zlib.decompressobj(zdict=_RECORD_WORDS)
    data = decompressor.decompress(packed)
    if not decompressor.eof:
        raise zlib.error("The stored text is cut short.")
    return data
