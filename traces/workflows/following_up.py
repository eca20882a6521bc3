"""Has TPV map examples from lint's tables, to see what crashes, what jobs are sent, and what has no effect."""

from collections import defaultdict
from collections.abc import Iterator

from traces.config import reading
from traces.config.matching import sample_names
from traces.documents.base import RESOURCES
from traces.documents.code import running_code
from traces.documents.config import Config, Definition, Entry
from traces.documents.decision import Question
from traces.documents.findings import Finding
from traces.documents.job import Job, User, tool_name
from traces.documents.job_conf import JobConf
from traces.explain.findings import float_cores
from traces.lint import no_effect, places
from traces.lint.crashes import Crash, Tried
from traces.lint.sent import findings as sent
from traces.lint.sent.params import is_checked
from traces.lint.unplaced import LintCutShort, RefusedByBroadKey
from traces.workflows import unplaced_jobs
from traces.workflows.surveying import MAX_FOLLOWED_UP, Path, Survey


def follow_up(survey: Survey, job_conf: JobConf | None) -> tuple[list[Crash], list[Finding]]:
    unplaced, tools_left = unplaced_jobs.of_tools(survey)
    found = [
        *_float_cores(survey),
        *unplaced,
        *_sent_values(survey, job_conf),
        *unplaced_jobs.of_roles(survey),
        *_refusals(survey),
        *_unmatched_rules(survey),
    ]
    crashes, jobs_left = _crashes(survey)
    if survey.untried or tools_left or jobs_left:  # a list that stops early would read as whole
        found.append(LintCutShort(hangs=survey.untried, crashes=jobs_left, unplaced=tools_left).finding(None))
    return crashes, found


def _crashing(survey: Survey) -> Iterator[tuple[Path, Question]]:
    hung = [path for path in survey.paths if path.has_hung]
    ended = [path for path in survey.paths if not (path.has_hung or path.guesses_parameters)]
    for path in [*ended, *hung[:1]]:
        if path.answer.outcome == "error" or path.has_hung:
            yield path, Question(job=path.job)
        for grant in path.answer.gets:
            if grant.outcome == "error":
                yield path, Question(job=path.job, only=grant.destination)
    # A table takes only Galaxy's own tools to run without a history. Lint warns of that for any tool.
    yield from ((path, Question(job=path.job.but(has_history=False))) for path in survey.reading_history)


def _crashes(survey: Survey) -> tuple[list[Crash], int]:
    """Return a crash for each cause, and how many jobs were left. A table does not say which definitions a job used."""
    config = survey.config
    questions: dict[str, Question] = {}
    tools: dict[str, list[str]] = defaultdict(list)
    for path, question in _crashing(survey):
        questions[question.text] = question
        tools[question.text] += [tool.id for tool in path.tools]
    outlines = list(survey.engine.outline(list(questions.values())))
    every = map(Tried, questions.values(), outlines, tools.values())
    waiting = [tried for tried in every if tried.outline.outcome == "error"]

    by_cause: dict[tuple[str, str], Crash] = {}
    for _ in range(MAX_FOLLOWED_UP):
        if not waiting:
            break
        first, *others = waiting
        crash = Crash.of(config, first, survey.engine.trace(first.question))
        alike = [first, *(tried for tried in others if crash.explains(config, tried))]
        waiting = [tried for tried in others if not crash.explains(config, tried)]
        if crash.trace.outcome == "error":
            by_cause.setdefault(crash.cause, crash).tools += [name for tried in alike for name in tried.tools]
    return list(by_cause.values()), len(waiting)


def _float_cores(survey: Survey) -> Iterator[Finding]:
    doubtful = [path for path in survey.of_tools if isinstance(path.answer.asks.get("cores"), float | str)]
    floats: dict[str, Path] = {}
    for path, outline in zip(doubtful, survey.up_to_candidates(path.job for path in doubtful), strict=True):
        if outline.asked and isinstance(outline.asked[0], float):
            floats |= {tool.id: path for tool in path.tools if tool.id not in floats}
    for tool_id, path in list(floats.items())[:MAX_FOLLOWED_UP]:
        yield from float_cores(survey.engine.trace(path.job_of(tool_id)))


def _sent_values(survey: Survey, job_conf: JobConf | None) -> Iterator[Finding]:
    placed = [path for path in survey.paths if path.answer.gets and not path.guesses_parameters]
    questions = list({each.text: each for each in (*_by_amounts(placed), *_by_settings(survey, placed))}.values())
    flawed: dict[object, Question] = {}
    for question, outline in zip(questions, list(survey.engine.outline(questions)), strict=True):
        for found in sent.of_decision(outline, job_conf):
            # A text can come from any entry's context, and a number only from the destination's template.
            is_number = found.flaw in ("unit", "per_core") or found.value.replace(".", "").isdigit()
            whose = None if is_number else (question.job.tool.id, found.value)
            flawed.setdefault((question.only, found.field, found.flaw, whose), question)
    traces = map(survey.engine.trace, list(flawed.values())[: 4 * MAX_FOLLOWED_UP])
    findings = [finding for trace in traces for finding in sent.in_trace(survey.config, trace, job_conf)]
    yield from {(finding.code, finding.place): finding for finding in reversed(findings)}.values()


