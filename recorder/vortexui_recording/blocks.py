"""What the text of a block of config code tells. Each is read once."""

from __future__ import annotations

import ast
import hashlib
import re
from contextlib import suppress
from functools import lru_cache

_CONSTANT = re.compile(r"[\d.]+|True|False|None")
_AMOUNTS = [f"{bound}{resource}" for bound in ("", "min_", "max_") for resource in ("cores", "mem", "gpus")]
_SCALARS = [*_AMOUNTS, "rank", "runner", "dest_name"]
_CONTAINERS = ["env", "params", "resubmit", "context", "tpv_tags", "tpv_dest_tags", "handler_tags"]


class Code:
    def __init__(self, text: str, is_template: bool, is_execute: bool) -> None:
        self.text = text
        self.digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
        nodes: list[ast.AST] = []
        with suppress(SyntaxError):  # TPV is about to say so
            nodes += ast.walk(ast.parse(f"f'''{text}'''" if is_template else text))
        self.words = {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
        if "getattr" in self.words:
            self.words.update(re.findall(r"\w+", text))
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        self.assigns = list({node.id: None for node in stored if isinstance(node, ast.Name)})
        # The fields that it could change. An `execute` is there to do so, and may by way of any function.
        self.fields = [*_SCALARS, *_CONTAINERS]
        if not (is_execute or "setattr" in self.words):
            set_directly = {node.attr for node in stored if isinstance(node, ast.Attribute)}
            self.fields = [*set_directly.intersection(_SCALARS), *self.words.intersection(_CONTAINERS)]
        self.entities = [name for name in ("self", "entity") if name in self.words and self.fields]
        self.sees_candidates = "candidate_destinations" in self.words and bool(self.fields)


@lru_cache(maxsize=10_000)
def read(text: str, is_template: bool, is_execute: bool) -> Code | None:
    """Parse a block, or return None for a constant, which a replay can work out for itself."""
    is_constant = "{" not in text if is_template else _CONSTANT.fullmatch(text)
    return None if is_constant else Code(text, is_template, is_execute)
