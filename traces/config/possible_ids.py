"""Ids for a key that a real tool could have. A job with any other would show a change that no job will see."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from traces.config.tool_index import MAIN_SHED
from traces.documents.config import Config, Entry
from traces.documents.job import Input, Job, Tool, User
from traces.documents.patterns import SAMPLE_VERSION, match_end, sample_branches, varied_samples
from traces.documents.version_keys import without_version


def is_possible(tool_id: str) -> bool:
    """Return whether Galaxy could have this id. A Tool Shed id is host/repos/owner/repository/name/version."""
    parts = tool_id.split("/")
    if not all(parts) or tool_id != tool_id.strip():
        return False
    return "repos" not in parts[1:] or len(parts) - parts.index("repos", 1) == 5


@lru_cache(maxsize=50_000)
def ids_for(key: str, *, varied: bool = False) -> tuple[str, ...]:
    """Return an id for each alternative in the key, or varied ones, and none if only impossible ids match."""
    found = (
        next((name for name in _whole_ids(key, sample) if is_possible(name) and match_end(key, name) is not None), None)
        for sample in (varied_samples(key) if varied else sample_branches(key))
    )
    return tuple(dict.fromkeys(filter(None, found)))


def _whole_ids(key: str, sample: str) -> Iterator[str]:
    """Yield whole ids that hold the sample, since a key such as `.*/fold/.*` gives only a part of one."""
    parts = sample.split("/")
    if len(parts) == 6 and key.count("/") == 4 and without_version(key) != key:
        # In `.../fold_.*/2\..*`, the wildcard stands for the name too, and what follows it is the version.
        yield "/".join([*parts[:4], parts[3], parts[4]])
    yield sample
    yield MAIN_SHED + sample
    words = [word for word in sample.split("/") if word][-4:]
    for owner, repository, name in product(["any", *words], repeat=3):
        for version in (SAMPLE_VERSION, *words[-1:]):
            yield f"{MAIN_SHED}/repos/{owner}/{repository}/{name}/{version}"


def tool_ids(config: Config) -> dict[str, Entry]:
    return {name: entry for entry in config.concrete("tools") for name in ids_for(entry.key)}


def plain_job(tool_id: str, size_gb: float) -> Job:
    """Return an ordinary user's job of this tool, with one input."""
    tool = Tool.by_id(tool_id, None if "/" in tool_id else SAMPLE_VERSION, version_made_up=True)
    return Job(tool=tool, user=User(), inputs=[Input(size_gb=size_gb)])
