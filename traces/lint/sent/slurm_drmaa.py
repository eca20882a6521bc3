"""Reads a native specification as `slurmdrmaa_parse_native` in slurm-drmaa's util.c does."""

import re
from collections.abc import Iterator

from traces.lint import spelling
from traces.lint.sent.flaws import ValueUnusable, flaw
from traces.text.wording import did_you_mean

# Stands for a part of a template whose value is not known without a job.
OPEN = "…"
_FLAGS = ("contiguous", "exclusive", "requeue", "share", "no-kill", "no-requeue")
_NUMBERS = ("cpus-per-task", "mem", "mem-per-cpu", "mincpus", "nodes", "ntasks", "ntasks-per-node", "tmp")
_NAMES = ("account", "clusters", "constraint", "gres", "nodelist", "partition", "qos", "reservation")
_TEXTS = ("acctg-freq", "comment", "dependency", "error", "exclude", "job_name", "licenses", "mail-type", "output")
OPTIONS = (*_FLAGS, *_NUMBERS, *_NAMES, *_TEXTS, "time", "time_limit")
_SHORT = {"A": "account", "C": "constraint", "c": "cpus-per-task", "d": "dependency", "e": "error", "k": "no-kill"}
_SHORT |= {"N": "nodes", "o": "output", "p": "partition", "s": "share", "w": "nodelist", "J": "job_name"}
_SHORT |= {"t": "time", "n": "ntasks", "x": "exclude", "L": "licenses", "M": "clusters"}


def read(field: str, text: str, options: dict[str, str]) -> Iterator[ValueUnusable]:
    """Yield the flaws, and put each option's value into `options`, under its long name."""
    if text.endswith("\n") and not re.search(rf"(=\d+|{OPEN})\n$", text):  # a number may end in white space
        yield flaw(field, "last_line_break")
    words = re.findall(r"[^ \t]+", text.rstrip("\n"))[::-1]
    while words:
        word = words.pop()
        if word.startswith("--"):
            written, _, value = word.partition("=")
            name = written[2:]
        elif len(word) == 2 and word[0] == "-":
            written, name = word, _SHORT.get(word[1], word)
            takes_next = words and not (name in _FLAGS and words[-1].startswith("-"))
            value = words.pop() if takes_next else ""
        elif OPEN in word:
            return  # an expression may give an option, whose value is the next word
        else:
            yield flaw(field, "stray", word)
            return
        if OPEN in written or (name in OPTIONS and OPEN in value):
            continue
        if found := _flaw_of(field, written, name, value):
            yield found
            if not value:
                return  # the next word may be its value
        options[name] = value


def _flaw_of(field: str, written: str, name: str, value: str) -> ValueUnusable | None:
    if name not in OPTIONS:
        meant = spelling.nearest(name, OPTIONS)
        return flaw(field, "option", written, did_you_mean(f"--{meant}") if meant else "")
    if name in _FLAGS:
        return None
    if not value or value.startswith("--"):
        return flaw(field, "no_value", written)
    if name in _NUMBERS and not re.fullmatch(r"\d+(-\d+)?\s*" if name == "nodes" else r"\d+\s*", value):
        return flaw(field, "number", value, written)
    if name.startswith("time") and not re.fullmatch(r"\d+:\d+(:\d+)?\s*", value):
        return flaw(field, "time", value)
    if name in _NAMES and re.search(r"\bNone\b|[\"'\n]", value):
        return flaw(field, "name", value, written)
    return None
