"""Our renderer against the real Ansible: each expression gives the same text in both, or fails in both."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from traces.engine.child.ansible.session import Session
from traces.engine.child.templates.filters import FILTERS, TESTS

# Jinja warns of `'\.'` in a string, which admins do write.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:invalid escape sequence:DeprecationWarning")]

LINES = Path(__file__).with_name("ansible_expressions.txt").read_text().splitlines()
EXPRESSIONS = [line for line in LINES if line and not line.startswith("#")]
VARIABLES = {
    "nodes": [
        {"name": "a", "gpu": False, "mem": 8, "tags": ["x", "y"]},
        {"name": "b", "gpu": False, "mem": 4, "tags": []},
    ],
    "numbers": [1, 2, 3],
    "mapping": {"a": 1, "b": {"c": [2]}},
    "lines": "one\ntwo\n\nthree",
    "nothing": None,
}
# Ansible reads backslashes, and keeps types, differently in each of these places.
PLACES = ("template", "variable", "within a variable", "statement")
PLAY = """
- hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - debug:
        msg: "{{ lookup('template', item ~ '.j2') }}"
      loop: "{{ range(count) | list }}"
      register: each
      ignore_errors: true
    - copy:
        dest: ./rendered.json
        content: "{{ each.results | map('dict2items') | map('selectattr', 'key', 'in', ['failed', 'msg']) | map('items2dict') | to_json }}"
"""


def case(expression, place, number):
    """The template, and the variables that it needs."""
    braced = f"{{{{ {expression} }}}}"
    if place == "template":
        return f"<{braced}>\n", {}
    values = {
        "variable": braced,
        "within a variable": f"({braced})",
        "statement": f"{{% set it = {expression} %}}({{{{ it }}}})",
    }
    return f"<{{{{ v{number} }}}}>\n", {f"v{number}": values[place]}


@pytest.fixture(scope="module")
def by_ansible(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ansible")
    asked = [(expression, place) for expression in EXPRESSIONS for place in PLACES]
    variables = VARIABLES | {"count": len(asked)}
    for number, (expression, place) in enumerate(asked):
        template, own = case(expression, place, number)
        (folder / f"{number}.j2").write_text(template)
        variables |= own
    (folder / "vars.yml").write_text(yaml.safe_dump(variables, sort_keys=False))
    (folder / "play.yml").write_text(PLAY)
    settings = {"ANSIBLE_HOME": str(folder), "ANSIBLE_REMOTE_TEMP": str(folder), "LC_ALL": "C.UTF-8"}
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "localhost,", "-c", "local", "play.yml"]
    command += ["-e", f"ansible_python_interpreter={sys.executable}"]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | settings, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    results = json.loads((folder / "rendered.json").read_text())
    return {one: None if result["failed"] else result["msg"] for one, result in zip(asked, results, strict=True)}


def by_us(expression, place):
    template, own = case(expression, place, 0)
    variables = {"name": "vars.yml", "text": yaml.safe_dump(VARIABLES | own, sort_keys=False)}
    session = Session(converse=None)
    next(session.start(variable_files=[variables], variables={}))
    (rendered,) = session.render(template={"name": "t.j2", "text": template})
    return None if rendered.problems or rendered.undefined else rendered.file.text


@pytest.mark.parametrize("place", PLACES)
def test_each_expression_renders_as_in_ansible(by_ansible, place):
    pairs = {expression: (by_us(expression, place), by_ansible[expression, place]) for expression in EXPRESSIONS}
    assert sum(theirs is None for _, theirs in pairs.values()) < len(pairs) / 5
    assert {expression: pair for expression, pair in pairs.items() if pair[0] != pair[1]} == {}


def test_every_filter_and_test_of_ours_is_compared():
    assert {*FILTERS, *TESTS} - set(re.findall(r"\w+", "\n".join(EXPRESSIONS))) == set()
