"""What became of a job in Galaxy, beside where it ran."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from traces.documents.base import Document

MAX_INFO = 255  # as in Galaxy's own column
# Why TPV had no say in a job.
Unrouted = Literal["cache_copy", "collection_operation", "imported", "celery", "skipped", "stopped", "failed_before"]
# A message that is none of Galaxy's own is "unclear": it may be a refusal, which only the config can tell.
Failure = Literal["refused", "unplaced", "error", "unclear"]
Word = Annotated[str, Field(max_length=64, pattern=r"^[^\x00]*$")]


class Fate(Document):
    model_config = ConfigDict(frozen=True)  # jobs of which nothing is known share one

    state: Word | None = None
    # Galaxy's message to the user, which can quote the user. It is kept here alone, and so goes with the job.
    info: Annotated[str, Field(max_length=MAX_INFO)] | None = None
    resubmissions: Annotated[int, Field(ge=0)] = 0
    unrouted: Unrouted | None = None
    copied_from: Word | None = None
    failure: Failure | None = None  # how mapping ended, if it gave no destination

    @property
    def is_final(self) -> bool:
        return self.state in ("ok", "error", "failed", "deleted", "skipped")
