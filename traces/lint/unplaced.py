"""Findings on jobs that lint tried and no destination took."""

from traces.documents.base import Location
from traces.documents.findings import Explanation, Mistake
from traces.documents.job import Job
from traces.documents.sentences import Worded
from traces.lint.crashes import describe_probe
from traces.text.wording import count, quoted


class ProbeUnplaced(Mistake, code="job-without-destination"):
    """While other jobs of the tool are placed."""

    job: Job
    is_unsure: bool
    why: Worded
    sizes: str = ""  # the band of its row, in words

    def explain(self) -> Explanation:
        sizes = f"With {self.sizes}, no" if self.sizes else "No"
        return _unplaced(f"{sizes} destination takes a job such as {describe_probe(self.job)}.", self)


class RoleUnplaced(Mistake, code="role-without-destination"):
    role: str
    tools: list[str]
    why: Worded

    def explain(self) -> Explanation:
        return Explanation(
            f"With the role `{self.role}`, no destination takes small jobs of {quoted(self.tools, 3)} that other "
            f"users can run. {self.why}",
            "Exempt these tools, or refuse their jobs with a `fail` rule that says why.",
        )


class RefusedByBroadKey(Mistake, code="broad-key-refuses"):
    key: str
    tools: list[str]
    own_entry: Location

    def explain(self) -> Explanation:
        return Explanation(
            f"The key `{self.key}` also matches {quoted(self.tools, 3)}, so this rule refuses every job in spite of "
            f"the tool's own entry ({self.own_entry.place}).",
            "Narrow the key, or give that entry a rule with the same id and `if: false`.",
        )


class ToolUnplaced(Mistake, code="tool-without-destination"):
    tool: str
    is_signed_in: bool = True
    is_unsure: bool
    why: Worded

    def explain(self) -> Explanation:
        who = "an ordinary user" if self.is_signed_in else "someone who is not signed in"
        return _unplaced(f"No destination took `{self.tool}` for {who}.", self)


class LintCutShort(Mistake, code="lint-cut-short"):
    """How many were left undone at each limit."""

    hangs: int = 0
    crashes: int = 0
    unplaced: int = 0

    def explain(self) -> Explanation:
        sentences = []
        if self.hangs:
            sentences.append(f"Config code hung twice, so {count(self.hangs, 'tool')} went untried.")
        if self.unplaced:
            sentences.append(f"Lint did not look into {count(self.unplaced, 'more tool')} with an unplaced job.")
        if self.crashes:
            sentences.append(f"Lint did not look into {count(self.crashes, 'more job')} that crashed.")
        return Explanation(" ".join(sentences), "Fix the other findings, and lint again.")


def _unplaced(opening: str, mistake: ProbeUnplaced | ToolUnplaced) -> Explanation:
    unsure = " What only a live Galaxy knows may yet place it." if mistake.is_unsure else ""
    return Explanation(
        f"{opening}{unsure} {mistake.why}", "Explain a job for the tool to see which changes would place it."
    )
