"""What blocks of config code did inside Galaxy, as the recorder kept it."""

import hashlib
from typing import Annotated, Any, Literal

from pydantic import Field

from traces.documents.base import Document

Name = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Line = Annotated[int, Field(ge=0, le=10**6)]  # within the block; 0 where it is not known
# A block is given each candidate under this and its id.
CANDIDATE = "candidate "


def code_digest(code: str) -> str:
    """Name a block of code as the recorder does."""
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:10]


class Raised(Document):
    kind: Literal["deferred", "refused", "passed", "waits", "error"]
    type: Name
    message: str = ""
    line: Line = 0


class Alteration(Document):
    """What a block changed on `entity`, `self` or a candidate."""

    target: str
    field: str  # such as `mem`, `params.NAME` or `tpv_tags.require`
    value: Any = None
    removed: bool = False


class Logged(Document):
    level: Name
    text: str
    line: Line = 0


class BlockOutcome(Document):
    code: Name  # its digest
    value: Any = None  # for a condition, whether it held; for rank code, the ids in their order
    is_partial: bool = False  # rank code gave a generator, and these are the ids that TPV took from it
    raised: Raised | None = None
    changes: list[Alteration] = []


class BlockRecording(BlockOutcome):
    assigned: dict[str, Any] = {}
    log: list[Logged] = []
    lines_left_out: int = 0
    withheld: bool = False  # its texts could have held what a user gave, and stayed in Galaxy


class Answer(BlockOutcome):
    """The outcome of a block that needs the live world. It holds on any config that gives the block the same."""

    attempt: int
    is_ranking: bool = False
    given: dict[str, str]  # a digest of each thing that it reads from the config


class Live(Document):
    """What the live world said while Galaxy mapped one job."""

    job: str  # a digest of that job, since none of this holds for an edited one
    blocks: list[Answer] = []
    counted: list[str] = []  # the counts in the job's `queue` that are Galaxy's own
    pools_down: list[str] = []
    dispatcher: str | None = None  # that took the job, if it is not the site's main one


class Resubmitted(Document):
    """What rule code finds on a resubmitted job."""

    environment: Name
    params: dict[str, Any] = {}


class Recording(Document):
    """One call of TPV in Galaxy, to be replayed."""

    blocks: list[BlockRecording]
    attempt: int = 1
    resubmitted: Resubmitted | None = None
    has_resource_request: bool = False


class RecordingUse(Document):
    unanswered: int  # blocks that the replay ran and the recording does not have
    unused: int
    repeats: int = 0  # of the unused, those that only say again what a used one said
    live: list[Answer]
