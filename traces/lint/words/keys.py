from traces.config import installed_wording
from traces.documents.phrases import keys
from traces.text.phrasing import Explanation, did_you_mean, words
from traces.text.wording import count, quoted

DIFFERENCES: dict[keys.Difference, str] = {
    "shed": "It names another Tool Shed.",
    "owner": "It names another owner.",
    "repository": "It names another repository.",
    "version": "It is for another version.",
    "no_version": "The id lacks the version that Galaxy's ids end in.",
    "case": "It differs in letter case.",
    "short_id": "It is for a whole Tool Shed id, of which this id is only a part.",
    "short_key": "It has only the tool's short name, and keys match from the start of the whole id.",
    "label": "It has the same name, but the id holds more than the name.",
    "spelling": "The tool's name is spelt a little differently there.",
}
_SHAPE = "a Tool Shed id is host/repos/owner/repository/name/version"
_FLAWS: dict[keys.Flaw, str] = {
    "white_space": "it starts or ends with white space",
    "scheme": "a tool's id has no scheme such as `https://`",
    "empty_part": "no id has an empty part between two slashes",
    "shape": _SHAPE,
    "no_host": f"TPV matches from the start, and {_SHAPE}",
}
_NO_MATCH: dict[keys.Evidence, str] = {
    "galaxy": "matches no tool in Galaxy's list, which leaves out hidden tools",
    "ephemeris": "names no repository in the site's tool lists",
    "jobs": "matches no recorded job",
}


@words
def _misses_itself(mistake: keys.KeyMissesItself) -> Explanation:
    sign = "`+` repeats the character before it" if mistake.sign == "plus" else "brackets form a group"
    return Explanation(
        f"The key `{mistake.key}` looks like a plain id, but TPV reads it as a regular expression, in which "
        f"{sign}. It does not match that id, so the entry is never applied to it.",
        f"Write `{mistake.escaped}`.",
    )


@words
def _catches_longer(mistake: keys.KeyCatchesLongerId) -> Explanation:
    narrow = f"Write `{mistake.anchored}` so that it stops at the end of the name"
    if mistake.key.startswith(".*"):
        narrow = "Move it above that entry"
    if mistake.key.endswith(".*"):
        reach = f"also matches `{mistake.longer}`"
        fix = f"{narrow}, unless that is meant."
    else:
        reach = f"matches only the start of `{mistake.longer}`, which is enough for TPV"
        fix = f"{narrow}."
    message = (
        f"The key `{mistake.key}` {reach}. "
        f"It comes after that id's own entry ({mistake.own_entry.place}) and overrides its {quoted(mistake.beaten)}."
    )
    if mistake.other_entries:
        message += f" It does the same to {count(mistake.other_entries, 'other entry', 'other entries')}."
    return Explanation(message, fix)


@words
def _never_matches(mistake: keys.KeyNeverMatches) -> Explanation:
    if not mistake.meant:
        fix = "Copy the id from the tool's details in Galaxy, and put `.*` in place of its version."
    elif mistake.meant_at:
        fix = f"Move its fields to `{mistake.meant}` ({mistake.meant_at.place})."
    else:
        fix = f"Write `{mistake.meant}`."
    return Explanation(f"The key `{mistake.key}` can never match: {_FLAWS[mistake.flaw]}.", fix)


@words
def _host_misspelt(mistake: keys.HostMisspelt) -> Explanation:
    return Explanation(f"No other key names the Tool Shed `{mistake.host}`.", did_you_mean(mistake.meant))


@words
def _backtracks(mistake: keys.KeyBacktracks) -> Explanation:
    return Explanation(
        f"The key `{mistake.key}` repeats a group that itself repeats. On a long name that it does "
        "not match, Python can try for hours, and Galaxy's handler maps no other job meanwhile.",
        "Take out one of the two repeats: `.*` matches all that `(.*)*` does.",
    )


@words
def _mistyped(mistake: keys.KeyMistyped) -> Explanation:
    opening = f"The key `{mistake.key}` {_NO_MATCH[mistake.evidence]}"
    if mistake.evidence == "jobs":
        message = (
            f"{opening}, while `{mistake.nearest}` is installed and has no entry in the site's "
            "files. Recorded jobs cannot show that the key's own tool is not installed too."
        )
        fix = f"If that is the one meant, write `{mistake.respelt}`."
    else:
        noun = "repository" if installed_wording.is_repository(mistake.nearest) else "tool"
        message = f"{opening}. The nearest installed {noun} is `{mistake.nearest}`."
        fix = f"Write `{mistake.respelt}`."
    return Explanation(message, fix if mistake.respelt else "If that is the one meant, spell the key like it.")


@words
def _not_installed(mistake: keys.KeyNotInstalled) -> Explanation:
    message = f"The key `{mistake.key}` {_NO_MATCH[mistake.evidence]}."
    if mistake.versions:
        message += f" The tool is installed as {quoted(reversed(mistake.versions), 4)}."
    return Explanation(message, "Remove the entry, unless the tool is installed in another way or will be.")


@words
def _without_entry(mistake: keys.ToolsWithoutEntry) -> Explanation:
    repositories = sum(map(installed_wording.is_repository, mistake.names))
    counted = installed_wording.tools_and_repositories(len(mistake.names) - repositories, repositories)
    short_names = (name.rpartition("/")[2] for name in mistake.names)
    return Explanation(
        f"Installed without an entry, and so left to the defaults: {counted}, namely {quoted(short_names, 5)}.",
        "`vortexui lint --without-entry` and the site's Tools page list them all.",
    )


@words
def _nearly_matches(mistake: keys.KeyNearlyMatches) -> Explanation:
    fix = "If both mean the same tool, correct the key or the id."
    if mistake.difference in ("no_version", "short_id", "label"):
        fix = "If that tool was meant, give its whole id."
    difference = DIFFERENCES[mistake.difference]
    return Explanation(f"The key `{mistake.key}` nearly matches this tool's id, and was not applied. {difference}", fix)


@words
def _version_decides(mistake: keys.MadeUpVersionDecides) -> Explanation:
    result = "does not match it, but matches another version"
    if mistake.matches:
        result = "matches it, but not every version"
    return Explanation(
        f"The version {mistake.version} is made up. The key `{mistake.key}` {result}.", "Give the tool's version."
    )