def _by_amounts(placed: list[Path]) -> Iterator[Question]:
    """Yield a job for each destination and each sort of amounts that a template could trip over."""
    sorts: dict[object, Question] = {}
    for path in placed:
        for grant in path.answer.gets:
            amounts = (getattr(grant, resource) for resource in RESOURCES)
            sort = [(type(each), min(int(each), 2) if isinstance(each, int | float) else 0) for each in amounts]
            if grant.outcome == "scheduled" and (key := (grant.destination, *sort)) not in sorts:
                sorts[key] = Question(job=path.job, only=grant.destination)
    yield from sorts.values()


def _by_settings(survey: Survey, placed: list[Path]) -> Iterator[Question]:
    """A table does not tell values apart, so yield jobs for each entry and rule that has a say in them."""
    config = survey.config
    waiting = _with_a_say(config)
    for entry, job, destinations in _jobs_of_entries(survey, placed):
        for holder in config.with_rules(entry):
            if waiting.isdisjoint(holder.layers):
                continue
            waiting -= set(holder.layers)
            last = config.last(holder)
            asked = job.but(facts=job.facts.but(rules=job.facts.rules | {last.handle: True})) if last.rule else job
            if entry.kind != "destinations" and (last.rule or entry.kind != "tools"):
                destinations = survey.up_to_candidates([asked])[0].candidates
            yield from (Question(job=asked, only=name) for name in destinations)


def _with_a_say(config: Config) -> set[int]:
    """Return the definitions that have a template for a param that is checked, or a value that one reads."""
    templates = [
        (index, code)
        for index, definition in enumerate(config.definitions)
        for code in running_code(definition)
        if code.field.startswith("params.") and is_checked(code.field.removeprefix("params."))
    ]
    read = {f"context.{name}" for _, code in templates for name in reading.free_names(code.python)}
    setting = {index for index, definition in enumerate(config.definitions) if not read.isdisjoint(definition.fields)}
    return setting | {index for index, _ in templates}


def _jobs_of_entries(survey: Survey, placed: list[Path]) -> Iterator[tuple[Entry, Job, list[str]]]:
    """Yield a job that meets each entry, with its candidates."""
    for tool_id, entry in survey.own_entries.items():
        path = max(survey.paths_of[tool_id], key=lambda path: bool(path.answer.gets))
        yield entry, path.job_of(tool_id), path.answer.candidates
    reaching = {name: path for path in reversed(placed) for name in path.answer.candidates}
    for entry in survey.config.destinations:
        if entry.key in reaching:
            yield entry, reaching[entry.key].job, [entry.key]
    for path in survey.of_everyone[:1]:
        for kind in ("roles", "users"):
            for name, entry in sample_names(survey.config, kind).items():
                yield entry, path.job.but(user=User(roles=[name]) if kind == "roles" else User(email=name)), []


def _refusing_rules(survey: Survey, tool_id: str) -> Iterator[Definition]:
    for path in survey.paths_of[tool_id]:
        at = survey.engine.trace(path.job_of(tool_id)).at if path.answer.outcome == "refused" else None
        if at and (rule := places.holder(survey.config, at)):
            yield rule


def _refusals(survey: Survey) -> Iterator[Finding]:
    entries = survey.own_entries
    refused = [name for name in entries if all(path.answer.outcome == "refused" for path in survey.paths_of[name])]
    by_rule: dict[str, tuple[Definition, list[str]]] = {}
    for tool_id in refused[:MAX_FOLLOWED_UP]:
        rule = next(_refusing_rules(survey, tool_id), None)
        if rule and _is_of_a_broader_key(survey.config, rule, entries[tool_id]):
            by_rule.setdefault(rule.place, (rule, []))[1].append(tool_id)
    for rule, tools in by_rule.values():
        own = survey.config.last(entries[tools[0]]).location
        mistake = RefusedByBroadKey(key=rule.key, tools=list(map(tool_name, tools)), own_entry=own)
        yield mistake.finding(rule, places.identity(rule))


def _is_of_a_broader_key(config: Config, rule: Definition, entry: Entry) -> bool:
    """A site may well refuse a family of tools to which an earlier, shared file gives entries."""
    is_inherited = any(layer.key == rule.key for layer in config.layers(entry))
    is_earlier = config.files.index(config.last(entry).file or "") < config.files.index(rule.file or "")
    return rule.kind == "tools" and len(rule.key) < len(entry.key) and not (is_inherited or is_earlier)


def _unmatched_rules(survey: Survey) -> Iterator[Finding]:
    tool_ids = {entry.key: tool_id for tool_id, entry in survey.own_entries.items()}
    for tool_id, entry in survey.own_entries.items():
        if any(path.answer.unfollowed or path.answer.outcome == "error" for path in survey.paths_of[tool_id]):
            tool_ids.pop(entry.key, None)  # its table is not complete
    for key, rule in list(no_effect.unmatched_rules(survey.config, tool_ids, survey.matched_rules))[:MAX_FOLLOWED_UP]:
        refusals = (each for each in _refusing_rules(survey, tool_ids[key]) if each.key != survey.config.default)
        yield no_effect.never_matches(rule, next(refusals, None))
