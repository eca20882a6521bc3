"""The numbers behind a replay."""

from traces.documents.config import Config, Entry
from traces.documents.decision import OUTCOMES, Outline
from traces.documents.job import Job, tool_name
from traces.documents.loads import Load
from traces.replay import undecided
from traces.replay.figures import Metrics, RuleUse, Unused, Usage


def count_job(usage: Usage, config: Config, job: Job, outline: Outline, group: str) -> None:
    if outline.outcome == "undecided":
        undecided.note(usage, config, outline, job)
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
        undecided_by=usage.undecided_by,
    )
    if config:
        used = {(config.definitions[index].kind, config.definitions[index].key) for index in usage.used}

        def unused(entries: list[Entry]) -> list[Unused]:
            return [Unused(kind=entry.kind, key=entry.key, **dict(config.last(entry).location)) for entry in entries]

        idle = [entry for entry in config.entries if not entry.abstract and (entry.kind, entry.key) not in used]
        metrics.unmatched_keys = unused([entry for entry in idle if entry.kind == "tools"])
        metrics.unused_entries = unused([entry for entry in idle if entry.kind in ("users", "roles")])
        metrics.unused_destinations = unused(
            [entry for entry in config.destinations if entry.key not in usage.candidates]
        )
        for index in sorted({rule.layers[-1] for rule in config.rules}):
            rule = config.definitions[index]
            counts = {"reached": usage.reached[index], "matched": usage.matched[index]}
            metrics.rules.append(
                RuleUse(name=rule.rule or "", entry=rule.key, file=rule.file, line=rule.line, **counts)
            )
    return metrics
