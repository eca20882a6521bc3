"""The form that describes a job."""

import math
from typing import Any

from django import forms
from pydantic import ValidationError

from traces.config.tool_index import id_to_type, split_version, with_version
from traces.documents import galaxy_tools
from traces.documents.base import complaints
from traces.documents.job import Job, Tool, User
from traces.server.web.fields import JsonField, ListField, RevisionChoice, SiteForm, SizeField

# Folded away, where nobody would see that they still describe the tool from before.
_OF_ONE_TOOL = ("type", "needs_galaxy", "resources")


def _tool_fields(tool: Tool) -> dict[str, Any]:
    """What follows from the id is left empty, so that it follows from another id as well."""
    needs_galaxy = tool.requires_galaxy_python_environment
    follows = needs_galaxy == Tool.by_id(tool.id, tool.version, tool.type).requires_galaxy_python_environment
    return {
        "tool": id_to_type(tool),
        "version": None if tool.version_made_up else tool.version,
        "type": None if tool.type == galaxy_tools.type_of(tool.id) else tool.type,
        "needs_galaxy": "" if follows else {True: "on", False: "off"}[needs_galaxy],
    }


class JobForm(SiteForm):
    job: Job
    left_behind: list[str]  # the labels of fields that still described the tool from before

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
    resources = JsonField(
        '{"cores_min": 2, "ram_min": 4096}',
        label="Tool's own requirements",
        help_text="By default those of its newest job. {} means none.",
    )
    version = forms.CharField(
        label="Tool version",
        required=False,
        help_text="By default the end of the id, or else made up.",
        widget=forms.TextInput({"list": "tool-versions", "autocomplete": "off"}),
    )
    type = forms.CharField(
        label="Tool type", required=False, widget=forms.TextInput({"list": "tool-types", "placeholder": "From the id"})
    )
    as_typed = forms.BooleanField(label="Take the id just as typed", required=False)
    attempt = forms.IntegerField(
        required=False, min_value=1, max_value=20, help_text="2 for a job that was resubmitted once."
    )
    state = forms.CharField(label="Job state", required=False, widget=forms.TextInput({"placeholder": "new"}))
    seed = forms.IntegerField(required=False, help_text="For config code that draws at random.")
    needs_galaxy = forms.TypedChoiceField(
        label="Needs Galaxy's Python environment",
        required=False,
        choices=[("", "From the id"), ("on", "Yes"), ("off", "No")],
        coerce=lambda choice: choice == "on",
        empty_value=None,
    )
    plain = forms.BooleanField(label="Run plain TPV, without speed-ups", required=False)
    skip_rules = ListField(
        label="Rules to skip", required=False, help_text="Ids or FILE:LINE, with commas. “rank” skips rank code."
    )
    revision = RevisionChoice()
    # What a recorded job has beyond these fields, so that a rerun loses nothing.
    rest = forms.JSONField(required=False, widget=forms.HiddenInput)

    @staticmethod
    def initial_for(job: Job) -> dict[str, Any]:
        given = job.as_given()
        tool = given["tool"]
        user = given.get("user", {})
        inputs = given.pop("inputs", [])
        initial = {name: given.pop(name, None) for name in ("params", "history_tags", "state", "seed", "attempt")}
        initial |= _tool_fields(job.tool) | {"resources": tool.get("resources")}
        given["tool"] = {"uuid": job.tool.uuid} if job.tool.uuid else {}
        initial |= {name: user.pop(name, None) for name in ("roles", "preferences")}
        initial |= {"user": job.user.email if job.user else "", "size": job.size_gb if inputs else None}
        initial["inputs"] = (
            inputs if any(dataset.keys() - {"size_gb"} for dataset in inputs) or len(inputs) > 1 else None
        )
        initial["rest"] = {name: value for name, value in given.items() if name not in ("facts", "queue", "live")}
        return initial

    def tool_given(self) -> dict[str, Any]:
        """Return what is said of the tool besides its name."""
        data = self.cleaned_data
        return {
            "version": data["version"] or None,
            "tool_type": data["type"] or None,
            "needs_galaxy": data["needs_galaxy"],
        }

    def keeps_tool(self, tool: Tool) -> bool:
        """Return whether the fields that name the tool are as they were filled in for it."""
        shown = _tool_fields(tool)
        return all((self.data.get(name) or "") == (value or "") for name, value in shown.items())

    def _settle_version(self) -> None:
        """A Tool Shed id holds a version too. Whichever of the two fields was edited wins."""
        data = self.cleaned_data
        earlier = self.initial.get("tool")
        if not earlier or not data["version"]:
            return
        stem, in_id = split_version(data["tool"])
        if "version" in self.changed_data:
            if in_id and data["tool"] == earlier:
                data["tool"] = with_version(stem, data["version"])
        elif data["tool"] not in (earlier, split_version(earlier)[0]):
            data["version"] = ""
            if stem != split_version(earlier)[0]:
                self.left_behind.append(str(self["version"].label))

    def _leave_earlier_tool_behind(self) -> None:
        data = self.cleaned_data
        earlier = self.initial.get("tool")
        if not earlier or split_version(earlier)[0] == split_version(data["tool"])[0]:
            return
        for name in _OF_ONE_TOOL:
            if self.initial.get(name) and name not in self.changed_data:
                data[name] = None
                self.left_behind.append(str(self[name].label))
        if isinstance(data["rest"], dict):
            data["rest"].pop("tool", None)

    def _settle_size(self) -> None:
        """The total and the listed inputs both give a size. Neither overrules the other unasked."""
        size = self.cleaned_data["size"]
        listed = self.job.size_gb
        if size is None or (self.job.inputs and math.isclose(size, listed)):
            return
        has_sizes = any("size_gb" in dataset.model_fields_set for dataset in self.job.inputs)
        if has_sizes and self.cleaned_data["inputs"] != self.initial.get("inputs"):
            message = f"The listed inputs add up to {listed:g} GB, not {size:g}. Make them agree, or empty this field."
            self.add_error("size", message)
        else:
            self.job = self.job.with_size(size)

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        self.left_behind = []
        self._settle_version()
        self._leave_earlier_tool_behind()

        def filled(base: Any, **fields: Any) -> dict[str, Any]:
            return (base if isinstance(base, dict) else {}) | {name: value for name, value in fields.items() if value}

        job = filled(
            data["rest"],
            **{name: data[name] for name in ("params", "inputs", "history_tags", "state", "seed", "attempt")},
        )
        tool = {name: data[name] for name in ("version", "type", "resources")}
        job["tool"] = filled(
            job.get("tool"), id=data["tool"], requires_galaxy_python_environment=bool(data["needs_galaxy"]), **tool
        )
        earlier = filled(job.pop("user", None))
        if data["user"] or data["roles"] or data["preferences"]:
            same = earlier if earlier.get("email", User().email) == data["user"] else {}
            job["user"] = filled(same, email=data["user"], roles=data["roles"], preferences=data["preferences"])
        try:
            self.job = Job.model_validate(job)
        except ValidationError as error:
            raise forms.ValidationError(complaints(error)) from error
        self._settle_size()
        given = {
            "roles": data["roles"],
            "inputs": self.job.inputs,
            "params": data["params"],
            "history_tags": data["history_tags"],
        }
        self.job.unknown = [fact for fact in self.job.unknown if not given.get(fact)]
