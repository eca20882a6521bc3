from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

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


def optional(default: Any) -> Any:
    """Declare a field that few documents have, and that the others do not print."""
    return Field(default=default, exclude_if=lambda value: value == default)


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


def complaints(error: ValidationError) -> str:
    """Return a validation error on one line, in terms of the fields that the admin wrote."""
    parts = []
    for item in error.errors():
        cause = "no such field" if item["type"] == "extra_forbidden" else item["msg"].removeprefix("Value error, ")
        path = ".".join(map(str, item["loc"]))
        parts.append(f"{path}: {cause}" if path else cause)
    return "; ".join(parts)
