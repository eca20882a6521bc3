"""Sentences about a recorded job: what became of it, and why its replay may differ."""

from collections import Counter
from collections.abc import Iterable

from traces.documents.base import Location
from traces.documents.job_import import Report
from traces.documents.trace import DATABASE, Gap, Trace
from traces.text.wording import at, count, listed, quoted, unknown

UNROUTED = {
    "cache_copy": "Galaxy's job cache copied the results of an earlier job, so nothing ran.",
    "collection_operation": "It is a collection operation, which Galaxy carries out itself.",
    "imported": "It came with an imported history, and ran elsewhere or earlier.",
    "celery": "Galaxy ran it as a Celery task, which needs no destination.",
    "skipped": "Its workflow step was skipped, so nothing ran.",
    "stopped": "It was paused or deleted before it had a destination.",
    "failed_before": "Galaxy failed it before mapping, because its tool or an input could not be used.",
}
_UNROUTED_NOUNS = {
    "cache_copy": ("cache copy", "cache copies"),
    "collection_operation": ("collection operation", ""),
    "imported": ("job of an imported history", "jobs of imported histories"),
    "celery": ("Celery task", ""),
    "skipped": ("skipped job", ""),
    "stopped": ("job paused or deleted without a destination", "jobs paused or deleted without a destination"),
    "failed_before": ("job that failed before mapping", "jobs that failed before mapping"),
}
FAILURES = {
    "refused": "It was refused, and got no destination.",
    "unclear": "It failed without a destination. Its message is not known to be TPV's.",
    "unplaced": "No destination took it.",
    "error": "Mapping crashed, and it got no destination.",
}
RANKED_BY_CHANCE = "Chance: the config picks among the candidates at random."
RESUBMITTED = "A resubmission: the database keeps only the last attempt's destination, and not what sent the job there."
CHANGED_SINCE = (
    "A change since the job ran: roles, preferences and history tags are those of the import, "
    "and a deploy may not have been marked."
)
OTHER_REVISION = "Another revision: none is marked as deployed at the job's time."


def unrouted_jobs(kinds: Counter[str]) -> str:
    counted = listed(count(number, *_UNROUTED_NOUNS[kind]) for kind, number in kinds.most_common())
    return f"Left out of replays, because TPV did not route them: {counted}."


def rows_read(report: Report) -> str:
    jobs = count(report.read - report.bad, "job")
    return f"{count(report.read, 'row')} read: {jobs} and {count(report.bad, 'bad row')}."


def forecast(report: Report) -> str:
    read = f"Of the first {report.read:,} rows" if report.is_partial else f"{count(report.read, 'row')} read"
    text = (
        f"{read}: {count(report.added, 'job')} to add, {report.known:,} already stored, {count(report.bad, 'bad row')}."
    )
    if report.is_partial:
        text += " The import reads them all."
    if report.taken_back:
        text += f" The {count(report.taken_back, 'job')} of the replaced import would be taken back."
    return text


def of_other_tools(rows: int) -> str:
    return (
        f"Left out the usage in {count(rows, 'row')}, since the stored job with that id has another tool. "
        "If the file is right, import it again and let it correct stored jobs."
    )


def taken_back(jobs: int, number: int) -> str:
    return f"Took back {count(jobs, 'job')} of import {number}."


def lack(gap: Gap) -> str:
    """Return what config code asked for and production had."""
    where = at(gap)
    if gap.kind == "live" and gap.name == DATABASE:
        return f"Galaxy's database at that moment: the config's query{where} failed here."
    sentences = {
        "database": f"Galaxy's database at that moment: the config's query{where} was answered from an empty one here.",
        "queue": f"The queue at that moment: the config counted the tool's jobs{where}, assumed to be {gap.detail}.",
        "live": f"A live system: the config asked for {gap.name}{where}, which is not available here.",
        "clock": f"The time: the config read the clock{where}.",
        "parameter": f"The tool parameter `{gap.name}`: the config read it{where}, and the recorded job lacks it.",
        "untyped": f"The type of `{gap.name}`: the config read it{where}, and Galaxy stores numbers as text.",
        "left_out": f"The value of `{gap.name}`: the config read it{where}, and the import did not keep it.",
        "size": f"The size of the inputs: the config read it{where}, and the recorded job lacks it.",
        "invented": f"The value of `{gap.name}`: the config read it{where}, and it is made up here.",
    }
    return sentences.get(gap.kind, f"`{gap.name}`: the config asked for it{where}, and it is not available here.")


def other_destination(recorded: str, was_resubmitted: bool) -> str:
    cause = "A resubmission past TPV, or another revision" if was_resubmitted else "Another revision"
    return f"{cause}: this one has no destination `{recorded}`."


def ruled_by_chance(trace: Trace) -> str:
    return f"Chance: config code drew a random number{at(trace.chance_at)}."


def skipped(rules: Iterable[str]) -> str:
    return f"A skipped rule: production ran {quoted(dict.fromkeys(rules))}."


def skipped_rank(code: Location) -> str:
    return f"Skipped rank code: production ran it{at(code)}."


def untold(facts: Iterable[str]) -> str:
    return f"Facts that the recorded job lacks: {unknown(facts)}."


def requirements(resources: Iterable[str]) -> str:
    return (
        "The tool's own requirements, which Galaxy's database does not hold: "
        f"they would beat the default entry's {quoted(resources)}."
    )
