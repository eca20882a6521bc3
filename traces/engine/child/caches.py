from typing import Any


def make_room(cache: dict[Any, Any], most: int = 5000) -> None:
    """These are looked up some forty times a job, which an LRU cache's bookkeeping would make felt."""
    if len(cache) >= most:
        cache.clear()
