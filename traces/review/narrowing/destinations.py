"""How one destination differs, as far as that tells which jobs it can matter to."""

from dataclasses import dataclass, field
from typing import Any

from traces.documents.base import LIMITS
from traces.documents.config import Entry, section
from traces.review.narrowing.sides import Side


@dataclass
class Altered:
    key: str
    tags: dict[str, set[str]] = field(default_factory=dict)  # that differ, with their categories on either side
    conditions: list[Any] = field(default_factory=list)  # of the rules that differ
    in_more: bool = False  # than those tags and rules
    may_take_more: bool = False  # also of the jobs that name none of those tags
    had_one_of_the_tags: bool = False  # if not, they let in only a job that requires one

    @property
    def categories(self) -> set[str]:
        return {category for categories in self.tags.values() for category in categories}


def altered(before: Side, after: Side) -> list[Altered] | None:
    """Return None if their order has changed, which breaks ties for every job."""
    old, new = ({entry.key: entry for entry in side.config.destinations} for side in (before, after))
    if [key for key in old if key in new] != [key for key in new if key in old]:
        return None
    found = [Altered(key, in_more=True, may_take_more=key in new) for key in old.keys() ^ new.keys()]
    for key in old.keys() & new.keys():
        if before.fingerprint("destinations", key) != after.fingerprint("destinations", key):
            found.append(_between(before, old[key], after, new[key]))
    return found


def differing_fields(before: Side, after: Side) -> set[str]:
    """Return those that differ on any destination, abstract or not. `destinations` stands for anything else."""
    old, new = (side.config.of_kind("destinations") for side in (before, after))
    if [(entry.key, entry.abstract) for entry in old] != [(entry.key, entry.abstract) for entry in new]:
        return {"destinations"}
    fields = set()
    for one, other in zip(old, new, strict=True):
        if _unknown(before, one) != _unknown(after, other):
            return {"destinations"}
        was, now = (_by_section(side.config.own_values(entry)) for side, entry in ((before, one), (after, other)))
        fields |= {name for name in was | now if was.get(name) != now.get(name)}
    return fields


def _by_section(values: dict[str, Any]) -> dict[str, str]:
    names = {name.partition(".")[0] for name in values}
    return {name: repr([values.get(name), section(values, name)]) for name in names}


def _unknown(side: Side, entry: Entry) -> list[str]:
    return [text for definition in side.config.layers(entry) for text in side.unknown(definition)]


def _between(before: Side, old: Entry, after: Side, new: Entry) -> Altered:
    found = Altered(new.key)
    was = before.config.values(old)
    now = after.config.values(new)
    old_tags = section(was, "tags")
    new_tags = section(now, "tags")
    for tag in old_tags | new_tags:
        if old_tags.get(tag) != new_tags.get(tag):
            found.tags[tag] = {tags[tag] for tags in (old_tags, new_tags) if tag in tags}
            found.may_take_more |= old_tags.get(tag) == "require"
            found.had_one_of_the_tags |= tag in old_tags
    found.may_take_more |= any(_is_looser(limit, was.get(limit), now.get(limit)) for limit in LIMITS)
    old_rules, new_rules = _rules(before, old), _rules(after, new)
    found.conditions = [(old_rules | new_rules)[fingerprint] for fingerprint in old_rules.keys() ^ new_rules.keys()]
    same_order = [fingerprint for fingerprint in old_rules if fingerprint in new_rules] == [
        fingerprint for fingerprint in new_rules if fingerprint in old_rules
    ]
    has_twins = len(old_rules) < len(old.rules) or len(new_rules) < len(new.rules)
    found.in_more = has_twins or not same_order or _rest(before, old, found) != _rest(after, new, found)
    return found


def _rules(side: Side, entry: Entry) -> dict[str, Any]:
    return {side.of_layers(rule): side.config.values(rule).get("if") for rule in side.config.rules_of(entry)}


def _rest(side: Side, entry: Entry, found: Altered) -> str:
    differing = {f"tags.{tag}" for tag in found.tags}
    values = [item for item in side.config.values(entry).items() if item[0] not in differing]
    return repr((values, _unknown(side, entry)))


def _is_looser(limit: str, was: Any, now: Any) -> bool:
    if was == now or was is None:
        return False
    if not (isinstance(was, int | float) and isinstance(now, int | float)):
        return True
    return now > was if limit.startswith("max_") else now < was
