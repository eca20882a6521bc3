"""Says whether a job whose resources cannot be followed could stop running at another amount than its example's."""

from collections.abc import Iterator
from functools import partial

from traces.documents.answers import Answer
from traces.documents.base import RESOURCES
from traces.documents.config import Config
from traces.documents.decision import FAILURES, Edit, Outline, Question
from traces.documents.job import Job
from traces.engine import parallel
from traces.review.answers import is_unknown
from traces.review.causes import AFTER, BEFORE, Side
from traces.review.sides import Sides
from traces.text import wording


def breaking_amount(sides: Sides, job: Job, before: Answer, after: Answer) -> str | None:
    """Return such an amount in words. TPV maps the job with each one around a limit, in place of the code's."""
    configs = [engine.config for engine in sides.pair]
    for resource in (name for name in RESOURCES if is_unknown(after.asks.get(name))):
        amounts = _around_limits(configs, resource)
        outcomes = partial(_outcomes, sides, job=job, resource=resource, amounts=amounts)
        if before.asks.get(resource) == after.asks[resource]:
            old, new = parallel.both(outcomes, BEFORE, AFTER)
            ran = [outcome == "scheduled" for outcome in old]
        else:  # the old amount says nothing about the new one
            new = outcomes(AFTER)
            ran = [before.outcome not in FAILURES or is_unknown(before.asks.get(resource))] * len(amounts)
        for amount, did_run, outcome in zip(amounts, ran, new, strict=True):
            if did_run and outcome in FAILURES:
                return wording.amount(resource, amount)
    return None


def _around_limits(configs: list[Config], resource: str) -> list[float]:
    places = (config.values(entry) for config in configs for entry in config.destinations)
    limits = {1, *(values.get(f"{end}_accepted_{resource}") or 1 for values in places for end in ("min", "max"))}
    return [limit + step for step in (0, 0.01, -0.01) for limit in sorted(limits)]


def _outcomes(sides: Sides, side: Side, job: Job, resource: str, amounts: list[float]) -> list[str]:
    config = sides.pair[side].config
    (outline,) = sides.ask(side, [Question(job=job)])
    edits = (list(_setting(config, outline, resource, amount))[-1:] for amount in amounts)
    return [one.outcome for one in sides.ask(side, [Question(job=job, edits=last) for last in edits])]


def _setting(config: Config, outline: Outline, resource: str, amount: float) -> Iterator[Edit]:
    """Yield an edit for each entry and rule that sets this resource of the job, the winner last."""
    for index in (*(used for used in outline.used if not config.definitions[used].rule), *outline.matched):
        if (definition := config.definitions[index]).kind == "destinations":
            continue
        rule = next((rule for rule in config.rules if rule.layers[-1] == index), None)
        values = config.values(rule) if rule else definition.fields
        edit = Edit(kind=definition.kind, key=definition.key, field=resource, with_heirs=True)
        edit.rule = index if rule else None
        if resource in str(values.get("execute")):
            yield edit.but(field="execute", value=f"{values['execute']}\nentity.{resource} = {amount}")
        elif resource in values:
            yield edit.but(value=amount)
