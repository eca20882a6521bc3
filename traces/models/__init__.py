from traces.models.accounts import ApiToken, Event
from traces.models.blobs import Blob, pack, unpack
from traces.models.erased import ErasedName
from traces.models.forms import SentForm
from traces.models.history import AnswerSearch, Commit, FollowedBranch, PastAnswer, SourceCopy, UpstreamCheck
from traces.models.jobs import DayCount, JobImport, JobName, Replay, ReplayedJob, ReplayedSpan, SpareRecord, StoredJob
from traces.models.records import DroppedRecords, RecordedConfig, Recorder, RecorderToken, StoredRecord
from traces.models.results import read_with_their_runs
from traces.models.reviews import AccessCheck, ReviewedJob, StoredReview
from traces.models.revisions import Deployment, PrivateTexts, Revision, RevisionFile
from traces.models.runs import Run, Worker
from traces.models.shares import Share
from traces.models.sites import GroupAssumption, Site, TpvWheel
from traces.models.stored import redact_quoting_columns
from traces.models.tool_lists import SiteToolList
from traces.models.traces import Expectation, StoredTrace
from traces.models.usage import JobUsage, StoredLines, StoredSizing

__all__ = [
    "AccessCheck",
    "AnswerSearch",
    "ApiToken",
    "Blob",
    "Commit",
    "DayCount",
    "Deployment",
    "DroppedRecords",
    "ErasedName",
    "Event",
    "Expectation",
    "FollowedBranch",
    "GroupAssumption",
    "JobImport",
    "JobName",
    "JobUsage",
    "PastAnswer",
    "PrivateTexts",
    "RecordedConfig",
    "Recorder",
    "RecorderToken",
    "Replay",
    "ReplayedJob",
    "ReplayedSpan",
    "ReviewedJob",
    "Revision",
    "RevisionFile",
    "Run",
    "SentForm",
    "Share",
    "Site",
    "SiteToolList",
    "SourceCopy",
    "SpareRecord",
    "StoredJob",
    "StoredLines",
    "StoredRecord",
    "StoredReview",
    "StoredSizing",
    "StoredTrace",
    "TpvWheel",
    "UpstreamCheck",
    "Worker",
    "pack",
    "unpack",
]  # fmt: skip

read_with_their_runs()
redact_quoting_columns()
