"""Our reading of job_confs beside that of Galaxy's own JobConfiguration and Tool classes."""

import json
import subprocess
from pathlib import Path

import pytest

from traces.documents.files import ConfigFile
from traces.documents.job import Tool
from traces.documents.routing import Routing
from traces.sources.config import job_conf

SHED = "toolshed.example.org/repos/iuc/Suite"
TOOLS = [
    *(Tool(id=name) for name in ("cat1", "Sort1", "upload1", "__DATA_FETCH__", "gff2bed1", "join1", "cat10")),
    *(Tool(id=f"{SHED}/{name}") for name in ("BWA/1.0", "BWA/2.0", "other/1.0", "column_join/1.0")),
    Tool(id="pick", type="expression"),
    Tool(id="notebook", type="interactive"),
    Tool(id="mine", type="user_defined"),
]
YAML = """\
runners:
  local: {load: local}
  unused: {load: local, enabled: false}
execution:
  default: tpv
  environments:
    tpv: {runner: dynamic_tpv, tpv_config_files: [a.yml]}
    one: &one {runner: local, slots: 1, tags: [pair], env: [{name: A, value: b}]}
    two: {runner: local, params: {slots: 2}, ignored: 1, tags: [pair, one_more], resubmit: [{environment: one}]}
    three: {<<: *one, tags: [], enabled: "yes"}
    shut: {runner: local, enabled: false}
"""
LONE = "runners: {}\nexecution:\n  environments:\n    - {id: tpv, runner: dynamic_tpv, tpv_configs: [a.yml]%s}\n"
XML = """\
<?xml version="1.0"?>
<job_conf>
  <macros>
    <import>macros.xml</import>
    <token name="@QUEUE@">@KIND@-queue</token>
    <xml name="send" tokens="tool" token_to="one"><tool id="@TOOL@" destination="@TO@"/></xml>
  </macros>
  <plugins><plugin id="local" type="runner" load="local"/></plugins>
  <destinations default="tpv">
    <destination id="tpv" runner="dynamic">
      <param id="function">map_tool_to_destination</param>
      <param id="tpv_config_files">a.yml, b.yml</param>
    </destination>
    <expand macro="cluster" name="one">
      <token name="extra"><env id="A" raw="true">@QUEUE@</env></token>
      <param id="own"> __NAME__ <!-- a comment -->!</param>
    </expand>
    <expand macro="cluster" name="two" slots="8">
      <param id="container"><container type="singularity"> image </container></param>
      <resubmit condition="walltime_reached" destination="one"/>
    </expand>
  </destinations>
  <tools>
    <expand macro="send" tool="SORT1"/>
    <expand macro="send" tool="bwa" to="pair"/>
    <tool id="cat1" destination="one"><param id="source">trackster</param></tool>
    <tool id="cat1" destination="two"/>
    <tool id="upload1" handler="h"/>
    <tool class="local" destination="two"/>
    <tool class="local" destination="one"/>
  </tools>
</job_conf>
"""
MACROS = """\
<macros>
  <token name="@KIND@">long</token>
  <token name="@QUEUE@">overridden</token>
  <macro name="queue"><param id="queue">@QUEUE@</param></macro>
  <xml name="cluster" tokens="name" token_slots="4" token_quote="__">
    <destination id="__NAME__" runner="local" tags="pair, __NAME___tag">
      <param id="slots">__SLOTS__</param>
      <expand macro="queue"/>
      <yield name="extra"/>
    </destination>
  </xml>
</macros>
"""


def with_tools(*entries):
    return YAML + "tools:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries)


ROUTING = {
    "no-tools.yml": YAML,
    "static-default.yml": YAML.replace("default: tpv", "default: two"),
    "tag-default.yml": YAML.replace("default: tpv", "default: pair"),
    "tag-like-an-id.yml": YAML.replace("one_more", "tpv"),
    "tags-as-text.yml": YAML.replace("tags: []", "tags: xy").replace("default: tpv", "default: x"),
    "implicit-default.yml": LONE % "",
    "ids.yml": with_tools(
        "id: bwa, environment: one",
        f"id: {SHED}/bwa/, environment: two",
        f"id: {SHED}/BWA/2.0, environment: three",
        "id: SORT1, destination: one",
        "id: cat1, environment: pair",
        "id: other, environment: shut",
    ),
    "classes.yml": with_tools(
        "class: requires_galaxy, environment: two",
        "class: local, environment: one",
        "class: user_defined, environment: three",
        "id: upload1, handler: h",
    ),
    "one-class.yml": with_tools("class: requires_galaxy, environment: two"),
    "params.yml": with_tools(
        "id: cat1, environment: one, source: x",
        "id: cat1, environment: two",
        "id: sort1, environment: one, params: {source: x}",
        f"id: {SHED}/bwa, environment: one, source: x",
        "id: bwa, environment: two, source: y",
        "class: local, environment: one",
        "class: local, environment: two",
    ),
    "macros-in-use.xml": XML,
}
REFUSED = {
    "unknown-default.yml": YAML.replace("default: tpv", "default: shut"),
    "no-default.yml": LONE % ", tags: [a]",
    "tools-not-a-list.yml": YAML + "tools: {cat1: {environment: one}}",
    "bad-tool-entry.yml": with_tools("class: remote, environment: one"),
}
COMPLAINTS = {
    "unknown-default.yml": "'shut' does not match a defined id or tag",
    "no-default.yml": "No default specified",
    "tools-not-a-list.yml": "'str' object has no attribute 'get'",
    "bad-tool-entry.yml": "restart Galaxy. remote",
}


@pytest.fixture(scope="module")
def galaxy(galaxy_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job_confs")
    for name, text in (ROUTING | REFUSED | {"macros.xml": MACROS}).items():
        (folder / name).write_text(text)
    paths = {name: str(folder / name) for name in ROUTING | REFUSED}
    (folder / "asked.json").write_text(json.dumps({"job_confs": paths, "tools": [tool.model_dump() for tool in TOOLS]}))
    script = Path(__file__).with_name("route_tools.py")
    subprocess.run([galaxy_python, script, "asked.json", "answers.json"], cwd=folder, check=True, timeout=600)
    return json.loads((folder / "answers.json").read_text())


def read(name, text):
    return job_conf.read(name, text, {"macros.xml": MACROS}.__getitem__).job_conf


def environments(routing, tool):
    names = [route.environment if route else routing.dispatcher for route in routing.routes(tool)]
    fields = {"id", "runner", "params", "env", "resubmit"}
    return [routing.job_conf.environments[name].model_dump(include=fields) for name in names if name]


@pytest.mark.parametrize("name", ROUTING)
def test_tools_reach_the_environments_that_galaxy_gives_them(galaxy, name):
    conf = read(name, ROUTING[name])
    routing = Routing(job_conf=conf, source=ConfigFile(name=name, text=""), dispatcher="tpv")
    for tool in TOOLS:
        tool.version = tool.effective_version or "1.0"
    ours = {tool.id: environments(routing, tool) for tool in TOOLS}
    assert {"runners": [runner.id for runner in conf.runners], "tools": ours} == galaxy[name]


@pytest.mark.parametrize("name", REFUSED)
def test_what_keeps_galaxy_from_starting_is_a_fault(galaxy, name):
    assert COMPLAINTS[name] in galaxy[name]["refused"]
    assert [fault.kind for fault in read(name, REFUSED[name]).faults] == [Path(name).stem]
