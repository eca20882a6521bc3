"""The forms that describe a job and the facts assumed for it."""

import json
from typing import Any

from django import forms
from pydantic import ValidationError

from traces.analysis import mentions
from traces.documents.access import GroupFacts
from traces.documents.base import complaints
from traces.documents.config import Config
from traces.documents.job import Job, PoolUsage, Queue, User, typed_value
from traces.models import Site
from traces.web.fields import JsonField, ListField, RevisionChoice, SizeField


class FactsForm(forms.Form):
    """A field for each live number that the revision's rules read."""

    def __init__(self, *args: Any, config: Config, given: GroupFacts, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.paths: dict[str, tuple[str, ...]] = {}
        known = {fact.name: fact for fact in mentions.context_facts(config)}
        for name in known | given.facts.context:
            fact, assumed = known.get(name), given.facts.context
            in_config = ", ".join(json.dumps(value)[:30] for value in fact.values) if fact else ""
            hint = f"Read at {fact.read_at[0].place}" if fact else "No rule of this revision reads it"
            field = forms.CharField(
                label=name, required=False, help_text=hint, widget=forms.TextInput({"placeholder": in_config})
            )
            self._add(field, json.dumps(assumed[name]) if name in assumed else None, "facts", "context", name)
        if mentions.everywhere(config).counts_queue() or given.queue != Queue():
            for name, label in (
                ("tool_jobs", "Jobs of this tool in the queue"),
                ("user_tool_jobs", "Of those, this user's"),
            ):
                self._add(
                    forms.IntegerField(label=label, required=False, min_value=0),
                    getattr(given.queue, name) or None,
                    "queue",
                    name,
                )
        for pool in (each.key for each in config.of_kind("pools") if not each.abstract):
            for name, used in given.facts.pools.get(pool, PoolUsage()):
                label = f"Pool {pool}: {name.replace('_', ' ')} in use"
                self._add(
                    SizeField(label=label, required=False, min_value=0), used or None, "facts", "pools", pool, name
                )

    def _add(self, field: forms.Field, initial: Any, *path: str) -> None:
        name = "fact." + ".".join(path[1:] if path[0] == "facts" else path)
        field.initial, self.fields[name], self.paths[name] = initial, field, path

    def clean(self) -> None:
        data: dict[str, Any] = {}
        for name, (*parents, last) in self.paths.items():
            if (value := self.cleaned_data.get(name)) not in (None, ""):
                node = data
                for parent in parents:
                    node = node.setdefault(parent, {})
                node[last] = typed_value(value) if isinstance(value, str) else value
        try:
            self.facts = GroupFacts.model_validate(data)
        except ValidationError as error:
            raise forms.ValidationError(complaints(error)) from error


class JobForm(forms.Form):
    tool = forms.CharField(
        label="Tool id",
        max_length=500,
        widget=forms.TextInput(
            {
                "list": "tool-ids",
                "autofocus": True,
                "autocomplete": "off",
                "spellcheck": "false",
                "placeholder": "Start typing a tool's name",
            }
        ),
    )
    user = forms.CharField(required=False, max_length=500, help_text="An email address. Empty means anonymous.")
    roles = ListField(
        required=False, help_text="In Galaxy's order, with commas.", widget=forms.TextInput({"list": "role-names"})
    )
    size = SizeField(label="Input size in GB", required=False, min_value=0, max_value=10**9)
    history_tags = ListField(required=False, help_text="With commas.")

    params = JsonField('{"reference": {"source": "history"}}', label="Tool parameters")
    inputs = JsonField('[{"name": "reference|file", "size_gb": 2.5, "extension": "fasta"}]', label="Inputs, one by one")
    preferences = JsonField('{"distributed_compute|remote_resources": "north"}', label="User's preferences")
    resources = JsonField('{"cores_min": 2, "ram_min": 4096}', label="Tool's own requirements")
    version = forms.CharField(label="Tool version", required=False, help_text="By default the end of the id.")
    type = forms.CharField(
        label="Tool type", required=False, widget=forms.TextInput({"list": "tool-types", "placeholder": "default"})
    )
    state = forms.CharField(label="Job state", required=False, widget=forms.TextInput({"placeholder": "new"}))
    seed = forms.IntegerField(required=False, help_text="For config code that draws at random.")
    needs_galaxy = forms.BooleanField(label="The tool needs Galaxy's Python environment", required=False)
    plain = forms.BooleanField(label="Run plain TPV, without speed-ups", required=False)
    skip_rules = ListField(label="Rules to skip", required=False, help_text="Ids, with commas.")
    # What a recorded job has beyond these fields, so that a rerun loses nothing.
    rest = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, site: Site, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["revision"] = RevisionChoice(site)

    @staticmethod
    def initial_for(job: Job) -> dict[str, Any]:
        given = job.as_given()
        tool, user, inputs = given["tool"], given.get("user", {}), given.pop("inputs", [])
        initial = {name: given.pop(name, None) for name in ("params", "history_tags", "state", "seed")}
        initial |= {name: tool.pop(name, None) for name in ("version", "type", "resources")}
        initial |= {name: user.pop(name, None) for name in ("roles", "preferences")}
        initial |= {"tool": tool.pop("id"), "needs_galaxy": tool.pop("requires_galaxy_python_environment", False)}
        initial |= {"user": job.user.email if job.user else "", "size": job.size_gb if inputs else None}
        initial["inputs"] = inputs if any(each.keys() - {"size_gb"} for each in inputs) or len(inputs) > 1 else None
        return initial | {"rest": {name: held for name, held in given.items() if name not in ("facts", "queue")}}

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data

        def filled(base: Any, **fields: Any) -> dict[str, Any]:
            return (base if isinstance(base, dict) else {}) | {name: held for name, held in fields.items() if held}

        job = filled(
            data["rest"], **{name: data[name] for name in ("params", "inputs", "history_tags", "state", "seed")}
        )
        tool = {name: data[name] for name in ("version", "type", "resources")}
        job["tool"] = filled(
            job.get("tool"), id=data["tool"], requires_galaxy_python_environment=data["needs_galaxy"], **tool
        )
        earlier = filled(job.pop("user", None))
        if data["user"] or data["roles"] or data["preferences"]:
            same = earlier if earlier.get("email", User().email) == data["user"] else {}
            job["user"] = filled(same, email=data["user"], roles=data["roles"], preferences=data["preferences"])
        try:
            self.job = Job.model_validate(job)
        except ValidationError as error:
            raise forms.ValidationError(complaints(error)) from error
        # Listed inputs have their own sizes, unless it is the total that was edited.
        was_edited = data["size"] != self.fields["size"].to_python(self.data.get("size_before", ""))
        if data["size"] is not None and (was_edited or not self.job.inputs):
            self.job = self.job.with_size(data["size"])
        given = {
            "roles": data["roles"],
            "inputs": self.job.inputs,
            "params": data["params"],
            "history_tags": data["history_tags"],
        }
        self.job.unknown = [each for each in self.job.unknown if not given.get(each)]
