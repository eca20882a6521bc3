"""The findings that a site has agreed to live with, as a file for its repository."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from traces.documents.base import bad_input
from traces.documents.config import Config
from traces.documents.findings import SEVERITIES, Finding
from traces.lint import identity
from traces.redaction.private import Private
from traces.redaction.redactor import Redactor

HEADER = "# Findings that `vortexui lint --baseline` passes over. Written by `vortexui lint --write-baseline`."
# Enough to tell a few people's entries apart, and far too few to tell who they are.
_CHECK_DIGITS = 2


class Applied(NamedTuple):
    findings: list[Finding]
    known: int
    gone: int  # lines that no finding answers to any more


def _lines(config: Config, findings: Iterable[Finding], private: Private) -> list[identity.Identified]:
    """Name each finding with its severity, so that a warning that becomes an error is new. Folded ones have no line."""
    without_secrets = Redactor(private.secrets)
    without_people = Redactor(private.secrets, private.people)
    lines = []
    for name, finding in identity.identified(config, findings):
        if finding.folded:
            continue
        code, _, subject = name.partition(" ")
        with_people = without_secrets.text(subject)
        public = re.sub(r"\[person \d+\]", "[person]", without_people.text(subject))
        if public != with_people:
            public += f" ~{hashlib.sha256(with_people.encode()).hexdigest()[:_CHECK_DIGITS]}"
        printable = "".join(character if character.isprintable() else "?" for character in public)
        lines.append((" ".join([finding.severity, code, *printable.split()]), finding))
    return lines


def written(config: Config, findings: Iterable[Finding], private: Private) -> str:
    return "\n".join([HEADER, *sorted(line for line, _ in _lines(config, findings, private))]) + "\n"


def read(name: str, text: str) -> list[str]:
    known = []
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        if len(words) < 2 or words[0] not in SEVERITIES:
            raise bad_input("This is no line of a baseline. Write one with --write-baseline.", name, number)
        known.append(" ".join(words))
    return known


def apply(config: Config, findings: list[Finding], private: Private, known: list[str]) -> Applied:
    lines = _lines(config, findings, private)
    new = identity.beyond(lines, known)
    gone = Counter(known) - Counter(line for line, _ in lines)
    return Applied([*new, *(finding for finding in findings if finding.folded)], len(lines) - len(new), gone.total())
