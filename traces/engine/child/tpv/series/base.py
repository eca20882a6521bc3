from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    has_pools: bool
    has_dump_command: bool
    # Whether all destinations are tested against one request, so that a misfit can be remembered.
    evaluates_resources_once: bool
    # The helper that makes the weighted draw, which gets the weights only from 3.3 on.
    draw_is_given_weights: bool
