"""The form on which an admin says which branch a site follows, and answers what its reading asks."""

import posixpath
from typing import IO, Any, cast

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from traces.config.loading import choosing
from traces.documents.base import InputError
from traces.documents.files import ImportOptions
from traces.documents.repository import Choice
from traces.server import sites
from traces.server.configs.views.uploads import LONGEST_VALUE, take_answer
from traces.server.history.actions import following
from traces.server.models import FollowedBranch, Site
from traces.server.roles import Role
from traces.server.web.pages import button, requires, show, site_at, typed, username
from traces.sources.config import uploads


def _optional(label: str, help_text: str = "", **more: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=200, **more)


class BranchForm(forms.Form):
    site = forms.CharField(label="Name of the site", max_length=60, help_text="A new name makes a new site.")
    url = forms.CharField(
        label="Repository", max_length=500, help_text="Its https:// address, or its path on this server."
    )
    branch = forms.RegexField(
        r"^(?![-/])[^\s~^:?*\[\\]+$",
        strip=True,
        required=False,
        max_length=200,
        help_text="By default the repository's own default.",
        error_messages={"invalid": "This is not the name of a branch."},
    )
    token = _optional(
        "Read-only token",
        "Only for a private repository. Where it has a user's name, type name:token.",
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
    )
    forget_token = forms.BooleanField(label="Forget the stored token", required=False)
    past_days = forms.IntegerField(label="Days of past commits to read", min_value=0, max_value=36500, initial=365)
    playbook = _optional(
        "Playbook or Helm values", "From the top of the repository. You are asked if there is a choice."
    )
    host = _optional("Host")
    inventory = _optional("Inventory")
    folder = _optional("Folder", "Look for the config only here.")

    def clean_folder(self) -> str:
        folder: str = posixpath.normpath(self.cleaned_data["folder"].strip("/") or ".")
        if folder.startswith(".."):
            raise forms.ValidationError("It leads out of the repository.")
        return "" if folder == "." else folder

    def settings(self) -> following.Settings:
        given = self.cleaned_data
        return following.Settings(
            url=given["url"],
            branch=given["branch"],
            token=given["token"] or ("" if given.get("forget_token") else None),
            folder=given["folder"],
            choice=choosing.below("", Choice(**{name: given[name] for name in Choice.model_fields})),
            past_days=given["past_days"],
        )


def _form(request: HttpRequest, site: Site | None, branch: FollowedBranch | None) -> BranchForm:
    initial: dict[str, Any] = {}
    if branch:
        initial = {"url": branch.url, "branch": branch.name, "folder": branch.folder, "past_days": branch.past_days}
        initial |= branch.choice
    form = BranchForm(request.POST or None, initial=initial)
    if site:
        del form.fields["site"]
    if branch and branch.sealed_token:
        form.fields["token"].help_text = "One is stored. Leave this empty to keep it."
    else:
        del form.fields["forget_token"]
    return form


@requires(Role.ADMIN)
@sensitive_post_parameters("token")
def follow(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    site = site_at(slug) if slug else None
    branch = following.of(site) if site else None
    if branch and "stop" in request.POST:
        following.stop(branch, by=username(request))
        messages.success(request, "The site no longer follows the repository. Its commits stay.")
        return redirect("history", slug)
    form = _form(request, site, branch)
    if form.is_valid():
        try:
            with transaction.atomic():
                chosen = site or sites.named(form.cleaned_data["site"])
                if not site and following.of(chosen):
                    raise forms.ValidationError("That site follows a repository already. Change it under its History.")
                following.follow(chosen, form.settings(), by=username(request))
            return redirect("history", chosen.slug)
        except InputError as error:
            form.add_error("url", str(error))
        except forms.ValidationError as error:
            form.add_error("site", error)
    questions = following.questions(branch) if branch else []
    return show(request, "history/follow.html", site=site, form=form, branch=branch, questions=questions)


@button(Role.ADMIN)
def answer(request: HttpRequest, slug: str) -> HttpResponse:
    if not (branch := following.of(site_at(slug))):
        return redirect("history", slug)
    options = ImportOptions() if "forget" in request.POST else ImportOptions(**branch.options)
    choice = None
    files = {}
    for number, question in enumerate(following.questions(branch), 1):
        text = typed(request, f"answer-{number}", LONGEST_VALUE)
        if question.needs == "url" and (given := request.FILES.get(f"answer-{number}")):
            upload = uploads.read(given.name or "", cast(IO[bytes], given))
            files[question.subject] = uploads.checked([upload])[0].text
        elif question.needs == "play" and text:
            choice = choosing.from_flags(text)
        else:
            take_answer(question, text, options)
    following.answer(branch, by=username(request), choice=choice, options=options, files=files)
    return redirect("history", slug)
