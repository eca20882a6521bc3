"""What must not leave Galaxy: dataset content, pasted text and passwords."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

LEFT_OUT = "[left out at import]"
MAX_TEXT = 200
MIN_SECRET = 4  # a shorter one would be found in any text
# Config code that mentions one of these may hold in a variable, or log, what a user gave.
TO_USERS_TEXT = {"get_param_values", "params_from_strings", "parameters", "raw_param_dict", "get_parameters"}
TO_USERS_TEXT |= {"extra_preferences", "preferences"}
TO_CONTENT = {"peek", "display_peek", "metadata", "get_file_name", "file_name", "extra_files_path", "dataprovider"}
_SECRET_NAME = re.compile(
    r"pass[_ -]?(word|wd|phrase|code)|secret|token(?!s|iz|is)|credential|(api|access|private|auth)[_ -]?key"
    r"|(?<![a-z])(pass|pwd?|key|auth)$",
    re.IGNORECASE,
)


@lru_cache(maxsize=10_000)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def without_secrets(name: str, value: Any) -> Any:
    """For plain data that config code has assigned. A number, such as a count of tokens, stays."""
    if isinstance(value, dict) and not is_secret_name(name):
        return {key: without_secrets(key, item) for key, item in value.items()}
    if isinstance(value, (str, list, dict)) and is_secret_name(name):
        return LEFT_OUT
    return [without_secrets("", item) for item in value] if isinstance(value, list) else value


class Withheld:
    """What has been left out of one job, so that it cannot come back in what config code made of it."""

    def __init__(self) -> None:
        self.anything = False
        self._texts: list[str] = []

    def leave_out(self, value: Any = None) -> str:
        self.anything = True
        if isinstance(value, str) and len(value) >= MIN_SECRET:
            self._texts.append(value)
        return LEFT_OUT

    def text(self, name: str, value: Any, *, is_private: bool = False) -> Any:
        """Keeps numbers, switches and one short line."""
        if isinstance(value, dict):
            is_private = is_private or is_secret_name(name)
            return {key: self.text(key, item, is_private=is_private) for key, item in value.items()}
        if isinstance(value, list):
            return [self.text(name, item, is_private=is_private) for item in value]
        if not (isinstance(value, str) and value):
            return value
        is_pasted = len(value) > MAX_TEXT or "\n" in value or "__cn__" in value  # Galaxy's sign for a line end
        return self.leave_out(value) if is_private or is_pasted or is_secret_name(name) else value

    def scrub(self, holder: dict[str, Any], *names: str) -> None:
        for name in holder.keys() & names:
            holder[name] = self._scrubbed(holder[name])

    def _scrubbed(self, value: Any) -> Any:
        if not self._texts:
            return value
        if isinstance(value, dict):
            return {key: self._scrubbed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        if isinstance(value, str):
            for text in self._texts:
                value = value.replace(text, LEFT_OUT)
        return value
