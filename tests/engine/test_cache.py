import base64
import os
import pickle
import threading

import pytest

from tests.support import CONFIG
from traces.documents.config import ParsedYaml
from traces.documents.files import ConfigFile
from traces.engine import cache, parallel
from traces.engine.child import yaml_reader
from traces.engine.client import Engine


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VORTEXUI_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", None)
    cache.keep_on_disk()
    cache._memory.clear()
    return tmp_path / "results"


def in_a_new_run(text, made):
    cache._memory.clear()
    return cache.remembered(ParsedYaml, text, lambda: ParsedYaml(packed=made)).packed


def test_a_result_is_made_once_for_each_content(folder):
    assert [in_a_new_run("a", "first"), in_a_new_run("a", "second"), in_a_new_run("b", "third")] == [
        "first",
        "first",
        "third",
    ]


def test_another_installation_does_not_use_it(folder, monkeypatch):
    in_a_new_run("a", "first")
    monkeypatch.setattr(cache, "_installation", lambda: "upgraded")
    assert in_a_new_run("a", "second") == "second"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:14] + b"\0\0" + data[16:], bytes.upper]
)
def test_a_damaged_result_is_made_again(folder, damage):
    in_a_new_run("a", "first")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert in_a_new_run("a", "second") == "second"


def test_only_its_user_can_read_it(folder):
    in_a_new_run("a", "first")
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_a_folder_that_others_can_reach_is_not_used(folder):
    in_a_new_run("a", "first")
    folder.chmod(0o770)
    cache.keep_on_disk()
    assert in_a_new_run("a", "second") == "second"
    assert len(list(folder.iterdir())) == 1


def test_it_can_be_deleted_while_in_use_or_switched_off(folder, monkeypatch):
    folder.rmdir()
    assert in_a_new_run("a", "first") == "first"
    monkeypatch.setenv("VORTEXUI_CACHE", "off")
    cache.keep_on_disk()
    assert [in_a_new_run("a", "second"), in_a_new_run("a", "third")] == ["second", "third"]


def test_what_was_used_longest_ago_goes_first(folder, monkeypatch):
    for text in "ab":
        in_a_new_run(text, "first")
    for file in folder.iterdir():
        os.utime(file, (1, 1))
    monkeypatch.setattr(cache, "DISK_BYTES", sum(file.stat().st_size for file in folder.iterdir()))
    monkeypatch.setattr(cache, "WRITES_BETWEEN_TRIMS", 1)
    in_a_new_run("a", "second")
    in_a_new_run("c", "first")
    assert [in_a_new_run("a", "third"), in_a_new_run("b", "third")] == ["first", "third"]


def test_parsed_yaml_holds_only_values():
    text = "a: &x {b: 0x1f, c: 2001-01-01, d: 1.50}\ne:  # why\n  <<: *x\n  f: |\n    g\n"
    yaml_reader.parsed_before["other"] = yaml_reader.parse_and_pack(text)
    assert yaml_reader.read_quickly("other") == yaml_reader.read_plainly(text)
    yaml_reader.parsed_before[text] = base64.b64encode(pickle.dumps(os.getcwd)).decode()
    assert yaml_reader.read_quickly(text) == yaml_reader.read_plainly(text)


@pytest.mark.parametrize("arguments", [["lint"], ["explain", "--tool", "bwa"]])
def test_a_second_run_gives_the_same_answer_and_an_edit_is_seen(folder, tmp_path, command, arguments):
    def run(text):
        cache._memory.clear()
        (tmp_path / "tpv.yml").write_text(text)
        return command(arguments[0], tmp_path / "tpv.yml", *arguments[1:], "--format", "json").out

    edited = CONFIG.replace("runner:", "runer:")
    first = run(edited)
    assert "runer" in first
    assert run(edited) == first
    assert "runer" not in run(CONFIG)


def test_two_engines_describe_their_configs_side_by_side(monkeypatch):
    both_at_work = threading.Barrier(2, timeout=60)
    describe = Engine._describe

    def describe_together(engine):
        both_at_work.wait()
        return describe(engine)

    monkeypatch.setattr(Engine, "_describe", describe_together)
    files = [ConfigFile(name="tpv.yml", text=CONFIG)]
    with Engine(files) as one, Engine(files) as other:
        first, second = parallel.both(lambda engine: engine.config, one, other)
    assert first.entries == second.entries != []
