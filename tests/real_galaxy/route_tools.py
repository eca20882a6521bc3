"""Run by Galaxy's Python: prints what its JobConfiguration and Tool classes make of job_confs and tools."""

import json
import sys
from pathlib import Path
from unittest import mock

from galaxy.app_unittest_utils.galaxy_mock import MockApp
from galaxy.jobs import JobConfiguration
from galaxy.tool_util.parser import get_tool_source
from galaxy.tools import create_tool_from_source
from galaxy.web_stack import ApplicationStack


def tool_source(tool):
    name = tool["id"].split("/")[-2] if "/" in tool["id"] else tool["id"]
    if tool["type"] == "user_defined":
        description = {"class": "GalaxyUserTool", "id": name, "name": "x", "version": "1.0", "shell_command": "true"}
        description |= {"container": "busybox", "inputs": [], "outputs": []}
        return get_tool_source(raw_tool_source=json.dumps(description), tool_source_class="YamlToolSource")
    kind = "" if tool["type"] == "default" else f'tool_type="{tool["type"]}"'
    body = '<expression type="ecma5.1">1</expression>' if tool["type"] == "expression" else "<command>true</command>"
    text = f'<tool id="{name}" name="x" version="1.0" profile="24.0" {kind}>{body}<inputs/><outputs/></tool>'
    return get_tool_source(raw_tool_source=text, tool_source_class="XmlToolSource")


def environments(app, tool):
    """Each that Galaxy draws from, or none where it fails."""
    made = create_tool_from_source(app, tool_source(tool), guid=tool["id"] if "/" in tool["id"] else None)
    try:
        with mock.patch.object(app.job_config, "_get_single_item", list):
            found = made.get_job_destination()
    except (AssertionError, KeyError):
        return []
    return [{name: getattr(each, name) for name in ("id", "runner", "params", "env", "resubmit")} for each in found]


def answer(app, path, tools):
    app.config.job_config_file = path
    try:
        app.job_config = JobConfiguration(app)
    except Exception as error:
        return {"refused": str(error)}
    runners = [runner["id"] for runner in app.job_config.runner_plugins]
    return {"runners": runners, "tools": {tool["id"]: environments(app, tool) for tool in tools}}


def main(question, output):
    asked, app = json.loads(Path(question).read_text()), MockApp()
    settings = {
        "config_dict": {},
        "default_job_resubmission_condition": None,
        "job_resource_params_file": "none.xml",
        "preserve_python_environment": "legacy_only",
        "use_tasked_jobs": False,
        "track_jobs_in_database": True,
        "interactivetools_enable": True,
        "is_set": lambda name: True,
    }
    for name, value in settings.items():
        setattr(app.config, name, value)
    app.application_stack = ApplicationStack(app=app)
    app.job_metrics = mock.MagicMock()
    answers = {name: answer(app, path, asked["tools"]) for name, path in asked["job_confs"].items()}
    Path(output).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
