"""Says which TPV refused a config when that version was only assumed, and whether an earlier one loads it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from traces.config import version_wording
from traces.documents.base import InputError, Problem
from traces.documents.files import ConfigFile
from traces.documents.tpv import Tpv
from traces.engine.client import ConfigRefused, Engine

# The last release before 3.3, and the last before 3.0 began to validate its files.
EARLIER_VERSIONS = ("3.2.1", "2.5.0")


@contextmanager
def naming_the_version(files: Sequence[ConfigFile], tpv: Tpv) -> Iterator[None]:
    try:
        yield
    except ConfigRefused as refusal:
        if tpv.source != "assumed" or not files:
            raise
        is_yaml = all(problem.code != "not-yaml" for problem in refusal.problems)  # every version reads YAML alike
        other = _version_that_loads(files) if is_yaml else None
        note = Problem(message=version_wording.refused_by_assumed(tpv, other), code="assumed-tpv", subject=other or "")
        raise InputError(*refusal.problems, note) from refusal


def _version_that_loads(files: Sequence[ConfigFile]) -> str | None:
    for version in EARLIER_VERSIONS:
        with suppress(InputError), Engine(files, tpv=Tpv.named(version)) as engine:
            engine.load()
            return version
    return None
