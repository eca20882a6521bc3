"""Galaxy looks for the dispatcher's function in the submodules of its `rules_module`. This is TPV's own."""

from tpv.rules.gateway import map_tool_to_destination

__all__ = ["map_tool_to_destination"]
