"""Why a destination does not take a job, and the changes that would place it."""

from traces.documents.decision import Edit
from traces.documents.job import tool_name
from traces.documents.phrases import placing
from traces.documents.trace import DestinationVerdict, Reason
from traces.text.phrasing import words
from traces.text.wording import amount, at, capitalized, listed, owner, quoted, size


def reason(reason: Reason) -> str:
    if reason.kind == "limit":
        return _limit(reason)
    tag = f"`{reason.tag}`{at(reason.at)}"
    if reason.by == "destination":
        if reason.kind == "missing_tag":
            return f"It requires {tag}, which this job does not carry."
        default = " by TPV's secure default" if reason.at and reason.at.how == "builtin" else ""
        return f"It rejects {tag}{default}, which this job has{at(reason.against)}."
    demander = capitalized(owner(reason.at)) if reason.at else "The job"
    if reason.kind == "missing_tag":
        return f"{demander} requires {tag}, which this destination does not offer."
    return f"{demander} rejects {tag}, which this destination has{at(reason.against)}."


def shared_reasons(verdict: DestinationVerdict) -> list[str]:
    """Without amounts and lines, so that they read the same for every destination that they keep out."""
    return list(dict.fromkeys(map(_shared_reason, verdict.reasons))) or ["The text gives no reason that we can read"]


def _shared_reason(reason: Reason) -> str:
    if reason.kind == "limit":
        side, _, resource = (reason.field or "").split("_")
        return (
            f"{amount(resource, reason.requested)} is {'above the maximum' if side == 'max' else 'below the minimum'}"
        )
    if reason.by == "destination" and reason.kind == "missing_tag":
        return f"The job lacks `{reason.tag}`, which is required"
    if reason.by == "destination":
        return f"The job has `{reason.tag}`, which is rejected"
    return f"The job {'requires' if reason.kind == 'missing_tag' else 'rejects'} `{reason.tag}`"


def _limit(reason: Reason) -> str:
    side, _, resource = (reason.field or "").split("_")
    miss = abs((reason.requested or 0) - (reason.limit or 0))
    bound, off = ("at most", "over") if side == "max" else ("at least", "under")
    return (
        f"The job needs {amount(resource, reason.requested)}{at(reason.against)}; this destination takes {bound} "
        f"{amount(resource, reason.limit)}{at(reason.at)}, so the job is {amount(resource, miss)} {off}."
    )


@words
def _narrowed(narrowed: placing.NarrowedByTag) -> str:
    setting = narrowed.required_by
    who = capitalized(owner(setting))
    return f"{who} requires `{narrowed.tag}`{at(setting)}, which leaves only {quoted(narrowed.leaves, 3)}."


@words
def _nearest_miss(miss: placing.NearestMiss) -> str:
    return " ".join([f"The nearest miss is `{miss.destination}`.", *map(reason, miss.reasons)])


@words
def _no_destinations(_: placing.NoDestinations) -> str:
    return "The config has no destinations that are not abstract."


@words
def _sign_in(_: placing.SignIn) -> str:
    return "Sign in."


def _as_user(step: str, sign_in: bool) -> str:
    return f"Sign in and {step}." if sign_in else f"{capitalized(step)}."


@words
def _change_role(change: placing.ChangeRole) -> str:
    verb = "give the user" if change.give else "take away"
    return _as_user(f"{verb} the role `{change.role}`", change.sign_in)


@words
def _change_preference(change: placing.ChangePreference) -> str:
    if change.value is None:
        return _as_user(f"clear the preference `{change.name}`", change.sign_in)
    return _as_user(f"set the preference `{change.name}` to `{change.value}`", change.sign_in)


@words
def _tag_history(change: placing.TagHistory) -> str:
    return f"Tag the history `{change.tag}`."


@words
def _use_size(change: placing.UseSize) -> str:
    return f"Use {size(change.size_gb)} of input."


@words
def _take_out(change: placing.TakeOutRule) -> str:
    return f"Take out {change.owner}."


@words
def _prefer_instead(change: placing.PreferInstead) -> str:
    return f"On {change.owner}, move `{change.tag}` from require to prefer."


@words
def _edit_entry(change: placing.EditEntry) -> str:
    sentences = []
    for key, first in {edit.key: edit for edit in change.edits}.items():
        entry = f"the tool `{tool_name(key)}`" if first.kind == "tools" else f"`{key}`"
        steps = listed(_edit(edit, change.categories) for edit in change.edits if edit.key == key)
        if first.with_heirs:
            sentences.append(f"On its parent {entry}, {steps}, which changes all that inherit from it.")
        else:
            sentences.append(f"On {entry}, {steps}.")
    return " ".join(sentences)


def _edit(edit: Edit, categories: dict[str, str]) -> str:
    section, _, tag = edit.field.partition(".")
    if section != "tags":
        return f"set `{edit.field}` to {edit.value}"
    if edit.value is None:
        return f"remove the tag `{tag}`"
    if tag in categories:
        return f"move `{tag}` from {categories[tag]} to {edit.value}"
    return f"{edit.value} `{tag}`"


@words
def _in_own_file(advice: placing.InOwnFile) -> str:
    return f"Do that in a file of your own, since {advice.fetched_file} comes from a URL."
