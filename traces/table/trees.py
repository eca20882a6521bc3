"""Gets the tree of each tool from whatever the job_conf sends its jobs to."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence

from traces.documents.answers import Answer, Exploration, Fork, Grant, Tree, Unfollowed
from traces.documents.conditions import Test
from traces.documents.job import Job, Tool
from traces.documents.patterns import NEWEST_VERSION
from traces.documents.routing import Route
from traces.engine.client import Engine
from traces.engine.regions import in_version

Advance = Callable[[int], object]


def trees_of(
    engine: Engine, asked: Exploration, tested_ids: set[str], advance: Advance = lambda tools: None
) -> list[Tree]:
    """Return a tree for each tool. `advance` is told how many more are done."""
    named = [engine.routing.job_conf.versions_named(tool) if engine.routing else [] for tool in asked.tools]
    # A tool whose version is left open goes the way of the versions that the job_conf does not name.
    others = [
        in_version(tool, NEWEST_VERSION).but(version_made_up=True) if versions else tool
        for tool, versions in zip(asked.tools, named, strict=True)
    ]
    trees = _by_route(engine, asked.but(tools=others), tested_ids, advance)
    for place, versions in enumerate(named):
        for version in versions:
            (own,) = trees_of(engine, asked.but(tools=[in_version(asked.tools[place], version)]), tested_ids)
            trees[place] = Fork(Test("version", "is", (version,), in_lower_case=True), own, trees[place])
    return trees


def _by_route(engine: Engine, asked: Exploration, tested_ids: set[str], advance: Advance) -> list[Tree]:
    trees: list[Tree] = [None] * len(asked.tools)
    shares: dict[Engine, list[int]] = defaultdict(list)
    for place, tool in enumerate(asked.tools):
        routes = engine.routing.routes(tool) if engine.routing else [None]
        if len(routes) == 1 and (deciding := engine.deciding(Job(tool=tool))):
            shares[deciding].append(place)
        else:
            trees[place] = _past_tpv(engine, tool, routes, asked.params)
            advance(1)
    for deciding, places in shares.items():
        # Tools share their work only if they are described alike.
        tools = [asked.tools[place].model_copy(update={"sample_of": None}) for place in places]
        share = asked.model_copy(update={"tools": tools})
        for sharing, tree in deciding.explore(share, tested_ids):
            for place in sharing:
                trees[places[place]] = tree
            advance(len(sharing))
    return trees


def _past_tpv(engine: Engine, tool: Tool, routes: Sequence[Route | None], params: list[str]) -> Answer:
    assert engine.routing
    (decision,) = engine.decide([Job(tool=tool)])
    answer = Answer.of(decision).but(message=decision.message)
    environments = engine.routing.job_conf.environments
    if all(route and route.kind == "static" for route in routes):
        places = [environments[name] for name in decision.candidates]
        settings = (repr((place.params, place.env, place.resubmit, place.tags)).encode() for place in places)
        gets = [
            Grant(destination=place.id, runner=place.runner, settings=hashlib.sha256(text).hexdigest()[:16])
            for place, text in zip(places, settings, strict=True)
        ]
        for grant, place in zip(gets, places, strict=True):
            grant.params = {name: place.params[name] for name in params if name in place.params} if params else None
        return answer.but(gets=gets, ranking="chance" if len(gets) > 1 else "fixed")
    if decision.outcome == "error" and len(routes) == 1:
        return answer
    at = dict(routes[0].location) if routes[0] else {}
    return answer.but(unfollowed=Unfollowed(why="chance" if len(routes) > 1 else "live", **at))
