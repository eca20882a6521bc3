"""The form that asks where a job goes."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from traces.analysis import matching, mentions
from traces.documents.access import GroupFacts
from traces.documents.job import Job
from traces.services import hiding, traces
from traces.web.job_forms import FactsForm, JobForm
from traces.web.pages import config_for, show, site_at, typed, username


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name) or request.GET.get(name, "")
    return int(text) if text.isdecimal() else 0


def _params_asking_for(params: dict[str, Any], path: str) -> dict[str, Any]:
    name, _, rest = path.partition("|")
    held = params.get(name)
    return params | {name: _params_asking_for(held if isinstance(held, dict) else {}, rest) if rest else held or ""}


def _with_hidden_parts_restored(asked: Job, shown: Job, original: Job) -> Job:
    """A viewer's form holds "[hidden]" for secrets, which must not become the job."""
    unedited = [name for name in ("params", "user", "facts") if getattr(asked, name) == getattr(shown, name)]
    return asked.but(**{name: getattr(original, name) for name in unedited})


def explain(request: HttpRequest, slug: str) -> HttpResponse:
    site = site_at(slug)
    if not site.current:
        return redirect("revisions", slug)
    earlier = site.traces.filter(pk=_number(request, "from")).first()
    chosen = site.loaded_revisions.filter(pk=_number(request, "revision")).first()
    revision = chosen or (earlier and earlier.revision) or site.current
    job = hiding.for_user(earlier.job, request.user, revision) if earlier else None
    initial = JobForm.initial_for(job) if job else {name: request.GET.get(name) for name in ("tool", "user", "roles")}
    skipped = dict.fromkeys([*site.skip_rules, *(earlier.skip_rules if earlier else [])])
    initial |= {"revision": revision, "skip_rules": list(skipped)}
    if (needed := request.GET.get("needs", "")[:500]) and job:
        initial["params"] = _params_asking_for(job.params, needed)

    config, posted, full_ids = config_for(request, revision), request.POST or None, []
    form = JobForm(posted, site=site, initial=initial)
    facts = FactsForm(
        posted, config=config, given=GroupFacts(facts=job.facts, queue=job.queue) if job else GroupFacts()
    )
    if form.is_valid() and facts.is_valid():
        asked, data = form.job.but(**dict(facts.facts)), form.cleaned_data
        if earlier and job:
            asked = _with_hidden_parts_restored(asked, job, earlier.job)
        if meant := typed(request, "meant"):
            asked.tool.id = meant
        else:
            full_ids = matching.full_ids(config, asked.tool.id)
        if not full_ids:
            options = {"skip_rules": data["skip_rules"], "plain": data["plain"]}
            return redirect(traces.request_trace(data["revision"], asked, by=username(request), **options))
    return show(
        request,
        "traces/explain.html",
        site=site,
        nav="explain",
        form=form,
        facts=facts,
        needed=needed,
        full_ids=full_ids,
        has_facts=bool(job and (job.facts.context or job.facts.pools)),
        tool_ids=matching.sample_names(config, "tools"),
        role_names=dict.fromkeys([*matching.sample_names(config, "roles"), *mentions.everywhere(config).roles()]),
    )
