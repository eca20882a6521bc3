"""Takes one person's names out of what is stored, and touches nothing else."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from traces.documents.job import Job
from traces.redaction import spellings
from traces.redaction.people import addresses_in
from traces.redaction.spans import Span, any_of, matches, replaced
from traces.redaction.walk import Place, Rewriter

# Code put a name into these, or we did. Elsewhere the same word may be a tool, a role or a parameter's value.
_FREE_TEXT = {"", "reads", "verdict", "undecided_why", "order_unknown", "why"}
_NAME_CHARACTERS = re.compile(r"[\w.+-]*")


class NameRemover(Rewriter):
    def __init__(self, names: Iterable[str], mark: str, others: Collection[str] = ()) -> None:
        """`names` are addresses and user names. `others` are other people's names in lower case, which stay whole."""
        lowered = {name.lower() for name in names if re.search(r"\w.|.\w", name)}
        self._addresses = {name for name in lowered if "@" in name}
        self._names = any_of(map(spellings.pattern_for_name, lowered - self._addresses), re.IGNORECASE)
        self._starts = {max(re.split(r"[^a-z0-9]", name.partition("@")[0]), key=len) for name in lowered}
        self._mark = mark
        self._others = others

    def may_be_in(self, text: str) -> bool:
        """Return whether a name may occur. This is quick enough to run on every job of a site."""
        lowered = text.lower()
        return any(start in lowered for start in self._starts)

    def spans(self, text: str, *, only_addresses: bool = False) -> Iterator[Span]:
        if not self.may_be_in(text):
            return
        addresses = list(addresses_in(text))
        yield from (Span(*found.span()) for found in addresses if found[0].replace("\\", "").lower() in self._addresses)
        for span in matches(None if only_addresses else self._names, text):
            is_in_address = any(found.start() <= span.start < found.end() for found in addresses)
            if not (is_in_address or self._is_someone_else(text, span)):
                yield span

    def _is_someone_else(self, text: str, span: Span) -> bool:
        """Return whether the name goes on. For `john`, both `john2` and a known `john.smith` are other people."""
        before = _NAME_CHARACTERS.findall(text[max(span.start - 100, 0) : span.start][::-1])[0][::-1]
        after = _NAME_CHARACTERS.findall(text[span.end : span.end + 100])[0]
        whole = f"{before}{text[span.start : span.end]}{after}".strip(".").lower()
        return after[:1].isdigit() or (bool(before or after.strip(".")) and whole in self._others)

    def scalar(self, value: str | float, place: Place) -> Any:
        if not isinstance(value, str):
            return value
        is_free_text = place.is_output or place.field in _FREE_TEXT
        return replaced(value, self.spans(value, only_addresses=not is_free_text), lambda _: self._mark)

    def document(self, value: BaseModel, place: Place) -> Any:
        copy = super().document(value, place)
        if isinstance(value, Job) and value.usable_live():
            # Live answers hold only for the job with their digest, and this is still that job.
            copy.live.job = copy.with_live().live.job
        return copy
