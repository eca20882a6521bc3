"""Changes that might get a job onto a destination that rejected it. Each is only a guess until it has been run."""

from collections.abc import Iterator

from traces import wording
from traces.analysis.config.matching import sample_names
from traces.analysis.config.mentions import Mentions, entries_for, everywhere
from traces.documents.config import Config
from traces.documents.decision import Edit
from traces.documents.job import Job, User, tool_name
from traces.documents.trace import DestinationVerdict, Suggestion, Trace

MAX_ROLES = 12


class JobChanges:
    def __init__(self, config: Config) -> None:
        self.config, mentions = config, everywhere(config)
        self.roles = list(sample_names(config, "roles"))[:MAX_ROLES]
        self.preferences = mentions.preferences()[:2]

    def of(self, trace: Trace) -> Iterator[Suggestion]:
        """Smallest first."""
        job = trace.job
        user, signed_in = job.user or User(), "" if job.user else "Sign in and "
        mentions = Mentions.of(self.config, entries_for(self.config, job))

        def as_user(text: str, **changes: object) -> Suggestion:
            sentence = wording.capitalized(f"{signed_in}{text}")
            return Suggestion(text=sentence, job=job.but(user=user.model_copy(update=changes)))

        if not job.user:
            yield Suggestion(text="Sign in.", job=job.but(user=user))
        yield from _other_sizes(job, mentions)
        for role in dict.fromkeys([*mentions.roles(), *self.roles]):
            if role in user.roles:
                yield as_user(f"take away the role `{role}`.", roles=[each for each in user.roles if each != role])
            else:
                yield as_user(f"give the user the role `{role}`.", roles=[role, *user.roles])
        for role in user.roles[:MAX_ROLES]:
            yield as_user(f"take away the role `{role}`.", roles=[each for each in user.roles if each != role])
        for tag in mentions.history_tags()[:6]:
            if tag not in job.history_tags:
                yield Suggestion(text=f"Tag the history `{tag}`.", job=job.but(history_tags=[*job.history_tags, tag]))
        # Sites let users pick a destination by naming its tag in a preference.
        demanded = [
            each.reasons[0].tag or ""
            for each in trace.destinations
            if len(each.reasons) == 1 and each.reasons[0].by == "destination"
        ]
        for name in self.preferences:
            if name in user.preferences:
                others = {key: value for key, value in user.preferences.items() if key != name}
                yield as_user(f"clear the preference `{name}`.", preferences=others)
            for tag in dict.fromkeys(demanded):
                yield as_user(f"set the preference `{name}` to `{tag}`.", preferences=user.preferences | {name: tag})


def _other_sizes(job: Job, mentions: Mentions) -> Iterator[Suggestion]:
    sizes = {float(f"{threshold * factor:.3g}") for threshold in mentions.sizes() for factor in (0.99, 1.01)}
    if mentions.computes_from_size():
        sizes |= {float(f"{(job.size_gb or 1) * factor:.2g}") for factor in (0.01, 0.1, 0.25, 0.5, 0.75, 1.5, 2, 4, 10)}
    for size in sorted((each for each in sizes if each < 1e6), key=lambda each: abs(each - job.size_gb))[:12]:
        yield Suggestion(text=f"Use {wording.size(size)} of input.", job=job.with_size(size))


def config_changes(trace: Trace, verdict: DestinationVerdict, remote_files: set[str]) -> Iterator[Suggestion]:
    for suggestion in (*_lifting_demands(trace, verdict), *_on_destination(trace, verdict), *_on_tool(trace, verdict)):
        if suggestion.at and suggestion.at.file in remote_files:
            suggestion.text += f" Do that in a file of your own, since {suggestion.at.file} comes from a URL."
            suggestion.at = None
        yield suggestion


def _lifting_demands(trace: Trace, verdict: DestinationVerdict) -> Iterator[Suggestion]:
    reason = verdict.reasons[0]
    if len(verdict.reasons) > 1 or (reason.kind, reason.by) != ("missing_tag", "job") or not (setting := reason.at):
        return
    who = wording.owner(setting)
    rule = next((r for r in trace.rules if (r.kind, r.key, r.name) == (setting.kind, setting.key, setting.rule)), None)
    entry = next((e for e in reversed(trace.entries) if e.applied and e.how != "tool" and e.key == setting.key), None)
    if rule:
        yield Suggestion(text=f"Take out {who}.", without_rule=rule.handle, at=rule.location)
    elif entry:
        edit = Edit(kind=entry.kind, key=entry.key, field=f"tags.{reason.tag}", value="prefer")
        yield Suggestion(
            text=f"On {who}, move `{reason.tag}` from require to prefer.", edits=[edit], at=setting.location
        )


def _on_destination(trace: Trace, verdict: DestinationVerdict) -> Iterator[Suggestion]:
    edits, words = list[Edit](), []
    for reason in verdict.reasons:
        field = reason.field or f"tags.{reason.tag}"
        if any(edit.field == field for edit in edits):
            continue
        if reason.kind == "limit":
            value, text = reason.requested, f"set `{field}` to {reason.requested}"
        elif reason.kind == "rejected_tag" and reason.tag in trace.tags.reject:
            value, text = None, f"remove the tag `{reason.tag}`"
        else:
            was = verdict.tags.categories.get(reason.tag or "")
            value, text = "accept", f"move `{reason.tag}` from {was} to accept" if was else f"accept `{reason.tag}`"  # type: ignore[assignment]
        edits.append(Edit(kind="destinations", key=verdict.id, field=field, value=value))
        words.append(text)
    if edits:
        first = verdict.reasons[0]
        line = first.against if first.by == "job" else first.at
        at = line.location if line and line.key == verdict.id else verdict.at
        yield Suggestion(text=f"On `{verdict.id}`, {wording.listed(words)}.", edits=edits, at=at)


def _on_tool(trace: Trace, verdict: DestinationVerdict) -> Iterator[Suggestion]:
    tool = next((each for each in reversed(trace.entries) if each.kind == "tools" and each.how == "key"), None)
    if not tool or any(
        each.kind == "rejected_tag" or (each.kind, each.by) == ("missing_tag", "job") for each in verdict.reasons
    ):
        return
    edits, words = [], []
    for reason in verdict.reasons:
        if reason.field:  # a cap holds against rules too
            field = reason.field.replace("_accepted", "")
            edits.append(Edit(kind="tools", key=tool.key, field=field, value=reason.limit))
            words.append(f"set `{field}` to {reason.limit}")
        else:
            edits.append(Edit(kind="tools", key=tool.key, field=f"tags.{reason.tag}", value="accept"))
            words.append(f"accept `{reason.tag}`")
    if edits:
        yield Suggestion(
            text=f"On the tool `{tool_name(tool.key)}`, {wording.listed(words)}.", edits=edits, at=tool.location
        )
