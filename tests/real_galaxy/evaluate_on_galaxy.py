"""Builds one job from Galaxy's own classes, and prints what each block of code gives on it. Galaxy's Python runs this."""

import json
import sys
import tempfile
from pathlib import Path

from galaxy import model
from galaxy.app_unittest_utils.galaxy_mock import MockApp
from galaxy.jobs import HasResourceParameters
from galaxy.tool_util.parser import get_tool_source
from galaxy.tools import create_tool_from_source
from galaxy.util.bunch import Bunch
from tpv.core.loader import TPVConfigLoader

TOOL = """
<tool id="align" name="Align" version="2.1" profile="23.0">
  <requirements><resource type="cores_min">4</resource><resource type="ram_min">2048</resource></requirements>
  <command>true</command>
  <inputs>
    <param name="reads" type="data" format="data"/>
    <param name="parts" type="data" format="data" multiple="true"/>
    <repeat name="queries" title="Query"><param name="input" type="data" format="data"/></repeat>
    <param name="kmer" type="integer" value="21"/>
    <param name="ratio" type="float" value="0.5"/>
    <param name="fast" type="boolean"/>
    <conditional name="mode">
      <param name="kind" type="select"><option value="deep"/></param>
      <when value="deep"><param name="passes" type="integer" value="2"/></when>
    </conditional>
    <conditional name="__job_resource">
      <param name="__job_resource__select" type="select"><option value="yes"/></param>
      <when value="yes"><param name="cores" type="integer" value="1"/></when>
    </conditional>
  </inputs>
  <outputs/>
</tool>
"""


def make_tool(app, tool_id):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tool.xml")
        path.write_text(TOOL)
        tool = create_tool_from_source(app, get_tool_source(str(path)), config_file=str(path), guid=tool_id)
    app._toolbox = Bunch(get_tool=lambda *arguments, **options: tool)
    return tool


def make_user(app, described):
    user = model.User(email=described["email"], username=described["username"], password="unused")
    user.id = described["id"]
    app.model.context.add(user)
    app.model.context.commit()
    app.security_agent.create_private_user_role(user)
    for name in described["roles"]:
        app.model.context.add(model.UserRoleAssociation(user, model.Role(name=name)))
    user.preferences["extra_user_preferences"] = json.dumps(described["preferences"])
    return user


def make_dataset(app, described):
    dataset = model.Dataset(id=described["dataset_id"], state="ok")
    dataset.file_size = int(described["size_gb"] * 1024**3)
    dataset.object_store_id = described["object_store_id"]
    instance = model.HistoryDatasetAssociation(
        id=described["hda_id"], name=described["dataset_name"], extension=described["extension"], dataset=dataset
    )
    for name, value in described["metadata"].items():
        setattr(instance.metadata, name, value)
    app.model.context.add(instance)
    app.model.context.commit()
    return instance


def make_job(app, tool, described):
    job = model.Job()
    job.id, job.tool_id, job.tool_version = int(described["id"]), tool.id, tool.version
    user = make_user(app, described["user"])
    history = model.History(user=user)
    app.model.context.add(history)
    app.tag_handler.add_tags_from_list(user, history, described["history_tags"])
    reads, first, second, query = (make_dataset(app, given) for given in described["inputs"])
    job.user, job.history = user, history
    values = described["params"] | {"reads": reads, "parts": [first, second]}
    values["queries"] = [{"__index__": 0, "input": query}]
    for name, text in tool.params_to_strings(values, app).items():
        job.add_parameter(name, text)
    # As Galaxy's tool action lists them, which the test of imports sees it do.
    listed = {"reads": reads, "parts": first, "parts1": first, "parts2": second, "queries_0|input": query}
    for name, dataset in listed.items():
        job.add_input_dataset(name, dataset)
    app.model.context.add(job)
    return job


def fill_queue(app, loads):
    for destination, load in loads.items():
        for state, jobs in load.items():
            for _ in range(jobs):
                other = model.Job()
                other.destination_id, other.state = destination, state
                app.model.context.add(other)


def main(described, blocks):
    app = MockApp()
    app.config.preserve_python_environment = "legacy_only"  # Galaxy's default, which the mock overrides
    model.set_datatypes_registry(app.datatypes_registry)
    tool = make_tool(app, described["tool"]["id"])
    job = make_job(app, tool, described)
    fill_queue(app, described["facts"]["destinations"])
    app.model.context.commit()
    app.model.context.expire_all()  # so that every value comes from the database, as in a job handler
    wrapper = HasResourceParameters()
    wrapper.tool = tool
    context = {"app": app, "tool": tool, "user": job.user, "job": job}
    context["resource_params"] = wrapper.get_resource_parameters(job)
    results = []
    for block in blocks:
        results.append(TPVConfigLoader({}).eval_code_block(block, context))
        app.model.context.rollback()
    return results


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(main(**json.load(sys.stdin))))
