"""Tags that one side names and the other never has."""

from collections.abc import Collection, Iterator

from traces.config import reading
from traces.config.editing import OFFLINE
from traces.documents.base import RESOURCES, Location, Number
from traces.documents.code import code_fields
from traces.documents.config import MATCHED_KINDS, Config, Definition, Setting, section
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.sentences import Worded
from traces.lint import places, spelling
from traces.text.wording import Owner, capitalized, count, did_you_mean


class LimitsContradict(Mistake, code="destination-unreachable"):
    destination: str
    resource: str
    least: Number
    most: Number

    def explain(self) -> Explanation:
        limits = f"at least {self.least} and at most {self.most} {self.resource}"
        return Explanation(f"No job can reach `{self.destination}`: it takes {limits}.", "Fix the limits.")


class TagNeverOffered(Mistake, code="tag-never-offered", severity="error"):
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


class TagNeverCarried(Mistake, code="destination-unreachable"):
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


class TagLeadsNowhere(Mistake, code="tag-leads-nowhere"):
    tag: str
    category: str
    is_of_jobs: bool
    other_lines: int
    meant: str | None

    def explain(self) -> Explanation:
        nobody = "No destination has" if self.is_of_jobs else "No tool, role or user has"
        message = f"{nobody} the tag `{self.tag}`, so to {self.category} it has no effect."
        if self.other_lines:
            message += f" The same goes for {count(self.other_lines, 'other line')}."
        fix = did_you_mean(self.meant) if self.meant else "Take it out, unless a destination is to get it later."
        return Explanation(message, fix)


def never_offered(tag: str, who: Owner | str, at: Location, offered: set[str], holder: str = "") -> Finding:
    mistake = TagNeverOffered(tag=tag, owner=who, nearest=spelling.nearest(tag, offered))
    return mistake.finding(at, f"{holder or mistake.owner} {tag}", repair=spelling.respelt(at, tag, mistake.nearest))


def check(config: Config) -> Iterator[Finding]:
    if not config.destinations:  # such as the shared database on its own
        return
    yield from _unreachable(config)
    yield from soft_tags(config)
    offered = {tag for entry in config.destinations for tag in config.tags(entry).offered}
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
                if layer.fields[f"tags.{tag}"].value == "require":
                    required.setdefault(tag, []).append(layer.setting(f"tags.{tag}"))
                elif condition == "True":
                    required.pop(tag, None)
        for tag in required.keys() - offered:
            for setting in required[tag]:
                yield never_offered(tag, Owner.of(setting), setting, offered, places.identity_at(config, setting))


def _unreachable(config: Config) -> Iterator[Finding]:
    """Find destinations that no job can reach, as far as that can be shown without trying every job."""
    job_side = [definition for definition in config.definitions if definition.kind in MATCHED_KINDS]
    tags = (section(definition.fields, "tags") for definition in job_side)
    carried = {tag for by_tag in tags for tag, written in by_tag.items() if written.value != "reject"}
    executed = (definition.fields["execute"].value for definition in job_side if "execute" in definition.fields)
    code_makes_tags = any("tpv_tags" in code for code in executed)
    default = config.default_of("tools")
    switched_off = set(config.tags(default).reject) if default else set()
    for entry in config.destinations:
        required = config.tags(entry).require
        tag = next((tag for tag in required if tag not in carried and not tag.startswith("tool_type_")), None)
        setters, values = config.setters(entry), config.values(entry)
        # Code that makes tags can make any, and a tag that every job rejects means off on purpose.
        if tag and not code_makes_tags and switched_off.isdisjoint(required):
            lack = TagNeverCarried(destination=entry.key, tag=tag, nearest=spelling.nearest(tag, carried))
            yield lack.finding(setters[f"tags.{tag}"].at(f"tags.{tag}"), entry.key)
            continue
        for resource in RESOURCES:
            least, most = values.get(field := f"min_accepted_{resource}"), values.get(f"max_accepted_{resource}")
            if isinstance(least, int | float) and isinstance(most, int | float) and least > most:
                mistake = LimitsContradict(destination=entry.key, resource=resource, least=least, most=most)
                yield mistake.finding(setters[field].at(field), entry.key)
                break


def soft_tags(config: Config) -> Iterator[Finding]:
    """Find tags that are preferred, accepted or rejected, and that nothing else knows. TPV passes over them."""
    if not config.destinations:
        return
    of_jobs = config.uses("tags", *MATCHED_KINDS)
    of_places = config.uses("tags", "destinations", "pools")
    codes = {code.text for definition in config.definitions for code in code_fields(definition) if not code.is_template}
    in_code = {text for code in codes for text in reading.constants(code)}
    for own, others, is_of_jobs in ((of_jobs, of_places, True), (of_places, of_jobs, False)):
        for tag in sorted(own.keys() - others.keys() - in_code - {OFFLINE}):
            if not tag.startswith("tool_type_"):
                yield from _lone(tag, own[tag], others, is_of_jobs=is_of_jobs)


def _lone(tag: str, users: list[Definition], others: Collection[str], *, is_of_jobs: bool) -> Iterator[Finding]:
    field = f"tags.{tag}"
    categories = {user.fields[field].value for user in users}
    # A tool's `reject` also works against a role's `require`, and what is required has findings of its own.
    if "require" in categories:
        return
    if not is_of_jobs:  # a destination may well offer more than jobs ask for
        users = [user for user in users if user.fields[field].value != "accept"]
    unset = [other for other in others if not any(f"tags.{other}" in user.fields for user in users)]
    meant = spelling.surely_meant(tag, [*unset, OFFLINE])
    if meant:
        yield from (_leads_nowhere(tag, [user], meant, is_of_jobs=is_of_jobs) for user in users)
    elif is_of_jobs and (choosy := [user for user in users if user.fields[field].value != "accept"]):
        finding = _leads_nowhere(tag, choosy, spelling.nearest(tag, unset), is_of_jobs=True)
        yield finding.but(subject=tag, severity="warning" if finding.repair else "note")


def _leads_nowhere(tag: str, users: list[Definition], meant: str | None, *, is_of_jobs: bool) -> Finding:
    *others, last = users
    at = last.at(f"tags.{tag}")
    category = last.fields[f"tags.{tag}"].value
    mistake = TagLeadsNowhere(tag=tag, category=category, is_of_jobs=is_of_jobs, other_lines=len(others), meant=meant)
    return mistake.finding(at, places.identity(last), tag, repair=None if others else spelling.respelt(at, tag, meant))
