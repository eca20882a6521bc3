"""Changes that might get a job onto a destination that rejected it. Each is only a guess until it has been run."""

from collections.abc import Collection, Iterator

from traces.config.matching import sample_names
from traces.config.mentions import Mentions, entries_for, everywhere
from traces.config.repairs import replaces_a_rule
from traces.documents.base import Number
from traces.documents.config import Config
from traces.documents.decision import Edit
from traces.documents.job import Job, User, tool_name
from traces.documents.sentences import Message, Several, Worded
from traces.documents.trace import DestinationVerdict, Reason, Suggestion, Trace
from traces.text.wording import Owner, capitalized, listed, size

MAX_ROLES = 12


class SignIn(Message):
    def words(self) -> str:
        return "Sign in."


class ChangeRole(Message):
    role: str
    give: bool
    sign_in: bool

    def words(self) -> str:
        verb = "give the user" if self.give else "take away"
        return _as_user(f"{verb} the role `{self.role}`", self.sign_in)


class ChangePreference(Message):
    name: str
    value: str | None
    sign_in: bool

    def words(self) -> str:
        if self.value is None:
            return _as_user(f"clear the preference `{self.name}`", self.sign_in)
        return _as_user(f"set the preference `{self.name}` to `{self.value}`", self.sign_in)


class TagHistory(Message):
    tag: str

    def words(self) -> str:
        return f"Tag the history `{self.tag}`."


class UseSize(Message):
    size_gb: Number

    def words(self) -> str:
        return f"Use {size(self.size_gb)} of input."


class TakeOutRule(Message):
    owner: Worded

    def words(self) -> str:
        return f"Take out {self.owner}."


class PreferInstead(Message):
    owner: Worded
    tag: str

    def words(self) -> str:
        return f"On {self.owner}, move `{self.tag}` from require to prefer."


class EditEntry(Message):
    edits: list[Edit]  # to one tool, or to one destination and those that it inherits from
    categories: dict[str, str] = {}  # in which its tags stand now

    def words(self) -> str:
        sentences = []
        for key, first in {edit.key: edit for edit in self.edits}.items():
            entry = f"the tool `{tool_name(key)}`" if first.kind == "tools" else f"`{key}`"
            steps = listed(_edit(edit, self.categories) for edit in self.edits if edit.key == key)
            if first.with_heirs:
                sentences.append(f"On its parent {entry}, {steps}, which changes all that inherit from it.")
            else:
                sentences.append(f"On {entry}, {steps}.")
        return " ".join(sentences)


class InOwnFile(Message):
    fetched_file: str

    def words(self) -> str:
        return f"Do that in a file of your own, since {self.fetched_file} comes from a URL."


def _as_user(step: str, sign_in: bool) -> str:
    return f"Sign in and {step}." if sign_in else f"{capitalized(step)}."


def _edit(edit: Edit, categories: dict[str, str]) -> str:
    section, _, tag = edit.field.partition(".")
    if section != "tags":
        return f"set `{edit.field}` to {edit.value}"
    if edit.value is None:
        return f"remove the tag `{tag}`"
    if tag in categories:
        return f"move `{tag}` from {categories[tag]} to {edit.value}"
    return f"{edit.value} `{tag}`"


class JobChanges:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.roles = list(sample_names(config, "roles"))[:MAX_ROLES]
        self.preferences = everywhere(config).preferences()[:2]

    def of(self, trace: Trace) -> Iterator[Suggestion]:
        """Put the smallest first."""
        job = trace.job
        mentions = Mentions.of(self.config, entries_for(self.config, job))
        if not job.user:
            yield Suggestion(text=SignIn(), job=job.but(user=User()))
        yield from _other_sizes(job, mentions)
        own_roles = job.user.roles[:MAX_ROLES] if job.user else []
        for role in dict.fromkeys([*mentions.roles(), *self.roles, *own_roles]):
            yield _with_role_changed(job, role)
        for tag in mentions.history_tags()[:6]:
            if tag not in job.history_tags:
                yield Suggestion(text=TagHistory(tag=tag), job=job.but(history_tags=[*job.history_tags, tag]))
        # Sites let users pick a destination by naming its tag in a preference.
        sole_reasons = [verdict.reasons[0] for verdict in trace.destinations if len(verdict.reasons) == 1]
        demanded = dict.fromkeys(reason.tag or "" for reason in sole_reasons if reason.by == "destination")
        for name in self.preferences:
            if job.user and name in job.user.preferences:
                yield _with_preference(job, name, None)
            yield from (_with_preference(job, name, tag) for tag in demanded)


def _with_role_changed(job: Job, role: str) -> Suggestion:
    user = job.user or User()
    give = role not in user.roles
    roles = [role, *user.roles] if give else [other for other in user.roles if other != role]
    return Suggestion(
        text=ChangeRole(role=role, give=give, sign_in=not job.user),
        job=job.but(user=user.but(roles=roles)),
    )


