"""Finds the values of env, params, context and variables in a config's files, so that a link can withhold them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from traces.documents.files import ConfigFile, Upload
from traces.redaction.withholding import ConfigValues, Value
from traces.sources.config.scalars import Scalar, scalars

EXPRESSION = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
# Says from the names above a value, and the words in some expressions, whether those read it.
IsRead = Callable[[tuple[str, ...], set[str]], bool]
_SECTIONS = ("env", "params", "context")
# In a job_conf, every other key of a runner or an environment is a param.
_ROUTING_KEYS = {"id", "runner", "load", "tags", "type", "function", "rules_module", "tpv_config_files", "resubmit"}
# These are for what YAML's parser does not give: a setting in a comment, XML, or a file that it cannot read.
_IN_COMMENT = re.compile(r"#[ #-]*(?P<name>[\w.-]+): +(?P<value>\S.*)")
_IN_XML = re.compile(r"""<(?P<tag>param|env)\b[^>]*?\bid=["'](?P<name>[^"']*)["'][^>]*(?<!/)>(?P<value>[^<]+)""")
_IN_XML_ITEM = re.compile(r"""<env\b[^>]*?\b(?P<name>exec|file)=(["'])(?P<value>.*?)\2""")
_IN_ANY_LINE = re.compile(r"^[ -]*(?:(?P<name>[\w.-]+):(?= |$) *)?+(?P<value>\S.*)", re.MULTILINE)


def values_in(
    files: Iterable[ConfigFile], uploads: Sequence[Upload], variables: Iterable[tuple[str, str]]
) -> ConfigValues:
    found = ConfigValues()
    for name, text in {(file.name, file.text) for file in files}:
        for value, start, end in _settings(name, text):
            found.values.append(value)
            _note_lines(found, text, start, end, value)
        for comment in _IN_COMMENT.finditer(text):
            value = Value(f"comments.{comment['name']}", comment["value"])
            _note_lines(found, text, *comment.span("value"), value)
    given = [
        scalar for upload in uploads if not upload.name.endswith(".j2") for scalar in scalars(upload.name, upload.text)
    ]
    given += [Scalar((name,), text, text, []) for name, text in variables]
    templates = [upload.text for upload in uploads if upload.name.endswith(".j2")]
    used = variables_behind(templates, given, lambda names, words: names[0] in words)
    found.values += [Value(f"variables.{scalar.names[0]}", scalar.meaning) for scalar in used]
    return found


def variables_behind(texts: Iterable[str], variables: list[Scalar], is_read: IsRead) -> list[Scalar]:
    """Return the values that these templates read, directly or not."""
    found: list[Scalar] = []
    words: set[str] = set()
    while code := " ".join(part for text in texts for part in EXPRESSION.findall(text)):
        words.update(re.findall(r"\w+", code))
        read = [scalar for scalar in variables if scalar.names and is_read(scalar.names, words)]
        variables = [scalar for scalar in variables if scalar.names and not is_read(scalar.names, words)]
        texts = [scalar.text for scalar in read]
        found += read
    return found


def _settings(name: str, text: str) -> Iterator[tuple[Value, int, int]]:
    if text.lstrip().startswith("<"):
        for found in [*_IN_XML.finditer(text), *_IN_XML_ITEM.finditer(text)]:
            section = "params" if found.groupdict().get("tag") == "param" else "env"
            if found["name"] not in _ROUTING_KEYS:
                yield Value(f"{section}.{found['name']}", found["value"]), *found.span("value")
    elif parsed := list(scalars(name, text)):
        for scalar in parsed:
            if setting := _setting_of(scalar.names):
                yield Value(setting, scalar.text), scalar.start, scalar.end
    else:
        for found in _IN_ANY_LINE.finditer(text):
            yield Value(f"files.{name}", found["value"]), *found.span("value")


def _setting_of(names: tuple[str, ...]) -> str | None:
    names = tuple(name for name in names if name != "<<")
    for index, name in enumerate(names[:-1]):
        if name in _SECTIONS:
            is_label = names[index:] == ("env", "name")
            return None if is_label else f"{name}.{names[index + 1]}"
    if names[-4:-3] == ("processes",) and names[-2] == "environment":  # of a handler
        return f"env.{names[-1]}"
    for holder in ("environments", "runners", "dynamic"):
        below = names[names.index(holder) + 1 :] if holder in names else ()
        if below and not _ROUTING_KEYS.intersection(below):
            return f"params.{below[-1]}"
    return None


def _note_lines(found: ConfigValues, text: str, start: int, end: int, value: Value) -> None:
    """Note the columns that the value takes in each of its lines, without indentation, an anchor or a block's `|`."""
    for part in re.compile(r"(?:&\S+\s+)?(?:[|>][-+\d]*\s*\n\s*)?(\S(?:[^\n]*\S)?)").finditer(text, start, end):
        line_start = text.rfind("\n", 0, part.start(1)) + 1
        line_end = text.find("\n", part.end(1))
        line = text[line_start : line_end if line_end >= 0 else None].rstrip()
        found.lines[line].add((part.start(1) - line_start, part.end(1) - line_start, value))
