"""Metrics as text, JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterator

from traces.replay.figures import Metrics
from traces.text import wording


def rows(metrics: Metrics) -> Iterator[tuple[str, str, float]]:
    """Return each figure as metric, subject and value."""
    yield "jobs", "", metrics.jobs
    yield "jobs.placed_at_random", "", metrics.random
    for metric, counts in (
        ("outcome", metrics.outcomes),
        ("group", metrics.groups),
        ("tool", metrics.tools),
        ("agreement", metrics.agreement),
    ):
        yield from ((f"{metric}.jobs", name, number) for name, number in counts.items())
    yield from ((f"requested.{name}", "", value) for name, value in metrics.requested if name != "jobs")
    for destination, load in metrics.destinations.items():
        yield from ((f"destination.{name}", destination, value) for name, value in load)
    for rule in metrics.rules:
        yield "rule.reached", f"{rule.name} at {rule.place}", rule.reached
        yield "rule.matched", f"{rule.name} at {rule.place}", rule.matched
    yield "unused.rules", "", sum(not rule.matched for rule in metrics.rules)
    for name, figure in (
        ("destinations", metrics.unused_destinations),
        ("entries", metrics.unused_entries),
        ("keys", metrics.unmatched_keys),
    ):
        yield f"unused.{name}", "", len(figure)
        yield from ((f"unused.{wording.SINGULAR[unused.kind]}", unused.key, 1) for unused in figure)


def _figure(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def as_text(metrics: Metrics) -> str:
    return "".join(
        f"{metric}{f'[{json.dumps(subject)}]'.replace('=', chr(92) + 'u003d') if subject else ''} = {_figure(value)}\n"
        for metric, subject, value in rows(metrics)
    )


def as_csv(metrics: Metrics) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(["metric", "subject", "value"])
    for metric, subject, value in rows(metrics):
        # A spreadsheet would run a cell that starts like a formula.
        writer.writerow([metric, f"'{subject}" if subject.lstrip()[:1] in tuple("=+-@") else subject, _figure(value)])
    return output.getvalue()


CONTENT_TYPES = {"json": "application/json", "text": "text/plain", "csv": "text/csv"}


def export(metrics: Metrics, form: str) -> str:
    if form == "json":
        return metrics.model_dump_json(indent=2) + "\n"
    return as_csv(metrics) if form == "csv" else as_text(metrics)
