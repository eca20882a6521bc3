"""The job_conf and TPV's rules in the values of Galaxy's Helm chart. No Go template is run."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from traces.documents.base import Location, bad_input
from traces.documents.files import ConfigFile, Upload
from traces.documents.repository import Assumption
from traces.documents.yaml_lines import lines_by_key
from traces.sources.text import read_yaml

_SECTION = re.compile(r"^(configs|jobs):[ \t]*(#.*)?\r?$", re.MULTILINE)
_OWN_KEY = re.compile(r"^\s+(job_conf\.(ya?ml|xml)|rules):", re.MULTILINE)
_TEMPLATE = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}", re.DOTALL)
_JOB_CONFS = ("job_conf.yml", "job_conf.yaml", "job_conf.xml")
_MARK = "HELM-TEMPLATE"


def is_values(upload: Upload) -> bool:
    is_yaml = upload.name.endswith((".yml", ".yaml"))
    return is_yaml and "tpv" in upload.text and bool(_SECTION.search(upload.text) and _OWN_KEY.search(upload.text))


class Values:
    def __init__(self, files: Sequence[Upload], typed: Mapping[str, str]) -> None:
        """Later files win, as with `helm -f`."""
        self.files = files
        self.assumptions: list[Assumption] = []
        self._typed = typed
        self._each = [read_yaml(file.name, file.text) for file in files]
        self._merged: dict[Any, Any] = {}
        for values in self._each:
            self._merged = _merged(self._merged, values if isinstance(values, dict) else {})

    def job_conf(self) -> ConfigFile:
        for name in _JOB_CONFS:
            if found := self._file(name, ["configs", name]):
                return found
        raise bad_input("These values have no job_conf under `configs`.", self.files[-1].name)

    def file_at(self, path: str) -> ConfigFile | None:
        name = posixpath.basename(path)
        places = (["extraFileMappings", path, "content"], ["jobs", "rules", name], ["configs", name])
        return next(filter(None, (self._file(name, keys) for keys in places)), None)

    def _file(self, name: str, keys: list[str]) -> ConfigFile | None:
        if not (found := _at(self._merged, keys)):
            return None
        holders = [file for file, values in zip(self.files, self._each, strict=True) if _at(values, keys)]
        if isinstance(found, str):
            text = self._filled(found, name)
            return ConfigFile(name=name, text=text, upload=holders[-1].name, template_lines=_block(holders[-1], found))
        text = yaml.dump(self._as_helm_writes(found, name), Dumper=_Dumper, sort_keys=False, width=10**6)
        first, *others = holders
        file = ConfigFile(name=name, text=text, upload=first.name, template_lines=lines_by_key(text, first.text, keys))
        for other in others:
            lines = enumerate(lines_by_key(text, other.text, keys, nearest=False), 1)
            file.borrowed |= {own: Location(file=other.name, line=line) for own, line in lines if line}
        return file

    def _as_helm_writes(self, value: Any, name: str) -> Any:
        """`toYaml` sorts the keys, and TPV's answer can hang on their order."""
        if isinstance(value, dict):
            keys = sorted(value, key=_go_order)
            return {self._as_helm_writes(key, name): self._as_helm_writes(value[key], name) for key in keys}
        if isinstance(value, list):
            return [self._as_helm_writes(item, name) for item in value]
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return self._filled(value, name) if isinstance(value, str) else value

    def _filled(self, text: str, name: str, depth: int = 0) -> str:
        def value(template: re.Match[str]) -> str:
            path = re.fullmatch(r"\$?\.Values\.([\w.]+)", template[1])
            found = self._typed.get(path[1], _at(self._merged, path[1].split("."))) if path else None
            if isinstance(found, str) and not depth:  # the chart runs `tpl` twice
                return self._filled(found, name, 1)
            if isinstance(found, int | float):
                return str(found).lower()
            self.assumptions.append(Assumption(kind="helm-template", subject=name))
            return _MARK

        return _TEMPLATE.sub(value, text)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _go_order(key: object) -> list[tuple[int, Any, int]]:
    """Signs, then numbers by their size, then letters."""
    parts = re.findall(r"[0-9]+|.", str(key), re.DOTALL)
    return [(1, int(part), len(part)) if part.isdecimal() else (2 * part.isalpha(), part, 0) for part in parts]


def _block(file: Upload, text: str) -> list[int]:
    """Return the lines of a `|` block that holds this text."""
    wanted = [line.strip() for line in text.splitlines()]
    lines = [line.strip() for line in file.text.splitlines()]
    starts = (start for start in range(len(lines)) if lines[start : start + len(wanted)] == wanted)
    return next((list(range(start + 1, start + len(wanted) + 1)) for start in starts), [])


def _at(values: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _merged(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    result = dict(old)
    for key, value in new.items():
        if value is None and key in old:  # which is how a chart's own key is taken out
            del result[key]
        elif isinstance(value, dict) and isinstance(old.get(key), dict):
            result[key] = _merged(old[key], value)
        else:
            result[key] = value
    return result
