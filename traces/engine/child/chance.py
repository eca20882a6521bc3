"""Makes every draw repeatable, and tells when config code has drawn."""

import random
from typing import Any

_system = random.Random()
_system_seed = 0
_system_draws = 0


def _system_source() -> random.Random:
    global _system_draws
    if not _system_draws:
        _system.seed(f"system {_system_seed}")
    _system_draws += 1
    return _system


def tame_system_random() -> None:
    """SystemRandom takes no seed, so two sides of a review would differ by luck. It gets a stream of its own."""
    draws: dict[str, Any] = {
        "random": lambda self: _system_source().random(),
        "getrandbits": lambda self, bits: _system_source().getrandbits(bits),
    }
    for name, draw in draws.items():
        setattr(random.SystemRandom, name, draw)


def seed(number: int) -> None:
    global _system_seed, _system_draws
    _system_seed, _system_draws = number, 0
    random.seed(number)


def state() -> object:
    """Differs from an earlier state if anything was drawn in between."""
    words = random.getstate()[1]
    return _system_draws, words[0], words[-1]
