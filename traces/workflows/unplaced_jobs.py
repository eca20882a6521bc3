"""Follows up the jobs in lint's tables that no destination takes."""

from collections import defaultdict
from collections.abc import Iterator

from traces.documents.decision import Question
from traces.documents.findings import Finding, Mistake
from traces.documents.job import Job, User, tool_name
from traces.documents.sentences import Several
from traces.documents.trace import Trace
from traces.explain import misses, routes
from traces.lint.order import SameGoesFor
from traces.lint.survey import ALL_BUT_THE_USER
from traces.lint.unplaced import ProbeUnplaced, RoleUnplaced, ToolUnplaced
from traces.table import words
from traces.workflows.surveying import MAX_FOLLOWED_UP, Path, Survey

# TPV runs rank code even on no candidates, so such a job can also end undecided, or crash.
_UNPLACED = ("unplaced", "undecided", "error")
_SMALL_GB = 1  # A role may well be kept from large jobs.


def of_tools(survey: Survey) -> tuple[list[Finding], int]:
    """Return the findings, and how many tools were left. Those that miss one destination for one cause share one."""
    stopped = (path for path in survey.of_tools if not path.answer.candidates and path.answer.outcome in _UNPLACED)
    sure = [path for path in stopped if path.is_sure and not path.has_hung]
    outlines = zip(sure, survey.up_to_candidates(path.job for path in sure), strict=True)
    unplaced = [path for path, outline in outlines if outline.outcome == "unplaced"]
    missed: dict[str, Path] = {}
    for path in unplaced:
        missed |= {tool.id: path for tool in path.tools if tool.id in survey.own_entries and tool.id not in missed}

    by_cause: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for tool_id, path in list(missed.items())[:MAX_FOLLOWED_UP]:
        trace = _trace(survey, path.job_of(tool_id))
        if trace.outcome == "unplaced" and (finding := _of_tool(survey, tool_id, path, trace, unplaced)):
            by_cause[finding.code, *_cause(trace)].append(finding)
    return list(map(_merged, by_cause.values())), max(len(missed) - MAX_FOLLOWED_UP, 0)


def _trace(survey: Survey, job: Job) -> Trace:
    return survey.engine.trace(Question(job=job, stop_at_candidates=True))


def _needs_a_tag_never_offered(trace: Trace) -> bool:
    """The finding `tag-never-offered` says that better."""
    return bool(set(trace.tags.require) - {tag for verdict in trace.destinations for tag in verdict.tags.offered})


def _is_placed(path: Path) -> bool:
    return bool(path.answer.candidates) and not path.assumes_a_match


def _of_tool(survey: Survey, tool_id: str, missed: Path, trace: Trace, unplaced: list[Path]) -> Finding | None:
    if _needs_a_tag_never_offered(trace):
        return None
    tool = survey.tools[tool_id]
    own = [path for path in survey.paths_of[tool_id] if path.is_of_ordinary_user]
    why = Several(parts=[*routes.taken(trace), *misses.why_none_fits(trace)])
    is_too_large = any({reason.kind for reason in verdict.reasons} == {"limit"} for verdict in trace.destinations)
    mistake: Mistake
    is_unsure = False
    if any(map(_is_placed, own)):
        if not is_too_large or trace.job.tool != tool:
            return None
        sizes = words.band_in_words(words.band_of(missed.region.get("size")))
        mistake = ProbeUnplaced(job=trace.job, is_unsure=False, why=why, sizes=sizes)
    else:
        for_anyone = [] if is_too_large else survey.explore([(tool, ALL_BUT_THE_USER)])
        if any(_is_placed(path) and not path.is_of_ordinary_user for path in for_anyone):
            return None  # its tags keep it for some users
        is_unsure = any(path.answer.candidates or path.answer.unfollowed for path in own if path not in unplaced)
        mistake = ToolUnplaced(tool=tool_name(tool_id), is_unsure=is_unsure, why=why)
    at = survey.config.last(survey.own_entries[tool_id])
    return mistake.finding(at, at.key, severity="note" if is_unsure else "warning", tools_hit=[tool_id])


def _cause(trace: Trace) -> list[str]:
    if not (nearest := misses.nearest_miss(trace)):
        return []
    sides = (side for reason in nearest.reasons for side in (reason.at, reason.against))
    return [nearest.id, *(side.place for side in sides if side)]


def _merged(findings: list[Finding]) -> Finding:
    tools = [tool for finding in findings for tool in finding.tools_hit]
    _, *others = dict.fromkeys(map(tool_name, tools))
    first = findings[0].adding(SameGoesFor(names=others, most=3)) if others else findings[0]
    return first.but(tools_hit=[] if first.severity == "note" else tools)


def of_roles(survey: Survey) -> Iterator[Finding]:
    """Give each role the small jobs that an ordinary user can run. Tools with equal tags and answers share one."""
    users = (path.job.user for path in survey.of_everyone if "roles" in path.region)
    roles = {user.roles[0] for user in users if user and len(user.roles) == 1}
    alike: dict[object, list[tuple[str, Path]]] = defaultdict(list)
    for tool_id, entry in survey.own_entries.items():
        if roles and "data_manager" not in tool_id:  # which only admins run
            tags = repr(survey.config.tags(entry))
            for path in survey.paths_of[tool_id]:
                if path.answer.gets and path.is_sure and path.job.size_gb <= _SMALL_GB:
                    alike[tags, repr(path.answer.asks), *path.answer.candidates].append((tool_id, path))

    by_cause: dict[str, list[Finding]] = defaultdict(list)
    for role in sorted(roles, key=lambda role: ("training" not in role, role)):
        jobs = [paths[0][1].job.but(user=User(roles=[role])) for paths in alike.values()]
        answers = zip(alike.values(), jobs, survey.up_to_candidates(jobs), strict=True)
        left_out = [(paths, job) for paths, job, got in answers if got.outcome == "unplaced" and not got.candidates]
        if tools := list(dict.fromkeys(tool_name(tool_id) for paths, _ in left_out for tool_id, _ in paths)):
            by_cause[tools[0]] += _of_role(survey, role, tools, _trace(survey, left_out[0][1]))
    for first, *others in filter(None, by_cause.values()):
        yield first.adding(SameGoesFor(names=[other.subject for other in others])) if others else first


def _of_role(survey: Survey, role: str, tools: list[str], trace: Trace) -> Iterator[Finding]:
    if _needs_a_tag_never_offered(trace):
        return
    usual = {rule.place for rule in _trace(survey, trace.job.but(user=User())).rules if rule.applied}
    causes = [
        *(match for match in trace.entries if match.kind == "roles" and match.name == role and match.applied),
        *(rule for rule in trace.rules if rule.applied and rule.place not in usual),
    ]
    mistake = RoleUnplaced(role=role, tools=tools, why=Several(parts=misses.why_none_fits(trace)))
    yield mistake.finding(next(iter(causes), None), role)
