"""Every finding that the merged config shows without a job."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from traces.documents.base import Location
from traces.documents.config import Config, Definition, Entry, Kind
from traces.documents.findings import SEVERITIES, Explanation, Finding, Mistake, Repair
from traces.documents.job_conf import JobConf
from traces.documents.sentences import Worded
from traces.lint import (
    dead_keys,
    faults,
    keys,
    loose_names,
    names,
    newer_tpv,
    no_effect,
    order,
    places,
    runners,
    size_rules,
    soft_tags,
    spelling,
    structure,
    tags,
)
from traces.lint.sent import findings as sent
from traces.lint.structure import MAKE_ABSTRACT
from traces.lint.type_check import blocks
from traces.text.wording import Owner, did_you_mean

# Each has a function `check`, which yields the findings of a config.
CHECKS = (keys, tags, order, dead_keys, loose_names, size_rules, soft_tags, structure, newer_tpv, no_effect)


class DefaultNotAbstract(Mistake):
    kind: Kind
    key: str

    def explain(self) -> Explanation:
        effect = "jobs can be sent to it"
        if self.kind == "tools":
            effect = "its key also matches any tool id that starts with it"
        return Explanation(f"`{self.key}` is the default entry but is not abstract, so {effect}.", MAKE_ABSTRACT)


class CoresWithoutMem(Mistake):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"`{self.key}` sets `cores` but not `mem`, so its memory comes from elsewhere and may grow with the cores.",
            "Set `mem` too, or add `# noqa: T102`.",
        )


class FloatCores(Mistake):
    cores: float

    def explain(self) -> Explanation:
        return Explanation(
            f"Cores reach the scheduler as the float `{self.cores}`, which schedulers such as Slurm refuse.",
            "Write a whole number, wrap the expression in `int(...)`, or use `{int(cores)}` in the params.",
        )


class NoRunner(Mistake):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"`{self.key}` has no runner, so Galaxy cannot start the jobs that are sent there.",
            "Set `runner`, or mark it `abstract: true`.",
        )


class FieldUnknown(Mistake):
    name: str
    owner: Worded
    meant: str | None

    def explain(self) -> Explanation:
        fix = "Check its indentation: it may belong one level further in or out."
        if self.meant:
            fix = did_you_mean(self.meant)
        return Explanation(f"TPV does not know the field `{self.name}` in {self.owner} and ignores it.", fix)


def lint(config: Config, job_conf: JobConf | None = None) -> list[Finding]:
    if config.is_as_written:
        return []
    in_code = [*faults.check(config.definitions), *names.check(config, config.definitions), *blocks.check(config)]
    found = [
        *(finding for entry in config.entries for finding in entry_findings(config, entry)),
        *unknown_fields(config.definitions),
        *_float_literals(config),
        *(finding for finding in in_code if not _is_overridden(config, finding)),
        *(finding for module in CHECKS for finding in module.check(config)),
        *(runners.of_destinations(job_conf, config) if job_conf else ()),
        *sent.check(config, job_conf),
    ]
    return settled(config, found)


def _is_overridden(config: Config, finding: Finding) -> bool:
    """Return whether later files replace the code or switch off its rule, which is how a site fixes a shared file."""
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
    """Return each once, worst first, without those that `# noqa` silences on their entry or rule."""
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
        yield finding if number == 1 else finding.but(subject=f"{finding.subject} ({number})")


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
    """Run the checks of `tpv lint`."""
    if entry.kind in ("tools", "destinations"):
        yield from (found for found in _of_entry(config, entry) if not {"noqa", found.code} & set(entry.noqa))


def _of_entry(config: Config, entry: Entry) -> Iterator[Finding]:
    finding = partial(Finding.of, at=config.last(entry), subject=f"{entry.kind} {entry.key}")
    own = {field: written.value for layer in config.own_layers(entry) for field, written in layer.fields.items()}
    if config.is_default(entry) and not entry.abstract:
        mistake = DefaultNotAbstract(kind=entry.kind, key=entry.key)
        yield finding(mistake, code="T101", repair=structure.made_abstract(config, entry))
    if entry.kind == "tools" and own.get("cores") and not own.get("mem"):
        yield finding(CoresWithoutMem(key=entry.key), code="T102", severity="note")
    if entry.kind == "destinations" and not entry.abstract and "runner" not in config.setters(entry):
        yield finding(NoRunner(key=entry.key), code="no-runner", severity="error")


def unknown_fields(definitions: Iterable[Definition]) -> Iterator[Finding]:
    for definition in definitions:
        for field in definition.unknown:
            if newer_tpv.is_of_pools(definition, field):
                continue
            owner = Owner(kind=definition.kind, key=definition.key, rule=definition.rule)
            meant = next(iter(difflib.get_close_matches(field.name.lower(), field.known, 1, 0.7)), None)
            at = Location(file=definition.file, line=field.line)
            is_taken = any(name.partition(".")[0] == meant for name in definition.fields)
            is_slip = meant and not is_taken and spelling.is_misspelling(field.name, meant)
            yield Finding.of(
                FieldUnknown(name=field.name, owner=owner, meant=meant),
                at,
                code="T104",
                subject=f"{places.identity(definition)} {field.name}",
                repair=spelling.respelt(at, field.name, meant) if is_slip else None,
            )


def float_cores(cores: float, at: Location, subject: str) -> Finding:
    repair = Repair(old=str(cores), new=str(int(cores)), **dict(at.location)) if cores.is_integer() else None
    return Finding.of(FloatCores(cores=cores), at, code="float-cores", subject=subject, repair=repair)


def _float_literals(config: Config) -> Iterator[Finding]:
    values = (written.value for definition in config.definitions for written in definition.fields.values())
    if not any("{cores}" in str(value) for value in values):
        return
    for definition in config.definitions:
        for field in ("cores", "min_cores", "max_cores"):
            if (written := definition.fields.get(field)) and isinstance(written.value, float):
                yield float_cores(written.value, definition.at(field), f"{places.identity(definition)} {field}")
