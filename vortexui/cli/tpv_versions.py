"""`--tpv`, and the command that gets TPV's versions ahead of time."""

from argparse import Namespace
from pathlib import Path

from traces.documents.tpv import RELEASES, Tpv
from traces.engine import wheels
from vortexui.cli.job_files import open_file


def chosen(typed: str | None) -> Tpv | None:
    """Return the TPV that a version or the path of a wheel names."""
    if not typed:
        return None
    if typed.endswith(".whl") or "/" in typed:
        data = open_file(Path(typed)).read(wheels.MAX_BYTES + 1)
        tpv = wheels.identify(typed, data)
        wheels.keep(tpv, data)
        return tpv
    return Tpv.as_typed(typed)


def tpv(options: Namespace) -> int:
    wanted = [found for found in map(chosen, options.versions) if found]
    for version in wanted:
        if not version.is_bundled:
            wheels.obtain(version)
    for version in wanted or map(Tpv.named, reversed(RELEASES)):
        state = "here" if wheels.is_at_hand(version) else "not here yet"
        state = "bundled" if version.is_bundled else state
        gives = "traces" if version.has_adapter else "decisions only"
        unpinned = "" if version.wheel or version.version in RELEASES else ", not pinned by a hash"
        print(f"{version.label}\t{state}\t{gives}{unpinned}")
    return 0
