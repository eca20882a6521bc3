"""What must not leave Galaxy: dataset content, free text and passwords."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

LEFT_OUT = "[left out at import]"
MAX_TEXT = 200
MAX_OUTPUT = 2000  # a longer text from a block that reads parameters is taken for a pasted one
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
# Galaxy stores numbers and switches as text, and only the tool's definition says which they are.
_NUMBER_OR_SWITCH = re.compile(r"-?\d{1,9}(\.\d{1,9})?|true|false", re.IGNORECASE)


@lru_cache(maxsize=10_000)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def quoted_names(config_text: str) -> frozenset[str]:
    """Return the names by which a config's code could ask for a parameter, also within `a|b` or `a.b`."""
    paths = re.findall(r"""(?<=["'])[\w|.-]+(?=\\?["'])""", config_text)
    return frozenset(name for path in paths for name in re.split(r"[|.]", path))


def without_secrets(name: str, value: Any) -> Any:
    """Redact plain data that config code has assigned. A number, such as a count of tokens, stays."""
    if isinstance(value, dict) and not is_secret_name(name):
        return {key: without_secrets(key, item) for key, item in value.items()}
    if isinstance(value, (str, list, dict)) and is_secret_name(name):
        return LEFT_OUT
    return [without_secrets("", item) for item in value] if isinstance(value, list) else value


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value


def _with_texts(value: Any, change: Callable[..., str], *names: str) -> Any:
    """Return plain data in which each text is changed. `change` also gets the names above it, the nearest first."""
    if isinstance(value, dict):
        return {key: _with_texts(item, change, key, *names) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change, *names) for item in value]
    return change(value, *names) if isinstance(value, str) and value else value


class Withheld:
    """What has been left out of one job, so that it cannot come back in what config code made of it."""

    def __init__(self, quoted_names: frozenset[str] = frozenset()) -> None:
        self._quoted_names = quoted_names
        self.anything = False
        self._names: set[str] = set()
        self._left_out: list[str] = []
        self._copied: set[str] = set()  # by config code

    def leave_out(self, value: Any = None, name: str = "") -> str:
        self.anything = True
        if name:
            self._names.add(name)
        for text in _strings(value):
            self._left_out.append(text)
            if text.startswith(("{", "[", '"')):  # Galaxy also stores JSON as text within JSON
                with suppress(ValueError):
                    self.leave_out(json.loads(text))
        return LEFT_OUT

    def is_named_in(self, code: str) -> bool:
        return any(f"{quote}{name}{quote}" in code for name in self._names for quote in "'\"")

    def look_for(self, outputs: Any, config_text: str, *, is_all_private: bool) -> None:
        """Find private texts in what a block gave. With `is_all_private`, all but the config's own texts count."""
        for output in _strings(outputs):
            if is_all_private or len(output) > MAX_OUTPUT:
                is_innocent = output in config_text or output.replace(".", "").isdigit()
                self._copied.update([] if is_innocent else [output])
            self._copied.update(text for text in self._left_out if text in output and text not in config_text)

    def text(self, name: str, value: Any, *, is_private: bool = False) -> Any:
        """Keep numbers, switches and one short line."""

        def kept(text: str, *names: str) -> str:
            is_pasted = len(text) > MAX_TEXT or "\n" in text or "__cn__" in text  # Galaxy's sign for a line end
            is_secret = any(map(is_secret_name, names))
            return self.leave_out(text, names[0]) if is_private or is_pasted or is_secret else text

        return _with_texts(value, kept, name)

    def free_text(self, name: str, value: Any, *, is_typed: bool) -> Any:
        """Leave out a parameter's text unless the config names that parameter."""
        if isinstance(value, dict) and value.keys() != {"id", "src"}:  # which refers to a dataset
            return {key: self.free_text(key, item, is_typed=is_typed) for key, item in value.items()}
        if isinstance(value, list):
            return [self.free_text(name, item, is_typed=is_typed) for item in value]
        if not isinstance(value, str) or value in ("", LEFT_OUT) or name in self._quoted_names:
            return value
        return value if not is_typed and _NUMBER_OR_SWITCH.fullmatch(value) else self.leave_out(value, name)

    def scrub(self, holder: dict[str, Any], *names: str) -> None:
        for name in holder.keys() & names if self._copied else ():
            holder[name] = _with_texts(holder[name], self._scrubbed)

    def _scrubbed(self, text: str, *names: str) -> str:
        for copied in sorted(self._copied, key=len, reverse=True):
            if len(copied) >= MIN_SECRET:
                text = text.replace(copied, LEFT_OUT)
        return text
