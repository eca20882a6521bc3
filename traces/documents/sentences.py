"""Text that a document says in our own words. It is stored as the facts that it states, and worded on reading.

In memory and in all output a `Worded` field is a string, as programs expect.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, WithJsonSchema

# With this context, a document is dumped with its phrases in place of their words.
AS_FACTS = {"sentences": "as facts"}


class Phrase(BaseModel):
    """The facts of one sentence. The name of its class and those of its fields are part of the stored format."""

    model_config = ConfigDict(defer_build=True)
    kinds: ClassVar[dict[str, type["Phrase"]]] = {}

    def __init_subclass__(cls) -> None:
        if Phrase.kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"Two phrases are named {cls.__name__}.")

    @property
    def sentence(self) -> "Sentence":
        return Sentence(_wording()(self), self)

    @property
    def unworded(self) -> "Sentence":
        """For the engine's child, which cannot read the wording. It sends the facts, and its parent words them."""
        return Sentence("", self)


class Sentence(str):
    """A phrase in today's words."""

    phrase: Phrase

    def __new__(cls, text: str, phrase: Phrase) -> Self:
        sentence = super().__new__(cls, text)
        sentence.phrase = phrase
        return sentence

    def __reduce__(self) -> tuple[type[Self], tuple[str, Phrase]]:
        return type(self), (str(self), self.phrase)


@cache
def _wording() -> Callable[[Phrase], str]:
    """The one import that goes upwards. It also defines every kind of phrase."""
    words_for: Callable[[Phrase], str] = import_module("traces.storage.catalogue").words_for
    return words_for


def phrase_of(text: str | None) -> Phrase | None:
    """None for text that came as text: from TPV, a script or the first release, or with parts hidden."""
    return text.phrase if isinstance(text, Sentence) else None


def all_kinds() -> list[type[Phrase]]:
    _wording()
    return list(Phrase.kinds.values())


def _read(value: Any) -> str:
    match value:
        case str():
            return value
        case Phrase():
            return value.sentence
        case {"phrase": str(name), "facts": facts}:
            return kind_named(name).model_validate(facts).sentence
    raise ValueError("must be text")


def kind_named(name: str) -> type[Phrase]:
    _wording()
    if name not in Phrase.kinds:
        raise ValueError(f"{name} is no phrase of this release")
    return Phrase.kinds[name]


def _keeps_facts(info: SerializationInfo) -> bool:
    return bool(info.context == AS_FACTS)


def _write(text: str, info: SerializationInfo) -> Any:
    phrase = phrase_of(text)
    if not (phrase and _keeps_facts(info)):
        return str(text)
    return {"phrase": type(phrase).__name__, "facts": phrase.model_dump(mode="json", context=info.context)}


def _read_counts(value: Any) -> Counter[str]:
    counts = Counter[str]()
    for text, times in value.items() if isinstance(value, dict) else value:
        counts[_read(text)] += int(times)
    return counts


def _write_counts(counts: Counter[str], info: SerializationInfo) -> Any:
    pairs = [(_write(text, info), times) for text, times in counts.items()]
    return pairs if _keeps_facts(info) else dict(pairs)


Worded = Annotated[str, PlainValidator(_read), PlainSerializer(_write), WithJsonSchema({"type": "string"})]
WordedCounts = Annotated[
    Counter[str],
    PlainValidator(_read_counts),
    PlainSerializer(_write_counts),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": "integer"}}),
]


class Several(Phrase):
    """Sentences in a row."""

    parts: list[Worded]


class OneSentence(BaseModel):
    """A sentence that is stored on its own."""

    text: Worded
