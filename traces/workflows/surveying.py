"""Runs lint's probes, and follows up those that crash or that no destination takes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from traces.documents.decision import Question
from traces.documents.findings import Finding, Mistake
from traces.documents.job import Job, tool_name
from traces.documents.sentences import Several
from traces.documents.trace import Trace
from traces.engine.client import Engine
from traces.explain import misses, routes
from traces.lint.crashes import Crash, Tried
from traces.lint.order import SameGoesFor
from traces.lint.survey import Survey, runs_after_matching
from traces.lint.unplaced import LintCutShort, ProbeUnplaced, ToolUnplaced
from traces.workflows import explaining

# A config in which more tools than this have one fault has a general fault, which the first few show.
MAX_FOLLOWED_UP = 50
JOBS_FOR_A_DESTINATION = 3


class Surveyor:
    def __init__(self, engine: Engine, is_ours: Callable[[Job], bool], installed: Sequence[str] = ()) -> None:
        """`is_ours` tells whether the job_conf gives a job to this engine's files."""
        self.engine = engine
        self.config = engine.config
        self.is_ours = is_ours
        self.survey = Survey(self.config, installed)
        self.tried: list[Tried] = []
        self._asked: dict[str, Tried] = {}
        self._hangs = 0
        self._left = Counter[str]()  # how many were left undone, by the limit that was reached
        self.plain = self._try(self.survey.plain())
        self._try_variations()

    def _try(self, jobs: Iterable[Job], only: str | None = None, *, whole: bool = True) -> list[Tried]:
        """Gives up on a config whose code hangs for one job after another."""
        questions = (Question(job=job, only=only, stop_at_candidates=not whole) for job in jobs if self.is_ours(job))
        by_text = {question.text: question for question in questions}
        new = [question for text, question in by_text.items() if text not in self._asked]
        size = 2
        while new and self._hangs < 2:
            batch = new[:size]
            new = new[size:]
            size *= 2
            for question, outline in zip(batch, list(self.engine.outline(batch)), strict=True):
                self._asked[question.text] = Tried(question, outline)
                self.tried.append(self._asked[question.text])
                self._hangs += outline.over_limit
        self._left["hangs"] += len(new)
        return [self._asked[text] for text in by_text if text in self._asked]

    def _try_variations(self) -> None:
        # Code for signed-in users tends to need live systems. An anonymous job may get past it.
        stopped = [tried.question.job for tried in self.plain if not tried.outline.request]
        further = [tried for tried in self._try(job.but(user=None) for job in stopped) if tried.outline.request]
        bases = {tried.tool: tried.question.job for tried in (*self.plain, *further)}
        self.bases = list(bases.values())
        varied: dict[bool, list[Job]] = {True: [], False: []}
        for base in self.bases:
            code = self.survey.own_code(base)
            varied[runs_after_matching(code)] += self.survey.of_tool(base, code)
        for whole, jobs in varied.items():
            self._try(jobs, whole=whole)
        for user in {repr(base.user): base.user for base in self.bases}.values():
            self._try(self.survey.of_everyone(user))
        fitting: dict[str, dict[str, Job]] = {}
        for tried in self.tried:
            for name in tried.outline.candidates:
                fitting.setdefault(name, {}).setdefault(tried.outline.request, tried.question.job)
        for entry in self.config.destinations:
            if jobs := list(fitting.get(entry.key, {}).values())[:JOBS_FOR_A_DESTINATION]:
                self._try([*jobs, *self.survey.of_destination(entry, jobs[0])], only=entry.key)

    def crashes(self) -> list[Crash]:
        waiting = [tried for tried in self.tried if tried.outline.outcome == "error"]
        by_cause: dict[tuple[str, str], Crash] = {}
        for _ in range(MAX_FOLLOWED_UP):
            if not waiting:
                break
            first, *others = waiting
            trace = self.engine.trace(first.question)
            crash = Crash.of(self.config, first, trace)
            alike = [tried for tried in others if crash.explains(self.config, tried)]
            waiting = [tried for tried in others if not crash.explains(self.config, tried)]
            if trace.outcome == "error":
                by_cause.setdefault(crash.cause, crash).tools += [tried.tool for tried in (first, *alike)]
        self._left["crashes"] = len(waiting)
        return list(by_cause.values())

    def float_cores(self) -> Iterator[Finding]:
        floats = {
            tried.tool: tried.question.job
            for tried in reversed(self.tried)
            if tried.outline.asked and isinstance(tried.outline.asked[0], float)
        }
        for job in list(floats.values())[:MAX_FOLLOWED_UP]:
            found = explaining.prepare(self.engine)[0].of(self.engine.trace(job))
            yield from (finding for finding in found if finding.code == "float-cores")

    def unplaced(self) -> Iterator[Finding]:
        """Tools that miss the same destination for the same lines share a finding."""
        bases = {job.tool.id: job for job in self.bases if job.tool.id in self.survey.tools}
        missed: dict[str, Job] = {}
        for tried in self.tried:
            job = tried.question.job
            outline = tried.outline
            is_usual = tried.tool in bases and job.user == bases[tried.tool].user and not tried.question.only
            # TPV runs rank code even on no candidates, so such a job can also end undecided, or crash.
            if is_usual and outline.request and not outline.candidates:
                missed.setdefault(tried.tool, job)
        self._left["unplaced"] = max(len(missed) - MAX_FOLLOWED_UP, 0)
        by_cause: dict[tuple[str, ...], list[Finding]] = {}
        for tool_id, job in list(missed.items())[:MAX_FOLLOWED_UP]:
            trace = self.engine.trace(Question(job=job, stop_at_candidates=True))
            if trace.outcome == "unplaced" and (finding := self._without_destination(bases[tool_id], trace)):
                by_cause.setdefault((finding.code, *_cause(trace)), []).append(finding)
        for first, *others in by_cause.values():
            tools = [tool for finding in others for tool in finding.tools_hit]
            names = [name for name in dict.fromkeys(map(tool_name, tools)) if name != tool_name(first.tools_hit[0])]
            hit = [] if first.severity == "note" else first.tools_hit + tools
            merged = first.adding(SameGoesFor(names=names, most=3)) if names else first
            yield merged.but(tools_hit=hit)

    def cut_short(self) -> Iterator[Finding]:
        """Ask last. Without it, a list that stops early would read as whole."""
        if self._left.total():
            yield Finding.of(LintCutShort(**self._left), code="lint-cut-short")

    def _without_destination(self, base: Job, trace: Trace) -> Finding | None:
        if set(trace.tags.require) - {tag for verdict in trace.destinations for tag in verdict.tags.offered}:
            return None  # tag-never-offered says it better
        why = Several(parts=[*routes.taken(trace), *misses.why_none_fits(trace)])
        entry = self.config.last(self.survey.tools[base.tool.id])
        tries = [tried.outline for tried in self._try(self.survey.to_place(base), whole=False)]
        is_too_large = any(
            verdict.reasons and all(reason.kind == "limit" for reason in verdict.reasons)
            for verdict in trace.destinations
        )
        # A tool that is anonymous here could not be decided for an ordinary user.
        is_unsure = not base.user
        mistake: Mistake
        if any(outline.candidates for outline in tries):
            if not is_too_large or trace.job.tool != base.tool:
                return None
            code = "job-without-destination"
            mistake = ProbeUnplaced(job=trace.job, is_unsure=is_unsure, why=why)
        else:
            others = self._try((base.but(user=group.user) for group in self.survey.groups), whole=False)
            if not is_too_large and any(tried.outline.candidates for tried in others):
                return None  # its tags keep it for some users
            outcomes = Counter(outline.outcome for outline in tries)
            is_unsure |= "undecided" in outcomes
            code = "tool-without-destination"
            mistake = ToolUnplaced(
                tool=tool_name(base.tool.id),
                is_signed_in=bool(base.user),
                tries=outcomes["unplaced"],
                is_unsure=is_unsure,
                why=why,
            )
        severity = "note" if is_unsure else "warning"
        return Finding.of(mistake, entry, code=code, severity=severity, subject=entry.key, tools_hit=[base.tool.id])


def _cause(trace: Trace) -> list[str]:
    nearest = misses.nearest_miss(trace)
    if not nearest:
        return [""]
    sides = (side for reason in nearest.reasons for side in (reason.at, reason.against))
    return [nearest.id, *(side.place for side in sides if side)]
