"""Which of a config's files the site does not own."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from traces.documents.files import ConfigFile
from traces.documents.installed import SiteFacts

Reason = Literal["url", "named", "copy"]
FEWEST_KEYS_IN_A_COPY = 200
_SHED_KEY = re.compile(r"""^ +["']?[\w.\\]+/repos/""", re.MULTILINE)
_NAME_OF_A_COPY = re.compile(r"shared[^/]*$|shared[-_]database/|(^|/)db(-v\d+)?\.ya?ml$", re.IGNORECASE)
_ITS_DESTINATIONS = re.compile(r"^ +tpvdb_\w+:", re.MULTILINE)
_PEOPLE = re.compile(r"^(users|roles):", re.MULTILINE)


def is_named(file: ConfigFile, patterns: Iterable[str]) -> bool:
    """Return whether a pattern names the file. A path from the current folder ends in the name of the upload."""
    names = list(filter(None, [file.name, file.upload, file.url]))
    return any(
        pattern == name or fnmatchcase(name, pattern) or (name == file.upload and pattern.endswith(f"/{name}"))
        for pattern in patterns
        for name in names
    )


def is_copy_of_shared_database(file: ConfigFile) -> bool:
    if file.template_lines is not None or len(_SHED_KEY.findall(file.text)) < FEWEST_KEYS_IN_A_COPY:
        return False
    has_its_marks = _NAME_OF_A_COPY.search(file.upload or file.name) or _ITS_DESTINATIONS.search(file.text)
    return bool(has_its_marks) and not _PEOPLE.search(file.text)


def foreign_files(files: Sequence[ConfigFile], site: SiteFacts) -> dict[str, Reason]:
    reasons: dict[str, Reason] = {}
    for file in files:
        if is_named(file, site.own_files):
            continue
        if file.url:
            reasons[file.name] = "url"
        elif is_named(file, site.foreign_files):
            reasons[file.name] = "named"
        elif len(files) > 1 and is_copy_of_shared_database(file):  # alone, it is what the admin works on
            reasons[file.name] = "copy"
    return reasons
