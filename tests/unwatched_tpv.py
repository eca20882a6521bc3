"""Maps jobs with TPV's own loader and mapper and none of the engine's hooks. Only for configs that tests generate."""

import importlib
import json
import os
import random
import sys

from traces.documents.job import Job
from traces.engine.child.galaxy.world import World

sys.path[:0] = filter(None, [os.environ.get("TPV_WHEEL")])
importlib.import_module("traces.engine.child.galaxy.modules")
loaders, mappers = (importlib.import_module(f"tpv.core.{name}") for name in ("loader", "mapper"))
assert os.environ.get("TPV_WHEEL", "") in loaders.__file__


def answer(mapper, job):
    world = World(job)
    random.seed(job.seed)
    try:
        made = mapper.map_to_destination(*world.arguments)
    except Exception:
        return None
    return [made.id, made.runner, made.params, made.env]


for line in sys.stdin:
    paths, jobs = json.loads(line)
    loader = None
    for path in paths:
        loader = loaders.TPVConfigLoader.from_url_or_path(path, parent=loader)
    mapper = mappers.EntityToDestinationMapper(loader)
    answers = (json.dumps(answer(mapper, Job.model_validate_json(job))) for job in jobs)
    print(f"[{','.join(answers)}]", flush=True)
