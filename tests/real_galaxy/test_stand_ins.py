"""The same expressions on our stand-ins, in the sandbox, and on Galaxy's own classes, in its own environment."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from traces.documents import galaxy_tools
from traces.documents.files import ConfigFile
from traces.documents.job import Job
from traces.engine.client import Engine

HERE = Path(__file__).parent
MODEL_FILE = HERE.parent.parent / "traces/engine/child/galaxy/model.json"


def dataset(number, name, size_gb, extension, **metadata):
    ids = {"hda_id": number, "dataset_id": 10 + number, "dataset_name": f"file {number}", "object_store_id": "fast"}
    return {"name": name, "size_gb": size_gb, "extension": extension, "metadata": metadata, **ids}


JOB = {
    "id": "4711",
    "tool": {"id": "shed.example.org/repos/lab/Align/align/2.1", "resources": {"cores_min": 4, "ram_min": 2048}},
    "user": {"id": 7, "email": "ada@example.org", "username": "ada", "roles": ["lab"], "preferences": {"a|b": "c"}},
    "history_tags": ["training", "name:Big", "#short", "site=north east", "a:b:c"],
    "inputs": [
        dataset(1, "reads", 2.5, "fasta", sequences=0, dbkey="hg38"),
        dataset(2, "parts", 1, "fastqsanger.gz"),
        dataset(3, "parts", 0.25, "txt", data_lines=12),
        dataset(4, "queries_0|input", 0.5, "txt"),
    ],
    "params": {
        "kmer": 31,
        "ratio": 0.25,
        "fast": True,
        "mode": {"__current_case__": 0, "kind": "deep", "passes": 9},
        "__job_resource": {"__current_case__": 0, "__job_resource__select": "yes", "cores": 8},
    },
    "facts": {"destinations": {"north": {"queued": 3, "running": 2}, "south": {"queued": 0, "running": 1}}},
}
PRELUDE = """
import sqlalchemy as sa
from galaxy import model
session, Job = app.model.context, app.model.Job
values = job.get_param_values(app)
reads = values["reads"]
stored = {parameter.name: parameter.value for parameter in job.parameters}
"""
EXPRESSIONS = """
job.id, job.state == "new", job.state == Job.states.NEW, job.tool_id, job.tool_version, job.user_id
job.destination_id, job.destination_params, job.input_library_datasets, job.input_dataset_collections
job.user is user, job.history.user is user, job.get_user_email()
job.hisotry
user.id, user.email, user.username
user.name
[(role.name, role.deleted) for role in user.all_roles()]
user.all_roles()[0].type == "private", len(user.all_roles_exploiting_cache())
user.extra_preferences["a|b"], user.extra_preferences["absent"], user.extra_preferences.get("other", 1)
sorted((tag.user_tname, tag.user_value, tag.value) for tag in job.history.tags)
sorted(job.history.make_tag_string_list())
job.history.tags[0].name
tool.id, tool.old_id, tool.all_ids, tool.version, tool.tool_type, tool.dynamic_tool
tool.requires_galaxy_python_environment
[(need.resource_type, need.get_value()) for need in tool.resource_requirements]
helpers.get_tool_resource_field(tool, "cores"), helpers.get_tool_resource_field(tool, "mem")
helpers.tool_version_gte(tool, "2.0"), helpers.tool_version_lt(tool, "2.1+galaxy1")
sorted(resource_params.items())
sorted(values)
values["kmer"], values["ratio"], values["fast"], sorted(values["mode"].items())
sorted(stored.items())
sorted(job.raw_param_dict().items())
tool.params_from_strings(stored, app)["mode"]["passes"], tool.get_param_values(job)["kmer"]
tool.params_from_strings(stored, app)["parts"][1].get_size()
sorted(tool.params_from_strings({"kmer": stored["kmer"]}, app).items())
job.get_param_values()
helpers.job_args_match(job, app, {"kmer": 31}), helpers.job_args_match(job, app, {"kmer": "31"})
helpers.job_args_match(job, app, {"mode": {"kind": "deep"}})
type(values["parts"]).__name__, len(values["parts"]), [part.ext for part in values["parts"]]
[(query["__index__"], query["input"].get_size()) for query in values["queries"]]
len(reads)
type(reads).__name__, isinstance(reads, model.HistoryDatasetAssociation), isinstance(reads, model.Dataset)
isinstance(reads, app.model.HistoryDatasetCollectionAssociation), isinstance(user, model.User), bool(reads)
reads.id, reads.name, reads.ext, reads.extension, reads.dataset_id, reads.dbkey, reads.has_data()
reads.get_size(), reads.dataset.get_size(), reads.dataset.file_size, reads.get_size() / 1024**3
reads.get_size() * 1.5
reads.get_size(nice_size=True), reads.dataset.get_size(nice_size=True)
reads.file_size
hasattr(reads, "file_size"), getattr(reads, "size", None)
reads.dataset.id, reads.dataset.object_store_id
reads.dataset.extension
reads.metadata.sequences, reads.metadata["sequences"], reads.metadata.get("sequences", 5)
reads.metadata.absent, reads.metadata["absent"], reads.metadata.get("absent", 5), "absent" in reads.metadata
isinstance(reads.metadata, dict), bool(reads.metadata), values["parts"][1].metadata.data_lines
sorted((row.name, row.dataset.id) for row in job.input_datasets)
input_size, helpers.get_input_size(job), helpers.get_input_size(job, "parts")
sorted(found.id for found in helpers.get_input_datasets(job, "parts"))
sorted(helpers.get_dataset_attributes(job.input_datasets).items())
[state.value for state in Job.states], Job.states.QUEUED, f"{Job.states.QUEUED}", Job.states.QUEUED == "queued"
Job.terminal_states, Job.finished_states, Job.non_ready_states
Job is model.Job, Job.table.name, Job.__table__ is Job.table, [column.name for column in Job.table.c]
Job.destination
session.query(Job).filter(Job.state == Job.states.QUEUED, Job.destination_id == "north").count()
session.query(Job.id).filter_by(state="running").count(), session().query(Job).filter_by(state="ok").first()
session.query(Job.table.c.destination_id, Job.table.c.state, sa.func.count()).filter(Job.table.c.state.in_([Job.states.QUEUED, Job.states.RUNNING])).group_by(Job.destination_id, Job.state).all()
session.scalar(sa.select(sa.func.count(Job.id)).where(Job.destination_id.in_(["south"])))
[found.state for found in session.scalars(sa.select(Job).where(Job.destination_id == "south"))]
session.execute(sa.text("select count(*) from job where state = :state"), {"state": "queued"}).scalar()
session.query(Job).join(model.User).filter(model.User.email == user.email, Job.state == "running").count()
app.model.session.query(Job).filter(Job.user_id == user.id, Job.id < job.id, Job.tool_id == tool.id).count()
isinstance(tool, __import__("galaxy.tools").tools.Tool), vars(__import__("galaxy.jobs").jobs.JobDestination(id="x"))
__import__("galaxy.tools").tools.GALAXY_LIB_TOOLS_UNVERSIONED
""".strip().splitlines()


def block_for(expression):
    return f"{PRELUDE}\ntry:\n    seen = repr(({expression}))\nexcept Exception as error:\n    seen = type(error).__name__\nseen"


@pytest.fixture(scope="module")
def on_galaxy(galaxy_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    asked = json.dumps({"described": JOB, "blocks": [block_for(expression) for expression in EXPRESSIONS]})
    command = [galaxy_python, HERE / "evaluate_on_galaxy.py", folder / "seen.json"]
    subprocess.run(command, input=asked, text=True, check=True, cwd=folder)
    return dict(zip(EXPRESSIONS, json.loads((folder / "seen.json").read_text()), strict=True))


@pytest.fixture(scope="module")
def on_stand_ins():
    rules = [{"if": f"{block_for(expression)}\nresults.append(seen)"} for expression in EXPRESSIONS]
    tool = {"rules": rules, "params": {"seen": "{__import__('json').dumps(results)}"}}
    config = {"global": {"context": {"results": []}}, "tools": {".*": tool}, "destinations": {"d": {"runner": "local"}}}
    with Engine([ConfigFile(name="tpv.yml", text=json.dumps(config))]) as engine:
        (decision,) = engine.decide([Job.model_validate(JOB)])
    assert decision.outcome == "scheduled", decision.message
    return dict(zip(EXPRESSIONS, json.loads(decision.params["seen"]), strict=True))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_stand_in_gives_what_galaxy_gives(on_stand_ins, on_galaxy, expression):
    assert on_stand_ins[expression] == on_galaxy[expression]


def test_only_the_expressions_that_are_meant_to_fail_do(on_galaxy):
    failing = [expression for expression, seen in on_galaxy.items() if seen.endswith("Error")]
    assert failing == [
        "job.hisotry",
        "user.name",
        "job.history.tags[0].name",
        "job.get_param_values()",
        "len(reads)",
        "reads.get_size() * 1.5",
        "reads.file_size",
        "reads.dataset.extension",
        "Job.destination",
    ]


def test_the_names_and_tables_are_galaxys(galaxy_python):
    described = subprocess.check_output([galaxy_python, HERE / "describe_model.py"], text=True)
    assert json.loads(MODEL_FILE.read_text()) == json.loads(described)


def test_the_type_checks_members_are_galaxys_and_tpvs(galaxy_python):
    from traces.lint.type_check import values

    described = subprocess.check_output([galaxy_python, HERE / "describe_types.py"], text=True)
    assert values.table() == json.loads(described)


def test_the_tools_that_need_galaxys_python_and_the_bundled_types_are_galaxys(galaxy_python):
    code = (
        "import json, galaxy.tools as t; print(json.dumps([t.__path__[0], t.GALAXY_LIB_TOOLS_VERSIONED], default=str))"
    )
    folder, versioned = json.loads(subprocess.check_output([galaxy_python, "-c", code]))
    assert versioned == galaxy_tools.IN_GALAXY_PYTHON_BEFORE
    openings = [
        found for path in Path(folder).parent.rglob("*.xml") for found in re.findall(r"<tool [^>]*>", path.read_text())
    ]
    tools = [dict(re.findall(r'(\w+)="([^"]*)"', opening)) for opening in openings]
    types = {tool["id"]: tool["tool_type"] for tool in tools if "tool_type" in tool}
    assert {name: types[name] for name in galaxy_tools.BUNDLED_TYPES} == galaxy_tools.BUNDLED_TYPES
    assert {galaxy_tools.type_of(name) for name, kind in types.items() if kind == "interactive"} == {"interactive"}


def test_the_datatype_converters_are_galaxys(galaxy_python):
    code = "import galaxy.datatypes as d; print(d.__path__[0])"
    datatypes = Path(subprocess.check_output([galaxy_python, "-c", code], text=True).strip())
    listed = (datatypes.parent / "config/sample/datatypes_conf.xml.sample").read_text()
    files = (datatypes / "converters" / name for name in re.findall(r'<converter file="([^"]+)"', listed))
    ids = {re.search(r'<tool[^>]* id="([^"]+)"', file.read_text())[1] for file in files}
    assert {name for name in ids if not name.startswith("CONVERTER_")} == galaxy_tools.OTHER_CONVERTERS
