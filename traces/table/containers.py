"""Reads from a job's params in which container it runs, as Galaxy's `ContainerFinder.find_container` does."""

from typing import Any, NamedTuple

_KINDS = ("docker", "singularity")  # in Galaxy's order
_OVERRIDES = ("container_id_override", "image_override")
PARAMS = ["container_override", *(f"{kind}_{name}" for kind in _KINDS for name in ("enabled", *_OVERRIDES))]
_TRUE = ("true", "yes", "on", "y", "t", "1")


class Container(NamedTuple):
    kind: str
    image: str = ""  # only if the config forces one. Otherwise Galaxy looks for the tool's own

    @property
    def short_image(self) -> str:
        return self.image.rpartition("/")[2]


NOT_KNOWN = Container("not known")


def container_of(params: dict[str, Any] | None) -> Container:
    if params is None or not set(PARAMS).issuperset(params):  # a link may hide a part of a name
        return NOT_KNOWN
    switches = {kind: str(params.get(f"{kind}_enabled")).strip().lower() for kind in _KINDS}
    if any("‹" in switch or "[" in switch for switch in switches.values()):  # a value of the job's, or a hidden one
        return NOT_KNOWN
    enabled = [kind for kind in _KINDS if switches[kind] in _TRUE]
    described = params.get("container_override")
    forced = [
        (image.get("type", "docker"), image.get("identifier"))
        for image in (described if isinstance(described, list) else [])
        if isinstance(image, dict)
    ]
    if enabled and any("[" in str(kind) for kind, _ in forced):
        return NOT_KNOWN
    forced += [(kind, params.get(f"{kind}_{name}")) for kind in _KINDS for name in _OVERRIDES]
    for kind, image in forced:
        if image and kind in enabled:
            return Container(kind.capitalize(), str(image))
    return Container(" or ".join(kind.capitalize() for kind in enabled) or "none")
