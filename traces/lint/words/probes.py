from traces.documents.job import Job
from traces.documents.phrases import probes
from traces.documents.phrases.findings import SameGoesFor
from traces.text.phrasing import Explanation, words
from traces.text.wording import count, job_title, listed, quoted


def _probe(job: Job) -> str:
    """With whatever sets it apart from a plain job."""
    marks = {
        "no history": not job.has_history,
        f"attempt {job.attempt}": job.attempt > 1,
        f"the history tag {quoted(job.history_tags)}": bool(job.history_tags),
        f"the parameters `{job.params}`": bool(job.params),
        f"{job.queue.tool_jobs} of its jobs in the queue": bool(job.queue.tool_jobs),
    }
    held = listed(mark for mark, holds in marks.items() if holds)
    return f"{job_title(job)} with {held}" if held else job_title(job)


@words
def _seen_to_crash(seen: probes.SeenToCrash) -> str:
    whose = quoted(seen.tools) if len(seen.tools) <= 3 else count(len(seen.tools), "tool")
    where = f" on `{seen.only}`" if seen.only else ""
    return f"It crashed probes of {whose}, such as {_probe(seen.job)}{where}."


@words
def _same_goes_for(others: SameGoesFor) -> str:
    return f"The same goes for {quoted(others.names, others.most)}."


@words
def _crashed(mistake: probes.ProbeCrashed) -> Explanation:
    where = f"`{mistake.field}`" if mistake.field else "Mapping"
    return Explanation(
        f"{where} ends in an error: {mistake.error[:300].rstrip('.')}. {mistake.seen}",
        "Explain that job to see the values that the code read.",
    )


@words
def _probe_unplaced(mistake: probes.ProbeUnplaced) -> Explanation:
    return _unplaced(f"No destination took {_probe(mistake.job)}.", mistake)


@words
def _tool_unplaced(mistake: probes.ToolUnplaced) -> Explanation:
    who = "an ordinary user" if mistake.is_signed_in else "someone who is not signed in"
    tries = count(mistake.tries, "try", "tries")
    return _unplaced(f"No destination took `{mistake.tool}` for {who}, in {tries}.", mistake)


def _unplaced(opening: str, mistake: probes.ProbeUnplaced | probes.ToolUnplaced) -> Explanation:
    unsure = " Other tries were undecided, and may be placed in production." if mistake.is_unsure else ""
    return Explanation(
        f"{opening}{unsure} {mistake.why}", "Explain a job for the tool to see which changes would place it."
    )


@words
def _cut_short(left: probes.LintCutShort) -> Explanation:
    sentences = []
    if left.hangs:
        sentences.append(f"Config code hung twice, so {count(left.hangs, 'probe')} went untried.")
    if left.unplaced:
        sentences.append(f"Lint did not look into {count(left.unplaced, 'more tool')} with an unplaced job.")
    if left.crashes:
        sentences.append(f"Lint did not look into {count(left.crashes, 'more probe')} that crashed.")
    return Explanation(" ".join(sentences), "Mend the other findings, and lint again.")
