"""ruamel's round-trip reader, with short cuts that give the same events. It reads a character at a time."""

import base64
import io
import pickle
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import ScalarEvent
from ruamel.yaml.parser import RoundTripParser
from ruamel.yaml.reader import Reader
from ruamel.yaml.scanner import RoundTripScanner
from ruamel.yaml.tokens import CommentToken, ScalarToken

# The texts that this child or another has parsed, each with its packed result.
parsed_before: dict[str, str] = {}
_VALUE_MODULES = re.compile(
    r"datetime|ruamel\.yaml\.(anchor|comments|compat|error|mergevalue|scalar\w+|tag|timestamp|tokens)"
)
_WORD = r"(?!#)(?:[!-9;-~]|:(?=[!-~]))++"
# Plain ASCII on one line, up to a key's colon, or up to the text of the very next line.
_SHORT_SCALAR = re.compile(rf"({_WORD}(?: +{_WORD})*+)(?:(?=:[ \r\n])|\r?\n( +)(?=[!-~]))")


class _Reader(Reader):
    def forward(self, length: int = 1) -> None:
        end = self.pointer + length
        if end + 1 < len(self.buffer) and self.buffer[self.pointer : end].isprintable():
            self.pointer = end
            self.index += length
            self.column += length
        else:
            super().forward(length)


class _Scanner(RoundTripScanner):
    _settled: Any = None

    @cached_property
    def reader(self) -> Any:
        return super().reader

    def need_more_tokens(self) -> bool:
        return super().need_more_tokens() if self.possible_simple_keys else not (self.tokens or self.done)

    def peek_token(self) -> Any:
        tokens = self.tokens
        if len(tokens) > 1 and type(tokens[0]) is not CommentToken and not self.need_more_tokens():
            self._settled = tokens[0]  # asking again would change nothing
            return tokens[0]
        return super().peek_token()

    def check_token(self, *choices: Any) -> bool:
        """The parser asks several times for each token."""
        tokens = self.tokens
        token = tokens[0] if len(tokens) > 1 and tokens[0] is self._settled else self.peek_token()
        return isinstance(token, choices) if choices else token is not None

    def get_token(self) -> Any:
        tokens = self.tokens
        if len(tokens) < 2 or tokens[0] is not self._settled or type(tokens[1]) is CommentToken:
            return super().get_token()
        self.tokens_taken += 1
        return tokens.pop(0)

    def scan_plain(self) -> Any:
        reader = self.reader
        found = None if self.flow_context else _SHORT_SCALAR.match(reader.buffer, reader.pointer)
        if not found or len(found[2] or "") > max(self.indent, 0):  # a deeper line continues the text
            return super().scan_plain()
        start = reader.get_mark()
        reader.forward(len(found[1]))
        token = ScalarToken(found[1], True, start, reader.get_mark())
        self.allow_simple_key = bool(found[2])
        if found[2]:
            self.scan_line_break()
            reader.forward(len(found[2]))
        return token


class _Parser(RoundTripParser):
    @cached_property
    def scanner(self) -> Any:
        return super().scanner

    @cached_property
    def resolver(self) -> Any:
        return super().resolver

    def parse_node(self, block: bool = False, indentless_sequence: bool = False) -> Any:
        """Most nodes are text without an anchor or a tag."""
        if not self.scanner.check_token(ScalarToken):
            return super().parse_node(block, indentless_sequence)
        token = self.scanner.get_token()
        self.state = self.states.pop()
        implicit = (token.plain, not token.plain)
        marks = (token.start_mark, token.end_mark)
        return ScalarEvent(None, None, implicit, token.value, *marks, style=token.style, comment=token.comment)


class _Composer(Composer):
    @cached_property
    def parser(self) -> Any:
        return super().parser

    @cached_property
    def resolver(self) -> Any:
        return super().resolver


def quick_yaml() -> YAML:
    yaml = YAML(typ="rt")
    yaml.Reader = _Reader
    yaml.Scanner = _Scanner
    yaml.Parser = _Parser
    yaml.Composer = _Composer
    return yaml


def parse_and_pack(text: str) -> str:
    try:
        return base64.b64encode(pickle.dumps(quick_yaml().load(text))).decode()
    except Exception:
        return ""


class _Unpickler(pickle.Unpickler):
    """What was packed may have lain on disk, so it can make nothing but the values that YAML has."""

    def find_class(self, module: str, name: str) -> type:
        if _VALUE_MODULES.fullmatch(module) and isinstance(found := super().find_class(module, name), type):
            return found
        raise pickle.UnpicklingError(name)


def read_quickly(text: str) -> Any:
    with suppress(Exception):
        return _Unpickler(io.BytesIO(base64.b64decode(parsed_before.pop(text, "")))).load()
    return quick_yaml().load(text)


def read_plainly(text: str) -> Any:
    return YAML().load(text)
