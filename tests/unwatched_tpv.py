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
loader = None
for path in sys.argv[1:]:
    loader = loaders.TPVConfigLoader.from_url_or_path(path, parent=loader)
mapper = mappers.EntityToDestinationMapper(loader)
for line in sys.stdin:
    world = World(job := Job.model_validate_json(line))
    random.seed(job.seed)
    try:
        made = mapper.map_to_destination(*world.arguments)
        print(json.dumps([made.id, made.runner, made.params, made.env]))
    except Exception:
        print("null")
