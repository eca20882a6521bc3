from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from traces.documents.sentences import Message, Worded

Category = Literal["require", "prefer", "accept", "reject"]
CATEGORIES: tuple[Category, ...] = ("require", "prefer", "accept", "reject")
RESOURCES = ("cores", "mem", "gpus")
# In the order in which TPV evaluates them, so that each can read those before it.
RESOURCE_FIELDS = ("min_gpus", "min_cores", "min_mem", "max_gpus", "max_cores", "max_mem", "gpus", "cores", "mem")
LIMITS = tuple(f"{side}_accepted_{resource}" for side in ("max", "min") for resource in RESOURCES)
BUDGETS = tuple(f"max_concurrent_{resource}" for resource in RESOURCES)

Number = int | float


class Document(BaseModel):
    # Each process uses few of the types, and building them all would slow every command's start.
    model_config = ConfigDict(defer_build=True)

    def but(self, **changes: Any) -> Self:
        """Return a copy in which these fields are changed."""
        return self.model_copy(update=changes)


def optional(default: Any) -> Any:
    """Declare a field that few documents have, and that the others do not print."""
    # Pydantic would make a deep copy of an empty list or mapping, which takes many times as long.
    given: dict[str, Any] = {"default_factory": type(default)} if default in ([], {}) else {"default": default}
    return Field(**given, exclude_if=lambda value: value == default)


class Location(Document):
    file: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def location(self) -> "Location":
        return Location(file=self.file, line=self.line)


class Tags(Document):
    require: list[str] = []
    prefer: list[str] = []
    accept: list[str] = []
    reject: list[str] = []

    @classmethod
    def of(cls, categories: dict[str, str]) -> Self:
        return cls(**{name: [tag for tag, category in categories.items() if category == name] for name in CATEGORIES})

    @property
    def categories(self) -> dict[str, Category]:
        return {tag: name for name in CATEGORIES for tag in getattr(self, name)}

    @property
    def offered(self) -> set[str]:
        return {*self.require, *self.prefer, *self.accept}


class Problem(Location):
    """Why some input cannot be used. `needs` and `subject` say what the admin could supply to get on."""

    message: Worded
    needs: Literal["variable", "url", "dispatcher", "job_conf", "play", "tpv"] | None = None
    subject: str = ""
    choices: list[str] = []
    # For one that a page treats in a way of its own.
    code: (
        Literal["unchanged-upstream", "nothing-to-delete", "breakdown", "not-yaml", "assumed-tpv", "tool-name"] | None
    ) = optional(None)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.file else self.message


class InputError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)


def bad_input(message: str | Message, file: str | None = None, line: int | None = None) -> InputError:
    return InputError(Problem(message=message, file=file, line=line))


@contextmanager
def using_file(path: object) -> Iterator[None]:
    """Report a file that cannot be read or written as bad input."""
    try:
        yield
    except OSError as error:
        raise bad_input(f"{error.strerror}.", str(path)) from error


# What is wrong with a value, by the start of pydantic's name for it.
_CAUSES = {
    "value_error": "{error}",
    "extra_forbidden": "no such field",
    "missing": "is missing",
    "greater_than_equal": "must be at least {ge:,}",
    "greater_than": "must be above {gt:,}",
    "less_than_equal": "must be at most {le:,}",
    "less_than": "must be below {lt:,}",
    "string_too_long": "is longer than {max_length:,} characters",
    "too_long": "has more than {max_length:,} items",
    "string_too_short": "is empty",
    "too_short": "is empty",
    "string_type": "must be text",
    "string_": "has a character that is not allowed",
    "literal_error": "must be {expected}",
    "int_": "must be a whole number",
    "float_": "must be a number",
    "finite_number": "must be a finite number",
    "bool_": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a mapping",
    "model_": "must be a mapping",
    "date": "must be a date with a time",
    "json_invalid": "is not valid JSON",
}


def _cause(item: ErrorDetails) -> str:
    words = next((words for start, words in _CAUSES.items() if item["type"].startswith(start)), "cannot be used")
    return words.format(**item.get("ctx", {}))


def complaints(error: ValidationError) -> str:
    """Return a validation error on one line, in terms of the fields that the admin wrote."""
    causes = ((".".join(map(str, item["loc"])), _cause(item)) for item in error.errors())
    return "; ".join(f"{path}: {cause}" if path else cause for path, cause in causes)
