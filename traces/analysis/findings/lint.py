"""Every finding that the merged config shows without a job."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator

from traces.analysis.findings import (
    dead_keys,
    faults,
    keys,
    loose_names,
    names,
    order,
    places,
    size_rules,
    soft_tags,
    spelling,
    structure,
    tags,
)
from traces.analysis.findings.type_check import blocks
from traces.documents.base import Location
from traces.documents.config import Config, Definition, Entry, Setting
from traces.documents.findings import SEVERITIES, Finding, Repair
from traces.wording import owner


def lint(config: Config) -> list[Finding]:
    in_code = [*faults.check(config.definitions), *names.check(config, config.definitions), *blocks.check(config)]
    found = [
        *(finding for entry in config.entries for finding in entry_findings(config, entry)),
        *unknown_fields(config.definitions),
        *_float_literals(config),
        *(finding for finding in in_code if not _is_overridden(config, finding)),
        *keys.check(config),
        *tags.check(config),
        *order.check(config),
        *dead_keys.check(config),
        *loose_names.check(config),
        *size_rules.check(config),
        *soft_tags.check(config),
        *structure.check(config),
    ]
    return settled(config, found)


def _is_overridden(config: Config, finding: Finding) -> bool:
    """Whether later files replace the code or switch off its rule, which is how a site mends a shared file."""
    definition = places.holder(config, finding)
    if not definition or finding.code not in ("invalid-code", "undefined-name", "T103"):
        return False
    fields = places.fields_at(definition, finding)
    holders = config.rules if definition.rule else config.entries
    for holder in holders:
        if any(config.definitions[layer] is definition for layer in holder.layers):
            is_off = config.last(holder) is not definition and config.values(holder).get("if") is False
            if not is_off and any(config.setters(holder)[field] is definition for field in fields):
                return False
    return bool(fields)


def settled(config: Config, findings: Iterable[Finding]) -> list[Finding]:
    """Each once, worst first, without those that `# noqa` silences on their entry or rule."""
    silenced = _silenced(config)

    def is_silenced(finding: Finding) -> bool:
        return any(
            {"noqa", finding.code} & codes and file == finding.file and (finding.line or 0) in lines
            for codes, file, lines in silenced
        )

    unique: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        if not is_silenced(finding):
            unique.setdefault((finding.code, finding.file, finding.line, finding.subject), finding)
    files = {name: place for place, name in enumerate(config.files)}
    ordered = sorted(unique.values(), key=lambda finding: (files.get(finding.file or "", -1), finding.line or 0))
    return sorted(_told_apart(ordered), key=lambda finding: SEVERITIES.index(finding.severity))


def _told_apart(findings: list[Finding]) -> Iterator[Finding]:
    """Two mistakes must not share a subject, even in two rules with one condition."""
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        seen[finding.code, finding.subject] += 1
        number = seen[finding.code, finding.subject]
        yield finding if number == 1 else finding.model_copy(update={"subject": f"{finding.subject} ({number})"})


def _silenced(config: Config) -> list[tuple[set[str], str | None, range]]:
    """An entry's comment covers its rules."""
    ends: dict[tuple[str | None, str, str], int] = {}
    noted = [definition for definition in config.definitions if definition.noqa]
    entries = {(definition.file, definition.kind, definition.key) for definition in noted if not definition.rule}
    for definition in config.definitions:
        if (entry := (definition.file, definition.kind, definition.key)) in entries:
            ends[entry] = max(ends.get(entry, 0), _last_line(definition))
    silenced = []
    for definition in noted:
        end = _last_line(definition) if definition.rule else ends[definition.file, definition.kind, definition.key]
        silenced.append((set(definition.noqa), definition.file, range(definition.line or 0, end + 1)))
    return silenced


def _last_line(definition: Definition) -> int:
    written = map(places.last_line, definition.fields.values())
    return max(definition.line or 0, *written, *(field.line for field in definition.unknown), 0)


def entry_findings(config: Config, entry: Entry) -> Iterator[Finding]:
    """The checks of `tpv lint`."""
    if entry.kind not in ("tools", "destinations"):
        return
    at = dict(config.last(entry).location)
    own = {field: layer for layer in config.own_layers(entry) for field in layer.fields}

    def holds(field: str) -> bool:
        return field in own and bool(own[field].fields[field].value)

    def finding(code: str, message: str, fix: str, **more: object) -> Iterator[Finding]:
        if not {"noqa", code} & set(entry.noqa):
            yield Finding.model_validate(
                {"code": code, "subject": f"{entry.kind} {entry.key}", "message": message, "fix": fix} | at | more
            )

    if config.is_default(entry) and not entry.abstract:
        effect = (
            "its key also matches any tool id that starts with it"
            if entry.kind == "tools"
            else "jobs can be sent to it"
        )
        message = f"`{entry.key}` is the default entry but is not abstract, so {effect}."
        yield from finding("T101", message, "Add `abstract: true`.", repair=structure.made_abstract(config, entry))
    if entry.kind == "tools" and holds("cores") and not holds("mem"):
        message = (
            f"`{entry.key}` sets `cores` but not `mem`, so its memory comes from elsewhere and may grow with the cores."
        )
        yield from finding("T102", message, "Set `mem` too, or add `# noqa: T102`.", severity="note")
    if entry.kind == "destinations" and not entry.abstract and "runner" not in config.setters(entry):
        message = f"`{entry.key}` has no runner, so Galaxy cannot start the jobs that are sent there."
        yield from finding("no-runner", message, "Set `runner`, or mark it `abstract: true`.", severity="error")


def unknown_fields(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        for field in definition.unknown:
            where = Setting(value=None, kind=definition.kind, key=definition.key, rule=definition.rule)
            meant = difflib.get_close_matches(field.name.lower(), field.known, 1, 0.7)
            at = Location(file=definition.file, line=field.line)
            is_free = bool(meant) and not any(name.partition(".")[0] == meant[0] for name in definition.fields)
            is_slip = is_free and spelling.is_misspelling(field.name, meant[0])
            yield Finding(
                code="T104",
                subject=f"{places.identity(definition)} {field.name}",
                message=f"TPV does not know the field `{field.name}` in {owner(where)} and ignores it.",
                fix=f"Did you mean `{meant[0]}`?"
                if meant
                else "Check its indentation: it may belong one level further in or out.",
                repair=spelling.respelt(at, field.name, meant[0]) if is_slip else None,
                **dict(at),
            )


def float_cores(cores: float, at: Location, subject: str) -> Finding:
    return Finding(
        code="float-cores",
        subject=subject,
        message=f"Cores reach the scheduler as the float `{cores}`, which schedulers such as Slurm refuse.",
        fix="Write a whole number, wrap the expression in `int(...)`, or use `{int(cores)}` in the params.",
        repair=Repair(old=str(cores), new=str(int(cores)), **dict(at.location)) if cores.is_integer() else None,
        **dict(at.location),
    )


def _float_literals(config: Config) -> Iterator[Finding]:
    if any("{cores}" in str(written.value) for each in config.definitions for written in each.fields.values()):
        for definition in config.definitions:
            for field in ("cores", "min_cores", "max_cores"):
                if (written := definition.fields.get(field)) and isinstance(written.value, float):
                    yield float_cores(written.value, definition.at(field), f"{places.identity(definition)} {field}")
