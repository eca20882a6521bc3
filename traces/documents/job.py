import hashlib
import json
import re
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from traces.documents import galaxy_tools
from traces.documents.base import Document, Location, Number, optional
from traces.documents.recorded import Fate, Word
from traces.documents.recording import Live

Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, le=10**9)]
Amount = Annotated[float, Field(ge=0, le=10**9)]
Whole = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Unknown = Literal["user", "roles", "preferences", "inputs", "params", "history_tags", "tool_type"]
ToolResource = Literal[
    "cores_min",
    "cores_max",
    "ram_min",
    "ram_max",
    "tmpdir_min",
    "tmpdir_max",
    "cuda_version_min",
    "cuda_compute_capability",
    "gpu_memory_min",
    "cuda_device_count_min",
    "cuda_device_count_max",
    "shm_size",
]
QueueCount = Literal["tool_jobs", "user_tool_jobs"]
MAX_DEPTH = 30
MAX_ATTEMPT = 20
PRIVATE_ROLE = "private role"
# Stands for a parameter or metadata value that an import did not keep. Code that reads it makes the job undecided.
LEFT_OUT = "[left out at import]"


def storable(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        value.encode()  # a lone surrogate raises a ValueError here, and not later in the database
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            storable(item, depth + 1)
    return value


def plausible(time: datetime) -> datetime:
    if not 1990 < time.year < 2200:
        raise ValueError(f"the year {time.year} is not plausible")
    return time


Values = Annotated[dict[str, Any], AfterValidator(storable)]


class JobPart(Document):
    # A misspelt field would otherwise give a confident answer about another job.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Tool(JobPart):
    id: Annotated[Text, Field(min_length=1)]
    version: Text | None = None
    type: Text = "default"
    requires_galaxy_python_environment: bool = False
    resources: dict[ToolResource, Number] = Field(default_factory=dict)
    uuid: Text | None = None  # of a dynamic tool, which TPV matches as TYPE-UUID
    version_made_up: bool = False  # because Galaxy's tools have one, and nobody said which
    id_is_guessed: bool = optional(False)  # from a table's short name, whose whole id nothing spells out
    sample_of: Text | None = optional(None)  # a key for many tools, if the id is only made up to match it

    @classmethod
    def by_id(cls, tool_id: str, version: str | None = None, tool_type: str | None = None, **more: Any) -> Self:
        """Make a tool with what Galaxy derives from the id, for sources that give no more than that."""
        tool = cls(id=tool_id, version=version, type=tool_type or galaxy_tools.type_of(tool_id), **more)
        if galaxy_tools.needs_galaxy_python(tool.id, tool.effective_version, tool.type):
            tool.requires_galaxy_python_environment = True
        return tool

    @property
    def effective_version(self) -> str | None:
        return self.version or (self.id.rsplit("/", 1)[1] if "/" in self.id else None)


class User(JobPart):
    id: Whole = 1
    email: Text = "user@example.org"
    username: Text | None = None
    roles: list[Text] = Field(default_factory=list)
    preferences: Values = Field(default_factory=dict)

    @property
    def effective_username(self) -> str:
        return self.username or self.email.split("@")[0]

    @property
    def all_roles(self) -> list[str]:
        """Return the roles as Galaxy lists them. An older account's private role is named after its address."""
        private = self.email if self.email in self.roles else PRIVATE_ROLE
        return [private, *(role for role in self.roles if role != private)]


class Input(JobPart):
    name: Text | None = None
    size_gb: Amount = 0
    extension: Text = "data"
    metadata: Values = Field(default_factory=dict)
    # Inputs with the same dataset id are one file, which counts once towards the input size.
    dataset_id: Whole | None = None
    # The id by which Galaxy's stored parameters refer to it: {"values": [{"src": "hda", "id": 7}]}.
    hda_id: Whole | None = None
    multiple: bool = False  # its parameter is a list even with one dataset
    dataset_name: Text | None = None
    object_store_id: Text | None = None


class Queue(JobPart):
    model_config = ConfigDict(frozen=True)  # most jobs share the empty one

    tool_jobs: Count = 0
    user_tool_jobs: Count = 0


class PoolUsage(JobPart):
    cores: Amount = 0
    mem: Amount = 0
    gpus: Amount = 0
    oversize_jobs: Annotated[int, Field(ge=0, le=1000)] = 0


class DestinationLoad(JobPart):
    queued: Annotated[int, Field(ge=0, le=100_000)] = 0
    running: Annotated[int, Field(ge=0, le=100_000)] = 0


class Facts(JobPart):
    """Live numbers that the admin assumes for one job."""

    model_config = ConfigDict(frozen=True)  # most jobs share the empty one

    context: Values = Field(default_factory=dict)
    pools: dict[Text, PoolUsage] = Field(default_factory=dict)
    destinations: dict[Text, DestinationLoad] = Field(default_factory=dict)  # other users' jobs in Galaxy's job table
    rules: dict[Text, bool] = optional({})  # whether each matches, whatever its condition says


class Used(JobPart):
    """What a job used when it ran, in its last attempt. TPV never sees it."""

    mem_gb: Annotated[float, Field(ge=0, le=100_000)] | None = None  # its peak
    runtime_s: Amount | None = None
    cpu_s: Annotated[float, Field(ge=0, le=10**12)] | None = None
    out_of_memory: bool | None = None
    state: Word | None = None
    granted_mem_gb: Amount | None = None
    granted_cores: Amount | None = None

    @property
    def is_measured(self) -> bool:
        return bool(self.out_of_memory) or any(each is not None for each in (self.mem_gb, self.runtime_s, self.cpu_s))


class Job(JobPart):
    id: Text | None = None
    tool: Tool
    user: User | None = None
    inputs: Annotated[list[Input], Field(max_length=50_000)] = Field(default_factory=list)
    params: Values = Field(default_factory=dict)
    history_tags: list[Text] = Field(default_factory=list)
    has_history: bool = True
    state: Text = "new"
    # Above 1, TPV maps the earlier attempts first, and each sees the destination and params of the one before.
    attempt: Annotated[int, Field(ge=1, le=MAX_ATTEMPT)] = 1
    queue: Queue = Field(default_factory=cache(Queue))
    seed: Whole = 0
    facts: Facts = Field(default_factory=cache(Facts))
    # What the source of a recorded job could not tell.
    unknown: list[Unknown] = Field(default_factory=list)
    # Galaxy stores numbers in parameters as text, and only the tool's definition says which they are.
    untyped_params: bool = False
    from_recorder: bool = optional(False)
    live: Live | None = optional(None)
    usage: Used | None = optional(None)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        has_null = isinstance(data, dict) and None in data.values()
        return {key: value for key, value in data.items() if value is not None} if has_null else data

    @property
    def size_gb(self) -> float:
        return sum({given.dataset_id or -place: given.size_gb for place, given in enumerate(self.inputs)}.values())

    @property
    def knows_size(self) -> bool:
        return "inputs" not in self.unknown

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def but(self, **changes: Any) -> Self:
        """Return a changed copy. What was recorded of a job does not hold for another one, and is dropped."""
        is_same_job = changes.keys() <= {"id", "seed", "usage"}
        return self.model_copy(update=changes if is_same_job else {"live": None, "usage": None} | changes)

    @property
    def is_from_galaxy(self) -> bool:
        """Return whether Galaxy described the job, which then has all its parameters and real ids."""
        return self.untyped_params or self.from_recorder

    def with_live(self, **told: Any) -> "Job":
        return self.but(live=Live(job=self._digest(), **told))

    def usable_live(self) -> Live | None:
        """Return the live answers, or None if the job has been edited since, which the API allows."""
        return self.live if self.live and self.live.job == self._digest() else None

    def _digest(self) -> str:
        text = self.model_dump_json(exclude={"id", "seed", "live", "usage"}, exclude_defaults=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def with_size(self, size_gb: float) -> "Job":
        """Return the same job with its inputs scaled to this total."""
        total = self.size_gb
        if total:
            inputs = [given.but(size_gb=given.size_gb / total * size_gb) for given in self.inputs]
        else:
            first = self.inputs[0] if self.inputs else Input()
            inputs = [first.but(size_gb=size_gb), *self.inputs[1:]]
        return self.but(inputs=inputs, unknown=[fact for fact in self.unknown if fact != "inputs"])


class RecordedJob(Document):
    """A job that ran, with what Galaxy remembers of where."""

    job: Job
    time: Annotated[datetime, AfterValidator(plausible)] | None = None
    destination: Text | None = None
    destination_params: Values = Field(default_factory=dict)
    fate: Fate = Field(default_factory=Fate)
    # The row of a table whose tool may be a short name that is still to be resolved. It is never stored.
    tool_named_at: Location | None = Field(default=None, exclude=True)


def typed_value(text: str) -> Any:
    """Parse a typed fact as JSON, whose keywords may be in any letter case, or else keep it as text."""
    words = {"true": True, "false": False, "null": None, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def tool_name(tool_id: str) -> str:
    """Return the short name within a Tool Shed id or key, which is host/repos/owner/repository/name/version."""
    parts = re.split(r"/(?![^\[]*\])", tool_id) if "[" in tool_id else tool_id.split("/")  # a key may hold [^/]
    if len(parts) == 5 and parts[3].endswith(".*") and parts[4][:1].isdigit():  # the wildcard spans the name
        return tool_id
    return parts[4] if len(parts) > 4 and parts[1] == "repos" and parts[4].strip(".*") else tool_id


def tool_label(tool: Tool) -> str:
    return " ".join(filter(None, [tool_name(tool.id), tool.effective_version]))


def tool_family(tool_id: str) -> str:
    """Return a Tool Shed id without its version."""
    parts = tool_id.split("/")
    return "/".join(parts[:5]) if len(parts) > 5 and parts[1] == "repos" else tool_id
