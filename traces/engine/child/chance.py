"""Makes every draw repeatable, and counts them, to tell when config code has drawn."""

import random
from collections.abc import Callable
from typing import Any

_draws = 0
# SystemRandom takes no seed, so two sides of a review would differ by luck. It gets a seeded stream of its own.
_system = random.Random()
_system_seed: int | None = None


def watch_draws() -> None:
    """Every function of the `random` module comes down to these two."""
    shared = random.seed.__self__  # type: ignore[attr-defined]
    for name in ("random", "getrandbits"):
        counted = _counted(getattr(shared, name))
        setattr(shared, name, counted)
        setattr(random, name, counted)
        setattr(random.SystemRandom, name, staticmethod(_counted(_from_system_stream(name))))


def _counted(draw: Callable[..., Any]) -> Callable[..., Any]:
    def counting(*args: Any) -> Any:
        global _draws
        _draws += 1
        return draw(*args)

    return counting


def _from_system_stream(name: str) -> Callable[..., Any]:
    def draw(*args: Any) -> Any:
        global _system_seed
        if _system_seed is not None:
            _system.seed(f"system {_system_seed}")
            _system_seed = None
        return getattr(_system, name)(*args)

    return draw


def seed(number: int) -> None:
    global _system_seed
    _system_seed = number
    random.seed(number)


def draws() -> int:
    return _draws


def forget_draws_after(count: int) -> None:
    """Forget draws whose result is not used."""
    global _draws
    _draws = count
