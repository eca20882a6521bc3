"""Every finding that the merged config shows without a job."""

import difflib
from collections.abc import Iterable, Iterator

from traces.analysis.findings import faults, keys, names, order, tags
from traces.analysis.wording import owner
from traces.documents.base import Location
from traces.documents.config import Config, Definition, Entry, Setting
from traces.documents.findings import SEVERITIES, Finding


def lint(config: Config) -> list[Finding]:
    found = [
        *(finding for entry in config.entries for finding in entry_findings(config, entry)),
        *unknown_fields(config.definitions),
        *_float_literals(config),
        *faults.check(config.definitions),
        *keys.check(config),
        *names.check(config, config.definitions),
        *tags.check(config),
        *order.check(config),
    ]
    return settled(config, found)


def settled(config: Config, findings: Iterable[Finding]) -> list[Finding]:
    """Each once, worst first, without those that `# noqa` silences on their entry or rule."""
    silenced = [each for each in config.definitions if each.noqa]

    def is_silenced(finding: Finding) -> bool:
        return any(
            {"noqa", finding.code} & set(each.noqa)
            and each.file == finding.file
            and (each.line or 0) <= (finding.line or 0) <= _last_line(each)
            for each in silenced
        )

    unique: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        if not is_silenced(finding):
            unique.setdefault((finding.code, finding.file, finding.line, finding.subject), finding)
    files = {name: place for place, name in enumerate(config.files)}
    return sorted(
        unique.values(), key=lambda f: (SEVERITIES.index(f.severity), files.get(f.file or "", -1), f.line or 0)
    )


def _last_line(definition: Definition) -> int:
    written = (
        w.code_line + str(w.value).count("\n") - 1 if w.code_line else w.line for w in definition.fields.values()
    )
    return max(line or 0 for line in (definition.line, *written, *(each.line for each in definition.unknown)))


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
        yield from finding(
            "T101", f"`{entry.key}` is the default entry but is not abstract, so {effect}.", "Add `abstract: true`."
        )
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
            yield Finding(
                code="T104",
                subject=f"{definition.kind} {definition.key} {field.name}",
                message=f"TPV does not know the field `{field.name}` in {owner(where)} and ignores it.",
                fix=f"Did you mean `{meant[0]}`?"
                if meant
                else "Check its indentation: it may belong one level further in or out.",
                file=definition.file,
                line=field.line,
            )


def float_cores(cores: float, at: Location, subject: str) -> Finding:
    return Finding(
        code="float-cores",
        subject=subject,
        message=f"Cores reach the scheduler as the float `{cores}`, which schedulers such as Slurm refuse.",
        fix="Write a whole number, wrap the expression in `int(...)`, or use `{int(cores)}` in the params.",
        **dict(at.location),
    )


def _float_literals(config: Config) -> Iterator[Finding]:
    if any("{cores}" in str(written.value) for each in config.definitions for written in each.fields.values()):
        for definition in config.definitions:
            for field in ("cores", "min_cores", "max_cores"):
                if (written := definition.fields.get(field)) and isinstance(written.value, float):
                    yield float_cores(written.value, definition.at(field), definition.key)
