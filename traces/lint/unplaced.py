"""Findings on jobs that lint tried and no destination took."""

from traces.documents.findings import Explanation, Mistake
from traces.documents.job import Job
from traces.documents.sentences import Worded
from traces.lint.crashes import describe_probe
from traces.text.wording import count


class ProbeUnplaced(Mistake):
    """While other jobs of the tool are placed."""

    job: Job
    is_unsure: bool
    why: Worded

    def explain(self) -> Explanation:
        return _unplaced(f"No destination took {describe_probe(self.job)}.", self)


class ToolUnplaced(Mistake):
    tool: str
    is_signed_in: bool = True
    is_unsure: bool
    why: Worded

    def explain(self) -> Explanation:
        who = "an ordinary user" if self.is_signed_in else "someone who is not signed in"
        return _unplaced(f"No destination took `{self.tool}` for {who}.", self)


class LintCutShort(Mistake):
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
