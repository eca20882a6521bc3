import json

from tests.support import SHED


def test_a_version_that_has_not_run_requires_what_another_version_did(tmp_path, command):
    fold = f"{SHED}/lab/fold/fold"
    for side, limit in (("old", 64), ("new", 16)):
        config = {
            "tools": {f"{fold}/2.0": {"gpus": 0}},
            "destinations": {"d": {"runner": "x", "max_accepted_mem": limit}},
        }
        (tmp_path / f"{side}.yml").write_text(json.dumps(config))
    jobs = tmp_path / "jobs.jsonl"
    jobs.write_text(json.dumps({"tool": {"id": f"{fold}/1.0", "resources": {"ram_min": 20480}}}))
    done = command("diff", tmp_path / "old.yml", tmp_path / "new.yml", "--jobs", jobs, "--probes", "--format=json")
    broken = {one["job"]["tool"]["id"] for one in json.loads(done.out)["jobs"] if one["effect"] == "broken"}
    assert {f"{fold}/1.0", f"{fold}/999.0"} <= broken
    (row,) = (row for group in json.loads(done.out)["rows"] if group["tools"] == ["fold"] for row in group["rows"])
    assert (row["when"], row["effect"]) == ("any job", "broken")  # so version 2.0 breaks too
