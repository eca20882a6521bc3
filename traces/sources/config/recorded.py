"""The config that Galaxy's TPV had loaded: as uploads, and against the files of a revision."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import yaml

from traces.documents.base import bad_input
from traces.documents.files import BOM, PLACEHOLDER, ConfigFile, ImportOptions, Upload
from traces.documents.records import LoadedConfig, LoadedFile
from traces.documents.routing import STAND_IN
from traces.documents.yaml_lines import FastLoader
from traces.sources.config import fetch, uploads

JOB_CONF = "job_conf.yml"


def as_uploads(config: LoadedConfig) -> tuple[list[Upload], ImportOptions]:
    options = ImportOptions(job_conf=JOB_CONF)
    texts = {JOB_CONF: ""}
    sources: list[Any] = []
    for number, file in enumerate(config.files, 1):
        if file.source is None:
            sources.append(_inline(file))
            continue
        name = _name(file.source)
        name = f"{number}-{name}" if name in texts else name
        texts[name] = file.text
        if fetch.is_url(file.source):
            options.sources[file.source] = name
        sources.append(file.source if fetch.is_url(file.source) else name)
    dispatcher = config.dispatcher or "tpv_dispatcher"
    environments = {dispatcher: {"runner": "dynamic_tpv", "tpv_configs": sources}}
    texts[JOB_CONF] = STAND_IN + _as_yaml({"execution": {"default": dispatcher, "environments": environments}})
    return uploads.checked(Upload(name=name, text=text) for name, text in texts.items()), options


def _name(source: str) -> str:
    try:
        path = urlsplit(source).path if fetch.is_url(source) else source
    except ValueError as error:
        raise bad_input("The recorded config names a source that is neither a path nor a URL.") from error
    name = re.sub(r"[^\w.+-]", "_", PurePosixPath(path).name)[-100:].lstrip(".") or "tpv.yml"
    return f"{name}.yml" if name.endswith(".j2") else name  # TPV has read it as it is, so it is no template


def _inline(file: LoadedFile) -> dict[str, Any]:
    try:
        parsed = json.loads(file.text)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise bad_input("The recorded config has a part within the job_conf that is no mapping.")
    return parsed


def _as_yaml(data: Any) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True)


def is_same(config: LoadedConfig, files: Sequence[ConfigFile], *, loosely: bool = False) -> bool:
    """With `loosely`, a placeholder in the files, such as that of a vault's value, stands for any text."""
    pairs = zip(config.files, files, strict=False)
    return len(config.files) == len(files) and all(_is_same_file(loaded, file, loosely) for loaded, file in pairs)


def _is_same_file(loaded: LoadedFile, file: ConfigFile, loosely: bool) -> bool:
    text = loaded.text if loaded.source else _as_yaml(_inline(loaded))
    if _lines(text) == _lines(file.text):
        return True
    if loosely and PLACEHOLDER.search(file.text):
        return all(
            theirs == ours or fnmatchcase(theirs, PLACEHOLDER.sub("*", glob.escape(ours)))
            for theirs, ours in zip(_events(text), _events(file.text), strict=False)
        )
    # Ansible's rendering can differ from ours in comments and empty lines, as by `ansible_managed`.
    return file.template_lines is not None and _content(text) == _content(file.text)


def _lines(text: str) -> list[str]:
    return text.removeprefix(BOM).rstrip().splitlines()


@lru_cache(maxsize=200)
def _content(text: str) -> int:
    return hash(tuple(_events(text)))


def _events(text: str) -> Iterator[str]:
    try:
        for event in yaml.parse(text, FastLoader):
            parts = (getattr(event, name, None) for name in ("implicit", "tag", "anchor", "value"))
            yield " ".join(map(str, (type(event), *parts)))
    except yaml.YAMLError:
        yield text
