"""What changes between TPV's releases, and which of it can account for a job's other answer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from traces.config.mentions import definitions_of
from traces.documents.base import RESOURCE_FIELDS, RESOURCES
from traces.documents.changes import ConfigChange, FieldChange
from traces.documents.code import code_fields
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline
from traces.documents.job import Job
from traces.documents.tpv import Tpv, is_before

OTHER = "other"


@dataclass
class Case:
    """One job on both versions. `old` is the side with the older one, also in a downgrade."""

    job: Job
    old: Outline
    new: Outline
    config: Config  # of the newer side
    old_version: str

    @cached_property
    def definitions(self) -> list[Definition]:
        """Return the job's entries with their rules, and its candidates."""
        config = self.config
        used = {(config.definitions[index].kind, config.definitions[index].key) for index in self.new.used}
        used |= {("destinations", name) for name in (*self.old.candidates, *self.new.candidates)}
        entries = [entry for entry in map(config.by_key.get, used) if entry]
        return definitions_of(config, entries)

    def uses(self, pattern: str, *only: str) -> bool:
        blocks = (code for definition in self.definitions for code in code_fields(definition))
        return any(re.search(pattern, code.text) for code in blocks if not only or code.field in only)

    def crashes(self, pattern: str) -> bool:
        failed = (side for side in (self.old, self.new) if side.outcome in ("error", "undecided"))
        return any(re.search(pattern, side.message or "") for side in failed)

    def differs(self, *names: str) -> bool:
        return any(getattr(self.old, name) != getattr(self.new, name) for name in names)

    @property
    def asks_otherwise(self) -> bool:
        is_same_place = self.old.destination_key == self.new.destination_key
        return self.differs("asked") or (is_same_place and self.differs(*RESOURCES))

    @property
    def ranks_otherwise(self) -> bool:
        return not self.differs("candidates") and self.differs("ranking", "outcome")

    @property
    def has_weights(self) -> bool:
        return any("params.weight" in each.fields for each in self.definitions if each.kind == "destinations")

    @property
    def draws(self) -> bool:
        return self.ranks_otherwise and self.uses("weighted_random_sampling", "rank")


def _reads_a_later_resource(case: Case) -> bool:
    later = {name: "|".join(RESOURCE_FIELDS[place:]) for place, name in enumerate(RESOURCE_FIELDS)}
    return any(case.uses(rf"(?<![.\w])({names}|random)\b", field) for field, names in later.items())


def _declared_ram_counted_before(case: Case) -> bool:
    declares = {"ram_min", "ram_max"} & set(case.job.tool.resources)
    return bool(declares) and case.asks_otherwise and not is_before(case.old_version, "3.1.0")


def _meets_a_type_tag(case: Case) -> bool:
    tag = f"tags.tool_type_{case.job.tool.type}"
    is_named = any(tag in definition.fields for definition in case.config.definitions if definition.file)
    return case.differs("candidates", "outcome") and (is_named or case.job.tool.type == "user_defined")


def _redefines_with_a_parent(case: Case) -> bool:
    entries = [definition for definition in case.definitions if not definition.rule]
    return any(
        "inherits" in later.fields
        and any((other.kind, other.key) == (later.kind, later.key) and other is not later for other in entries)
        for later in entries
    )


def _on_an_abstract_destination(case: Case) -> bool:
    entries = (case.config.by_key.get(("destinations", name)) for name in case.old.candidates)
    return any(entry and entry.abstract for entry in entries)


def _holds_back_by_pools(case: Case) -> bool:
    return (
        bool(case.config.of_kind("pools")) and case.differs("outcome") and case.new.outcome in ("refused", "deferred")
    )


def _ranks_by_tag_scores(case: Case) -> bool:
    scores_count = not case.uses("", "rank") or case.uses(r"\.score\(", "rank")
    return case.ranks_otherwise and not case.crashes("") and scores_count


