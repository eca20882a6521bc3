"""Crashes that probes met, one finding for each cause."""

from dataclasses import dataclass, field

from traces.analysis.findings import places
from traces.documents.base import RESOURCE_FIELDS, Location
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline, Question
from traces.documents.findings import Finding
from traces.documents.job import Job, tool_name
from traces.documents.trace import Trace
from traces.wording import count, job_title, listed, quoted

MOST_TOOLS_HIT = 200
_NEVER_COMPILES = ("invalid-code", "invalid-key", "key-backtracks")


@dataclass
class Tried:
    question: Question
    outline: Outline

    @property
    def tool(self) -> str:
        return self.question.job.tool.id

    @property
    def symptom(self) -> str:
        return (self.outline.message or "").replace(self.tool, "")


@dataclass
class Crash:
    trace: Trace
    at: Location
    holder: Definition | None
    first: Tried
    tools: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, config: Config, tried: Tried, trace: Trace) -> "Crash":
        """Where TPV itself crashes, on what the config gave it, the last entry that applied stands for the line."""
        entries = [match.location for match in trace.entries if match.applied and match.file]
        block = trace.at or next(reversed(entries), Location(file=config.files[-1]))
        at = Location(file=block.file, line=trace.crash_line or block.line)
        return cls(trace, at, places.holder(config, block), tried)

    @property
    def error(self) -> str:
        message = self.trace.message or ""
        name = message.partition(":")[0]
        return name if name.isidentifier() else ""

    @property
    def cause(self) -> tuple[str, str]:
        return self.at.place, self.error

    @property
    def fields(self) -> list[str]:
        return places.fields_at(self.holder, self.at) if self.holder else []

    def explains(self, config: Config, other: Tried) -> bool:
        """Told from the outline, since a trace for each of a thousand tools would take too long."""
        ours, theirs = self.first.outline, other.outline
        if other.symptom != self.first.symptom:
            return False
        if not self.holder or ours.used == theirs.used == []:
            return True
        if self.holder.kind == "destinations":
            return (other.question.only, theirs.ranking[:1]) == (self.first.question.only, ours.ranking[:1])
        used = (*theirs.used, *theirs.matched, *theirs.reached[-1:])
        return any(config.definitions[index] is self.holder for index in used)


def merged(static: list[Finding], crashes: list[Crash]) -> list[Finding]:
    """A crash that a finding foretold makes that finding sure. Any other is a finding of its own."""
    findings = list(static)
    for crash in crashes:
        tools = list(dict.fromkeys(crash.tools))
        # The job was to be refused anyway, and only the reason is lost.
        severity = "warning" if crash.fields == ["fail"] else "error"
        place = next((place for place, finding in enumerate(static) if _foretells(finding, crash)), None)
        if place is None:
            findings.append(_finding(crash, tools).model_copy(update={"severity": severity}))
        elif not (known := findings[place]).tools_hit:
            update = {
                "severity": known.severity if known.severity == "error" else severity,
                "message": f"{known.message} {_seen(crash, tools)}",
                "tools_hit": tools[:MOST_TOOLS_HIT],
            }
            findings[place] = known.model_copy(update=update)
    return findings


def _foretells(finding: Finding, crash: Crash) -> bool:
    is_on_line = finding.place == crash.at.place
    is_in_block = bool(crash.holder and set(places.fields_at(crash.holder, finding)) & set(crash.fields))
    if finding.code in _NEVER_COMPILES:
        return is_on_line or is_in_block
    if finding.code == "undefined-name":
        return is_in_block and f"name '{finding.subject.rpartition(' ')[2]}'" in (crash.trace.message or "")
    job = crash.trace.job
    is_there = {" none user": job.user is not None, " none job.history": job.has_history}
    if any(held and finding.subject.endswith(ending) for ending, held in is_there.items()):
        return False  # one line can use both, and this job lacked the other
    is_of_types = crash.error in ("AttributeError", "TypeError", "ImportError", "ValueError")
    # A wrong result crashes TPV after the block, at no line of it.
    is_near = is_on_line or (is_in_block and not crash.trace.crash_line)
    if not crash.trace.at and crash.holder:
        is_near = bool({"rank", *RESOURCE_FIELDS} & set(places.fields_at(crash.holder, finding)))
    return finding.code == "T103" and finding.severity != "note" and is_of_types and is_near


def job_sentence(job: Job) -> str:
    """With whatever sets the probe apart from a plain job."""
    marks = {
        "no history": not job.has_history,
        f"attempt {job.attempt}": job.attempt > 1,
        f"the history tag {quoted(job.history_tags)}": bool(job.history_tags),
        f"the parameters `{job.params}`": bool(job.params),
        f"{job.queue.tool_jobs} of its jobs in the queue": bool(job.queue.tool_jobs),
    }
    held = listed(mark for mark, holds in marks.items() if holds)
    return f"{job_title(job)}{f' with {held}' if held else ''}"


def _seen(crash: Crash, tools: list[str]) -> str:
    names = list(dict.fromkeys(map(tool_name, tools)))
    whose = quoted(names) if len(names) <= 3 else count(len(names), "tool")
    only = crash.first.question.only
    return f"It crashed probes of {whose}, such as {job_sentence(crash.trace.job)}{f' on `{only}`' if only else ''}."


def _finding(crash: Crash, tools: list[str]) -> Finding:
    where = f"`{crash.fields[0]}`" if crash.trace.at and len(crash.fields) == 1 else "Mapping"
    subject = [places.identity(crash.holder) if crash.holder else "", *crash.fields[:1], crash.error]
    return Finding(
        code="crash",
        severity="error",
        subject=" ".join(filter(None, subject)),
        message=f"{where} ends in an error: {(crash.trace.message or '')[:300].rstrip('.')}. {_seen(crash, tools)}",
        fix="Explain that job to see the values that the code read.",
        tools_hit=tools[:MOST_TOOLS_HIT],
        **dict(crash.at),
    )
