from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def around(owner: type, name: str, hook: Callable[..., Any]) -> Iterator[None]:
    """For a while, calls to the method go to `hook(original, *arguments)`."""
    original, was_own = getattr(owner, name), name in vars(owner)
    setattr(owner, name, lambda *args, **kwargs: hook(original, *args, **kwargs))
    try:
        yield
    finally:
        if was_own:
            setattr(owner, name, original)
        else:
            delattr(owner, name)
