from datetime import date
from functools import lru_cache

from django.db import transaction
from django.db.models import Count, F, QuerySet

from traces.config import editing
from traces.config.installed import Installed
from traces.documents.base import Document, bad_input
from traces.documents.changes import ConfigChange
from traces.documents.installed import SiteFacts
from traces.documents.job import Job, Tool
from traces.engine import parallel
from traces.engine.client import Engine
from traces.review import verdicts
from traces.review.documents import ChangedJob, Tally
from traces.review.effects import Comparer
from traces.review.narrowing.proof import Proof
from traces.review.row_changes import EFFECTS
from traces.review.sides import Pair, Sides
from traces.review.tables import TableComparer
from traces.server import sites
from traces.server.configs.actions import contents, findings, site_tools
from traces.server.days import end_of, start_of
from traces.server.jobs.actions import replaying, usage
from traces.server.jobs.actions.job_names import as_they_ran
from traces.server.models import Pin, ReviewedJob, Revision, Run, Site, StoredJob, StoredReview, pack, unpack
from traces.server.runs import runs
from traces.table.tools import name_of
from traces.workflows import rerouting, reviewing

TOOLS_IN_A_PART = 200
MOST_STRANDED = 2000
_POSITIONS_IN_A_PART = 100_000


class _Plan(Document):
    changes: list[ConfigChange]
    numberings: list[str] = []  # of the two configs that the changes point into
    proven: int = 0
    has_tables: bool | None = None  # a plan of an earlier release does not say, and is made anew


class _Chunk(Document):
    first: int  # the position of its first job in the review
    recorded: list[int] = []
    tools: list[Tool] = []  # whose tables it compares


@transaction.atomic
def request_review(
    before: Revision | None,
    after: Revision,
    *,
    by: str,
    since: date | None = None,
    until: date | None = None,
    probes: bool = True,
) -> StoredReview:
    """Without `before`, the review is against the deployed revision."""
    site = after.site
    if not before and not site.deployment:
        raise bad_input("No revision is marked as deployed, so say which one to compare with.")
    before = before or site.current
    assert before
    if before.site_id != after.site_id or None in (before.number, after.number):
        raise bad_input("Both revisions must belong to one site, and TPV must have loaded them.")
    if since and until and since > until:
        raise bad_input("The first day lies after the last.")
    choices = {"since": since, "until": until, "probes": probes, "skip_rules": site.skip_rules}
    return StoredReview.objects.create(
        site=site, before=before, after=after, author=by, run=runs.enqueue("review"), **choices
    )


def _engines(review: StoredReview) -> Pair:
    return contents.engine(review.before), contents.engine(review.after)


def _test_accounts(review: StoredReview) -> list[str]:
    return [*review.site.test_accounts, *review.after.options.get("test_accounts", ())]


def _numberings(*engines: Engine) -> list[str]:
    return [engine.config.numbering for engine in engines]


def plan(run: Run) -> runs.Step:
    review = run.review
    before, after = _engines(review)
    changes = reviewing.changes_between(before, after)
    jobs = review.site.recorded_jobs
    if review.since:
        jobs = jobs.filter(time__gte=start_of(review.since))
    if review.until:
        jobs = jobs.filter(time__lt=end_of(review.until))
    ids, proven = _to_look_at(review.site, jobs, reviewing.proof_for(before, after, changes, review.skip_rules))
    size = reviewing.CHUNK
    parts = [_Chunk(first=number * size, recorded=chunk) for number, chunk in enumerate(parallel.chunks(ids, size))]
    if review.probes:
        tools = TableComparer((before, after), changes, review.skip_rules, site_tools.facts(review.site)).reach.tools
        for number, some in enumerate(parallel.chunks(tools, TOOLS_IN_A_PART)):
            parts.append(_Chunk(first=len(ids) + number * _POSITIONS_IN_A_PART, tools=some))
    planned = _Plan(changes=changes, numberings=_numberings(before, after), proven=proven, has_tables=review.probes)
    return runs.Step(result=planned, parts=parts)


def _to_look_at(site: Site, jobs: QuerySet[StoredJob], proof: Proof | None) -> tuple[list[int], int]:
    """Return the jobs to map, with the number of the others, which their tool's id alone proves unchanged."""
    newest = jobs.order_by("-id").values_list("id", flat=True).first() or 0
    jobs = jobs.filter(pk__lte=newest)  # more may be arriving
    total = jobs.count()
    ids = jobs.order_by("id").values_list("id", flat=True)
    touched = proof.touched_tools(sites.tool_ids(site)) if proof else None
    if touched is None:
        return list(ids), 0
    needed = set(ids[: reviewing.ALWAYS_MAPPED])
    for tools in parallel.chunks(touched, 500):
        needed.update(jobs.filter(tool_id__in=tools).values_list("id", flat=True))
    return sorted(needed), max(total - len(needed), 0)


def _planned_changes(before: Engine, after: Engine, packed_plan: bytes) -> list[ConfigChange]:
    planned = unpack(_Plan, packed_plan)
    if planned.numberings != _numberings(before, after) or planned.has_tables is None:
        raise runs.StartOver
    return planned.changes


@lru_cache(maxsize=2)
def _comparer(before: Engine, after: Engine, packed_plan: bytes, test_accounts: tuple[str, ...]) -> Comparer:
    site = SiteFacts(test_accounts=test_accounts)
    return reviewing.comparer_for(before, after, _planned_changes(before, after, packed_plan), site)


