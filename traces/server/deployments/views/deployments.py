"""The timeline of deployments."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from traces.documents.base import bad_input
from traces.server.deployments.actions import deployments
from traces.server.models import Site
from traces.server.roles import Role
from traces.server.web.fields import RevisionChoice, SiteForm
from traces.server.web.pages import button, loaded_revision, site_at, username

PAGE_SIZE = 20


class DeploymentForm(SiteForm):
    at = forms.DateTimeField(label="Deployed at (UTC)", widget=forms.DateTimeInput({"type": "datetime-local"}))
    revision = RevisionChoice()


@button(Role.ADMIN)
def date_deployment(request: HttpRequest, slug: str) -> HttpResponse:
    form = DeploymentForm(request.POST, site=site_at(slug))
    if not form.is_valid():
        raise bad_input("Choose a revision, and give a date and time such as 2026-03-14 09:30.")
    deployment = deployments.deploy(by=username(request), **form.cleaned_data)
    messages.success(request, f"The timeline now has {deployment} UTC.")
    return redirect("history", slug)


@button(Role.ADMIN)
def remove_deployment(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    deployment = get_object_or_404(site_at(slug).deployments, pk=pk)
    deployments.remove(deployment, by=username(request))
    messages.success(request, f"The timeline no longer has {deployment} UTC.")
    return redirect("history", slug)


def uploads_and_timeline(request: HttpRequest, site: Site) -> dict[str, Any]:
    rows = site.revisions.filter(retried_at=None).exclude(checks_upstream=True, number=None).filter(as_commit=None)
    rows = rows.select_related("run").order_by("-id")
    timeline = Paginator(site.deployments.select_related("revision"), PAGE_SIZE)
    return {
        "uploads": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("uploads")),
        "deployments": timeline.get_page(request.GET.get("deployments")),
        "deployment_form": DeploymentForm(site=site, initial={"revision": site.current}),
    }


@button(Role.ADMIN)
def deploy(request: HttpRequest, pk: int) -> HttpResponse:
    revision = loaded_revision(pk)
    deployments.deploy(revision, by=username(request), anyway="anyway" in request.POST)
    messages.success(request, f"{str(revision).capitalize()} is marked as deployed.")
    return redirect("history", revision.site.slug)
