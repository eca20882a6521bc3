"""Tags that one side demands and the other never has."""

from collections.abc import Iterator

from traces.analysis.findings import places, spelling
from traces.documents.base import RESOURCES, Location
from traces.documents.config import MATCHED_KINDS, Config, Definition, Setting, section
from traces.documents.findings import Finding
from traces.wording import owner


def _positive(definitions: list[Definition]) -> set[str]:
    return {tag for each in definitions for tag, held in section(each.fields, "tags").items() if held.value != "reject"}


def near_spelling(tag: str, others: set[str]) -> str | None:
    return spelling.nearest(tag, others)


def never_offered(tag: str, who: str, at: Location, offered: set[str], holder: str = "") -> Finding:
    near = near_spelling(tag, offered)
    return Finding(
        code="tag-never-offered",
        severity="error",
        subject=f"{holder or who} {tag}",
        message=f"{who[:1].upper()}{who[1:]} requires the tag `{tag}`, "
        f"but no destination offers it, so its jobs cannot be placed.",
        fix=f"A destination has `{near}`. Spell the two alike."
        if near
        else "Accept the tag on a destination, or stop requiring it.",
        repair=spelling.respelt(at, tag, near),
        **dict(at.location),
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
                yield never_offered(tag, owner(setting), setting, offered, places.identity_at(config, setting))
    yield from _unreachable(config)


def _unreachable(config: Config) -> Iterator[Finding]:
    """Only what can be shown without trying every job."""
    job_side = [each for each in config.definitions if each.kind in MATCHED_KINDS]
    carried = _positive(job_side)
    codes = [
        written.value for each in job_side if (written := each.fields.get("execute")) and "tpv_tags" in written.value
    ]
    default = config.by_key.get(("tools", config.default or ""))
    switched_off = set(config.tags(default).reject) if default else set()
    for entry in config.destinations:
        values, tags, cause = config.values(entry), config.tags(entry), None
        for resource in RESOURCES:
            low, high = values.get(f"min_accepted_{resource}"), values.get(f"max_accepted_{resource}")
            if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
                cause = (
                    f"min_accepted_{resource}",
                    f"it takes at least {low} and at most {high} {resource}",
                    "Mend the limits.",
                )
        missing = [tag for tag in tags.require if tag not in carried and not tag.startswith("tool_type_")]
        # Code that makes tags can make any, and a tag that every job rejects means off on purpose.
        if missing and not codes and not switched_off & set(tags.require):
            near = near_spelling(missing[0], carried)
            fix = (
                f"Jobs carry `{near}`. Spell the two alike." if near else "Give the tag to the jobs that belong there."
            )
            cause = (
                f"tags.{missing[0]}",
                f"it requires the tag `{missing[0]}`, which no tool, role, user or rule gives a job",
                fix,
            )
        if cause:
            yield Finding(
                code="destination-unreachable",
                subject=entry.key,
                message=f"No job can reach `{entry.key}`: {cause[1]}.",
                fix=cause[2],
                **dict(config.setters(entry)[cause[0]].at(cause[0])),
            )
