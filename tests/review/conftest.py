import json

import pytest

from tests.review.support import CLUSTER


@pytest.fixture
def gate(command, tmp_path):
    def run(old, new, tools=(), destinations=(), **sections):
        default = {"default": {"abstract": True, "cores": 1, "mem": 4}}
        site = {"tools": default | dict(tools), "destinations": {"cluster": CLUSTER} | dict(destinations), **sections}
        text = json.dumps({"global": {"default_inherits": "default"}} | site, indent=1)
        assert text.count(old) == 1
        (tmp_path / "before.yml").write_text(text)
        (tmp_path / "after.yml").write_text(text.replace(old, new))
        done = command("diff", tmp_path / "before.yml", tmp_path / "after.yml", "--fail-on", "broken")
        return done.status, done.out.partition("\n")[0]

    return run


@pytest.fixture
def diff_of_files(command, tmp_path):
    def run(files, old, new):
        assert any(old in text for text in files.values())
        for side in ("before", "after"):
            (tmp_path / side).mkdir()
            for name, text in files.items():
                (tmp_path / side / name).write_text(text.replace(old, new) if side == "after" else text)
        return command("diff", tmp_path / "before", tmp_path / "after", "--fail-on", "broken")

    return run
