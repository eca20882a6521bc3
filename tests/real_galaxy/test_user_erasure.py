"""Erasure with the user names and sharing roles of a real Galaxy. It deletes jobs, so it runs after the other files."""

import json


def test_a_user_goes_under_both_names_and_out_of_sharing_roles(galaxy_run, vortex, tmp_path):
    def users():
        return {job["galaxy_id"]: job["recorded"]["job"]["user"] for job in vortex.api("jobs/?site=lab")["results"]}

    erins, alices = (str(galaxy_run.jobs[label]) for label in ("preference", "history tag"))
    table = tmp_path / "queue.csv"
    table.write_text("id,tool_id,username\n9001,plain,qzab\n9002,plain,alice\n")
    vortex.run("import-jobs", table, "--site", "lab")
    before = users()
    assert (before[erins]["email"], before[erins]["username"]) == ("erin@example.org", "qzab")
    (role,) = (role for role in before[alices]["roles"] if role.startswith("Sharing role for: "))
    assert "erin@example.org" in role

    said = vortex.run("erase-user", "qzab", "--site", "lab", "--yes")

    after = users()
    assert said.startswith("Erased 2 jobs and ")
    assert said.endswith("The name is gone from stored results too.\n")
    assert before.keys() - after.keys() == {erins, "9001"}
    assert role.replace("erin@example.org", "[erased user]") in after[alices]["roles"]
    assert not any(name in json.dumps(after) for name in ("erin@", "qzab"))
