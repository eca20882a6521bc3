"""Splits pasted TPV output into traces and steps, however a terminal, a log or a mail has mangled it."""

import re
from dataclasses import dataclass, field

from traces.documents.base import bad_input
from traces.sources.text import read_yaml

MAX_CHARACTERS = 10 * 1024**2
MAX_TRACES = 100
_TITLE = "TPV SCHEDULING DECISION TRACE"
_PREFIX = re.compile(r"^\s*\d+(?:[:|\t-]|\s|$)|^(?:> ?)+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PHASE = re.compile(r"\s*---\s*([A-Z][A-Za-z ]+?)\s*---\s*")
_STEP = re.compile(r"\s*\[(\d+)\](?:\s(.*))?")
_RULE = re.compile(r"\s*={20,}\s*")
_FAILED_JOB = re.compile(r"\((\d+)\)\s*fail\(\):\s*(.*)")


@dataclass
class Step:
    phase: str
    text: str


@dataclass
class Pasted:
    steps: list[Step] = field(default_factory=list)
    from_yaml: bool = False
    complete: bool = True
    job_id: str | None = None
    failure: str | None = None


def split(name: str, text: str) -> list[Pasted]:
    if len(text) > MAX_CHARACTERS:
        raise bad_input(f"The text is longer than {MAX_CHARACTERS // 1024**2} MB.", name)
    lines = _without_prefixes(_COLOUR.sub("", text.removeprefix("\ufeff")).replace("\xa0", " ").splitlines())
    starts = [number for number, line in enumerate(lines) if line.rstrip() == "phases:"]
    found = _from_yaml(name, lines, starts[0]) if starts else _from_text(lines)
    # Galaxy maps a failing job four times and logs each.
    unique: list[Pasted] = []
    for part in found:
        if unique and unique[-1].steps == part.steps and unique[-1].job_id in (None, part.job_id):
            unique[-1] = part
        elif part.steps:
            unique.append(part)
    if len(unique) > 1 and unique[-1].job_id is None and unique[-1].steps == unique[-2].steps:
        unique.pop()
    if not unique:
        raise bad_input(
            "There is no TPV trace in this text. Paste the output of `tpv dry-run --explain`, or a Galaxy log.", name
        )
    if len(unique) > MAX_TRACES:
        raise bad_input(f"The text holds {len(unique)} traces. Paste at most {MAX_TRACES} at a time.", name)
    return unique


def _without_prefixes(lines: list[str]) -> list[str]:
    """Remove line numbers, quote marks, or what a journal puts before each line."""
    filled = [line for line in lines if line.strip()]
    if sum(bool(_PREFIX.match(line)) for line in filled) > 0.6 * len(filled):
        return [_PREFIX.sub("", line, 1) for line in lines]
    lead = next((line[: line.index(_TITLE)] for line in lines if _TITLE in line), "")
    if lead.strip():
        pattern = re.compile(re.sub(r"\d+", r"\\d+", re.escape(lead.rstrip())) + " ?")
        return [line[found.end() :] if (found := pattern.match(line)) else line for line in lines]
    return lines


def _from_yaml(name: str, lines: list[str], start: int) -> list[Pasted]:
    # The object that follows is tagged as Python. It is cut off, never loaded.
    end = next((number for number in range(start + 1, len(lines)) if lines[number][:1].strip()), len(lines))
    phases = read_yaml(name, "\n" * start + "\n".join(lines[start:end]))["phases"]
    try:
        steps = [
            Step(str(phase), f"{step['message']}\n{step.get('detail', '')}".strip())
            for phase, logged in phases.items()
            for step in logged
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise bad_input("`phases` does not hold TPV's steps.", name, start + 1) from error
    return [Pasted(steps, from_yaml=True)]


def _from_text(lines: list[str]) -> list[Pasted]:
    # A terminal cuts at its width, even within a word, and then many lines have exactly that length.
    width = max(map(len, lines), default=0)
    is_cut = sum(len(line) == width and not _RULE.fullmatch(line) for line in lines) > 2
    found: list[Pasted] = []
    phase = None
    previous = ""
    number = 0
    for line in lines:
        heading = _PHASE.fullmatch(line)
        step = _STEP.fullmatch(line)
        if _TITLE in line or (heading and phase is None and not (found and not found[-1].steps)):
            found.append(Pasted(complete=False))
            phase = None
            number = 0
        if heading:
            phase = heading[1]
        elif phase is None:
            if found and not found[-1].job_id and (failed := _FAILED_JOB.search(line)):
                found[-1].job_id = failed[1]
                found[-1].failure = failed[2]
        elif _RULE.fullmatch(line):
            phase = None
            found[-1].complete = True
        elif step and int(step[1]) > number:
            number = int(step[1])
            found[-1].steps.append(Step(phase, step[2] or ""))
        elif found[-1].steps and line.strip():
            cut = is_cut and len(previous) == width and not line.startswith(" " * 8)
            found[-1].steps[-1].text += line if cut else f"\n{line}"
        previous = line
    return found
