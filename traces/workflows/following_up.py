"""Has TPV map examples from lint's tables, to see what they are sent, who is left out, and what has no effect."""

from collections import defaultdict
from collections.abc import Iterator

from traces.config import reading
from traces.config.matching import sample_names
from traces.documents.base import RESOURCES
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition, Entry
from traces.documents.decision import Outline, Question
from traces.documents.findings import Finding
from traces.documents.job import Job, User, tool_name
from traces.documents.job_conf import JobConf
from traces.documents.sentences import Several
from traces.documents.trace import Trace
from traces.engine.regions import in_version_of
from traces.explain import misses
from traces.lint import no_effect, places
from traces.lint.order import SameGoesFor
from traces.lint.sent import findings as sent
from traces.lint.sent.params import is_checked
from traces.lint.unplaced import RefusedByBroadKey, RoleUnplaced
from traces.workflows.surveying import MAX_FOLLOWED_UP, Path, Surveyor

_SMALL_GB = 1  # A role may well be kept from large jobs.


class FollowUp:
    def __init__(self, surveyor: Surveyor, job_conf: JobConf | None) -> None:
        self.surveyor = surveyor
        self.engine = surveyor.engine
        self.config = surveyor.config
        self.job_conf = job_conf
        self.paths_of: dict[str, list[Path]] = defaultdict(list)
        for path in surveyor.of_tools:
            for tool in path.tools:
                self.paths_of[tool.id].append(path)
        self.own_entries = {
            tool.id: entry
            for tool in {tool.id: tool for path in surveyor.of_tools for tool in path.tools}.values()
            if (entry := surveyor.survey.entry_of(tool))
        }
        self.placed = [path for path in surveyor.paths if path.answer.gets and not path.guesses_parameters]

    def findings(self) -> list[Finding]:
        return [*self._sent_values(), *self._roles(), *self._refusals(), *self._unmatched_rules()]

    def _outlines(self, questions: list[Question]) -> Iterator[tuple[Question, Outline]]:
        unique = list({question.text: question for question in questions}.values())
        return zip(unique, list(self.engine.outline(unique)), strict=True)

    def _sent_values(self) -> Iterator[Finding]:
        flawed: dict[object, Question] = {}
        for question, outline in self._outlines([*self._by_amounts(), *self._by_settings()]):
            for found in sent.of_decision(outline, self.job_conf):
                # A text can come from any entry's context, and a number only from the destination's template.
                is_number = found.flaw in ("unit", "per_core") or found.value.replace(".", "").isdigit()
                whose = None if is_number else (question.job.tool.id, found.value)
                flawed.setdefault((question.only, found.field, found.flaw, whose), question)
        traces = map(self.engine.trace, list(flawed.values())[: 4 * MAX_FOLLOWED_UP])
        findings = [finding for trace in traces for finding in sent.in_trace(self.config, trace, self.job_conf)]
        yield from {(finding.code, finding.place): finding for finding in reversed(findings)}.values()

    def _by_amounts(self) -> Iterator[Question]:
        """Yield a job for each destination and each sort of amounts that a template could trip over."""
        sorts: dict[object, Question] = {}
        for path in self.placed:
            for grant in path.answer.gets:
                amounts = (getattr(grant, resource) for resource in RESOURCES)
                sort = [(type(each), min(int(each), 2) if isinstance(each, int | float) else 0) for each in amounts]
                if grant.outcome == "scheduled" and (key := (grant.destination, *sort)) not in sorts:
                    sorts[key] = Question(job=path.job, only=grant.destination)
        yield from sorts.values()

    def _by_settings(self) -> Iterator[Question]:
        """A table does not tell values apart, so yield jobs for each entry and rule that has a say in them."""
        config = self.config
        templates = (code for each in config.definitions for code in code_fields(each) if _is_checked(code.field))
        read = {f"context.{name}" for code in templates for name in reading.free_names(code.python)}

        def has_a_say(definition: Definition) -> bool:
            made = (code for code in code_fields(definition) if _is_checked(code.field) and "{" in code.text)
            return any(made) or not read.isdisjoint(definition.fields)

        seen: set[int] = set()
        for entry, job, destinations in self._jobs_of_entries():
            for holder in config.with_rules(entry):
                new = [index for index in holder.layers if index not in seen]
                seen.update(new)
                if not any(has_a_say(config.definitions[index]) for index in new):
                    continue
                last = config.last(holder)
                facts = job.facts.model_copy(update={"rules": job.facts.rules | {last.handle: True}})
                asked = job.but(facts=facts) if last.rule else job
                if last.rule or entry.kind in ("roles", "users"):
                    (outline,) = self.engine.outline([Question(job=asked, stop_at_candidates=True)])
                    destinations = [entry.key] if entry.kind == "destinations" else outline.candidates
                yield from (Question(job=asked, only=name) for name in destinations)

    def _jobs_of_entries(self) -> Iterator[tuple[Entry, Job, list[str]]]:
        """Yield a job that meets each entry, with its candidates."""
        for tool_id, entry in self.own_entries.items():
            path = next((path for path in self.paths_of[tool_id] if path.answer.gets), self.paths_of[tool_id][0])
            yield entry, _job_of(tool_id, path), path.answer.candidates
        reaching = {name: path for path in reversed(self.placed) for name in path.answer.candidates}
        yield from (
            (entry, reaching[entry.key].job, [entry.key]) for entry in self.config.destinations if entry.key in reaching
        )
        for path in self.surveyor.of_everyone[:1]:
            for kind in ("roles", "users"):
                for name, entry in sample_names(self.config, kind).items():
                    yield entry, path.job.but(user=User(roles=[name]) if kind == "roles" else User(email=name)), []

    def _roles(self) -> Iterator[Finding]:
        """Give each role the small jobs that an ordinary user can run. Tools with equal tags and answers share one."""
        users = (path.job.user for path in self.surveyor.of_everyone if "roles" in path.region)
        roles = {user.roles[0] for user in users if user and len(user.roles) == 1}
        alike: dict[object, list[tuple[str, Path]]] = defaultdict(list)
        for tool_id, entry in self.own_entries.items() if roles else ():
            tags = repr(self.config.tags(entry))
            for path in self.paths_of[tool_id]:
                is_sure = not (path.assumes_a_match or path.guesses_parameters)
                if (
                    path.answer.gets
                    and path.is_of_ordinary_user
                    and path.job.size_gb <= _SMALL_GB
                    and is_sure
                    and not _is_for_admins(tool_id)
                ):
                    alike[tags, repr(path.answer.asks), *path.answer.candidates].append((tool_id, path))
        by_cause: dict[str, list[Finding]] = defaultdict(list)
        for role in sorted(roles, key=lambda role: ("training" not in role, role)):
            jobs = [paths[0][1].job.but(user=User(roles=[role])) for paths in alike.values()]
            questions = [Question(job=job, stop_at_candidates=True) for job in jobs]
            answers = zip(alike.values(), questions, list(self.engine.outline(questions)), strict=True)
            left_out = [(paths, one) for paths, one, got in answers if got.outcome == "unplaced" and not got.candidates]
            tools = list(dict.fromkeys(tool_name(tool_id) for paths, _ in left_out for tool_id, _ in paths))
            if tools:
                by_cause[tools[0]] += self._role_without_destination(role, tools, self.engine.trace(left_out[0][1]))
        for first, *others in filter(None, by_cause.values()):
            yield first.adding(SameGoesFor(names=[other.subject for other in others])) if others else first

    def _role_without_destination(self, role: str, tools: list[str], trace: Trace) -> Iterator[Finding]:
        if set(trace.tags.require) - {tag for verdict in trace.destinations for tag in verdict.tags.offered}:
            return  # tag-never-offered says it better
        ordinary = self.engine.trace(Question(job=trace.job.but(user=User()), stop_at_candidates=True))
        usual = {rule.place for rule in ordinary.rules if rule.applied}
        causes = [
            *(match for match in trace.entries if match.kind == "roles" and match.name == role and match.applied),
            *(rule for rule in trace.rules if rule.applied and rule.place not in usual),
        ]
        mistake = RoleUnplaced(role=role, tools=tools, why=Several(parts=misses.why_none_fits(trace)))
        yield mistake.finding(next(iter(causes), None), role)

    def _refusing_rules(self, tool_id: str) -> Iterator[Definition]:
        for path in self.paths_of[tool_id]:
            at = self.engine.trace(_job_of(tool_id, path)).at if path.answer.outcome == "refused" else None
            if at and (rule := places.holder(self.config, at)):
                yield rule

    def _refusals(self) -> Iterator[Finding]:
        refused = (
            (tool_id, entry)
            for tool_id, entry in self.own_entries.items()
            if all(path.answer.outcome == "refused" for path in self.paths_of[tool_id])
        )
        by_rule: dict[str, tuple[Definition, list[str]]] = {}
        for tool_id, entry in list(refused)[:MAX_FOLLOWED_UP]:
            rule = next(self._refusing_rules(tool_id), None)
            if rule and _is_of_a_broader_key(self.config, rule, entry):
                by_rule.setdefault(rule.place, (rule, []))[1].append(tool_id)
        for rule, tools in by_rule.values():
            own = self.config.last(self.own_entries[tools[0]]).location
            mistake = RefusedByBroadKey(key=rule.key, tools=list(map(tool_name, tools)), own_entry=own)
            yield mistake.finding(rule, places.identity(rule))

    def _unmatched_rules(self) -> Iterator[Finding]:
        is_whole: dict[str, bool] = {}
        for tool_id, entry in self.own_entries.items():
            is_followed = not any(
                path.answer.unfollowed or path.answer.outcome == "error" for path in self.paths_of[tool_id]
            )
            is_whole[entry.key] = is_whole.get(entry.key, True) and is_followed
        explored = [key for key, whole in is_whole.items() if whole]
        tool_ids = {entry.key: tool_id for tool_id, entry in self.own_entries.items()}
        unmatched = no_effect.unmatched_rules(self.config, explored, self.surveyor.matched_rules)
        for key, rule in list(unmatched)[:MAX_FOLLOWED_UP]:
            refusals = (each for each in self._refusing_rules(tool_ids[key]) if each.key != self.config.default)
            yield no_effect.never_matches(rule, next(refusals, None))


def _job_of(tool_id: str, path: Path) -> Job:
    return in_version_of(path.job, next(tool for tool in path.tools if tool.id == tool_id))


def _is_for_admins(tool_id: str) -> bool:
    return "data_manager" in tool_id


def _is_checked(field: str) -> bool:
    return field.startswith("params.") and is_checked(field.removeprefix("params."))


def _is_of_a_broader_key(config: Config, rule: Definition, entry: Entry) -> bool:
    """A site may well refuse a family of tools to which an earlier, shared file gives entries."""
    is_inherited = any(layer.key == rule.key for layer in config.layers(entry))
    is_earlier = config.files.index(config.last(entry).file or "") < config.files.index(rule.file or "")
    return rule.kind == "tools" and len(rule.key) < len(entry.key) and not (is_inherited or is_earlier)
