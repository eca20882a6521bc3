"""When did this change? A trace's job is put to every commit, newest first."""

import hashlib
from dataclasses import dataclass, field

from django.db import transaction

from traces.documents.base import Document, InputError, bad_input
from traces.documents.decision import Decision
from traces.engine import one_job, parallel
from traces.review import differences
from traces.server import sites
from traces.server.configs.actions import contents, tpv_versions
from traces.server.history.actions import commits
from traces.server.models import AnswerSearch, Commit, PastAnswer, Revision, Run, StoredTrace, pack, unpack
from traces.server.runs import runs

COMMITS_A_PART = 4
# Behind reviews, since it takes minutes; before the commits that are still to be read.
PRIORITY = -2


class _Part(Document):
    revisions: list[int]


@dataclass
class Change:
    commit: Commit
    parent: Commit
    before: Decision
    after: Decision
    passed_over: int  # commits between the two that do not load


@dataclass
class Found:
    changes: list[Change] = field(default_factory=list)
    tried: int = 0
    passed_over: int = 0
    oldest: Commit | None = None
    untried: int = 0
    undecided: list[tuple[Commit, Decision]] = field(default_factory=list)


def _unanswered(trace: StoredTrace) -> list[int]:
    loaded = commits.on_branch(trace.site).filter(revision__number__isnull=False)
    return list(loaded.exclude(revision__in=trace.past_answers.values("revision")).values_list("revision", flat=True))


@transaction.atomic
def request(trace: StoredTrace) -> None:
    """Ask the commits that have not answered yet."""
    if not trace.packed or not trace.site.commits.exists():
        raise bad_input("The site follows no repository, so it has no commits to try.")
    sites.locked(trace.site)
    search = AnswerSearch.objects.filter(trace=trace).select_related("run").first()
    if (not search or search.run.has_ended) and _unanswered(trace):
        run = runs.enqueue("answers", priority=PRIORITY)
        AnswerSearch.objects.update_or_create(trace=trace, defaults={"site": trace.site, "run": run})


def plan(run: Run) -> runs.Step:
    chunks = parallel.chunks(_unanswered(runs.owner(run, AnswerSearch).trace), COMMITS_A_PART)
    return runs.Step(parts=[_Part(revisions=chunk) for chunk in chunks])


def ask(run: Run) -> runs.Step:
    trace = runs.owner(run, AnswerSearch).trace
    asked = Revision.objects.filter(pk__in=unpack(_Part, run.arguments).revisions)
    answers = [_answer(trace, revision) for revision in asked]

    def store() -> None:
        kept = set(asked.values_list("pk", flat=True)) if StoredTrace.objects.filter(pk=trace.pk).exists() else ()
        PastAnswer.objects.bulk_create([row for row in answers if row.revision_id in kept], ignore_conflicts=True)

    return runs.Step(store)


def _answer(trace: StoredTrace, revision: Revision) -> PastAnswer:
    try:
        tpv_versions.bring_wheel(revision.site, revision.decider)
        config = contents.config_files(revision), contents.routing(revision), revision.decider
        decision = one_job.decision(*config, trace.job, trace.skip_rules, plain=False)
    except InputError:
        return PastAnswer(trace=trace, revision=revision, digest="", packed=b"")
    digest = hashlib.sha256(differences.compared(decision).encode()).hexdigest()
    return PastAnswer(trace=trace, revision=revision, digest=digest, packed=pack(decision))


def found_so_far(trace: StoredTrace) -> Found:
    """Return the answers from the newest commit that has answered, back to the first that has not."""
    answers = {row.revision_id: row for row in trace.past_answers.defer("packed")}
    found = Found()
    newer: tuple[Commit, Decision] | None = None
    digest = ""
    between = 0
    is_cut_short = False
    for commit in commits.on_branch(trace.site):
        answer = answers.get(commit.revision_id or 0)
        if not answer and (commit.has_loaded or commit.is_loading):
            found.untried += 1
            is_cut_short = bool(newer)
        elif is_cut_short:
            found.untried += 1
        elif not (answer and answer.digest):
            found.passed_over += 1
            between += 1
        else:
            decision = newer[1] if newer and digest == answer.digest else answer.document
            if newer and digest != answer.digest:
                found.changes.append(Change(newer[0], commit, decision, newer[1], between))
            if decision.outcome == "undecided":
                found.undecided.append((commit, decision))
            found.tried += 1
            found.oldest = commit
            newer = commit, decision
            digest = answer.digest
            between = 0
    return found