@lru_cache(maxsize=2)
def _proof(before: Engine, after: Engine, packed_plan: bytes, skip_rules: tuple[str, ...]) -> Proof | None:
    return reviewing.proof_for(before, after, _planned_changes(before, after, packed_plan), skip_rules)


def _to_map(review: StoredReview, rows: list[StoredJob], jobs: list[Job], proof: Proof, tally: Tally) -> list[Job]:
    stored = replaying.known_candidates(review.before, review.skip_rules, rows) if proof.altered else {}
    candidates = {job.id: stored.get(row.pk) for row, job in zip(rows, jobs, strict=True)}
    return list(reviewing.needing_a_map(jobs, lambda job: proof.holds_for(job, candidates[job.id]), tally))


def _compare_tables(
    review: StoredReview, sides: Sides, comparer: Comparer, chunk: _Chunk, changed_jobs: list[ChangedJob]
) -> Tally:
    site = site_tools.facts(review.site)
    site.test_accounts = _test_accounts(review)
    tools = as_they_ran(review.site, chunk.tools)
    tables = TableComparer(sides.pair, comparer.changes, review.skip_rules, site)
    return reviewing.compare_tables(sides, comparer, tables, tools, first=chunk.first + 1, keep=changed_jobs.extend)


def compare(run: Run) -> runs.Step:
    assert run.parent
    review = run.parent.review
    chunk = unpack(_Chunk, run.arguments)
    recorded = list(StoredJob.objects.filter(pk__in=chunk.recorded).order_by("id"))
    jobs = usage.jobs_with_usage(review.site, recorded)
    engines = _engines(review)
    comparer = _comparer(*engines, bytes(run.parent.result), tuple(_test_accounts(review)))
    changed_jobs: list[ChangedJob] = []
    proven = Tally()
    needed = jobs
    if chunk.first >= reviewing.ALWAYS_MAPPED and jobs:
        proof = _proof(*engines, bytes(run.parent.result), tuple(review.skip_rules))
        needed = _to_map(review, recorded, jobs, proof, proven) if proof else jobs
    sides = Sides(engines, review.skip_rules)
    if chunk.tools:
        tally = _compare_tables(review, sides, comparer, chunk, changed_jobs)
    else:
        tally = reviewing.compare(sides, comparer, needed, keep=changed_jobs.extend)
    tally.merge(proven)
    places = {job.id: place for place, job in enumerate(jobs or [changed.job for changed in changed_jobs])}
    rows = [
        ReviewedJob(
            review=review,
            position=chunk.first + places[changed.id],
            group=changed.group_key,
            effect=changed.effect,
            tool=name_of(changed.job.tool),
            killed_gets_more=changed.killed_gets_more,
            recorded=None if changed.probe else recorded[places[changed.id]],
            packed=pack(changed),
        )
        for changed in changed_jobs
    ]

    def store() -> None:
        # Some may have been erased.
        kept = set(StoredJob.objects.filter(pk__in=chunk.recorded).values_list("id", flat=True))
        ReviewedJob.objects.bulk_create([row for row in rows if row.recorded_id is None or row.recorded_id in kept])

    return runs.Step(store, result=tally)


def conclude(run: Run) -> runs.Step:
    review = run.review
    before, after = _engines(review)
    changes = _planned_changes(before, after, bytes(run.result))
    tally = Tally()
    for part in run.parts.order_by("id").values_list("result", flat=True).iterator():
        tally.merge(unpack(Tally, part))
    reviewing.count_as_proven(tally, unpack(_Plan, run.result).proven)
    if tally.rows:
        changed_jobs = review.changed_jobs.filter(recorded__isnull=False).iterator()
        reviewing.count_in_rows(tally, (row.document for row in changed_jobs))
    pinned = Pin.objects.filter(trace__site=review.site).select_related("trace").order_by("id")
    pins = [row.document for row in pinned]
    site = site_tools.facts(review.site)
    installed = Installed(site).ids
    found = (findings.by_todays_checks(review.before, installed), findings.by_todays_checks(review.after, installed))
    document = reviewing.conclude(
        before, after, changes, tally, found, pins, review.skip_rules, site, has_tables=review.probes
    )
    result = {"packed": pack(document), "verdict": document.verdict, "tone": verdicts.tone(document)}
    offline = sorted(editing.offline(after.config) - editing.offline(before.config))
    if offline and after.tpv.has_adapter and (stranded := _stranded(review)):
        result["packed_reroute"] = pack(rerouting.propose(after, stranded, offline, review.skip_rules))
    return runs.Step(lambda: StoredReview.objects.filter(pk=review.pk).update(**result))


def _stranded(review: StoredReview) -> list[Job]:
    """Return the examples of the rows that lose their place, and then recorded jobs."""
    broken = review.changed_jobs.filter(effect="broken").order_by(F("recorded").desc(nulls_first=True), "position")
    changed = (row.document for row in broken[:MOST_STRANDED])
    return [one.job for one in changed if one.after.outcome == "unplaced"]


def found_so_far(review: StoredReview) -> list[tuple[str, int, list[str]]]:
    """Return, while it runs: each effect, worst first, with its number of jobs and their commonest tools."""
    groups = review.changed_jobs.values_list("effect", "tool").annotate(jobs=Count("id")).order_by("-jobs")
    tools: dict[str, dict[str, int]] = {}
    for effect, tool, jobs in groups:
        tools.setdefault(effect, {})[tool] = jobs
    return [(effect, sum(tools[effect].values()), list(tools[effect])) for effect in EFFECTS if effect in tools]
