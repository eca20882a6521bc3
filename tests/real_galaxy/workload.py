"""Forty jobs, each of which takes another way through the config in tpv/."""

from tests.real_galaxy.api import Api, Person
from tests.real_galaxy.toolbox import ALIGN

PASTED_LINE = "x" * 1023 + "\n"
# Name: extension and content. They go in one request of 16 MB, which Galaxy keeps in job_parameter.
_UPLOADS = {
    "tiny": ("txt", PASTED_LINE),
    "2mb": ("txt", PASTED_LINE * 2048),
    "5mb": ("txt", PASTED_LINE * 5120),
    "few": ("fasta", ">s\nACGT\n" * 2),
    "many": ("fasta", ">s\nACGT\n" * 20),
    "wide": ("tabular", "\t".join("1" * 60) + "\n"),
    "9mb": ("txt", PASTED_LINE * 9216),
}
_OWN_TOOL = {
    "class": "GalaxyUserTool",
    "id": "mine",
    "name": "My own tool",
    "version": "1.0",
    "container": "none",
    "shell_command": "true",
}
Jobs = dict[str, str]  # what a job tests -> its encoded id


def run(root: Api) -> dict[str, int]:
    """Gives each job's number in the database, by what it tests."""
    admin = Person(root, "admin")
    alice = Person(root, "alice")
    upload, datasets = _upload(alice)
    jobs = {"upload": upload}
    jobs |= _by_inputs(alice, datasets)
    jobs |= _by_parameters(alice)
    jobs |= _by_live_facts(alice)
    jobs |= _failing(alice)
    jobs |= _by_people(root, admin, alice, datasets["9mb"]["id"])
    admin.wait_for(jobs.values())
    jobs["from the job cache"] = alice.run("sized", {"input": datasets["5mb"]}, use_cached_job=True)
    admin.wait_for(jobs.values())
    return {label: admin("GET", f"configuration/decode/{job}")["decoded_id"] for label, job in jobs.items()}


def _upload(user: Person) -> tuple[str, dict[str, dict]]:
    elements = [
        {"src": "pasted", "name": name, "ext": extension, "paste_content": text}
        for name, (extension, text) in _UPLOADS.items()
    ]
    target = {"destination": {"type": "hdas"}, "elements": elements}
    answer = user("POST", "tools/fetch", history_id=user.history, targets=[target])
    job = answer["jobs"][0]["id"]
    user.wait_for([job])
    return job, {output["name"]: {"src": "hda", "id": output["id"]} for output in answer["outputs"]}


def _by_inputs(user: Person, datasets: dict[str, dict]) -> Jobs:
    elements = [{"name": name, **datasets[name]} for name in ("tiny", "few", "many")]
    description = {"collection_type": "list", "name": "parts", "element_identifiers": elements}
    collection = user("POST", "dataset_collections", history_id=user.history, **description)
    tiny, few = datasets["tiny"], datasets["few"]
    return {
        **{f"size {name}": user.run("sized", {"input": datasets[name]}) for name in ("tiny", "2mb", "5mb", "9mb")},
        "two inputs": user.run("merge", {"parts": {"values": [tiny, few]}}),
        "collection, which has no len()": user.run(
            "merge", {"parts": {"values": [{"src": "hdca", "id": collection["id"]}]}}
        ),
        "repeat": user.run("repeats", {"queries_0|input": tiny, "queries_1|input": few}),
        "few sequences": user.run("assemble", {"input": few}),
        "many sequences": user.run("assemble", {"input": datasets["many"]}),
        "long metadata": user.run("wide", {"input": datasets["wide"]}),
        "never routed": user.run("__BUILD_LIST__", {"datasets_0|input": tiny}),
    }


def _by_parameters(user: Person) -> Jobs:
    return {
        "default parameters": user.run(ALIGN),
        "integer parameter": user.run(ALIGN, {"kmer": 31}),
        "boolean parameter": user.run(ALIGN, {"sensitive": True}),
        "nested integer": user.run(ALIGN, {"mode|kind": "deep", "mode|passes": 9}),
        "job resource": user.run(ALIGN, {"__job_resource|__job_resource__select": "yes", "__job_resource|gpu": 1}),
    }


def _by_live_facts(user: Person) -> Jobs:
    return {
        **{f"limited {number}": user.run("limited", {"seconds": 3}) for number in range(3)},
        **{f"database {number}": user.run("rationed") for number in range(3)},
        **{f"clock and chance {number}": user.run("clocked") for number in range(2)},
        "file read": user.run("lookup"),
        "tool requirements": user.run("declared"),
    }


def _failing(user: Person) -> Jobs:
    return {
        "resubmitted, then ok": user.run("hungry", {"needs_mb": 20000}),
        "resubmitted, then out of memory": user.run("hungry", {"needs_mb": 99000}),
        "rule crashes": user.run("broken"),
        "no destination": user.run("huge"),
    }


def _by_people(root: Api, admin: Person, alice: Person, dataset: str) -> Jobs:
    bob, carol, dana = (Person(root, name) for name in ("bob", "carol", "dana"))
    erin = Person(root, "erin", username="qzab")
    # To share a private dataset, Galaxy gives both users a role that is named after their addresses.
    alice("PUT", f"datasets/{dataset}/permissions", action="make_private")
    sharing = {"user_ids": [erin.id], "share_option": "make_accessible_to_shared"}
    alice("PUT", f"histories/{alice.history}/share_with_users", **sharing)
    lab = admin("POST", "groups", name="lab", user_ids=[carol.id])[0]["id"]
    admin("POST", "roles", name="course-1", description="-", user_ids=[bob.id])
    admin("POST", "roles", name="power", description="-", group_ids=[lab])
    admin("POST", "roles", name="gpu-users", description="-", user_ids=[carol.id])
    admin("POST", "roles", name="own", description="-", user_ids=[alice.id], role_type="user_tool_execute")
    erin("PUT", f"users/{erin.id}/information/inputs", **{"compute|site": "far-site", "compute|pin": "made-up-pin"})
    tagged = alice("POST", "histories", name="tagged")["id"]
    alice("PUT", f"histories/{tagged}", tags=["training"])
    own_tool = alice("POST", "unprivileged_tools", representation=_OWN_TOOL)
    return {
        "lacks role": alice.run("fold"),
        "has role": carol.run("fold"),
        "role entry": bob.run("plain", {"seconds": 25}),  # while the job_conf's limit holds "history tag" back
        "role by group": carol.run("plain"),
        "user entry": dana.run(ALIGN, {"sensitive": True}),
        "preference": erin.run("plain"),
        "history tag": alice.run("plain", history_id=tagged),
        "user-defined tool": alice.run(None, tool_uuid=own_tool["uuid"]),
    }
