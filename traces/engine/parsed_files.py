"""Remembers each file's parsed YAML, which takes most of a load, for the next engine that gets the same text.

A child parses before it has run anything of an upload's. The result is opaque here, and only children open it.
"""

import hashlib
import threading
from collections.abc import Callable

from cachetools import LRUCache, cached

from traces.documents.base import Document

LONGEST_TEXT = 1024**2  # a parsed file is about seven times as long, and has to fit into the cache


class Parsed(Document):
    packed: str = ""  # empty if the text is no YAML, so that loading it says why


def _digest(text: str, parse: object) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


# An engine waits for another that is parsing the same text.
@cached(LRUCache(16 * 1024**2, lambda packed: len(packed) + 100), key=_digest, condition=threading.Condition())
def packed(text: str, parse: Callable[[str], Parsed]) -> str:
    return parse(text).packed if len(text) <= LONGEST_TEXT else ""