def _declares_requirements(case: Case) -> bool:
    return (bool(case.job.tool.resources) and case.asks_otherwise) or case.crashes("get_tool_resource_field")


def _asks_for_none(case: Case) -> bool:
    return (0, None) in zip(case.old.asked, case.new.asked, strict=False)


def _ranks_in_a_rule(case: Case) -> bool:
    return case.ranks_otherwise and any(each.rule and "rank" in each.fields for each in case.definitions)


def _compares_no_version(case: Case) -> bool:
    return case.old.outcome == "error" and case.job.tool.version is None and case.uses("tool_version_")


class Behaviour(NamedTuple):
    since: str
    fits: Callable[[Case], object]


# Their words stand in `review/tpv_wording.py`.
BEHAVIOURS = {
    "ram-in-mib": Behaviour("3.3.0", _declared_ram_counted_before),
    "pools": Behaviour("3.3.0", _holds_back_by_pools),
    "even-weights": Behaviour("3.3.0", lambda case: case.draws and case.has_weights and not case.new.weights),
    "input-helpers": Behaviour("3.3.0", lambda case: case.crashes("get_input_|weighted_choice")),
    "resubmit-environment": Behaviour(
        "3.3.0", lambda case: case.differs("resubmit") and not case.differs("destination")
    ),
    "tag-scores": Behaviour("3.2.0", _ranks_by_tag_scores),
    "type-tags": Behaviour("3.2.0", _meets_a_type_tag),
    "resources-once": Behaviour(
        "3.2.0", lambda case: (case.asks_otherwise or case.differs("candidates")) and _reads_a_later_resource(case)
    ),
    "draw-without-repeats": Behaviour("3.2.0", lambda case: case.draws and not case.has_weights),
    "filter-accept": Behaviour("3.2.0", lambda case: case.uses(r"filter\([\w\s=.]*ACCEPT")),
    "redefined-parent": Behaviour("3.1.3", lambda case: not case.ranks_otherwise and _redefines_with_a_parent(case)),
    "tool-requirements": Behaviour("3.1.0", _declares_requirements),
    "dynamic-tools": Behaviour("3.1.0", lambda case: case.job.tool.uuid and not case.ranks_otherwise),
    "none-stays-none": Behaviour("3.1.0", _asks_for_none),
    "tag-api": Behaviour("3.0.0", lambda case: case.crashes(r"Tag|tags")),
    "re-needs-import": Behaviour("3.0.0", lambda case: case.crashes("name 're' is not defined")),
    "abstract-stays": Behaviour("3.0.0", _on_an_abstract_destination),
    "rank-in-rule": Behaviour("3.0.0", _ranks_in_a_rule),
    "version-of-none": Behaviour("3.0.0", _compares_no_version),
    "lazy-rules": Behaviour("3.0.0", lambda case: case.crashes("SyntaxError|does not compile")),
}


def changes(before: Tpv, after: Tpv) -> Iterator[ConfigChange]:
    """Return a change for each behaviour that lies between the two versions, and one for all that we do not know of."""
    if before.identity == after.identity:
        return
    for name, behaviour in BEHAVIOURS.items():
        had, has = (not is_before(side.version, behaviour.since) for side in (before, after))
        if had != has:
            yield ConfigChange(kind="tpv", key=name, action="added" if has else "removed")
    versions = FieldChange(field="version", before=before.label, after=after.label)
    yield ConfigChange(kind="tpv", key=OTHER, action="changed", fields=[versions])


def causes(
    found: list[ConfigChange], job: Job, sides: tuple[Outline, Outline], configs: tuple[Config, Config]
) -> list[int]:
    """Return the behaviours that fit this job."""
    newer = 0 if any(change.action == "removed" for change in found) else 1
    case = Case(job, sides[1 - newer], sides[newer], configs[newer], configs[1 - newer].tpv_version)
    return [change.number for change in found if change.key != OTHER and BEHAVIOURS[change.key].fits(case)]
