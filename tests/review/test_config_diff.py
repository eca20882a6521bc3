import subprocess

import pytest

from tests.support import CONFIG
from traces.config import editing, patches, repairs
from traces.documents.base import InputError
from traces.documents.files import Upload
from traces.review.config_diff import config_changes
from traces.review.review_wording import change_sentence

RULES = "tools:\n  t:\n    rules:\n"


def sentences(load, before, after):
    return [
        (change_sentence(each), len(each.heirs)) for each in config_changes(load(before).config, load(after).config)
    ]


def test_layout_comments_and_harmless_order_are_no_change(load):
    before = "tools:\n  a: {mem: cores*2, rules: [{if: 'x>1', mem: 3}]}\n  b: {rules: [{if: true}]}"
    after = "tools:\n  b:\n    rules:\n      - if: 'True'\n  a:  # hello\n    mem: (cores * 2)\n    rules:\n      - mem: 3\n        if: |\n          x > 1  # why\n"
    assert sentences(load, before, after) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (CONFIG, CONFIG.replace("cores * 4", "cores * 5"), [("Tool `base` changes `mem` from `cores * 4` to `cores * 5`", 1)]),
        (CONFIG, CONFIG.replace("reject: [offline]", "accept: [offline]"), [("Tool `base` moves `offline` from reject to accept", 1)]),
        (RULES + "      - {if: a, mem: 1}", RULES + "      - {if: b}\n      - {if: a, mem: 2}", [("Rule 1 of tool `t` is added", 0), ("Rule 2 of tool `t` changes `mem` from `1` to `2`", 0)]),
        (RULES + "      - {id: a, if: a}\n      - {id: b, if: b}", RULES + "      - {id: b, if: b}\n      - {id: a, if: a}", [('Tool `t` changes `order of rules` from `["a", "b"]` to `["b", "a"]`', 0)]),
        ("tools: {ab: {mem: 1}, a: {mem: 2}}", "tools: {a: {mem: 2}, ab: {mem: 1}}", [("Tool `a` now applies before `ab`", 1)]),
        ("destinations: {a: {}, b: {}}", "destinations: {b: {}, c: {}}", [("Destination `a` is removed", 0), ("Destination `c` is added", 0)]),
    ],
)  # fmt: skip
def test_a_change_is_named_once_where_it_was_made(load, before, after, expected):
    assert sentences(load, before, after) == expected


def offline(load, text):
    engine = load(text)
    files = [each.model_copy(update={"upload": each.name}) for each in engine.files]
    return editing.take_offline(engine.config, files, [Upload(name="1.yml", text=text)], ["d"])["1.yml"]


@pytest.mark.parametrize(
    "fields",
    [
        "",
        "    scheduling:\n      accept: [a]\n",
        "    scheduling:\n      require: [a]  # why\n",
        "    scheduling:\n      require: []\n",
        "    scheduling:\n      require:\n      - a\n",
        "    rules:\n      - if: true\n        scheduling:\n          require: [a]\n",
    ],
)
def test_taking_a_destination_offline_only_adds_the_tag(load, fields):
    text = f"destinations:\n  d:\n    runner: x\n{fields}  e:\n    runner: x\n"
    assert sentences(load, text, offline(load, text)) == [("Destination `d` now requires `offline`", 0)]


def test_a_destination_that_cannot_be_edited_says_how_to_do_it_by_hand(load):
    with pytest.raises(InputError, match="by hand"):
        offline(load, "destinations:\n  d: &shared\n    runner: x\n  e: *shared\n")


def test_a_patch_applies_with_crlf_and_without_a_last_line_end(tmp_path):
    before = "a: 1\r\nb: 2"
    after = repairs.with_line_ends_of(before, "a: 1\r\nb: 3\r\nc: 4")
    (tmp_path / "t.yml").write_bytes(before.encode())
    patch = patches.patch([Upload(name="t.yml", text=before)], [Upload(name="t.yml", text=after)])
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "t.yml").read_bytes() == after.encode()


def test_another_default_entry_is_one_change(load):
    before = """
global: {default_inherits: old}
tools:
  old: {abstract: true, cores: 1, mem: 4, env: {A: b}, rules: [{if: input_size > 1, mem: 8}]}
  new: {abstract: true, cores: 1, gpus: 1, rules: [{if: input_size > 2, mem: 9}]}
  bwa: {cores: 2}
"""
    after = before.replace("inherits: old", "inherits: new")
    changed = ("`global` changes `default_inherits` from `old` to `new`", 0)
    assert sentences(load, before, after) == [changed]
    edited = sentences(load, before, after.replace("cores: 2", "cores: 3"))
    assert sorted(edited) == [("Tool `bwa` changes `cores` from `2` to `3`", 0), changed]
