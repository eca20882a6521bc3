"""The lines that the recorder writes. Whoever holds a site's token can send any, so all are checked."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, AwareDatetime, Field, field_validator

from traces.documents.base import Document, Location, optional
from traces.documents.job import MAX_ATTEMPT, Count, Facts, Job, PoolUsage, Queue, QueueCount, ToolResource, plausible
from traces.documents.recorded import MAX_INFO, Word
from traces.documents.recording import Answer, BlockRecording, Name, Recording, Resubmitted

RecordedOutcome = Literal["scheduled", "deferred", "refused", "unplaced", "error"]
Key = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


Time = Annotated[AwareDatetime, AfterValidator(plausible)]


class Decided(Document):
    """What Galaxy got from TPV."""

    outcome: RecordedOutcome
    destination: Name | None = None
    runner: Name | None = None
    cores: Any = None
    mem: Any = None
    gpus: Any = None
    params: dict[str, Any] = {}
    env: list[Any] = []
    resubmit: list[Any] = []
    tags: list[Any] | None = None
    type: Name = ""  # of the exception
    message: str = ""


class Record(Document):
    kind: Literal["record"] = "record"
    format: Literal[1] = 1
    id: Key
    config: Key
    loaded_at: Time  # when the handler loaded that config
    handler: Name = ""
    time: Time
    attempt: Annotated[int, Field(ge=1, le=10_000)] = 1
    job: Job
    resubmitted: Resubmitted | None = None
    has_resource_request: bool = False
    queue: dict[QueueCount, Count] = {}
    pools: dict[Name, PoolUsage] = {}
    pools_down: list[Name] = []
    blocks: Annotated[list[BlockRecording], Field(max_length=20_000)] = []
    decided: Decided

    @field_validator("job", mode="before")
    @classmethod
    def _without_unknown_requirements(cls, job: Any) -> Any:
        """A newer Galaxy may have kinds of requirement that neither we nor TPV know."""
        tool = job.get("tool") if isinstance(job, dict) else None
        if isinstance(tool, dict) and isinstance(resources := tool.get("resources"), dict):
            known = {name: amount for name, amount in resources.items() if name in get_args(ToolResource)}
            return job | {"tool": tool | {"resources": known}}
        return job

    @field_validator("job")
    @classmethod
    def _has_id(cls, job: Job) -> Job:
        if not job.id:
            raise ValueError("needs its id")
        return job

    @property
    def recording(self) -> Recording:
        return Recording(
            blocks=self.blocks,
            attempt=self.attempt,
            resubmitted=self.resubmitted,
            has_resource_request=self.has_resource_request,
        )

    def as_job(self, answers: list[Answer] | None = None, dispatcher: str | None = None) -> Job:
        """Return the job with all that the record tells of the live world, to be put to any config."""
        number = self.job.id or ""
        job = self.job.but(
            from_recorder=True,
            state="new" if self.resubmitted else self.job.state,  # each attempt is mapped in turn
            attempt=min(self.attempt, MAX_ATTEMPT),
            seed=int(number) if number.isdecimal() and len(number) < 19 else 0,
            queue=Queue.model_validate(self.queue),
            facts=Facts(pools=self.pools),
        )
        return job.with_live(
            blocks=answers or [], counted=sorted(self.queue), pools_down=self.pools_down, dispatcher=dispatcher
        )


class Load(Document):
    """The jobs that count against the limits of one job that waits."""

    active: Count  # its user's that are queued, running or resubmitted
    ready: Count  # its user's that are new on this handler, with their inputs ready
    window: Count  # how many of those the handler maps
    # Those that are queued or running, by its destination and by each of that destination's tags.
    own: dict[Name, Count] = {}
    all: dict[Name, Count] = {}


class Update(Document):
    """Says whether a record's job is still waiting."""

    kind: Literal["update"]
    id: Key
    last: Time
    count: Count
    is_waiting: bool
    load: Load | None = None


class Step(Document):
    state: Word | None
    time: Time
    info: Annotated[str, Field(max_length=MAX_INFO)] | None = None


class End(Document):
    """What Galaxy's tables said of a job once it had ended or was paused."""

    kind: Literal["end"] = "end"
    id: Word  # the job's
    time: Time
    state: Word
    info: Annotated[str, Field(max_length=MAX_INFO)] | None = None
    exit_code: int | None = None
    steps: list[Step] = []
    metrics: dict[Name, float] = {}
    tool_ran_out: bool = False  # of memory, as its exit code or output tells
    is_over_walltime: bool = False

    @property
    def has_failed(self) -> bool:
        return self.state in ("error", "failed")

    @property
    def ended_at(self) -> datetime:
        """Return when the job reached its final state. Galaxy may touch its row again long after that."""
        return self.last(self.state) or self.time

    def last(self, state: str) -> datetime | None:
        return next((step.time for step in reversed(self.steps) if step.state == state), None)


class Dropped(Document):
    """How many records one handler process has had to drop, in all."""

    kind: Literal["dropped"]
    id: Key
    handler: Name = ""
    time: Time
    count: Count


class LoadedFile(Document):
    source: Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]+$")] | None = None  # none within the job_conf
    text: str


class Walltime(Document):
    window: int | None = None  # in days
    raw: Name | None = None


class Limits(Document):
    """The limits of the job_conf, by Galaxy's names."""

    registered_user_concurrent_jobs: int | None = None
    anonymous_user_concurrent_jobs: int | None = None
    destination_user_concurrent_jobs: dict[Name, int] | None = None
    destination_total_concurrent_jobs: dict[Name, int] | None = None
    total_walltime: Walltime | None = None


class LoadedConfig(Document):
    """What one dispatcher's TPV had loaded."""

    kind: Literal["config"] = "config"
    format: Literal[1] = 1
    id: Key
    tpv_version: Annotated[Name, Field(max_length=40)]
    dispatcher: Name = ""
    default_dispatcher: Name | None = None
    limits: Limits = Limits()
    files: Annotated[list[LoadedFile], Field(min_length=1)]


RecorderLine = Annotated[Record | Update | End | Dropped | LoadedConfig, Field(discriminator="kind")]


class Cause(Location):
    """What kept a job from a destination."""

    kind: Literal["rule", "pool", "code", "tool"] | None = None  # the tool stands in where no one line is to blame
    name: str = ""
    owner: str = optional("")  # a digest of the entry, rule and field that stand at this place

    @property
    def key(self) -> str:
        """Return what stays the same when lines move, and differs for two rules with one id."""
        return f"{self.kind} {self.owner or self.name or self.place}" if self.kind else ""


class Checked(Document):
    """What a record's replay found."""

    exact: bool
    live: list[Answer] = []
    cause: Cause = Cause()


class Production(Document):
    """What Galaxy decided, on a trace that explains a record."""

    time: datetime
    attempt: int
    handler: str
    tpv_version: str
    decided: Decided
    # Only where the replay is not exact.
    differing: list[str] = []  # fields of the result
    unanswered: int = 0
    unused: int = 0
    blocks: list[BlockRecording] = []


class Receipt(Document):
    added: int = 0
    known: int = 0
    updated: int = 0
    erased: int = optional(0)  # records of erased users, which are not stored
    bad: int = 0
    problems: list[str] = []
    unknown_configs: list[str] = []
    without_config: int = 0  # the records that name those, and are not stored
