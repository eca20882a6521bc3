"""Tools that do nothing, each with the kind of input that one of the rules in tpv/ reads."""

from dataclasses import dataclass
from pathlib import Path

ALIGN = "shed.example.org/repos/lab/align/align/1.0"
_DATASET = '<param name="input" type="data" format="data"/>'
_ALIGN_INPUTS = """
    <param name="kmer" type="integer" value="21"/>
    <param name="sensitive" type="boolean"/>
    <param name="ratio" type="float" value="0.5"/>
    <param name="label" type="text" value="007"/>
    <param name="api_token" type="text" value="made-up-token"/>
    <param name="sequence" type="text" area="true" value="GATTACA"/>
    <conditional name="mode">
        <param name="kind" type="select"><option value="quick"/><option value="deep"/></param>
        <when value="quick"/>
        <when value="deep"><param name="passes" type="integer" value="2"/></when>
    </conditional>
"""
_REQUIREMENTS = """
    <requirements>
        <resource type="cores_min">4</resource>
        <resource type="ram_min">20480</resource>
    </requirements>
"""


@dataclass
class ToolFile:
    id: str
    inputs: str = '<param name="seconds" type="integer" value="0"/>'
    command: str = "true"
    more: str = ""

    @property
    def xml(self) -> str:
        return f"""<tool id="{self.id}" name="A tool" version="1.0" profile="23.0">
            {self.more}
            <command><![CDATA[echo done > '$out'; {self.command}]]></command>
            <inputs>{self.inputs}</inputs>
            <outputs><data name="out" format="txt"/></outputs>
        </tool>"""


TOOLS = [
    ToolFile(ALIGN, _ALIGN_INPUTS),
    ToolFile("merge", '<param name="parts" type="data" format="data" multiple="true"/>'),
    ToolFile("repeats", f'<repeat name="queries" title="Query">{_DATASET}</repeat>'),
    *(ToolFile(name, command="sleep $seconds") for name in ("limited", "plain")),
    ToolFile(
        "hungry",
        '<param name="needs_mb" type="integer" value="0"/>',
        r'test "\$GALAXY_MEMORY_MB" -ge $needs_mb || exit 42',
        '<stdio><exit_code range="42" level="fatal_oom"/></stdio>',
    ),
    ToolFile("declared", more=_REQUIREMENTS),
    *(ToolFile(name, _DATASET) for name in ("sized", "assemble", "wide")),
    *(ToolFile(name) for name in ("rationed", "lookup", "clocked", "fold", "broken", "huge")),
]


def bundled(venv: Path) -> Path:
    """The folder of Galaxy's own tools."""
    return next(venv.glob("lib/*/site-packages/galaxy/tools"))


def write(folder: Path, venv: Path) -> Path:
    """Gives the tool_conf.xml."""
    folder.mkdir()
    files = [bundled(venv) / "build_list.xml"]
    for number, tool in enumerate(TOOLS):
        files.append(folder / f"{number}.xml")
        files[-1].write_text(tool.xml)
    entries = "".join(f'<tool file="{file}"/>' for file in files)
    tool_conf = folder / "tool_conf.xml"
    tool_conf.write_text(f"<toolbox>{entries}</toolbox>")
    return tool_conf