def _with_preference(job: Job, name: str, value: str | None) -> Suggestion:
    user = job.user or User()
    preferences = user.preferences | {name: value}
    if value is None:
        del preferences[name]
    return Suggestion(
        text=ChangePreference(name=name, value=value, sign_in=not job.user),
        job=job.but(user=user.but(preferences=preferences)),
    )


def _other_sizes(job: Job, mentions: Mentions) -> Iterator[Suggestion]:
    sizes = {float(f"{threshold * factor:.3g}") for threshold in mentions.sizes() for factor in (0.99, 1.01)}
    if mentions.computes_from_size():
        sizes |= {float(f"{(job.size_gb or 1) * factor:.2g}") for factor in (0.01, 0.1, 0.25, 0.5, 0.75, 1.5, 2, 4, 10)}
    nearest_first = sorted((size for size in sizes if size < 1e6), key=lambda size: abs(size - job.size_gb))
    for size_gb in nearest_first[:12]:
        yield Suggestion(text=UseSize(size_gb=size_gb), job=job.with_size(size_gb))


def config_changes(
    config: Config, trace: Trace, verdict: DestinationVerdict, remote_files: set[str], foreign_files: Collection[str]
) -> Iterator[Suggestion]:
    on_destination = _on_destination(config, trace, verdict, {*remote_files, *foreign_files})
    for suggestion in (*_lifting_demands(config, trace, verdict), *on_destination, *_on_tool(trace, verdict)):
        if suggestion.at and suggestion.at.file in remote_files:
            suggestion.text = Several(parts=[suggestion.text, InOwnFile(fetched_file=suggestion.at.file)]).sentence
            suggestion.at = None
        yield suggestion


def _lifting_demands(config: Config, trace: Trace, verdict: DestinationVerdict) -> Iterator[Suggestion]:
    reason, *others = verdict.reasons
    if others or not reason.is_required_by_job or not (setting := reason.at):
        return
    owner = Owner.of(setting)
    rules = [rule for rule in trace.rules if (rule.kind, rule.key, rule.name) == (owner.kind, owner.key, owner.rule)]
    entries = [entry for entry in trace.entries if entry.applied and entry.how != "tool" and entry.key == owner.key]
    if rules:
        if not replaces_a_rule(config, at := rules[0].location):
            yield Suggestion(text=TakeOutRule(owner=owner), without_rule=rules[0].handle, at=at)
    elif entries:
        edit = Edit(kind=entries[-1].kind, key=entries[-1].key, field=f"tags.{reason.tag}", value="prefer")
        yield Suggestion(text=PreferInstead(owner=owner, tag=reason.tag), edits=[edit], at=setting.location)


def _on_destination(
    config: Config, trace: Trace, verdict: DestinationVerdict, foreign_files: Collection[str]
) -> Iterator[Suggestion]:
    """TPV lets an heir override a value or a tag's category, but a tag can only be removed where it is written."""
    if not (entry := config.by_key.get(("destinations", verdict.id))):
        return
    layers = config.layers(entry)
    edits: list[Edit] = []
    places = []
    for reason in verdict.reasons:
        field = reason.field or f"tags.{reason.tag}"
        if any(edit.field == field for edit in edits):
            continue
        value = _admitting(trace, reason)
        setters = [layer for layer in reversed(layers) if field in layer.fields]
        if value is not None:
            edits.append(Edit(kind="destinations", key=verdict.id, field=field, value=value))
            places.append(setters[0].at(field) if setters and setters[0].key == verdict.id else verdict.at)
        elif setters and all(layer.file and layer.file not in foreign_files for layer in setters):
            for key in dict.fromkeys(layer.key for layer in setters):
                edits.append(Edit(kind="destinations", key=key, field=field, with_heirs=key != verdict.id))
            places.append(setters[0].at(field))
        else:
            return
    if edits:
        own_fields = {field for layer in layers if layer.key == verdict.id for field in layer.fields}
        categories = {tag: name for tag, name in verdict.tags.categories.items() if f"tags.{tag}" in own_fields}
        yield Suggestion(text=EditEntry(edits=edits, categories=categories), edits=edits, at=places[0])


def _admitting(trace: Trace, reason: Reason) -> object:
    """Return the value with which the destination would let the job in. None takes a tag away."""
    if reason.kind == "limit":
        return reason.requested
    return None if reason.kind == "rejected_tag" and reason.tag in trace.tags.reject else "accept"


def _on_tool(trace: Trace, verdict: DestinationVerdict) -> Iterator[Suggestion]:
    tools = [entry for entry in trace.entries if entry.kind == "tools" and entry.how == "key"]
    if not tools or any(reason.kind == "rejected_tag" or reason.is_required_by_job for reason in verdict.reasons):
        return
    tool = tools[-1]
    edits = []
    for reason in verdict.reasons:
        if reason.field:  # a cap holds against rules too
            field = reason.field.replace("_accepted", "")
            edits.append(Edit(kind="tools", key=tool.key, field=field, value=reason.limit))
        else:
            edits.append(Edit(kind="tools", key=tool.key, field=f"tags.{reason.tag}", value="accept"))
    if edits:
        yield Suggestion(text=EditEntry(edits=edits), edits=edits, at=tool.location)
