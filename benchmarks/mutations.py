"""Random edits to random configs. Each edit that changes any of many random jobs must be found, or named as untried.

python -m benchmarks.mutations [EDITS] [FIRST_SEED]
"""

import copy
import random
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

import yaml

from traces.documents.files import ConfigFile
from traces.documents.job import Job
from traces.engine.client import Engine
from traces.review import differences
from traces.workflows import reviewing

Result = Literal["found", "named", "missed", "harmless"]
Node = dict[str, Any]
JOBS = 400
TOOLS = [f"shed.example.org/repos/lab/{name}/{name}" for name in ("align", "fold", "count", "merge", "sort")]
ROLES = ["course", "power", "clinic", "campus"]
TAGS = ["remote", "big", "gpu", "scratch"]
VERSIONS = ["0.9", "1.2", "2.0", "2.5+galaxy1", "3.1"]
SIZES = [0.05, 0.5, 2, 5, 20, 60]
AMOUNTS = {"cores": [1, 2, 4, 8, 16], "mem": [2, 4, 8, 16, 32, 64, 128], "gpus": [0, 1]}
CONTEXT: dict[str, list[Any]] = {
    "large_gb": SIZES,
    "newest": VERSIONS,
    "most_queued": [1, 2, 5, 9],
    "factor": [2, 3, 5],
}


def _test(dice: random.Random) -> str:
    size = dice.choice(SIZES)
    sign = dice.choice(["<", "<=", ">", ">="])
    return dice.choice(
        [
            f"input_size {sign} {size}",
            f"{size} <= input_size < {size * 3}",
            f"input_size {sign} large_gb",
            f"input_size * factor {sign} {size * 7}",
            "helpers.tool_version_gte(tool, newest)",
            f"helpers.tool_version_lt(tool, '{dice.choice(VERSIONS)}')",
            "helpers.concurrent_job_count_for_tool(app, tool) >= most_queued",
            "user and helpers.concurrent_job_count_for_tool(app, tool, user) > entity.context['most_queued']",
            f"user and '{dice.choice(ROLES)}' in [role.name for role in user.all_roles()]",
            f"job.history and '{dice.choice(['class', 'urgent'])}' in [tag.user_tname for tag in job.history.tags]",
            f"helpers.job_args_match(job, app, {{'mode': {{'kind': '{dice.choice(['deep', 'quick'])}'}}}})",
            f"job.get_param_values(app).get('passes', 0) {sign} {dice.randint(1, 8)}",
            f"helpers.tag_values_match(entity, ['{dice.choice(TAGS)}'])",
            "job.destination_params",
            "user is None",
        ]
    )


def _condition(dice: random.Random) -> str:
    return f" {dice.choice(['and', 'and', 'or'])} ".join(f"({_test(dice)})" for _ in range(dice.choice([1, 1, 2, 3])))


def _value(dice: random.Random, field: str) -> Any:
    if field == "scheduling":
        return {dice.choice(["accept", "prefer", "prefer", "require", "reject"]): [dice.choice(TAGS)]}
    if field == "context":
        name = dice.choice(list(CONTEXT))
        return {name: dice.choice(CONTEXT[name])}
    if field in ("params", "env"):
        return {dice.choice("ab"): dice.choice(["x", "y", "{cores}", "{factor}"])}
    formulas = ["cores * factor", "min(max(input_size * factor, 4), 100)"] if field == "mem" else []
    return dice.choice([*AMOUNTS[field.rpartition("_")[2]], *formulas])


def _fields(dice: random.Random, names: list[str]) -> Node:
    return {name: _value(dice, name) for name in dice.sample(names, dice.randint(1, 3))}


_OF_JOBS = ["cores", "mem", "max_mem", "min_cores", "scheduling", "context", "params", "env"]
_OF_DESTINATIONS = ["max_accepted_mem", "max_accepted_cores", "min_accepted_mem", "max_cores", "params", "env"]


def _rule(dice: random.Random) -> Node:
    effect = {"fail": "No."} if dice.random() < 0.1 else _fields(dice, _OF_JOBS)
    return {"if": _condition(dice), **effect}


def _entry(dice: random.Random, names: list[str], most_rules: int) -> Node:
    return _fields(dice, names) | {"rules": [_rule(dice) for _ in range(dice.randint(0, most_rules))]}


