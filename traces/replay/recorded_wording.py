"""Sentences about what became of recorded jobs, and of the rows of an import."""

from collections import Counter

from traces.documents.job_import import Report
from traces.text.wording import count, listed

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
    "unclear": "It failed and was never placed. Its message is not known to be TPV's.",
    "unplaced": "No destination took it.",
    "error": "Mapping crashed, and it got no destination.",
}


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
