"""Every finding that the merged config shows without a job."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator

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
    spelling,
    structure,
    tags,
)
from traces.lint.sent import findings as sent
from traces.lint.structure import MAKE_ABSTRACT
from traces.lint.type_check import blocks
from traces.text.wording import Owner, did_you_mean

# Each has a function `check`, which yields the findings of a config.
CHECKS = (keys, tags, order, dead_keys, loose_names, size_rules, structure, newer_tpv, no_effect)


class DefaultNotAbstract(Mistake, code="T101"):
    kind: Kind
    key: str

    def explain(self) -> Explanation:
        effect = "jobs can be sent to it"
        if self.kind == "tools":
            effect = "its key also matches any tool id that starts with it"
        return Explanation(f"`{self.key}` is the default entry but is not abstract, so {effect}.", MAKE_ABSTRACT)


class CoresWithoutMem(Mistake, code="T102", severity="note"):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"`{self.key}` sets `cores` but not `mem`, so its memory comes from elsewhere and may grow with the cores.",
            "Set `mem` too, or add `# noqa: T102`.",
        )


class FloatCores(Mistake, code="float-cores"):
    cores: float

    def explain(self) -> Explanation:
        return Explanation(
            f"Cores reach the scheduler as the float `{self.cores}`, which schedulers such as Slurm refuse.",
            "Write a whole number, wrap the expression in `int(...)`, or use `{int(cores)}` in the params.",
        )


class NoRunner(Mistake, code="no-runner", severity="error"):
    key: str

    def explain(self) -> Explanation:
        return Explanation(
            f"`{self.key}` has no runner, so Galaxy cannot start the jobs that are sent there.",
            "Set `runner`, or mark it `abstract: true`.",
        )


class FieldUnknown(Mistake, code="T104"):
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
    silenced = list(_silenced(config))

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


def _silenced(config: Config) -> Iterator[tuple[set[str], str | None, range]]:
    """An entry's comment covers its rules."""
    for noted in (definition for definition in config.definitions if definition.noqa):
        same_key = (each for each in config.definitions if each.key == noted.key and each.kind == noted.kind)
        covered = [noted] if noted.rule else [each for each in same_key if each.file == noted.file]
        yield set(noted.noqa), noted.file, range(noted.line or 0, max(map(_last_line, covered)) + 1)


def _last_line(definition: Definition) -> int:
    written = map(places.last_line, definition.fields.values())
    return max(definition.line or 0, *written, *(field.line for field in definition.unknown), 0)


def entry_findings(config: Config, entry: Entry) -> Iterator[Finding]:
    """Run the checks of `tpv lint`."""
    if entry.kind in ("tools", "destinations"):
        yield from (found for found in _of_entry(config, entry) if not {"noqa", found.code} & set(entry.noqa))


def _of_entry(config: Config, entry: Entry) -> Iterator[Finding]:
    at = config.last(entry)
    own = config.own_values(entry)
    if config.is_default(entry) and not entry.abstract:
        mistake = DefaultNotAbstract(kind=entry.kind, key=entry.key)
        yield mistake.finding(at, entry.kind, entry.key, repair=structure.made_abstract(config, entry))
    if entry.kind == "tools" and own.get("cores") and not own.get("mem"):
        yield CoresWithoutMem(key=entry.key).finding(at, entry.kind, entry.key)
    if entry.kind == "destinations" and not entry.abstract and "runner" not in config.setters(entry):
        yield NoRunner(key=entry.key).finding(at, entry.kind, entry.key)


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
            repair = spelling.respelt(at, field.name, meant) if is_slip else None
            mistake = FieldUnknown(name=field.name, owner=owner, meant=meant)
            yield mistake.finding(at, places.identity(definition), field.name, repair=repair)


def float_cores(cores: float, at: Location, subject: str) -> Finding:
    repair = Repair.replacing(at, str(cores), str(int(cores))) if cores.is_integer() else None
    return FloatCores(cores=cores).finding(at, subject, repair=repair)


def _float_literals(config: Config) -> Iterator[Finding]:
    values = (written.value for definition in config.definitions for written in definition.fields.values())
    if not any("{cores}" in str(value) for value in values):
        return
    for definition in config.definitions:
        for field in ("cores", "min_cores", "max_cores"):
            if (written := definition.fields.get(field)) and isinstance(written.value, float):
                yield float_cores(written.value, definition.at(field), f"{places.identity(definition)} {field}")