def random_config(dice: random.Random) -> Node:
    base = {"abstract": True, "cores": 1, "mem": "cores * 4", "rules": [_rule(dice) for _ in range(3)]}
    base["context"] = {name: dice.choice(values) for name, values in CONTEXT.items()}
    base["resubmit"] = {"again": {"destination": "tpv"}}
    tools = {"base": base, "parent": _entry(dice, _OF_JOBS, 1) | {"abstract": True}}
    for tool in TOOLS[:-1]:
        tools[f"{tool}/.*"] = _entry(dice, _OF_JOBS, 2) | dice.choice([{}, {"inherits": "parent"}])
    destinations: Node = {"base": {"abstract": True, "runner": "slurm", "params": {"ask": "{cores} {mem}"}}}
    for name in "wxyz":
        destinations[name] = _entry(dice, _OF_DESTINATIONS, 1) | {"scheduling": {"accept": dice.sample(TAGS, 3)}}
    roles = {role: _entry(dice, _OF_JOBS, 1) for role in ROLES[:2]}
    return {"global": {"default_inherits": "base"}, "tools": tools, "roles": roles, "destinations": destinations}


def edited(dice: random.Random, config: Node) -> Node:
    config = copy.deepcopy(config)
    kind = dice.choice(["tools", "tools", "tools", "roles", "destinations"])
    entry = dice.choice(list(config[kind].values()))
    rules = entry.setdefault("rules", [])
    action = dice.choice(["set", "set", "unset", "add rule", *(["condition", "effect", "drop rule"] * bool(rules))])
    holder = dice.choice(rules) if action in ("condition", "effect") else entry
    if action == "condition":
        holder["if"] = dice.choice([_condition(dice), f"{holder['if']} and ({_test(dice)})"])
    elif action == "add rule":
        rules.insert(dice.randint(0, len(rules)), _rule(dice))
    elif action == "drop rule":
        rules.pop(dice.randrange(len(rules)))
    elif action == "unset" and not entry.get("abstract"):
        entry.pop(dice.choice(list(entry)))
    else:
        field = dice.choice([*_OF_DESTINATIONS, "scheduling"] if kind == "destinations" else _OF_JOBS)
        value = _value(dice, field)
        holder[field] = holder.get(field, {}) | value if field in ("context", "params", "env") else value
    return config


def random_jobs(dice: random.Random) -> Iterator[Job]:
    for seed in range(JOBS):
        queued = dice.randint(0, 10)
        job = {
            "tool": {"id": f"{dice.choice(TOOLS)}/{dice.choice([*VERSIONS, '0.1', '1.7', '9'])}"},
            "user": dice.choice([None, *[{"roles": dice.sample(ROLES, dice.randint(0, 2))}] * 4]),
            "inputs": [{"size_gb": 10 ** dice.uniform(-2, 2.5)}],
            "params": {"mode": {"kind": dice.choice(["deep", "quick", "other"])}, "passes": dice.randint(0, 9)},
            "history_tags": dice.sample(["class", "urgent", "mine"], dice.randint(0, 2)),
            "has_history": dice.random() > 0.1,
            "attempt": dice.choice([1, 1, 1, 2]),
            "queue": {"tool_jobs": queued, "user_tool_jobs": dice.randint(0, queued)},
            "seed": seed,
        }
        yield Job.model_validate(job)


def _engine(config: Node) -> Engine:
    return Engine([ConfigFile(name="tpv.yml", text=yaml.safe_dump(config, sort_keys=False))])


def try_edits(seed: int, edits: int) -> Iterator[Result]:
    """Several edits to one config, each on its own."""
    dice = random.Random(seed)
    config = random_config(dice)
    jobs = list(random_jobs(dice))
    with _engine(config) as before:
        answers = list(before.outline(jobs))
        for _ in range(edits):
            with _engine(edited(dice, config)) as after:
                if not any(map(differences.differ, answers, list(after.outline(jobs)))):
                    yield "harmless"
                    continue
                review = reviewing.with_probes(before, after)
                yield "found" if review.tally.probes.changed else "named" if review.untried else "missed"


def main(edits: str = "300", first_seed: str = "0") -> None:
    seeds = range(int(first_seed), int(first_seed) + int(edits) // 5)
    results = Counter[str]()
    for seed in seeds:
        found = list(try_edits(seed, 5))
        results.update(found)
        if {"named", "missed"} & set(found):
            print(f"seed {seed}: {found}", flush=True)
    telling = results.total() - results["harmless"]
    print(f"{telling} of {results.total()} edits change a random job: {dict(results)}")
    print(f"Probes find {results['found'] / telling:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
