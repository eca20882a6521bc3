"""TPV files as HTML, a line at a time: YAML, with Python where TPV runs Python."""

from functools import cache, lru_cache
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import RegexLexer, bygroups, using
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text

_CODE_KEY = r"(?:if|execute|rank|(?:min_|max_)?(?:cores|mem|gpus))"
_CLASSES = [
    (Name.Tag, "key"),
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
]
_python = using(PythonLexer)


class _TpvLexer(RegexLexer):
    """Pygments' YAML lexer takes a third of a second on a large file, and shows code blocks as plain text."""

    tokens = {
        "root": [
            # A block lasts while its lines are indented as far as its first.
            (
                rf"^([ -]*)({_CODE_KEY})(: *[|>][^\n]*\n)(( +)[^\n]*\n(?:\5[^\n]*\n| *\n)*)",
                bygroups(Text, Name.Tag, Text, _python, None),
            ),
            (rf"^([ -]*)({_CODE_KEY})(: +)(\d[\d.]*)(?=\n| +#)", bygroups(Text, Name.Tag, Text, Number)),
            (rf"^([ -]*)({_CODE_KEY})(: +)([^\n]+)", bygroups(Text, Name.Tag, Text, _python)),
            (r"^([ -]*+)([^\s#][^\n]{0,500}?)(:)(?=\s)", bygroups(Text, Name.Tag, Text)),
            (r"(?<!\S)#[^\n]*", Comment),
            (r"""(?<= )("[^"\n]*"|'[^'\n]*')""", String),
            (r"(?<= )(-?\d[\d.]*|true|false|null)(?=\s)", Number),
            (r"\n| +|[^ \n]+", Text),
        ]
    }


@cache
def _class_of(token: Any) -> str | None:
    return next((name for kind, name in _CLASSES if token in kind), None)


def highlighted(text: str) -> list[SafeString]:
    return _cached(text) if len(text) < 500_000 else _highlight(text)


def _highlight(text: str) -> list[SafeString]:
    lines: list[list[str]] = [[]]
    source = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    for _, token, value in _TpvLexer().get_tokens_unprocessed(source):
        name = _class_of(token)
        for number, part in enumerate(escape(value, quote=False).split("\n")):
            if number:
                lines.append([])
            lines[-1].append(f'<span class="{name}">{part}</span>' if name and part else part)
    return [mark_safe("".join(parts)) for parts in lines[:-1]]


_cached = lru_cache(maxsize=256)(_highlight)
