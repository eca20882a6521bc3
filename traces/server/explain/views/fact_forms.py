"""The form for the facts that are assumed for a job or a group."""

import json
from typing import Any

from django import forms
from pydantic import ValidationError

from traces.config import mentions
from traces.documents.base import InputError, complaints
from traces.documents.config import Config
from traces.documents.job import DestinationLoad, PoolUsage, Queue
from traces.explain.access import GroupFacts
from traces.explain.facts import KnownFacts, Path, path_of, put
from traces.server.web.fields import ListField, SizeField

_QUEUE_LABELS = {"tool_jobs": "Jobs of this tool in the queue", "user_tool_jobs": "Of those, this user's"}


def _field_name(path: Path) -> str:
    if path[1] == "destinations":
        return f"fact.{path[3]}.{path[2]}"
    return "fact." + ".".join(path[1:] if path[0] == "facts" else path)


def _refusal(error: InputError) -> forms.ValidationError:
    return forms.ValidationError(str(error).replace("`", ""))


class FactsForm(forms.Form):
    """A field for each live number that the revision's code reads."""

    def __init__(self, *args: Any, config: Config, given: GroupFacts, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.known = KnownFacts(config)
        self.given = given
        self.paths: dict[str, Path] = {}
        self.destinations: list[str] = []
        # Values that were typed for another revision must not vanish when this one is chosen.
        self._posted = [
            path_of(name.removeprefix("fact.")) for name in self.data if name.startswith("fact.") and self.data[name]
        ]
        self._add_context(config)
        self._add_queue()
        self._add_pools()
        self._add_rules()
        self._add_destinations()

    def _posted_under(self, section: str) -> list[str]:
        return [path[2] for path in self._posted if path[:2] == ("facts", section)]

    def _add(self, field: forms.Field, initial: Any, *path: str) -> None:
        name = _field_name(path)
        field.initial = initial
        self.fields[name] = field
        self.paths[name] = path

    def _add_context(self, config: Config) -> None:
        read = {fact.name: fact for each_config in config.with_others for fact in mentions.context_facts(each_config)}
        assumed = self.given.facts.context
        for name in dict.fromkeys([*read, *assumed, *self._posted_under("context")]):
            fact = read.get(name)
            in_config = ", ".join(json.dumps(value)[:30] for value in fact.values) if fact else ""
            hint = f"Read at {fact.read_at[0].place}" if fact else "This revision does not both set and read it"
            widget = forms.TextInput({"placeholder": in_config})
            field = forms.CharField(label=name, required=False, help_text=hint, widget=widget)
            self._add(field, json.dumps(assumed[name]) if name in assumed else None, "facts", "context", name)

    def _add_queue(self) -> None:
        was_posted = any(path[0] == "queue" for path in self._posted)
        if self.known.counts_queue or self.given.queue != Queue() or was_posted:
            for name, label in _QUEUE_LABELS.items():
                field = forms.CharField(label=label, required=False, widget=forms.TextInput({"inputmode": "numeric"}))
                self._add(field, getattr(self.given.queue, name) or None, "queue", name)

    def _add_pools(self) -> None:
        assumed = self.given.facts.pools
        for pool in dict.fromkeys([*self.known.pools, *assumed, *self._posted_under("pools")]):
            for name, used in assumed.get(pool, PoolUsage()):
                field = SizeField(label=f"Pool {pool}: {name.replace('_', ' ')} in use", required=False, min_value=0)
                self._add(field, used or None, "facts", "pools", pool, name)

    def _add_rules(self) -> None:
        assumed = self.given.facts.rules
        choices = [("", "Test its condition"), ("yes", "It matches"), ("no", "It does not match")]
        for name in dict.fromkeys([*assumed, *self._posted_under("rules")]):
            field = forms.ChoiceField(label=f"The rule {name}", required=False, choices=choices)
            self._add(field, ("yes" if assumed[name] else "no") if name in assumed else None, "facts", "rules", name)
        if self.known.rules:
            hint = "As ID=yes or ID=no, with commas. FILE:LINE names a rule without an id."
            self.fields["more_rules"] = ListField(label="Results of rules", required=False, help_text=hint)

    def _add_destinations(self) -> None:
        assumed = self.given.facts.destinations
        stored_ids = list(self.known.stored_ids.values()) if self.known.queries_database else []
        fixed_ids = sorted(stored for stored in stored_ids if "{" not in stored)
        self.destinations = list(dict.fromkeys([*assumed, *self._posted_under("destinations"), *fixed_ids]))
        for destination in self.destinations:
            for state, jobs in assumed.get(destination, DestinationLoad()):
                label = f"Jobs {state} on {destination}"
                widget = forms.TextInput({"inputmode": "numeric", "placeholder": "0", "aria-label": label})
                field = forms.CharField(label=label, required=False, widget=widget)
                self._add(field, jobs or None, "facts", "destinations", destination, state)
        if templates := [stored for stored in stored_ids if "{" in stored]:
            self.fields["more_counts"] = ListField(
                label="Jobs on destinations whose id a template makes",
                required=False,
                help_text=f"As queued.ID=5, running.ID=20, for ids such as {templates[0]}",
            )

    def single_fields(self) -> list[forms.BoundField]:
        in_table = {name for name, path in self.paths.items() if path[1] == "destinations"}
        return [field for field in self if field.name not in in_table]

    def destination_rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (destination, [self[f"fact.{state}.{destination}"] for state in DestinationLoad.model_fields])
            for destination in self.destinations
        ]

    def has_counts(self) -> bool:
        return bool(self.given.facts.destinations or self._posted_under("destinations"))

    def _value(self, name: str, entered: Any) -> Any:
        path = self.paths[name]
        if path[1] == "context" and entered == self.fields[name].initial:
            return self.given.facts.context[path[2]]
        return self.known.value(path, str(entered))

    def clean(self) -> None:
        data: dict[str, Any] = {}
        for name, path in self.paths.items():
            entered = self.cleaned_data.get(name)
            if entered in (None, ""):
                continue
            try:
                put(data, path, self._value(name, entered))
            except InputError as error:
                self.add_error(name, _refusal(error))
        for field, prefix in (("more_counts", ""), ("more_rules", "rule.")):
            for pair in self.cleaned_data.get(field, []):
                name, _, text = pair.partition("=")
                path = path_of(prefix + name.strip().removeprefix(prefix))
                try:
                    put(data, path, self.known.value(path, text))
                except InputError as error:
                    self.add_error(field, _refusal(error))
        try:
            self.facts = GroupFacts.model_validate(data)
        except ValidationError as error:
            raise forms.ValidationError(complaints(error)) from error
