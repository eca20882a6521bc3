"""A finding's words point to the template's lines, as its place does."""

import subprocess
import sys
from pathlib import Path

TEMPLATE = """{# Two lines that
   TPV never sees. #}
tools:
  a:
    rules:
    - {id: x, if: "True", mem: 1}
    - {id: x, if: "True", mem: 2}
destinations: {d: {runner: a}}
"""


def test_the_other_rule_with_an_id_is_named_by_its_line_in_the_template(tmp_path):
    (tmp_path / "tpv.yml.j2").write_text(TEMPLATE)
    command = [Path(sys.executable).with_name("vortexui"), "lint", tmp_path / "tpv.yml.j2"]
    assert "in the same entry, at tpv.yml.j2:6." in subprocess.run(command, capture_output=True, text=True).stdout
