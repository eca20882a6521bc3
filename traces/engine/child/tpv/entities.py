"""Reads TPV's entities."""

from collections.abc import Mapping
from typing import Any

from tpv.core import helpers
from tpv.core.entities import Destination, Entity, Rule

from traces.documents.base import BUDGETS, CATEGORIES, LIMITS, RESOURCE_FIELDS, Tags
from traces.documents.trace import Score, Term
from traces.engine.child.fields import env_name, env_value, plain, text

_SCALARS = {name: name for name in (*RESOURCE_FIELDS, *BUDGETS, *LIMITS, "rank", "inherits", "runner")}
_RULE_SCALARS = {"if_condition": "if", "execute": "execute", "fail": "fail"}


def is_entity(value: object) -> bool:
    return isinstance(value, Entity)


def of_kind(config: Any, kind: str) -> dict[str, Any]:
    """Return the entries of one kind.
    Fields that this TPV does not know, such as `pools` in older ones, do not count.
    """
    entries: dict[str, Any] = vars(config).get(kind, {})
    return entries


def is_helper(name: str) -> bool:
    """Return whether config code finds something by this name in `helpers`."""
    return bool(vars(helpers).get(name))


def id_of(entity: Any) -> str:
    entity_id: str = entity.id
    return entity_id


def id_or(value: object, default: object) -> object:
    """Return the id, or the default if config code has given something in place of a destination."""
    return getattr(value, "id", default)


def is_abstract(entity: Any) -> bool:
    return bool(entity.abstract)


def has_rank_code(entity: Any) -> bool:
    return bool(entity.rank)


def amount(entity: Any, field: str) -> Any:
    """A resource, or a bound or limit on one."""
    return getattr(entity, field)


def wanted_tags(job: Any) -> Tags:
    return tags(job.tpv_tags)


def wanted_tag_pairs(job: Any) -> list[tuple[str, str]]:
    """Return each tag with its category, in an order that does not depend on the config's."""
    return sorted((tag, category) for category, names in vars(job.tpv_tags).items() for tag in names or ())


def offered_tags(destination: Any) -> Tags:
    return tags(destination.tpv_dest_tags)


def score(destination: Any, job: Any) -> Score:
    """Return TPV's own score, with the terms that it adds up."""
    wanted = {tag.value: int(tag.tag_type) for tag in job.tpv_tags.tags}
    terms = []
    for tag in destination.tpv_dest_tags.tags:
        weight = int(tag.tag_type)
        points = weight * wanted.get(tag.value, -1)
        terms.append(Term(tag=text(tag.value), destination=weight, job=wanted.get(tag.value), points=points))
    return Score(id=text(destination.id), score=destination.score(job), terms=terms)


def ignored_fields(rule: Any) -> list[str]:
    """Return the fields that `fail` or `execute` make TPV pass over."""
    if not (rule.fail or rule.execute):
        return []
    return sorted(flatten(rule).keys() - {"if", "fail" if rule.fail else "execute"})


def tags(tag_set: Any) -> Tags:
    return Tags(**{name: [text(tag) for tag in getattr(tag_set, name) or []] for name in CATEGORIES})


def flatten(entity: Any, *, as_job: bool = False) -> dict[str, Any]:
    """Return the entity as flat fields of plain data: `mem`, `params.NAME`, `env.NAME`, `context.NAME`, `tags.NAME`.

    `as_job` takes the job's tags from a destination that has been combined with a job.
    """
    attributes = vars(entity)
    names = _SCALARS | _RULE_SCALARS if isinstance(entity, Rule) else _SCALARS
    fields = {name: attributes[attribute] for attribute, name in names.items() if attributes.get(attribute) is not None}
    for name in ("params", "context", "resubmit"):
        if isinstance(attributes[name], Mapping):
            fields |= {f"{name}.{key}": value for key, value in attributes[name].items()}
    if isinstance(entity.env, list):
        fields |= {f"env.{env_name(item)}": env_value(item) for item in entity.env if isinstance(item, Mapping)}
    scheduling = entity.tpv_tags if as_job else attributes.get("tpv_dest_tags", entity.tpv_tags)
    fields |= {f"tags.{tag}": name for name in CATEGORIES for tag in getattr(scheduling, name) or []}
    if isinstance(entity, Destination):
        # An empty list replaces the parent's handler tags, so it counts as set.
        fields["handler_tags"] = entity.handler_tags
        if entity.dest_name not in (None, entity.id):
            fields["destination_name_override"] = entity.dest_name
    if "oversize" in attributes:  # a pool
        fields |= {f"oversize.{key}": value for key, value in entity.oversize.model_dump(exclude_unset=True).items()}
        if "fail_open" in entity.model_fields_set:
            fields["fail_open"] = entity.fail_open
    result: dict[str, Any] = plain(fields)
    return result
