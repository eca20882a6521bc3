"""Crashes that lint met in the routing tables, one finding for each cause."""

from dataclasses import dataclass, field

from traces.documents.base import RESOURCE_FIELDS, Location
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline, Question
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job import Job, tool_name
from traces.documents.sentences import Message, Worded
from traces.documents.trace import Trace
from traces.lint import places
from traces.lint.names import NameUndefined
from traces.lint.type_check.mistakes import TypeMistake
from traces.text.wording import count, job_title, listed, quoted, tool_in_words

MOST_TOOLS_HIT = 200
_NEVER_COMPILES = ("invalid-code", "invalid-key", "key-backtracks", "template-without-quotes")


class SeenToCrash(Message):
    tools: list[str]  # their short names
    job: Job
    only: str | None

    def words(self) -> str:
        names = (f"`{name}`" if tool_in_words(name) == name else tool_in_words(name) for name in self.tools)
        whose = listed(names) if len(self.tools) <= 3 else count(len(self.tools), "tool")
        where = f" on `{self.only}`" if self.only else ""
        return f"It crashed example jobs of {whose}, such as {describe_probe(self.job)}{where}."


class ProbeCrashed(Mistake, code="crash"):
    field: str | None
    error: Worded
    seen: Worded

    def explain(self) -> Explanation:
        where = f"`{self.field}`" if self.field else "Mapping"
        return Explanation(
            f"{where} ends in an error: {self.error[:300].rstrip('.')}. {self.seen}",
            "Explain that job to see the values that the code read.",
        )


def describe_probe(job: Job) -> str:
    """Describe the job with whatever sets it apart from a plain job."""
    marks = {
        "no history": not job.has_history,
        f"attempt {job.attempt}": job.attempt > 1,
        f"the history tag {quoted(job.history_tags)}": bool(job.history_tags),
        f"the parameters `{job.params}`": bool(job.params),
        f"{job.queue.tool_jobs} of its jobs in the queue": bool(job.queue.tool_jobs),
    }
    traits = listed(mark for mark, holds in marks.items() if holds)
    return f"{job_title(job)} with {traits}" if traits else job_title(job)


@dataclass
class Tried:
    question: Question
    outline: Outline
    tools: list[str]  # the ids of all those that take the same path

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
        """This is told from the outline, since a trace for each of a thousand tools would take too long."""
        ours = self.first.outline
        theirs = other.outline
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
            findings.append(_finding(crash, tools).but(severity=severity))
        elif not (known := findings[place]).tools_hit:
            severity = known.severity if known.severity == "error" else severity
            findings[place] = known.adding(_seen(crash, tools)).but(severity=severity, tools_hit=tools[:MOST_TOOLS_HIT])
    return findings


def _foretells(finding: Finding, crash: Crash) -> bool:
    is_on_line = finding.place == crash.at.place
    is_in_block = bool(crash.holder and set(places.fields_at(crash.holder, finding)) & set(crash.fields))
    if finding.code in _NEVER_COMPILES:
        return is_on_line or is_in_block
    mistake = finding.mistake
    if isinstance(mistake, NameUndefined):
        return is_in_block and f"name '{mistake.name}'" in (crash.trace.message or "")
    if not isinstance(mistake, TypeMistake):
        return False
    job = crash.trace.job
    is_there = {"user": job.user is not None, "job.history": job.has_history}
    if mistake.kind == "none" and is_there.get(mistake.about):
        return False  # one line can use both, and this job lacked the other
    is_of_types = crash.error in ("AttributeError", "TypeError", "ImportError", "ValueError")
    # A wrong result crashes TPV after the block, at no line of it.
    is_near = is_on_line or (is_in_block and not crash.trace.crash_line)
    if not crash.trace.at and crash.holder:
        is_near = bool({"rank", *RESOURCE_FIELDS} & set(places.fields_at(crash.holder, finding)))
    return finding.severity != "note" and is_of_types and is_near


def _seen(crash: Crash, tools: list[str]) -> SeenToCrash:
    names = list(dict.fromkeys(map(tool_name, tools)))
    return SeenToCrash(tools=names, job=crash.trace.job, only=crash.first.question.only)


def _finding(crash: Crash, tools: list[str]) -> Finding:
    is_in_one_field = crash.trace.at and len(crash.fields) == 1
    mistake = ProbeCrashed(
        field=crash.fields[0] if is_in_one_field else None,
        error=crash.trace.message or "",
        seen=_seen(crash, tools),
    )
    holder = places.identity(crash.holder) if crash.holder else ""
    return mistake.finding(crash.at, holder, *crash.fields[:1], crash.error, tools_hit=tools[:MOST_TOOLS_HIT])
