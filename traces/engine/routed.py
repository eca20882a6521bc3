"""Answers for the jobs that the job_conf keeps from TPV, or from the dispatcher that is loaded."""

from collections import Counter
from typing import Any

from traces.documents.base import Problem
from traces.documents.decision import Decision, Question
from traces.documents.job_conf import Environment, is_unrendered
from traces.documents.routing import Route, Routing
from traces.documents.sentences import Message


class DecidedByDynamicRule(Message):
    environment: str
    rule: str | None

    def words(self) -> str:
        rule = self.rule or "the tool's id"
        return f"`{self.environment}` is decided by a dynamic rule ({rule}) that cannot be run here."


class ResubmitsByFailure(Message):
    environment: str

    def words(self) -> str:
        return f"`{self.environment}` resubmits to other environments, depending on how an attempt failed."


class DispatcherHasNoConfig(Message):
    environment: str | None
    problem: Problem | None  # none if it lists no files

    def words(self) -> str:
        cause = self.problem or "It lists none."
        return f"The files of the TPV dispatcher `{self.environment}` could not be loaded. {cause}"


class EnvironmentUnrendered(Message):
    target: str | None

    def words(self) -> str:
        return f"The job_conf names the environment `{self.target}`, which Ansible fills in."


class NoSuchEnvironment(Message):
    target: str

    def words(self) -> str:
        return f"The job_conf has no environment or tag `{self.target}`."


class SeveralMappingsMatch(Message):
    name: str | None

    def words(self) -> str:
        return f"Several entries of the job_conf match `{self.name}`, and Galaxy can choose none of them."


def past_tpv(routing: Routing, route: Route, question: Question) -> dict[str, Any]:
    """Return the fields of the answer."""
    if route.environment is None:
        return _nowhere(route)
    environments = routing.job_conf.environments
    environment = environments[route.environment]
    if environment.kind == "dynamic":
        rule = environment.params.get("function") or environment.params.get("type")
        dynamic = DecidedByDynamicRule(environment=environment.id, rule=str(rule) if rule else None)
        return _undecided(route, dynamic)
    if question.job.attempt > 1 and _resubmits_elsewhere(environment):
        return _undecided(route, ResubmitsByFailure(environment=environment.id))
    candidates = [name for name in dict.fromkeys(route.choices) if environments[name].kind == "static"]
    fields = {
        "outcome": "scheduled",
        "route": route,
        "candidates": candidates,
        "destination": environment.id,
        "destination_key": environment.id,
        "runner": environment.runner,
        "params": environment.params,
        "env": environment.env,
        "resubmit": environment.resubmit,
        "handler_tags": environment.tags,
    }
    if question.ask_every_candidate:
        fields["answers"] = dict.fromkeys(candidates, "scheduled")
    if len(candidates) > 1 and set(candidates) == set(route.choices):
        drawn = (routing.route(question.job, seed) for seed in range(question.seeds))
        fields["odds"] = dict(Counter(other.environment for other in drawn if other))
        fields |= {"chance": "rank", "weights": dict(Counter(route.choices))}
    return fields


def without_files(route: Route, problems: list[Problem]) -> dict[str, Any]:
    problem = problems[0] if problems else None
    return _undecided(route, DispatcherHasNoConfig(environment=route.environment, problem=problem))


def note_route(answer: Decision, route: Route) -> None:
    answer.route = route
    if len(set(route.choices)) > 1 and not route.assumed and set(answer.weights) != set(route.choices):
        answer.chance = "both" if answer.ranked_by_chance else "rule"


def _undecided(route: Route, message: Message) -> dict[str, Any]:
    return {"outcome": "undecided", "message": message, "route": route}


def _nowhere(route: Route) -> dict[str, Any]:
    if is_unrendered(route.target):
        return _undecided(route, EnvironmentUnrendered(target=route.target))
    if route.target is None:
        message: Message = SeveralMappingsMatch(name=route.name)
    else:
        message = NoSuchEnvironment(target=route.target)
    return {"outcome": "error", "message": message, "route": route}


def _resubmits_elsewhere(environment: Environment) -> bool:
    named = (rule.get("environment") for rule in environment.resubmit if isinstance(rule, dict))
    return any(name not in (None, environment.id) for name in named)
