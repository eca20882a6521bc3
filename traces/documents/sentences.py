"""Text that a document says in our own words. It is stored as the facts that it states, and worded on reading.

In memory and in all output a `Worded` field is a string, as programs expect.
"""

from abc import abstractmethod
from collections import Counter
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, WithJsonSchema

# With this context, a document is dumped with its messages in place of their words.
AS_FACTS = {"sentences": "as facts"}


class Message(BaseModel):
    """One of our sentences: its facts as fields, and its words as a method.

    The name of the class and those of its fields are part of the stored format.
    """

    model_config = ConfigDict(defer_build=True)
    kinds: ClassVar[dict[str, type["Message"]]] = {}

    def __init_subclass__(cls) -> None:
        if Message.kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"Two messages are named {cls.__name__}.")

    @abstractmethod
    def words(self) -> str: ...

    @property
    def sentence(self) -> "Sentence":
        return Sentence(self.words(), self)


class Sentence(str):
    """A message in today's words, which remembers its facts."""

    message: Message

    def __new__(cls, text: str, message: Message) -> Self:
        sentence = super().__new__(cls, text)
        sentence.message = message
        return sentence

    def __reduce__(self) -> tuple[type[Self], tuple[str, Message]]:
        return type(self), (str(self), self.message)


def message_of(text: str | None) -> Message | None:
    """Return the facts behind a text, or None if it came as text: from TPV, an early release, or with parts hidden."""
    return text.message if isinstance(text, Sentence) else None


def _read(value: Any) -> str:
    match value:
        case str():
            return value
        case Message():
            return value.sentence
        case {"phrase": str(name), "facts": facts}:
            return kind_named(name).model_validate(facts).sentence
    raise ValueError("must be text")


def kind_named(name: str) -> type[Message]:
    if name not in Message.kinds:
        raise ValueError(f"{name} is no message of this release")
    return Message.kinds[name]


def _keeps_facts(info: SerializationInfo) -> bool:
    return bool(info.context == AS_FACTS)


def _write(text: str, info: SerializationInfo) -> Any:
    message = message_of(text)
    if not (message and _keeps_facts(info)):
        return str(text)
    return {"phrase": type(message).__name__, "facts": message.model_dump(mode="json", context=info.context)}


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


class Several(Message):
    """Joins several sentences into one text."""

    parts: list[Worded]

    def words(self) -> str:
        return " ".join(filter(None, self.parts))


class OneSentence(BaseModel):
    """A sentence that is stored on its own."""

    text: Worded
