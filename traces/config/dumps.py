"""The merged config, or any other data, in the forms that `tpv dump` offers."""

import json
import re
from typing import Any

import yaml

from traces.documents.config import Dump


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Also quotes text that TPV's YAML 1.2 would take for a number."""


# A redacted text is of a subclass.
_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str(text)))
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(0o[0-7]+|[\d_]*\.?[\d_]+([eE][-+]?\d+)?)$"), list("-+.0123456789")
)


def dump_as(dump: Dump, form: str) -> str:
    if form == "text":
        return dump.text
    return json.dumps(dump.data, indent=2) + "\n" if form == "json" else as_yaml(dump.data)


def as_yaml(data: Any) -> str:
    text: str = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    return text
