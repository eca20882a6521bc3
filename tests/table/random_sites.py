"""Random configs and jobs, made of the things that real sites write."""

import json
import os

from traces.documents.job import Job, Tool

SEEDS = int(os.environ.get("RANDOM_SITES", 30))  # how many configs each property is tried on
TOOLS = ("align", "shed.example.org/repos/lab/fold/fold/1.0.0", "sort", "sort_big")
KEYS = ("align", "shed.example.org/repos/lab/fold/.*", "sort", "sort_big")
OF_SOME_VERSIONS = tuple(f"shed.example.org/repos/lab/fold/fold/{end}" for end in (r"1\..*", ".*galaxy2", "3.1"))
TAGS = ("fast", "remote", "course")
SIZES = (0, 0.05, 0.5, 1, 2, 3.3, 8, 16, 25, 400)
ROLES = "[role.name for role in user.all_roles() if not role.deleted]"
CONDITIONS = (
    "input_size < 2",
    "0.5 <= input_size < 16",
    "input_size > threshold",
    "input_size * 3 + 1 >= 25",
    "int(input_size) == 3",
    "user is None",
    f"user and 'staff' in {ROLES}",
    "user and any(role.name.startswith('training') for role in user.all_roles())",
    f"not user or not any(name in ('staff', 'gpu') for name in {ROLES})",
    "user and user.email.endswith('@lab.org')",
    "user and user.username in ['ada', 'bo']",
    "'urgent' in [tag.user_tname for tag in job.history.tags]",
    "helpers.job_args_match(job, app, {'db': {'source': 'site'}})",
    "job.get_param_values(app).get('mode') in ('exact', 'slow')",
    "int(job.get_param_values(app).get('rounds', 1)) > 5",
    "helpers.tool_version_lt(tool, '2.0')",
    "helpers.tool_version_gte(tool, '1.5') and input_size > 1",
    "helpers.concurrent_job_count_for_tool(app, tool) >= 3",
    "helpers.tag_values_match(entity, ['remote'], [])",
    "'big' in tool.id",
    "user and user.extra_preferences.get('site') == 'north'",
    "entity.params and entity.params.get('boxed')",
    "isinstance(entity.cores, int) and entity.cores > 2",
    "partition == 'short'",
    "True",
)
REQUIRES_THE_PREFERRED = """
from tpv.core.entities import SchedulingTags
if wanted := user.extra_preferences.get("tag"):
    entity.tpv_tags = entity.tpv_tags.combine(SchedulingTags(require=[wanted]))
"""
MEMORY = (4, 16, 100, "cores * 3.8", "4 * input_size + 2", "min(max(int(input_size * 8), 6), 90)")


def _fields(dice):
    choices = {
        "cores": dice.choice((1, 4, 16, "min(int(input_size) + 1, 8)")),
        "mem": dice.choice(MEMORY),
        "max_mem": dice.choice((8, 50)),
        "params": dice.choice(({"boxed": True}, {"queue": "long"}, {"queue": "short"}, {"request": "{round(mem)}"})),
        "env": {"SCRATCH": dice.choice(("/tmp", "/fast", "/{partition}"))},
        "context": dice.choice(({"threshold": 1}, {"threshold": 8}, {"partition": "short"})),
        "scheduling": {dice.choice(("require", "prefer", "accept", "reject")): [dice.choice(TAGS)]},
    }
    return dict(dice.sample(list(choices.items()), dice.randint(1, 2)))


def _rule(dice, *signals):
    wait = "from galaxy.jobs.mapper import JobNotReadyException\nraise JobNotReadyException()"
    rare = ({"fail": "No."}, {"execute": wait}, {"execute": "entity.mem = 2 * input_size + 1"}, *signals)
    name = {"id": "shared"} if dice.random() < 0.2 else {}  # rules with one id are merged
    return name | {"if": dice.choice(CONDITIONS)} | (dice.choice(rare) if dice.random() < 0.25 else _fields(dice))


def _entry(dice, parent=None):
    inherits = {"inherits": parent} if parent and dice.random() < 0.3 else {}
    return _fields(dice) | inherits | {"rules": [_rule(dice) for _ in range(dice.randint(0, 2))]}


