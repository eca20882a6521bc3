"""How a commit changed a job's answer."""

from traces.documents.base import RESOURCES
from traces.documents.decision import Decision
from traces.documents.job import Job
from traces.review import differences
from traces.text import marks, wording


def job(asked: Job) -> str:
    of_input = f"{wording.size(asked.size_gb)} of input" if asked.knows_size else wording.job_input(asked)
    return f"{asked.tool.id}, {wording.who(asked)}, {of_input}"


def change(before: Decision, after: Decision) -> list[str]:
    """Return the result on both sides, and then whatever that does not show."""
    was = wording.result(before)
    now = wording.result(after)
    return [f"{was} → {now}" if was != now else f"Still {now}", *details(before, after)]


def details(before: Decision, after: Decision) -> list[str]:
    lines = [marks.verbatim(side.message) for side in (before, after) if side.message]
    if before.outcome != "scheduled" or after.outcome != "scheduled":
        return lines
    lost = wording.quoted(name for name in before.candidates if name not in after.candidates)
    gained = wording.quoted(name for name in after.candidates if name not in before.candidates)
    lines += [f"{verb} {names}" for verb, names in (("Loses", lost), ("Gains", gained)) if names]
    if not lines and before.destination != after.destination and (before.chance or after.chance):
        lines.append("The config draws lots. With the same seed, the draw now ends otherwise")
    is_like_for_like = all(getattr(before, name) == getattr(after, name) for name in ("destination", *RESOURCES))
    if is_like_for_like:
        lines += [_setting(name, before, after) for name in differences.changed_settings(before, after)]
    return lines or ([] if not is_like_for_like else ["Only the order of its candidates or settings changes"])


def _setting(name: str, before: Decision, after: Decision) -> str:
    values = [differences.settings(side).get(name) for side in (before, after)]
    was, now = (item.get("value") if item and name.startswith("env.") else item for item in values)
    if was is None:
        return f"Sets {marks.code(name)} to {marks.code(wording.exactly(now))}"
    if now is None:
        return f"No longer sets {marks.code(name)}, which was {marks.code(wording.exactly(was))}"
    old, new = map(marks.code, wording.contrasted(was, now))
    return f"Changes {marks.code(name)}" + (f" from {old} to {new}" if old != new else "")  # both may be hidden
