"""The server hands out the recorder, in a version that follows its files."""

import io
import zipfile

from traces.server.recorder.actions import package


def wheel_of(client):
    address = client.get("/vortexui-recorder.txt").text.strip()
    return address, zipfile.ZipFile(io.BytesIO(client.get(address).content))


def test_the_wheel_lists_both_packages_and_the_source_has_its_version(db, client):
    _, wheel = wheel_of(client)
    listed = wheel.read(f"vortexui_recorder-{package.version()}.dist-info/RECORD").decode()
    assert [line.partition(",")[0] for line in listed.splitlines()] == wheel.namelist()
    assert {"vortexui_recorder/rules.py", "vortexui_recording/hooks.py"} <= set(wheel.namelist())
    source = zipfile.ZipFile(io.BytesIO(client.get("/vortexui-recorder.zip").content))
    assert f'version = "{package.version()}"' in source.read("vortexui-recorder/pyproject.toml").decode()


def test_a_changed_file_gives_another_version(db, client, monkeypatch):
    before, _ = wheel_of(client)
    changed = package._files() | {"vortexui_recording/hooks.py": b""}
    monkeypatch.setattr(package, "_files", lambda: changed)
    assert wheel_of(client)[0] != before
    assert client.get(before).status_code == 404
