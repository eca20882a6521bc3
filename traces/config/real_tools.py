"""The ids of a site's tools, which stand in probes in place of made-up ones."""

from collections.abc import Sequence

from traces.config.matching import matching
from traces.config.tool_index import split_version
from traces.documents.config import Config


class RealTools:
    def __init__(self, configs: Sequence[Config], installed: Sequence[str]) -> None:
        """`installed` has the newest version of each tool last."""
        self.configs = configs
        self.by_stem: dict[str, list[str]] = {}
        for tool_id in installed:
            self.by_stem.setdefault(split_version(tool_id)[0], []).append(tool_id)

    def versions_of(self, tool_id: str) -> list[str]:
        return self.by_stem.get(split_version(tool_id)[0], [])

    def in_place_of(self, tool_id: str) -> str | None:
        """The newest installed version that meets the same keys."""
        versions = (real for real in reversed(self.versions_of(tool_id)) if "/" in real)
        return next((real for real in versions if self._keys(real) == self._keys(tool_id)), None)

    def distinct(self) -> list[str]:
        """Return the newest version of each tool for each set of keys that its versions meet."""
        newest = {(stem, self._keys(real)): real for stem, versions in self.by_stem.items() for real in versions}
        return list(newest.values())

    def _keys(self, tool_id: str) -> tuple[str, ...]:
        return tuple(entry.key for config in self.configs for entry, _ in matching(config, "tools", tool_id))
