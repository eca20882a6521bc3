"""Leaving out the entries that have loaded before changes no answer, and hides no error."""

import pytest

from tests.support import job
from traces.documents.base import InputError
from traces.documents.files import ConfigFile
from traces.documents.tpv import Tpv
from traces.engine import one_job

CONFIG = """\
tools:
  first: {cores: 1}
  shed/repos/lab/parent/.*:
    mem: 7
  shed/repos/lab/fold/.*:
    inherits: shed/repos/lab/parent/.*
    cores: &many 8
  shed/repos/lab/.*:
    gpus: 1
  shed/repos/iuc/sort/.*:
    mem: 2 * cores
  shed/repos/iuc/heir/.*:
    inherits: first
  shed/repos/iuc/alias/.*:
    cores: *many
  last: {cores: 1}
destinations:
  cluster: {runner: slurm}
"""
FOLD = job("shed/repos/lab/fold/fold/1.0")


def answer(text, plain=False):
    try:
        return one_job.decision([ConfigFile(name="tpv.yml", text=text)], None, Tpv(), FOLD, [], plain=plain)
    except InputError as error:
        return error.problems


def test_only_other_tools_that_stand_alone_are_left_out():
    decided = answer(CONFIG)
    fewer = one_job._without_other_tools(
        ConfigFile(name="tpv.yml", text=CONFIG), Tpv(), FOLD, {"shed/repos/lab/parent/.*"}
    )
    assert fewer.text == CONFIG.replace("  shed/repos/iuc/sort/.*:\n    mem: 2 * cores\n", "\n\n")
    assert answer(CONFIG) == decided
    assert (decided.cores, decided.mem, decided.gpus) == (8, 7, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mem: 7", "mem: 9"),
        ("2 * cores", "2 *"),
        ("iuc/sort/.*", "iuc/sort/(.*"),
        ("iuc/sort/.*", "lab/fold"),
        ("  last:", "  shed/repos/iuc/sort/.*:\n    mem: 2 * cores\n  last:"),
        ("  first:", "  second:"),
        ("&many 8", "8"),
        ("gpus: 1", "gpus: len(mapper.config.tools)"),
        ("inherits: shed/repos/lab/parent/.*", "inherits:\n      shed/repos/iuc/sort/.*"),
    ],
)
def test_an_edit_gives_what_it_gives_on_the_whole_config(old, new):
    before = answer(CONFIG)
    assert answer(CONFIG.replace(old, new)) == answer(CONFIG.replace(old, new), plain=True) != before


def test_a_parent_that_two_files_define_stays_in_both():
    parent = "shed/repos/iuc/sort/.*"
    later = f"tools:\n  {parent}:\n    cores: 3\n  shed/repos/lab/fold/.*:\n    inherits:\n      {parent}\n"
    files = [
        ConfigFile(name="a.yml", text=CONFIG.replace("    mem: 7\n", "    gpus: 1\n")),
        ConfigFile(name="b.yml", text=later),
    ]
    decided = [one_job.decision(files, None, Tpv(), FOLD, [], plain=plain) for plain in (False, False, True)]
    assert [decision.mem for decision in decided] == [6, 6, 6]
