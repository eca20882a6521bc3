"""Reads the steps that TPV prints into a trace. What the text does not hold is left out and remarked on."""

import ast
import re
from typing import Any, Literal

from pydantic import ValidationError

from traces.documents.base import CATEGORIES, RESOURCES, Tags, bad_input, complaints
from traces.documents.decision import Outcome
from traces.documents.job import Job, Tool, User
from traces.documents.patterns import sample_branches
from traces.documents.sentences import Message
from traces.documents.trace import (
    Attempt,
    Change,
    DestinationVerdict,
    Evaluation,
    Match,
    Rank,
    Reason,
    RuleStep,
    Score,
    Snippet,
    Trace,
)
from traces.sources.jobs.pasted_text import Pasted, split


class NotInPastedText(Message):
    what: Literal["job_rules", "later_tags", "other_reasons", "params"]

    def words(self) -> str:
        return {
            "job_rules": "TPV's YAML form keeps only the last list of rules. "
            "If the destination has rules, those shown are its own, and the job's are lost.",
            "later_tags": "The text gives the job's tags only as they were before its rules ran.",
            "other_reasons": "Where a limit rejects a destination, TPV prints only that first reason, "
            "and not its tags.",
            "params": "The params or env could not be read. They are in the original text.",
        }[self.what]


class PastedPools(Message):
    text: str

    def words(self) -> str:
        return f"Resource pools: {self.text}"


def _pattern(text: str) -> re.Pattern[str]:
    """Compile a pattern in which each space may be any white space or none, as after wrapping."""
    return re.compile(text.replace(" ", r"\s*"), re.DOTALL)


_LIST = r"(\[[^\]]*\]|None)"
_TAGS = _pattern(" ".join(f"{name}={_LIST}" for name in CATEGORIES))
_AMOUNTS = _pattern(r"cores[=:] (.*?), mem[=:] (.*?), gpus[=:] ([^\n]*)")
_LIMIT = _pattern(r"(?:cores|mem|gpus) ([\d.]+) (?:exceeds|below) (m(?:ax|in)_accepted_(?:cores|mem|gpus)) ([\d.]+)")
_RULE = _pattern(r"Rule '(.*?)' \(if: (.*)\) -> (MATCHED|not matched)(?: applied: (.*))?")
_ENTRY = _pattern(r"(Tool|Role|User) (?:'(.*?)')?: (?:matched entity '(.*)'|no )")
_DESTINATION = _pattern(r"(.*?): (MATCHED|REJECTED)(.*)")
_PASSED_ON = _pattern(r"Destination '.*?' (failed|deferred): (.*), trying next")
_ENDINGS: dict[Outcome, re.Pattern[str]] = {
    "deferred": _pattern("All matching destinations deferred"),
    "unplaced": _pattern("No destinations are available"),
}


def read_pasted(name: str, text: str) -> list[Trace]:
    try:
        traces = [_Reader(pasted).read() for pasted in split(name, text)]
    except ValidationError as error:
        raise bad_input(f"The trace cannot be read: {complaints(error)}.", name) from error
    for trace in traces:
        # TPV prints the key of a role's entry and not the role, so a name that the key matches stands for it.
        keys = [entry.key for entry in trace.entries if entry.kind == "roles"]
        if roles := [role for key in keys for role in sample_branches(key[:500])[:1]]:
            trace.job.user = (trace.job.user or User()).but(roles=roles)
    return traces


def _literal(text: str) -> Any:
    text = re.sub(r"\s*\n\s*", " ", text).strip()
    try:
        value = ast.literal_eval(text) if len(text) < 100_000 else text
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, int | float | str | list | dict | None) else text


def _tags(text: str) -> list[Tags]:
    found = []
    for lists in _TAGS.findall(text):
        tag_lists = [[_word(tag) for tag in re.findall(r"'([^']*)'", names)] for names in lists]
        found.append(Tags(**dict(zip(CATEGORIES, tag_lists, strict=True))))
    return found


