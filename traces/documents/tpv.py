"""Which TPV decides, and how that came to be."""

import re
from typing import Literal, Self

from packaging.version import InvalidVersion, Version

from traces.documents.base import Document, InputError, Location, bad_input

PACKAGE = "total-perspective-vortex"
BUNDLED = "3.3.0"
# The SHA-256 of each release's wheel.
RELEASES = {
    "2.5.0": "20de827a5b4ff74285c22e1820bdc03e0cae1a46a3a96ca339bc353eb36cea1f",
    "3.0.0": "2f6030b0c50e1f35cd50395f6fbc786d3cc6088b70068954f05d1a21a110d8ca",
    "3.0.1": "ee0dcf49bd630a78a304781ada414292306a30e8d55e258594d38da64d12dc88",
    "3.1.0": "c2bbf894ee4872d1f7f0cfb1b64901c4e51afbbef06ce69ff74b1d1fd2061736",
    "3.1.1": "deb614d6a89c5b76fbe758398bfc9aa95c96b6b4bbd4dc0d984f82f5302f8ca2",
    "3.1.2": "3d06accef51e05281831ba950b3a03745538fb9ba02b63d0a1dc6ced7a330901",
    "3.1.3": "bff86508d28586fda6816b85074a8e07e70f8d9dab21817d6792eb539e9c1395",
    "3.2.0": "49ee812c21f5dd7c568acfd1eba56ac717f9698903fb3c1e4b7cc3e31a9c2b6c",
    "3.2.1": "dd6602e111b3bc749a4d2df165039cbc3d48e55bd80ec20517bb60002696ebb1",
    "3.3.0": "995289b3cea74879d702dd15305522d269e8cf868d02f9b21ac76afa9c244180",
}
PIN_VARIABLES = ("tpv_version", "galaxy_tpv_version", "total_perspective_vortex_version")
Source = Literal["assumed", "chosen", "pinned", "recorded", "site"]


class Tpv(Document):
    version: str = BUNDLED
    source: Source = "assumed"
    wheel: str | None = None  # the SHA-256 of one that was given by hand, and is no known release
    at: Location | None = None  # of the pin, in the repository
    instead_of: str | None = None  # for one that is assumed: what the repository or Galaxy names, and we cannot run

    @classmethod
    def named(cls, typed: str, source: Source = "chosen") -> Self:
        """Name a version. As with pip, 3.2 is 3.2.0."""
        try:
            version = Version(typed.strip())
        except InvalidVersion as error:
            raise bad_input(f"{typed!r:.60} is not a version of TPV, such as {BUNDLED}.") from error
        known = next((release for release in RELEASES if Version(release) == version), str(version))
        if re.fullmatch(r"\d+\.\d+", known):
            known += ".0"
        if len(known) > 40:
            raise bad_input("That version is too long.")
        return cls(version=known, source=source)

    @classmethod
    def as_typed(cls, typed: str) -> Self:
        """Name a version that a person typed, who may mean any release of the series by 3.2."""
        series = [release for release in RELEASES if series_of(release) == typed.strip()]
        if len(series) > 1:
            raise bad_input(f"TPV {typed.strip()} could be {' or '.join(series)}. Say which.")
        return cls.named(typed)

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.version, self.wheel

    @property
    def is_bundled(self) -> bool:
        return self.identity == (BUNDLED, None)

    @property
    def has_adapter(self) -> bool:
        """Return whether this version gives steps. Any other gives only decisions."""
        return not self.wheel and (self.version == BUNDLED or series_of(self.version) in ("3.1", "3.2"))

    @property
    def label(self) -> str:
        return f"{self.version} (wheel {self.wheel[:8]})" if self.wheel else self.version


def series_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def is_before(version: str, release: str) -> bool:
    """Compare two versions. An unknown version, such as a pasted trace's, is before none."""
    try:
        return Version(version) < Version(release)
    except InvalidVersion:
        return False


def pinned(written: str, at: Location | None) -> Tpv:
    """Read the version that a repository pins. A range or a git address names no release, so one is assumed."""
    try:
        return Tpv.named(written, "pinned").but(at=at)
    except InputError:
        return Tpv(instead_of=re.sub(r"://[^/]*@", "://", written)[:100], at=at)
