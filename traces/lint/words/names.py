from traces.documents.base import RESOURCE_FIELDS
from traces.documents.phrases import names
from traces.text.phrasing import Explanation, did_you_mean, words
from traces.text.wording import SINGULAR, capitalized, count, quoted


@words
def _undefined(mistake: names.NameUndefined) -> Explanation:
    cause = "which nothing defines"
    fix = "Import it, or define it under `context`."
    if mistake.set_in_block:
        cause = f"which exists only in the `{mistake.set_in_block}` block"
        fix = "Define it under `context`, where every block sees it."
    elif mistake.is_too_early:
        cause = "which TPV has not worked out at that point"
        fix = _instead(mistake.name)
    elif mistake.nearest:
        fix = did_you_mean(mistake.nearest)
    elif mistake.is_template:
        fix += f" For a literal brace, as in a shell variable, write `{{{{{mistake.name}}}}}`."
    return Explanation(
        f"`{mistake.field}` reads `{mistake.name}`, {cause}. A job that gets that far crashes with a NameError.", fix
    )


def _instead(name: str) -> str:
    if name in RESOURCE_FIELDS:
        return f"Read `entity.{name}`, which may still be an expression."
    if name == "candidate_destinations":
        return "Only `rank` code has it. Elsewhere, read `mapper.destinations`."
    return "Put the value under `context`, with a default in the default entry, and read it by that name."


@words
def _undefined_for_job(mistake: names.NameUndefinedForJob) -> Explanation:
    return Explanation(
        f"The code reads `{mistake.name}`, which nothing defines for this job.",
        "Give it a value under `context` in `global` or in the default entry.",
    )


@words
def _context_unread(mistake: names.ContextUnread) -> Explanation:
    return Explanation(
        f"No code or template reads the context value `{mistake.name}`, so it has no effect.",
        did_you_mean(mistake.meant),
    )


@words
def _used_once(mistake: names.NameUsedOnce) -> Explanation:
    noun = "param" if mistake.section == "params" else "variable"
    other = f"`{mistake.meant}` ({mistake.meant_at.place})"
    return Explanation(
        f"The {noun} `{mistake.name}` is set only here, and does not replace {other}.", did_you_mean(mistake.meant)
    )


@words
def _field_unknown(mistake: names.FieldUnknown) -> Explanation:
    fix = "Check its indentation: it may belong one level further in or out."
    if mistake.meant:
        fix = did_you_mean(mistake.meant)
    return Explanation(f"TPV does not know the field `{mistake.name}` in {mistake.owner} and ignores it.", fix)


@words
def _runner_unknown(mistake: names.RunnerUnknown) -> Explanation:
    takers = quoted(mistake.takers, 3)
    fix = (
        did_you_mean(mistake.meant) if mistake.meant else f"Add it to `runners`, which has {quoted(mistake.known, 6)}."
    )
    return Explanation(
        f"The job_conf has no runner `{mistake.runner}`, so Galaxy fails every job sent to {takers}.", fix
    )


@words
def _runners_not_listed(mistake: names.RunnersNotListed) -> Explanation:
    return Explanation(
        f"The job_conf lacks most of the runners that destinations name: {quoted(mistake.runners, 3)}. "
        "If Galaxy runs with this job_conf, every job that is sent to them fails.",
        "Give the job_conf that Galaxy runs with, so that each runner can be checked.",
    )


@words
def _loads_and_crashes(mistake: names.LoadsAndCrashes) -> Explanation:
    if mistake.is_key:
        whose = "job" if mistake.kind == "tools" else "signed-in user's job"
        return Explanation(
            f"{mistake.fault} TPV tries every {SINGULAR[mistake.kind]} key on every {whose}, so they all crash.",
            "Put a backslash before each sign that is meant as text, and write `.*` for any text.",
        )
    return Explanation(
        f"{mistake.fault} TPV loads the file all the same, and crashes on each job that gets that far.",
        "Assign the answer to a name, and put that name alone on the last line." if mistake.lacks_result else "",
    )


@words
def _tag_never_offered(mistake: names.TagNeverOffered) -> Explanation:
    fix = "Accept the tag on a destination, or stop requiring it."
    if mistake.nearest:
        fix = f"A destination has `{mistake.nearest}`. Spell the two alike."
    return Explanation(
        f"{capitalized(mistake.owner)} requires the tag `{mistake.tag}`, "
        "but no destination offers it, so its jobs cannot be placed.",
        fix,
    )


@words
def _tag_never_carried(mistake: names.TagNeverCarried) -> Explanation:
    fix = "Give the tag to the jobs that belong there."
    if mistake.nearest:
        fix = f"Jobs carry `{mistake.nearest}`. Spell the two alike."
    return Explanation(
        f"No job can reach `{mistake.destination}`: "
        f"it requires the tag `{mistake.tag}`, which no tool, role, user or rule gives a job.",
        fix,
    )


@words
def _tag_leads_nowhere(mistake: names.TagLeadsNowhere) -> Explanation:
    nobody = "No destination has" if mistake.is_of_jobs else "No tool, role or user has"
    message = f"{nobody} the tag `{mistake.tag}`, so to {mistake.category} it has no effect."
    if mistake.other_lines:
        message += f" The same goes for {count(mistake.other_lines, 'other line')}."
    fix = did_you_mean(mistake.meant) if mistake.meant else "Take it out, unless a destination is to get it later."
    return Explanation(message, fix)
