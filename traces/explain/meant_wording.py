"""Sentences about how a typed tool, an assumed fact or a pasted trace was read."""

from traces.documents.phrases import remarks
from traces.text.phrasing import did_you_mean, words
from traces.text.wording import SINGULAR, quoted, result

_TYPES = {
    "bool": "true or false",
    "int": "a number",
    "float": "a number",
    "str": "text",
    "list": "a list, written as JSON",
    "dict": "a mapping, written as JSON",
}


@words
def _taken_to_mean(remark: remarks.TakenToMean) -> str:
    made_up = f" Its version, {remark.made_up_version}, is made up." if remark.made_up_version else ""
    return f"`{remark.text}` was taken to mean `{remark.tool_id}`.{made_up}"


@words
def _newest_version(remark: remarks.NewestVersionTaken) -> str:
    return f"No version was given, so the newest installed one was taken, {remark.version}."


@words
def _whole_id(remark: remarks.TakenAsWholeId) -> str:
    return f"`{remark.tool_id}` was taken as a whole id. It is also the short name of {quoted(remark.namesakes, 3)}."


@words
def _type_from_id(remark: remarks.TypeFromId) -> str:
    return f"The tool's type, `{remark.type}`, was taken from its id."


@words
def _python_from_id(remark: remarks.PythonFromId) -> str:
    sources = {"id": "its id", "id_and_type": "its id and type", "id_and_version": "its id and made-up version"}
    return f"That the tool needs Galaxy's Python environment was taken from {sources[remark.by]}."


@words
def _version_may_matter(remark: remarks.VersionMayMatter) -> str:
    return f"The answer may depend on the version of `{remark.stem}`, and {remark.version} is made up."


@words
def _other_version(remark: remarks.OtherVersionDiffers) -> str:
    return f"The version decides here: with {remark.version} instead, the job gets {result(remark.decision)}."


@words
def _too_slow(_: remarks.TooSlowForExtras) -> str:
    return "The config is too slow on this job to work out odds and suggestions."


@words
def _ambiguous(tool: remarks.Ambiguous) -> str:
    return "\n  ".join([f"`{tool.text}` can mean several tools. Which did you mean?", *tool.choices])


@words
def _two_versions(tool: remarks.TwoVersions) -> str:
    return f"`{tool.text}` names one version, and `{tool.version}` is given as another. Leave one of them out."


@words
def _unusable(refusal: remarks.Unusable) -> str:
    return f"The {refusal.what} cannot be used: {refusal.complaints}."


def _with_guess(sentence: str, nearest: str | None) -> str:
    return f"{sentence} {did_you_mean(nearest)}" if nearest else sentence


@words
def _fact_unread(fact: remarks.FactUnread) -> str:
    return _with_guess(f"Nothing in the config reads the fact `{fact.name}`.", fact.nearest)


@words
def _fact_for_other_jobs(fact: remarks.FactForOtherJobs) -> str:
    return f"Nothing that applies to this job reads the fact `{fact.name}`."


@words
def _counts_unread(counts: remarks.CountsUnread) -> str:
    if counts.of == "queue":
        return "Nothing in the config counts a tool's jobs, so nothing reads the queue counts."
    return "Nothing in the config queries Galaxy's database, so nothing reads the counts for destinations."


@words
def _for_group(facts: remarks.ForGroup) -> str:
    return f"Facts for {facts.group}: {facts.remark}"


@words
def _not_a_fact(fact: remarks.NotAFact) -> str:
    return f"`{fact.name}` is not a context value: TPV sets it for each job."


@words
def _no_rule_to_skip(rule: remarks.NoRuleToSkip) -> str:
    return _with_guess(f"The config has no rule `{rule.name}`, so it was not skipped.", rule.nearest)


@words
def _not_in_config(entry: remarks.NotInConfig) -> str:
    return _with_guess(f"The config has no {SINGULAR[entry.kind]} `{entry.name}`.", entry.nearest)


@words
def _stored_under_other_id(destination: remarks.StoredUnderOtherId) -> str:
    return f"Galaxy stores the jobs of `{destination.key}` under `{destination.stored}`. Give the count for that id."


@words
def _wrong_type(fact: remarks.FactOfWrongType) -> str:
    wanted = dict.fromkeys(noun for name, noun in _TYPES.items() if name in fact.types)
    return f"`{fact.name}` takes {' or '.join(wanted)}, which `{fact.text}` is not."


@words
def _unknown_type(fact: remarks.FactOfUnknownType) -> str:
    return (
        f"The config holds no value for `{fact.name}` that tells how to read `{fact.text}`. "
        'Write it as JSON, such as 12000, false or "text".'
    )


@words
def _not_in_pasted_text(remark: remarks.NotInPastedText) -> str:
    return {
        "job_rules": "TPV's YAML form keeps only the last list of rules. "
        "If the destination has rules, those shown are its own, and the job's are lost.",
        "later_tags": "The text gives the job's tags only as they were before its rules ran.",
        "other_reasons": "Where a limit rejects a destination, TPV prints only that first reason, and not its tags.",
        "params": "The params or env could not be read. They are in the original text.",
    }[remark.what]


@words
def _pasted_pools(remark: remarks.PastedPools) -> str:
    return f"Resource pools: {remark.text}"