def _destination(dice, parent=None):
    passing = {"execute": "from tpv.core.entities import TryNextDestinationOrFail\nraise TryNextDestinationOrFail()"}
    choices = {
        "max_accepted_mem": dice.choice((10, 64)),
        "min_accepted_cores": 4,
        "max_mem": 32,
        "params": dice.choice(({"queue": "long"}, {"weight": 3}, {"spec": "-p {partition}"})),
        "context": {"partition": "remote"},
        "rules": [_rule(dice, passing)],
        "scheduling": {dice.choice(("require", "prefer", "accept", "accept", "reject")): [dice.choice(TAGS)]},
    }
    inherits = {"inherits": parent} if parent and dice.random() < 0.3 else {}
    return {"runner": "slurm"} | inherits | dict(dice.sample(list(choices.items()), dice.randint(0, 3)))


def config(dice):
    base = {"abstract": True, "cores": 1, "mem": 4, "params": {"plain": 1}, "context": {"threshold": 3}}
    base["rules"] = [_rule(dice) for _ in range(dice.randint(0, 1))]
    if dice.random() < 0.25:
        base["rules"].insert(dice.randint(0, 1), {"if": "user is not None", "execute": REQUIRES_THE_PREFERRED})
    if dice.random() < 0.4:
        base["rank"] = "helpers.weighted_random_sampling(candidate_destinations)"
    tools = {"base": base, "_tool": _entry(dice) | {"abstract": True}}
    keys = [*KEYS, *dice.sample(OF_SOME_VERSIONS, dice.randint(0, 2))]
    dice.shuffle(keys)
    places = {"_place": _destination(dice) | {"abstract": True}}
    return {
        "global": {"default_inherits": "base", "context": {"partition": dice.choice(("main", "main", "short"))}},
        "tools": tools | {key: _entry(dice, "_tool") for key in keys},
        "roles": {key: _entry(dice) for key in dice.sample(("training-.*", "staff", "gpu"), dice.randint(0, 2))},
        "users": {key: _entry(dice) for key in dice.sample(("ada@lab.org", ".*@uni.edu", "a.*"), dice.randint(0, 2))},
        "destinations": places | {name: _destination(dice, "_place") for name in ("north", "south", "west")},
    }


def edited(dice, site):
    """Return the config with an entry added, removed, moved to the end, or changed in one field or rule."""
    site = json.loads(json.dumps(site))
    kind = dice.choice(("tools", "tools", "roles", "users", "destinations", "destinations", "destinations", "global"))
    other = config(dice)[kind]
    entries = site[kind]
    key = dice.choice(sorted({*entries, *other}) or [None])
    how = dice.choice(("set", "set", "set", "unset", "move", "rule", "remove"))
    if kind == "global":
        entries["context"]["partition"] = "long"
    elif key not in entries:
        entries |= {key: other[key]} if key else {}
    elif how == "move":
        entries[key] = entries.pop(key)
    elif how == "rule":
        rules = entries[key].setdefault("rules", [])
        rules[: dice.randint(0, 1)] = [_rule(dice) for _ in range(dice.randint(0, 1))]
    elif how == "unset" and key != "base":
        entries[key].pop(dice.choice(sorted({*entries[key], "rank"} - {"abstract"})), None)
    elif key in other and (how != "remove" or entries[key].get("abstract")):
        entries[key] |= dict([dice.choice(list(other[key].items()))])
    else:
        del entries[key]
    return site


def job(dice):
    name = dice.choice(TOOLS)
    version = dice.choice(("1.0", "1.5", "1.9+galaxy2", "2.0", "3.1"))
    user = {
        "email": dice.choice(("ada@lab.org", "bo@lab.org", "cy@uni.edu", "di@example.org", "di@example.org")),
        "roles": dice.sample(("training-rna", "trainingday", "staff", "gpu", "guests"), dice.randint(0, 3)),
        "preferences": dice.choice(({}, {"site": "north"}, {"site": "south"}, *({"tag": tag} for tag in TAGS))),
    }
    params = {"db": {"source": dice.choice(("site", "own"))}, "mode": dice.choice(("exact", "quick"))}
    params["rounds"] = dice.choice((2, 5, 6))
    fields = {
        "tool": Tool.by_id(name.replace("1.0.0", version), version),
        "user": user if dice.random() < 0.85 else None,
        "inputs": [{"size_gb": dice.choice((dice.choice(SIZES), round(dice.expovariate(0.1), 3)))}],
        "params": dict(dice.sample(list(params.items()), dice.randint(0, 3))),
        "history_tags": dice.sample(("urgent", "misc"), dice.randint(0, 2)),
        "queue": {"tool_jobs": dice.choice((0, 2, 3, 9))},
        "seed": dice.randrange(100),
    }
    return Job.model_validate(fields)
