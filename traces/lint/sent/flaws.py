"""What can be wrong with a value that is handed on, and the words for it."""

from typing import Any, Literal

from traces.documents.base import Location
from traces.documents.findings import Explanation, Finding, Mistake

_REFUSED = "slurm-drmaa refuses `{field}`, so the job is not submitted: "
_ENV = "Galaxy cannot write the job's script: "
_GIVES = "`{field}` asks for {value} where the job has {detail}"

_CODES = {
    "invalid-submit-string": ("time", "number", "option", "no_value", "stray", "name", "quantity"),
    "memory-unit": ("unit", "per_core"),
    "unbalanced-quotes": ("unbalanced",),
    "line-break": ("line_break", "last_line_break"),
    "invalid-volume": ("volume",),
    "invalid-env": ("env_item", "env_type", "env_name", "env_splits", "env_ignored"),
    "template-without-braces": ("no_braces",),
    "template-without-quotes": ("no_quotes",),
    "param-never-read": ("unread",),
    "name-misspelt": ("misspelt",),
    "invalid-resubmit": ("no_target", "condition", "handler_key"),
}
# Jobs may well run with these.
_WARNINGS = ("last_line_break", "per_core", "env_ignored", "no_braces", "unread", "misspelt", "handler_key")
# For each flaw: what is wrong, and the fix.
_WORDS = {
    "time": (
        _REFUSED + "`{value}` is not hours:minutes or hours:minutes:seconds.",
        "Write three days as `72:00:00`. Only sbatch takes days, or bare minutes.",
    ),
    "number": (
        _REFUSED + "`{detail}` takes a whole number, and gets `{value}`.",
        "Write an expression as `{{int(...)}}`, with nothing before or after it. Memory is in MB.",
    ),
    "option": (
        _REFUSED + "it does not have the option `{value}`.",
        "It has only some of sbatch's options. {detail}",
    ),
    "no_value": (
        _REFUSED + "`{value}` has no value.",
        "Write `--name=value` or `-n value`, and leave the option out where the value is empty.",
    ),
    "stray": (
        _REFUSED + "it splits the text at spaces, even within quotes, and `{value}` is no option.",
        "Write `--name=value` or `-n value`, with no space in the value and no line break.",
    ),
    "name": (
        "`{field}` gives Slurm `{value}` as the name for `{detail}`.",
        "Give the value a default, and leave out quotes and line breaks, which slurm-drmaa passes on.",
    ),
    "quantity": (
        "`{field}` is `{value}`, which is no amount that the scheduler reads.",
        "Write a number with a unit such as `G`, and give the resource a default.",
    ),
    "unit": (
        _GIVES + ". TPV's `mem` is in GB.",
        "Slurm and HTCondor read a bare number as MB, so write `{{int(mem * 1024)}}`. Docker and Kubernetes read "
        "it as bytes, so add a unit.",
    ),
    "per_core": (
        _GIVES + ". TPV's `mem` is for all cores together.",
        "Divide by `cores` for `--mem-per-cpu`, and only there.",
    ),
    "unbalanced": ("`{field}` has an unmatched {detail}.", "Close it, or take it out."),
    "line_break": ("`{field}` has a line break, which ends the container's command.", "Write it as a `>-` block."),
    "last_line_break": (
        "`{field}` ends in a line break, which slurm-drmaa takes for a part of the last word.",
        "Write it as a `>-` block.",
    ),
    "volume": (
        "`{field}` has the volume `{value}`, which cannot be mounted.",
        "Write `PATH:MODE` or `SOURCE:TARGET:MODE`, with commas between volumes.",
    ),
    "env_item": (
        _ENV + "an item of `env` has {value}, and needs `name` and `value`, or `file`, or `execute`.",
        "Write `- name: NAME` with `value: VALUE` below it, or make `env` a mapping, without dashes.",
    ),
    "env_type": (_ENV + "the value of `{value}` is not text.", "Put it in quotes."),
    "env_name": (
        "The shell cannot set a variable named `{value}`.",
        "Use only letters, digits and underscores. A command goes in a list, as `- execute: COMMAND`.",
    ),
    "env_splits": (
        "The raw value of `{value}` splits at a space, so the shell runs the rest as a command.",
        "Take out `raw`, or put quotes into the value.",
    ),
    "env_ignored": (
        "Galaxy makes one statement of each item of `env`. Here it uses `{detail}`, and ignores {value}.",
        "Start each item with a dash of its own.",
    ),
    "no_braces": (
        "`{field}` is a template, so `{value}` reaches the job as that text, and not as its value.",
        "Put single braces around the code, and quotes around the whole value.",
    ),
    "no_quotes": (
        "YAML reads the braces in `{field}` as a mapping, so TPV never works out `{value}`.",
        "Put quotes around the value.",
    ),
    "unread": (
        "The runner of {detail} never reads the param `{value}`.",
        "It reads `{meant}`.",
    ),
    "misspelt": ("Galaxy has no param `{value}`, but has `{meant}`.", "Write `{meant}`."),
    "no_target": (
        "`{field}` sends failed jobs to `{value}`, which is no environment or tag of the job_conf, so Galaxy crashes "
        "on them. It does not know TPV's destinations.",
        "Name an environment, such as the dispatcher `{detail}`.",
    ),
    "condition": (
        "Galaxy cannot work out `{value}` in `{field}`, and crashes on each job that fails.",
        "{detail}",
    ),
    "handler_key": (
        "Galaxy does not read `{value}` in `{field}`{detail}.",
        "It reads `condition`, `environment`, `handler` and `delay`. Without `environment`, the job goes back to "
        "the same destination with the same resources.",
    ),
}


class ValueUnusable(Mistake):
    field: str
    flaw: Literal[tuple(_WORDS)]  # type: ignore[valid-type]
    value: str = ""  # the part that is at fault. Under this name, links withhold it.
    detail: str = ""
    meant: str = ""

    def explain(self) -> Explanation:
        message, fix = (words.format_map(dict(self)).strip() for words in _WORDS[self.flaw])
        return Explanation(message, fix)

    def found_at(self, at: Location, holder: str, **more: Any) -> Finding:
        code = next(code for code, flaws in _CODES.items() if self.flaw in flaws)
        severity = "warning" if self.flaw in _WARNINGS else "error"
        return self.finding(at, holder, self.field, self.flaw, code=code, severity=severity, **more)


def flaw(field: str, kind: str, value: object = "", detail: str = "", meant: str = "") -> ValueUnusable:
    return ValueUnusable(
        field=field, flaw=kind, value=str(value)[:200].replace("\n", "\\n"), detail=detail, meant=meant
    )
