"""Tags that one side demands and the other never has."""

from collections.abc import Iterator

from traces.documents.base import RESOURCES, Location, Number
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, Setting, section
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.sentences import Worded
from traces.lint import places, spelling
from traces.text.wording import Owner, capitalized


class LimitsContradict(Mistake):
    destination: str
    resource: str
    least: Number
    most: Number

    def explain(self) -> Explanation:
        limits = f"at least {self.least} and at most {self.most} {self.resource}"
        return Explanation(f"No job can reach `{self.destination}`: it takes {limits}.", "Fix the limits.")


class TagNeverOffered(Mistake):
    tag: str
    owner: Worded
    nearest: str | None

    def explain(self) -> Explanation:
        fix = "Accept the tag on a destination, or stop requiring it."
        if self.nearest:
            fix = f"A destination has `{self.nearest}`. Spell the two alike."
        return Explanation(
            f"{capitalized(self.owner)} requires the tag `{self.tag}`, "
            "but no destination offers it, so its jobs cannot be placed.",
            fix,
        )


class TagNeverCarried(Mistake):
    destination: str
    tag: str
    nearest: str | None

    def explain(self) -> Explanation:
        fix = "Give the tag to the jobs that belong there."
        if self.nearest:
            fix = f"Jobs carry `{self.nearest}`. Spell the two alike."
        return Explanation(
            f"No job can reach `{self.destination}`: "
            f"it requires the tag `{self.tag}`, which no tool, role, user or rule gives a job.",
            fix,
        )


def _positive(definitions: list[Definition]) -> set[str]:
    tags = (section(definition.fields, "tags") for definition in definitions)
    return {tag for by_tag in tags for tag, written in by_tag.items() if written.value != "reject"}


def never_offered(tag: str, who: Owner | str, at: Location, offered: set[str], holder: str = "") -> Finding:
    mistake = TagNeverOffered(tag=tag, owner=who, nearest=spelling.nearest(tag, offered))
    return Finding.of(
        mistake,
        at,
        code="tag-never-offered",
        severity="error",
        subject=f"{holder or mistake.owner} {tag}",
        repair=spelling.respelt(at, tag, mistake.nearest),
    )


def offered_tags(config: Config) -> set[str]:
    return {tag for entry in config.destinations for tag in config.tags(entry).offered}


def check(config: Config) -> Iterator[Finding]:
    if not config.destinations:  # such as the shared database on its own
        return
    offered = offered_tags(config)
    for entry in config.of_kind(*MATCHED_KINDS):
        if entry.abstract and not config.is_default(entry):
            continue
        required: dict[str, list[Setting]] = {}
        for holder in config.with_rules(entry):
            setters = config.setters(holder)
            condition = str(setters["if"].fields["if"].value).strip() if "if" in setters else "True"
            if "fail" in setters or "execute" in setters or condition == "False":
                continue
            for tag, layer in section(setters, "tags").items():
                if (setting := layer.setting(f"tags.{tag}")).value == "require":
                    required.setdefault(tag, []).append(setting)
                elif condition == "True":
                    required.pop(tag, None)
        for tag in required.keys() - offered:
            for setting in required[tag]:
                yield never_offered(tag, Owner.of(setting), setting, offered, places.identity_at(config, setting))
    yield from _unreachable(config)


def _unreachable(config: Config) -> Iterator[Finding]:
    """Report only what can be shown without trying every job."""
    job_side = [definition for definition in config.definitions if definition.kind in MATCHED_KINDS]
    carried = _positive(job_side)
    executed = (definition.fields["execute"].value for definition in job_side if "execute" in definition.fields)
    code_makes_tags = any("tpv_tags" in code for code in executed)
    default = config.by_key.get(("tools", config.default or ""))
    switched_off = set(config.tags(default).reject) if default else set()
    for entry in config.destinations:
        causes = list(_contradicting_limits(config, entry))
        required = config.tags(entry).require
        missing = [tag for tag in required if tag not in carried and not tag.startswith("tool_type_")]
        # Code that makes tags can make any, and a tag that every job rejects means off on purpose.
        if missing and not code_makes_tags and switched_off.isdisjoint(required):
            tag = missing[0]
            lack = TagNeverCarried(destination=entry.key, tag=tag, nearest=spelling.nearest(tag, carried))
            causes.append((f"tags.{tag}", lack))
        if causes:
            field, mistake = causes[-1]
            at = config.setters(entry)[field].at(field)
            yield Finding.of(mistake, at, code="destination-unreachable", subject=entry.key)


def _contradicting_limits(config: Config, entry: Entry) -> Iterator[tuple[str, Mistake]]:
    values = config.values(entry)
    for resource in RESOURCES:
        least = values.get(f"min_accepted_{resource}")
        most = values.get(f"max_accepted_{resource}")
        if isinstance(least, int | float) and isinstance(most, int | float) and least > most:
            mistake = LimitsContradict(destination=entry.key, resource=resource, least=least, most=most)
            yield f"min_accepted_{resource}", mistake