def _word(text: str) -> str:
    """Take the line breaks out of an id, which only wrapping puts there."""
    return re.sub(r"\s*\n\s*", "", text).strip()


def _amounts(text: str) -> dict[str, Any]:
    found = _AMOUNTS.search(text)
    values = zip(RESOURCES, map(_literal, found.groups()), strict=True) if found else ()
    return {name: value for name, value in values if value is not None}


class _Reader:
    def __init__(self, pasted: Pasted) -> None:
        self.pasted = pasted
        job = Job(id=pasted.job_id, tool=Tool(id="unknown tool"), unknown=["roles", "inputs", "params", "history_tags"])
        self.trace = Trace(id=pasted.job_id, outcome="undecided", job=job, pasted=True)
        self.finished = self.saw_tags_at_matching = False

    def read(self) -> Trace:
        trace = self.trace
        for step in self.pasted.steps:
            if reader := getattr(self, "_" + step.phase.lower().replace(" ", "_"), None):
                reader(step.text.strip())
        tried_a_destination = any(step.phase == "Destination Evaluation" for step in self.pasted.steps)
        if self.pasted.from_yaml and trace.rules and tried_a_destination:
            self._remark(NotInPastedText(what="job_rules"))
        if not self.saw_tags_at_matching and any(rule.status == "matched" for rule in trace.rules):
            self._remark(NotInPastedText(what="later_tags"))
        if any(verdict.reasons and verdict.reasons[0].kind == "limit" for verdict in trace.destinations):
            self._remark(NotInPastedText(what="other_reasons"))
        if not self.finished:
            self._unfinished()
        return trace

    def _remark(self, remark: Message) -> None:
        self.trace.remarks.append(remark.sentence)

    def _unfinished(self) -> None:
        trace = self.trace
        last = self.pasted.steps[-1]
        rule = trace.all_rules[-1] if trace.all_rules and last.phase == "Rule Evaluation" else None
        if last.phase == "Final Result":
            trace.message = "The text is cut off within TPV's result."
        elif not self.pasted.complete:
            trace.message = "The text is cut off before TPV's result."
        elif rule and rule.status == "matched" and self.pasted.failure is not None:
            trace.outcome = "refused"
            trace.message = self.pasted.failure
            trace.stopped_by = rule.handle
            rule.status = "stopped"
        else:
            where = f"at the rule {rule.name}" if rule and rule.status == "matched" else f"after {last.phase.lower()}"
            trace.message = f"The text ends {where}. TPV does not print whether that was a refusal, a wait or a crash."

    def _configuration_loading(self, text: str) -> None:
        self.trace.files.append(_word(text.partition(":")[2]))

    def _entity_matching(self, text: str) -> None:
        if not (found := _ENTRY.match(text)):
            return
        kind = f"{found[1].lower()}s"
        name = _word(found[2] or "")
        key = _word(found[3] or "")
        if kind == "tools":
            self.trace.job.tool = Tool(id=name)
        elif kind == "users":
            self.trace.job.user = User(email=name)
        if key:
            self.trace.entries.append(Match.model_validate({"kind": kind, "key": key, "name": name or key}))

    def _entity_combining(self, text: str) -> None:
        self.trace.combined = _amounts(text)
        for tags in _tags(text):
            self.trace.tags = tags
            self.trace.combined |= {f"tags.{tag}": name for tag, name in tags.categories.items()}

    def _rule_evaluation(self, text: str) -> None:
        if found := _RULE.match(text):
            name = _word(found[1])
            rule = RuleStep(name=name, handle=name, status="matched" if found[3] == "MATCHED" else "not_matched")
            rule.source = [Snippet(text=f"if: {found[2]}{'…' if len(found[2]) >= 80 else ''}")]
            applied = re.findall(
                r"\b(cores|mem|gpus)=(.*?)(?=,\s*(?:mem|gpus|scheduling)=|$)", found[4] or "", re.DOTALL
            )
            rule.changes = [Change(field=field, after=_literal(value)) for field, value in applied]
            (self.trace.attempts[-1].rules if self.trace.attempts else self.trace.rules).append(rule)

    def _resource_evaluation(self, text: str) -> None:
        self.trace.requested = {
            name: Evaluation(code=str(value), value=value, final=value) for name, value in _amounts(text).items()
        }

    def _destination_matching(self, text: str) -> None:
        trace = self.trace
        if skipped := _pattern(r"Skipped (\d{1,4}) abstract destinations? ids: (.*?)(?:, \.\.\..*)?$").match(text):
            names = [_word(name) for name in skipped[2].split(",")]
            trace.abstract_destinations = names + ["…"] * (int(skipped[1]) - len(names))
        elif found := _DESTINATION.match(text):
            name = _word(found[1])
            detail = found[3].strip()
            if re.fullmatch(r"destination\s*is\s*abstract", detail):
                trace.abstract_destinations.append(name)
                return
            verdict = DestinationVerdict(id=name, tags=Tags(), tags_known=False)
            trace.destinations.append(verdict)
            if found[2] == "MATCHED":
                trace.candidates.append(name)
            elif limit := _LIMIT.match(detail):
                verdict.reasons = [
                    Reason(kind="limit", field=limit[2], requested=_literal(limit[1]), limit=_literal(limit[3]))
                ]
            elif len(sides := _tags(detail)) == 2:
                trace.tags, verdict.tags = sides
                verdict.tags_known = self.saw_tags_at_matching = True
                verdict.reasons = Reason.between(*sides)
            if found[2] == "REJECTED" and not verdict.reasons:
                verdict.rejected_as = " ".join(detail.split()) or "no reason given"

    def _destination_ranking(self, text: str) -> None:
        if found := _pattern(r"#\d+ (.*?) \(score: (-?\d{1,9})\)").match(text):
            self.trace.ranking.append(_word(found[1]))
            self.trace.rank = self.trace.rank or Rank()
            self.trace.rank.scores.append(Score(id=_word(found[1]), score=int(found[2])))

    def _destination_evaluation(self, text: str) -> None:
        if found := _pattern(r"Evaluating destination '(.*)'").match(text):
            self.trace.attempts.append(Attempt(destination=_word(found[1])))
        elif self.trace.attempts and (found := _PASSED_ON.match(text)):
            attempt = self.trace.attempts[-1]
            attempt.result = "passed" if found[1] == "failed" else "waits"
            attempt.message = found[2] or None

    def _resource_pools(self, text: str) -> None:
        text = " ".join(text.split())
        if "REJECTED" in text or "deferred" in text.lower():
            self._finish("refused" if "REJECTED" in text else "deferred", text)
        else:
            self._remark(PastedPools(text=text))

    def _finish(self, outcome: Outcome, message: str | None = None) -> None:
        self.trace.outcome = outcome
        self.trace.message = message
        self.finished = True

    def _final_result(self, text: str) -> None:
        trace = self.trace
        said = " ".join(text.split())
        found = _pattern(r"Destination: (.*?) runner: (.*?) (cores:.*?) params: (.*?)\s+env: (.*)").match(text)
        if not found:
            outcome = next((name for name, words in _ENDINGS.items() if words.match(text)), None)
            if outcome:
                self._finish(outcome, said)
            return
        self._finish("scheduled")
        trace.destination = _word(found[1])
        trace.runner = _word(found[2])
        for name, value in _amounts(found[3]).items():
            setattr(trace, name, value)
        params = _literal(found[4])
        env = _literal(found[5])
        trace.params = {str(key): value for key, value in params.items()} if isinstance(params, dict) else {}
        trace.env = env if isinstance(env, list) else []
        if isinstance(params, str) or isinstance(env, str):
            self._remark(NotInPastedText(what="params"))
        if trace.attempts:
            trace.attempts[-1].result = "taken"
            trace.destination_key = trace.attempts[-1].destination
