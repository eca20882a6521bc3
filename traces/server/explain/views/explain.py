"""The form that asks where a job goes."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.config import matching, mentions
from traces.config.tool_index import id_to_type
from traces.documents.base import InputError
from traces.documents.config import Config
from traces.documents.job import Facts, Job
from traces.explain import tool_names
from traces.explain.access import GroupFacts
from traces.explain.typed import TypedTool
from traces.server.configs.actions import audience, contents, tools
from traces.server.explain.actions import traces
from traces.server.explain.views.fact_forms import FactsForm
from traces.server.explain.views.job_forms import JobForm
from traces.server.explain.views.tool_questions import ToolQuestion, tool_or_question
from traces.server.models import Site, StoredTrace
from traces.server.web.fields import errors_on
from traces.server.web.pages import id_in, is_fragment, show, site_at, username
from traces.text.wording import listed


def _number(request: HttpRequest, name: str) -> int:
    return id_in(request.POST, name) or id_in(request.GET, name) or 0


def _params_asking_for(params: dict[str, Any], path: str) -> dict[str, Any]:
    name, _, rest = path.partition("|")
    given = params.get(name)
    return params | {name: _params_asking_for(given if isinstance(given, dict) else {}, rest) if rest else given or ""}


def _with_hidden_parts_restored(asked: Job, shown: Job, original: Job) -> Job:
    """A viewer's form holds "[hidden]" for secrets, which must not become the job."""
    unedited = [name for name in ("params", "user", "facts") if getattr(asked, name) == getattr(shown, name)]
    return asked.but(**{name: getattr(original, name) for name in unedited})


def _versions(site: Site, config: Config, text: str) -> list[str]:
    try:
        return tools.known_versions(site, tools.resolve(site, config, text[:500]).tool.id) if text else []
    except InputError:  # the form says what is wrong when it is sent
        return []


def _tool(
    request: HttpRequest, site: Site, config: Config, form: JobForm, earlier: StoredTrace | None
) -> TypedTool | ToolQuestion:
    text = form.cleaned_data["tool"]
    given = form.tool_given()
    is_answer = any(request.POST.get(name) for name in ("meant", "any_version", "as_typed"))
    if earlier and not is_answer:
        tool = earlier.job.tool
        if form.keeps_tool(tool):
            return earlier.typed or TypedTool(text=tool.id, tool=tool)
        if text == id_to_type(tool) and not tool.version_made_up:  # this id was settled before
            return tool_names.resolve(config, text, as_typed=True, **given)
    return tool_or_question(request, site, config, text, **given)


def _with_requirements(typed: TypedTool, form: JobForm) -> TypedTool:
    """Those in the form beat the recorded ones, also if the field was emptied or says `{}`."""
    in_form = form.job.tool
    are_given = form.cleaned_data["resources"] is not None or "resources" in form.changed_data
    resources = in_form.resources if are_given else typed.tool.resources
    tool = typed.tool.but(resources=resources, uuid=in_form.uuid or typed.tool.uuid)
    return typed.but(tool=tool, has_recorded_requirements=bool(resources) and resources == typed.tool.resources)


def _request_trace(
    request: HttpRequest, form: JobForm, asked: Job, typed: TypedTool, earlier: StoredTrace | None
) -> StoredTrace:
    asked = asked.but(tool=typed.tool)
    with audience.lifted():
        again = asked.but(live=earlier.job.live) if earlier else asked
    if again.usable_live():  # the job is the same, as when it is only put to another revision
        asked = again
    if form.left_behind:
        fields = listed([f"“{label}”" for label in form.left_behind], 4)
        messages.info(request, f"Left out, as belonging to the tool from before: {fields}.")
    options = {name: form.cleaned_data[name] for name in ("revision", "skip_rules", "plain")}
    return traces.request_trace(job=asked, by=username(request), typed=typed, **options)


def explain(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("history", slug)
    earlier = site.traces.filter(pk=_number(request, "from")).first()
    chosen = site.loaded_revisions.filter(pk=_number(request, "revision")).first()
    revision = chosen or (earlier and earlier.revision) or site.current
    config = contents.config(revision)
    if request.method == "GET" and is_fragment(request):
        return show(request, "explain/_versions.html", versions=_versions(site, config, request.GET.get("tool", "")))
    job = earlier.job if earlier else None
    linked = {name: request.GET.get(name) for name in ("tool", "as_typed", "user", "roles")}
    initial = JobForm.initial_for(job) if job else linked
    skipped = dict.fromkeys([*site.skip_rules, *(earlier.skip_rules if earlier else [])])
    initial |= {"revision": revision, "skip_rules": list(skipped)}
    if (needed := request.GET.get("needs", "")[:500]) and job:
        initial["params"] = _params_asking_for(job.params, needed)

    posted = request.POST or None
    question = None
    form = JobForm(posted, site=site, initial=initial)
    facts = FactsForm(
        posted, config=config, given=GroupFacts(facts=job.facts, queue=job.queue) if job else GroupFacts()
    )
    if form.is_valid() and facts.is_valid():
        asked = form.job.but(**dict(facts.facts))
        if earlier and job:
            with audience.lifted():
                asked = _with_hidden_parts_restored(asked, job, earlier.job)
        with errors_on(form, "tool"):
            found = _tool(request, site, config, form, earlier)
            if isinstance(found, TypedTool):
                return redirect(_request_trace(request, form, asked, _with_requirements(found, form), earlier))
            question = found
    return show(
        request,
        "explain/explain.html",
        site=site,
        form=form,
        facts=facts,
        needed=needed,
        is_recorded=bool(job and job.from_recorder),
        question=question,
        versions=_versions(site, config, form["tool"].value() or ""),
        has_facts=bool(job and job.facts != Facts()),
        tool_ids=tools.ids_to_offer(site, config),
        role_names=dict.fromkeys([*matching.sample_names(config, "roles"), *mentions.everywhere(config).roles()]),
    )
