"""The numbers behind a replay, and their exports."""

import csv
import io
import json
from collections.abc import Iterator

from traces.analysis import wording
from traces.documents.config import Config, Entry
from traces.documents.decision import OUTCOMES, Decision, Outline
from traces.documents.job import Job, tool_name
from traces.documents.metrics import Agreement, Metrics, RuleUse, Unused, Usage
from traces.documents.review import Load
from traces.documents.trace import Trace


def count_job(usage: Usage, config: Config, job: Job, outline: Outline, group: str) -> None:
    if outline.outcome == "undecided":
        usage.undecided_why[wording.why_undecided(config, outline)] += 1
    usage.jobs += 1
    usage.random += len(outline.possible) > 1
    usage.outcomes[outline.outcome] += 1
    usage.tools[tool_name(job.tool.id)] += 1
    usage.groups[group] += 1
    if outline.destination is not None:
        usage.destinations.setdefault(outline.destination, Load()).add(outline)
    usage.candidates.update(outline.candidates)
    usage.used.update(outline.used)
    usage.reached.update(set(outline.reached))
    usage.matched.update(set(outline.matched))


def agreement(recorded: str, decision: Decision) -> Agreement:
    if decision.outcome == "undecided":
        return "undecided"
    return (
        "same" if recorded == decision.destination else "candidate" if recorded in decision.candidates else "different"
    )


def likely_causes(recorded: str, trace: Trace, config: Config, deployed_then: bool) -> list[str]:
    """Why a replay may have come out otherwise than production did. Guesses, most likely first."""
    causes = []
    verdict = next((each for each in trace.destinations if each.id == recorded), None)
    if not deployed_then:
        causes.append("Another revision: none is marked as deployed at the job's time.")
    if ("destinations", recorded) not in config.by_key:
        causes.append(f"Another revision, or a resubmission: this one has no destination `{recorded}`.")
    if verdict and verdict.fits:
        if any(gap.kind in ("live", "database") for gap in trace.gaps):
            causes.append("Live load: the config asks a live system, which gave production an answer that we lack.")
        elif trace.chance:
            causes.append("Chance: the config picks among the candidates at random.")
    lacking = [
        f"`{gap.name}`" for gap in trace.gaps if gap.kind in ("parameter", "untyped", "queue", "attribute", "module")
    ]
    if not (verdict and verdict.fits and causes):
        if lacking or trace.job.unknown:
            causes.append(
                f"Facts that we lack: {wording.listed(filter(None, [*lacking, wording.unknown(trace.job.unknown)]))}."
            )
        causes.append("Roles, history tags and preferences are recorded as they were at import, not when the job ran.")
        causes.append(
            "A resubmission, which overwrites the destination in Galaxy's record, or a deploy that was not marked."
        )
    return causes


def metrics_of(usage: Usage, config: Config | None) -> Metrics:
    requested = Load()
    for load in usage.destinations.values():
        requested.merge(load)
    metrics = Metrics(
        jobs=usage.jobs,
        random=usage.random,
        outcomes={outcome: usage.outcomes[outcome] for outcome in OUTCOMES},
        destinations=dict(sorted(usage.destinations.items(), key=lambda item: (-item[1].jobs, item[0]))),
        requested=requested,
        tools=dict(usage.tools.most_common()),
        groups=dict(usage.groups.most_common()),
        agreement=dict(usage.agreement),
        undecided_why=usage.undecided_why,
    )
    if config:
        used = {(config.definitions[index].kind, config.definitions[index].key) for index in usage.used}

        def unused(entries: list[Entry]) -> list[Unused]:
            return [Unused(kind=each.kind, key=each.key, **dict(config.last(each).location)) for each in entries]

        idle = [each for each in config.entries if not each.abstract and (each.kind, each.key) not in used]
        metrics.unmatched_keys = unused([each for each in idle if each.kind == "tools"])
        metrics.unused_entries = unused([each for each in idle if each.kind in ("users", "roles")])
        metrics.unused_destinations = unused([each for each in config.destinations if each.key not in usage.candidates])
        for index in sorted({rule.layers[-1] for rule in config.rules}):
            rule = config.definitions[index]
            counts = {"reached": usage.reached[index], "matched": usage.matched[index]}
            metrics.rules.append(
                RuleUse(name=rule.rule or "", entry=rule.key, file=rule.file, line=rule.line, **counts)
            )
    return metrics


def rows(metrics: Metrics) -> Iterator[tuple[str, str, float]]:
    """Each figure as metric, subject and value."""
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
    for name, held in (
        ("destinations", metrics.unused_destinations),
        ("entries", metrics.unused_entries),
        ("keys", metrics.unmatched_keys),
    ):
        yield f"unused.{name}", "", len(held)
        yield from ((f"unused.{wording.SINGULAR[each.kind]}", each.key, 1) for each in held)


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
    return (
        metrics.model_dump_json(indent=2) + "\n"
        if form == "json"
        else as_csv(metrics)
        if form == "csv"
        else as_text(metrics)
    )
