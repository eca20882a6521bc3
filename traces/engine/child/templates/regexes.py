"""Ansible's filters and tests for regular expressions. The arguments have Ansible's names, and its order."""

import re
from typing import Any

_GROUP = re.compile(r"\\(?:(\d+)|g<(\w+)>)")


def _compiled(pattern: str, ignorecase: bool, multiline: bool) -> re.Pattern[str]:
    return re.compile(pattern, (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0))


def replace(
    value: Any,
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
    mandatory_count: int = 0,
) -> str:
    text, made = _compiled(pattern, ignorecase, multiline).subn(replacement, str(value), count)
    if mandatory_count and made != mandatory_count:
        raise ValueError(f"regex_replace made {made} replacements, and not {mandatory_count}")
    return text


def search(value: Any, regex: str, *groups: str, ignorecase: bool = False, multiline: bool = False) -> Any:
    wanted = [_group(reference) for reference in groups]
    found = _compiled(regex, ignorecase, multiline).search(str(value))
    if not found:
        return None
    return [found[group] for group in wanted] if wanted else found[0]


def _group(reference: str) -> int | str:
    if not (found := _GROUP.match(reference)):
        raise ValueError(f"regex_search takes a group as \\1 or \\g<name>, and not as {reference}")
    return int(found[1]) if found[1] else found[2]


def findall(value: Any, regex: str, multiline: bool = False, ignorecase: bool = False) -> list[Any]:
    return _compiled(regex, ignorecase, multiline).findall(str(value))


def escape(value: Any, re_type: str = "python") -> str:
    if re_type == "posix_basic":
        return re.sub(r"[\[\].^$*\\]", r"\\\g<0>", str(value))
    if re_type != "python":
        raise ValueError(f"regex_escape knows python and posix_basic, and not {re_type}")
    return re.escape(str(value))


def is_regex(
    value: Any, pattern: str = "", ignorecase: bool = False, multiline: bool = False, match_type: str = "search"
) -> bool:
    if match_type not in ("search", "match", "fullmatch"):
        raise ValueError(f"there is no match_type {match_type}")
    return bool(getattr(_compiled(pattern, ignorecase, multiline), match_type)(str(value)))
