"""The commits that changed one job's answer."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import chain, islice
from pathlib import Path

from traces.documents.base import InputError, bad_input
from traces.documents.decision import Decision
from traces.documents.installed import SiteFacts
from traces.documents.job import Job
from traces.documents.repository import CommitFacts
from traces.engine import parallel
from traces.review import differences, history_wording
from traces.text import outline
from traces.text.wording import count
from traces.workflows import history
from traces.workflows.history import Branch, Version
from vortexui.cli import described_job, notices
from vortexui.cli.config_files import say_how_it_was_read
from vortexui.cli.repositories import clone_at

Answer = tuple[Version, Decision | None]


def log(options: Namespace) -> int:
    with clone_at(Path(options.repo), options) as clone:
        branch = clone.branch
        head = branch.git.commit(options.rev or "HEAD")
        clone.choose(branch.tree(head))
        branch = replace(clone.branch, tip=head)
        since = datetime.combine(options.since, time(), UTC) if options.since else None
        versions = branch.versions(head, set(branch.git.line(head, since)) if since else None)
        found = 0
        undecided: list[Decision] = []
        changes = _changes(branch, _answers(versions, options), undecided)
        for commit, before, after in islice(changes, options.max_count):
            _print(commit, before, after, options.format)
            found += 1
        for sha, reason in branch.unseen.items():
            print(f"What {sha[:8]} did to this job's answer is not known. {reason}", file=sys.stderr)
        if undecided:
            lines = [
                f"It is not known which {'other ' if found else ''}commits changed this job's answer.",
                f"The job is undecided on {count(len(undecided), 'commit')}. {undecided[0].message}",
                "If a rule needs that, pass it to --skip-rule. `vortexui explain` names the rule.",
            ]
            sys.stderr.write(outline.as_text(outline.as_lines("text", lines)))
        elif not found:
            print(f"No {'other ' if branch.unseen else ''}commit changed this job's answer.", file=sys.stderr)
        if branch.git.is_shallow:
            print("The clone is shallow, so older commits were not seen.", file=sys.stderr)
    return 0


def _answers(versions: Iterator[Version], options: Namespace) -> Iterator[Answer]:
    newest, job = _newest_that_loads(versions, options)

    def answer(worker: int, version: Version) -> Answer:
        try:
            if version.imported:
                return version, history.decision(version.imported, job, options.skip_rule, plain=options.plain)
        except InputError as error:
            version.problems = error.problems
        return version, None

    with notices.progress("Trying commits", lambda: None) as advance:
        for answered in parallel.in_order(
            range(options.processes or parallel.cores()), answer, chain([newest], versions)
        ):
            advance(1)
            yield answered


def _newest_that_loads(versions: Iterator[Version], options: Namespace) -> tuple[Version, Job]:
    """Return the version with the job, since a tool's short name needs a config to mean something."""
    for version in versions:
        if any(problem.needs for problem in version.problems):  # older commits would lack the same
            raise InputError(*version.problems)
        if imported := version.imported:
            with imported.engine() as engine:
                try:
                    engine.load()
                except InputError as error:
                    version.problems = list(map(imported.places.moved, error.problems))
                else:
                    say_how_it_was_read(imported, is_past=True)
                    notices.warn_of_unknown_rules(options.skip_rule, engine.config)
                    job, _ = described_job.job_on(engine, options, described_job.given(options), SiteFacts())
                    print(f"The job: {history_wording.job(job)}", file=sys.stderr)
                    return version, job
        _say_passed_over(version)
    raise bad_input("No commit has a config that loads.")


def _changes(
    branch: Branch, answers: Iterator[Answer], undecided: list[Decision]
) -> Iterator[tuple[CommitFacts, Decision, Decision]]:
    """Yield the changes, and add each answer that is undecided to that list."""
    newer: tuple[Version, Decision] | None = None
    for version, decision in answers:
        if decision is None:
            _say_passed_over(version)
            continue
        if decision.outcome == "undecided":
            undecided.append(decision)
        if newer and differences.differ(decision, newer[1]):
            yield branch.git.facts(newer[0].sha), decision, newer[1]
        newer = version, decision


def _say_passed_over(version: Version) -> None:
    outcome = "so nothing older was read" if version.is_last_known else "and is passed over"
    line = f"{version.sha} does not load, {outcome}: {version.problems[0]}"
    sys.stderr.write(outline.as_text([("text", line)]))


def _print(commit: CommitFacts, before: Decision, after: Decision, form: str) -> None:
    if form == "jsonl":
        about = commit.model_dump(exclude={"sha"})
        sides = {"before": before.model_dump(mode="json"), "after": after.model_dump(mode="json")}
        print(json.dumps({"commit": commit.sha} | about | sides), flush=True)
        return
    lines: list[outline.Line] = [("quote", f"{commit.sha[:8]} {commit.time[:10]} {commit.author}: {commit.message}")]
    lines += [("item", line) for line in history_wording.change(before, after)]
    print(outline.as_text(lines), flush=True)
