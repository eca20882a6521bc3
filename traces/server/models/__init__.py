from traces.server.models.accounts import ApiToken, Event, OidcIdentity, SentForm
from traces.server.models.blobs import Blob, pack, unpack
from traces.server.models.history import AnswerSearch, Commit, FollowedBranch, PastAnswer, SourceCopy, UpstreamCheck
from traces.server.models.jobs import (
    DayCount,
    InactiveVersion,
    JobImport,
    JobName,
    Replay,
    ReplayedJob,
    ReplayedSpan,
    StoredJob,
)
from traces.server.models.problems import Channel, ProblemSearch, SiteProblem
from traces.server.models.records import DroppedRecords, RecordedConfig, Recorder, RecorderToken, StoredRecord
from traces.server.models.results import read_with_their_runs
from traces.server.models.reviews import AccessCheck, ReviewedJob, StoredReview
from traces.server.models.revisions import Deployment, PrivateTexts, Revision, RevisionFile
from traces.server.models.runs import Run, Worker
from traces.server.models.shares import Share, Snapshot
from traces.server.models.sites import ErasedName, GroupAssumption, Site, SiteToolList, TpvWheel
from traces.server.models.stored import redact_quoting_columns
from traces.server.models.tables import StoredTable, StoredToolTable
from traces.server.models.traces import Pin, StoredTrace
from traces.server.models.usage import JobUsage, StoredSizing

read_with_their_runs()
redact_quoting_columns()
