"""What a revision says of one tool or one entry, and what became of the tool's jobs."""

from collections.abc import Sequence

from traces.config import merged
from traces.config.matching import matching
from traces.config.tool_index import tool_spelt_out
from traces.documents.config import Config, Definition, Entry
from traces.documents.decision import FAILURES
from traces.documents.job import tool_family
from traces.server.configs.actions import blame, contents
from traces.server.jobs.actions import happenings, job_names, newest, usage
from traces.server.models import Commit, Revision, Site, StoredJob
from traces.server.models.jobs import WENT_WRONG

MOST_LISTED = 8


class Entries:
    """Some of a revision's entries, in the order in which TPV applies them."""

    def __init__(self, revision: Revision, entries: Sequence[Entry], own: Sequence[Entry]) -> None:
        self.revision = revision
        self.config: Config = contents.config(revision)
        self.entries = entries
        self.own = own

    @classmethod
    def of_tool(cls, revision: Revision, tool_id: str) -> "Entries":
        """Find the entries that match a tool. Those whose keys name only this tool count as its own."""
        config = contents.config(revision)
        entries = [entry for entry, _ in matching(config, "tools", tool_id)]
        own = [entry for entry in entries if tool_spelt_out(entry.key) == tool_family(tool_id)]
        return cls(revision, entries or list(filter(None, [config.default_of("tools")])), own)

    def merged(self) -> merged.MergedEntry:
        needed = {layer.file for layer in self.definitions}
        texts = {file.name: file.text for file in contents.files(self.revision, "config") if file.name in needed}
        return merged.merge(self.config, self.entries, [entry.key for entry in self.own], texts)

    @property
    def definitions(self) -> list[Definition]:
        holders = (holder for entry in self.entries for holder in self.config.with_rules(entry))
        return [layer for holder in holders for layer in self.config.layers(holder)]

    def commits(self) -> list[Commit]:
        """Return the commits that last changed a value of the entries, apart from what every tool inherits."""
        blamed = blame.of(self.revision)
        layers = (layer for layer in self.definitions if layer.key != self.config.default)
        lines = {(layer.file or "", field.line) for layer in layers for field in layer.fields.values()}
        commits = {last.commit for line in lines for _, last in blamed.get(line, []) if not last.is_oldest_known}
        return sorted(commits, key=lambda commit: commit.number, reverse=True)[:MOST_LISTED]


def failures(site: Site, family: str) -> list[tuple[StoredJob, str, str]]:
    """Return the tool's newest failed jobs, each with its kind of failure and the words for that."""
    versions = job_names.of_tool(site, family)
    failed = newest.numbers(site.imported_jobs.filter(WENT_WRONG, newest.any_of(versions)), versions, MOST_LISTED)
    kills = usage.rows_of(site).filter(tool=family, out_of_memory=True).values_list("job", flat=True)
    killed = {*kills.order_by("-job")[:MOST_LISTED], *kills.filter(job__in=failed)}
    jobs = newest.with_numbers([*failed, *killed])[:MOST_LISTED]
    kinds = ("killed" if job.pk in killed else job.failure if job.failure in FAILURES else "failed" for job in jobs)
    return [(job, kind, happenings.HAPPENINGS[kind]) for job, kind in zip(jobs, kinds, strict=True)]
